// Builds the word index of each book on a publisher's backlist.
// A run of pages with the same word counts as one page range.
#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

constexpr int page_bits = 11;
constexpr int words_per_page = 512;
constexpr int most_pages = 2000;
constexpr int titles = 620;
constexpr int indexers = 10;

static void insist(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    std::cerr << "backlist_index: " << cudaGetErrorString(status) << '\n';
    std::exit(1);
}

// Lends blocks and keeps them for the next call.
class scratch_shelf
{
    struct block {
        char *at;
        std::ptrdiff_t size;
        bool lent;
    };
    std::vector<block> blocks;

  public:
    using value_type = char;

    char *allocate(std::ptrdiff_t size)
    {
        for (auto &b : blocks) {
            if (!b.lent && b.size >= size) {
                b.lent = true;
                return b.at;
            }
        }
        block fresh{nullptr, 2 * size, true};
        insist(cudaMalloc(&fresh.at, fresh.size));
        blocks.push_back(fresh);
        return fresh.at;
    }
    void deallocate(char *at, size_t)
    {
        for (auto &b : blocks)
            if (b.at == at)
                b.lent = false;
    }
    ~scratch_shelf()
    {
        for (auto &b : blocks)
            insist(cudaFree(b.at));
    }
};

// A posting is a word number and a page. Low word numbers are the most common.
__global__ void set_text(uint32_t *postings, uint32_t title)
{
    uint32_t i = blockIdx.x * words_per_page + threadIdx.x;
    uint32_t h = i * 0x9e3779b9u + title * 0x7f4a7c15u;
    h = (h ^ h >> 16) * 0x21f0aaadu;
    h = (h ^ h >> 15) * 0x735a2d97u;
    uint32_t word = (h & 0x1ffff) >> (h >> 24) % 14;
    postings[i] = word << page_bits | blockIdx.x;
}

__global__ void count_entries(const uint32_t *sorted, uint2 *size)
{
    uint32_t i = blockIdx.x * words_per_page + threadIdx.x;
    uint32_t here = sorted[i], before = i ? sorted[i - 1] : 0;
    bool indexed = here >> page_bits >= 300; // Skip the stop words.
    bool headword = indexed && here >> page_bits != before >> page_bits;
    int heads = __syncthreads_count(headword);
    int ranges = __syncthreads_count(headword || (indexed && here - before > 1));
    if (threadIdx.x == 0) {
        atomicAdd(&size->x, heads);
        atomicAdd(&size->y, ranges);
    }
}

int main(int argc, char **argv)
{
    const std::string edition = argc == 2 ? argv[1] : "";
    if (edition != "slow" && edition != "fixed") {
        std::cerr << "usage: backlist_index slow|fixed\n";
        return 2;
    }
    const bool slow = edition == "slow";
    insist(cudaFree(0));
    const auto outset = std::chrono::steady_clock::now();

    std::vector<uint2> sizes(titles);
    std::atomic<int> queue{0};
    auto indexer = [&] {
        scratch_shelf shelf;
        cudaStream_t stream;
        uint32_t *postings;
        uint2 *size;
        insist(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        insist(cudaMalloc(&postings, sizeof(uint32_t) * most_pages * words_per_page));
        insist(cudaMalloc(&size, sizeof(uint2)));
        for (int title; (title = queue++) < titles;) {
            const int pages = most_pages - title * 53 % 800;
            uint32_t *end = postings + pages * words_per_page;
            insist(cudaMemsetAsync(size, 0, sizeof(uint2), stream));
            set_text<<<pages, words_per_page, 0, stream>>>(postings, title);
            if (slow) {
                thrust::sort(thrust::cuda::par.on(stream), postings, end);
            } else {
                thrust::sort(thrust::cuda::par(shelf).on(stream), postings, end);
            }
            count_entries<<<pages, words_per_page, 0, stream>>>(postings, size);
            insist(cudaGetLastError());
            insist(cudaMemcpyAsync(&sizes[title], size, sizeof(uint2), cudaMemcpyDefault, stream));
            insist(cudaStreamSynchronize(stream));
        }
        insist(cudaFree(size));
        insist(cudaFree(postings));
        insist(cudaStreamDestroy(stream));
    };
    std::vector<std::thread> office;
    for (int i = 0; i < indexers; ++i)
        office.emplace_back(indexer);
    for (auto &t : office)
        t.join();

    uint64_t extent = 0;
    for (uint2 s : sizes)
        extent = extent * 524287 + s.x * 12ull + s.y * 5ull;
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - outset;
    std::cout << "checksum " << extent << "\nloop_s " << taken.count() << '\n';
}
