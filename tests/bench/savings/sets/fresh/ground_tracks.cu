// Propagates twelve satellite shells for eight days under J2 gravity and counts how often
// each five-degree cell of the Earth has a satellite overhead.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t err_ = (call);                                                                 \
        if (err_ != cudaSuccess) {                                                                 \
            std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err_));     \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

constexpr int kShells = 12;
constexpr int kSats = 1024;
constexpr int kLegs = 32;
constexpr int kFixesPerLeg = 24;
constexpr int kSecondsPerFix = 900;
constexpr int kLatCells = 36, kLonCells = 72;
constexpr float kMu = 398600.44f;
constexpr float kEarthRadius = 6378.137f;
constexpr float kOblateness = 1.5f * 1.08263e-3f * kEarthRadius * kEarthRadius;
constexpr double kPi = 3.14159265358979323846;
constexpr double kEarthRate = 7.2921159e-5;

struct State {
    float3 r, v;
};

// Symplectic Euler with one-second steps; kilometres and seconds throughout.
__global__ void propagateLeg(State *sats, float3 *fixes)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= kSats)
        return;
    float3 r = sats[id].r, v = sats[id].v;
    for (int fix = 0; fix < kFixesPerLeg; ++fix) {
        for (int t = 0; t < kSecondsPerFix; ++t) {
            const float inv = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z);
            const float inv2 = inv * inv;
            const float pull = -kMu * inv * inv2;
            const float bulge = kOblateness * inv2;
            const float polar = 5.0f * r.z * r.z * inv2;
            const float planar = pull * (1.0f + bulge * (1.0f - polar));
            v.x += planar * r.x;
            v.y += planar * r.y;
            v.z += pull * (1.0f + bulge * (3.0f - polar)) * r.z;
            r.x += v.x;
            r.y += v.y;
            r.z += v.z;
        }
        fixes[fix * kSats + id] = r;
    }
    sats[id] = State{r, v};
}

static std::vector<State> deployShell(int shell)
{
    std::mt19937 rng(7100 + shell);
    std::uniform_real_distribution<float> jitter(-2.0f, 2.0f);
    const float tilt = float((33.0 + 5.5 * shell) * kPi / 180.0);
    const float ci = std::cos(tilt), si = std::sin(tilt);
    std::vector<State> sats(kSats);
    for (int i = 0; i < kSats; ++i) {
        const float a = kEarthRadius + 520.0f + 55.0f * shell + jitter(rng);
        const float speed = std::sqrt(kMu / a);
        const float node = float(2 * kPi * (i / 32) / 32);
        const float phase = float(2 * kPi * (i % 32) / 32) + node / 32;
        const float cn = std::cos(node), sn = std::sin(node);
        auto rotate = [&](float p, float q) {
            return make_float3(p * cn - q * ci * sn, p * sn + q * ci * cn, q * si);
        };
        sats[i].r = rotate(a * std::cos(phase), a * std::sin(phase));
        sats[i].v = rotate(-speed * std::sin(phase), speed * std::cos(phase));
    }
    return sats;
}

static void binFixes(const float3 *fixes, int leg, std::vector<uint32_t> &cells)
{
    for (int fix = 0; fix < kFixesPerLeg; ++fix) {
        const double spin = kEarthRate * kSecondsPerFix * (leg * kFixesPerLeg + fix + 1);
        for (int i = 0; i < kSats; ++i) {
            const float3 p = fixes[fix * kSats + i];
            const double lat = std::atan2(p.z, std::sqrt(p.x * p.x + p.y * p.y));
            const double turns = (std::atan2(p.y, p.x) - spin) / (2 * kPi);
            const int row = int((lat / kPi + 0.5) * (kLatCells - 1e-3));
            const int col = int((turns - std::floor(turns)) * kLonCells) % kLonCells;
            ++cells[row * kLonCells + col];
        }
    }
}

static void trackShell(int shell, bool fixed, std::vector<uint32_t> &cells)
{
    const std::vector<State> initial = deployShell(shell);
    const size_t stateBytes = kSats * sizeof(State);
    const size_t fixBytes = size_t(kFixesPerLeg) * kSats * sizeof(float3);
    State *dSats;
    float3 *dFixes, *hFixes;
    CUDA_OK(cudaMalloc(&dSats, stateBytes));
    CUDA_OK(cudaMalloc(&dFixes, fixBytes));
    CUDA_OK(cudaMallocHost(&hFixes, fixBytes));
    CUDA_OK(cudaMemcpy(dSats, initial.data(), stateBytes, cudaMemcpyHostToDevice));

    cudaStream_t stream = nullptr;
    if (fixed)
        CUDA_OK(cudaStreamCreate(&stream));
    for (int leg = 0; leg < kLegs; ++leg) {
        if (fixed) {
            propagateLeg<<<kSats / 128, 128, 0, stream>>>(dSats, dFixes);
            CUDA_OK(cudaGetLastError());
            CUDA_OK(cudaMemcpyAsync(hFixes, dFixes, fixBytes, cudaMemcpyDeviceToHost, stream));
            CUDA_OK(cudaStreamSynchronize(stream));
        } else {
            propagateLeg<<<kSats / 128, 128>>>(dSats, dFixes);
            CUDA_OK(cudaGetLastError());
            CUDA_OK(cudaMemcpy(hFixes, dFixes, fixBytes, cudaMemcpyDeviceToHost));
        }
        binFixes(hFixes, leg, cells);
    }
    if (fixed)
        CUDA_OK(cudaStreamDestroy(stream));
    CUDA_OK(cudaFreeHost(hFixes));
    CUDA_OK(cudaFree(dFixes));
    CUDA_OK(cudaFree(dSats));
}

int main(int argc, char **argv)
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    CUDA_OK(cudaFree(0));
    const auto start = std::chrono::steady_clock::now();

    std::vector<std::vector<uint32_t>> maps(kShells, std::vector<uint32_t>(kLatCells * kLonCells));
    std::vector<std::thread> crew;
    for (int shell = 0; shell < kShells; ++shell)
        crew.emplace_back(trackShell, shell, mode == "fixed", std::ref(maps[shell]));
    for (auto &member : crew)
        member.join();

    uint64_t checksum = 0;
    for (const auto &map : maps)
        for (uint32_t visits : map)
            checksum = checksum * 1000003 + visits;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)checksum, elapsed.count());
}
