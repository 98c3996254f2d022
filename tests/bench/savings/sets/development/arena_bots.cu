// Match server: each match has a thread, and bots route over a threat map made on the GPU.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>
#include <queue>
#include <thread>
#include <vector>

#include <cuda_runtime.h>

#define ENSURE(call)                                                                               \
    do {                                                                                           \
        cudaError_t err_ = (call);                                                                 \
        if (err_ != cudaSuccess) {                                                                 \
            std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err_));     \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

constexpr int kGrid = 96, kCells = kGrid * kGrid, kUnits = 256, kMatches = 12, kTurns = 32;

__host__ __device__ inline uint32_t mix(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

__global__ void threatMap(const int2 *units, int *threat)
{
    const int cell = blockIdx.x * blockDim.x + threadIdx.x;
    const int x = cell % kGrid, y = cell / kGrid;
    int sum = 1;
    for (int u = 0; u < kUnits; ++u) {
        const int dx = units[u].x - x, dy = units[u].y - y;
        sum += 400 / (1 + dx * dx + dy * dy);
    }
    threat[cell] = sum;
}

// Device buffers shared by all matches.
struct SharedGpu {
    std::mutex mutex;
    int2 *units = nullptr;
    int *threat = nullptr;
};

static int safestRoute(const std::vector<int> &threat)
{
    using Entry = std::pair<int, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<Entry>> open;
    std::vector<int> best(kCells, 1 << 30);
    best[0] = 0;
    open.push({0, 0});
    while (!open.empty()) {
        const Entry top = open.top();
        open.pop();
        if (top.first > best[top.second])
            continue;
        const int x = top.second % kGrid, y = top.second / kGrid;
        auto relax = [&](int cell) {
            const int cost = top.first + threat[cell];
            if (cost < best[cell]) {
                best[cell] = cost;
                open.push({cost, cell});
            }
        };
        if (x > 0)
            relax(top.second - 1);
        if (x < kGrid - 1)
            relax(top.second + 1);
        if (y > 0)
            relax(top.second - kGrid);
        if (y < kGrid - 1)
            relax(top.second + kGrid);
    }
    return best[kCells - 1];
}

static int planTurn(SharedGpu &gpu, const std::vector<int2> &units, bool releaseEarly)
{
    std::vector<int> threat(kCells);
    std::unique_lock<std::mutex> lock(gpu.mutex);
    ENSURE(cudaMemcpy(gpu.units, units.data(), kUnits * sizeof(int2), cudaMemcpyHostToDevice));
    threatMap<<<kCells / 128, 128>>>(gpu.units, gpu.threat);
    ENSURE(cudaDeviceSynchronize());
    ENSURE(cudaMemcpy(threat.data(), gpu.threat, kCells * sizeof(int), cudaMemcpyDeviceToHost));
    if (releaseEarly)
        lock.unlock();
    return safestRoute(threat);
}

static uint64_t playMatch(SharedGpu &gpu, int match, bool releaseEarly)
{
    std::vector<int2> units(kUnits);
    uint32_t rng = match + 1;
    for (int2 &u : units) {
        rng = mix(rng);
        u = make_int2(rng % kGrid, (rng >> 12) % kGrid);
    }
    uint64_t log = 0;
    for (int turn = 0; turn < kTurns; ++turn) {
        const int danger = planTurn(gpu, units, releaseEarly);
        for (int2 &u : units) {
            rng = mix(rng + danger);
            u.x = (u.x + kGrid - 1 + rng % 3) % kGrid;
            u.y = (u.y + kGrid - 1 + (rng >> 8) % 3) % kGrid;
        }
        log = log * 41 + danger;
    }
    return log;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (std::strcmp(argv[1], "slow") && std::strcmp(argv[1], "fixed"))) {
        std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool fixed = std::strcmp(argv[1], "fixed") == 0;
    ENSURE(cudaFree(0));
    const auto started = std::chrono::steady_clock::now();

    SharedGpu gpu;
    ENSURE(cudaMalloc(&gpu.units, kUnits * sizeof(int2)));
    ENSURE(cudaMalloc(&gpu.threat, kCells * sizeof(int)));
    std::vector<uint64_t> logs(kMatches);
    std::vector<std::thread> matches;
    for (int m = 0; m < kMatches; ++m)
        matches.emplace_back([&, m] { logs[m] = playMatch(gpu, m, fixed); });
    for (auto &t : matches)
        t.join();
    uint64_t checksum = 0;
    for (uint64_t log : logs)
        checksum = checksum * 7 + log;
    ENSURE(cudaFree(gpu.units));
    ENSURE(cudaFree(gpu.threat));

    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
    std::printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)checksum, took.count());
    return 0;
}
