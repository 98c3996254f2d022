// Evolves idle-parking floors for the lift cars of eight towers, so that passengers wait least
// over a simulated week of hall calls.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t err_ = (call);                                                                 \
        if (err_ != cudaSuccess) {                                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err_));          \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

constexpr int kTowers = 8;
constexpr int kCars = 6;
constexpr int kPolicies = 1024;
constexpr int kGenerations = 40;
constexpr int kCallsPerWeek = 12000;
constexpr int kDoorTicks = 9;
constexpr int kIdleTicks = 40;

struct Policy {
    int park[kCars];
};

__global__ void simulateWeek(const Policy *policies, int floors, uint32_t seed, uint32_t *waits)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= kPolicies)
        return;
    Policy policy = policies[p];
    int at[kCars], freeAt[kCars];
    for (int c = 0; c < kCars; ++c) {
        at[c] = policy.park[c];
        freeAt[c] = 0;
    }
    uint32_t rng = seed, total = 0;
    int now = 0;
#pragma unroll 1
    for (int call = 0; call < kCallsPerWeek; ++call) {
        rng = rng * 1664525u + 1013904223u;
        now += 8 + (rng >> 26);
        int upper = 1 + ((((rng >> 10) & 0xffff) * (floors - 1)) >> 16);
        bool goingUp = rng & 0x200;
        int from = goingUp ? 0 : upper;
        int best = INT32_MAX;
#pragma unroll
        for (int c = 0; c < kCars; ++c) {
            if (now - freeAt[c] > kIdleTicks)
                at[c] = policy.park[c];
            int eta = max(freeAt[c] - now, 0) + abs(at[c] - from);
            best = min(best, eta * 8 + c);
        }
        int wait = best >> 3;
#pragma unroll
        for (int c = 0; c < kCars; ++c) {
            if (c == (best & 7)) {
                at[c] = goingUp ? upper : 0;
                freeAt[c] = now + wait + upper + 2 * kDoorTicks;
            }
        }
        total += wait;
    }
    waits[p] = total;
}

static void breed(Policy *pool, Policy parent, int floors, std::mt19937 &gen)
{
    pool[0] = parent;
    for (int p = 1; p < kPolicies; ++p) {
        pool[p] = parent;
        for (int m = 0; m < 2; ++m) {
            int car = gen() % kCars;
            pool[p].park[car] = gen() % floors;
        }
    }
}

struct Workspace {
    Policy *pool, *dPool;
    uint32_t *waits, *dWaits;
};

static uint64_t tuneTower(int tower, Workspace w, bool fixed)
{
    const int floors = 28 + 5 * tower;
    const size_t poolBytes = kPolicies * sizeof(Policy);
    const size_t waitBytes = kPolicies * sizeof(uint32_t);
    std::mt19937 gen(7100 + tower);
    cudaStream_t stream = nullptr;
    if (fixed)
        CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

    Policy champion{};
    uint64_t history = 0;
    for (int g = 0; g < kGenerations; ++g) {
        breed(w.pool, champion, floors, gen);
        uint32_t week = gen();
        if (fixed) {
            CUDA_OK(cudaMemcpyAsync(w.dPool, w.pool, poolBytes, cudaMemcpyHostToDevice, stream));
            simulateWeek<<<kPolicies / 128, 128, 0, stream>>>(w.dPool, floors, week, w.dWaits);
            CUDA_OK(cudaMemcpyAsync(w.waits, w.dWaits, waitBytes, cudaMemcpyDeviceToHost, stream));
            CUDA_OK(cudaStreamSynchronize(stream));
        } else {
            CUDA_OK(cudaMemcpy(w.dPool, w.pool, poolBytes, cudaMemcpyHostToDevice));
            simulateWeek<<<kPolicies / 128, 128>>>(w.dPool, floors, week, w.dWaits);
            CUDA_OK(cudaMemcpy(w.waits, w.dWaits, waitBytes, cudaMemcpyDeviceToHost));
        }
        CUDA_OK(cudaGetLastError());
        const uint32_t *best = std::min_element(w.waits, w.waits + kPolicies);
        champion = w.pool[best - w.waits];
        history = history * 31 + *best;
    }
    if (fixed)
        CUDA_OK(cudaStreamDestroy(stream));
    for (int floor : champion.park)
        history = history * 131 + floor;
    return history;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool fixed = !strcmp(argv[1], "fixed");
    CUDA_OK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    Workspace all;
    const size_t slots = kTowers * kPolicies;
    CUDA_OK(cudaMallocHost(&all.pool, slots * sizeof(Policy)));
    CUDA_OK(cudaMallocHost(&all.waits, slots * sizeof(uint32_t)));
    CUDA_OK(cudaMalloc(&all.dPool, slots * sizeof(Policy)));
    CUDA_OK(cudaMalloc(&all.dWaits, slots * sizeof(uint32_t)));

    std::vector<uint64_t> results(kTowers);
    std::vector<std::thread> workers;
    for (int t = 0; t < kTowers; ++t) {
        int o = t * kPolicies;
        Workspace mine{all.pool + o, all.dPool + o, all.waits + o, all.dWaits + o};
        workers.emplace_back(
            [&results, t, mine, fixed] { results[t] = tuneTower(t, mine, fixed); });
    }
    for (auto &worker : workers)
        worker.join();

    CUDA_OK(cudaFree(all.dPool));
    CUDA_OK(cudaFree(all.dWaits));
    CUDA_OK(cudaFreeHost(all.pool));
    CUDA_OK(cudaFreeHost(all.waits));
    uint64_t checksum = 0;
    for (uint64_t r : results)
        checksum = checksum * 1000003 + r;
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)checksum, elapsed.count());
    return 0;
}
