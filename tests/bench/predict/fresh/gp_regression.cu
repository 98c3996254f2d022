// Exact Gaussian process regression with a Matern 3/2 covariance on n training points:
// the marginal likelihood and the predictive mean on held-out points.
#include <cusolverDn.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int D = 8;
constexpr int N_QUERY = 4096;
constexpr double NOISE = 0.04, LENGTH = 1.7;

template <class Status> void require(Status s, const char *what)
{
    if (int(s) == 0)
        return;
    std::fprintf(stderr, "%s failed with status %d\n", what, int(s));
    std::exit(1);
}
#define TRY(call) require(call, #call)

// Points are stored by feature: x[d * total + i].
__device__ double matern(const double *x, int total, int i, int j)
{
    double r2 = 0;
    for (int d = 0; d < D; ++d) {
        double delta = x[d * total + i] - x[d * total + j];
        r2 += delta * delta;
    }
    double r = sqrt(3 * r2) * (1 / LENGTH);
    return (1 + r) * exp(-r);
}

__global__ void covariance(const double *x, int total, int n, double *K)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y;
    if (i < n)
        K[size_t(j) * n + i] = matern(x, total, i, j) + (i == j ? NOISE : 0);
}

__global__ void log_diagonal(const double *L, int n, double *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = log(L[size_t(i) * n + i]);
}

__global__ void predict(const double *x, int total, int n, const double *alpha, double *mean)
{
    __shared__ double part[256];
    double acc = 0;
    for (int i = threadIdx.x; i < n; i += 256)
        acc += alpha[i] * matern(x, total, i, n + blockIdx.x);
    part[threadIdx.x] = acc;
    for (int s = 128; s > 0; s /= 2) {
        __syncthreads();
        if (threadIdx.x < s)
            part[threadIdx.x] += part[threadIdx.x + s];
    }
    if (threadIdx.x == 0)
        mean[blockIdx.x] = part[0];
}

static std::vector<double> fetch(const double *src, int count)
{
    std::vector<double> v(count);
    TRY(cudaMemcpy(v.data(), src, count * sizeof(double), cudaMemcpyDeviceToHost));
    return v;
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? std::atoi(argv[1]) : 0, total = n + N_QUERY;
    if (n < 16 || n > 40000)
        return std::fprintf(stderr, "usage: gp_regression N\n"), 2;
    TRY(cudaFree(0));
    const auto tic = std::chrono::steady_clock::now();

    std::mt19937 rng(2718);
    std::normal_distribution<double> gauss;
    std::vector<double> x(D * total), y(total);
    for (double &v : x)
        v = gauss(rng);
    for (int i = 0; i < total; ++i)
        y[i] = std::sin(x[i]) + 0.5 * x[total + i] * x[2 * total + i] + 0.2 * gauss(rng);

    double *d_x, *d_K, *d_alpha, *d_out, *d_work;
    int *d_info, info, lwork;
    TRY(cudaMalloc(&d_x, x.size() * sizeof(double)));
    TRY(cudaMalloc(&d_K, sizeof(double) * n * n));
    TRY(cudaMalloc(&d_alpha, n * sizeof(double)));
    TRY(cudaMalloc(&d_out, total * sizeof(double)));
    TRY(cudaMalloc(&d_info, sizeof(int)));
    TRY(cudaMemcpy(d_x, x.data(), x.size() * sizeof(double), cudaMemcpyHostToDevice));
    TRY(cudaMemcpy(d_alpha, y.data(), n * sizeof(double), cudaMemcpyHostToDevice));

    cusolverDnHandle_t solver;
    const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    TRY(cusolverDnCreate(&solver));
    TRY(cusolverDnDpotrf_bufferSize(solver, lower, n, d_K, n, &lwork));
    TRY(cudaMalloc(&d_work, (size_t(lwork) + 1) * sizeof(double)));
    covariance<<<dim3((n + 255) / 256, n), 256>>>(d_x, total, n, d_K);
    TRY(cudaGetLastError());
    TRY(cusolverDnDpotrf(solver, lower, n, d_K, n, d_work, lwork, d_info));
    TRY(cudaMemcpy(&info, d_info, sizeof(int), cudaMemcpyDeviceToHost));
    require(info, "Cholesky factorisation");
    TRY(cusolverDnDpotrs(solver, lower, n, 1, d_K, n, d_alpha, n, d_info));
    log_diagonal<<<(n + 255) / 256, 256>>>(d_K, n, d_out);
    predict<<<N_QUERY, 256>>>(d_x, total, n, d_alpha, d_out + n);
    TRY(cudaGetLastError());

    const std::vector<double> alpha = fetch(d_alpha, n), out = fetch(d_out, total);
    double nll = 0, mse = 0;
    for (int i = 0; i < n; ++i)
        nll += 0.5 * y[i] * alpha[i] + out[i] + 0.9189385332;
    for (int i = n; i < total; ++i)
        mse += (out[i] - y[i]) * (out[i] - y[i]) / N_QUERY;
    TRY(cusolverDnDestroy(solver));
    for (double *p : {d_x, d_K, d_alpha, d_out, d_work})
        TRY(cudaFree(p));
    TRY(cudaFree(d_info));
    const std::chrono::duration<double> toc = std::chrono::steady_clock::now() - tic;
    std::printf("checksum %.8f\nloop_s %.6f\n", nll / n + mse, toc.count());
}
