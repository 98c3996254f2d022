#include "analyzer/run/footprint.h"

#include "analyzer/run/stack.h"

struct footprint footprint_of(const struct run *run)
{
    struct footprint footprint = run->footprint;
    /* cuDNN, for one, maps a few bytes that the program never sees. */
    FOR_EACH (origin, run->origins)
        footprint.uses_mapped |= origin->maps_memory && !stack_is_in_math_library(run, origin);
    return footprint;
}
