// Maximum-likelihood choice of the variogram range for N borehole assays (Matern 3/2).
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <cusolverDn.h>
#include <random>
#include <vector>

template <class Status> void check(Status status, const char *what)
{
    if (static_cast<int>(status) != 0) {
        std::fprintf(stderr, "%s: status %d\n", what, static_cast<int>(status));
        std::exit(1);
    }
}

template <class T> struct DeviceArray {
    T *ptr = nullptr;
    explicit DeviceArray(size_t count)
    {
        check(cudaMalloc(&ptr, count * sizeof(T)), "malloc");
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray()
    {
        cudaFree(ptr);
    }
    void put(const std::vector<T> &v)
    {
        check(cudaMemcpy(ptr, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice), "upload");
    }
    void get(std::vector<T> &v) const
    {
        check(cudaMemcpy(v.data(), ptr, v.size() * sizeof(T), cudaMemcpyDeviceToHost), "download");
    }
};

__global__ void covariance(const double2 *site, int n, double range, double nugget, double *c)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y;
    if (row >= n)
        return;
    double h = sqrt(3.0) * hypot(site[row].x - site[col].x, site[row].y - site[col].y) / range;
    c[(size_t)col * n + row] = (1 + h) * exp(-h) + (row == col ? nugget : 0.0);
}

__global__ void log_diagonal(const double *factor, int n, double *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = log(factor[(size_t)i * n + i]);
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? std::atoi(argv[1]) : 0;
    if (n < 2) {
        std::fprintf(stderr, "usage: ore_kriging BOREHOLES\n");
        return 2;
    }
    check(cudaFree(0), "context");
    const auto start = std::chrono::steady_clock::now();

    std::mt19937_64 rng(3);
    std::uniform_real_distribution<double> metres(0, 5000);
    std::normal_distribution<double> assay_error(0, 0.2);
    std::vector<double2> sites(n);
    std::vector<double> grade(n), weights(n), logs(n);
    for (int i = 0; i < n; ++i) {
        sites[i] = double2{metres(rng), metres(rng)};
        grade[i] = 2 * std::sin(sites[i].x / 300) * std::cos(sites[i].y / 450) + assay_error(rng);
    }
    DeviceArray<double2> d_sites(n);
    DeviceArray<double> cov((size_t)n * n), rhs(n), diag(n);
    DeviceArray<int> d_info(1);
    std::vector<int> info(1);
    d_sites.put(sites);

    cusolverDnHandle_t solver;
    check(cusolverDnCreate(&solver), "create");
    const auto lower = CUBLAS_FILL_MODE_LOWER;
    int lwork = 0;
    check(cusolverDnDpotrf_bufferSize(solver, lower, n, cov.ptr, n, &lwork), "workspace");
    DeviceArray<double> work(lwork + 1);

    double best = -1e300, best_range = 0;
    for (int trial = 0; trial < 16; ++trial) {
        const double range = 100 * std::pow(1.25, trial);
        covariance<<<dim3((n + 255) / 256, n), 256>>>(d_sites.ptr, n, range, 0.04, cov.ptr);
        check(cusolverDnDpotrf(solver, lower, n, cov.ptr, n, work.ptr, lwork, d_info.ptr), "potrf");
        d_info.get(info);
        check(info[0], "covariance is not positive definite");
        rhs.put(grade);
        check(cusolverDnDpotrs(solver, lower, n, 1, cov.ptr, n, rhs.ptr, n, d_info.ptr), "potrs");
        log_diagonal<<<(n + 255) / 256, 256>>>(cov.ptr, n, diag.ptr);
        check(cudaGetLastError(), "launch");
        rhs.get(weights);
        diag.get(logs);
        double loglik = 0;
        for (int i = 0; i < n; ++i)
            loglik -= 0.5 * grade[i] * weights[i] + logs[i];
        if (loglik > best) {
            best = loglik;
            best_range = range;
        }
    }
    check(cusolverDnDestroy(solver), "destroy");
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("range %.0f m\nchecksum %.4f\nloop_s %.6f\n", best_range, best, took.count());
}
