/* One rank of a job in which the rank that the argument names has more to do before each
 * all-reduce. All of them spend longer on another line. */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/claim.h"
#include "tests/gpu/kernels.h"

enum { STEPS = 8, MILLISECOND_NS = 1000000 };

/* A macro, so that each launch is on its caller's line. */
#define LAUNCH(name, milliseconds)                                                                 \
    EXPECT(cuLaunchKernel((CUfunction)(name), 1, 1, 1, 32, 1, 1, 0, NULL, NULL,                    \
                          (void **)((uintptr_t)(milliseconds)*MILLISECOND_NS)) == CUDA_SUCCESS)

int main(int argc, char **argv)
{
    const char *rank = getenv("PMI_RANK");
    EXPECT(argc == 2 && rank && cudaDeviceSynchronize() == cudaSuccess);
    for (int step = 0; step < STEPS; step++) {
        LAUNCH("forward", 80);
        LAUNCH("rebalance", strcmp(rank, argv[1]) ? 1 : 61); /* the straggler's line */
        LAUNCH("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 1);
        EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    }
    return 0;
}
