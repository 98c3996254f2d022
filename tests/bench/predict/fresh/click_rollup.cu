// Orders each day's click log by user and time, splits it into visits at idle gaps, and keeps
// every user's number of visits and total dwell time over a working week.
#include <thrust/device_vector.h>
#include <thrust/for_each.h>
#include <thrust/host_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace rollup
{

constexpr int days = 5;
constexpr uint32_t idle_ms = 30 * 60 * 1000;

struct activity {
    uint32_t visits, dwell;
};

struct merge {
    __host__ __device__ activity operator()(activity a, activity b) const
    {
        return {a.visits + b.visits, a.dwell + b.dwell};
    }
};

struct user_of {
    __host__ __device__ uint32_t operator()(uint64_t key) const
    {
        return key >> 32;
    }
};

struct click_activity {
    const uint64_t *key;
    const uint32_t *dwell;
    __host__ __device__ activity operator()(int i) const
    {
        bool opens = i == 0 || key[i] - key[i - 1] > idle_ms;
        return {opens ? 1u : 0u, dwell[i]};
    }
};

__device__ inline uint64_t mix(uint64_t z)
{
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
    return z ^ (z >> 31);
}

double run(int clicks)
{
    const uint32_t users = clicks / 64;
    thrust::device_vector<uint64_t> keys(clicks);
    thrust::device_vector<uint32_t> dwells(clicks), seen(users);
    thrust::device_vector<activity> daily(users), weekly(users, activity{0, 0});
    uint64_t *key = keys.data().get();
    uint32_t *dwell = dwells.data().get(), *who = seen.data().get();
    activity *today = daily.data().get(), *total = weekly.data().get();
    thrust::counting_iterator<int> row(0);

    for (int day = 0; day < days; ++day) {
        thrust::for_each_n(thrust::device, row, clicks, [=] __device__(int i) {
            uint64_t r = mix((uint64_t(day + 1) << 32) + i);
            uint32_t u = r >> 32;
            uint64_t user = __umulhi(__umulhi(u, u), users); // a few users click a lot
            key[i] = user << 32 | uint32_t(r) % 86400000u;
            dwell[i] = 1 + mix(r) % 120;
        });
        thrust::sort_by_key(keys.begin(), keys.end(), dwells.begin());
        auto owner = thrust::make_transform_iterator(keys.begin(), user_of{});
        auto value = thrust::make_transform_iterator(row, click_activity{key, dwell});
        auto ends =
            thrust::reduce_by_key(thrust::device, owner, owner + clicks, value, seen.begin(),
                                  daily.begin(), cuda::std::equal_to<uint32_t>{}, merge{});
        int active = ends.first - seen.begin();
        thrust::for_each_n(thrust::device, row, active, [=] __device__(int i) {
            total[who[i]] = merge{}(total[who[i]], today[i]);
        });
    }

    thrust::host_vector<activity> result = weekly;
    double mean_visit = 0;
    for (const activity &a : result)
        if (a.visits)
            mean_visit += double(a.dwell) / a.visits;
    return mean_visit / users;
}

} // namespace rollup

int main(int argc, char **argv)
try {
    int clicks = argc > 1 ? std::atoi(argv[1]) : 0;
    if (clicks < 1024)
        throw std::invalid_argument("usage: click_rollup CLICKS_PER_DAY");
    if (cudaFree(0) != cudaSuccess)
        throw std::runtime_error("no CUDA device");
    auto begin = std::chrono::steady_clock::now();
    double answer = rollup::run(clicks);
    cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
    std::printf("checksum %.8f\nloop_s %.6f\n", answer, elapsed.count());
} catch (const std::exception &e) {
    std::fprintf(stderr, "%s\n", e.what());
    return 1;
}
