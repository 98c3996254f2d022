// Finds the largest flawless brilliant that can be cut from each rough stone of a parcel, by
// trying centres and table directions inside a voxel scan of the stone.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

namespace
{

constexpr int SCAN = 160;
constexpr size_t SCAN_BYTES = size_t(SCAN) * SCAN * SCAN;
constexpr int BENCHES = 5;
constexpr int PARCEL = 150;
constexpr int CENTRES = 12;
constexpr int PLACEMENTS = CENTRES * CENTRES * CENTRES * 6;

enum Voxel : uint8_t { AIR = 0, CLEAR = 1, INCLUSION = 2 };

void ensure(cudaError_t result, const char *step)
{
    if (result == cudaSuccess)
        return;
    std::fprintf(stderr, "%s failed: %s\n", step, cudaGetErrorString(result));
    std::_Exit(1);
}

void scanRough(int stone, uint8_t *voxels)
{
    std::minstd_rand rng(4400 + 97 * stone);
    const double a = 52 + rng() % 24, b = 52 + rng() % 24, c = 52 + rng() % 24;
    const int mid = SCAN / 2;
    std::memset(voxels, AIR, SCAN_BYTES);
    for (int z = 0; z < SCAN; ++z) {
        for (int y = 0; y < SCAN; ++y) {
            const double v = (y - mid) / b, w = (z - mid) / c, room = 1 - v * v - w * w;
            if (room <= 0)
                continue;
            const int half = int(a * std::sqrt(room));
            std::memset(voxels + (z * SCAN + y) * SCAN + mid - half, CLEAR, 2 * half);
        }
    }
    for (int flaw = 0; flaw < 12; ++flaw) {
        const int x = 25 + rng() % 105, y = 25 + rng() % 105, z = 25 + rng() % 105;
        for (int k = 0; k < 16; ++k)
            std::memset(voxels + ((z + k / 4) * SCAN + y + k % 4) * SCAN + x, INCLUSION, 4);
    }
}

// One block per placement: the girdle grows until the facets meet air or an inclusion.
__global__ void growBrilliant(const uint8_t *voxels, unsigned *best)
{
    const int spot = blockIdx.x / 6, axis = blockIdx.x % 3, up = blockIdx.x % 6 < 3 ? 1 : -1;
    const int cx = 58 + 4 * (spot % CENTRES), cy = 58 + 4 * (spot / CENTRES % CENTRES);
    const int cz = 58 + 4 * (spot / (CENTRES * CENTRES));
    const int su = 2 * int(threadIdx.x % 16) - 15, sv = 2 * int(threadIdx.x / 16) - 15;
    const int ring = max(max(abs(su), abs(sv)), (abs(su) + abs(sv)) * 7 / 10);
    int radius = 4;
    for (; radius < 78; ++radius) {
        const int u = su * radius / 15, v = sv * radius / 15;
        bool spoilt = false;
        for (int crown = 0; crown < 2 && ring <= 15; ++crown) {
            const int rise = crown ? min(15 - ring, 7) * 10 : (ring - 15) * 13;
            const int h = up * rise * radius / 225;
            const int x = cx + (axis == 0 ? h : u);
            const int y = cy + (axis == 0 ? u : axis == 1 ? h : v);
            const int z = cz + (axis == 2 ? h : v);
            const bool outside = min(x, min(y, z)) < 0 || max(x, max(y, z)) >= SCAN;
            spoilt |= outside || voxels[(z * SCAN + y) * SCAN + x] != CLEAR;
        }
        if (__syncthreads_or(spoilt))
            break;
    }
    if (threadIdx.x == 0)
        atomicMax(best, unsigned(radius - 1) << 16 | blockIdx.x);
}

struct Bench {
    cudaStream_t stream = nullptr;
    uint8_t *deviceScan = nullptr;
    unsigned *deviceBest = nullptr;

    unsigned plan(int stone, uint8_t *staging) const
    {
        scanRough(stone, staging);
        ensure(cudaMemcpyAsync(deviceScan, staging, SCAN_BYTES, cudaMemcpyHostToDevice, stream),
               "scan upload");
        ensure(cudaMemsetAsync(deviceBest, 0, sizeof(unsigned), stream), "reset");
        growBrilliant<<<PLACEMENTS, 256, 0, stream>>>(deviceScan, deviceBest);
        ensure(cudaGetLastError(), "growBrilliant");
        unsigned best = 0;
        ensure(cudaMemcpyAsync(&best, deviceBest, sizeof best, cudaMemcpyDeviceToHost, stream),
               "plan download");
        ensure(cudaStreamSynchronize(stream), "bench wait");
        return best;
    }
};

void workBench(int index, bool reuseStaging, std::vector<unsigned> &plans)
{
    Bench bench;
    ensure(cudaStreamCreateWithFlags(&bench.stream, cudaStreamNonBlocking), "stream");
    ensure(cudaMalloc(&bench.deviceScan, SCAN_BYTES), "scan buffer");
    ensure(cudaMalloc(&bench.deviceBest, sizeof(unsigned)), "plan buffer");

    uint8_t *staging = nullptr;
    if (reuseStaging) {
        ensure(cudaHostAlloc(&staging, SCAN_BYTES, cudaHostAllocDefault), "staging");
        for (int stone = index; stone < PARCEL; stone += BENCHES)
            plans[stone] = bench.plan(stone, staging);
        ensure(cudaFreeHost(staging), "staging release");
    } else {
        for (int stone = index; stone < PARCEL; stone += BENCHES) {
            ensure(cudaHostAlloc(&staging, SCAN_BYTES, cudaHostAllocDefault), "staging");
            plans[stone] = bench.plan(stone, staging);
            ensure(cudaFreeHost(staging), "staging release");
        }
    }

    ensure(cudaFree(bench.deviceBest), "plan release");
    ensure(cudaFree(bench.deviceScan), "scan release");
    ensure(cudaStreamDestroy(bench.stream), "stream release");
}

} // namespace

int main(int argc, char **argv)
{
    const bool slow = argc == 2 && std::strcmp(argv[1], "slow") == 0;
    const bool fixed = argc == 2 && std::strcmp(argv[1], "fixed") == 0;
    if (!slow && !fixed) {
        std::fprintf(stderr, "gem_yield: pass slow or fixed\n");
        return 2;
    }
    ensure(cudaFree(0), "start-up");
    const auto opened = std::chrono::steady_clock::now();

    std::vector<unsigned> plans(PARCEL);
    std::vector<std::thread> cutters;
    for (int b = 0; b < BENCHES; ++b)
        cutters.emplace_back(workBench, b, fixed, std::ref(plans));
    for (auto &cutter : cutters)
        cutter.join();

    unsigned long long valuation = 0;
    for (unsigned plan : plans) {
        const unsigned long long radius = plan >> 16;
        valuation = valuation * 3 + radius * radius * radius + (plan & 0xffff);
    }
    const auto closed = std::chrono::steady_clock::now();
    std::printf("checksum %llu\n", valuation);
    std::printf("loop_s %.4f\n", std::chrono::duration<double>(closed - opened).count());
    return 0;
}
