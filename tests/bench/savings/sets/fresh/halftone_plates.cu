/* Screens the grey pages of a catalogue into one-bit printing plates.
   Adds up the ink in each key zone of the press. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PAGE_W 2048
#define PAGE_H 2048
#define PAGE_BYTES ((size_t)PAGE_W * PAGE_H)
#define N_PAGES 176
#define N_RIPS 4
#define N_ZONES 32

#define TRY(x) try_at((x), #x)
static void try_at(cudaError_t err, const char *text)
{
    if (err == cudaSuccess)
        return;
    fprintf(stderr, "%s failed: %s\n", text, cudaGetErrorString(err));
    exit(EXIT_FAILURE);
}

struct rip {
    pthread_t tid;
    int first_page;
    int slow;
    uint64_t ink;
};

/* Each grey pixel becomes eight by eight plate dots. */
__global__ void screen_page(const uint8_t *grey, uint64_t *plate, float angle)
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float tone = grey[y * PAGE_W + x] / 255.0f;
    float c = 0.4f * cosf(angle), s = 0.4f * sinf(angle);
    uint64_t dots = 0;
    tone -= 0.35f * tone * (1.0f - tone); /* Allow for dot gain. */
    for (int k = 0; k < 64; k++) {
        float u = x * 8 + k % 8, v = y * 8 + k / 8;
        float spot = 0.5f + 0.25f * (__cosf(u * c + v * s) + __cosf(v * c - u * s));
        if (tone > spot)
            dots |= 1ull << k;
    }
    plate[y * PAGE_W + x] = dots;
}

__global__ void zone_ink(const uint64_t *plate, unsigned *zones)
{
    int x = blockIdx.x * 256 + threadIdx.x;
    unsigned n = 0;
    for (int y = blockIdx.y; y < PAGE_H; y += gridDim.y)
        n += __popcll(plate[y * PAGE_W + x]);
    n = __reduce_add_sync(0xffffffffu, n);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&zones[x / (PAGE_W / N_ZONES)], n);
}

/* Paint tinted panels on white paper. */
static void compose(uint8_t *page, int folio)
{
    uint32_t r = 7919u * folio + 17;
    memset(page, 0, PAGE_BYTES);
    for (int panel = 0; panel < 30; panel++) {
        r = r * 1103515245u + 12345u;
        int left = (r >> 8) % (PAGE_W - 600);
        r = r * 1103515245u + 12345u;
        int top = (r >> 8) % (PAGE_H - 400);
        for (int y = 0; y < 400; y++)
            memset(page + (size_t)(top + y) * PAGE_W + left, (r >> 25) + y / 4, 600);
    }
}

static void *run_rip(void *arg)
{
    struct rip *me = (struct rip *)arg;
    uint8_t *page = NULL, *d_grey;
    uint64_t *d_plate;
    unsigned *d_zones, zones[N_ZONES];
    cudaStream_t st;

    TRY(cudaStreamCreate(&st));
    TRY(cudaMalloc(&d_grey, PAGE_BYTES));
    TRY(cudaMalloc(&d_plate, PAGE_BYTES * sizeof *d_plate));
    TRY(cudaMalloc(&d_zones, sizeof zones));
    if (!me->slow)
        TRY(cudaMallocHost(&page, PAGE_BYTES));

    for (int folio = me->first_page; folio < N_PAGES; folio += N_RIPS) {
        if (me->slow)
            TRY(cudaMallocHost(&page, PAGE_BYTES));
        compose(page, folio);
        TRY(cudaMemcpyAsync(d_grey, page, PAGE_BYTES, cudaMemcpyHostToDevice, st));
        TRY(cudaMemsetAsync(d_zones, 0, sizeof zones, st));
        screen_page<<<dim3(PAGE_W / 32, PAGE_H / 8), dim3(32, 8), 0, st>>>(d_grey, d_plate, 0.785f);
        zone_ink<<<dim3(PAGE_W / 256, 64), 256, 0, st>>>(d_plate, d_zones);
        TRY(cudaGetLastError());
        TRY(cudaMemcpyAsync(zones, d_zones, sizeof zones, cudaMemcpyDeviceToHost, st));
        TRY(cudaStreamSynchronize(st));
        if (me->slow)
            TRY(cudaFreeHost(page));
        for (int z = 0; z < N_ZONES; z++)
            me->ink += (uint64_t)zones[z] * (z + folio + 1);
    }

    if (!me->slow)
        TRY(cudaFreeHost(page));
    TRY(cudaFree(d_zones));
    TRY(cudaFree(d_plate));
    TRY(cudaFree(d_grey));
    TRY(cudaStreamDestroy(st));
    return NULL;
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + ts.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    struct rip rips[N_RIPS] = {};
    unsigned long long ink = 0;
    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: halftone_plates slow|fixed\n");
        return 2;
    }
    TRY(cudaFree(0));
    double t0 = now();
    for (int i = 0; i < N_RIPS; i++) {
        rips[i].first_page = i;
        rips[i].slow = strcmp(argv[1], "slow") == 0;
        if (pthread_create(&rips[i].tid, NULL, run_rip, &rips[i]) != 0)
            return 1;
    }
    for (int i = 0; i < N_RIPS; i++) {
        pthread_join(rips[i].tid, NULL);
        ink += rips[i].ink;
    }
    double t1 = now();
    printf("checksum %llu\nloop_s %.4f\n", ink, t1 - t0);
    return 0;
}
