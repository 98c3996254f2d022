// Tries thousands of tacking plans for each boat in an offshore race.
// Reports the plan that makes the most ground to the east.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <string>
#include <vector>

using u64 = unsigned long long;

static void check(cudaError_t rc, int line)
{
    if (rc != cudaSuccess) {
        std::fprintf(stderr, "regatta_routing:%d %s\n", line, cudaGetErrorString(rc));
        std::exit(1);
    }
}
#define CK(x) check((x), __LINE__)

constexpr int Grid = 512, Hours = 120, Headings = 32, Strengths = 32;
constexpr int Boats = 264, Navigators = 6, Plans = 8192, LegsPerHour = 12;
constexpr size_t WindBytes = sizeof(uchar2) * Grid * Grid * Hours;

// A polar gives boat speed by wind angle and wind strength.
struct Polar {
    unsigned char speed[Headings][Strengths];
};

__global__ void sail(const uchar2 *wind, const Polar *polar, unsigned boat, u64 *best)
{
    unsigned plan = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned dice = plan * 2654435761u + boat * 40503u + 1;
    float x = 8.f, y = Grid / 2.f;
    int heading = 0;
    for (int leg = 0; leg < Hours * LegsPerHour; ++leg) {
        if (leg % 18 == 0) {
            dice = dice * 1664525u + 1013904223u;
            heading = (int)((dice >> 20) % 13) - 6;
        }
        int cx = min(max((int)x, 0), Grid - 1), cy = min(max((int)y, 0), Grid - 1);
        uchar2 w = wind[(leg / LegsPerHour * Grid + cy) * Grid + cx];
        float run = 0.004f * polar->speed[(heading - w.x) & (Headings - 1)][w.y];
        x += run * __cosf(heading * 0.19635f);
        y += run * __sinf(heading * 0.19635f);
    }
    atomicMax(best, (u64)(x * 1000.f) << 16 | plan);
}

static Polar polarOf(int boat)
{
    Polar p;
    for (int a = 0; a < Headings; ++a) {
        int off = a <= 16 ? a : Headings - a;
        int drive = off < 3 ? 1 : 16 - std::abs(off - 9 - boat % 3);
        for (int s = 0; s < Strengths; ++s)
            p.speed[a][s] = drive * (s + 6 + boat % 11) / 6;
    }
    return p;
}

static void forecast(uchar2 *wind)
{
    for (int h = 0; h < Hours; ++h)
        for (int y = 0; y < Grid; ++y)
            for (int x = 0; x < Grid; ++x)
                wind[(h * Grid + y) * Grid + x] =
                    make_uchar2((x / 64 + y / 32 + h / 4) & 31, 8 + ((x / 16 + y / 8 + h) & 15));
}

static u64 routeBoats(const uchar2 *wind, int first, bool slow)
{
    cudaStream_t s;
    uchar2 *dWind;
    Polar *dPolar;
    u64 *dBest, tally = 0;
    CK(cudaStreamCreate(&s));
    CK(cudaMalloc(&dWind, WindBytes));
    CK(cudaMalloc(&dPolar, sizeof(Polar)));
    CK(cudaMalloc(&dBest, sizeof(u64)));
    if (!slow)
        CK(cudaMemcpyAsync(dWind, wind, WindBytes, cudaMemcpyHostToDevice, s));

    for (int boat = first; boat < Boats; boat += Navigators) {
        const Polar polar = polarOf(boat);
        if (slow)
            CK(cudaMemcpyAsync(dWind, wind, WindBytes, cudaMemcpyHostToDevice, s));
        CK(cudaMemcpyAsync(dPolar, &polar, sizeof polar, cudaMemcpyHostToDevice, s));
        CK(cudaMemsetAsync(dBest, 0, sizeof(u64), s));
        sail<<<Plans / 128, 128, 0, s>>>(dWind, dPolar, boat, dBest);
        CK(cudaGetLastError());
        u64 best;
        CK(cudaMemcpyAsync(&best, dBest, sizeof best, cudaMemcpyDeviceToHost, s));
        CK(cudaStreamSynchronize(s));
        tally += best * (boat + 1);
    }
    CK(cudaFree(dBest));
    CK(cudaFree(dPolar));
    CK(cudaFree(dWind));
    CK(cudaStreamDestroy(s));
    return tally;
}

int main(int argc, char **argv)
{
    std::string mode = argc > 1 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fputs("usage: regatta_routing slow|fixed\n", stderr);
        return 2;
    }
    CK(cudaFree(0));
    auto gun = std::chrono::steady_clock::now();

    uchar2 *wind;
    CK(cudaMallocHost(&wind, WindBytes));
    forecast(wind);

    std::vector<std::future<u64>> crews;
    for (int n = 0; n < Navigators; ++n)
        crews.push_back(std::async(std::launch::async, routeBoats, wind, n, mode == "slow"));
    u64 result = 0;
    for (auto &crew : crews)
        result += crew.get();
    CK(cudaFreeHost(wind));

    double elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - gun).count();
    std::printf("checksum %llu\n", result);
    std::printf("loop_s %.4f\n", elapsed);
}
