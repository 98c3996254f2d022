/* Aggregate annual claims of a compound Poisson book by Panjer's recursion on n loss bands,
   with the 99.5% value at risk and the stop-loss premium above it. */
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TILE 256
#define CLAIMS_PER_YEAR 40.0
#define MAX_LOSS 5.0e7

static void must(cudaError_t err, const char *what)
{
    if (err != cudaSuccess) {
        fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(err));
        exit(1);
    }
}

static double now(void)
{
    struct timespec ts;
    clock_gettime(CLOCK_MONOTONIC, &ts);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

/* attritional claims are lognormal, large ones Pareto */
static double severity_cdf(double x)
{
    double small = 0.5 * erfc(-(log(x) - 10.5) / (1.1 * M_SQRT2));
    double large = 1.0 - pow(4.0e5 / (4.0e5 + x), 2.3);
    return 0.93 * small + 0.07 * large;
}

/* fills w[j] = lambda j f[j] and returns the probability of a year without loss */
static double discretise(double *w, int n, double band)
{
    double below = severity_cdf(0.5 * band);
    double p0 = exp(-CLAIMS_PER_YEAR * (1.0 - below));
    w[0] = 0.0;
    for (int j = 1; j < n; j++) {
        double above = severity_cdf((j + 0.5) * band);
        w[j] = CLAIMS_PER_YEAR * j * (above - below);
        below = above;
    }
    return p0;
}

/* finishes the bands of one tile, each of which depends on those before it */
__global__ void settle_tile(double *g, const double *carried, const double *w, int first, int n,
                            double p0)
{
    __shared__ double prob[TILE], weight[TILE];
    int t = threadIdx.x, k = first + t;
    double sum = k < n ? carried[k] : 0.0;
    double inv_k = k > 0 ? 1.0 / k : 0.0;
    weight[t] = w[t];
    for (int s = 0; s < TILE; s++) {
        if (t == s)
            prob[s] = k == 0 ? p0 : sum * inv_k;
        __syncthreads();
        if (t > s)
            sum += weight[t - s] * prob[s];
    }
    if (k < n)
        g[k] = prob[t];
}

/* adds a finished tile's share to every later band */
__global__ void carry_forward(double *carried, const double *__restrict__ g,
                              const double *__restrict__ w, int first, int n)
{
    __shared__ double prob[TILE], weight[2 * TILE];
    int t = threadIdx.x, lag = blockIdx.x * TILE;
    int k = first + TILE + lag + t;
    prob[t] = g[first + t];
    weight[t] = w[lag + t];
    weight[TILE + t] = lag + TILE + t < n ? w[lag + TILE + t] : 0.0;
    __syncthreads();
    if (k >= n)
        return;
    double sum = 0.0;
#pragma unroll 8
    for (int s = 0; s < TILE; s++)
        sum += weight[TILE + t - s] * prob[s];
    carried[k] += sum;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < TILE) {
        fprintf(stderr, "usage: panjer_capital bands (at least %d)\n", TILE);
        return 2;
    }
    must(cudaFree(0), "context");
    double t0 = now();

    size_t bytes = (size_t)n * sizeof(double);
    double band = MAX_LOSS / n;
    double *w = (double *)malloc(bytes), *g = (double *)malloc(bytes);
    if (!w || !g) {
        perror("malloc");
        return 1;
    }
    double p0 = discretise(w, n, band);

    double *w_d, *g_d, *carried_d;
    must(cudaMalloc(&w_d, bytes), "allocate weights");
    must(cudaMalloc(&g_d, bytes), "allocate distribution");
    must(cudaMalloc(&carried_d, bytes), "allocate partial sums");
    must(cudaMemcpy(w_d, w, bytes, cudaMemcpyHostToDevice), "upload");
    must(cudaMemset(carried_d, 0, bytes), "clear");

    for (int first = 0; first < n; first += TILE) {
        int later = n - first - TILE;
        settle_tile<<<1, TILE>>>(g_d, carried_d, w_d, first, n, p0);
        if (later > 0)
            carry_forward<<<(later + TILE - 1) / TILE, TILE>>>(carried_d, g_d, w_d, first, n);
    }
    must(cudaGetLastError(), "recursion");
    must(cudaMemcpy(g, g_d, bytes, cudaMemcpyDeviceToHost), "download");

    int k = 0;
    double cumulative = g[0], stop_loss = 0.0;
    while (k + 1 < n && cumulative < 0.995)
        cumulative += g[++k];
    for (int j = k + 1; j < n; j++)
        stop_loss += (j - k) * band * g[j];

    must(cudaFree(w_d), "free");
    must(cudaFree(g_d), "free");
    must(cudaFree(carried_d), "free");
    free(w);
    free(g);
    double t1 = now();
    printf("checksum %.3f\nloop_s %.6f\n", k * band + stop_loss, t1 - t0);
    return 0;
}
