// Finds the sag of a tensioned fabric canopy under snow drifts, by conjugate gradients.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace
{

constexpr int kSide = 256;
constexpr int kNodes = kSide * kSide;
constexpr int kLoadCases = 28;
constexpr int kIterations = 400;

void Must(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "CUDA failure: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

// Adds one value per thread in a fixed order.
__device__ void BlockSum(double value, double *out)
{
    __shared__ double cell[kSide];
    cell[threadIdx.x] = value;
    __syncthreads();
    for (int half = kSide / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            cell[threadIdx.x] += cell[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        *out = cell[0];
}

__global__ void ApplySnow(int load_case, double *sag, double *r, double *p, double *partial)
{
    int i = blockIdx.x * kSide + threadIdx.x;
    double dx = threadIdx.x - (30.0 + 7.0 * load_case);
    double dy = blockIdx.x - (60.0 + 31.0 * (load_case % 5));
    double load = 1e-5 * (1.0 + 6.0 * exp(-(dx * dx + dy * dy) / 1500.0));
    sag[i] = 0.0;
    r[i] = p[i] = load;
    BlockSum(load * load, partial + blockIdx.x);
}

// The fabric is clamped on all four edges.
__global__ void Stiffness(const double *p, double *q, double *partial)
{
    int x = threadIdx.x, y = blockIdx.x, i = y * kSide + x;
    double force = 4.0 * p[i];
    if (x > 0)
        force -= p[i - 1];
    if (x < kSide - 1)
        force -= p[i + 1];
    if (y > 0)
        force -= p[i - kSide];
    if (y < kSide - 1)
        force -= p[i + kSide];
    q[i] = force;
    BlockSum(force * p[i], partial + y);
}

__global__ void Total(const double *partial, double *out)
{
    BlockSum(partial[threadIdx.x], out);
}

struct HostRatio {
    double value;
    __device__ double Get() const
    {
        return value;
    }
};

struct DeviceRatio {
    const double *top, *bottom;
    __device__ double Get() const
    {
        return *top / *bottom;
    }
};

template <class Ratio>
__global__ void Advance(Ratio ratio, const double *p, const double *q, double *sag, double *r,
                        double *partial)
{
    int i = blockIdx.x * kSide + threadIdx.x;
    double alpha = ratio.Get();
    sag[i] = fma(alpha, p[i], sag[i]);
    double rest = fma(-alpha, q[i], r[i]);
    r[i] = rest;
    BlockSum(__dmul_rn(rest, rest), partial + blockIdx.x);
}

template <class Ratio> __global__ void Turn(Ratio ratio, const double *r, double *p)
{
    int i = blockIdx.x * kSide + threadIdx.x;
    p[i] = fma(ratio.Get(), p[i], r[i]);
}

} // namespace

int main(int argc, char **argv)
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "usage: membrane_canopy slow|fixed\n");
        return 2;
    }
    const bool slow = mode == "slow";
    Must(cudaFree(nullptr));
    const auto start = std::chrono::steady_clock::now();

    double *sag;
    Must(cudaMalloc(&sag, (4 * kNodes + kSide + 3) * sizeof(double)));
    double *r = sag + kNodes, *p = r + kNodes, *q = p + kNodes;
    double *partial = q + kNodes, *dots = partial + kSide;
    std::vector<double> shape(kNodes);
    unsigned long long checksum = 0;

    for (int load_case = 0; load_case < kLoadCases; ++load_case) {
        double *rr = dots, *rr_next = dots + 1, *pq = dots + 2;
        ApplySnow<<<kSide, kSide>>>(load_case, sag, r, p, partial);
        Total<<<1, kSide>>>(partial, rr);
        double norm = 0.0, curvature = 0.0, next_norm = 0.0;
        if (slow) {
            Must(cudaMemcpy(&norm, rr, sizeof(double), cudaMemcpyDeviceToHost));
        }
        for (int it = 0; it < kIterations; ++it) {
            Stiffness<<<kSide, kSide>>>(p, q, partial);
            Total<<<1, kSide>>>(partial, pq);
            if (slow) {
                Must(cudaMemcpy(&curvature, pq, sizeof(double), cudaMemcpyDeviceToHost));
                Advance<<<kSide, kSide>>>(HostRatio{norm / curvature}, p, q, sag, r, partial);
            } else {
                Advance<<<kSide, kSide>>>(DeviceRatio{rr, pq}, p, q, sag, r, partial);
            }
            Total<<<1, kSide>>>(partial, rr_next);
            if (slow) {
                Must(cudaMemcpy(&next_norm, rr_next, sizeof(double), cudaMemcpyDeviceToHost));
                Turn<<<kSide, kSide>>>(HostRatio{next_norm / norm}, r, p);
                norm = next_norm;
            } else {
                Turn<<<kSide, kSide>>>(DeviceRatio{rr_next, rr}, r, p);
            }
            std::swap(rr, rr_next);
        }
        Must(cudaGetLastError());
        Must(cudaMemcpy(shape.data(), sag, kNodes * sizeof(double), cudaMemcpyDeviceToHost));
        for (double metres : shape)
            checksum = checksum * 33 + std::llround(metres * 1e4);
    }

    Must(cudaFree(sag));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("checksum %llu\nloop_s %.4f\n", checksum, elapsed.count());
    return 0;
}
