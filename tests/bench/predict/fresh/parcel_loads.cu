// Vans needed over a quarter: each day n parcels are grouped by delivery round, ordered by
// promised time, and their volumes are totalled into van loads.
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

using u32 = std::uint32_t;
constexpr int days = 91, minute_bits = 10, van_litres = 5500;

__host__ __device__ inline u32 scramble(u32 x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

struct booking {
    const u32 *home_round;
    u32 day, rounds;
    __host__ __device__ u32 operator()(u32 parcel) const
    {
        u32 h = scramble(parcel + scramble(day + 1));
        u32 round = h % 8 ? home_round[parcel] : (h >> 3) % rounds;
        return round << minute_bits | scramble(h) % 720;
    }
};

struct packed_size {
    const int *usual;
    u32 day;
    __host__ __device__ int operator()(u32 parcel) const
    {
        return usual[parcel] + scramble(parcel * 31 + day) % (6 + day % 7 * 3);
    }
};

struct round_of {
    __host__ __device__ u32 operator()(u32 key) const
    {
        return key >> minute_bits;
    }
};

struct vans_for {
    __host__ __device__ int operator()(int litres) const
    {
        return (litres + van_litres - 1) / van_litres;
    }
};

void make_customers(u32 n, u32 rounds, std::vector<u32> &home, std::vector<int> &usual)
{
    home.resize(n);
    usual.resize(n);
    for (u32 i = 0; i < n; ++i) {
        u32 a = scramble(2 * i + 9), b = scramble(a);
        home[i] = (a % rounds + b % rounds) / 2;
        usual[i] = 2 + (b >> 27) * (a >> 30);
    }
}

long long van_days(u32 n)
{
    u32 rounds = n / 400 + 1;
    std::vector<u32> h_home;
    std::vector<int> h_usual;
    make_customers(n, rounds, h_home, h_usual);
    thrust::device_vector<u32> home(h_home.begin(), h_home.end()), keys(n), active(rounds);
    thrust::device_vector<int> usual(h_usual.begin(), h_usual.end()), litres(n), load(rounds);
    thrust::counting_iterator<u32> ids(0);
    long long total = 0;
    for (u32 day = 0; day < days; ++day) {
        thrust::transform(ids, ids + n, keys.begin(), booking{home.data().get(), day, rounds});
        thrust::transform(ids, ids + n, litres.begin(), packed_size{usual.data().get(), day});
        thrust::sort_by_key(keys.begin(), keys.end(), litres.begin());
        auto round = thrust::make_transform_iterator(keys.begin(), round_of{});
        auto ends =
            thrust::reduce_by_key(round, round + n, litres.begin(), active.begin(), load.begin());
        thrust::transform(load.begin(), ends.second, load.begin(), vans_for{});
        total += thrust::reduce(load.begin(), ends.second, 0);
    }
    return total;
}

int main(int argc, char **argv)
try {
    int n = argc > 1 ? std::atoi(argv[1]) : 300000;
    if (n < 1)
        return 2;
    if (cudaError_t e = cudaFree(0)) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(e));
        return 1;
    }
    auto from = std::chrono::steady_clock::now();
    long long total = van_days(n);
    std::chrono::duration<double> spent = std::chrono::steady_clock::now() - from;
    std::printf("checksum %lld\nloop_s %.6f\n", total, spent.count());
} catch (const std::exception &e) {
    std::fprintf(stderr, "%s\n", e.what());
    return 1;
}
