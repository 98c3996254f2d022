// Turbofan health monitoring: averages the spectra of each flight's accelerometer snapshots and
// tracks the strongest tone of every frequency band across a fleet's flights.
#include <cuda_runtime.h>
#include <cufft.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace
{

constexpr int kWindow = 4096;
constexpr int kBins = kWindow / 2 + 1;
constexpr int kSnapshots = 64;
constexpr int kSamples = kWindow * kSnapshots;
constexpr int kFlights = 360;
constexpr int kBandWidth = 128;

void require(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

void require(cufftResult status)
{
    if (status != CUFFT_SUCCESS)
        throw std::runtime_error("cuFFT " + std::to_string(status));
}

__global__ void applyHann(const int16_t *counts, float *signal)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= kSamples)
        return;
    const float weight = 0.5f - 0.5f * cospif(2.0f * (i % kWindow) / kWindow);
    signal[i] = weight * counts[i] * (1.0f / 2048.0f);
}

__global__ void averagePower(const cufftComplex *spectra, float *power)
{
    const int bin = blockIdx.x * blockDim.x + threadIdx.x;
    if (bin >= kBins)
        return;
    float total = 0.0f;
    for (int s = 0; s < kSnapshots; ++s) {
        const cufftComplex c = spectra[s * kBins + bin];
        total += c.x * c.x + c.y * c.y;
    }
    power[bin] = total / kSnapshots;
}

class Recorder
{
  public:
    Recorder() : engine_(737), sine_(kWindow), noise_(2 * kSamples)
    {
        for (int i = 0; i < kWindow; ++i)
            sine_[i] = std::sin(2.0 * M_PI * i / kWindow);
        for (auto &n : noise_)
            n = static_cast<int>(engine_() % 401) - 200;
    }

    void readFlight(std::vector<int16_t> &counts)
    {
        const unsigned fan = 35 + engine_() % 12;
        const unsigned core = 150 + engine_() % 40;
        const float imbalance = 300.0f + engine_() % 2500;
        const int16_t *noise = noise_.data() + engine_() % kSamples;
        for (unsigned i = 0; i < kSamples; ++i) {
            const float tones = imbalance * sine_[i * fan % kWindow] +
                                900.0f * sine_[i * core % kWindow] +
                                400.0f * sine_[i * fan * 22 % kWindow];
            counts[i] = static_cast<int16_t>(tones + noise[i]);
        }
    }

  private:
    std::mt19937 engine_;
    std::vector<float> sine_;
    std::vector<int16_t> noise_;
};

void transformSnapshots(float *signal, cufftComplex *spectra)
{
    cufftHandle plan;
    require(cufftPlan1d(&plan, kWindow, CUFFT_R2C, kSnapshots));
    require(cufftExecR2C(plan, signal, spectra));
    require(cudaStreamSynchronize(0));
    require(cufftDestroy(plan));
}

uint64_t foldPeaks(uint64_t trend, const std::vector<float> &power)
{
    for (int first = 1; first + kBandWidth <= kBins; first += kBandWidth) {
        int peak = first;
        for (int bin = first; bin < first + kBandWidth; ++bin) {
            if (power[bin] > power[peak])
                peak = bin;
        }
        const long decibels = std::lround(10.0 * std::log10(power[peak] + 1.0));
        trend = trend * 1000003u + peak * 256 + decibels;
    }
    return trend;
}

uint64_t analyseFleet(bool keepPlan)
{
    Recorder recorder;
    std::vector<int16_t> counts(kSamples);
    std::vector<float> power(kBins);

    int16_t *devCounts;
    float *devSignal, *devPower;
    cufftComplex *devSpectra;
    require(cudaMalloc(&devCounts, kSamples * sizeof(int16_t)));
    require(cudaMalloc(&devSignal, kSamples * sizeof(float)));
    require(cudaMalloc(&devSpectra, kSnapshots * kBins * sizeof(cufftComplex)));
    require(cudaMalloc(&devPower, kBins * sizeof(float)));

    cufftHandle fleetPlan = 0;
    if (keepPlan) {
        require(cufftPlan1d(&fleetPlan, kWindow, CUFFT_R2C, kSnapshots));
    }

    uint64_t trend = 0;
    for (int flight = 0; flight < kFlights; ++flight) {
        recorder.readFlight(counts);
        require(cudaMemcpy(devCounts, counts.data(), kSamples * sizeof(int16_t),
                           cudaMemcpyHostToDevice));
        applyHann<<<kSamples / 256, 256>>>(devCounts, devSignal);
        require(cudaGetLastError());
        if (keepPlan) {
            require(cufftExecR2C(fleetPlan, devSignal, devSpectra));
        } else {
            transformSnapshots(devSignal, devSpectra);
        }
        averagePower<<<(kBins + 127) / 128, 128>>>(devSpectra, devPower);
        require(cudaGetLastError());
        require(cudaMemcpy(power.data(), devPower, kBins * sizeof(float), cudaMemcpyDeviceToHost));
        trend = foldPeaks(trend, power);
    }

    if (keepPlan) {
        require(cufftDestroy(fleetPlan));
    }
    require(cudaFree(devCounts));
    require(cudaFree(devSignal));
    require(cudaFree(devSpectra));
    require(cudaFree(devPower));
    return trend;
}

} // namespace

int main(int argc, char **argv)
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::cerr << "usage: engine_vibration slow|fixed\n";
        return 2;
    }
    try {
        require(cudaFree(nullptr));
        const auto start = std::chrono::steady_clock::now();
        const uint64_t trend = analyseFleet(mode == "fixed");
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        std::cout << "checksum " << trend << "\nloop_s " << elapsed.count() << "\n";
    } catch (const std::exception &e) {
        std::cerr << "engine_vibration: " << e.what() << "\n";
        return 1;
    }
    return 0;
}
