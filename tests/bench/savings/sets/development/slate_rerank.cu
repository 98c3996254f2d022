// Re-ranking service: a pool of workers picks a relevant but diverse slate per request.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#include <cuda_runtime.h>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t err_ = (call);                                                                 \
        if (err_ != cudaSuccess) {                                                                 \
            std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err_));     \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

namespace
{

constexpr int kItems = 100000, kDim = 64, kCandidates = 256, kSlate = 100;
constexpr int kWorkers = 8, kRequests = 1100;

__host__ __device__ inline uint32_t mix(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

__global__ void InitEmbeddings(int *table)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < kItems * kDim)
        table[i] = int(mix(i) % 31) - 15;
}

// Greedy maximal marginal relevance, one thread per candidate.
__global__ void Rerank(const int *table, const int *ids, const int *relevance, int *slate)
{
    __shared__ int keys[kCandidates];
    __shared__ int chosen[kDim];
    const int t = threadIdx.x;
    const int *mine = table + ids[t] * kDim;
    int penalty = 0;
    bool taken = false;
    for (int slot = 0; slot < kSlate; ++slot) {
        keys[t] = taken ? -1 : (20000 + relevance[t] - penalty) * kCandidates + t;
        __syncthreads();
        for (int half = kCandidates / 2; half > 0; half /= 2) {
            if (t < half)
                keys[t] = max(keys[t], keys[t + half]);
            __syncthreads();
        }
        const int winner = keys[0] % kCandidates;
        if (t == winner) {
            taken = true;
            slate[slot] = ids[t];
        }
        if (t < kDim)
            chosen[t] = table[ids[winner] * kDim + t];
        __syncthreads();
        int dot = 0;
        for (int d = 0; d < kDim; d += 4) {
            const int4 e = *reinterpret_cast<const int4 *>(mine + d);
            dot +=
                e.x * chosen[d] + e.y * chosen[d + 1] + e.z * chosen[d + 2] + e.w * chosen[d + 3];
        }
        penalty = max(penalty, dot);
    }
}

uint64_t Serve(const int *table, std::atomic<int> &next, bool own_stream)
{
    cudaStream_t stream = nullptr;
    if (own_stream)
        CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    constexpr size_t kBytes = kCandidates * sizeof(int);
    int *d_ids, *d_rel, *d_slate;
    CUDA_OK(cudaMalloc(&d_ids, kBytes));
    CUDA_OK(cudaMalloc(&d_rel, kBytes));
    CUDA_OK(cudaMalloc(&d_slate, kSlate * sizeof(int)));
    std::vector<int> ids(kCandidates), rel(kCandidates), slate(kSlate);
    uint64_t digest = 0;
    for (int request = next++; request < kRequests; request = next++) {
        for (int c = 0; c < kCandidates; ++c) {
            ids[c] = mix(request * kCandidates + c) % kItems;
            rel[c] = mix(ids[c] ^ mix(request)) % 3000;
        }
        CUDA_OK(cudaMemcpyAsync(d_ids, ids.data(), kBytes, cudaMemcpyHostToDevice, stream));
        CUDA_OK(cudaMemcpyAsync(d_rel, rel.data(), kBytes, cudaMemcpyHostToDevice, stream));
        Rerank<<<1, kCandidates, 0, stream>>>(table, d_ids, d_rel, d_slate);
        CUDA_OK(cudaStreamSynchronize(stream));
        CUDA_OK(cudaMemcpyAsync(slate.data(), d_slate, kSlate * 4, cudaMemcpyDeviceToHost, stream));
        CUDA_OK(cudaStreamSynchronize(stream));
        for (int s = 0; s < kSlate; ++s)
            digest += uint64_t(slate[s]) * (s + 1);
    }
    for (int *p : {d_ids, d_rel, d_slate})
        CUDA_OK(cudaFree(p));
    if (own_stream)
        CUDA_OK(cudaStreamDestroy(stream));
    return digest;
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 2 || (std::strcmp(argv[1], "slow") && std::strcmp(argv[1], "fixed"))) {
        std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    const bool fixed = std::strcmp(argv[1], "fixed") == 0;
    CUDA_OK(cudaFree(0));
    const auto started = std::chrono::steady_clock::now();

    int *table;
    CUDA_OK(cudaMalloc(&table, sizeof(int) * kItems * kDim));
    InitEmbeddings<<<(kItems * kDim + 255) / 256, 256>>>(table);
    CUDA_OK(cudaDeviceSynchronize());
    std::atomic<int> next{0};
    std::atomic<uint64_t> total{0};
    std::vector<std::thread> pool;
    for (int w = 0; w < kWorkers; ++w)
        pool.emplace_back([&] { total += Serve(table, next, fixed); });
    for (auto &worker : pool)
        worker.join();
    CUDA_OK(cudaFree(table));
    const uint64_t checksum = total;

    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
    std::printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)checksum, took.count());
    return 0;
}
