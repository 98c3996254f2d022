// Daily soil water balance of an irrigation district over one growing season.
// A transect of probes across the district decides how much is irrigated the next day.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <utility>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t err = (call);                                                                  \
        if (err != cudaSuccess) {                                                                  \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err));           \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int SIDE = 2048;
constexpr int SEASON_DAYS = 210;
constexpr int STEPS_PER_DAY = 24;
constexpr int TRANSECT_ROW = 1311;
constexpr int STRESS_UM = 90000;

__global__ void survey_soil(int *water, uint8_t *clay)
{
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    if (cell >= SIDE * SIDE)
        return;
    uint32_t parcel = (cell / SIDE / 32) * 64 + (cell % SIDE) / 32;
    uint32_t h = (parcel + 17) * 2654435761u;
    h ^= h >> 15;
    clay[cell] = 10 + h % 50;
    water[cell] = 80000 + (h >> 8) % 60000;
}

__global__ void water_step(const int *water, int *next, const uint8_t *clay, int inflow, int demand)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= SIDE || y >= SIDE)
        return;
    int cell = y * SIDE + x;
    int w = water[cell];
    int around = water[y * SIDE + max(x - 1, 0)] + water[y * SIDE + min(x + 1, SIDE - 1)] +
                 water[max(y - 1, 0) * SIDE + x] + water[min(y + 1, SIDE - 1) * SIDE + x];
    int capacity = 110000 + 1500 * clay[cell];
    w += (around - 4 * w) / 16 + inflow;
    w -= demand * min(w, STRESS_UM) / STRESS_UM;
    if (w > capacity)
        w -= (w - capacity) / 4;
    next[cell] = max(w, 0);
}

static int irrigation_for(const int *transect, uint64_t &log)
{
    int stressed = 0;
    for (int x = 0; x < SIDE; x++) {
        stressed += transect[x] < STRESS_UM;
        log = log * 1000003 + transect[x];
    }
    return stressed > SIDE / 4 ? 12000 : 0;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool slow = !strcmp(argv[1], "slow");
    CHECK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    const size_t cells = size_t(SIDE) * SIDE;
    int *water, *next;
    uint8_t *clay;
    CHECK(cudaMalloc(&water, cells * sizeof(int)));
    CHECK(cudaMalloc(&next, cells * sizeof(int)));
    CHECK(cudaMalloc(&clay, cells));
    survey_soil<<<cells / 256, 256>>>(water, clay);
    CHECK(cudaGetLastError());

    std::vector<int> map(cells);
    std::mt19937 weather(1987);
    const dim3 block(64, 4), grid(SIDE / 64, SIDE / 4);
    const size_t transect = size_t(TRANSECT_ROW) * SIDE;
    uint64_t log = 0;
    int irrigation = 0;

    for (int day = 0; day < SEASON_DAYS; day++) {
        int rain = weather() % 6 == 0 ? weather() % 18000 : 0;
        int demand = 2500 + weather() % 4000;
        for (int step = 0; step < STEPS_PER_DAY; step++) {
            water_step<<<grid, block>>>(water, next, clay, (rain + irrigation) / STEPS_PER_DAY,
                                        demand / STEPS_PER_DAY);
            std::swap(water, next);
        }
        CHECK(cudaGetLastError());
        if (slow) {
            CHECK(cudaMemcpy(map.data(), water, cells * sizeof(int), cudaMemcpyDeviceToHost));
        } else {
            CHECK(cudaMemcpy(map.data() + transect, water + transect, SIDE * sizeof(int),
                             cudaMemcpyDeviceToHost));
        }
        irrigation = irrigation_for(map.data() + transect, log);
    }

    CHECK(cudaMemcpy(map.data(), water, cells * sizeof(int), cudaMemcpyDeviceToHost));
    for (int w : map)
        log += w;
    CHECK(cudaFree(water));
    CHECK(cudaFree(next));
    CHECK(cudaFree(clay));

    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)log, took.count());
    return 0;
}
