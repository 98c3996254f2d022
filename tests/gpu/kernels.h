/* The test programs' kernels. kernels.cu has them for a GPU, and the stand-in has its own. */
#ifndef GPUPROF_TESTS_KERNELS_H
#define GPUPROF_TESTS_KERNELS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { BLOCK_THREADS = 128, DYNAMIC_SHARED_BYTES = 256, TABLE_BYTES = 8192 };

/* Adds 1 to each of blocks * BLOCK_THREADS values, unless they are NULL. */
void launch_increment(int *values, int blocks, cudaStream_t stream);
void launch_spin(int milliseconds, cudaStream_t stream);

/* Writes to an address that is not mapped, which kills the context. */
void launch_stray_write(cudaStream_t stream);

/* What the runtime's C functions take for the first kernel, and for a device variable. */
const void *increment_kernel(void);
const void *table_symbol(void);

#ifdef __cplusplus
}
#endif

#endif
