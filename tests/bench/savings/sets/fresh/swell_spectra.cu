// Turns heave records from wave buoys into Welch spectra.
// Reports the wave height and the peak bin of each buoy.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

constexpr int buoyCount = 220;
constexpr int segmentLength = 2048;
constexpr int recordLength = 128 * segmentLength;
constexpr int segmentCount = 2 * recordLength / segmentLength - 1;
constexpr int binCount = segmentLength / 2 + 1;

static void require(cudaError_t code)
{
    if (code != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(code));
}

static void require(cufftResult code)
{
    if (code != CUFFT_SUCCESS)
        throw std::runtime_error("cuFFT code " + std::to_string(code));
}

// Segments overlap by half. Each gets a Hann taper.
__global__ void taperSegments(const float *heave, float *segments)
{
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    float taper = 0.5f - 0.5f * cospif(2.0f * k / segmentLength);
    segments[blockIdx.y * segmentLength + k] = taper * heave[blockIdx.y * segmentLength / 2 + k];
}

__global__ void averagePower(const cufftComplex *modes, float *power)
{
    int bin = blockIdx.x * blockDim.x + threadIdx.x;
    if (bin >= binCount)
        return;
    float total = 0.0f;
    for (int s = 0; s < segmentCount; ++s) {
        cufftComplex z = modes[s * binCount + bin];
        total += z.x * z.x + z.y * z.y;
    }
    power[bin] = total / segmentCount * (16.0f / 3.0f) / segmentLength / segmentLength;
}

// A damped oscillator driven by noise looks much like a swell.
static void makeRecord(int buoy, std::vector<float> &heave)
{
    uint32_t state = 7919u * (buoy + 1);
    const float a = 2.0f * 0.98f * std::cos(0.25f + 0.002f * buoy), b = -0.98f * 0.98f;
    float last = 0.0f, before = 0.0f;
    for (float &h : heave) {
        state = state * 1664525u + 1013904223u;
        float gust = static_cast<int32_t>(state) * 5e-11f;
        h = a * last + (b * before + gust);
        before = last;
        last = h;
    }
}

static uint64_t analyseBuoys(bool slow)
{
    float *dHeave, *dSegments, *dPower;
    cufftComplex *dModes;
    require(cudaMalloc(&dHeave, recordLength * sizeof(float)));
    require(cudaMalloc(&dSegments, segmentCount * segmentLength * sizeof(float)));
    require(cudaMalloc(&dModes, segmentCount * binCount * sizeof(cufftComplex)));
    require(cudaMalloc(&dPower, binCount * sizeof(float)));
    std::vector<float> heave(recordLength), power(binCount);

    cufftHandle plan = 0;
    if (!slow) {
        require(cufftPlan1d(&plan, segmentLength, CUFFT_R2C, segmentCount));
    }
    uint64_t digest = 0;
    for (int buoy = 0; buoy < buoyCount; ++buoy) {
        makeRecord(buoy, heave);
        require(
            cudaMemcpy(dHeave, heave.data(), recordLength * sizeof(float), cudaMemcpyHostToDevice));
        if (slow) {
            require(cufftPlan1d(&plan, segmentLength, CUFFT_R2C, segmentCount));
        }
        taperSegments<<<dim3(segmentLength / 256, segmentCount), 256>>>(dHeave, dSegments);
        require(cufftExecR2C(plan, dSegments, dModes));
        averagePower<<<(binCount + 63) / 64, 64>>>(dModes, dPower);
        require(cudaGetLastError());
        require(cudaMemcpy(power.data(), dPower, binCount * sizeof(float), cudaMemcpyDeviceToHost));
        if (slow) {
            require(cufftDestroy(plan));
        }

        double variance = 0.0;
        int peak = 1;
        for (int bin = 1; bin < binCount; ++bin) {
            variance += power[bin];
            if (power[bin] > power[peak])
                peak = bin;
        }
        digest = digest * 1000003 + std::llround(4000.0 * std::sqrt(variance)) * binCount + peak;
    }
    if (!slow) {
        require(cufftDestroy(plan));
    }
    require(cudaFree(dHeave));
    require(cudaFree(dSegments));
    require(cudaFree(dModes));
    require(cudaFree(dPower));
    return digest;
}

int main(int argc, char **argv)
try {
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed")
        throw std::runtime_error("say slow or fixed");
    require(cudaFree(nullptr));
    const auto begin = std::chrono::steady_clock::now();
    const uint64_t digest = analyseBuoys(form == "slow");
    const std::chrono::duration<double> span = std::chrono::steady_clock::now() - begin;
    std::cout << "checksum " << digest << "\nloop_s " << span.count() << "\n";
    return 0;
} catch (const std::exception &problem) {
    std::cerr << problem.what() << "\n";
    return 1;
}
