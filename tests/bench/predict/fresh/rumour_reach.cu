// Builds a follower graph of n accounts, measures how many follows are mutual, and estimates how
// far rumours travel under the independent cascade model.
#include <cuda_runtime.h>
#include <thrust/binary_search.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

using u32 = std::uint32_t;
using u64 = unsigned long long;

constexpr int rumours = 12;
constexpr int max_hops = 40;
constexpr u32 first_posters = 256;
constexpr u32 repost_percent = 18;

inline void ck(cudaError_t e)
{
    if (e != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(e));
}
template <class T> T *raw(thrust::device_vector<T> &v)
{
    return thrust::raw_pointer_cast(v.data());
}
inline u32 blocks_for(u64 threads)
{
    return (u32)((threads + 255) / 256);
}

__host__ __device__ inline u64 scramble(u64 x)
{
    x += 0x9e3779b97f4a7c15ull;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ull;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebull;
    return x ^ (x >> 31);
}

// An edge is (author << 32 | follower). Half go to acquaintances, half favour popular accounts.
__global__ void pick_follows(u32 n, const u32 *first, u64 *edges)
{
    u32 me = blockIdx.x * blockDim.x + threadIdx.x;
    if (me >= n)
        return;
    for (u32 e = first[me]; e < first[me + 1]; e++) {
        u64 r = scramble(0x5000000000ull + e);
        double u = (r >> 32) / 4294967296.0;
        u32 author = (r & 1) ? (me + n - 64 + (u32)(u * 129)) % n
                             : (u32)((u64)(u * sqrt(u) * n) * 2654435761ull % n);
        if (author == me)
            author = (me + 1) % n;
        edges[e] = (u64)author << 32 | me;
    }
}

__global__ void count_mutual(u32 m, const u64 *edges, const u32 *row, u64 *mutual)
{
    u32 e = blockIdx.x * blockDim.x + threadIdx.x;
    bool found = false;
    if (e < m) {
        u64 back = edges[e] << 32 | edges[e] >> 32;
        u32 lo = row[back >> 32], end = row[(back >> 32) + 1], hi = end;
        while (lo < hi) {
            u32 mid = lo + (hi - lo) / 2;
            if (edges[mid] < back)
                lo = mid + 1;
            else
                hi = mid;
        }
        found = lo < end && edges[lo] == back;
    }
    int in_block = __syncthreads_count(found);
    if (threadIdx.x == 0 && in_block)
        atomicAdd(mutual, (u64)in_block);
}

__global__ void post(u32 n, int rumour, u32 *heard, u32 *frontier)
{
    u32 who = threadIdx.x * (n / first_posters) + rumour;
    heard[who] |= 1u << rumour;
    frontier[threadIdx.x] = who;
}

// Eight threads share the followers of each account that has just posted.
__global__ void spread(u32 active, const u32 *frontier, const u32 *row, const u64 *edges,
                       int rumour, u32 *heard, u32 *next, u32 *next_size)
{
    u32 t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t / 8 >= active)
        return;
    u32 author = frontier[t / 8], bit = 1u << rumour;
    for (u32 e = row[author] + t % 8; e < row[author + 1]; e += 8) {
        if ((u32)scramble((u64)(rumour + 1) << 40 | e) % 100 >= repost_percent)
            continue;
        u32 follower = (u32)edges[e];
        if (!(atomicOr(&heard[follower], bit) & bit))
            next[atomicAdd(next_size, 1u)] = follower;
    }
}

struct first_edge_of {
    __host__ __device__ u64 operator()(u32 author) const
    {
        return (u64)author << 32;
    }
};

static double simulate(u32 n)
{
    std::vector<u32> host(n + 1);
    for (u32 i = 0; i < n; i++) {
        u64 r = scramble(i);
        host[i + 1] = host[i] + 3 + (u32)((r & 7) * (r >> 8 & 7) + (r >> 16 & 15)) / 2;
    }
    thrust::device_vector<u32> row(host.begin(), host.end());
    thrust::device_vector<u64> edges(host[n]);
    pick_follows<<<blocks_for(n), 256>>>(n, raw(row), raw(edges));
    ck(cudaGetLastError());

    thrust::sort(edges.begin(), edges.end());
    const u32 m = (u32)(thrust::unique(edges.begin(), edges.end()) - edges.begin());
    auto keys = thrust::make_transform_iterator(thrust::counting_iterator<u32>(0), first_edge_of{});
    thrust::lower_bound(edges.begin(), edges.begin() + m, keys, keys + n + 1, row.begin());

    thrust::device_vector<u64> mutual(1, 0);
    count_mutual<<<blocks_for(m), 256>>>(m, raw(edges), raw(row), raw(mutual));
    ck(cudaGetLastError());
    const double reciprocity = (double)(u64)mutual[0] / m;

    thrust::device_vector<u32> heard(n, 0), frontier(n), next(n), next_size(1);
    for (int rumour = 0; rumour < rumours; rumour++) {
        post<<<1, first_posters>>>(n, rumour, raw(heard), raw(frontier));
        u32 active = first_posters;
        for (int hop = 0; hop < max_hops && active > 0; hop++) {
            ck(cudaMemsetAsync(raw(next_size), 0, sizeof(u32)));
            spread<<<blocks_for(8ull * active), 256>>>(active, raw(frontier), raw(row), raw(edges),
                                                       rumour, raw(heard), raw(next),
                                                       raw(next_size));
            ck(cudaGetLastError());
            ck(cudaMemcpy(&active, raw(next_size), sizeof(u32), cudaMemcpyDeviceToHost));
            frontier.swap(next);
        }
    }

    ck(cudaMemcpy(host.data(), raw(heard), n * sizeof(u32), cudaMemcpyDeviceToHost));
    u64 reposts = 0;
    for (u32 i = 0; i < n; i++)
        reposts += __builtin_popcount(host[i]);
    return (double)reposts / n + reciprocity;
}

int main(int argc, char **argv)
try {
    const long n = argc > 1 ? std::atol(argv[1]) : 0;
    if (n < 10000 || n > 50000000)
        throw std::runtime_error("need 10000 to 50000000 accounts");
    ck(cudaFree(0));
    const auto tic = std::chrono::steady_clock::now();
    const double score = simulate((u32)n);
    const auto toc = std::chrono::steady_clock::now();
    std::printf("checksum %.8f\n", score);
    std::printf("loop_s %.6f\n", std::chrono::duration<double>(toc - tic).count());
    return 0;
} catch (const std::exception &e) {
    std::fprintf(stderr, "rumour_reach: %s\n", e.what());
    return 1;
}
