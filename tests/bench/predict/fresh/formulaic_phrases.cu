// Measures formulaic language in a corpus of n tokens: for each phrase length, the number of
// distinct phrases, and for each position the longest phrase starting there that recurs.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace corpus
{

constexpr int vocabulary = 50000;
constexpr int longest_phrase = 96;
constexpr int min_frequency = 3;

void require(cudaError_t e)
{
    if (e != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(e));
}

struct xorshift {
    uint64_t s;
    uint32_t operator()()
    {
        s ^= s << 13;
        s ^= s >> 7;
        s ^= s << 17;
        return uint32_t(s >> 32);
    }
};

// Zipfian running text, interleaved with quotations from a stock of set phrases.
std::vector<uint32_t> compose(size_t n)
{
    xorshift next{0x19490101cafeULL};
    auto word = [&] { return uint32_t(std::pow(float(vocabulary), next() / 4294967296.0f)); };
    std::vector<uint32_t> stock(4000 * 128);
    for (auto &w : stock)
        w = word();
    std::vector<uint32_t> text;
    text.reserve(n);
    while (text.size() < n) {
        if (next() % 80 == 0) {
            size_t from = (next() % 4000) * 128;
            size_t length = std::min<size_t>(3 + next() % 110, n - text.size());
            text.insert(text.end(), stock.begin() + from, stock.begin() + from + length);
        } else {
            text.push_back(word());
        }
    }
    return text;
}

// A phrase is identified by the type of its prefix and by its last word.
__global__ void extend(const uint32_t *text, const uint32_t *type, uint64_t *key, int *where,
                       int count, int length)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    key[i] = uint64_t(type[i]) << 16 | text[i + length - 1];
    where[i] = i;
}

__global__ void mark_new_types(const uint64_t *key, uint32_t *flag, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        flag[i] = i == 0 || key[i] != key[i - 1];
}

__global__ void relabel(const uint32_t *rank, const int *where, uint32_t *type, uint8_t *reach,
                        int count, int length)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    uint32_t mine = rank[i];
    int seen = 0;
    for (int j = max(0, i - min_frequency + 1); j < min(count, i + min_frequency); ++j)
        seen += rank[j] == mine;
    type[where[i]] = mine;
    if (seen >= min_frequency)
        reach[where[i]] = length;
}

template <class T> T *raw(thrust::device_vector<T> &v)
{
    return thrust::raw_pointer_cast(v.data());
}

uint64_t analyse(int n)
{
    const std::vector<uint32_t> words = compose(n);
    thrust::device_vector<uint32_t> text(words.begin(), words.end()), type(n, 0), rank(n);
    thrust::device_vector<uint64_t> key(n);
    thrust::device_vector<int> where(n);
    thrust::device_vector<uint8_t> reach(n, 0);

    uint64_t total = 0;
    for (int length = 1; length <= longest_phrase; ++length) {
        const int count = n - length + 1, blocks = (count + 255) / 256;
        extend<<<blocks, 256>>>(raw(text), raw(type), raw(key), raw(where), count, length);
        thrust::sort_by_key(key.begin(), key.begin() + count, where.begin());
        mark_new_types<<<blocks, 256>>>(raw(key), raw(rank), count);
        thrust::inclusive_scan(rank.begin(), rank.begin() + count, rank.begin());
        relabel<<<blocks, 256>>>(raw(rank), raw(where), raw(type), raw(reach), count, length);
        require(cudaGetLastError());
        const uint32_t distinct = rank[count - 1];
        total += distinct;
    }

    std::vector<uint8_t> result(n);
    thrust::copy(reach.begin(), reach.end(), result.begin());
    for (int i = 0; i < n; i += std::max<int>(1, result[i]))
        if (result[i] >= 4)
            total += result[i];
    return total;
}

} // namespace corpus

int main(int argc, char **argv)
try {
    const int n = argc > 1 ? std::stoi(argv[1]) : 0;
    if (n < 100)
        throw std::invalid_argument("give the number of tokens, at least 100");
    corpus::require(cudaFree(0));
    using clock = std::chrono::steady_clock;
    const auto t0 = clock::now();
    const uint64_t total = corpus::analyse(n);
    const double seconds = std::chrono::duration<double>(clock::now() - t0).count();
    std::printf("checksum %llu\nloop_s %.6f\n", (unsigned long long)total, seconds);
    return 0;
} catch (const std::exception &e) {
    std::fprintf(stderr, "formulaic_phrases: %s\n", e.what());
    return 1;
}
