// Assesses duty and import VAT on the customs declarations of arriving vessels, and picks out
// the declarations whose values are low enough to warrant an inspection.
#include <cuda_runtime.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

using u32 = std::uint32_t;
using u64 = unsigned long long;

constexpr int NUM_CLERKS = 16;
constexpr int NUM_VESSELS = 400;
constexpr int DECLS_PER_VESSEL = 240;
constexpr int MAX_ITEMS = 192;
constexpr int NUM_HEADINGS = 12000;

#define gpuCheck(ans) gpuAssert((ans), __LINE__)
inline void gpuAssert(cudaError_t code, int line)
{
    if (code != cudaSuccess) {
        fprintf(stderr, "CUDA error at line %d: %s\n", line, cudaGetErrorString(code));
        std::_Exit(3);
    }
}

struct Heading {
    u32 hsCode, dutyBp, vatBp, floorCentsPerKg;
};
struct Item {
    u32 hsCode, origin, kg, cents;
};
struct Assessment {
    u64 payable, suspectItems;
};

struct Filing {
    int firstItem[DECLS_PER_VESSEL + 1];
    Item items[DECLS_PER_VESSEL * MAX_ITEMS];
};

struct Lcg {
    u64 state;
    u32 below(u32 n)
    {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return u32(state >> 33) % n;
    }
};

// Each block is one warp and assesses one declaration.
__global__ void assessDecls(const Heading *tariff, const Filing *filing, int firstDecl,
                            Assessment *out)
{
    const int decl = firstDecl + blockIdx.x;
    u64 payable = 0, suspect = 0;
    for (int i = filing->firstItem[decl] + threadIdx.x; i < filing->firstItem[decl + 1]; i += 32) {
        const Item item = filing->items[i];
        int lo = 0, hi = NUM_HEADINGS - 1;
        while (lo < hi) {
            const int mid = (lo + hi + 1) / 2;
            if (tariff[mid].hsCode <= item.hsCode)
                lo = mid;
            else
                hi = mid - 1;
        }
        const Heading h = tariff[lo];
        const bool preferential = item.origin < 40;
        const u64 duty = preferential ? 0 : u64(item.cents) * h.dutyBp / 10000;
        payable += duty + (item.cents + duty) * h.vatBp / 10000;
        suspect += item.cents < u64(item.kg) * h.floorCentsPerKg;
    }
    for (int d = 16; d > 0; d /= 2) {
        payable += __shfl_down_sync(0xffffffff, payable, d);
        suspect += __shfl_down_sync(0xffffffff, suspect, d);
    }
    if (threadIdx.x == 0)
        out[decl] = {payable, suspect};
}

// Returns the number of bytes of the filing that are in use.
static size_t receiveFiling(int vessel, Filing &filing)
{
    Lcg rng{u64(vessel) * 977 + 5};
    int n = 0;
    for (int decl = 0; decl < DECLS_PER_VESSEL; decl++) {
        filing.firstItem[decl] = n;
        for (int left = 1 + rng.below(MAX_ITEMS); left > 0; left--) {
            Item &item = filing.items[n++];
            item.hsCode = 10000 + rng.below(960000);
            item.origin = rng.below(190);
            item.kg = 1 + rng.below(2000);
            item.cents = item.kg * (50 + rng.below(4000));
        }
    }
    filing.firstItem[DECLS_PER_VESSEL] = n;
    return sizeof(filing.firstItem) + n * sizeof(Item);
}

struct Desk {
    Filing filing;
    Assessment results[DECLS_PER_VESSEL];
};

int main(int argc, char **argv)
{
    const std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        fprintf(stderr, "give one argument: slow or fixed\n");
        return 2;
    }
    const bool fixed = variant == "fixed";
    gpuCheck(cudaFree(0));
    const auto tic = std::chrono::steady_clock::now();

    std::vector<Heading> schedule(NUM_HEADINGS);
    Lcg rng{1947};
    for (u32 i = 0; i < NUM_HEADINGS; i++)
        schedule[i] = {10000 + 80 * i + rng.below(80), rng.below(1700), rng.below(5) ? 2100u : 900u,
                       20 + rng.below(300)};
    const size_t tariffBytes = schedule.size() * sizeof(Heading);
    Heading *tariff;
    Desk *hostDesks, *gpuDesks;
    gpuCheck(cudaMalloc(&tariff, tariffBytes));
    gpuCheck(cudaMalloc(&gpuDesks, NUM_CLERKS * sizeof(Desk)));
    gpuCheck(cudaMallocHost(&hostDesks, NUM_CLERKS * sizeof(Desk)));
    gpuCheck(cudaMemcpy(tariff, schedule.data(), tariffBytes, cudaMemcpyHostToDevice));
    gpuCheck(cudaDeviceSynchronize());

    std::atomic<int> nextVessel{0};
    std::atomic<u64> revenue{0}, inspections{0};
    auto clerk = [&](int seat) {
        Desk &desk = hostDesks[seat];
        Filing *filing = &gpuDesks[seat].filing;
        Assessment *results = gpuDesks[seat].results;
        cudaStream_t lane;
        gpuCheck(cudaStreamCreateWithFlags(&lane, cudaStreamNonBlocking));
        for (int vessel; (vessel = nextVessel++) < NUM_VESSELS;) {
            const size_t used = receiveFiling(vessel, desk.filing);
            gpuCheck(cudaMemcpyAsync(filing, &desk.filing, used, cudaMemcpyHostToDevice, lane));
            if (fixed) {
                assessDecls<<<DECLS_PER_VESSEL, 32, 0, lane>>>(tariff, filing, 0, results);
            } else {
                for (int decl = 0; decl < DECLS_PER_VESSEL; decl++)
                    assessDecls<<<1, 32, 0, lane>>>(tariff, filing, decl, results);
            }
            gpuCheck(cudaGetLastError());
            gpuCheck(cudaMemcpyAsync(desk.results, results, sizeof(desk.results),
                                     cudaMemcpyDeviceToHost, lane));
            gpuCheck(cudaStreamSynchronize(lane));
            u64 owed = 0, held = 0;
            for (const Assessment &a : desk.results) {
                owed += a.payable;
                held += a.suspectItems >= 8;
            }
            revenue += owed;
            inspections += held;
        }
        gpuCheck(cudaStreamDestroy(lane));
    };

    std::vector<std::thread> office;
    for (int seat = 0; seat < NUM_CLERKS; seat++)
        office.emplace_back(clerk, seat);
    for (std::thread &t : office)
        t.join();

    gpuCheck(cudaFreeHost(hostDesks));
    gpuCheck(cudaFree(gpuDesks));
    gpuCheck(cudaFree(tariff));
    const auto toc = std::chrono::steady_clock::now();
    printf("checksum %llu\n", revenue.load() * 100003 + inspections.load());
    printf("loop_s %.4f\n", std::chrono::duration<double>(toc - tic).count());
    return 0;
}
