// Runs one growing season of a canal scheme: an hourly three-layer soil water balance for every
// plot, and a daily sharing of the reservoir's release among the turnouts.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace
{

const int kTurnouts = 176;
const int kPlotsPerTurnout = 16384;
const int kPlots = kTurnouts * kPlotsPerTurnout;
const int kSeasonDays = 183;

void Require(cudaError_t err, const char *what)
{
    if (err == cudaSuccess)
        return;
    std::cerr << what << ": " << cudaGetErrorString(err) << "\n";
    std::exit(1);
}

// Layer contents and the standing order are in millimetres.
struct alignas(16) Plot {
    float top, root, deep, order;
};

__device__ float LayerCapacity(unsigned plot)
{
    return 70.0f + (plot * 2246822519u >> 26);
}

__global__ void Sow(Plot *plots)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    float cap = LayerCapacity(p);
    plots[p] = Plot{0.55f * cap, 0.65f * cap, 0.7f * cap, 0.0f};
}

__global__ void AdvanceDay(Plot *plots, const float *share, float rain, float crop_et,
                           unsigned *demand)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    int turnout = p / kPlotsPerTurnout;
    Plot s = plots[p];
    float cap = LayerCapacity(p), inv = 1.0f / cap;
    float inflow = (rain + 0.85f * s.order * share[turnout]) / 24.0f;
    for (int hour = 0; hour < 24; ++hour) {
        float sun = fmaxf(0.0f, sinpif((hour - 6) / 12.0f)) * 0.1317f;
        float uptake = crop_et * sun * fminf(1.0f, 2.0f * s.root * inv);
        float q1 = 4.0f * powf(s.top * inv, 5.5f);
        float q2 = 2.0f * powf(s.root * inv, 8.5f);
        float q3 = 0.5f * powf(s.deep * inv, 9.5f);
        s.top = fminf(cap, fmaxf(1.0f, s.top + inflow - q1 - 0.3f * uptake));
        s.root = fminf(cap, fmaxf(1.0f, s.root + q1 - q2 - 0.7f * uptake));
        s.deep = fminf(cap, fmaxf(1.0f, s.deep + q2 - q3));
    }
    float depletion = 1.3f * cap - s.top - s.root;
    s.order = depletion > 0.2f * cap ? fminf(depletion, 40.0f) : 0.0f;
    plots[p] = s;
    unsigned tenths = __reduce_add_sync(~0u, static_cast<unsigned>(s.order * 10.0f));
    if ((threadIdx.x & 31) == 0)
        atomicAdd(&demand[turnout], tenths);
}

} // namespace

int main(int argc, char **argv)
{
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::cerr << "usage: canal_season slow|fixed\n";
        return 2;
    }
    Require(cudaFree(0), "context");
    const auto begin = std::chrono::steady_clock::now();

    Plot *plots;
    float *dev_share;
    unsigned *dev_demand;
    Require(cudaMalloc(&plots, kPlots * sizeof(Plot)), "plots");
    Require(cudaMalloc(&dev_share, kTurnouts * sizeof(float)), "shares");
    Require(cudaMalloc(&dev_demand, kTurnouts * sizeof(unsigned)), "demands");
    Sow<<<kPlots / 256, 256>>>(plots);
    Require(cudaGetLastError(), "sow");

    std::mt19937 weather(77);
    std::vector<float> share(kTurnouts, 0.0f);
    std::vector<unsigned> demand(kTurnouts);
    std::vector<uint64_t> delivered(kTurnouts, 0);
    uint64_t reservoir = 4200ull * kPlots;

    for (int day = 0; day < kSeasonDays; ++day) {
        const float rain = weather() % 9 == 0 ? 2.0f + weather() % 20 : 0.0f;
        const float crop_et = 2.5f + 4.5f * std::sin(3.14159f * day / kSeasonDays);
        Require(
            cudaMemcpy(dev_share, share.data(), kTurnouts * sizeof(float), cudaMemcpyHostToDevice),
            "gate settings");
        Require(cudaMemset(dev_demand, 0, kTurnouts * sizeof(unsigned)), "clear demands");
        AdvanceDay<<<kPlots / 256, 256>>>(plots, dev_share, rain, crop_et, dev_demand);
        Require(cudaGetLastError(), "advance");

        if (form == "slow") {
            for (int t = 0; t < kTurnouts; ++t) {
                Require(cudaMemcpy(&demand[t], dev_demand + t, sizeof(unsigned),
                                   cudaMemcpyDeviceToHost),
                        "turnout demand");
            }
        } else {
            Require(cudaMemcpy(demand.data(), dev_demand, kTurnouts * sizeof(unsigned),
                               cudaMemcpyDeviceToHost),
                    "demands");
        }

        // The head of the rotation moves daily, so that the tail end is not always left dry.
        reservoir += static_cast<uint64_t>(rain * 6.0f) * kPlots;
        uint64_t release = std::min<uint64_t>(reservoir, 60ull * kPlots);
        for (int i = 0; i < kTurnouts; ++i) {
            const int t = (i + 25 * day) % kTurnouts;
            const uint64_t granted = std::min<uint64_t>(demand[t], release);
            share[t] = demand[t] ? static_cast<float>(granted) / demand[t] : 0.0f;
            release -= granted;
            reservoir -= granted;
            delivered[t] += granted;
        }
    }

    uint64_t checksum = reservoir;
    for (uint64_t d : delivered)
        checksum = checksum * 131 + d;
    Require(cudaFree(plots), "free");
    Require(cudaFree(dev_share), "free");
    Require(cudaFree(dev_demand), "free");
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - begin;
    std::cout << "checksum " << checksum << "\nloop_s " << took.count() << "\n";
}
