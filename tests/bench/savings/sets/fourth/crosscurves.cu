// Cross curves of stability (KN) for a cargo hull: for each heel angle and displacement, finds the
// waterplane that floats the ship and the righting lever about the keel.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>

namespace naval
{

constexpr int kStations = 512, kButtocks = 128, kWaterlines = 96;
constexpr int kCells = kStations * kButtocks * kWaterlines;
constexpr float kLength = 180.0f, kBeam = 30.0f, kDepth = 16.0f;
constexpr int kBlocks = 1056, kThreads = 256;

struct Buoyancy {
    unsigned long long volume; // in 255ths of a cell
    unsigned long long moment; // two's complement, volume times millimetres
};

void Require(cudaError_t result, const char *what)
{
    if (result != cudaSuccess) {
        throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(result));
    }
}

__device__ float3 CellCentre(int cell)
{
    int k = cell % kWaterlines, j = cell / kWaterlines % kButtocks;
    int i = cell / (kWaterlines * kButtocks);
    return make_float3(((i + 0.5f) / kStations - 0.5f) * kLength,
                       ((j + 0.5f) / kButtocks - 0.5f) * kBeam, (k + 0.5f) / kWaterlines * kDepth);
}

__global__ void LoftHull(uint8_t *fill)
{
    for (int c = blockIdx.x * kThreads + threadIdx.x; c < kCells; c += kBlocks * kThreads) {
        float3 p = CellCentre(c);
        float along = fabsf(2.0f * p.x / kLength);
        float taper = 1.0f - powf(along, p.x > 0.0f ? 3.2f : 5.0f);
        float bilge = 1.0f - 0.45f * expf(-p.z / (1.2f + 4.0f * along * along));
        float inside = (0.5f * kBeam * taper * bilge - fabsf(p.y)) * (kButtocks / kBeam);
        fill[c] = (uint8_t)(255.0f * __saturatef(inside + 0.5f));
    }
}

// Height above the keel point and lever from it, in millimetres, in the earth's frame.
__global__ void Incline(float sinHeel, float cosHeel, float trim, int *height, int *lever)
{
    for (int c = blockIdx.x * kThreads + threadIdx.x; c < kCells; c += kBlocks * kThreads) {
        float3 p = CellCentre(c);
        height[c] = __float2int_rn(1000.0f * (p.z * cosHeel - p.y * sinHeel + p.x * trim));
        lever[c] = __float2int_rn(1000.0f * (p.y * cosHeel + p.z * sinHeel));
    }
}

__global__ void Immerse(const uint8_t *fill, const int *height, const int *lever, int level,
                        Buoyancy *total)
{
    long long volume = 0, moment = 0;
    for (int c = blockIdx.x * kThreads + threadIdx.x; c < kCells; c += kBlocks * kThreads) {
        int part = fill[c];
        if (height[c] > level)
            part = 0;
        volume += part;
        moment += (long long)part * lever[c];
    }
    for (int offset = 16; offset > 0; offset >>= 1) {
        volume += __shfl_down_sync(0xffffffffu, volume, offset);
        moment += __shfl_down_sync(0xffffffffu, moment, offset);
    }
    if (threadIdx.x % 32 == 0 && volume != 0) {
        atomicAdd(&total->volume, (unsigned long long)volume);
        atomicAdd(&total->moment, (unsigned long long)moment);
    }
}

class Hull
{
  public:
    explicit Hull(bool ownsWorkspace) : ownsWorkspace_(ownsWorkspace)
    {
        Require(cudaMalloc(&fill_, kCells), "hull");
        Require(cudaMalloc(&total_, sizeof(Buoyancy)), "totals");
        if (ownsWorkspace_) {
            Require(cudaMalloc(&height_, kCells * sizeof(int)), "height workspace");
            Require(cudaMalloc(&lever_, kCells * sizeof(int)), "lever workspace");
        }
        LoftHull<<<kBlocks, kThreads>>>(fill_);
        Require(cudaGetLastError(), "LoftHull");
    }

    void Release()
    {
        if (ownsWorkspace_) {
            Require(cudaFree(height_), "height workspace");
            Require(cudaFree(lever_), "lever workspace");
        }
        Require(cudaFree(total_), "totals");
        Require(cudaFree(fill_), "hull");
    }

    long long KnMillimetres(double heelDegrees, double tonnes, float trim)
    {
        int *height = height_, *lever = lever_;
        if (!ownsWorkspace_) {
            Require(cudaMalloc(&height, kCells * sizeof(int)), "heights");
            Require(cudaMalloc(&lever, kCells * sizeof(int)), "levers");
        }
        const double heel = heelDegrees * M_PI / 180.0;
        Incline<<<kBlocks, kThreads>>>(std::sin(heel), std::cos(heel), trim, height, lever);
        Require(cudaGetLastError(), "Incline");

        const double tonnesPerUnit = 1.025 * kLength * kBeam * kDepth / kCells / 255.0;
        int low = -16384, high = 24576;
        Buoyancy found{};
        for (int pass = 0; pass < 9; ++pass) {
            const int level = (low + high) / 2;
            Require(cudaMemsetAsync(total_, 0, sizeof(Buoyancy)), "clear totals");
            Immerse<<<kBlocks, kThreads>>>(fill_, height, lever, level, total_);
            Require(cudaGetLastError(), "Immerse");
            Require(cudaMemcpy(&found, total_, sizeof found, cudaMemcpyDeviceToHost), "totals");
            (found.volume * tonnesPerUnit < tonnes ? low : high) = level;
        }
        if (!ownsWorkspace_) {
            Require(cudaFree(height), "heights");
            Require(cudaFree(lever), "levers");
        }
        return found.volume ? (long long)found.moment / (long long)found.volume : 0;
    }

  private:
    bool ownsWorkspace_;
    uint8_t *fill_ = nullptr;
    int *height_ = nullptr, *lever_ = nullptr;
    Buoyancy *total_ = nullptr;
};

} // namespace naval

int main(int argc, char **argv)
try {
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::cerr << "usage: crosscurves slow|fixed\n";
        return 2;
    }
    naval::Require(cudaFree(0), "context");
    const auto start = std::chrono::steady_clock::now();

    naval::Hull hull(form == "fixed");
    uint64_t table = 0;
    for (int load = 0; load < 20; ++load) {
        const double tonnes = 9000.0 + 1800.0 * load;
        const float trim = 0.008f - 0.0004f * load;
        for (int heel = 5; heel <= 85; heel += 5) {
            table = table * 8191 + (uint64_t)hull.KnMillimetres(heel, tonnes, trim);
        }
    }
    hull.Release();

    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    std::cout << "checksum " << table << "\nloop_s " << spent.count() << "\n";
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
}
