/* Estimates the production yield of a Sallen-Key low-pass filter.
   Each lot of boards gets parts from reels with their own bias. */
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define N_LOTS 320
#define N_BOARDS (1 << 20)
#define N_FREQS 192
#define N_BINS 64
#define CU(x) cu_check((x), __LINE__)

static void cu_check(cudaError_t e, int line)
{
    if (e != cudaSuccess) {
        fprintf(stderr, "cuda error at %d: %s\n", line, cudaGetErrorString(e));
        exit(1);
    }
}

static double seconds(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

__device__ float spread(uint32_t k)
{
    k = (k ^ (k >> 16)) * 0x7feb352du;
    k = (k ^ (k >> 15)) * 0x846ca68bu;
    k ^= k >> 16;
    return ((k & 0xffff) + (k >> 16)) / 65535.0f - 1.0f;
}

/* Values are scaled so that the nominal corner is at 1 rad/s. */
__global__ void pick_parts(float2 *res, float2 *cap, uint32_t lot)
{
    uint32_t b = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t k = (lot * N_BOARDS + b) * 4;
    float bias = 1.0f + 0.02f * spread(~lot);
    res[b] = make_float2(1.0f + 0.01f * spread(k), 1.0f + 0.01f * spread(k + 1));
    cap[b] = make_float2(1.4142f * (bias + 0.05f * spread(k + 2)),
                         0.7071f * (bias + 0.05f * spread(k + 3)));
}

__global__ void sweep(const float2 *res, const float2 *cap, float *worst_db)
{
    int b = blockIdx.x * blockDim.x + threadIdx.x;
    float2 r = res[b], c = cap[b];
    float a2 = r.x * r.y * c.x * c.y, a1 = c.y * (r.x + r.y);
    float w = 0.05f, worst = 0.0f;
    for (int f = 0; f < N_FREQS; f++, w *= 1.025f) {
        float re = 1.0f - a2 * w * w, im = a1 * w;
        float ideal = 1.0f + w * w * w * w;
        worst = fmaxf(worst, fabsf(10.0f * log10f((re * re + im * im) / ideal)));
    }
    worst_db[b] = worst;
}

__global__ void grade(const float *worst_db, unsigned *bins)
{
    __shared__ unsigned local[N_BINS];
    if (threadIdx.x < N_BINS)
        local[threadIdx.x] = 0;
    __syncthreads();
    for (int b = blockIdx.x * blockDim.x + threadIdx.x; b < N_BOARDS; b += gridDim.x * blockDim.x)
        atomicAdd(&local[min(N_BINS - 1, (int)(worst_db[b] * 50.0f))], 1u);
    __syncthreads();
    if (threadIdx.x < N_BINS)
        atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: filter_tolerance slow|fixed\n");
        return 2;
    }
    int slow = strcmp(argv[1], "slow") == 0;
    CU(cudaFree(0));
    double t0 = seconds();

    float2 *res = NULL, *cap = NULL;
    float *worst_db = NULL;
    unsigned *d_bins, bins[N_BINS];
    unsigned long long sum = 0;
    CU(cudaMalloc(&d_bins, sizeof bins));
    if (!slow) {
        CU(cudaMalloc(&res, N_BOARDS * sizeof *res));
        CU(cudaMalloc(&cap, N_BOARDS * sizeof *cap));
        CU(cudaMalloc(&worst_db, N_BOARDS * sizeof *worst_db));
    }

    for (int lot = 0; lot < N_LOTS; lot++) {
        if (slow) {
            CU(cudaMalloc(&res, N_BOARDS * sizeof *res));
            CU(cudaMalloc(&cap, N_BOARDS * sizeof *cap));
            CU(cudaMalloc(&worst_db, N_BOARDS * sizeof *worst_db));
        }
        CU(cudaMemset(d_bins, 0, sizeof bins));
        pick_parts<<<N_BOARDS / 256, 256>>>(res, cap, lot);
        sweep<<<N_BOARDS / 256, 256>>>(res, cap, worst_db);
        grade<<<264, 256>>>(worst_db, d_bins);
        CU(cudaGetLastError());
        CU(cudaMemcpy(bins, d_bins, sizeof bins, cudaMemcpyDeviceToHost));
        for (int k = 0; k < N_BINS; k++)
            sum = sum * 131 + bins[k];
        if (slow) {
            CU(cudaFree(res));
            CU(cudaFree(cap));
            CU(cudaFree(worst_db));
        }
    }

    if (!slow) {
        CU(cudaFree(res));
        CU(cudaFree(cap));
        CU(cudaFree(worst_db));
    }
    CU(cudaFree(d_bins));
    double t1 = seconds();
    printf("checksum %llu\nloop_s %.4f\n", sum, t1 - t0);
    return 0;
}
