#include "shim/cuda/check.h"

#include "shim/cuda/libraries.h"
#include "shim/process/message.h"

bool cuda_check(void)
{
    Dl_info cupti;
    if (!libraries_load() || !dladdr(cuda.cuptiSubscribe, &cupti))
        return false;
    say("%s (API version %u)", cupti.dli_fname, cuda.cupti_version);
    return true;
}
