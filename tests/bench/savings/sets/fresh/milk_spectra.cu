// Scores infrared spectra of milk samples against 64 calibration curves.
// Counts the cows in each herd that are over each limit.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

#define LAB_CHECK(expr)                                                                            \
    do {                                                                                           \
        int code = (int)(expr);                                                                    \
        if (code != 0) {                                                                           \
            std::fprintf(stderr, "%s gave status %d\n", #expr, code);                              \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (false)

static const int Cows = 512;
static const int Bands = 1024;
static const int Traits = 64;
static const int Herds = 320;
static const int Benches = 4;

// The outputs are small whole numbers, so the later sums are exact.
__global__ void FirstDerivative(const unsigned char *raw, float *slope)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int band = i % Bands;
    bool edge = band == 0 || band == Bands - 1;
    slope[i] = edge ? 0.f : (float)((int)raw[i + 1] - (int)raw[i - 1]);
}

__global__ void CountOverLimit(const float *scores, int *over)
{
    int trait = blockIdx.x;
    int n = __syncthreads_count(scores[threadIdx.x * Traits + trait] > 2000.f + 50.f * trait);
    if (threadIdx.x == 0)
        over[trait] = n;
}

static void ReadSamples(int herd, std::vector<unsigned long long> &words)
{
    unsigned long long x = 0x9E3779B97F4A7C15ull * (herd + 1);
    for (auto &w : words) {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
        w = x & 0x7f7f7f7f7f7f7f7full;
    }
}

static void RunBench(int bench, bool slow, const float *curves, long long *flagged)
{
    std::vector<unsigned long long> samples(Cows * Bands / 8);
    std::array<int, Traits> over;
    unsigned char *devRaw;
    float *devSlope, *devScores;
    int *devOver;
    cudaStream_t lane;
    cublasHandle_t blas = nullptr;
    const float one = 1.f, zero = 0.f;

    LAB_CHECK(cudaStreamCreateWithFlags(&lane, cudaStreamNonBlocking));
    LAB_CHECK(cudaMalloc(&devRaw, Cows * Bands));
    LAB_CHECK(cudaMalloc(&devSlope, Cows * Bands * sizeof(float)));
    LAB_CHECK(cudaMalloc(&devScores, Cows * Traits * sizeof(float)));
    LAB_CHECK(cudaMalloc(&devOver, sizeof over));
    if (!slow) {
        LAB_CHECK(cublasCreate(&blas));
        LAB_CHECK(cublasSetStream(blas, lane));
    }

    for (int herd = bench; herd < Herds; herd += Benches) {
        ReadSamples(herd, samples);
        if (slow) {
            LAB_CHECK(cublasCreate(&blas));
            LAB_CHECK(cublasSetStream(blas, lane));
        }
        LAB_CHECK(
            cudaMemcpyAsync(devRaw, samples.data(), Cows * Bands, cudaMemcpyHostToDevice, lane));
        FirstDerivative<<<Cows * Bands / 256, 256, 0, lane>>>(devRaw, devSlope);
        LAB_CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, Traits, Cows, Bands, &one, curves,
                              Traits, devSlope, Bands, &zero, devScores, Traits));
        CountOverLimit<<<Traits, Cows, 0, lane>>>(devScores, devOver);
        LAB_CHECK(cudaGetLastError());
        LAB_CHECK(cudaMemcpyAsync(over.data(), devOver, sizeof over, cudaMemcpyDeviceToHost, lane));
        LAB_CHECK(cudaStreamSynchronize(lane));
        if (slow) {
            LAB_CHECK(cublasDestroy(blas));
        }
        for (int t = 0; t < Traits; t++)
            flagged[herd] += (long long)over[t] * (t + 1);
    }

    if (!slow) {
        LAB_CHECK(cublasDestroy(blas));
    }
    LAB_CHECK(cudaFree(devOver));
    LAB_CHECK(cudaFree(devScores));
    LAB_CHECK(cudaFree(devSlope));
    LAB_CHECK(cudaFree(devRaw));
    LAB_CHECK(cudaStreamDestroy(lane));
}

int main(int argc, char *argv[])
{
    const std::string option = argc == 2 ? argv[1] : "";
    if (option != "slow" && option != "fixed") {
        std::fprintf(stderr, "Usage: milk_spectra slow|fixed\n");
        return 2;
    }
    LAB_CHECK(cudaFree(0));
    const auto opened = std::chrono::steady_clock::now();

    std::mt19937 rng(1854);
    std::vector<float> curves(Traits * Bands);
    for (float &c : curves)
        c = (float)((int)(rng() % 9) - 4);
    const size_t curveBytes = curves.size() * sizeof(float);
    float *devCurves;
    LAB_CHECK(cudaMalloc(&devCurves, curveBytes));
    LAB_CHECK(cudaMemcpy(devCurves, curves.data(), curveBytes, cudaMemcpyHostToDevice));
    LAB_CHECK(cudaDeviceSynchronize());

    std::vector<long long> flagged(Herds, 0);
    std::vector<std::thread> benches;
    for (int b = 0; b < Benches; b++)
        benches.emplace_back(RunBench, b, option == "slow", devCurves, flagged.data());
    for (auto &b : benches)
        b.join();
    LAB_CHECK(cudaFree(devCurves));

    long long total = 0;
    for (int h = 0; h < Herds; h++)
        total += flagged[h] * (h + 1);
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - opened;
    std::printf("checksum %lld\nloop_s %.4f\n", total, wall.count());
    return 0;
}
