// Works out a year of housing benefit for the claimants of eight councils.
// Each council's caseload is assessed in batches on its own thread.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <thread>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t rc = (call);                                                                   \
        if (rc != cudaSuccess) {                                                                   \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(rc));            \
            std::_Exit(1);                                                                         \
        }                                                                                          \
    } while (0)

constexpr int kCouncils = 8;
constexpr int kBatches = 40;
constexpr int kMaxClaims = 320000;

// Money is in pence. Rent and earnings are weekly.
struct alignas(16) Claim {
    int rent;
    int earnings;
    int savings;
    uint16_t children;
    uint16_t changeWeek;
};

struct Award {
    int paid;
    int weeks;
};

__global__ void assessClaims(const Claim *claims, Award *awards, int n, int rentCap)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    Claim c = claims[i];
    int allowance = 9050 + 8324 * c.children;
    int eligibleRent = min(c.rent, rentCap + 2200 * c.children);
    int savings = c.savings;
    Award award{0, 0};
    for (int week = 0; week < 52; ++week) {
        int earned = week < c.changeWeek ? c.earnings : c.earnings * 3 / 4;
        int tariff = max(savings - 600000, 0) / 25000 * 100;
        int excess = max(earned + tariff - allowance, 0);
        int due = savings > 1600000 ? 0 : eligibleRent - excess * 65 / 100;
        if (due < 50)
            due = 0;
        award.paid += due;
        award.weeks += due > 0;
        savings = max(savings + (earned + due - c.rent - allowance) / 4, 0);
    }
    awards[i] = award;
}

static void readClaims(Claim *claims, int n, uint64_t &state)
{
    for (int i = 0; i < n; ++i) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        claims[i].rent = 9000 + int(state >> 50);
        claims[i].earnings = int((state >> 34) & 0xffff);
        claims[i].savings = int((state >> 24) & 0x3ff) * 1800;
        claims[i].children = (state >> 22) & 3;
        claims[i].changeWeek = (state >> 16) & 63;
    }
}

static void runCouncil(int council, bool keepBuffers, uint64_t *total)
{
    cudaStream_t stream;
    CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    Claim *claims, *dClaims = nullptr;
    Award *awards, *dAwards = nullptr;
    CUDA_OK(cudaMallocHost(&claims, kMaxClaims * sizeof(Claim)));
    CUDA_OK(cudaMallocHost(&awards, kMaxClaims * sizeof(Award)));
    if (keepBuffers) {
        CUDA_OK(cudaMalloc(&dClaims, kMaxClaims * sizeof(Claim)));
        CUDA_OK(cudaMalloc(&dAwards, kMaxClaims * sizeof(Award)));
    }

    uint64_t state = 20240401 + 977 * council;
    uint64_t sum = 0;
    for (int batch = 0; batch < kBatches; ++batch) {
        int n = kMaxClaims - (batch * 7919 + council * 3571) % 40000;
        readClaims(claims, n, state);
        if (!keepBuffers) {
            CUDA_OK(cudaMalloc(&dClaims, n * sizeof(Claim)));
            CUDA_OK(cudaMalloc(&dAwards, n * sizeof(Award)));
        }
        CUDA_OK(
            cudaMemcpyAsync(dClaims, claims, n * sizeof(Claim), cudaMemcpyHostToDevice, stream));
        assessClaims<<<(n + 255) / 256, 256, 0, stream>>>(dClaims, dAwards, n,
                                                          13000 + 900 * council);
        CUDA_OK(cudaGetLastError());
        CUDA_OK(
            cudaMemcpyAsync(awards, dAwards, n * sizeof(Award), cudaMemcpyDeviceToHost, stream));
        CUDA_OK(cudaStreamSynchronize(stream));
        if (!keepBuffers) {
            CUDA_OK(cudaFree(dClaims));
            CUDA_OK(cudaFree(dAwards));
        }
        for (int i = 0; i < n; ++i)
            sum += awards[i].paid + 7 * awards[i].weeks;
    }

    if (keepBuffers) {
        CUDA_OK(cudaFree(dClaims));
        CUDA_OK(cudaFree(dAwards));
    }
    CUDA_OK(cudaFreeHost(claims));
    CUDA_OK(cudaFreeHost(awards));
    CUDA_OK(cudaStreamDestroy(stream));
    *total = sum;
}

int main(int argc, char **argv)
{
    if (argc != 2 || (strcmp(argv[1], "slow") && strcmp(argv[1], "fixed"))) {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    bool fixed = !strcmp(argv[1], "fixed");
    CUDA_OK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    uint64_t totals[kCouncils];
    std::vector<std::thread> workers;
    for (int c = 0; c < kCouncils; ++c)
        workers.emplace_back(runCouncil, c, fixed, &totals[c]);
    for (auto &w : workers)
        w.join();
    uint64_t checksum = 0;
    for (uint64_t t : totals)
        checksum = checksum * 31 + t;

    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", (unsigned long long)checksum, took.count());
    return 0;
}
