// Monte Carlo transport of fast neutrons through a borated plastic slab.
// Counts the reflected, absorbed and transmitted neutrons for a range of thicknesses.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>

namespace shield
{

constexpr int kHistories = 1 << 21;
constexpr int kThicknesses = 28;
constexpr int kBatches = 10;
constexpr int kGroups = 14;
constexpr int kBins = kGroups + 2; // Reflected, absorbed, then one bin for each energy group.

void Require(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

__device__ float Uniform(uint32_t &state)
{
    state = state * 747796405u + 2891336453u;
    uint32_t word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return ((((word >> 22) ^ word) >> 9) + 0.5f) * (1.0f / 8388608.0f);
}

// Each neutron starts with a direction cosine and an energy in MeV.
__global__ void Emit(float2 *source, uint32_t *seeds, uint32_t batch)
{
    int n = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t state = (batch * kHistories + n) * 2654435761u + 17u;
    float mu = sqrtf(Uniform(state));
    float energy = 0.01f - logf(Uniform(state));
    energy -= logf(Uniform(state));
    source[n] = make_float2(mu, energy);
    seeds[n] = state;
}

__global__ void Transport(const float2 *source, const uint32_t *seeds, int *fate, float depth)
{
    int n = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t state = seeds[n];
    float mu = source[n].x, energy = source[n].y, x = 0.0f;
    int bin = 1;
    for (int collision = 0; collision < 100; ++collision) {
        float slowness = rsqrtf(energy);
        float scatter = 0.15f + fminf(0.25f * slowness, 1.4f);
        float absorb = 0.0004f * slowness;
        float total = scatter + absorb;
        x -= mu * __logf(Uniform(state)) / total;
        if (x < 0.0f) {
            bin = 0;
            break;
        }
        if (x > depth) {
            bin = 2 + min(kGroups - 1, max(0, static_cast<int>(__logf(10.0f / energy))));
            break;
        }
        if (Uniform(state) * total < absorb)
            break;
        energy = fmaxf(2.5e-8f, energy * (0.1f + 0.9f * Uniform(state)));
        mu = 2.0f * Uniform(state) - 1.0f;
    }
    fate[n] = bin;
}

__global__ void Tally(const int *fate, unsigned *counts)
{
    __shared__ unsigned local[kBins];
    if (threadIdx.x < kBins)
        local[threadIdx.x] = 0;
    __syncthreads();
    for (int n = blockIdx.x * blockDim.x + threadIdx.x; n < kHistories; n += gridDim.x * blockDim.x)
        atomicAdd(&local[fate[n]], 1u);
    __syncthreads();
    if (threadIdx.x < kBins)
        atomicAdd(&counts[threadIdx.x], local[threadIdx.x]);
}

struct Bank {
    float2 *source = nullptr;
    uint32_t *seeds = nullptr;
    int *fate = nullptr;
};

void RunBatch(const Bank &bank, uint32_t batch, float depth, unsigned *counts)
{
    Emit<<<kHistories / 256, 256>>>(bank.source, bank.seeds, batch);
    Transport<<<kHistories / 256, 256>>>(bank.source, bank.seeds, bank.fate, depth);
    Tally<<<528, 256>>>(bank.fate, counts);
    Require(cudaGetLastError());
}

void RunBatchInNewBank(uint32_t batch, float depth, unsigned *counts)
{
    Bank bank;
    Require(cudaMalloc(&bank.source, kHistories * sizeof(float2)));
    Require(cudaMalloc(&bank.seeds, kHistories * sizeof(uint32_t)));
    Require(cudaMalloc(&bank.fate, kHistories * sizeof(int)));
    RunBatch(bank, batch, depth, counts);
    Require(cudaFree(bank.source));
    Require(cudaFree(bank.seeds));
    Require(cudaFree(bank.fate));
}

uint64_t Study(bool keep_bank)
{
    unsigned *counts = nullptr;
    Require(cudaMalloc(&counts, kBins * sizeof(unsigned)));
    Bank kept;
    if (keep_bank) {
        Require(cudaMalloc(&kept.source, kHistories * sizeof(float2)));
        Require(cudaMalloc(&kept.seeds, kHistories * sizeof(uint32_t)));
        Require(cudaMalloc(&kept.fate, kHistories * sizeof(int)));
    }
    uint64_t digest = 0;
    for (int t = 0; t < kThicknesses; ++t) {
        const float depth_cm = 3.0f + t;
        Require(cudaMemset(counts, 0, kBins * sizeof(unsigned)));
        for (int b = 0; b < kBatches; ++b) {
            if (keep_bank) {
                RunBatch(kept, t * kBatches + b, depth_cm, counts);
            } else {
                RunBatchInNewBank(t * kBatches + b, depth_cm, counts);
            }
        }
        unsigned spectrum[kBins];
        Require(cudaMemcpy(spectrum, counts, sizeof spectrum, cudaMemcpyDeviceToHost));
        for (unsigned count : spectrum)
            digest = digest * 1000003u + count;
    }
    if (keep_bank) {
        Require(cudaFree(kept.source));
        Require(cudaFree(kept.seeds));
        Require(cudaFree(kept.fate));
    }
    Require(cudaFree(counts));
    return digest;
}

} // namespace shield

int main(int argc, char **argv)
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::cerr << "usage: neutron_shield slow|fixed\n";
        return 2;
    }
    try {
        shield::Require(cudaFree(0));
        const auto begin = std::chrono::steady_clock::now();
        const uint64_t digest = shield::Study(mode == "fixed");
        const std::chrono::duration<double> span = std::chrono::steady_clock::now() - begin;
        std::cout << "checksum " << digest << "\nloop_s " << span.count() << "\n";
    } catch (const std::exception &error) {
        std::cerr << "CUDA error: " << error.what() << "\n";
        return 1;
    }
    return 0;
}
