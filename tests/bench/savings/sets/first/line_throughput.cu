// Monte Carlo makespan of a shift's orders on each assembly line of a plant, with random cycle
// times and jams. After every shift, each line's slowest station is tuned.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CU_OK(expr)                                                                                \
    do {                                                                                           \
        const cudaError_t result = (expr);                                                         \
        if (result != cudaSuccess) {                                                               \
            std::fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorString(result));                   \
            std::exit(EXIT_FAILURE);                                                               \
        }                                                                                          \
    } while (false)

const int N_LINES = 6;
const int N_STATIONS = 12;
const int N_SHIFTS = 42;
const int N_REPLICAS = 1024;
const int N_PARTS = 10000;

struct LineSpec {
    unsigned cycleMs[N_STATIONS];
    unsigned repairMs;
};

// A station is blocked until the next one has passed on its previous part.
__global__ void RunShift(LineSpec line, int parts, unsigned seed, unsigned *makespan)
{
    const int replica = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state = (seed * N_REPLICAS + replica + 1) * 2654435761u;
    unsigned leaves[N_STATIONS + 1] = {};
    for (int part = 0; part < parts; ++part) {
        unsigned now = leaves[0];
#pragma unroll
        for (int s = 0; s < N_STATIONS; ++s) {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            now += line.cycleMs[s] + (state & 511);
            if ((state >> 22) == 0)
                now += line.repairMs;
            now = max(now, leaves[s + 1]);
            leaves[s] = now;
        }
    }
    makespan[replica] = leaves[N_STATIONS - 1];
}

int main(int argc, char *argv[])
{
    const bool slow = argc == 2 && std::strcmp(argv[1], "slow") == 0;
    if (!slow && (argc != 2 || std::strcmp(argv[1], "fixed") != 0)) {
        std::fprintf(stderr, "Usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    CU_OK(cudaFree(0));
    const auto clockIn = std::chrono::steady_clock::now();

    LineSpec lines[N_LINES];
    cudaStream_t streams[N_LINES];
    for (int l = 0; l < N_LINES; ++l) {
        for (int s = 0; s < N_STATIONS; ++s)
            lines[l].cycleMs[s] = 1500 + (l * 331 + s * 577) % 900;
        lines[l].repairMs = 20000 + 4000 * l;
        CU_OK(cudaStreamCreate(&streams[l]));
    }

    const size_t lineBytes = N_REPLICAS * sizeof(unsigned);
    unsigned *devMakespan, *hostMakespan;
    CU_OK(cudaMalloc(&devMakespan, N_LINES * lineBytes));
    CU_OK(cudaMallocHost(&hostMakespan, N_LINES * lineBytes));

    unsigned long long checksum = 0;
    for (int shift = 0; shift < N_SHIFTS; ++shift) {
        for (int l = 0; l < N_LINES; ++l) {
            unsigned *dev = devMakespan + l * N_REPLICAS;
            unsigned *host = hostMakespan + l * N_REPLICAS;
            const unsigned seed = shift * N_LINES + l;
            RunShift<<<N_REPLICAS / 128, 128, 0, streams[l]>>>(lines[l], N_PARTS, seed, dev);
            CU_OK(cudaGetLastError());
            if (slow)
                CU_OK(cudaMemcpy(host, dev, lineBytes, cudaMemcpyDeviceToHost));
            else
                CU_OK(cudaMemcpyAsync(host, dev, lineBytes, cudaMemcpyDeviceToHost, streams[l]));
        }
        CU_OK(cudaDeviceSynchronize());

        for (int l = 0; l < N_LINES; ++l) {
            const unsigned *first = hostMakespan + l * N_REPLICAS;
            std::vector<unsigned> runs(first, first + N_REPLICAS);
            std::sort(runs.begin(), runs.end());
            const unsigned p95 = runs[N_REPLICAS * 95 / 100];
            checksum = checksum * 65599 + p95 + runs[N_REPLICAS / 2];
            if (p95 > 8u * 3600 * 1000)
                *std::max_element(lines[l].cycleMs, lines[l].cycleMs + N_STATIONS) -= 25;
        }
    }

    for (cudaStream_t stream : streams)
        CU_OK(cudaStreamDestroy(stream));
    CU_OK(cudaFree(devMakespan));
    CU_OK(cudaFreeHost(hostMakespan));
    const std::chrono::duration<double> worked = std::chrono::steady_clock::now() - clockIn;
    std::printf("checksum %llu\nloop_s %.4f\n", checksum, worked.count());
    return 0;
}
