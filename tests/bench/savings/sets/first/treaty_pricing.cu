// Prices excess-of-loss reinsurance treaties against simulated catastrophe years and ranks them
// by expected ceded loss for each quarterly view of claims inflation.
#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

using Money = unsigned long long;

struct Treaty {
    std::uint32_t region, attachment, limit, aggregate_limit;
};

constexpr int treaty_count = 4000;
constexpr int quarters = 8;
constexpr int simulated_years = 32768;
constexpr int events_per_year = 48;

static void verify(cudaError_t code)
{
    if (code != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(code));
}

__device__ std::uint32_t event_loss(std::uint32_t region, std::uint32_t event)
{
    std::uint32_t h = event * 0x9e3779b1u + region * 0x85ebca77u;
    h = (h ^ (h >> 15)) * 0x2c1b3c6du;
    h = (h ^ (h >> 12)) * 0x297a2d39u;
    return (100 + (h & 255)) << min(__clz(h), 11);
}

__global__ void cede_losses(const Treaty *book, std::uint32_t inflation, Money *ceded)
{
    const Treaty treaty = book[blockIdx.x];
    Money total = 0;
    for (int year = threadIdx.x; year < simulated_years; year += blockDim.x) {
        std::uint32_t annual = 0;
        for (int e = 0; e < events_per_year; ++e) {
            std::uint32_t loss = event_loss(treaty.region, year * events_per_year + e);
            loss = loss * inflation / 1024;
            if (loss > treaty.attachment)
                annual += min(loss - treaty.attachment, treaty.limit);
        }
        total += min(annual, treaty.aggregate_limit);
    }
    for (int gap = 16; gap > 0; gap /= 2)
        total += __shfl_down_sync(0xffffffffu, total, gap);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&ceded[blockIdx.x], total);
}

class PricingRun
{
  public:
    explicit PricingRun(bool slow) : slow_(slow), book_(treaty_count)
    {
        std::mt19937 draw(1906);
        for (Treaty &t : book_) {
            t.region = draw() % 300;
            t.attachment = 2000 + draw() % 30000;
            t.limit = 10000 + draw() % 90000;
            t.aggregate_limit = t.limit * (1 + draw() % 3);
        }
        verify(cudaMalloc(&device_book_, treaty_count * sizeof(Treaty)));
        verify(cudaMalloc(&device_ceded_, treaty_count * sizeof(Money)));
        verify(cudaMemcpy(device_book_, book_.data(), treaty_count * sizeof(Treaty),
                          cudaMemcpyHostToDevice));
    }

    Money price_quarter(int quarter)
    {
        verify(cudaMemset(device_ceded_, 0, treaty_count * sizeof(Money)));
        cede_losses<<<treaty_count, 256>>>(device_book_, 1024 + 13 * quarter, device_ceded_);
        verify(cudaGetLastError());

        std::vector<Money> ceded(treaty_count);
        if (slow_) {
            for (int t = 0; t < treaty_count; ++t)
                ceded[t] = ceded_loss_of(t);
        } else {
            verify(cudaMemcpy(ceded.data(), device_ceded_, treaty_count * sizeof(Money),
                              cudaMemcpyDeviceToHost));
        }
        Money premium = 0;
        for (int t = 0; t < treaty_count; ++t) {
            premium += std::max<Money>(ceded[t] * 135 / 100 / simulated_years, book_[t].limit / 50);
        }

        thrust::sort(thrust::device, device_ceded_, device_ceded_ + treaty_count);
        Money peak[20];
        verify(cudaMemcpy(peak, device_ceded_ + treaty_count - 20, sizeof peak,
                          cudaMemcpyDeviceToHost));
        for (Money loss : peak)
            premium += loss / simulated_years / 10;
        return premium;
    }

    void close()
    {
        verify(cudaFree(device_book_));
        verify(cudaFree(device_ceded_));
    }

  private:
    Money ceded_loss_of(int treaty) const
    {
        Money value;
        verify(cudaMemcpy(&value, device_ceded_ + treaty, sizeof value, cudaMemcpyDeviceToHost));
        return value;
    }

    bool slow_;
    std::vector<Treaty> book_;
    Treaty *device_book_ = nullptr;
    Money *device_ceded_ = nullptr;
};

int main(int argc, char **argv)
try {
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed")
        throw std::invalid_argument("expected slow or fixed");
    verify(cudaFree(0));
    const auto opened = std::chrono::steady_clock::now();

    PricingRun run(form == "slow");
    Money checksum = 0;
    for (int q = 0; q < quarters; ++q)
        checksum = checksum * 10007 + run.price_quarter(q);
    run.close();

    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - opened;
    std::cout << "checksum " << checksum << "\nloop_s " << elapsed.count() << "\n";
    return 0;
} catch (const std::exception &problem) {
    std::cerr << "treaty_pricing: " << problem.what() << "\n";
    return 1;
}
