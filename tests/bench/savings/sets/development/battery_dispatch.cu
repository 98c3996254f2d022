/* Arbitrage value of twelve grid batteries: a dynamic programme over the state of charge,
   solved day by day on five-minute prices. */
#include <cuda_runtime.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define N_SITES 12
#define N_DAYS 150
#define N_SLOTS 288
#define N_LEVELS 512
#define MAX_RAMP 32
#define INFEASIBLE (-1000000000)

#define CU(x) cu_assert(x, __FILE__, __LINE__)
static void cu_assert(cudaError_t e, const char *file, int line)
{
    if (e != cudaSuccess) {
        fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(e));
        _Exit(1);
    }
}

typedef struct {
    int id;
    int own_stream;
    long long revenue;
} site_t;

/* One thread for each charge level, backwards from midnight. */
__global__ void solve_day(const int *price, int wear, int residual, int *value_out)
{
    __shared__ int value[N_LEVELS + 2 * MAX_RAMP];
    __shared__ int tariff[N_SLOTS];
    int level = threadIdx.x;
    int *here = value + MAX_RAMP + level;

    if (level < N_SLOTS)
        tariff[level] = price[level];
    if (level < MAX_RAMP)
        value[level] = value[MAX_RAMP + N_LEVELS + level] = INFEASIBLE;
    *here = level * residual;
    __syncthreads();

    for (int t = N_SLOTS - 1; t >= 0; t--) {
        int buy = tariff[t] + wear, sell = tariff[t] * 9 / 10 - wear;
        int best = *here;
        for (int q = 1; q <= MAX_RAMP; q++)
            best = max(best, max(here[q] - q * buy, here[-q] + q * sell));
        __syncthreads();
        *here = best;
        __syncthreads();
    }
    value_out[level] = *here;
}

static int forecast_prices(int *price, unsigned *seed)
{
    int total = 0;
    for (int t = 0; t < N_SLOTS; t++) {
        int evening = 900 - 25 * abs(t - 222), solar = 350 - 7 * abs(t - 150);
        *seed = *seed * 1664525u + 1013904223u;
        price[t] = 450 + (evening > 0 ? evening : 0) - (solar > 0 ? solar : 0) + (*seed >> 25);
        total += price[t];
    }
    return total / N_SLOTS;
}

static void *value_site(void *arg)
{
    site_t *site = (site_t *)arg;
    const size_t price_sz = N_SLOTS * sizeof(int), value_sz = N_LEVELS * sizeof(int);
    unsigned seed = 4242 + 97 * site->id;
    int wear = 8 + site->id, charge = N_LEVELS / 2;
    int *price, *value, *d_price, *d_value;
    cudaStream_t s = 0;

    if (site->own_stream)
        CU(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
    CU(cudaMallocHost(&price, price_sz + value_sz));
    value = price + N_SLOTS;
    CU(cudaMalloc(&d_price, price_sz));
    CU(cudaMalloc(&d_value, value_sz));

    for (int day = 0; day < N_DAYS; day++) {
        int mean = forecast_prices(price, &seed);
        if (site->own_stream) {
            CU(cudaMemcpyAsync(d_price, price, price_sz, cudaMemcpyHostToDevice, s));
            solve_day<<<1, N_LEVELS, 0, s>>>(d_price, wear, mean, d_value);
            CU(cudaMemcpyAsync(value, d_value, value_sz, cudaMemcpyDeviceToHost, s));
            CU(cudaStreamSynchronize(s));
        } else {
            CU(cudaMemcpy(d_price, price, price_sz, cudaMemcpyHostToDevice));
            solve_day<<<1, N_LEVELS>>>(d_price, wear, mean, d_value);
            CU(cudaMemcpy(value, d_value, value_sz, cudaMemcpyDeviceToHost));
        }
        CU(cudaGetLastError());
        site->revenue += value[charge] - charge * mean;
    }

    CU(cudaFree(d_value));
    CU(cudaFree(d_price));
    CU(cudaFreeHost(price));
    if (site->own_stream)
        CU(cudaStreamDestroy(s));
    return NULL;
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

int main(int argc, char **argv)
{
    site_t sites[N_SITES];
    pthread_t tid[N_SITES];
    long long portfolio = 0;

    if (argc != 2 || (strcmp(argv[1], "slow") != 0 && strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    CU(cudaFree(0));
    double t0 = now();

    for (int i = 0; i < N_SITES; i++) {
        sites[i] = {i, strcmp(argv[1], "fixed") == 0, 0};
        if (pthread_create(&tid[i], NULL, value_site, &sites[i]) != 0) {
            fprintf(stderr, "cannot start site %d\n", i);
            _Exit(1);
        }
    }
    for (int i = 0; i < N_SITES; i++) {
        pthread_join(tid[i], NULL);
        portfolio += sites[i].revenue * (i + 1);
    }
    printf("checksum %lld\nloop_s %.4f\n", portfolio, now() - t0);
    return 0;
}
