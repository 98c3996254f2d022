// Works out reach and frequency for streaming TV adverts.
// It counts the households that saw each campaign once, twice, and so on.
#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace reach
{

constexpr int campaigns = 720;
constexpr int analysts = 12;
constexpr int max_views = 1'200'000;
constexpr int buckets = 16;

void require(cudaError_t code)
{
    if (code != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(code));
}

// Keeps device blocks for reuse on one stream.
class scratch_cache
{
    struct block {
        char *data;
        std::ptrdiff_t size;
        bool busy;
    };
    std::vector<block> blocks_;

  public:
    using value_type = char;

    char *allocate(std::ptrdiff_t size)
    {
        for (auto &b : blocks_) {
            if (b.busy || b.size < size)
                continue;
            b.busy = true;
            return b.data;
        }
        block fresh{nullptr, size * 2, true};
        require(cudaMalloc(&fresh.data, fresh.size));
        blocks_.push_back(fresh);
        return fresh.data;
    }
    void deallocate(char *data, size_t)
    {
        for (auto &b : blocks_)
            if (b.data == data)
                b.busy = false;
    }
    void release()
    {
        for (auto &b : blocks_)
            require(cudaFree(b.data));
        blocks_.clear();
    }
};

// The first view of each household counts the views that follow it.
__global__ void frequency_table(const uint32_t *homes, int n, unsigned *table)
{
    __shared__ unsigned local[buckets];
    if (threadIdx.x < buckets)
        local[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        if (i > 0 && homes[i - 1] == homes[i])
            continue;
        int seen = 1;
        while (seen < buckets && i + seen < n && homes[i + seen] == homes[i])
            ++seen;
        atomicAdd(&local[seen - 1], 1u);
    }
    __syncthreads();
    if (threadIdx.x < buckets)
        atomicAdd(&table[threadIdx.x], local[threadIdx.x]);
}

int read_log(int campaign, uint32_t *homes)
{
    uint64_t state = 0x2545f4914f6cdd1dull * (campaign + 1);
    const int n = max_views - int((state >> 33) % 400'000);
    const uint64_t audience = 200'000 + (state >> 13) % 2'000'000;
    for (int i = 0; i < n; ++i) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        homes[i] = uint32_t((state >> 32) * audience >> 32);
    }
    return n;
}

void analyst(std::atomic<int> &next, std::vector<uint64_t> &scores, bool slow)
try {
    cudaStream_t stream;
    uint32_t *log, *homes;
    unsigned *table, *d_table;
    const size_t table_size = buckets * sizeof(unsigned);
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    require(cudaMallocHost(&log, max_views * sizeof(uint32_t)));
    require(cudaMallocHost(&table, table_size));
    require(cudaMalloc(&homes, max_views * sizeof(uint32_t)));
    require(cudaMalloc(&d_table, table_size));
    scratch_cache cache;

    for (int c = next++; c < campaigns; c = next++) {
        const int n = read_log(c, log);
        require(cudaMemcpyAsync(homes, log, n * sizeof(uint32_t), cudaMemcpyHostToDevice, stream));
        if (slow) {
            thrust::sort(thrust::cuda::par.on(stream), homes, homes + n);
        } else {
            thrust::sort(thrust::cuda::par(cache).on(stream), homes, homes + n);
        }
        require(cudaMemsetAsync(d_table, 0, table_size, stream));
        frequency_table<<<264, 256, 0, stream>>>(homes, n, d_table);
        require(cudaGetLastError());
        require(cudaMemcpyAsync(table, d_table, table_size, cudaMemcpyDeviceToHost, stream));
        require(cudaStreamSynchronize(stream));

        uint64_t at_least = 0, score = 0;
        for (int k = buckets - 1; k >= 0; --k) {
            at_least += table[k];
            score = score * 37 + at_least;
        }
        scores[c] = score;
    }

    cache.release();
    require(cudaFree(d_table));
    require(cudaFree(homes));
    require(cudaFreeHost(table));
    require(cudaFreeHost(log));
    require(cudaStreamDestroy(stream));
} catch (const std::exception &e) {
    std::fprintf(stderr, "analyst failed: %s\n", e.what());
    std::_Exit(1);
}

} // namespace reach

int main(int argc, char **argv)
{
    const std::string arg = argc == 2 ? argv[1] : "";
    if (arg != "slow" && arg != "fixed") {
        std::fprintf(stderr, "usage: advert_reach slow|fixed\n");
        return 2;
    }
    reach::require(cudaFree(nullptr));
    using clock = std::chrono::steady_clock;
    const auto opened = clock::now();

    std::atomic<int> next{0};
    std::vector<uint64_t> scores(reach::campaigns);
    std::vector<std::thread> team;
    for (int i = 0; i < reach::analysts; ++i)
        team.emplace_back([&] { reach::analyst(next, scores, arg == "slow"); });
    for (auto &member : team)
        member.join();

    unsigned long long folded = 0;
    for (auto s : scores)
        folded = folded * 10007 + s;
    const double seconds = std::chrono::duration<double>(clock::now() - opened).count();
    std::printf("checksum %llu\nloop_s %.4f\n", folded, seconds);
}
