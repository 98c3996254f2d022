// Re-rates a day of call records from three regions under each candidate tariff, giving the
// revenue and the list of calls expensive enough to need a bill-shock notice.
#include <cuda_runtime.h>

#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <thread>
#include <vector>

struct CallRecord {
    uint32_t subscriber;
    uint32_t startSecond;
    uint16_t duration;
    uint16_t zone;
};

struct Tariff {
    uint32_t setupFee, increment, offPeakPercent;
    uint32_t perMinute[4]; // thousandths of a cent: on-net, national, international, roaming
};

struct Notice {
    uint64_t charge;
    uint32_t record, subscriber, billedSeconds, zone;
};

struct Totals {
    unsigned long long revenue;
    unsigned int notices;
};

static const int REGIONS = 3;
static const int TARIFFS = 230;
static const uint32_t RECORDS = 1u << 20;
static const uint64_t SHOCK_LIMIT = 2500000;

static void ThrowOnError(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void RateCalls(const CallRecord *calls, Tariff tariff, Totals *totals, Notice *notices)
{
    unsigned long long revenue = 0;
    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < RECORDS;
         i += gridDim.x * blockDim.x) {
        const CallRecord call = calls[i];
        uint32_t billed = (call.duration + tariff.increment - 1) / tariff.increment;
        billed *= tariff.increment;
        uint64_t charge = uint64_t(billed) * tariff.perMinute[call.zone] / 60;
        const bool peak = call.startSecond >= 8 * 3600 && call.startSecond < 19 * 3600;
        if (!peak)
            charge = charge * tariff.offPeakPercent / 100;
        charge += tariff.setupFee;
        revenue += charge;
        if (charge > SHOCK_LIMIT) {
            notices[atomicAdd(&totals->notices, 1u)] = {charge, i, call.subscriber, billed,
                                                        call.zone};
        }
    }
    for (int step = 16; step; step >>= 1)
        revenue += __shfl_xor_sync(0xffffffffu, revenue, step);
    if ((threadIdx.x & 31) == 0)
        atomicAdd(&totals->revenue, revenue);
}

class RegionRater
{
  public:
    RegionRater(int region, bool trimNotices) : m_trimNotices(trimNotices)
    {
        ThrowOnError(cudaStreamCreate(&m_stream));
        ThrowOnError(cudaMalloc(&m_devCalls, RECORDS * sizeof(CallRecord)));
        ThrowOnError(cudaMalloc(&m_devNotices, RECORDS * sizeof(Notice)));
        ThrowOnError(cudaMalloc(&m_devTotals, sizeof(Totals)));
        ThrowOnError(cudaMallocHost(&m_notices, RECORDS * sizeof(Notice)));
        ThrowOnError(cudaMallocHost(&m_totals, sizeof(Totals)));
        LoadCalls(region);
    }

    void Close()
    {
        ThrowOnError(cudaFreeHost(m_totals));
        ThrowOnError(cudaFreeHost(m_notices));
        ThrowOnError(cudaFree(m_devTotals));
        ThrowOnError(cudaFree(m_devNotices));
        ThrowOnError(cudaFree(m_devCalls));
        ThrowOnError(cudaStreamDestroy(m_stream));
    }

    uint64_t Rate(const Tariff &tariff)
    {
        ThrowOnError(cudaMemsetAsync(m_devTotals, 0, sizeof(Totals), m_stream));
        RateCalls<<<264, 256, 0, m_stream>>>(m_devCalls, tariff, m_devTotals, m_devNotices);
        ThrowOnError(cudaGetLastError());
        ThrowOnError(cudaMemcpyAsync(m_totals, m_devTotals, sizeof(Totals), cudaMemcpyDeviceToHost,
                                     m_stream));
        ThrowOnError(cudaStreamSynchronize(m_stream));
        const unsigned count = m_totals->notices;
        if (m_trimNotices) {
            ThrowOnError(cudaMemcpyAsync(m_notices, m_devNotices, count * sizeof(Notice),
                                         cudaMemcpyDeviceToHost, m_stream));
        } else {
            ThrowOnError(cudaMemcpyAsync(m_notices, m_devNotices, RECORDS * sizeof(Notice),
                                         cudaMemcpyDeviceToHost, m_stream));
        }
        ThrowOnError(cudaStreamSynchronize(m_stream));

        uint64_t controlTotal = m_totals->revenue;
        for (unsigned n = 0; n < count; ++n) {
            const Notice &notice = m_notices[n];
            controlTotal += (notice.charge + notice.billedSeconds + notice.zone) *
                            (notice.subscriber ^ notice.record);
        }
        return controlTotal;
    }

  private:
    void LoadCalls(int region)
    {
        std::vector<CallRecord> calls(RECORDS);
        uint64_t state = 88172645463325252ull + region;
        auto next = [&state] {
            state = state * 6364136223846793005ull + 1442695040888963407ull;
            return uint32_t(state >> 33);
        };
        for (CallRecord &call : calls) {
            call.subscriber = next() % 400000;
            call.startSecond = next() % 86400;
            const uint32_t longest = next() % 20 == 0 ? 3600 : 300;
            call.duration = uint16_t(1 + next() % longest);
            const uint32_t mix = next() % 100;
            call.zone = uint16_t((mix >= 45) + (mix >= 85) + (mix >= 95));
        }
        ThrowOnError(cudaMemcpyAsync(m_devCalls, calls.data(), RECORDS * sizeof(CallRecord),
                                     cudaMemcpyHostToDevice, m_stream));
        ThrowOnError(cudaStreamSynchronize(m_stream));
    }

    bool m_trimNotices;
    cudaStream_t m_stream;
    CallRecord *m_devCalls;
    Notice *m_devNotices, *m_notices;
    Totals *m_devTotals, *m_totals;
};

static Tariff CandidateTariff(uint32_t n)
{
    static const uint32_t increments[] = {1, 6, 30, 60};
    return {500 * (n % 7),
            increments[n % 4],
            50 + 10 * (n % 5),
            {1000 + 10 * n, 4000 + 25 * n, 45000 + 120 * n, 110000 + 300 * n}};
}

int main(int argc, char **argv)
{
    const bool fixed = argc == 2 && std::strcmp(argv[1], "fixed") == 0;
    if (!fixed && (argc != 2 || std::strcmp(argv[1], "slow") != 0)) {
        std::fprintf(stderr, "Usage: tariff_rerate slow|fixed\n");
        return 2;
    }
    ThrowOnError(cudaFree(0));
    const auto startTime = std::chrono::steady_clock::now();

    uint64_t ledger[REGIONS] = {};
    std::vector<std::thread> workers;
    for (int region = 0; region < REGIONS; ++region) {
        workers.emplace_back([&ledger, region, fixed] {
            try {
                RegionRater rater(region, fixed);
                for (int n = 0; n < TARIFFS; ++n) {
                    ledger[region] = ledger[region] * 97 + rater.Rate(CandidateTariff(n));
                }
                rater.Close();
            } catch (const std::exception &error) {
                std::fprintf(stderr, "Region %d failed: %s\n", region, error.what());
                std::_Exit(1);
            }
        });
    }
    for (std::thread &worker : workers)
        worker.join();

    uint64_t checksum = 0;
    for (uint64_t entry : ledger)
        checksum = checksum * 101 + entry;
    const std::chrono::duration<double> runTime = std::chrono::steady_clock::now() - startTime;
    std::printf("checksum %" PRIu64 "\nloop_s %.4f\n", checksum, runTime.count());
    return 0;
}
