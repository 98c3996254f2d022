// Spinodal decomposition of a quenched binary alloy on an n x n periodic film (Cahn-Hilliard,
// semi-implicit spectral steps), with the mean intercept length of the final micrograph.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace
{

void verify(cudaError_t rc, int line)
{
    if (rc != cudaSuccess) {
        fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(rc));
        exit(EXIT_FAILURE);
    }
}
void verify(cufftResult rc, int line)
{
    if (rc != CUFFT_SUCCESS) {
        fprintf(stderr, "line %d: cuFFT status %d\n", line, (int)rc);
        exit(EXIT_FAILURE);
    }
}
#define VERIFY(x) verify((x), __LINE__)

struct Alloy {
    float mean = -0.1f;
    float noise = 0.2f;
    float kappa = 1.0f;
    float stabiliser = 1.5f;
    float dt = 1.0f;
    int steps = 80;
};

__global__ void Quench(float *c, size_t sites, Alloy alloy, unsigned seed)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < sites; i += gridDim.x * blockDim.x) {
        unsigned h = (unsigned)i * 0x9E3779B1u + seed;
        h = (h ^ (h >> 16)) * 0x85EBCA6Bu;
        h = (h ^ (h >> 13)) * 0xC2B2AE35u;
        h ^= h >> 16;
        c[i] = alloy.mean + alloy.noise * ((h >> 8) / 8388608.0f - 1.0f);
    }
}

// In place: composition becomes the explicit part of the chemical potential.
__global__ void BulkPotential(float *field, size_t sites, float stabiliser)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < sites; i += gridDim.x * blockDim.x) {
        float c = field[i];
        field[i] = c * (c * c - 1.0f - stabiliser);
    }
}

// Leaves a normalised copy of the new spectrum in `scratch`, which the inverse transform destroys.
__global__ void RelaxModes(cufftComplex *spectrum, cufftComplex *scratch, const float *k_squared,
                           int n, Alloy alloy)
{
    int half = n / 2 + 1;
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
    if (col >= half)
        return;
    size_t i = (size_t)row * half + col;
    float k2 = k_squared[row] + k_squared[col];
    float rate = alloy.dt * k2;
    float damping = 1.0f / (1.0f + rate * (alloy.stabiliser + alloy.kappa * k2));
    cufftComplex c = spectrum[i], mu = scratch[i];
    c.x = (c.x - rate * mu.x) * damping;
    c.y = (c.y - rate * mu.y) * damping;
    spectrum[i] = c;
    float norm = 1.0f / ((float)n * n);
    scratch[i] = make_float2(c.x * norm, c.y * norm);
}

__global__ void Etch(const float *c, unsigned char *grey, size_t sites)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < sites; i += gridDim.x * blockDim.x)
        grey[i] = (unsigned char)(255.0f * __saturatef(0.5f + 0.5f * c[i]));
}

// Lineal analysis along every eighth row.
double MeanIntercept(const std::vector<unsigned char> &grey, int n)
{
    size_t length = 0, crossings = 0;
    for (int row = 0; row < n; row += 8) {
        const unsigned char *line = grey.data() + (size_t)row * n;
        for (int x = 1; x < n; ++x)
            crossings += (line[x] ^ line[x - 1]) >> 7;
        length += n - 1;
    }
    return crossings ? (double)length / crossings : 0.0;
}

} // namespace

int main(int argc, char *argv[])
{
    const int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 16 || n > 20000) {
        fprintf(stderr, "give the side of the film, 16 to 20000 sites\n");
        return EXIT_FAILURE;
    }
    VERIFY(cudaFree(0));
    const auto begin = std::chrono::steady_clock::now();

    const Alloy alloy;
    const size_t sites = (size_t)n * n, modes = (size_t)n * (n / 2 + 1);
    std::vector<float> wave(n);
    for (int i = 0; i < n; ++i) {
        float k = 6.2831853f * (i <= n / 2 ? i : i - n) / n;
        wave[i] = k * k;
    }

    float *field, *k_squared;
    cufftComplex *spectrum, *scratch;
    unsigned char *grey;
    VERIFY(cudaMalloc(&field, sites * sizeof(float)));
    VERIFY(cudaMalloc(&k_squared, n * sizeof(float)));
    VERIFY(cudaMalloc(&spectrum, modes * sizeof(cufftComplex)));
    VERIFY(cudaMalloc(&scratch, modes * sizeof(cufftComplex)));
    VERIFY(cudaMalloc(&grey, sites));
    VERIFY(cudaMemcpy(k_squared, wave.data(), n * sizeof(float), cudaMemcpyHostToDevice));
    cufftHandle forward, inverse;
    VERIFY(cufftPlan2d(&forward, n, n, CUFFT_R2C));
    VERIFY(cufftPlan2d(&inverse, n, n, CUFFT_C2R));

    int multiprocessors;
    VERIFY(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    const int resident = multiprocessors * 8;
    const dim3 mode_grid((n / 2 + 256) / 256, n);

    Quench<<<resident, 256>>>(field, sites, alloy, 1961u);
    VERIFY(cufftExecR2C(forward, field, spectrum));
    for (int step = 0; step < alloy.steps; ++step) {
        BulkPotential<<<resident, 256>>>(field, sites, alloy.stabiliser);
        VERIFY(cufftExecR2C(forward, field, scratch));
        RelaxModes<<<mode_grid, 256>>>(spectrum, scratch, k_squared, n, alloy);
        VERIFY(cufftExecC2R(inverse, scratch, field));
    }
    Etch<<<resident, 256>>>(field, grey, sites);
    VERIFY(cudaGetLastError());
    VERIFY(cudaDeviceSynchronize());

    double intercept;
    {
        std::vector<unsigned char> micrograph(sites);
        VERIFY(cudaMemcpy(micrograph.data(), grey, sites, cudaMemcpyDeviceToHost));
        intercept = MeanIntercept(micrograph, n);
    }

    VERIFY(cufftDestroy(forward));
    VERIFY(cufftDestroy(inverse));
    VERIFY(cudaFree(field));
    VERIFY(cudaFree(k_squared));
    VERIFY(cudaFree(spectrum));
    VERIFY(cudaFree(scratch));
    VERIFY(cudaFree(grey));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
    printf("checksum %.5f\n", intercept);
    printf("loop_s %.6f\n", elapsed.count());
    return EXIT_SUCCESS;
}
