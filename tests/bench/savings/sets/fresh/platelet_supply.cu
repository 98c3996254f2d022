/* Shares out a blood bank's daily platelet donations among hospitals, neediest first,
   from a Monte Carlo forecast of each hospital's shortfall. */
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define N_SITES 1100
#define N_DAYS 28
#define N_TRIALS 8192
#define HORIZON_H 120
#define TPB 256

#define CU(x) cu_or_die((x), __LINE__)

typedef struct {
    int stock;
    int beds;
    int trauma;
} site_t;

typedef struct {
    int site;
    int shortfall;
} request_t;

static void cu_or_die(cudaError_t e, int line)
{
    if (e != cudaSuccess) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(e));
        exit(EXIT_FAILURE);
    }
}

__host__ __device__ static unsigned scramble(unsigned v)
{
    v = (v ^ (v >> 16)) * 0x7feb352du;
    v = (v ^ (v >> 15)) * 0x846ca68bu;
    return v ^ (v >> 16);
}

__global__ void forecast_shortfall(const site_t *sites, int day, int *shortfall)
{
    __shared__ int part[TPB];
    site_t s = sites[blockIdx.x];
    int missed = 0;

    for (int trial = threadIdx.x; trial < N_TRIALS; trial += TPB) {
        unsigned r = scramble((day * N_SITES + blockIdx.x) * N_TRIALS + trial);
        int left = s.stock;
        for (int h = 0; h < HORIZON_H; h++) {
            r = scramble(r + h);
            left -= (int)(r & 4095) < s.beds;
            left -= (int)(r >> 20) < s.trauma ? 4 : 0;
        }
        missed += max(-left, 0);
    }
    part[threadIdx.x] = missed;
    __syncthreads();
    for (int n = TPB / 2; n > 0; n /= 2) {
        if (threadIdx.x < n)
            part[threadIdx.x] += part[threadIdx.x + n];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        shortfall[blockIdx.x] = part[0];
}

static int by_need(const void *pa, const void *pb)
{
    const request_t *a = (const request_t *)pa, *b = (const request_t *)pb;
    if (a->shortfall != b->shortfall)
        return a->shortfall > b->shortfall ? -1 : 1;
    return a->site - b->site;
}

static int site_shortfall(const int *d_short, int site)
{
    int units;
    CU(cudaMemcpy(&units, d_short + site, sizeof units, cudaMemcpyDeviceToHost));
    return units;
}

static unsigned long dispatch(site_t *sites, request_t *queue, int day)
{
    int donated = 5200 + scramble(day + 7) % 1500;
    unsigned long ledger = 0;

    qsort(queue, N_SITES, sizeof *queue, by_need);
    for (int i = 0; i < N_SITES; i++) {
        site_t *s = &sites[queue[i].site];
        int sent = (queue[i].shortfall + N_TRIALS - 1) / N_TRIALS;
        int used = s->beds * 24 / 4096 + scramble(day * N_SITES + queue[i].site) % 4;
        if (sent > donated)
            sent = donated;
        donated -= sent;
        s->stock += sent;
        s->stock -= used < s->stock ? used : s->stock;
        ledger = ledger * 31 + queue[i].shortfall + s->stock;
    }
    return ledger;
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

int main(int argc, char **argv)
{
    static site_t sites[N_SITES];
    static request_t queue[N_SITES];
    static int all_short[N_SITES];
    site_t *d_sites;
    int *d_short;
    unsigned long sum = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: platelet_supply slow|fixed\n");
        return 2;
    }
    int fixed = strcmp(argv[1], "fixed") == 0;
    CU(cudaFree(0));
    double t0 = now();

    for (int i = 0; i < N_SITES; i++) {
        sites[i].beds = 120 + scramble(3 * i + 1) % 1200;
        sites[i].trauma = scramble(3 * i + 2) % 50;
        sites[i].stock = 4 + scramble(3 * i + 3) % 20;
    }
    CU(cudaMalloc(&d_sites, sizeof sites));
    CU(cudaMalloc(&d_short, sizeof all_short));

    for (int day = 0; day < N_DAYS; day++) {
        CU(cudaMemcpy(d_sites, sites, sizeof sites, cudaMemcpyHostToDevice));
        forecast_shortfall<<<N_SITES, TPB>>>(d_sites, day, d_short);
        CU(cudaGetLastError());
        if (fixed)
            CU(cudaMemcpy(all_short, d_short, sizeof all_short, cudaMemcpyDeviceToHost));
        for (int i = 0; i < N_SITES; i++) {
            queue[i].site = i;
            if (fixed)
                queue[i].shortfall = all_short[i];
            else
                queue[i].shortfall = site_shortfall(d_short, i);
        }
        sum = sum * 1009 + dispatch(sites, queue, day);
    }

    CU(cudaFree(d_short));
    CU(cudaFree(d_sites));
    printf("checksum %lu\n", sum);
    printf("loop_s %.4f\n", now() - t0);
    return 0;
}
