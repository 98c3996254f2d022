// Demodulates QPSK OFDM uplink frames under rising noise and counts the bit errors per frame.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace phy
{

constexpr int kFftSize = 1024;
constexpr int kSymbolsPerFrame = 280;
constexpr int kSamples = kFftSize * kSymbolsPerFrame;
constexpr int kFrames = 260;

void Require(cudaError_t status, const char *what)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(status));
    std::exit(1);
}

void Require(cufftResult status, const char *what)
{
    if (status == CUFFT_SUCCESS)
        return;
    std::fprintf(stderr, "%s: cuFFT status %d\n", what, static_cast<int>(status));
    std::exit(1);
}

__host__ __device__ unsigned Scramble(unsigned v)
{
    v = (v ^ (v >> 16)) * 0x7feb352du;
    v = (v ^ (v >> 15)) * 0x846ca68bu;
    return v ^ (v >> 16);
}

__global__ void MapQpsk(const unsigned char *dibits, cufftComplex *carriers)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= kSamples)
        return;
    carriers[i] = make_float2(dibits[i] & 1 ? -1.f : 1.f, dibits[i] & 2 ? -1.f : 1.f);
}

// Gaussian noise, from the sum of four uniform bytes.
__device__ float Noise(unsigned key)
{
    const unsigned r = Scramble(key);
    const int sum = (r & 255) + ((r >> 8) & 255) + ((r >> 16) & 255) + (r >> 24);
    return (sum - 510) / 147.8f;
}

__global__ void Channel(cufftComplex *air, unsigned frame, float sigma)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= kSamples)
        return;
    const unsigned key = 2u * (frame * kSamples + i);
    air[i].x = air[i].x / 32.f + sigma * Noise(key);
    air[i].y = air[i].y / 32.f + sigma * Noise(key + 1);
}

__global__ void CountErrors(const cufftComplex *carriers, const unsigned char *dibits,
                            unsigned *errors)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned wrong = 0;
    if (i < kSamples) {
        const unsigned heard = (carriers[i].x < 0.f ? 1 : 0) | (carriers[i].y < 0.f ? 2 : 0);
        wrong = __popc(heard ^ dibits[i]);
    }
    wrong = __reduce_add_sync(0xffffffffu, wrong);
    if (threadIdx.x % 32 == 0 && wrong)
        atomicAdd(errors, wrong);
}

} // namespace phy

int main(int argc, char **argv)
{
    using namespace phy;
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "usage: ofdm_uplink slow|fixed\n");
        return 2;
    }
    const bool slow = mode == "slow";
    Require(cudaFree(0), "context");
    const auto begin = std::chrono::steady_clock::now();

    unsigned char *dibits;
    cufftComplex *air, *carriers;
    unsigned *errors;
    Require(cudaMalloc(&dibits, kSamples), "dibits");
    Require(cudaMalloc(&air, kSamples * sizeof(cufftComplex)), "air");
    Require(cudaMalloc(&carriers, kSamples * sizeof(cufftComplex)), "carriers");
    Require(cudaMalloc(&errors, kFrames * sizeof(unsigned)), "errors");
    Require(cudaMemset(errors, 0, kFrames * sizeof(unsigned)), "clear");

    cufftHandle tx, rx;
    Require(cufftPlan1d(&tx, kFftSize, CUFFT_C2C, kSymbolsPerFrame), "tx plan");
    if (slow) {
        Require(cufftPlan1d(&rx, kFftSize, CUFFT_C2C, 1), "rx plan");
    } else {
        Require(cufftPlan1d(&rx, kFftSize, CUFFT_C2C, kSymbolsPerFrame), "rx plan");
    }

    std::vector<unsigned char> payload(kSamples);
    const int blocks = (kSamples + 255) / 256;
    for (int frame = 0; frame < kFrames; ++frame) {
        for (int i = 0; i < kSamples; i += 16) {
            const unsigned word = Scramble(0x9e000000u + frame * kSamples + i);
            for (int k = 0; k < 16; ++k)
                payload[i + k] = (word >> (2 * k)) & 3;
        }
        Require(cudaMemcpy(dibits, payload.data(), kSamples, cudaMemcpyHostToDevice), "payload");
        MapQpsk<<<blocks, 256>>>(dibits, carriers);
        Require(cufftExecC2C(tx, carriers, air, CUFFT_INVERSE), "modulate");
        Channel<<<blocks, 256>>>(air, frame, 0.05f + 0.0003f * frame);
        if (slow) {
            for (int at = 0; at < kSamples; at += kFftSize) {
                Require(cufftExecC2C(rx, air + at, carriers + at, CUFFT_FORWARD), "demodulate");
            }
        } else {
            Require(cufftExecC2C(rx, air, carriers, CUFFT_FORWARD), "demodulate");
        }
        CountErrors<<<blocks, 256>>>(carriers, dibits, errors + frame);
        Require(cudaGetLastError(), "frame");
    }

    std::vector<unsigned> counts(kFrames);
    Require(cudaMemcpy(counts.data(), errors, kFrames * sizeof(unsigned), cudaMemcpyDeviceToHost),
            "counts");
    unsigned long long checksum = 0;
    for (unsigned wrong : counts)
        checksum = checksum * 131 + (2 * kSamples - wrong);

    Require(cufftDestroy(tx), "tx");
    Require(cufftDestroy(rx), "rx");
    Require(cudaFree(dibits), "free");
    Require(cudaFree(air), "free");
    Require(cudaFree(carriers), "free");
    Require(cudaFree(errors), "free");
    const std::chrono::duration<double> span = std::chrono::steady_clock::now() - begin;
    std::printf("checksum %llu\nloop_s %.4f\n", checksum, span.count());
}
