// Maps ambulance driving times over a street grid for many choices of standby post.
// Each choice is scored by the calls that a crew can reach within eight minutes.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#define GPU(expr)                                                                                  \
    do {                                                                                           \
        const cudaError_t gpu_err = (expr);                                                        \
        if (gpu_err != cudaSuccess) {                                                              \
            std::fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorName(gpu_err));                    \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (false)

namespace
{

constexpr int kSide = 256;
constexpr int kCells = kSide * kSide;
constexpr int kPlanners = 5;
constexpr int kPlans = 140;
constexpr int kPosts = 5;
constexpr int kUnreached = 1 << 28;
constexpr int kTargetSeconds = 480;
constexpr int kSweepsPerCheck = 24;
constexpr size_t kMapBytes = kCells * sizeof(int);

struct City {
    std::vector<int> crossing_seconds;
    std::vector<int> yearly_calls;
};

// Every junction takes the best time that a neighbour offers.
__global__ void Sweep(const int *crossing, const int *before, int *after, int *changed)
{
    const int x = threadIdx.x, y = blockIdx.x, at = y * kSide + x;
    int best = kUnreached;
    if (x > 0)
        best = min(best, before[at - 1]);
    if (x < kSide - 1)
        best = min(best, before[at + 1]);
    if (y > 0)
        best = min(best, before[at - kSide]);
    if (y < kSide - 1)
        best = min(best, before[at + kSide]);
    best = min(before[at], best + crossing[at]);
    after[at] = best;
    if (__syncthreads_or(best < before[at]) && x == 0)
        atomicOr(changed, 1);
}

City BuildCity()
{
    City city{std::vector<int>(kCells), std::vector<int>(kCells)};
    std::mt19937 rng(999);
    for (int at = 0; at < kCells; ++at) {
        const bool main_road = at % kSide % 16 == 0 || at / kSide % 16 == 0;
        city.crossing_seconds[at] = main_road ? 5 + rng() % 3 : 9 + rng() % 10;
        city.yearly_calls[at] = rng() % 12;
    }
    return city;
}

void Planner(const City &city, int first_plan, bool fixed, std::vector<int64_t> &scores)
{
    cudaStream_t s;
    int *pool, *times, *again;
    GPU(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
    GPU(cudaMalloc(&pool, 3 * kMapBytes + sizeof(int)));
    GPU(cudaMallocHost(&times, kMapBytes));
    GPU(cudaMallocHost(&again, sizeof(int)));
    int *crossing = pool;
    int *front = pool + kCells;
    int *back = pool + 2 * kCells;
    int *changed = pool + 3 * kCells;
    GPU(cudaMemcpyAsync(crossing, city.crossing_seconds.data(), kMapBytes, cudaMemcpyHostToDevice,
                        s));

    auto sweep = [&] {
        Sweep<<<kSide, kSide, 0, s>>>(crossing, front, back, changed);
        std::swap(front, back);
    };

    for (int plan = first_plan; plan < kPlans; plan += kPlanners) {
        std::mt19937 rng(plan + 1);
        std::fill(times, times + kCells, kUnreached);
        for (int post = 0; post < kPosts; ++post)
            times[rng() % kCells] = 0;
        GPU(cudaMemcpyAsync(front, times, kMapBytes, cudaMemcpyHostToDevice, s));

        if (fixed) {
            do {
                for (int i = 1; i < kSweepsPerCheck; ++i)
                    sweep();
                GPU(cudaMemsetAsync(changed, 0, sizeof(int), s));
                sweep();
                GPU(cudaMemcpyAsync(again, changed, sizeof(int), cudaMemcpyDeviceToHost, s));
                GPU(cudaStreamSynchronize(s));
            } while (*again);
        } else {
            do {
                GPU(cudaMemsetAsync(changed, 0, sizeof(int), s));
                sweep();
                GPU(cudaMemcpyAsync(again, changed, sizeof(int), cudaMemcpyDeviceToHost, s));
                GPU(cudaStreamSynchronize(s));
            } while (*again);
        }
        GPU(cudaGetLastError());

        GPU(cudaMemcpyAsync(times, front, kMapBytes, cudaMemcpyDeviceToHost, s));
        GPU(cudaStreamSynchronize(s));
        int64_t covered = 0;
        int worst = 0;
        for (int at = 0; at < kCells; ++at) {
            if (times[at] <= kTargetSeconds)
                covered += city.yearly_calls[at];
            worst = std::max(worst, times[at]);
        }
        // The longest drive breaks ties.
        scores[plan] = covered * 10000 - worst;
    }

    GPU(cudaFreeHost(again));
    GPU(cudaFreeHost(times));
    GPU(cudaFree(pool));
    GPU(cudaStreamDestroy(s));
}

} // namespace

int main(int argc, char **argv)
{
    const std::string_view mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::fprintf(stderr, "Give one argument: slow or fixed.\n");
        return 2;
    }
    GPU(cudaFree(nullptr));
    const auto start = std::chrono::steady_clock::now();

    const City city = BuildCity();
    std::vector<int64_t> scores(kPlans);
    std::vector<std::thread> planners;
    for (int p = 0; p < kPlanners; ++p) {
        planners.emplace_back([&, p] { Planner(city, p, mode == "fixed", scores); });
    }
    for (auto &planner : planners)
        planner.join();
    unsigned long long checksum = std::max_element(scores.begin(), scores.end()) - scores.begin();
    for (int64_t score : scores)
        checksum = checksum * 257 + score;

    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("checksum %llu\nloop_s %.4f\n", checksum, elapsed.count());
}
