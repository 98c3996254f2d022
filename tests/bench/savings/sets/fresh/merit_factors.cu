// Finds the rotation of each Legendre sequence with the best Golay merit factor.
// Aperiodic autocorrelations come from a padded FFT and are rounded to integers.
#include <cuda_runtime.h>
#include <cufft.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace
{

using Complex = cufftDoubleComplex;
using Energy = unsigned long long;

constexpr int fftLength = 32768;
constexpr int rotations = 256;
constexpr int primeCount = 220;
constexpr int blockSize = 256;

void expect(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

void expect(cufftResult status)
{
    if (status == CUFFT_SUCCESS)
        return;
    std::fprintf(stderr, "cuFFT: status %d\n", static_cast<int>(status));
    std::exit(1);
}

__global__ void layOut(const signed char *symbols, int p, Complex *rows)
{
    const int n = blockIdx.x * blockSize + threadIdx.x;
    const int shift = blockIdx.y * p / (2 * rotations);
    const double value = n < p ? symbols[(n + shift) % p] : 0;
    rows[blockIdx.y * fftLength + n] = make_cuDoubleComplex(value, 0.0);
}

__global__ void powerSpectrum(Complex *rows)
{
    const int at = blockIdx.x * blockSize + threadIdx.x;
    const Complex z = rows[at];
    rows[at] = make_cuDoubleComplex((z.x * z.x + z.y * z.y) / fftLength, 0.0);
}

// The merit factor is p * p over twice this energy.
__global__ void sidelobeEnergy(const Complex *rows, int p, Energy *energies)
{
    __shared__ Energy partial[blockSize];
    Energy mine = 0;
    for (int lag = 1 + threadIdx.x; lag < p; lag += blockSize) {
        const long long c = llrint(rows[blockIdx.x * fftLength + lag].x);
        mine += c * c;
    }
    partial[threadIdx.x] = mine;
    __syncthreads();
    for (int half = blockSize / 2; half > 0; half /= 2) {
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        energies[blockIdx.x] = partial[0];
}

int primeBelow(int n)
{
    for (--n;; --n) {
        int d = 2;
        while (d * d <= n && n % d != 0)
            ++d;
        if (d * d > n)
            return n;
    }
}

std::vector<signed char> legendre(int p)
{
    std::vector<signed char> symbols(p, -1);
    for (int x = 0; x <= p / 2; ++x)
        symbols[x * x % p] = 1;
    return symbols;
}

void autocorrelate(cufftHandle plan, Complex *rows)
{
    expect(cufftExecZ2Z(plan, rows, rows, CUFFT_FORWARD));
    powerSpectrum<<<rotations * fftLength / blockSize, blockSize>>>(rows);
    expect(cudaGetLastError());
    expect(cufftExecZ2Z(plan, rows, rows, CUFFT_INVERSE));
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 2 || (std::strcmp(argv[1], "slow") && std::strcmp(argv[1], "fixed"))) {
        std::fprintf(stderr, "usage: merit_factors slow|fixed\n");
        return 2;
    }
    const bool slow = std::strcmp(argv[1], "slow") == 0;
    expect(cudaFree(0));
    const auto origin = std::chrono::steady_clock::now();

    signed char *symbols;
    Complex *rows;
    Energy *energies;
    expect(cudaMalloc(&symbols, fftLength / 2));
    expect(cudaMalloc(&rows, sizeof(Complex) * rotations * fftLength));
    expect(cudaMalloc(&energies, sizeof(Energy) * rotations));
    cufftHandle plan = 0;
    if (!slow)
        expect(cufftPlan1d(&plan, fftLength, CUFFT_Z2Z, rotations));

    Energy digest = 0;
    int p = fftLength / 2;
    for (int k = 0; k < primeCount; ++k) {
        p = primeBelow(p);
        const std::vector<signed char> sequence = legendre(p);
        if (slow)
            expect(cufftPlan1d(&plan, fftLength, CUFFT_Z2Z, rotations));
        expect(cudaMemcpy(symbols, sequence.data(), p, cudaMemcpyHostToDevice));
        layOut<<<dim3(fftLength / blockSize, rotations), blockSize>>>(symbols, p, rows);
        expect(cudaGetLastError());
        autocorrelate(plan, rows);
        sidelobeEnergy<<<rotations, blockSize>>>(rows, p, energies);
        expect(cudaGetLastError());

        Energy found[rotations];
        expect(cudaMemcpy(found, energies, sizeof found, cudaMemcpyDeviceToHost));
        if (slow)
            expect(cufftDestroy(plan));
        const Energy *least = std::min_element(found, found + rotations);
        digest = digest * 65599 + *least * rotations + (least - found);
    }

    if (!slow)
        expect(cufftDestroy(plan));
    expect(cudaFree(energies));
    expect(cudaFree(rows));
    expect(cudaFree(symbols));
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - origin;
    std::printf("checksum %llu\nloop_s %.4f\n", digest, wall.count());
}
