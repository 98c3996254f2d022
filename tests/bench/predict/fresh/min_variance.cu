// Minimum-variance portfolio of n assets: estimates a shrunk correlation matrix from n/2 periods
// of returns and solves for the weights by conjugate gradients.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <random>
#include <vector>

static void must(cudaError_t s)
{
    if (s != cudaSuccess)
        fprintf(stderr, "cuda: %s\n", cudaGetErrorString(s)), exit(1);
}
static void must(cublasStatus_t s)
{
    if (s != CUBLAS_STATUS_SUCCESS)
        fprintf(stderr, "cublas: status %d\n", (int)s), exit(1);
}

const int SECTORS = 24, MAX_ITER = 80;
const float SHRINKAGE = 0.1f;

struct Asset {
    float beta, sector_beta, idio_vol;
    int sector;
};

// Column a of the periods x n matrix holds the history of asset a. Factor 0 is the market.
__global__ void draw_returns(const Asset *assets, const float *factors, int periods, float *ret)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t >= periods)
        return;
    Asset a = assets[blockIdx.y];
    size_t at = (size_t)blockIdx.y * periods + t;
    unsigned long long h = (at + 1987) * 0x9e3779b97f4a7c15ull;
    h = (h ^ (h >> 32)) * 0xd6e8feb86659fd93ull;
    h = (h ^ (h >> 32)) * 0xd6e8feb86659fd93ull;
    float u = ((unsigned)(h >> 41) + 0.5f) / 8388608.0f;
    float shock = 0.55f * logf(u / (1.0f - u));
    ret[at] = a.beta * factors[t] + a.sector_beta * factors[(a.sector + 1) * periods + t] +
              a.idio_vol * shock;
}

__device__ float block_sum(float x)
{
    __shared__ float warps[8];
    for (int d = 16; d; d >>= 1)
        x += __shfl_xor_sync(~0u, x, d);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = x;
    __syncthreads();
    float total = 0;
    for (int w = 0; w < 8; w++)
        total += warps[w];
    return total;
}

// Replaces returns by z-scores, winsorised at four standard deviations.
__global__ void standardise(float *ret, int periods, float *inv_vol)
{
    float *col = ret + (size_t)blockIdx.x * periods;
    float s = 0, ss = 0;
    for (int t = threadIdx.x; t < periods; t += 256) {
        s += col[t];
        ss += col[t] * col[t];
    }
    float mean = block_sum(s) / periods;
    float inv = rsqrtf(block_sum(ss) / periods - mean * mean);
    for (int t = threadIdx.x; t < periods; t += 256)
        col[t] = fminf(fmaxf((col[t] - mean) * inv, -4.0f), 4.0f);
    if (threadIdx.x == 0)
        inv_vol[blockIdx.x] = inv;
}

__global__ void unit_diagonal(float *corr, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        corr[(size_t)i * n + i] = 1.0f;
}

__global__ void next_direction(float *p, const float *r, float beta, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        p[i] = r[i] + beta * p[i];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 3136;
    if (n < 64 || n > 45000)
        return fprintf(stderr, "assets must be 64..45000\n"), 2;
    must(cudaFree(0));
    auto open = std::chrono::steady_clock::now();

    int periods = n / 2;
    std::mt19937 gen(1952);
    std::normal_distribution<float> gauss;
    std::vector<Asset> assets(n);
    std::vector<float> factors((SECTORS + 1) * periods), y(n), inv_vol(n);
    for (Asset &a : assets)
        a = {1.0f + 0.3f * gauss(gen), 0.6f + 0.2f * gauss(gen),
             0.018f * std::exp(0.3f * gauss(gen)), int(gen() % SECTORS)};
    for (float &f : factors)
        f = 0.01f * gauss(gen);

    Asset *d_assets;
    float *d_factors, *ret, *corr, *b, *x, *r, *p, *q;
    must(cudaMalloc(&d_assets, n * sizeof(Asset)));
    must(cudaMalloc(&d_factors, factors.size() * sizeof(float)));
    must(cudaMalloc(&ret, sizeof(float) * periods * n));
    must(cudaMalloc(&corr, sizeof(float) * n * n));
    for (float **v : {&b, &x, &r, &p, &q}) {
        must(cudaMalloc(v, n * sizeof(float)));
        must(cudaMemset(*v, 0, n * sizeof(float)));
    }
    must(cudaMemcpy(d_assets, assets.data(), n * sizeof(Asset), cudaMemcpyHostToDevice));
    must(cudaMemcpy(d_factors, factors.data(), factors.size() * 4, cudaMemcpyHostToDevice));
    cublasHandle_t blas;
    must(cublasCreate(&blas));

    draw_returns<<<dim3((periods + 255) / 256, n), 256>>>(d_assets, d_factors, periods, ret);
    standardise<<<n, 256>>>(ret, periods, b);
    must(cudaGetLastError());
    const float one = 1, zero = 0, weight = (1 - SHRINKAGE) / periods;
    must(cublasSsyrk(blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, n, periods, &weight, ret, periods,
                     &zero, corr, n));
    unit_diagonal<<<(n + 255) / 256, 256>>>(corr, n);

    float rr;
    must(cublasScopy(blas, n, b, 1, r, 1));
    must(cublasScopy(blas, n, b, 1, p, 1));
    must(cublasSdot(blas, n, r, 1, r, 1, &rr));
    const float tolerance = 1e-10f * rr;
    for (int it = 0; it < MAX_ITER && rr > tolerance; it++) {
        float pq, rr_next;
        must(cublasSsymv(blas, CUBLAS_FILL_MODE_LOWER, n, &one, corr, n, p, 1, &zero, q, 1));
        must(cublasSdot(blas, n, p, 1, q, 1, &pq));
        float step = rr / pq, back = -step;
        must(cublasSaxpy(blas, n, &step, p, 1, x, 1));
        must(cublasSaxpy(blas, n, &back, q, 1, r, 1));
        must(cublasSdot(blas, n, r, 1, r, 1, &rr_next));
        next_direction<<<(n + 255) / 256, 256>>>(p, r, rr_next / rr, n);
        rr = rr_next;
    }
    must(cudaGetLastError());
    must(cudaMemcpy(y.data(), x, n * sizeof(float), cudaMemcpyDeviceToHost));
    must(cudaMemcpy(inv_vol.data(), b, n * sizeof(float), cudaMemcpyDeviceToHost));
    double net = 0, gross = 0;
    for (int i = 0; i < n; i++) {
        net += (double)y[i] * inv_vol[i];
        gross += std::fabs((double)y[i] * inv_vol[i]);
    }

    must(cublasDestroy(blas));
    must(cudaFree(d_assets));
    for (float *v : {d_factors, ret, corr, b, x, r, p, q})
        must(cudaFree(v));
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - open;
    printf("checksum %.4f\nloop_s %.6f\n", gross / net, elapsed.count());
}
