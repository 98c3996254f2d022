/* Injects dispersed radio bursts into receiver noise and searches for them.
 * Counts how many bursts the dedispersion search finds again. */
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NCHAN 1024
#define NSAMP 32768
#define NDM 16
#define MAXLAG 2048
#define NOUT (NSAMP - MAXLAG)
#define NTRIAL 120

#define CU(x) cu_or_die((x), __LINE__)
static void cu_or_die(cudaError_t rc, int line)
{
    if (rc == cudaSuccess)
        return;
    fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(rc));
    exit(1);
}

static double wall(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

static uint64_t rng = 0x2545f4914f6cdd1dULL;
static uint64_t rand64(void)
{
    rng ^= rng << 13;
    rng ^= rng >> 7;
    rng ^= rng << 17;
    return rng;
}

static int lag[NDM][NCHAN];

/* The delay goes as one over frequency squared. The band is 1500 to 1200 MHz. */
static void make_lags(void)
{
    for (int d = 0; d < NDM; d++)
        for (int c = 0; c < NCHAN; c++) {
            double ratio = 1500.0 / (1500.0 - 300.0 * c / NCHAN);
            lag[d][c] = (int)(220.0 * (d + 1) * (ratio * ratio - 1.0));
        }
}

/* A negative amplitude takes the burst out again. */
static void inject(uint8_t *fil, int dm, int t0, int amp)
{
    for (int c = 0; c < NCHAN; c++)
        fil[(size_t)c * NSAMP + t0 + lag[dm][c]] += amp;
}

__global__ void dedisperse(const uint8_t *fil, const int *lags, unsigned long long *best)
{
    __shared__ unsigned long long top;
    int t = blockIdx.x * blockDim.x + threadIdx.x, d = blockIdx.y;
    if (threadIdx.x == 0)
        top = 0;
    __syncthreads();
    unsigned power = 0;
#pragma unroll 8
    for (int c = 0; c < NCHAN; c++)
        power += fil[c * NSAMP + t + lags[d * NCHAN + c]];
    /* Power is in the high bits, so the largest key is the brightest sample. */
    atomicMax(&top, (unsigned long long)power << 32 | (unsigned)(d * NSAMP + t));
    __syncthreads();
    if (threadIdx.x == 0)
        atomicMax(best, top);
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: burst_recovery slow|fixed\n");
        return 2;
    }
    int fixed = !strcmp(argv[1], "fixed");
    CU(cudaFree(0));
    double t_start = wall();

    size_t nbytes = (size_t)NCHAN * NSAMP;
    uint8_t *fil, *d_fil;
    if (fixed)
        CU(cudaMallocHost(&fil, nbytes));
    else
        fil = (uint8_t *)malloc(nbytes);
    if (!fil) {
        fprintf(stderr, "out of memory\n");
        return 1;
    }
    for (size_t i = 0; i < nbytes; i += 8) {
        uint64_t noise = rand64() & 0x3f3f3f3f3f3f3f3fULL;
        memcpy(fil + i, &noise, 8);
    }
    make_lags();

    int *d_lag;
    unsigned long long *d_best, best, sum = 0;
    CU(cudaMalloc(&d_fil, nbytes));
    CU(cudaMalloc(&d_lag, sizeof lag));
    CU(cudaMalloc(&d_best, sizeof best));
    CU(cudaMemcpy(d_lag, lag, sizeof lag, cudaMemcpyHostToDevice));

    int found = 0;
    for (int trial = 0; trial < NTRIAL; trial++) {
        int dm = rand64() % NDM;
        int t0 = rand64() % NOUT;
        int amp = 1 + trial % 6;
        inject(fil, dm, t0, amp);
        CU(cudaMemcpy(d_fil, fil, nbytes, cudaMemcpyHostToDevice));
        CU(cudaMemset(d_best, 0, sizeof best));
        dedisperse<<<dim3(NOUT / 256, NDM), 256>>>(d_fil, d_lag, d_best);
        CU(cudaGetLastError());
        CU(cudaMemcpy(&best, d_best, sizeof best, cudaMemcpyDeviceToHost));
        found += (int)(best & 0xffffffffu) == dm * NSAMP + t0;
        sum = sum * 31 + best;
        inject(fil, dm, t0, -amp);
    }

    CU(cudaFree(d_best));
    CU(cudaFree(d_lag));
    CU(cudaFree(d_fil));
    if (fixed)
        CU(cudaFreeHost(fil));
    else
        free(fil);
    double elapsed = wall() - t_start;
    printf("checksum %llu\n", sum + found);
    printf("loop_s %.4f\n", elapsed);
    return 0;
}
