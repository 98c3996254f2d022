// Fingerprints body camera clips as they enter an evidence store.
// Every page gets a keyed digest. The digests are chained into one seal for each dock.
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <string>
#include <thread>

using u32 = uint32_t;
using u64 = unsigned long long;

static constexpr int DOCKS = 10;
static constexpr int CLIPS_PER_DOCK = 17;
static constexpr int PAGE_WORDS = 128;
static constexpr int MAX_PAGES = 4096;
static constexpr size_t PAGE_BYTES = PAGE_WORDS * sizeof(u64);

#define must(op) must_succeed((op), #op)
static void must_succeed(cudaError_t code, const char *op)
{
    if (code) {
        fprintf(stderr, "%s -> %s\n", op, cudaGetErrorString(code));
        std::_Exit(3);
    }
}

__host__ __device__ inline u64 rol(u64 v, int n)
{
    return (v << n) | (v >> (64 - n));
}

struct Mixer {
    u64 a, b, c, d;

    __host__ __device__ explicit Mixer(u64 key)
        : a(key), b(~key), c(0x243f6a8885a308d3ull), d(0x13198a2e03707344ull)
    {
    }

    __host__ __device__ void absorb(u64 word)
    {
        d ^= word;
        for (int round = 0; round < 4; round++) {
            a += b;
            c += d;
            b = rol(b, 19) ^ c;
            d = rol(d, 43) ^ a;
            a = rol(a, 32);
        }
        a ^= word;
    }

    __host__ __device__ u64 finish()
    {
        absorb(0xff);
        return a ^ b ^ c ^ d;
    }
};

__global__ void digest_pages(const u64 *clip, int pages, u64 key, u64 *digests)
{
    int page = blockIdx.x * blockDim.x + threadIdx.x;
    if (page >= pages)
        return;
    Mixer m(key + page);
    for (int w = 0; w < PAGE_WORDS; w++)
        m.absorb(clip[page * PAGE_WORDS + w]);
    digests[page] = m.finish();
}

struct Dock {
    int number = 0;
    bool reuse_staging = false;
    u64 seal = 0;

    // Stands in for the camera link.
    void receive(u64 *into, int pages, u32 clip) const
    {
        u64 x = 0x9e3779b97f4a7c15ull * (number * 1000 + clip + 1);
        for (int w = 0; w < pages * PAGE_WORDS; w++) {
            x ^= x << 13;
            x ^= x >> 7;
            x ^= x << 17;
            into[w] = x;
        }
    }

    void drain()
    {
        cudaStream_t lane;
        u64 *gpu_clip, *gpu_digests, *digests;
        u64 *staging = nullptr;
        must(cudaStreamCreateWithFlags(&lane, cudaStreamNonBlocking));
        must(cudaMalloc(&gpu_clip, MAX_PAGES * PAGE_BYTES));
        must(cudaMalloc(&gpu_digests, MAX_PAGES * sizeof(u64)));
        must(cudaHostAlloc(&digests, MAX_PAGES * sizeof(u64), cudaHostAllocDefault));
        if (reuse_staging)
            must(cudaHostAlloc(&staging, MAX_PAGES * PAGE_BYTES, cudaHostAllocDefault));

        Mixer chain(number);
        for (u32 clip = 0; clip < CLIPS_PER_DOCK; clip++) {
            int pages = MAX_PAGES - (clip * 131 + number * 57) % 700;
            size_t bytes = pages * PAGE_BYTES;
            if (!reuse_staging)
                must(cudaHostAlloc(&staging, bytes, cudaHostAllocDefault));
            receive(staging, pages, clip);

            must(cudaMemcpyAsync(gpu_clip, staging, bytes, cudaMemcpyHostToDevice, lane));
            u64 key = u64(number) << 48 | u64(clip) << 24;
            digest_pages<<<(pages + 63) / 64, 64, 0, lane>>>(gpu_clip, pages, key, gpu_digests);
            must(cudaGetLastError());
            must(cudaMemcpyAsync(digests, gpu_digests, pages * sizeof(u64), cudaMemcpyDeviceToHost,
                                 lane));
            must(cudaStreamSynchronize(lane));
            if (!reuse_staging)
                must(cudaFreeHost(staging));

            chain.absorb(pages);
            for (int p = 0; p < pages; p++)
                chain.absorb(digests[p]);
        }
        seal = chain.finish();

        if (reuse_staging)
            must(cudaFreeHost(staging));
        must(cudaFreeHost(digests));
        must(cudaFree(gpu_digests));
        must(cudaFree(gpu_clip));
        must(cudaStreamDestroy(lane));
    }
};

int main(int argc, char **argv)
{
    std::string arg = argc == 2 ? argv[1] : "";
    if (arg != "slow" && arg != "fixed") {
        fprintf(stderr, "evidence_seals slow|fixed\n");
        return 2;
    }
    must(cudaFree(0));
    using clk = std::chrono::steady_clock;
    auto from = clk::now();

    std::array<Dock, DOCKS> docks;
    std::array<std::thread, DOCKS> threads;
    for (int i = 0; i < DOCKS; i++) {
        docks[i].number = i;
        docks[i].reuse_staging = arg == "fixed";
        threads[i] = std::thread([&docks, i] { docks[i].drain(); });
    }
    Mixer day(0);
    for (int i = 0; i < DOCKS; i++) {
        threads[i].join();
        day.absorb(docks[i].seal);
    }

    double seconds = std::chrono::duration<double>(clk::now() - from).count();
    printf("checksum %llu\n", day.finish());
    printf("loop_s %.4f\n", seconds);
}
