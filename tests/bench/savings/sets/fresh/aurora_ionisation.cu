// Electron density over an auroral arc during a substorm.
// Folds a changing electron spectrum with a deposition table, then adds recombination.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace
{

constexpr int kLatitudes = 24;
constexpr int kHeights = 256;
constexpr int kEnergies = 128;
constexpr int kCells = kLatitudes * kHeights;
constexpr int kSteps = 1200;
constexpr float kStepSeconds = 0.25f;

void check(cudaError_t status, int line)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "aurora_ionisation.cu:%d: %s\n", line, cudaGetErrorString(status));
    std::exit(1);
}
#define CHECK(call) check(call, __LINE__)

float energyKeV(int bin)
{
    return 0.3f * std::exp(0.04f * bin);
}

// Ion pairs made for each incoming electron. Harder electrons reach lower.
std::vector<float> depositionTable()
{
    std::vector<float> table;
    table.reserve(size_t(kEnergies) * kCells);
    for (int e = 0; e < kEnergies; ++e) {
        const float energy = energyKeV(e);
        const float peakKm = 92.0f + 75.0f / std::sqrt(energy);
        for (int lat = 0; lat < kLatitudes; ++lat) {
            const float scaleKm = 9.0f + 0.1f * lat;
            for (int h = 0; h < kHeights; ++h) {
                const float z = std::fmax(-3.0f, (80.0f + h - peakKm) / scaleKm);
                table.push_back(energy * std::exp(1.0f - z - std::exp(-z)));
            }
        }
    }
    return table;
}

__global__ void ionise(const float *table, const float *flux, float arcCentre, float *density)
{
    const int cell = blockIdx.x * kHeights + threadIdx.x;
    float production = 0.0f;
#pragma unroll 8
    for (int e = 0; e < kEnergies; ++e)
        production += flux[e] * table[e * kCells + cell];
    const float across = (blockIdx.x - arcCentre) / 3.0f;
    production *= expf(-across * across);
    // The implicit loss term keeps the density positive.
    const float recombination = 2.5e-6f * expf(-(80.0f + threadIdx.x) / 51.2f);
    const float n = density[cell];
    density[cell] = (n + kStepSeconds * production) / (1.0f + kStepSeconds * recombination * n);
}

class Ionosphere
{
  public:
    Ionosphere() : table_(depositionTable()), tableBytes_(table_.size() * sizeof(float))
    {
        CHECK(cudaMalloc(&gpuTable_, tableBytes_));
        CHECK(cudaMalloc(&gpuFlux_, kEnergies * sizeof(float)));
        CHECK(cudaMalloc(&gpuDensity_, kCells * sizeof(float)));
        CHECK(cudaMemset(gpuDensity_, 0, kCells * sizeof(float)));
    }
    Ionosphere(const Ionosphere &) = delete;
    ~Ionosphere()
    {
        CHECK(cudaFree(gpuTable_));
        CHECK(cudaFree(gpuFlux_));
        CHECK(cudaFree(gpuDensity_));
    }

    void keepTableOnDevice()
    {
        CHECK(cudaMemcpy(gpuTable_, table_.data(), tableBytes_, cudaMemcpyHostToDevice));
        resident_ = true;
    }

    void advance(const float *flux, float arcCentre)
    {
        if (!resident_) {
            CHECK(cudaMemcpy(gpuTable_, table_.data(), tableBytes_, cudaMemcpyHostToDevice));
        }
        CHECK(cudaMemcpy(gpuFlux_, flux, kEnergies * sizeof(float), cudaMemcpyHostToDevice));
        ionise<<<kLatitudes, kHeights>>>(gpuTable_, gpuFlux_, arcCentre, gpuDensity_);
        CHECK(cudaGetLastError());
    }

    double electronContent() const
    {
        std::vector<float> n(kCells);
        CHECK(cudaMemcpy(n.data(), gpuDensity_, kCells * sizeof(float), cudaMemcpyDeviceToHost));
        double content = 0.0;
        for (float value : n)
            content += value;
        return content;
    }

  private:
    std::vector<float> table_;
    size_t tableBytes_;
    float *gpuTable_ = nullptr, *gpuFlux_ = nullptr, *gpuDensity_ = nullptr;
    bool resident_ = false;
};

uint64_t substorm(bool fixed)
{
    Ionosphere sky;
    if (fixed)
        sky.keepTableOnDevice();
    uint64_t record = 0;
    for (int step = 0; step < kSteps; ++step) {
        const float t = step * kStepSeconds;
        const float meanKeV = 4.0f + 2.5f * std::sin(t / 35.0f);
        const float pulse = 60.0f * (1.2f + std::sin(t / 1.7f));
        float flux[kEnergies];
        for (int e = 0; e < kEnergies; ++e) {
            const float x = energyKeV(e) / meanKeV;
            flux[e] = pulse * x * x * std::exp(-x);
        }
        sky.advance(flux, 5.0f + 0.045f * t);
        if (step % 20 == 19)
            record = record * 101 + uint64_t(sky.electronContent());
    }
    return record;
}

} // namespace

int main(int argc, char **argv)
{
    const std::string choice = argc == 2 ? argv[1] : "";
    if (choice != "slow" && choice != "fixed") {
        std::fprintf(stderr, "usage: aurora_ionisation slow|fixed\n");
        return 2;
    }
    CHECK(cudaFree(0));
    const auto from = std::chrono::steady_clock::now();
    const unsigned long long record = substorm(choice == "fixed");
    const std::chrono::duration<double> length = std::chrono::steady_clock::now() - from;
    std::printf("checksum %llu\nloop_s %.4f\n", record, length.count());
    return 0;
}
