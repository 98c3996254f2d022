// Runs exact COUNT(DISTINCT account) queries over an event table, with one bit per account.
#include <cuda_runtime.h>

#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define RETURN_IF_ERROR(expr)                                                                      \
    do {                                                                                           \
        cudaError_t status_ = (expr);                                                              \
        if (status_ != cudaSuccess)                                                                \
            return status_;                                                                        \
    } while (0)

constexpr uint32_t kEvents = 1u << 27;
constexpr uint32_t kAccounts = 1u << 28;
constexpr uint32_t kBitmapWords = kAccounts / 32;
constexpr size_t kBitmapBytes = kBitmapWords * sizeof(uint32_t);
constexpr int kMonths = 12;
constexpr int kChannels = 10;
constexpr int kBlocks = 2112, kThreads = 256;

struct EventTable {
    uint32_t *account;
    uint16_t *day;
    uint8_t *channel;
};

struct Predicate {
    int first_day, last_day, channel;
};

__device__ uint64_t Scramble(uint64_t v)
{
    v = (v ^ (v >> 33)) * 0xff51afd7ed558ccdull;
    v = (v ^ (v >> 33)) * 0xc4ceb9fe1a85ec53ull;
    return v ^ (v >> 33);
}

// Some accounts are much busier than the rest.
__global__ void LoadEvents(EventTable table)
{
    for (uint32_t row = blockIdx.x * kThreads + threadIdx.x; row < kEvents;
         row += kBlocks * kThreads) {
        const uint64_t h = Scramble(row + 1);
        const uint32_t pool = (h & 3) == 0 ? 1u << 20 : kAccounts;
        table.account[row] = Scramble((h >> 8) % pool + 99) % kAccounts;
        table.day[row] = (h >> 40) % 360;
        table.channel[row] = (h >> 52) % kChannels;
    }
}

__global__ void MarkAccounts(EventTable table, Predicate where, uint32_t *bitmap)
{
    for (uint32_t row = blockIdx.x * kThreads + threadIdx.x; row < kEvents;
         row += kBlocks * kThreads) {
        const int day = table.day[row], channel = table.channel[row];
        if (day < where.first_day || day > where.last_day || channel != where.channel)
            continue;
        const uint32_t account = table.account[row];
        atomicOr(&bitmap[account / 32], 1u << (account % 32));
    }
}

__global__ void CountBits(const uint32_t *bitmap, uint32_t *answer)
{
    uint32_t ones = 0;
    for (uint32_t w = blockIdx.x * kThreads + threadIdx.x; w < kBitmapWords;
         w += kBlocks * kThreads) {
        ones += __popc(bitmap[w]);
    }
    ones = __reduce_add_sync(0xffffffffu, ones);
    if (threadIdx.x % 32 == 0)
        atomicAdd(answer, ones);
}

cudaError_t RunReport(bool slow, uint64_t *fingerprint)
{
    EventTable table;
    uint32_t *bitmap, *answers;
    std::vector<uint32_t> report(kMonths * kChannels);
    const size_t report_bytes = report.size() * sizeof(uint32_t);
    RETURN_IF_ERROR(cudaMalloc(&table.account, kEvents * sizeof(uint32_t)));
    RETURN_IF_ERROR(cudaMalloc(&table.day, kEvents * sizeof(uint16_t)));
    RETURN_IF_ERROR(cudaMalloc(&table.channel, kEvents * sizeof(uint8_t)));
    RETURN_IF_ERROR(cudaMalloc(&bitmap, kBitmapBytes));
    RETURN_IF_ERROR(cudaMalloc(&answers, report_bytes));
    RETURN_IF_ERROR(cudaMemset(answers, 0, report_bytes));
    LoadEvents<<<kBlocks, kThreads>>>(table);

    const std::vector<uint32_t> empty(slow ? kBitmapWords : 0, 0u);
    for (int cell = 0; cell < kMonths * kChannels; ++cell) {
        const int month = cell / kChannels;
        const Predicate where{30 * month, 30 * month + 29, cell % kChannels};
        if (slow) {
            RETURN_IF_ERROR(cudaMemcpy(bitmap, empty.data(), kBitmapBytes, cudaMemcpyHostToDevice));
        } else {
            RETURN_IF_ERROR(cudaMemset(bitmap, 0, kBitmapBytes));
        }
        MarkAccounts<<<kBlocks, kThreads>>>(table, where, bitmap);
        CountBits<<<kBlocks, kThreads>>>(bitmap, answers + cell);
        RETURN_IF_ERROR(cudaGetLastError());
    }
    RETURN_IF_ERROR(cudaMemcpy(report.data(), answers, report_bytes, cudaMemcpyDeviceToHost));
    for (uint32_t distinct : report)
        *fingerprint = *fingerprint * 1000033 + distinct;

    RETURN_IF_ERROR(cudaFree(table.account));
    RETURN_IF_ERROR(cudaFree(table.day));
    RETURN_IF_ERROR(cudaFree(table.channel));
    RETURN_IF_ERROR(cudaFree(bitmap));
    return cudaFree(answers);
}

int main(int argc, char **argv)
{
    const std::string flag = argc == 2 ? argv[1] : "";
    if (flag != "slow" && flag != "fixed") {
        std::fprintf(stderr, "usage: count_distinct slow|fixed\n");
        return 2;
    }
    cudaError_t status = cudaFree(nullptr);
    const auto start_time = std::chrono::steady_clock::now();
    uint64_t fingerprint = 0;
    if (status == cudaSuccess)
        status = RunReport(flag == "slow", &fingerprint);
    if (status != cudaSuccess) {
        std::fprintf(stderr, "report failed: %s\n", cudaGetErrorString(status));
        return 1;
    }
    const std::chrono::duration<double> latency = std::chrono::steady_clock::now() - start_time;
    std::printf("checksum %" PRIu64 "\nloop_s %.4f\n", fingerprint, latency.count());
    return 0;
}
