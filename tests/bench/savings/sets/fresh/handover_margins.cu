// Predicts signal levels from 32 masts over hilly map tiles.
// Counts how far the best mast leads the second best at each pixel.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t e_ = (call);                                                                   \
        if (e_ != cudaSuccess) {                                                                   \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e_));                    \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int kSide = 512, kPixels = kSide * kSide;
constexpr int kMasts = 32, kTiles = 520, kWorkers = 8, kBins = 64;
constexpr size_t kLevelBytes = sizeof(short) * kPixels * kMasts;

__device__ unsigned scramble(unsigned v)
{
    v = (v ^ (v >> 16)) * 0x7feb352du;
    v = (v ^ (v >> 15)) * 0x846ca68bu;
    return v ^ (v >> 16);
}

__global__ void buildTerrain(unsigned char *ground, int tile)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    int x = p % kSide, y = p / kSide;
    unsigned hill = scramble(tile * 4096 + (y / 32) * 16 + x / 32) % 90;
    ground[p] = hill + scramble(p + tile) % 8;
}

// The tallest obstacle on the path adds to the distance loss.
__global__ void predictLevels(const unsigned char *ground, short *level, int tile)
{
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    int site = scramble(tile * kMasts + blockIdx.y + 99) % kPixels;
    int mx = site % kSide, my = site / kSide;
    int dx = p % kSide - mx, dy = p / kSide - my;
    int top = ground[site] + 35, rise = ground[p] + 2 - top, blocked = 0;
    for (int k = 1; k < 32; ++k) {
        int h = ground[(my + dy * k / 32) * kSide + mx + dx * k / 32];
        blocked = max(blocked, h - top - rise * k / 32);
    }
    float loss = 17.5f * log10f(1.0f + dx * dx + dy * dy);
    level[blockIdx.y * kPixels + p] = (short)(-20 - (int)loss - blocked / 3);
}

__global__ void countMargins(const short *level, unsigned *bins)
{
    __shared__ unsigned local[kBins];
    if (threadIdx.x < kBins)
        local[threadIdx.x] = 0;
    __syncthreads();
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    int best = -999, second = -999;
    for (int m = 0; m < kMasts; ++m) {
        int v = level[m * kPixels + p];
        second = max(second, min(best, v));
        best = max(best, v);
    }
    atomicAdd(&local[min(best - second, kBins - 1)], 1u);
    __syncthreads();
    if (threadIdx.x < kBins)
        atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

static std::atomic<int> nextTile{0};

static void planTiles(bool slow, unsigned *margins)
{
    cudaStream_t stream;
    unsigned char *ground;
    unsigned *bins;
    short *level = nullptr;
    CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CUDA_OK(cudaMalloc(&ground, kPixels));
    CUDA_OK(cudaMalloc(&bins, kBins * sizeof(unsigned)));
    if (!slow) {
        CUDA_OK(cudaMalloc(&level, kLevelBytes));
    }
    for (int tile = nextTile++; tile < kTiles; tile = nextTile++) {
        if (slow) {
            CUDA_OK(cudaMalloc(&level, kLevelBytes));
        }
        CUDA_OK(cudaMemsetAsync(bins, 0, kBins * sizeof(unsigned), stream));
        buildTerrain<<<kPixels / 256, 256, 0, stream>>>(ground, tile);
        predictLevels<<<dim3(kPixels / 256, kMasts), 256, 0, stream>>>(ground, level, tile);
        countMargins<<<kPixels / 256, 256, 0, stream>>>(level, bins);
        CUDA_OK(cudaGetLastError());
        CUDA_OK(cudaMemcpyAsync(margins + tile * kBins, bins, kBins * sizeof(unsigned),
                                cudaMemcpyDeviceToHost, stream));
        CUDA_OK(cudaStreamSynchronize(stream));
        if (slow) {
            CUDA_OK(cudaFree(level));
        }
    }
    if (!slow) {
        CUDA_OK(cudaFree(level));
    }
    CUDA_OK(cudaFree(bins));
    CUDA_OK(cudaFree(ground));
    CUDA_OK(cudaStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool slow = !strcmp(argv[1], "slow");
    CUDA_OK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    std::vector<unsigned> margins(kTiles * kBins);
    std::vector<std::thread> pool;
    for (int i = 0; i < kWorkers; ++i)
        pool.emplace_back(planTiles, slow, margins.data());
    for (auto &t : pool)
        t.join();
    unsigned long long sum = 0;
    for (unsigned n : margins)
        sum = sum * 1000003 + n;

    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", sum, took.count());
}
