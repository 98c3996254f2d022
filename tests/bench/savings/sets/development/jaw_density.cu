/* Bone density classes (D1 to D4) for implant planning, from a day's cone-beam CT volumes:
   each volume is smoothed, then its voxels are counted by grey value. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DIM 128
#define VOXELS (DIM * DIM * DIM)
#define VOL_BYTES (VOXELS * sizeof(uint16_t))
#define BINS 256
#define HIST_BYTES (BINS * sizeof(unsigned))
#define N_SCANS 360
#define N_WORKERS 6

#define CK(x) check((x), __LINE__)
static void check(cudaError_t rc, int line)
{
    if (rc == cudaSuccess)
        return;
    fprintf(stderr, "jaw_density: line %d: %s\n", line, cudaGetErrorString(rc));
    _Exit(1);
}

static int slow_mode;
static uint16_t anatomy[VOXELS];
static unsigned bone_class[N_SCANS][4];

__global__ void smooth_volume(const uint16_t *in, uint16_t *out)
{
    int x = threadIdx.x, y = blockIdx.x, z = blockIdx.y;
    unsigned acc = 0;
    for (int dz = -2; dz <= 2; dz++) {
        int zz = min(max(z + dz, 0), DIM - 1);
        for (int dy = -2; dy <= 2; dy++) {
            int yy = min(max(y + dy, 0), DIM - 1);
            for (int dx = -2; dx <= 2; dx++) {
                int xx = min(max(x + dx, 0), DIM - 1);
                unsigned w = (3 - abs(dx)) * (3 - abs(dy)) * (3 - abs(dz));
                acc += w * in[(zz * DIM + yy) * DIM + xx];
            }
        }
    }
    out[(z * DIM + y) * DIM + x] = (uint16_t)(acc / 729);
}

__global__ void grey_histogram(const uint16_t *vol, unsigned *hist)
{
    __shared__ unsigned local[BINS];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * BINS + threadIdx.x; i < VOXELS; i += gridDim.x * BINS)
        atomicAdd(&local[min(vol[i] >> 4, BINS - 1)], 1u);
    __syncthreads();
    if (local[threadIdx.x])
        atomicAdd(&hist[threadIdx.x], local[threadIdx.x]);
}

/* A parabolic mandible: dense cortex around a trabecular core. */
static void build_anatomy(void)
{
    for (int i = 0; i < VOXELS; i++) {
        int x = i % DIM - 64, y = i / DIM % DIM, z = i / (DIM * DIM) - 64;
        int off = y - (24 + x * x / 36);
        int r2 = 4 * off * off + z * z;
        anatomy[i] = r2 < 400 ? 1450 : r2 < 800 ? 2400 : 900;
    }
}

static void acquire(int scan, uint16_t *dst)
{
    uint64_t s = 0x9E3779B97F4A7C15ull * (scan + 1);
    uint64_t calibration = 0x0001000100010001ull * (scan * 7 % 90);
    for (int i = 0; i < VOXELS; i += 4) {
        uint64_t four;
        s = s * 6364136223846793005ull + 1442695040888963407ull;
        memcpy(&four, anatomy + i, sizeof four);
        four += calibration + ((s >> 8) & 0x00FF00FF00FF00FFull);
        memcpy(dst + i, &four, sizeof four);
    }
}

static void classify(const unsigned *hist, unsigned *cls)
{
    for (int b = 0; b < BINS; b++) {
        int hu = b * 16 - 1000;
        if (hu >= 150)
            cls[hu > 1250 ? 0 : hu > 850 ? 1 : hu > 350 ? 2 : 3] += hist[b];
    }
}

static void *worker(void *arg)
{
    int first = (int)(intptr_t)arg;
    uint16_t *h_vol, *d_raw = NULL, *d_smooth = NULL;
    unsigned *h_hist, *d_hist = NULL;
    cudaStream_t st;

    CK(cudaStreamCreateWithFlags(&st, cudaStreamNonBlocking));
    CK(cudaMallocHost(&h_vol, VOL_BYTES));
    CK(cudaMallocHost(&h_hist, HIST_BYTES));
    if (!slow_mode) {
        CK(cudaMalloc(&d_raw, VOL_BYTES));
        CK(cudaMalloc(&d_smooth, VOL_BYTES));
        CK(cudaMalloc(&d_hist, HIST_BYTES));
    }

    for (int scan = first; scan < N_SCANS; scan += N_WORKERS) {
        acquire(scan, h_vol);
        if (slow_mode) {
            CK(cudaMalloc(&d_raw, VOL_BYTES));
            CK(cudaMalloc(&d_smooth, VOL_BYTES));
            CK(cudaMalloc(&d_hist, HIST_BYTES));
        }
        CK(cudaMemcpyAsync(d_raw, h_vol, VOL_BYTES, cudaMemcpyHostToDevice, st));
        CK(cudaMemsetAsync(d_hist, 0, HIST_BYTES, st));
        smooth_volume<<<dim3(DIM, DIM), DIM, 0, st>>>(d_raw, d_smooth);
        grey_histogram<<<512, BINS, 0, st>>>(d_smooth, d_hist);
        CK(cudaGetLastError());
        CK(cudaMemcpyAsync(h_hist, d_hist, HIST_BYTES, cudaMemcpyDeviceToHost, st));
        CK(cudaStreamSynchronize(st));
        classify(h_hist, bone_class[scan]);
        if (slow_mode) {
            CK(cudaFree(d_hist));
            CK(cudaFree(d_smooth));
            CK(cudaFree(d_raw));
        }
    }

    if (!slow_mode) {
        CK(cudaFree(d_hist));
        CK(cudaFree(d_smooth));
        CK(cudaFree(d_raw));
    }
    CK(cudaFreeHost(h_hist));
    CK(cudaFreeHost(h_vol));
    CK(cudaStreamDestroy(st));
    return NULL;
}

static double seconds(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: jaw_density slow|fixed\n");
        return 2;
    }
    slow_mode = !strcmp(argv[1], "slow");
    CK(cudaFree(0));
    double t0 = seconds();

    build_anatomy();
    pthread_t tid[N_WORKERS];
    for (intptr_t w = 0; w < N_WORKERS; w++) {
        if (pthread_create(&tid[w], NULL, worker, (void *)w)) {
            fprintf(stderr, "jaw_density: cannot start worker\n");
            _Exit(1);
        }
    }
    for (int w = 0; w < N_WORKERS; w++)
        pthread_join(tid[w], NULL);

    unsigned long long sum = 0;
    for (int s = 0; s < N_SCANS; s++)
        for (int c = 0; c < 4; c++)
            sum = sum * 8191 + bone_class[s][c];

    double t1 = seconds();
    printf("checksum %llu\nloop_s %.4f\n", sum, t1 - t0);
    return 0;
}
