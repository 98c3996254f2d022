// Values homes for the local property tax from comparable sales in the same district.
// Six valuers take streets from one shared work list.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cub/block/block_reduce.cuh>
#include <future>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace rates
{

constexpr int valuers = 6;
constexpr int districts = 64;
constexpr int sales_per_district = 32768;
constexpr int streets = 540;
constexpr int homes_per_street = 384;
constexpr int block_size = 256;

struct alignas(16) property {
    short east, north;
    int floor_area;
    int built;
    int price;
};

constexpr size_t register_bytes = sizeof(property) * districts * sales_per_district;
constexpr size_t street_bytes = sizeof(property) * homes_per_street;

void require(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

// One block values one home. Close and similar sales weigh the most.
__global__ void value_homes(const property *sales, int district, property *homes)
{
    using reducer = cub::BlockReduce<long long, block_size>;
    __shared__ reducer::TempStorage price_space, weight_space;
    const property home = homes[blockIdx.x];
    const property *local = sales + district * sales_per_district;
    long long prices = 0, weights = 0;
    for (int i = threadIdx.x; i < sales_per_district; i += block_size) {
        const property sale = local[i];
        int gap = abs(sale.east - home.east) + abs(sale.north - home.north) +
                  6 * abs(sale.floor_area - home.floor_area) + 3 * abs(sale.built - home.built);
        int weight = max(900 - gap, 0);
        prices += static_cast<long long>(weight) * sale.price;
        weights += weight;
    }
    prices = reducer(price_space).Sum(prices);
    weights = reducer(weight_space).Sum(weights);
    if (threadIdx.x == 0)
        homes[blockIdx.x].price = weights ? int(prices / weights) : 0;
}

property make_property(std::mt19937_64 &rng)
{
    const unsigned long long bits = rng();
    property p;
    p.east = bits & 2047;
    p.north = (bits >> 11) & 2047;
    p.floor_area = 40 + ((bits >> 22) & 127);
    p.built = 1895 + ((bits >> 29) & 127);
    p.price = p.floor_area * (1800 + p.east / 2) + int((bits >> 36) & 32767);
    return p;
}

int tax_band(int price)
{
    int band = 0;
    for (int limit : {120000, 160000, 200000, 240000, 290000, 340000, 400000}) {
        band += price > limit;
    }
    return band;
}

long long valuer(const property *sales, std::atomic<int> &next_street, bool resident)
{
    cudaStream_t stream;
    property *dev_sales, *dev_homes, *homes;
    require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    require(cudaMalloc(&dev_sales, register_bytes));
    require(cudaMalloc(&dev_homes, street_bytes));
    require(cudaMallocHost(&homes, street_bytes));
    if (resident) {
        require(cudaMemcpyAsync(dev_sales, sales, register_bytes, cudaMemcpyHostToDevice, stream));
    }

    long long roll = 0;
    for (int street = next_street++; street < streets; street = next_street++) {
        std::mt19937_64 rng(5000 + street);
        for (int h = 0; h < homes_per_street; ++h)
            homes[h] = make_property(rng);
        if (!resident) {
            require(
                cudaMemcpyAsync(dev_sales, sales, register_bytes, cudaMemcpyHostToDevice, stream));
        }
        require(cudaMemcpyAsync(dev_homes, homes, street_bytes, cudaMemcpyHostToDevice, stream));
        value_homes<<<homes_per_street, block_size, 0, stream>>>(dev_sales, street % districts,
                                                                 dev_homes);
        require(cudaGetLastError());
        require(cudaMemcpyAsync(homes, dev_homes, street_bytes, cudaMemcpyDeviceToHost, stream));
        require(cudaStreamSynchronize(stream));
        for (int h = 0; h < homes_per_street; ++h) {
            roll += homes[h].price + (street + 1LL) * tax_band(homes[h].price);
        }
    }

    require(cudaFree(dev_homes));
    require(cudaFree(dev_sales));
    require(cudaFreeHost(homes));
    require(cudaStreamDestroy(stream));
    return roll;
}

} // namespace rates

int main(int argc, char **argv)
try {
    using namespace rates;
    const std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed")
        throw std::runtime_error("expected slow or fixed");
    require(cudaFree(nullptr));
    const auto began = std::chrono::steady_clock::now();

    property *sales;
    require(cudaMallocHost(&sales, register_bytes));
    std::mt19937_64 rng(1991);
    for (int i = 0; i < districts * sales_per_district; ++i)
        sales[i] = make_property(rng);

    std::atomic<int> next_street{0};
    std::vector<std::future<long long>> jobs;
    for (int v = 0; v < valuers; ++v) {
        jobs.push_back(
            std::async(std::launch::async, valuer, sales, std::ref(next_street), mode == "fixed"));
    }
    long long roll = 0;
    for (auto &job : jobs)
        roll += job.get();
    require(cudaFreeHost(sales));

    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began;
    std::cout << "checksum " << roll << "\nloop_s " << spent.count() << "\n";
    return 0;
} catch (const std::exception &error) {
    std::cerr << "rates_valuation: " << error.what() << "\n";
    return 1;
}
