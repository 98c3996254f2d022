/* _exit runs no exit handler, and is how every worker that Python's multiprocessing forks ends.
 * Without this, a short worker's trace would be empty. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/recording/recorder.h"

static void (*next_exit)(int);

/* Not later: _exit may be called in a signal handler, or after vfork. */
__attribute__((constructor)) static void find_next_exit(void)
{
    next_exit = (void (*)(int))dlsym(RTLD_NEXT, "_exit");
}

__attribute__((visibility("default"))) void _exit(int status)
{
    recorder_save(status);
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

__attribute__((visibility("default"))) void _Exit(int status)
{
    _exit(status);
}
