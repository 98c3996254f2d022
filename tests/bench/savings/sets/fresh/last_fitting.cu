// Picks, for each customer's foot scan, the shoe last in the workshop's library that fits best,
// trying several heel positions and counting pinching as worse than slack.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace
{

constexpr int POINTS = 512;
constexpr int LASTS = 3072;
constexpr int FEET_PER_BATCH = 1024;
constexpr int BATCHES = 72;
constexpr int HEEL_SHIFTS = 8;
constexpr int SCAN_PASSES = 3;

void verify(cudaError_t result, int line)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "last_fitting.cu(%d): %s\n", line, cudaGetErrorString(result));
        exit(1);
    }
}
#define VERIFY(call) verify(call, __LINE__)

struct Dice {
    uint64_t state;
    int roll(int sides)
    {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        return int(((state >> 32) * sides) >> 32);
    }
};

// Girths are in tenths of a millimetre, heel to toe. The result packs misfit above last number.
__global__ void matchLasts(const short *feet, const short *library, unsigned long long *best)
{
    __shared__ int foot[POINTS + HEEL_SHIFTS];
    for (int p = threadIdx.x; p < POINTS + HEEL_SHIFTS; p += blockDim.x) {
        foot[p] = feet[blockIdx.y * POINTS + min(p, POINTS - 1)];
    }
    __syncthreads();

    const int last = blockIdx.x * blockDim.x + threadIdx.x;
    int misfit[HEEL_SHIFTS] = {};
#pragma unroll 8
    for (int p = 0; p < POINTS; p++) {
        const int girth = library[p * LASTS + last];
        for (int s = 0; s < HEEL_SHIFTS; s++) {
            const int room = girth - foot[p + s];
            misfit[s] += max(room, -3 * room);
        }
    }
    int least = misfit[0];
    for (int s = 1; s < HEEL_SHIFTS; s++) {
        least = min(least, misfit[s]);
    }
    if (least == __reduce_min_sync(0xffffffff, least)) {
        atomicMin(&best[blockIdx.y], (unsigned long long)least << 32 | last);
    }
}

// Each girth is the median of the scanner's passes.
void readScans(Dice &dice, const std::vector<int> &outline, short *feet)
{
    for (int f = 0; f < FEET_PER_BATCH; f++) {
        const int size = 220 + dice.roll(72);
        const int instep = dice.roll(160);
        for (int p = 0; p < POINTS; p++) {
            int pass[SCAN_PASSES];
            for (int &reading : pass) {
                reading = outline[p] * size / 256 + instep * p / POINTS + dice.roll(25);
            }
            const int low = std::min(pass[0], pass[1]), high = std::max(pass[0], pass[1]);
            feet[f * POINTS + p] = short(std::max(low, std::min(high, pass[2])));
        }
    }
}

std::vector<short> carveLibrary(Dice &dice, const std::vector<int> &outline)
{
    std::vector<short> library(POINTS * LASTS);
    for (int last = 0; last < LASTS; last++) {
        const int size = 216 + dice.roll(84);
        const int toeBox = dice.roll(200);
        for (int p = 0; p < POINTS; p++) {
            library[p * LASTS + last] = short(outline[p] * size / 256 + toeBox * p / POINTS);
        }
    }
    return library;
}

} // namespace

int main(int argc, char **argv)
{
    const bool slow = argc == 2 && strcmp(argv[1], "slow") == 0;
    if (!slow && (argc != 2 || strcmp(argv[1], "fixed") != 0)) {
        fprintf(stderr, "usage: last_fitting (slow | fixed)\n");
        return 2;
    }
    VERIFY(cudaFree(0));
    const auto opened = std::chrono::steady_clock::now();

    Dice dice{1873};
    std::vector<int> outline(POINTS);
    for (int p = 0; p < POINTS; p++) {
        outline[p] = int(1500 + 900 * std::sin(p * 0.0061) + 120 * std::sin(p * 0.02));
    }
    const std::vector<short> library = carveLibrary(dice, outline);
    const size_t libraryBytes = library.size() * sizeof(short);
    const size_t scanBytes = FEET_PER_BATCH * POINTS * sizeof(short);
    std::vector<unsigned long long> best(FEET_PER_BATCH);
    const size_t bestBytes = best.size() * sizeof(best[0]);

    short *scans, *devFeet, *devLibrary;
    unsigned long long *devBest;
    VERIFY(cudaMallocHost(&scans, scanBytes));
    VERIFY(cudaMalloc(&devFeet, scanBytes));
    VERIFY(cudaMalloc(&devLibrary, libraryBytes));
    VERIFY(cudaMalloc(&devBest, bestBytes));
    VERIFY(cudaMemcpy(devLibrary, library.data(), libraryBytes, cudaMemcpyHostToDevice));

    uint64_t orderBook = 0;
    readScans(dice, outline, scans);
    for (int batch = 0; batch < BATCHES; batch++) {
        VERIFY(cudaMemcpy(devFeet, scans, scanBytes, cudaMemcpyHostToDevice));
        VERIFY(cudaMemset(devBest, 0xff, bestBytes));
        matchLasts<<<dim3(LASTS / 256, FEET_PER_BATCH), 256>>>(devFeet, devLibrary, devBest);
        VERIFY(cudaGetLastError());
        if (slow) {
            VERIFY(cudaDeviceSynchronize());
        }
        if (batch + 1 < BATCHES) {
            readScans(dice, outline, scans);
        }
        VERIFY(cudaMemcpy(best.data(), devBest, bestBytes, cudaMemcpyDeviceToHost));
        for (unsigned long long match : best) {
            orderBook = orderBook * 1000003 + match;
        }
    }

    VERIFY(cudaFree(devBest));
    VERIFY(cudaFree(devLibrary));
    VERIFY(cudaFree(devFeet));
    VERIFY(cudaFreeHost(scans));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - opened;
    printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)orderBook, elapsed.count());
    return 0;
}
