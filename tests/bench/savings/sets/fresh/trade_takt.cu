// Simulates six trades following each other up a tower block.
// For each crew plan it estimates the finish time and the risk of being late.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

static void verify(cudaError_t result, const char *what)
{
    if (result != cudaSuccess) {
        std::fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(result));
        std::exit(1);
    }
}

constexpr int Trades = 6;
constexpr int Floors = 40;
constexpr int Plans = 96;
constexpr int Walkers = 1024;
constexpr int RunsPerWalker = 900;
constexpr int Lanes = 8;

struct CrewPlan {
    unsigned baseHours[Trades];
    unsigned slipHours[Trades];
    unsigned deadline;
};

struct Tally {
    unsigned hours;
    unsigned late;
};

// A trade starts a floor when it is free and the trade before it has left.
__global__ void BuildTower(CrewPlan plan, Tally *tallies)
{
    const int walker = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned dice = 2654435761u * (walker + 1);
    Tally tally = {0, 0};
    for (int run = 0; run < RunsPerWalker; ++run) {
        unsigned freeAt[Trades] = {};
        for (int level = 0; level < Floors; ++level) {
            unsigned handover = 0;
#pragma unroll
            for (int t = 0; t < Trades; ++t) {
                dice ^= dice << 13;
                dice ^= dice >> 17;
                dice ^= dice << 5;
                const unsigned work = plan.baseHours[t] + __umulhi(dice, plan.slipHours[t]);
                handover = max(handover, freeAt[t]) + work;
                freeAt[t] = handover;
            }
        }
        tally.hours += freeAt[Trades - 1];
        tally.late += freeAt[Trades - 1] > plan.deadline;
    }
    tallies[walker] = tally;
}

static CrewPlan MakePlan(int index)
{
    static const unsigned labour[Trades] = {320, 260, 220, 240, 180, 160};
    CrewPlan plan;
    for (int t = 0; t < Trades; ++t) {
        const unsigned crew = 5 + 2 * ((index >> t) & 1) + index / 64;
        plan.baseHours[t] = labour[t] / crew;
        plan.slipHours[t] = 8 + labour[t] / (2 * crew);
    }
    plan.deadline = 3200;
    return plan;
}

int main(int argc, char **argv)
{
    const std::string choice = argc == 2 ? argv[1] : "";
    if (choice != "slow" && choice != "fixed") {
        std::fprintf(stderr, "usage: trade_takt slow|fixed\n");
        return 2;
    }
    const bool slow = choice == "slow";
    verify(cudaFree(0), "start");
    const auto clockIn = std::chrono::steady_clock::now();

    Tally *deviceTallies;
    std::vector<Tally> tallies(Plans * Walkers);
    const size_t tallyBytes = tallies.size() * sizeof(Tally);
    verify(cudaMalloc(&deviceTallies, tallyBytes), "allocate");
    std::vector<cudaStream_t> lanes(slow ? 1 : Lanes);
    for (auto &lane : lanes)
        verify(cudaStreamCreate(&lane), "create stream");

    for (int p = 0; p < Plans; ++p) {
        const CrewPlan plan = MakePlan(p);
        Tally *out = deviceTallies + p * Walkers;
        if (slow) {
            BuildTower<<<Walkers / 128, 128, 0, lanes[0]>>>(plan, out);
        } else {
            BuildTower<<<Walkers / 128, 128, 0, lanes[p % Lanes]>>>(plan, out);
        }
        verify(cudaGetLastError(), "launch");
    }
    verify(cudaDeviceSynchronize(), "simulate");
    verify(cudaMemcpy(tallies.data(), deviceTallies, tallyBytes, cudaMemcpyDeviceToHost), "read");

    // A late finish costs as much as 500 extra hours.
    std::vector<unsigned long long> scores(Plans, 0);
    for (size_t i = 0; i < tallies.size(); ++i) {
        scores[i / Walkers] += tallies[i].hours + 500ull * tallies[i].late;
    }
    unsigned long long checksum = std::min_element(scores.begin(), scores.end()) - scores.begin();
    for (auto score : scores)
        checksum = checksum * 8191 + score;

    for (auto lane : lanes)
        verify(cudaStreamDestroy(lane), "destroy stream");
    verify(cudaFree(deviceTallies), "free");
    const std::chrono::duration<double> shift = std::chrono::steady_clock::now() - clockIn;
    std::printf("checksum %llu\nloop_s %.4f\n", checksum, shift.count());
    return 0;
}
