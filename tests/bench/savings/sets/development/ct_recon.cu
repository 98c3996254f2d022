// Filtered back-projection of a parallel-beam CT scan, slice by slice.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include <cuda_runtime.h>
#include <cufft.h>

#define CUDA_CHECK(call)                                                                           \
    do {                                                                                           \
        cudaError_t err_ = (call);                                                                 \
        if (err_ != cudaSuccess) {                                                                 \
            std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err_));     \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

constexpr int kBins = 512, kFreqs = kBins / 2 + 1, kAngles = 180, kSide = 256, kSlices = 240;
constexpr float kPi = 3.14159265f;

static void fftCheck(cufftResult r)
{
    if (r != CUFFT_SUCCESS) {
        std::fprintf(stderr, "cuFFT error %d\n", int(r));
        std::exit(1);
    }
}

__global__ void rampWindow(cufftComplex *spectrum)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= kAngles * kFreqs)
        return;
    float f = float(i % kFreqs) / (kFreqs - 1);
    float gain = f * (0.54f + 0.46f * cospif(f)) / kBins;
    spectrum[i].x *= gain;
    spectrum[i].y *= gain;
}

__global__ void backProject(const float *sino, short *image)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int a = 0; a < kAngles; ++a) {
        float s, c;
        sincospif(float(a) / kAngles, &s, &c);
        float t = (x - kSide / 2) * c + (y - kSide / 2) * s + kBins / 2;
        int bin = int(t);
        const float *row = sino + a * kBins;
        sum += row[bin] + (t - bin) * (row[bin + 1] - row[bin]);
    }
    image[y * kSide + x] = short(fminf(fmaxf(sum * 500.f * kPi / kAngles, -1000.f), 3000.f));
}

struct Plans {
    cufftHandle forward = 0, inverse = 0;
    void create()
    {
        fftCheck(cufftPlan1d(&forward, kBins, CUFFT_R2C, kAngles));
        fftCheck(cufftPlan1d(&inverse, kBins, CUFFT_C2R, kAngles));
    }
    void destroy()
    {
        fftCheck(cufftDestroy(forward));
        fftCheck(cufftDestroy(inverse));
    }
};

// Projections of a tilted rod.
static void acquire(int slice, std::vector<float> &sino)
{
    std::fill(sino.begin(), sino.end(), 0.f);
    const int radius = 20 + slice % 16;
    for (int a = 0; a < kAngles; ++a) {
        int centre = kBins / 2 + int((10 + slice * 0.3f) * std::cos(a * kPi / kAngles));
        for (int d = -radius; d <= radius; ++d)
            sino[a * kBins + centre + d] = 2 * std::sqrt(float(radius * radius - d * d));
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || (std::strcmp(argv[1], "slow") && std::strcmp(argv[1], "fixed"))) {
        std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool fixed = std::strcmp(argv[1], "fixed") == 0;
    CUDA_CHECK(cudaFree(0));
    const auto started = std::chrono::steady_clock::now();

    std::vector<float> sino(kAngles * kBins);
    std::vector<short> image(kSide * kSide);
    float *dSino;
    cufftComplex *dSpectrum;
    short *dImage;
    CUDA_CHECK(cudaMalloc(&dSino, sino.size() * sizeof(float)));
    CUDA_CHECK(cudaMalloc(&dSpectrum, kAngles * kFreqs * sizeof(cufftComplex)));
    CUDA_CHECK(cudaMalloc(&dImage, image.size() * sizeof(short)));

    Plans plans;
    if (fixed)
        plans.create();
    uint64_t checksum = 0;
    for (int slice = 0; slice < kSlices; ++slice) {
        acquire(slice, sino);
        CUDA_CHECK(cudaMemcpy(dSino, sino.data(), sino.size() * 4, cudaMemcpyHostToDevice));
        if (!fixed)
            plans.create();
        fftCheck(cufftExecR2C(plans.forward, dSino, dSpectrum));
        rampWindow<<<(kAngles * kFreqs + 255) / 256, 256>>>(dSpectrum);
        fftCheck(cufftExecC2R(plans.inverse, dSpectrum, dSino));
        backProject<<<dim3(kSide / 16, kSide / 16), dim3(16, 16)>>>(dSino, dImage);
        CUDA_CHECK(cudaGetLastError());
        CUDA_CHECK(cudaMemcpy(image.data(), dImage, image.size() * 2, cudaMemcpyDeviceToHost));
        if (!fixed)
            plans.destroy();
        checksum = checksum * 31 +
                   std::count_if(image.begin(), image.end(), [](short v) { return v > 200; });
    }
    if (fixed)
        plans.destroy();
    CUDA_CHECK(cudaFree(dSino));
    CUDA_CHECK(cudaFree(dSpectrum));
    CUDA_CHECK(cudaFree(dImage));

    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
    std::printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)checksum, took.count());
    return 0;
}
