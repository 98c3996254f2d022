// "Bought together" recommendations: counts product pairs over n till receipts and picks, for
// every product, the companion with the highest lift.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>
#include <vector>

namespace shop
{

constexpr uint32_t catalogue_size = 40000;
constexpr uint32_t max_lines = 9;
constexpr uint32_t min_support = 8;

void require(cudaError_t e)
{
    if (e != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(e));
}

template <class T> T *raw(thrust::device_vector<T> &v)
{
    return thrust::raw_pointer_cast(v.data());
}

struct Receipts {
    std::vector<uint32_t> first_line;
    std::vector<uint16_t> sku;
};

// Low product numbers sell best, and about half of a basket comes from one shelf.
Receipts make_receipts(uint32_t n)
{
    Receipts r;
    r.first_line.reserve(n + 1);
    r.sku.resize(size_t(n) * 5 + n / 16 + 4096);
    uint64_t state = 20240611;
    auto next = [&] { return state = state * 6364136223846793005ull + 1442695040888963407ull; };
    auto popular = [](uint64_t u) { return uint32_t((u * u * catalogue_size) >> 32); };
    uint32_t used = 0;
    for (uint32_t b = 0; b < n; ++b) {
        if (used + max_lines > r.sku.size())
            r.sku.resize(r.sku.size() + 65536);
        uint64_t head = next();
        uint32_t shelf = popular(head >> 48) & ~31u;
        r.first_line.push_back(used);
        uint32_t lines = 1 + ((((head >> 32) & 0xffff) * max_lines) >> 16);
        for (uint32_t i = 0; i < lines; ++i) {
            uint64_t x = next();
            uint32_t nearby = shelf + ((x >> 40) & 31), anywhere = popular(x >> 48);
            uint32_t pick = -uint32_t((x >> 47) & 1);
            r.sku[used++] = uint16_t((nearby & pick) | (anywhere & ~pick));
        }
    }
    r.first_line.push_back(used);
    r.sku.resize(used);
    return r;
}

__global__ void tally_baskets(const uint32_t *first, const uint16_t *sku, uint32_t n,
                              uint32_t *sold, uint32_t *pair_count)
{
    uint32_t b = blockIdx.x * blockDim.x + threadIdx.x;
    if (b >= n)
        return;
    uint32_t lo = first[b], hi = first[b + 1];
    for (uint32_t i = lo; i < hi; ++i)
        atomicAdd(sold + sku[i], 1u);
    pair_count[b] = (hi - lo) * (hi - lo - 1) / 2;
}

__global__ void emit_pairs(const uint32_t *first, const uint16_t *sku, const uint32_t *offset,
                           uint32_t n, uint32_t *pairs)
{
    uint32_t b = blockIdx.x * blockDim.x + threadIdx.x;
    if (b >= n)
        return;
    uint32_t out = offset[b], hi = first[b + 1];
    for (uint32_t i = first[b]; i < hi; ++i) {
        for (uint32_t j = i + 1; j < hi; ++j) {
            uint32_t p = sku[i], q = sku[j];
            pairs[out++] = min(p, q) << 16 | max(p, q);
        }
    }
}

__global__ void best_companion(const uint32_t *pair, const uint32_t *together, size_t distinct,
                               const uint32_t *sold, float baskets, unsigned long long *best)
{
    size_t stride = size_t(gridDim.x) * blockDim.x;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < distinct; i += stride) {
        if (together[i] < min_support)
            continue;
        uint32_t p = pair[i] >> 16, q = pair[i] & 0xffff;
        if (p == q)
            continue;
        float lift = together[i] * baskets / (float(sold[p]) * float(sold[q]));
        unsigned long long rank = (unsigned long long)__float_as_uint(lift) << 32;
        atomicMax(best + p, rank | q);
        atomicMax(best + q, rank | p);
    }
}

uint64_t recommend(uint32_t n)
{
    Receipts receipts = make_receipts(n);
    thrust::device_vector<uint32_t> first(receipts.first_line);
    thrust::device_vector<uint16_t> sku(receipts.sku);
    thrust::device_vector<uint32_t> sold(catalogue_size), offset(n + 1);
    uint32_t blocks = (n + 255) / 256;
    tally_baskets<<<blocks, 256>>>(raw(first), raw(sku), n, raw(sold), raw(offset));
    require(cudaGetLastError());
    thrust::exclusive_scan(offset.begin(), offset.end(), offset.begin());

    uint32_t total = offset.back();
    thrust::device_vector<uint32_t> pairs(total);
    emit_pairs<<<blocks, 256>>>(raw(first), raw(sku), raw(offset), n, raw(pairs));
    require(cudaGetLastError());
    thrust::sort(pairs.begin(), pairs.end());
    size_t distinct = thrust::unique_count(pairs.begin(), pairs.end());
    thrust::device_vector<uint32_t> pair(distinct), together(distinct);
    thrust::reduce_by_key(pairs.begin(), pairs.end(), thrust::make_constant_iterator(1u),
                          pair.begin(), together.begin());

    thrust::device_vector<unsigned long long> best(catalogue_size);
    best_companion<<<2048, 256>>>(raw(pair), raw(together), distinct, raw(sold), n, raw(best));
    require(cudaGetLastError());
    std::vector<unsigned long long> table(catalogue_size);
    thrust::copy(best.begin(), best.end(), table.begin());
    uint64_t digest = distinct;
    for (auto entry : table)
        digest = digest * 31 + (entry & 0xffff);
    return digest;
}

} // namespace shop

int main(int argc, char **argv)
try {
    long n = argc > 1 ? std::stol(argv[1]) : 200000;
    if (n < 100 || n > 50000000)
        throw std::runtime_error("receipts must be 100..50000000");
    shop::require(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();
    unsigned long long digest = shop::recommend(uint32_t(n));
    double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count();
    std::printf("checksum %llu\nloop_s %.6f\n", digest, seconds);
} catch (const std::exception &e) {
    std::fprintf(stderr, "basket_affinity: %s\n", e.what());
    return 1;
}
