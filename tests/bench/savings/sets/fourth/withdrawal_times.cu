// Simulates an antibiotic's residues in herds of four food-animal species under a range of
// dosing regimens, and reports the withdrawal time after which 99% of each herd is clear.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <future>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace vet
{

constexpr int herd_size = 2048;
constexpr int regimen_count = 32;
constexpr int horizon_hours = 21 * 24;
constexpr int steps_per_hour = 240;
constexpr float residue_limit = 0.05f; // mg/kg in edible tissue

struct Species {
    const char *name;
    float absorption; // 1/h
    float volume;     // L/kg
    float vmax;       // mg/kg/h
    unsigned seed;
};

struct Animal {
    float absorption, volume, vmax, km, to_tissue, from_tissue;
};

struct Regimen {
    float dose; // mg/kg
    int interval_hours;
    int doses;
};

void require(cudaError_t result, const char *what)
{
    if (result != cudaSuccess)
        throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(result));
}

// Depot, plasma and tissue compartments, with saturable elimination from plasma.
__global__ void simulate_herd(const Animal *herd, Regimen regimen, int *hours_to_clear)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= herd_size)
        return;
    const Animal a = herd[id];
    const float dt = 1.0f / steps_per_hour;
    const float per_litre = 1.0f / a.volume;
    const int last_dose = (regimen.doses - 1) * regimen.interval_hours;
    float depot = 0, plasma = 0, tissue = 0;
    int last_above = last_dose;
    for (int hour = 0; hour < horizon_hours; ++hour) {
        if (hour <= last_dose && hour % regimen.interval_hours == 0)
            depot += regimen.dose;
        for (int step = 0; step < steps_per_hour; ++step) {
            const float level = plasma * per_litre;
            const float absorbed = a.absorption * depot;
            const float exchanged = a.to_tissue * plasma - a.from_tissue * tissue;
            const float eliminated = __fdividef(a.vmax * level, a.km + level);
            depot -= dt * absorbed;
            plasma += dt * (absorbed - exchanged - eliminated);
            tissue += dt * exchanged;
        }
        if (tissue > residue_limit)
            last_above = max(last_above, hour + 1);
    }
    hours_to_clear[id] = last_above - last_dose;
}

std::vector<Animal> draw_herd(const Species &species)
{
    std::mt19937 rng(species.seed);
    std::lognormal_distribution<float> spread(0.0f, 0.22f);
    std::vector<Animal> herd(herd_size);
    for (Animal &animal : herd) {
        animal = {species.absorption * spread(rng),
                  species.volume * spread(rng),
                  species.vmax * spread(rng),
                  4.0f * spread(rng),
                  0.06f * spread(rng),
                  0.05f * spread(rng)};
    }
    return herd;
}

std::vector<int> study(const Species &species, bool own_stream)
{
    const std::vector<Animal> herd = draw_herd(species);
    const size_t herd_bytes = herd.size() * sizeof(Animal);
    const size_t bytes = herd_size * sizeof(int);
    Animal *dev_herd = nullptr;
    int *dev_hours = nullptr;
    int *hours = nullptr;
    cudaStream_t stream = nullptr;
    require(cudaMalloc(&dev_herd, herd_bytes), "herd");
    require(cudaMalloc(&dev_hours, bytes), "results");
    require(cudaMallocHost(&hours, bytes), "host results");
    require(cudaMemcpy(dev_herd, herd.data(), herd_bytes, cudaMemcpyHostToDevice), "upload");
    if (own_stream)
        require(cudaStreamCreate(&stream), "stream");

    std::vector<int> withdrawal;
    for (int r = 0; r < regimen_count; ++r) {
        const Regimen regimen{2.5f * (1 + r % 8), (r & 8) ? 24 : 12, (r & 16) ? 5 : 3};
        if (own_stream) {
            simulate_herd<<<herd_size / 128, 128, 0, stream>>>(dev_herd, regimen, dev_hours);
            require(cudaMemcpyAsync(hours, dev_hours, bytes, cudaMemcpyDeviceToHost, stream),
                    "download");
            require(cudaStreamSynchronize(stream), "wait");
        } else {
            simulate_herd<<<herd_size / 128, 128>>>(dev_herd, regimen, dev_hours);
            require(cudaMemcpy(hours, dev_hours, bytes, cudaMemcpyDeviceToHost), "download");
        }
        require(cudaGetLastError(), species.name);
        int *percentile = hours + herd_size * 99 / 100;
        std::nth_element(hours, percentile, hours + herd_size);
        withdrawal.push_back(*percentile);
    }

    if (own_stream)
        require(cudaStreamDestroy(stream), "stream");
    require(cudaFreeHost(hours), "host results");
    require(cudaFree(dev_hours), "results");
    require(cudaFree(dev_herd), "herd");
    return withdrawal;
}

} // namespace vet

int main(int argc, char **argv)
try {
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed")
        throw std::runtime_error("expected slow or fixed");
    vet::require(cudaFree(nullptr), "context");
    const auto began = std::chrono::steady_clock::now();

    const vet::Species livestock[] = {{"cattle", 0.18f, 1.1f, 1.3f, 101},
                                      {"sheep", 0.26f, 0.9f, 1.6f, 202},
                                      {"goats", 0.31f, 0.8f, 2.1f, 303},
                                      {"pigs", 0.22f, 1.4f, 1.5f, 404}};
    std::vector<std::future<std::vector<int>>> studies;
    for (const vet::Species &species : livestock)
        studies.push_back(std::async(std::launch::async, vet::study, species, form == "fixed"));

    std::uint64_t digest = 0;
    for (auto &pending : studies)
        for (int hours : pending.get())
            digest = digest * 257 + hours;

    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    std::cout << "checksum " << digest << "\nloop_s " << took.count() << "\n";
    return 0;
} catch (const std::exception &error) {
    std::cerr << "withdrawal_times: " << error.what() << "\n";
    return 1;
}
