// What the CUDA programs share.
#pragma once

#include <cuda_runtime.h>

#include "tests/bench/steps/truth.h"

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t status = (call);                                                               \
        if (status != cudaSuccess) {                                                               \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(status));        \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

template <typename T> T *device_zeros(size_t count)
{
    T *array;
    CHECK(cudaMalloc(&array, count * sizeof(T)));
    CHECK(cudaMemset(array, 0, count * sizeof(T)));
    return array;
}

__device__ inline int thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// To be called after work that is meant to hide behind a kernel on the default stream.
inline void count_overrun()
{
    truth.overruns += cudaStreamQuery(0) == cudaSuccess;
}
