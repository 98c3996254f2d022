// Follows the heat of hydration in a section through a concrete raft foundation.
// A string of sensors down the middle gives the gap between core and surface.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

// The grid is stored one vertical column after another. Cells are 1 cm wide.
constexpr int DEPTH = 256;
constexpr int LENGTH = 2048;
constexpr int CELLS = DEPTH * LENGTH;
constexpr int READINGS = 1700;
constexpr int STEPS_PER_READING = 12;
constexpr float STEP_S = 25.0f;
constexpr float GROUND_C = 11.0f;

static void ensure(cudaError_t outcome, const char *doing)
{
    if (outcome != cudaSuccess) {
        std::fprintf(stderr, "error while %s: %s\n", doing, cudaGetErrorString(outcome));
        std::exit(1);
    }
}

__global__ void pour(float *temp, float *hydrated)
{
    int cell = blockIdx.x * DEPTH + threadIdx.x;
    temp[cell] = 17.0f + 0.5f * (blockIdx.x / 256);
    hydrated[cell] = 0.0f;
}

// Warm concrete reacts faster. The top loses heat through a curing blanket.
__global__ void cure(const float *temp, float *next, float *hydrated, float air)
{
    int z = threadIdx.x, x = blockIdx.x, cell = x * DEPTH + z;
    float t = temp[cell];
    float above = z > 0 ? temp[cell - 1] : t + 0.03f * (air - t);
    float below = z < DEPTH - 1 ? temp[cell + 1] : t + 0.01f * (GROUND_C - t);
    float left = x > 0 ? temp[cell - DEPTH] : t;
    float right = x < LENGTH - 1 ? temp[cell + DEPTH] : t;
    float pace = expf(4000.0f * (1.0f / 293.0f - 1.0f / (273.0f + t)));
    float gain = STEP_S * 4e-6f * pace * (1.0f - hydrated[cell]);
    hydrated[cell] += gain;
    next[cell] = t + 0.2f * (above + below + left + right - 4.0f * t) + 45.0f * gain;
}

struct SiteLog {
    unsigned long long digest = 0;
    int warnings = 0;

    void record(const float *sensors)
    {
        float core = *std::max_element(sensors, sensors + DEPTH);
        float gap = core - sensors[0];
        if (gap > 20.0f)
            warnings++;
        digest = digest * 127 + std::lround(core * 100.0f) + 7 * std::lround(gap * 100.0f);
    }
};

int main(int argc, char **argv)
{
    const std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        std::fprintf(stderr, "usage: raft_curing slow|fixed\n");
        return 2;
    }
    const bool slow = variant == "slow";
    ensure(cudaFree(0), "starting");
    const auto began = std::chrono::steady_clock::now();

    float *temp, *next, *hydrated;
    ensure(cudaMalloc(&temp, CELLS * sizeof(float)), "allocating");
    ensure(cudaMalloc(&next, CELLS * sizeof(float)), "allocating");
    ensure(cudaMalloc(&hydrated, CELLS * sizeof(float)), "allocating");
    pour<<<LENGTH, DEPTH>>>(temp, hydrated);

    std::vector<float> section(CELLS);
    const int middle = LENGTH / 2 * DEPTH;
    SiteLog diary;
    for (int reading = 0; reading < READINGS; reading++) {
        float days = reading * STEPS_PER_READING * STEP_S / 86400.0f;
        float air = 9.0f + 6.0f * std::sin(6.2831853f * days);
        for (int s = 0; s < STEPS_PER_READING; s++) {
            cure<<<LENGTH, DEPTH>>>(temp, next, hydrated, air);
            std::swap(temp, next);
        }
        ensure(cudaGetLastError(), "stepping");
        if (slow) {
            ensure(cudaMemcpy(section.data(), temp, CELLS * sizeof(float), cudaMemcpyDeviceToHost),
                   "reading sensors");
        } else {
            ensure(cudaMemcpy(&section[middle], temp + middle, DEPTH * sizeof(float),
                              cudaMemcpyDeviceToHost),
                   "reading sensors");
        }
        diary.record(&section[middle]);
    }

    ensure(cudaFree(temp), "freeing");
    ensure(cudaFree(next), "freeing");
    ensure(cudaFree(hydrated), "freeing");
    const std::chrono::duration<double> lasted = std::chrono::steady_clock::now() - began;
    std::printf("checksum %llu\n", diary.digest + diary.warnings);
    std::printf("loop_s %.4f\n", lasted.count());
    return 0;
}
