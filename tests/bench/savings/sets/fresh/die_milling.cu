// Simulates a ball cutter that roughs out five press dies.
// After each pass the stock left on the wall sets the depth of the next pass.
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#define GPU(statement)                                                                             \
    do {                                                                                           \
        const cudaError_t result = (statement);                                                    \
        if (result != cudaSuccess) {                                                               \
            std::fprintf(stderr, "%s: %s\n", #statement, cudaGetErrorString(result));              \
            std::abort();                                                                          \
        }                                                                                          \
    } while (false)

// Heights are in microns. A cell is a tenth of a millimetre wide.
using Height = uint16_t;
constexpr int Columns = 4096;
constexpr int Rows = 2048;
constexpr int ToolRadius = 40;
constexpr int BandRows = 2 * ToolRadius + 1;
constexpr int StepOver = 28;
constexpr int PassesPerLayer = 70;
constexpr int Layers = 3;
constexpr int Dies = 5;
constexpr int BlankTop = 50000;
constexpr size_t RowBytes = Columns * sizeof(Height);

__host__ __device__ inline int DesignHeight(int die, int x, int y)
{
    const int dx = x - Columns / 2, dy = 2 * (y - Rows / 2);
    return 30000 + 900 * die + (dx * dx + dy * dy) / (500 + 40 * die);
}

__global__ void LoadBlank(Height *stock)
{
    stock[blockIdx.x * blockDim.x + threadIdx.x] = BlankTop;
}

__global__ void CutPass(Height *stock, int die, int centreRow, int floorHeight)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int dy = int(blockIdx.y) - ToolRadius;
    const int cell = (centreRow + dy) * Columns + x;
    int height = stock[cell];
    for (int dx = -ToolRadius; dx <= ToolRadius; ++dx) {
        const int inside = ToolRadius * ToolRadius - dx * dx - dy * dy;
        if (inside < 0)
            continue;
        const int tip = max(floorHeight, DesignHeight(die, x + dx, centreRow) + 300);
        height = min(height, tip + 100 * ToolRadius - int(100.0f * sqrtf(float(inside))));
    }
    stock[cell] = Height(height);
}

struct Report {
    int64_t LeftOver = 0;
    int LightPasses = 0;
};

static Report MillDie(int die, bool slow)
{
    cudaStream_t stream;
    Height *deviceStock, *stock;
    GPU(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    GPU(cudaMalloc(&deviceStock, Rows * RowBytes));
    GPU(cudaMallocHost(&stock, Rows * RowBytes));
    LoadBlank<<<Rows * Columns / 256, 256, 0, stream>>>(deviceStock);

    Report report;
    for (int layer = 1; layer <= Layers; ++layer) {
        int lift = 0;
        for (int pass = 0; pass < PassesPerLayer; ++pass) {
            const int firstRow = pass * StepOver;
            const int floorHeight = BlankTop - 6000 * layer + lift;
            CutPass<<<dim3(Columns / 256, BandRows), 256, 0, stream>>>(
                deviceStock, die, firstRow + ToolRadius, floorHeight);
            GPU(cudaGetLastError());
            if (slow) {
                GPU(cudaMemcpyAsync(stock, deviceStock, Rows * RowBytes, cudaMemcpyDeviceToHost,
                                    stream));
            } else {
                GPU(cudaMemcpyAsync(stock + firstRow * Columns, deviceStock + firstRow * Columns,
                                    BandRows * RowBytes, cudaMemcpyDeviceToHost, stream));
            }
            GPU(cudaStreamSynchronize(stream));

            int wall = 0;
            for (int y = firstRow; y < firstRow + BandRows; ++y) {
                for (int x = 0; x < Columns; ++x) {
                    const int target = std::max(floorHeight, DesignHeight(die, x, y));
                    const int extra = stock[y * Columns + x] - target;
                    report.LeftOver += std::max(extra, 0);
                    wall = std::max(wall, extra);
                }
            }
            // A tall wall would overload the spindle.
            lift = wall > 3900 ? 400 : 0;
            report.LightPasses += lift != 0;
        }
    }

    GPU(cudaFreeHost(stock));
    GPU(cudaFree(deviceStock));
    GPU(cudaStreamDestroy(stream));
    return report;
}

int main(int argc, char *argv[])
{
    const std::string variant = argc == 2 ? argv[1] : "";
    if (variant != "slow" && variant != "fixed") {
        std::fprintf(stderr, "Expected slow or fixed.\n");
        return 2;
    }
    GPU(cudaFree(nullptr));
    const auto started = std::chrono::steady_clock::now();

    std::array<Report, Dies> reports;
    std::array<std::thread, Dies> machines;
    for (int die = 0; die < Dies; ++die)
        machines[die] = std::thread([&, die] { reports[die] = MillDie(die, variant == "slow"); });
    for (std::thread &machine : machines)
        machine.join();

    unsigned long long checksum = 0;
    for (const Report &r : reports)
        checksum = (checksum * 257 + r.LeftOver) * 257 + r.LightPasses;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
    std::printf("checksum %llu\nloop_s %.4f\n", checksum, elapsed.count());
    return 0;
}
