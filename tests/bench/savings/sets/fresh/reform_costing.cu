// Costs a grid of income tax reforms on a synthetic population: the revenue of each reform,
// and the net income of each decile after it.
#include <cub/device/device_radix_sort.cuh>
#include <cuda_runtime.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

using u32 = std::uint32_t;
using u64 = unsigned long long;

constexpr int decile_size = 512000;
constexpr int taxpayers = 10 * decile_size;
constexpr int blocks_per_decile = 100;

inline void ok(cudaError_t e)
{
    if (e != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(e));
}

struct schedule {
    int allowance, basic_band, basic_pct, higher_pct, child_credit;
};

__device__ u32 scramble(u32 x)
{
    x = (x ^ 0x5bd1e995u) * 0x9e3779b1u;
    x = (x ^ (x >> 15)) * 0x85ebca77u;
    return x ^ (x >> 13);
}

__global__ void draw_population(int *gross, unsigned char *children)
{
    const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    const u32 r = scramble(i);
    const float quantile = ((r >> 10) + 0.5f) / 4194304.0f;
    gross[i] = int(29000.0f * expf(0.75f * normcdfinvf(quantile)));
    children[i] = max(0, int(scramble(r) % 7) - 3);
}

__global__ void assess(schedule s, const int *gross, const unsigned char *children, u32 *net,
                       u64 *revenue)
{
    u64 paid = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < taxpayers;
         i += gridDim.x * blockDim.x) {
        const int income = gross[i];
        const int allowance = max(0, s.allowance - max(0, income - 100000) / 2);
        const int taxable = max(0, income - allowance);
        const int basic = min(taxable, s.basic_band);
        const int charge = (basic * s.basic_pct + (taxable - basic) * s.higher_pct) / 100;
        const int due = max(0, charge - children[i] * s.child_credit);
        net[i] = income - due;
        paid += due;
    }
    for (int d = 16; d; d /= 2)
        paid += __shfl_down_sync(~0u, paid, d);
    if (threadIdx.x % 32 == 0)
        atomicAdd(revenue, paid);
}

__global__ void sum_deciles(const u32 *ranked, u64 *totals)
{
    const u32 *decile = ranked + blockIdx.y * decile_size;
    u64 sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < decile_size;
         i += gridDim.x * blockDim.x)
        sum += decile[i];
    for (int d = 16; d; d /= 2)
        sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0)
        atomicAdd(totals + blockIdx.y, sum);
}

std::vector<schedule> reform_grid()
{
    std::vector<schedule> grid;
    for (int allowance = 10000; allowance <= 15000; allowance += 1000)
        for (int basic = 18; basic <= 22; ++basic)
            for (int higher = 38; higher <= 46; higher += 2)
                for (int credit : {0, 900})
                    grid.push_back({allowance, 37000, basic, higher, credit});
    return grid;
}

u64 cost_reforms(bool slow)
{
    int *gross;
    unsigned char *children;
    u64 *totals;
    std::array<u64, 11> report; // ten deciles, then the revenue
    ok(cudaMalloc(&gross, taxpayers * sizeof(int)));
    ok(cudaMalloc(&children, taxpayers));
    ok(cudaMalloc(&totals, sizeof report));
    draw_population<<<taxpayers / 256, 256>>>(gross, children);
    ok(cudaGetLastError());

    u32 *net = nullptr, *ranked = nullptr;
    void *scratch = nullptr;
    size_t scratch_bytes = 0;
    ok(cub::DeviceRadixSort::SortKeys(nullptr, scratch_bytes, net, ranked, taxpayers));
    if (!slow) {
        ok(cudaMalloc(&net, taxpayers * sizeof(u32)));
        ok(cudaMalloc(&ranked, taxpayers * sizeof(u32)));
        ok(cudaMalloc(&scratch, scratch_bytes));
    }

    u64 ledger = 0;
    for (const schedule &s : reform_grid()) {
        if (slow) {
            ok(cudaMalloc(&net, taxpayers * sizeof(u32)));
            ok(cudaMalloc(&ranked, taxpayers * sizeof(u32)));
            ok(cudaMalloc(&scratch, scratch_bytes));
        }
        ok(cudaMemset(totals, 0, sizeof report));
        assess<<<1024, 256>>>(s, gross, children, net, totals + 10);
        ok(cudaGetLastError());
        ok(cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, net, ranked, taxpayers));
        sum_deciles<<<dim3(blocks_per_decile, 10), 256>>>(ranked, totals);
        ok(cudaGetLastError());
        ok(cudaMemcpy(report.data(), totals, sizeof report, cudaMemcpyDeviceToHost));
        for (u64 amount : report)
            ledger = (ledger ^ amount) * 1099511628211ull;
        if (slow) {
            ok(cudaFree(scratch));
            ok(cudaFree(ranked));
            ok(cudaFree(net));
        }
    }

    if (!slow) {
        ok(cudaFree(scratch));
        ok(cudaFree(ranked));
        ok(cudaFree(net));
    }
    ok(cudaFree(totals));
    ok(cudaFree(children));
    ok(cudaFree(gross));
    return ledger;
}

int main(int argc, char **argv)
try {
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed")
        throw std::runtime_error("expected slow or fixed");
    ok(cudaFree(0));
    const auto from = std::chrono::steady_clock::now();
    const u64 ledger = cost_reforms(form == "slow");
    const std::chrono::duration<double> span = std::chrono::steady_clock::now() - from;
    std::printf("checksum %llu\nloop_s %.4f\n", ledger, span.count());
} catch (const std::exception &e) {
    std::fprintf(stderr, "reform_costing: %s\n", e.what());
    return 1;
}
