// Rides four stages of a bicycle race, one second at a time.
// Riders save energy in the draft. The leader is logged every second.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

constexpr int riderCount = 176;
constexpr int stageCount = 4;
constexpr int stageSeconds = 12000;

struct Rider {
    int position; // Millimetres from the start.
    int speed;    // Millimetres per second.
    int reserve;  // Joules left for hard efforts.
    int power;    // Watts at a steady pace.
};

static void ensure(cudaError_t result)
{
    if (result != cudaSuccess) {
        std::cerr << "CUDA: " << cudaGetErrorString(result) << std::endl;
        std::exit(1);
    }
}

__global__ void rideOneSecond(Rider *bunch, int *leaderLog, int second, int stage)
{
    __shared__ int place[riderCount];
    __shared__ int front, leader;
    const int me = threadIdx.x;
    Rider r = bunch[me];
    place[me] = r.position;
    if (me == 0) {
        front = 0;
        leader = riderCount;
    }
    __syncthreads();
    atomicMax(&front, r.position);

    int wheels = 0;
    for (int other = 0; other < riderCount; ++other) {
        const int gap = place[other] - r.position;
        wheels += gap > 0 && gap < 8000;
    }
    const int slope = (r.position / 2000000 * (7 + 2 * stage)) % 9 - 3;
    const bool attack = r.reserve > 15000 && (second / 30 + me * 13) % 97 == 0;
    const int effort = r.power + (attack ? 250 : -10);
    const int v = r.speed / 100;
    const int drag = v * v * v / 5000 * (100 - 8 * min(wheels, 5)) / 100;
    r.speed = max(2500, min(22000, r.speed + effort - drag - slope * v * 3 / 4));
    r.reserve = min(25000, r.reserve + r.power - effort);
    __syncthreads();
    if (r.position == front)
        atomicMin(&leader, me);
    r.position += r.speed;
    bunch[me] = r;
    __syncthreads();
    if (me == 0)
        leaderLog[second] = leader;
}

static unsigned long long rideStage(int stage, bool slow)
{
    std::minstd_rand form(1903 + stage);
    std::vector<Rider> bunch(riderCount);
    for (int i = 0; i < riderCount; ++i)
        bunch[i] = {i * 400, 9000, 20000, 260 + int(form() % 70)};
    std::vector<int> leaders(stageSeconds);
    const size_t bunchBytes = riderCount * sizeof(Rider);

    cudaStream_t road;
    Rider *gpuBunch;
    int *gpuLog;
    ensure(cudaStreamCreate(&road));
    ensure(cudaMalloc(&gpuBunch, bunchBytes));
    ensure(cudaMalloc(&gpuLog, stageSeconds * sizeof(int)));
    ensure(cudaMemcpyAsync(gpuBunch, bunch.data(), bunchBytes, cudaMemcpyHostToDevice, road));

    for (int second = 0; second < stageSeconds; ++second) {
        rideOneSecond<<<1, riderCount, 0, road>>>(gpuBunch, gpuLog, second, stage);
        if (slow) {
            ensure(cudaMemcpyAsync(&leaders[second], gpuLog + second, sizeof(int),
                                   cudaMemcpyDeviceToHost, road));
            ensure(cudaStreamSynchronize(road));
        }
    }
    ensure(cudaGetLastError());
    if (!slow) {
        ensure(cudaMemcpyAsync(leaders.data(), gpuLog, stageSeconds * sizeof(int),
                               cudaMemcpyDeviceToHost, road));
    }
    ensure(cudaMemcpyAsync(bunch.data(), gpuBunch, bunchBytes, cudaMemcpyDeviceToHost, road));
    ensure(cudaStreamSynchronize(road));
    ensure(cudaFree(gpuLog));
    ensure(cudaFree(gpuBunch));
    ensure(cudaStreamDestroy(road));

    unsigned long long story = 0;
    for (int leader : leaders)
        story = story * 181 + leader;
    for (const Rider &r : bunch)
        story = story * 31 + r.position;
    return story;
}

int main(int argc, char **argv)
{
    const std::string variant(argc == 2 ? argv[1] : "");
    if (variant != "slow" && variant != "fixed") {
        std::cerr << "usage: peloton_draft slow|fixed" << std::endl;
        return 2;
    }
    ensure(cudaFree(nullptr));
    const auto depart = std::chrono::steady_clock::now();

    unsigned long long stories[stageCount];
    std::vector<std::thread> stages;
    for (int s = 0; s < stageCount; ++s)
        stages.emplace_back([&, s] { stories[s] = rideStage(s, variant == "slow"); });
    for (auto &stage : stages)
        stage.join();
    unsigned long long tour = 0;
    for (auto story : stories)
        tour = tour * 1009 + story;

    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - depart;
    std::cout << "checksum " << tour << "\n"
              << "loop_s " << std::fixed << std::setprecision(4) << time.count() << "\n";
}
