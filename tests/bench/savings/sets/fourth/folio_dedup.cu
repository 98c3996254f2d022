// Computes a MinHash sketch of every transcribed page in an archive's accession, and counts the
// bands that pages share, a sign of duplicates (circulars, forms, carbon copies).
#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

using u32 = std::uint32_t;
using u64 = std::uint64_t;

static constexpr int n_workers = 16;
static constexpr int n_volumes = 208;
static constexpr int min_pages = 200;
static constexpr int max_pages = 520;
static constexpr int page_chars = 2048;
static constexpr int shingle_chars = 7;
static constexpr int n_shingles = page_chars - shingle_chars + 1;
static constexpr int n_hashes = 128;
static constexpr int n_bands = 8;

static void ck(cudaError_t code)
{
    if (code != cudaSuccess) {
        std::fprintf(stderr, "folio_dedup: %s\n", cudaGetErrorString(code));
        std::_Exit(1);
    }
}

// One block to a page, one thread to a hash function.
__global__ void sketch_pages(const char *text, u32 *sketches)
{
    __shared__ u32 shingles[n_shingles];
    const char *page = text + size_t(blockIdx.x) * page_chars;
    for (int i = threadIdx.x; i < n_shingles; i += n_hashes) {
        u32 h = 2166136261u;
        for (int k = 0; k < shingle_chars; k++)
            h = (h ^ u32(page[i + k])) * 16777619u;
        shingles[i] = h;
    }
    __syncthreads();
    const u32 mul = (0x9E3779B9u * (2 * threadIdx.x + 1)) | 1u;
    const u32 add = 0x7F4A7C15u * (threadIdx.x + 3);
    u32 least = 0xFFFFFFFFu;
    for (int i = 0; i < n_shingles; i++)
        least = min(least, shingles[i] * mul + add);
    sketches[blockIdx.x * n_hashes + threadIdx.x] = least;
}

static u64 advance(u64 &state)
{
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return state >> 33;
}

static int transcribe(int volume, char *text)
{
    static const char letters[] = "eeettaaooinnsshrdlcumwfgypb     ";
    u64 shelf = 1851 + 977ull * volume;
    const int pages = min_pages + int(advance(shelf) % (max_pages - min_pages + 1));
    for (int p = 0; p < pages; p++) {
        const bool circular = advance(shelf) % 10 == 0;
        u64 hand = circular ? advance(shelf) % 500 : 1000 + u64(volume) * max_pages + p;
        char *page = text + size_t(p) * page_chars;
        for (int i = 0; i < page_chars; i++)
            page[i] = letters[advance(hand) >> 26];
        for (int slip = 0; slip < 3; slip++)
            page[advance(shelf) % page_chars] = '?';
    }
    return pages;
}

template <class Body> static void on_all_workers(Body body)
{
    std::vector<std::thread> helpers;
    for (int w = 1; w < n_workers; w++)
        helpers.emplace_back(body, w);
    body(0);
    for (auto &h : helpers)
        h.join();
}

int main(int argc, char **argv)
{
    const std::string how = argc == 2 ? argv[1] : "";
    if (how != "slow" && how != "fixed") {
        std::fprintf(stderr, "usage: folio_dedup slow|fixed\n");
        return 2;
    }
    const bool by_volume = how == "fixed";
    ck(cudaFree(0));
    const auto tic = std::chrono::steady_clock::now();

    constexpr size_t text_slot = size_t(max_pages) * page_chars;
    constexpr size_t sketch_slot = size_t(max_pages) * n_hashes;
    char *host_text, *gpu_text;
    u32 *host_sketch, *gpu_sketch;
    ck(cudaMallocHost(&host_text, n_workers * text_slot));
    ck(cudaMallocHost(&host_sketch, n_workers * sketch_slot * sizeof(u32)));
    ck(cudaMalloc(&gpu_text, n_workers * text_slot));
    ck(cudaMalloc(&gpu_sketch, n_workers * sketch_slot * sizeof(u32)));

    std::vector<std::vector<u64>> band_keys(n_volumes);
    std::atomic<int> next_volume{0};
    on_all_workers([&](int w) {
        char *text = host_text + w * text_slot;
        char *d_text = gpu_text + w * text_slot;
        u32 *sketch = host_sketch + w * sketch_slot;
        u32 *d_sketch = gpu_sketch + w * sketch_slot;
        const cudaStream_t s = cudaStreamPerThread;
        for (int v = next_volume++; v < n_volumes; v = next_volume++) {
            const int pages = transcribe(v, text);
            ck(cudaMemcpyAsync(d_text, text, size_t(pages) * page_chars, cudaMemcpyHostToDevice,
                               s));
            if (by_volume) {
                sketch_pages<<<pages, n_hashes, 0, s>>>(d_text, d_sketch);
            } else {
                for (int p = 0; p < pages; p++) {
                    sketch_pages<<<1, n_hashes, 0, s>>>(d_text + p * page_chars,
                                                        d_sketch + p * n_hashes);
                }
            }
            ck(cudaGetLastError());
            ck(cudaMemcpyAsync(sketch, d_sketch, sizeof(u32) * pages * n_hashes,
                               cudaMemcpyDeviceToHost, s));
            ck(cudaStreamSynchronize(s));

            std::vector<u64> keys(size_t(pages) * n_bands);
            for (int i = 0; i < pages * n_hashes; i++) {
                u64 &key = keys[i / (n_hashes / n_bands)];
                key = (key ^ sketch[i]) * 1099511628211ull;
            }
            band_keys[v] = std::move(keys);
        }
    });

    std::vector<u64> all;
    for (const auto &keys : band_keys)
        all.insert(all.end(), keys.begin(), keys.end());
    std::sort(all.begin(), all.end());
    u64 shared_bands = 0, fold = 0;
    for (size_t i = 0; i < all.size(); i++) {
        shared_bands += i > 0 && all[i] == all[i - 1];
        fold = fold * 3 + all[i];
    }

    ck(cudaFree(gpu_sketch));
    ck(cudaFree(gpu_text));
    ck(cudaFreeHost(host_sketch));
    ck(cudaFreeHost(host_text));
    const std::chrono::duration<double> toc = std::chrono::steady_clock::now() - tic;
    std::printf("checksum %llu\n", static_cast<unsigned long long>(fold + shared_bands));
    std::printf("loop_s %.4f\n", toc.count());
    return 0;
}
