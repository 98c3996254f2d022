// Replays a strategy match: moves the scouts each tick, casts their sight lines over the terrain
// and keeps track of how much of the map has been explored.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;

#define GPU(x) gpuAssert((x), __LINE__)
static void gpuAssert(cudaError_t e, int line)
{
    if (e != cudaSuccess) {
        fprintf(stderr, "GPU error at line %d: %s\n", line, cudaGetErrorString(e));
        exit(1);
    }
}

constexpr int MapSize = 4096, Tiles = MapSize * MapSize;
constexpr int NumScouts = 768, Rays = 128, SightRange = 40, Ticks = 900;

struct Scout {
    int x, y;
};

static u32 rngState = 0xC0FFEE;
static u32 roll()
{
    rngState = rngState * 1664525u + 1013904223u;
    return rngState >> 10;
}

__global__ void raiseTerrain(u8 *height)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    int x = t % MapSize, y = t / MapSize;
    height[t] = abs(x % 96 - 48) + abs(y % 140 - 70) + abs((x + 2 * y) % 58 - 29);
}

__global__ void castSight(const Scout *scouts, const int2 *headings, const u8 *height, u32 *seenBy)
{
    Scout s = scouts[blockIdx.x];
    int2 dir = headings[threadIdx.x];
    int eye = height[s.y * MapSize + s.x] + 12;
    for (int r = 1; r <= SightRange; r++) {
        int x = (s.x + dir.x * r / 256) & (MapSize - 1);
        int y = (s.y + dir.y * r / 256) & (MapSize - 1);
        atomicOr(&seenBy[y * MapSize + x], 1u << (blockIdx.x % 8));
        if (height[y * MapSize + x] > eye)
            break;
    }
}

__global__ void liftFog(const u32 *seenBy, u8 *explored, u32 *revealed)
{
    u32 fresh = 0;
    for (int t = blockIdx.x * blockDim.x + threadIdx.x; t < Tiles; t += gridDim.x * blockDim.x) {
        u32 teams = seenBy[t];
        if (teams) {
            fresh += __popc(teams & ~u32(explored[t]));
            explored[t] |= teams;
        }
    }
    fresh = __reduce_add_sync(~0u, fresh);
    if (threadIdx.x % 32 == 0 && fresh)
        atomicAdd(revealed, fresh);
}

int main(int argc, char **argv)
{
    std::string_view mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        fputs("expected slow or fixed\n", stderr);
        return 2;
    }
    bool slow = mode == "slow";
    GPU(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::vector<Scout> scouts(NumScouts);
    for (Scout &s : scouts)
        s = {int(roll() % MapSize), int(roll() % MapSize)};
    int2 headings[Rays];
    for (int i = 0; i < Rays; i++)
        headings[i] = {int(256 * cos(2 * M_PI * i / Rays)), int(256 * sin(2 * M_PI * i / Rays))};

    u8 *dHeight, *dExplored;
    u32 *dRevealed, *dSeenBy = nullptr;
    Scout *dScouts;
    int2 *dHeadings;
    GPU(cudaMalloc(&dHeight, Tiles));
    GPU(cudaMalloc(&dExplored, Tiles));
    GPU(cudaMalloc(&dRevealed, sizeof(u32)));
    GPU(cudaMalloc(&dScouts, NumScouts * sizeof(Scout)));
    GPU(cudaMalloc(&dHeadings, sizeof headings));
    GPU(cudaMemcpy(dHeadings, headings, sizeof headings, cudaMemcpyHostToDevice));
    GPU(cudaMemset(dExplored, 0, Tiles));
    GPU(cudaMemset(dRevealed, 0, sizeof(u32)));
    raiseTerrain<<<Tiles / 256, 256>>>(dHeight);
    if (!slow)
        GPU(cudaMalloc(&dSeenBy, Tiles * sizeof(u32)));

    u64 replayHash = 0;
    for (int tick = 0; tick < Ticks; tick++) {
        for (Scout &s : scouts) {
            s.x = (s.x + int(roll() % 8) - 3) & (MapSize - 1);
            s.y = (s.y + int(roll() % 7) - 3) & (MapSize - 1);
        }
        GPU(cudaMemcpy(dScouts, scouts.data(), NumScouts * sizeof(Scout), cudaMemcpyHostToDevice));
        if (slow)
            GPU(cudaMalloc(&dSeenBy, Tiles * sizeof(u32)));
        GPU(cudaMemset(dSeenBy, 0, Tiles * sizeof(u32)));
        castSight<<<NumScouts, Rays>>>(dScouts, dHeadings, dHeight, dSeenBy);
        liftFog<<<4096, 256>>>(dSeenBy, dExplored, dRevealed);
        GPU(cudaGetLastError());
        u32 revealed;
        GPU(cudaMemcpy(&revealed, dRevealed, sizeof revealed, cudaMemcpyDeviceToHost));
        replayHash = (replayHash ^ revealed) * 1099511628211ull;
        if (slow)
            GPU(cudaFree(dSeenBy));
    }

    if (!slow)
        GPU(cudaFree(dSeenBy));
    GPU(cudaFree(dHeight));
    GPU(cudaFree(dExplored));
    GPU(cudaFree(dRevealed));
    GPU(cudaFree(dScouts));
    GPU(cudaFree(dHeadings));
    double secs = std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count();
    printf("checksum %llu\nloop_s %.4f\n", replayHash, secs);
}
