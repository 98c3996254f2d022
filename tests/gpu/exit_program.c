/* Downloads its results while it exits, from each place that runs then, and prints what each call
 * returned. With an argument, its last destructor ends in abort or _exit. */
#include <string.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { BYTES = 64 << 20, BLOCKS = 1024 };

extern void (*farewell)(void);

static int *device;
static char results[BYTES];
static const char *ending = "";

static void download(const char *place)
{
    printf("%s %d\n", place, cudaMemcpy(results, device, BYTES, cudaMemcpyDeviceToHost));
    fflush(stdout);
}

static void handler_from_after_start(void)
{
    download(__func__);
}

static void handler_from_before_start(void)
{
    download(__func__);
}

__attribute__((destructor)) static void own_destructor(void)
{
    download(__func__);
}

static void librarys_destructor(void)
{
    download(__func__);
    if (strcmp(ending, "abort") == 0)
        abort();
    if (strcmp(ending, "_exit") == 0)
        _exit(3);
}

int main(int argc, char **argv)
{
    ending = argc > 1 ? argv[1] : ending;
    farewell = librarys_destructor;
    atexit(handler_from_before_start);
    EXPECT(cudaMalloc((void **)&device, BYTES) == cudaSuccess);
    atexit(handler_from_after_start);
    launch_increment(device, BLOCKS, NULL);
    return 0;
}
