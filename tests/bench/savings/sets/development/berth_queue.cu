// Monte Carlo of anchorage waiting times at a four-berth container terminal, for a grid of
// traffic levels and crane rates.
#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t e_ = (call);                                                                   \
        if (e_ != cudaSuccess) {                                                                   \
            std::fprintf(stderr, "%s:%d %s\n", __FILE__, __LINE__, cudaGetErrorString(e_));        \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

constexpr int kPlanners = 12;
constexpr int kScenarios = 240;
constexpr int kReplicas = 2048;
constexpr int kBlock = 128;
constexpr int kGrid = kReplicas / kBlock;
constexpr int kVesselCalls = 44000;

struct Scenario {
    uint32_t seed;
    uint32_t max_gap_min;
    uint32_t max_work_min;
    uint32_t mooring_min;
};

__device__ inline uint32_t draw(uint32_t &s, uint32_t range)
{
    s ^= s << 13;
    s ^= s >> 17;
    s ^= s << 5;
    return __umulhi(s, range);
}

__global__ void simulate_quay(Scenario sc, uint32_t *mean_wait)
{
    const int replica = blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t rng = (sc.seed * 2654435761u + replica * 81006u) | 1u;
    // Times at which the berths come free, earliest first.
    uint32_t b0 = 0, b1 = 0, b2 = 0, b3 = 0;
    uint32_t now = 0;
    uint64_t waited = 0;
    for (int call = 0; call < kVesselCalls; ++call) {
        now += draw(rng, sc.max_gap_min);
        const uint32_t alongside = max(now, b0);
        waited += alongside - now;
        uint32_t leaves = alongside + sc.mooring_min + draw(rng, sc.max_work_min);
        b0 = min(leaves, b1);
        leaves = max(leaves, b1);
        b1 = min(leaves, b2);
        leaves = max(leaves, b2);
        b2 = min(leaves, b3);
        b3 = max(leaves, b3);
    }
    mean_wait[replica] = static_cast<uint32_t>(waited * 60 / kVesselCalls);
}

struct Outcome {
    uint32_t median_s = 0;
    uint32_t p95_s = 0;
};

static Scenario scenario_at(int index)
{
    const uint32_t traffic = index / 12, cranes = index % 12;
    return {1000u + index, 900 - 12 * traffic, 2200 - 80 * cranes, 90};
}

static void planner(bool slow, std::atomic<int> &next, std::vector<Outcome> &outcomes)
{
    const size_t bytes = kReplicas * sizeof(uint32_t);
    uint32_t *d_wait, *h_wait;
    cudaStream_t stream = nullptr;
    CUDA_OK(cudaMalloc(&d_wait, bytes));
    CUDA_OK(cudaMallocHost(&h_wait, bytes));
    if (!slow) {
        CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }

    for (int i = next++; i < kScenarios; i = next++) {
        const Scenario sc = scenario_at(i);
        if (slow) {
            simulate_quay<<<kGrid, kBlock>>>(sc, d_wait);
            CUDA_OK(cudaMemcpy(h_wait, d_wait, bytes, cudaMemcpyDeviceToHost));
        } else {
            simulate_quay<<<kGrid, kBlock, 0, stream>>>(sc, d_wait);
            CUDA_OK(cudaMemcpyAsync(h_wait, d_wait, bytes, cudaMemcpyDeviceToHost, stream));
            CUDA_OK(cudaStreamSynchronize(stream));
        }
        CUDA_OK(cudaGetLastError());
        std::sort(h_wait, h_wait + kReplicas);
        outcomes[i] = {h_wait[kReplicas / 2], h_wait[kReplicas * 95 / 100]};
    }

    if (stream) {
        CUDA_OK(cudaStreamDestroy(stream));
    }
    CUDA_OK(cudaFreeHost(h_wait));
    CUDA_OK(cudaFree(d_wait));
}

int main(int argc, char **argv)
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    CUDA_OK(cudaFree(0));
    const auto start = std::chrono::steady_clock::now();

    std::atomic<int> next{0};
    std::vector<Outcome> outcomes(kScenarios);
    std::vector<std::thread> planners;
    for (int p = 0; p < kPlanners; ++p) {
        planners.emplace_back(planner, mode == "slow", std::ref(next), std::ref(outcomes));
    }
    for (auto &t : planners)
        t.join();

    uint64_t sum = 0;
    for (const Outcome &o : outcomes)
        sum = (sum * 1000003 + o.median_s) * 31 + o.p95_s;

    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)sum, took.count());
    return 0;
}
