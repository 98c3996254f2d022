// Answers ORDER BY ... LIMIT queries over a table of products held in columns.
// Each query ranks the rows by its own mix of price, rating and age.
#include <cub/device/device_radix_sort.cuh>
#include <thrust/copy.h>
#include <thrust/device_vector.h>

#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace db
{

constexpr int row_count = 1 << 21;
constexpr int query_count = 280;
constexpr int page_size = 100;

void throw_on(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

template <typename T> T *raw(thrust::device_vector<T> &column)
{
    return thrust::raw_pointer_cast(column.data());
}

struct query {
    uint32_t price_weight, rating_weight, age_weight;
};

// A low key is a good match.
__global__ void sort_keys(query q, const uint32_t *price, const uint32_t *rating,
                          const uint32_t *age, uint32_t *key, uint32_t *row_id)
{
    const uint32_t row = blockIdx.x * blockDim.x + threadIdx.x;
    key[row] = q.price_weight * price[row] + q.rating_weight * (500 - rating[row]) +
               q.age_weight * age[row];
    row_id[row] = row;
}

std::vector<uint32_t> random_column(uint32_t seed, uint32_t bound)
{
    std::minstd_rand engine(seed);
    std::vector<uint32_t> values(row_count);
    for (auto &value : values)
        value = static_cast<uint32_t>(engine()) % bound;
    return values;
}

uint64_t serve(bool slow)
{
    const auto prices = random_column(11, 90000);
    thrust::device_vector<uint32_t> price(prices);
    thrust::device_vector<uint32_t> rating(random_column(2027, 501));
    thrust::device_vector<uint32_t> age(random_column(90001, 3650));
    thrust::device_vector<uint32_t> key(row_count), sorted_key(row_count);
    thrust::device_vector<uint32_t> row_id(row_count), ranked(row_count);

    size_t scratch_bytes = 0;
    throw_on(cub::DeviceRadixSort::SortPairs(nullptr, scratch_bytes, raw(key), raw(sorted_key),
                                             raw(row_id), raw(ranked), row_count));
    thrust::device_vector<char> scratch(scratch_bytes);

    std::mt19937 clients(5432);
    auto weight = [&](uint32_t most) { return 1 + static_cast<uint32_t>(clients() % most); };
    std::vector<uint32_t> page(page_size);
    uint64_t digest = 0;
    for (int n = 0; n < query_count; ++n) {
        const query q{weight(20), weight(2000), weight(300)};
        sort_keys<<<row_count / 256, 256>>>(q, raw(price), raw(rating), raw(age), raw(key),
                                            raw(row_id));
        throw_on(cudaGetLastError());
        throw_on(cub::DeviceRadixSort::SortPairs(raw(scratch), scratch_bytes, raw(key),
                                                 raw(sorted_key), raw(row_id), raw(ranked),
                                                 row_count));
        if (slow) {
            for (int i = 0; i < page_size; ++i)
                page[i] = ranked[i];
        } else {
            thrust::copy_n(ranked.begin(), page_size, page.begin());
        }
        for (uint32_t row : page)
            digest = digest * 257 + row + prices[row];
    }
    return digest;
}

} // namespace db

int main(int argc, char **argv)
{
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::cerr << "usage: order_by_limit slow|fixed\n";
        return 2;
    }
    try {
        db::throw_on(cudaFree(nullptr));
        const auto from = std::chrono::steady_clock::now();
        const uint64_t digest = db::serve(mode == "slow");
        const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - from;
        std::cout << "checksum " << digest << "\nloop_s " << spent.count() << '\n';
    } catch (const std::exception &error) {
        std::cerr << "query failed: " << error.what() << '\n';
        return 1;
    }
    return 0;
}
