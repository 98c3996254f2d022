// Post-excavation analysis: samples radiocarbon dates under stratigraphic order while two
// magnetometer surveys are filtered for buried features.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#define CU(stmt)                                                                                   \
    if (cudaError_t cuErr = (stmt); cuErr != cudaSuccess) {                                        \
        fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(cuErr));                     \
        std::_Exit(3);                                                                             \
    }

constexpr int nTrenches = 40, nChains = 1024, nLayers = 6, nSweeps = 60000;
constexpr int nSquares = 1000, squareSide = 256, nReadings = squareSide * squareSide;

__global__ void sampleDates(int trench, int *meanOldest)
{
    int chain = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state = (trench * nChains + chain) * 2654435761u + 17u;
    int age[nLayers];
    for (int l = 0; l < nLayers; l++)
        age[l] = 2400 + 10 * trench + 60 * l;
    long long total = 0;
    for (int sweep = 0; sweep < nSweeps; sweep++) {
#pragma unroll
        for (int l = 0; l < nLayers; l++) {
            state = state * 1664525u + 1013904223u;
            int measured = 2400 + 10 * trench + 60 * l;
            int proposal = age[l] + int(state >> 27) - int((state >> 22) & 31);
            int above = l > 0 ? age[l - 1] : 0;
            int below = l + 1 < nLayers ? age[l + 1] : 50000;
            int worse = abs(proposal - measured) - abs(age[l] - measured);
            bool accept =
                (proposal > above) & (proposal < below) & (worse < int((state >> 16) & 63));
            age[l] = accept ? proposal : age[l];
        }
        total += age[nLayers - 1];
    }
    meanOldest[chain] = int(total / nSweeps);
}

__global__ void flagAnomalies(const short *field, unsigned char *flags)
{
    int x = threadIdx.x, y = blockIdx.x, sum = 0, n = 0;
    for (int v = max(y - 5, 0); v <= min(y + 5, squareSide - 1); v++)
        for (int u = max(x - 5, 0); u <= min(x + 5, squareSide - 1); u++, n++)
            sum += field[v * squareSide + u];
    flags[y * squareSide + x] = field[y * squareSide + x] * n - sum > 45 * n;
}

// Readings along each traverse, levelled to zero mean to take out heading stripes.
static void walkSquare(int area, int square, short *field)
{
    uint64_t s = 88172645463325252ull + 7919ull * (area * nSquares + square);
    int cx = 60 + square * 13 % 130, cy = 60 + square * 29 % 130, ring = 900 + square % 40 * 30;
    for (int y = 0; y < squareSide; y++) {
        short *line = field + y * squareSide;
        int lineSum = 0;
        for (int x = 0; x < squareSide; x++) {
            s ^= s << 13, s ^= s >> 7, s ^= s << 17;
            int r2 = (x - cx) * (x - cx) + (y - cy) * (y - cy);
            line[x] = short((s >> 40) % 61 + y % 2 * 25 + (abs(r2 - ring) < 90 ? 80 : 0));
            lineSum += line[x];
        }
        for (int x = 0; x < squareSide; x++)
            line[x] -= lineSum / squareSide;
    }
}

struct Bench {
    cudaStream_t stream;
    char *host, *device;
    uint64_t result = 0;
};

static void dateTrenches(Bench &b)
{
    int *ages = (int *)b.host, *dAges = (int *)b.device;
    for (int trench = 0; trench < nTrenches; trench++) {
        sampleDates<<<nChains / 128, 128, 0, b.stream>>>(trench, dAges);
        CU(cudaGetLastError());
        CU(cudaMemcpyAsync(ages, dAges, nChains * sizeof(int), cudaMemcpyDeviceToHost, b.stream));
        CU(cudaStreamSynchronize(b.stream));
        std::nth_element(ages, ages + nChains / 2, ages + nChains);
        b.result = b.result * 4099 + ages[nChains / 2];
    }
}

static void surveyArea(Bench &b, int area, bool slow)
{
    constexpr size_t fieldBytes = nReadings * sizeof(short);
    short *field = (short *)b.host, *dField = (short *)b.device;
    auto *flags = (unsigned char *)b.host + fieldBytes;
    auto *dFlags = (unsigned char *)b.device + fieldBytes;
    for (int square = 0; square < nSquares; square++) {
        walkSquare(area, square, field);
        CU(cudaMemcpyAsync(dField, field, fieldBytes, cudaMemcpyHostToDevice, b.stream));
        flagAnomalies<<<squareSide, squareSide, 0, b.stream>>>(dField, dFlags);
        CU(cudaGetLastError());
        CU(cudaMemcpyAsync(flags, dFlags, nReadings, cudaMemcpyDeviceToHost, b.stream));
        if (slow) {
            CU(cudaDeviceSynchronize());
        } else {
            CU(cudaStreamSynchronize(b.stream));
        }
        unsigned linked = 0;
        for (int i = squareSide; i < nReadings; i++)
            linked += flags[i] & (flags[i - 1] | flags[i - squareSide]);
        b.result = b.result * 257 + linked;
    }
}

int main(int argc, char **argv)
{
    std::string_view how = argc == 2 ? argv[1] : "";
    if (how != "slow" && how != "fixed") {
        fprintf(stderr, "dig_survey takes one argument: slow or fixed\n");
        return 2;
    }
    bool slow = how == "slow";
    CU(cudaFree(0));
    auto t0 = std::chrono::steady_clock::now();

    std::vector<Bench> benches(3);
    for (Bench &b : benches) {
        CU(cudaStreamCreateWithFlags(&b.stream, cudaStreamNonBlocking));
        CU(cudaMallocHost(&b.host, 3 * nReadings));
        CU(cudaMalloc(&b.device, 3 * nReadings));
    }

    std::thread northField([&] { surveyArea(benches[1], 0, slow); });
    std::thread riverTerrace([&] { surveyArea(benches[2], 1, slow); });
    dateTrenches(benches[0]);
    northField.join();
    riverTerrace.join();

    unsigned long long checksum = 0;
    for (Bench &b : benches) {
        checksum = checksum * 65599 + b.result;
        CU(cudaFree(b.device));
        CU(cudaFreeHost(b.host));
        CU(cudaStreamDestroy(b.stream));
    }
    double secs = std::chrono::duration<double>(std::chrono::steady_clock::now() - t0).count();
    printf("checksum %llu\nloop_s %.4f\n", checksum, secs);
}
