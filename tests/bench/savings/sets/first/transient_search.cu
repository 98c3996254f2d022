/* Difference imaging of one survey field: subtracts a deep reference image from each exposure
   of the night and counts the pixels where a smoothed residual stands out. */
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NAXIS 3072
#define NPIX ((size_t)NAXIS * NAXIS)
#define NEXP 90
#define NFLARE 40
#define HALF 4

#define TRY(c)                                                                                     \
    do {                                                                                           \
        cudaError_t rc_ = (c);                                                                     \
        if (rc_)                                                                                   \
            die(cudaGetErrorString(rc_), __LINE__);                                                \
    } while (0)

static void die(const char *why, int line)
{
    fprintf(stderr, "transient_search:%d: %s\n", line, why);
    exit(1);
}

static double wall(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

static uint32_t ran(void)
{
    static uint64_t s = 2460311;
    s = s * 6364136223846793005ull + 1442695040888963407ull;
    return (uint32_t)(s >> 33);
}

__global__ void subtract(const uint16_t *sci, const int32_t *ref, int32_t *resid, int sky)
{
    size_t p = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (p < NPIX)
        resid[p] = (int)sci[p] - sky - ref[p] / 256;
}

__global__ void detect(const int32_t *resid, int limit, unsigned long long *found)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < HALF || y < HALF || x >= NAXIS - HALF || y >= NAXIS - HALF)
        return;
    int flux = 0;
    for (int j = -HALF; j <= HALF; j++)
        for (int i = -HALF; i <= HALF; i++)
            flux += (HALF + 1 - abs(i)) * (HALF + 1 - abs(j)) * resid[(y + j) * NAXIS + x + i];
    if (flux > limit) {
        atomicAdd(&found[0], 1ull);
        atomicAdd(&found[1], (unsigned long long)flux);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0))
        die("give slow or fixed", __LINE__);
    int slow = strcmp(argv[1], "slow") == 0;
    TRY(cudaFree(0));
    double t0 = wall();

    int32_t *ref = (int32_t *)malloc(NPIX * sizeof *ref);
    uint16_t *sci = (uint16_t *)malloc(NPIX * sizeof *sci);
    if (!ref || !sci)
        die("out of memory", __LINE__);
    for (size_t p = 0; p < NPIX; p++) {
        uint32_t r = ran();
        int adu = (r & 2047) == 0 ? 200 + (r >> 11) % 20000 : 20;
        ref[p] = adu * 256;
        sci[p] = (uint16_t)(adu + 300 + (r >> 27));
    }

    int32_t *d_ref, *d_resid;
    uint16_t *d_sci;
    unsigned long long *d_found, found[2], sum = 0;
    TRY(cudaMalloc(&d_ref, NPIX * sizeof *d_ref));
    TRY(cudaMalloc(&d_resid, NPIX * sizeof *d_resid));
    TRY(cudaMalloc(&d_sci, NPIX * sizeof *d_sci));
    TRY(cudaMalloc(&d_found, sizeof found));
    if (!slow)
        TRY(cudaMemcpy(d_ref, ref, NPIX * sizeof *ref, cudaMemcpyHostToDevice));

    for (int e = 0; e < NEXP; e++) {
        size_t where[NFLARE];
        uint16_t quiet[NFLARE];
        for (int f = 0; f < NFLARE; f++) {
            where[f] = ran() % NPIX;
            quiet[f] = sci[where[f]];
            sci[where[f]] += 500 + ran() % 4000;
        }

        TRY(cudaMemcpy(d_sci, sci, NPIX * sizeof *sci, cudaMemcpyHostToDevice));
        if (slow)
            TRY(cudaMemcpy(d_ref, ref, NPIX * sizeof *ref, cudaMemcpyHostToDevice));
        TRY(cudaMemset(d_found, 0, sizeof found));
        subtract<<<(NPIX + 255) / 256, 256>>>(d_sci, d_ref, d_resid, 308);
        detect<<<dim3(NAXIS / 32, NAXIS / 8), dim3(32, 8)>>>(d_resid, 9000, d_found);
        TRY(cudaGetLastError());
        TRY(cudaMemcpy(found, d_found, sizeof found, cudaMemcpyDeviceToHost));
        sum = sum * 8191 + found[0] * 7 + found[1];

        for (int f = NFLARE - 1; f >= 0; f--)
            sci[where[f]] = quiet[f];
    }

    TRY(cudaFree(d_ref));
    TRY(cudaFree(d_resid));
    TRY(cudaFree(d_sci));
    TRY(cudaFree(d_found));
    free(ref);
    free(sci);
    printf("checksum %llu\nloop_s %.4f\n", sum, wall() - t0);
    return 0;
}
