// Orders the car bodies of each shift so that the paint booths waste little solvent.
// Many annealing chains start from the best order so far. The winner seeds the next round.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <random>
#include <string>
#include <vector>

namespace
{

constexpr int kBodies = 256;
constexpr int kColours = 14;
constexpr int kLanes = 128;
constexpr int kBlocks = 4;
constexpr int kChains = kLanes * kBlocks;
constexpr int kMoves = 9000;
constexpr int kRounds = 48;
constexpr int kShifts = 8;

void Must(cudaError_t status, const char *what)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(status));
    std::_Exit(1);
}

struct Candidate {
    int solvent;
    uint8_t colour[kBodies];
};

// Going from dark to light needs a longer purge.
__device__ int Purge(int from, int to)
{
    return from == to ? 0 : 10 + max(from - to, 0);
}

__global__ void Anneal(const Candidate *start, Candidate *out, uint32_t seed, int heat)
{
    __shared__ uint8_t order[kBodies][kLanes];
    const int lane = threadIdx.x;
    const int chain = blockIdx.x * kLanes + lane;
    for (int i = 0; i < kBodies; ++i)
        order[i][lane] = start->colour[i];
    uint32_t r = (seed * kChains + chain) * 2654435761u | 1u;
    for (int move = 0; move < kMoves; ++move) {
        r ^= r << 13;
        r ^= r >> 17;
        r ^= r << 5;
        // The body store allows only short swaps.
        const int i = 1 + (((r & 0xffff) * (kBodies - 19)) >> 16);
        const int j = i + 2 + ((r >> 16) & 15);
        const int a = order[i][lane], al = order[i - 1][lane], ar = order[i + 1][lane];
        const int b = order[j][lane], bl = order[j - 1][lane], br = order[j + 1][lane];
        const int before = Purge(al, a) + Purge(a, ar) + Purge(bl, b) + Purge(b, br);
        const int after = Purge(al, b) + Purge(b, ar) + Purge(bl, a) + Purge(a, br);
        if (after - before <= int(((r >> 24) * heat) >> 8)) {
            order[i][lane] = b;
            order[j][lane] = a;
        }
    }
    int solvent = 0;
    for (int i = 1; i < kBodies; ++i)
        solvent += Purge(order[i - 1][lane], order[i][lane]);
    for (int i = 0; i < kBodies; ++i)
        out[chain].colour[i] = order[i][lane];
    out[chain].solvent = solvent;
}

uint64_t PlanShift(int shift, bool slow)
{
    constexpr size_t kOne = sizeof(Candidate);
    constexpr size_t kAll = kOne * kChains;
    Candidate *host, *dev;
    Must(cudaMallocHost(&host, kAll + kOne), "host pool");
    Must(cudaMalloc(&dev, kAll + kOne), "device pool");
    Candidate *best = host + kChains;
    Candidate *dev_best = dev + kChains;
    cudaStream_t queue = nullptr;
    if (!slow)
        Must(cudaStreamCreateWithFlags(&queue, cudaStreamNonBlocking), "stream");

    std::mt19937 orders(400 + shift);
    best->solvent = 1 << 30;
    for (uint8_t &c : best->colour)
        c = orders() % kColours;

    for (int round = 0; round < kRounds; ++round) {
        const uint32_t seed = shift * kRounds + round;
        const int heat = 16 - 16 * round / kRounds;
        if (slow) {
            Must(cudaMemcpyAsync(dev_best, best, kOne, cudaMemcpyHostToDevice), "send");
            Anneal<<<kBlocks, kLanes>>>(dev_best, dev, seed, heat);
            Must(cudaMemcpyAsync(host, dev, kAll, cudaMemcpyDeviceToHost), "fetch");
            Must(cudaStreamSynchronize(0), "wait");
        } else {
            Must(cudaMemcpyAsync(dev_best, best, kOne, cudaMemcpyHostToDevice, queue), "send");
            Anneal<<<kBlocks, kLanes, 0, queue>>>(dev_best, dev, seed, heat);
            Must(cudaMemcpyAsync(host, dev, kAll, cudaMemcpyDeviceToHost, queue), "fetch");
            Must(cudaStreamSynchronize(queue), "wait");
        }
        Must(cudaGetLastError(), "anneal");
        const Candidate *winner =
            std::min_element(host, host + kChains, [](const Candidate &a, const Candidate &b) {
                return a.solvent < b.solvent;
            });
        if (winner->solvent <= best->solvent)
            *best = *winner;
    }

    uint64_t digest = best->solvent;
    for (uint8_t c : best->colour)
        digest = digest * 31 + c;
    if (!slow)
        Must(cudaStreamDestroy(queue), "stream");
    Must(cudaFree(dev), "free device pool");
    Must(cudaFreeHost(host), "free host pool");
    return digest;
}

} // namespace

int main(int argc, char **argv)
{
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::fprintf(stderr, "usage: paint_shop slow|fixed\n");
        return 2;
    }
    Must(cudaFree(nullptr), "context");
    const auto begin = std::chrono::steady_clock::now();

    std::vector<std::future<uint64_t>> plans;
    for (int shift = 0; shift < kShifts; ++shift)
        plans.push_back(std::async(std::launch::async, PlanShift, shift, form == "slow"));
    uint64_t digest = 0;
    for (auto &plan : plans)
        digest = digest * 8191 + plan.get();

    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - begin;
    std::printf("checksum %llu\n", static_cast<unsigned long long>(digest));
    std::printf("loop_s %.4f\n", spent.count());
}
