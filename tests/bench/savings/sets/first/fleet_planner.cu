// Sampling-based local planner for six warehouse robots: each control cycle rolls out random
// steering sequences, scores them against the pillars, and applies the first move of the best.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace fleet
{

inline void require(cudaError_t rc, const char *what)
{
    if (rc == cudaSuccess)
        return;
    std::fprintf(stderr, "[planner] %s: %s\n", what, cudaGetErrorString(rc));
    std::_Exit(EXIT_FAILURE);
}

constexpr int NumRobots = 6, NumCycles = 95, NumSamples = 16384, Horizon = 64, NumPillars = 48;
constexpr float StepLength = 0.15f;
constexpr size_t Waypoints = size_t(NumSamples) * Horizon;

struct Pose {
    float x, y, heading;
};

__host__ __device__ inline float steering(unsigned seed, unsigned sample, unsigned step)
{
    unsigned h = seed * 0x9e3779b9u + sample * Horizon + step;
    h = (h ^ (h >> 16)) * 0x7feb352du;
    h = (h ^ (h >> 15)) * 0x846ca68bu;
    return (int(h >> 22) - 512) / 2048.0f;
}

__host__ __device__ inline Pose drive(Pose p, float turn)
{
    float heading = p.heading + turn;
    return {p.x + StepLength * cosf(heading), p.y + StepLength * sinf(heading), heading};
}

__global__ void rollOut(Pose pose, unsigned seed, float2 *paths)
{
    int sample = blockIdx.x * blockDim.x + threadIdx.x;
    for (int t = 0; t < Horizon; ++t) {
        pose = drive(pose, steering(seed, sample, t));
        paths[t * NumSamples + sample] = make_float2(pose.x, pose.y);
    }
}

__global__ void waypointCost(const float2 *paths, float2 goal, float *costs)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 p = paths[i];
    float cost = hypotf(p.x - goal.x, p.y - goal.y);
    for (int k = 0; k < NumPillars; ++k) {
        float dx = p.x - (2.0f + 3.0f * (k % 8)), dy = p.y - (1.5f + 3.0f * (k / 8));
        cost += 60.0f * fmaxf(0.0f, 0.5f - dx * dx - dy * dy);
    }
    costs[i] = cost;
}

__global__ void pickBest(const float *costs, unsigned long long *best)
{
    int sample = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int t = 0; t < Horizon; ++t)
        sum += costs[t * NumSamples + sample];
    atomicMin(best, (unsigned long long)(sum * 256.0f) << 32 | sample);
}

struct Robot {
    int id = 0;
    bool keepScratch = false;
    Pose pose{};
    float2 goal{};
    unsigned long long trace = 0;
    cudaStream_t stream = nullptr;
    float2 *paths = nullptr;
    float *costs = nullptr;
    unsigned long long *best = nullptr;

    unsigned long long plan(unsigned seed)
    {
        if (!keepScratch) {
            require(cudaMalloc(&paths, Waypoints * sizeof(float2)), "paths");
            require(cudaMalloc(&costs, Waypoints * sizeof(float)), "costs");
        }
        unsigned long long winner;
        require(cudaMemsetAsync(best, 0xff, sizeof winner, stream), "reset");
        rollOut<<<NumSamples / 128, 128, 0, stream>>>(pose, seed, paths);
        waypointCost<<<Waypoints / 256, 256, 0, stream>>>(paths, goal, costs);
        pickBest<<<NumSamples / 128, 128, 0, stream>>>(costs, best);
        require(cudaGetLastError(), "launch");
        require(cudaMemcpyAsync(&winner, best, sizeof winner, cudaMemcpyDeviceToHost, stream),
                "winner");
        require(cudaStreamSynchronize(stream), "plan");
        if (!keepScratch) {
            require(cudaFree(costs), "release costs");
            require(cudaFree(paths), "release paths");
        }
        return winner;
    }

    void run()
    {
        require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "stream");
        require(cudaMalloc(&best, sizeof *best), "best");
        if (keepScratch) {
            require(cudaMalloc(&paths, Waypoints * sizeof(float2)), "paths");
            require(cudaMalloc(&costs, Waypoints * sizeof(float)), "costs");
        }
        for (int cycle = 0; cycle < NumCycles; ++cycle) {
            unsigned seed = id * 1000 + cycle;
            unsigned long long winner = plan(seed);
            pose = drive(pose, steering(seed, unsigned(winner), 0));
            trace = trace * 8191 + winner;
        }
        if (keepScratch) {
            require(cudaFree(costs), "release costs");
            require(cudaFree(paths), "release paths");
        }
        require(cudaFree(best), "release best");
        require(cudaStreamDestroy(stream), "release stream");
    }
};

} // namespace fleet

int main(int argc, char **argv)
{
    std::string form = argc > 1 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fprintf(stderr, "expected slow or fixed\n");
        return 2;
    }
    fleet::require(cudaFree(0), "init");
    auto begin = std::chrono::steady_clock::now();

    std::vector<fleet::Robot> robots(fleet::NumRobots);
    std::vector<std::thread> controllers;
    for (int i = 0; i < fleet::NumRobots; ++i) {
        robots[i].id = i;
        robots[i].keepScratch = form == "fixed";
        robots[i].pose = {0.0f, 3.0f * i, 0.0f};
        robots[i].goal = make_float2(25.0f, 15.0f - 3.0f * i);
        controllers.emplace_back(&fleet::Robot::run, &robots[i]);
    }
    for (auto &c : controllers)
        c.join();
    unsigned long long sum = 0;
    for (const auto &r : robots)
        sum += r.trace;

    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
    std::printf("checksum %llu\nloop_s %.4f\n", sum, elapsed.count());
}
