// Self-consistent Hueckel (omega technique) pi charges of a cross-linked conjugated polymer with
// n centres. The density matrix comes from McWeeny purification instead of diagonalisation.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <random>
#include <vector>

#define OK(call)                                                                                   \
    do {                                                                                           \
        int status = (int)(call);                                                                  \
        if (status != 0) {                                                                         \
            fprintf(stderr, "%s failed with status %d\n", #call, status);                          \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int kScfCycles = 7;
constexpr int kPurifySteps = 14;
constexpr double kOmega = 0.35;
constexpr double kSpectralRadius = 4.0;

struct Bond {
    int a, b;
    double beta;
};

static void build_polymer(int n, std::vector<double> &alpha, std::vector<Bond> &bonds)
{
    std::mt19937 rng(1931);
    std::uniform_real_distribution<double> u(0.0, 1.0);
    alpha.resize(n);
    for (int i = 0; i < n; ++i)
        alpha[i] = u(rng) < 0.12 ? -0.3 : 0.0;
    for (int i = 0; i + 1 < n; ++i)
        bonds.push_back({i, i + 1, (i % 2 ? -0.7 : -1.3) + 0.05 * (u(rng) - 0.5)});
    for (int i = 0; i + 5 < n; i += 8)
        bonds.push_back({i, i + 5, -0.25});
    for (int i = 2; i + n / 2 + 2 < n; i += 16)
        bonds.push_back({i, i + n / 2 + 2, -0.1});
}

// The starting guess maps the spectrum of H on to [0, 1], with the Fermi level at one half.
__global__ void guess_sites(double *P, const double *alpha, const double *charge, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    double h = alpha[i] - kOmega * charge[i];
    P[(size_t)i * n + i] = 0.5 - 0.5 * h / kSpectralRadius;
}

__global__ void guess_bonds(double *P, const Bond *bonds, int count, int n)
{
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k >= count)
        return;
    Bond b = bonds[k];
    double value = -0.5 * b.beta / kSpectralRadius;
    atomicAdd(&P[(size_t)b.a * n + b.b], value);
    atomicAdd(&P[(size_t)b.b * n + b.a], value);
}

__global__ void mcweeny(double *P, const double *P2, const double *P3, size_t count)
{
    size_t k = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (k < count)
        P[k] = 3.0 * P2[k] - 2.0 * P3[k];
}

__global__ void mix_charges(double *charge, const double *P, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        charge[i] = 0.4 * charge[i] + 0.6 * (1.0 - 2.0 * P[(size_t)i * n + i]);
}

__global__ void bond_orders(double *order, const double *P, const Bond *bonds, int count, int n)
{
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k < count)
        order[k] = 2.0 * P[(size_t)bonds[k].a * n + bonds[k].b];
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 16 || n > 20000) {
        fprintf(stderr, "usage: %s centres (16..20000)\n", argv[0]);
        return 2;
    }
    OK(cudaFree(0));
    const auto start = std::chrono::steady_clock::now();

    std::vector<double> alpha;
    std::vector<Bond> bonds;
    build_polymer(n, alpha, bonds);
    const int nb = (int)bonds.size();
    const size_t nn = (size_t)n * n;

    double *P, *P2, *P3, *d_alpha, *d_charge, *d_order;
    Bond *d_bonds;
    for (double **m : {&P, &P2, &P3})
        OK(cudaMalloc(m, nn * sizeof(double)));
    OK(cudaMalloc(&d_alpha, n * sizeof(double)));
    OK(cudaMalloc(&d_charge, n * sizeof(double)));
    OK(cudaMalloc(&d_order, nb * sizeof(double)));
    OK(cudaMalloc(&d_bonds, nb * sizeof(Bond)));
    OK(cudaMemcpy(d_alpha, alpha.data(), n * sizeof(double), cudaMemcpyHostToDevice));
    OK(cudaMemcpy(d_bonds, bonds.data(), nb * sizeof(Bond), cudaMemcpyHostToDevice));
    OK(cudaMemset(d_charge, 0, n * sizeof(double)));

    cublasHandle_t blas;
    OK(cublasCreate(&blas));
    const double one = 1.0, zero = 0.0;
    for (int cycle = 0; cycle < kScfCycles; ++cycle) {
        OK(cudaMemset(P, 0, nn * sizeof(double)));
        guess_sites<<<(n + 127) / 128, 128>>>(P, d_alpha, d_charge, n);
        guess_bonds<<<(nb + 127) / 128, 128>>>(P, d_bonds, nb, n);
        for (int step = 0; step < kPurifySteps; ++step) {
            OK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, P, n, P, n, &zero, P2,
                           n));
            OK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, P2, n, P, n, &zero, P3,
                           n));
            mcweeny<<<(unsigned)((nn + 255) / 256), 256>>>(P, P2, P3, nn);
        }
        mix_charges<<<(n + 127) / 128, 128>>>(d_charge, P, n);
        OK(cudaGetLastError());
    }
    bond_orders<<<(nb + 127) / 128, 128>>>(d_order, P, d_bonds, nb, n);
    OK(cudaGetLastError());

    std::vector<double> charge(n), order(nb);
    OK(cudaMemcpy(charge.data(), d_charge, n * sizeof(double), cudaMemcpyDeviceToHost));
    OK(cudaMemcpy(order.data(), d_order, nb * sizeof(double), cudaMemcpyDeviceToHost));
    double energy = 0.0;
    for (int i = 0; i < n; ++i)
        energy += alpha[i] * (1.0 - charge[i]);
    for (int k = 0; k < nb; ++k)
        energy += 2.0 * bonds[k].beta * order[k];

    OK(cublasDestroy(blas));
    for (double *p : {P, P2, P3, d_alpha, d_charge, d_order})
        OK(cudaFree(p));
    OK(cudaFree(d_bonds));
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    printf("checksum %.6f\nloop_s %.6f\n", energy, spent.count());
    return 0;
}
