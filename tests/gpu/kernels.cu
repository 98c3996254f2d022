#include "tests/gpu/kernels.h"

__device__ char table[TABLE_BYTES];

extern "C" __global__ void increment(int *values)
{
    if (values)
        values[blockIdx.x * blockDim.x + threadIdx.x]++;
}

static __device__ unsigned long long device_ns()
{
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

extern "C" __global__ void spin(int milliseconds)
{
    unsigned long long end_ns = device_ns() + milliseconds * 1000000ull;
    while (device_ns() < end_ns)
        continue;
}

extern "C" __global__ void stray_write(int *nowhere)
{
    *nowhere = 1;
}

void launch_stray_write(cudaStream_t stream)
{
    stray_write<<<1, 1, 0, stream>>>(nullptr);
}

void launch_increment(int *values, int blocks, cudaStream_t stream)
{
    increment<<<blocks, BLOCK_THREADS, DYNAMIC_SHARED_BYTES, stream>>>(values);
}

void launch_spin(int milliseconds, cudaStream_t stream)
{
    spin<<<1, 1, 0, stream>>>(milliseconds);
}

const void *increment_kernel(void)
{
    return (const void *)increment;
}

const void *table_symbol(void)
{
    return table;
}
