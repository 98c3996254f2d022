// Landscape metrics for parishes, cut from a regional land cover map.
// Reports local Simpson diversity, edge length and core woodland for each.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

using Count = unsigned long long;

const int MapSize = 5120;
const int MaxExtent = 384;
const int Radius = 20;
const int Classes = 6;
const int Woodland = 2;

struct Extent {
    int West, North, Cols, Rows;
};

struct Metrics {
    Count Diversity, Edges, CoreWood;
};

static void Require(cudaError_t code)
{
    if (code != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(code));
}

__global__ void MeasureCells(const uint8_t *cover, int cols, int rows, Metrics *out)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    int r = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned diversity = 0, edges = 0, core = 0;
    if (c < cols && r < rows) {
        int tally[Classes] = {}, n = 0;
        for (int y = max(r - Radius, 0); y <= min(r + Radius, rows - 1); ++y) {
            for (int x = max(c - Radius, 0); x <= min(c + Radius, cols - 1); ++x) {
                int kind = cover[y * cols + x];
                for (int k = 0; k < Classes; ++k)
                    tally[k] += kind == k;
                ++n;
            }
        }
        long long alike = 0;
        for (int k = 0; k < Classes; ++k)
            alike += tally[k] * tally[k];
        diversity = 1000 - alike * 1000 / (n * n);
        int own = cover[r * cols + c];
        if (c + 1 < cols)
            edges += cover[r * cols + c + 1] != own;
        if (r + 1 < rows)
            edges += cover[(r + 1) * cols + c] != own;
        core = own == Woodland && 2 * tally[Woodland] > n;
    }
    diversity = __reduce_add_sync(0xffffffffu, diversity);
    edges = __reduce_add_sync(0xffffffffu, edges);
    core = __reduce_add_sync(0xffffffffu, core);
    if (threadIdx.x == 0) {
        atomicAdd(&out->Diversity, Count(diversity));
        atomicAdd(&out->Edges, Count(edges));
        atomicAdd(&out->CoreWood, Count(core));
    }
}

// Fields lie in strips. Each field has one cover class.
static std::vector<uint8_t> MakeMap(std::mt19937 &random)
{
    std::vector<uint8_t> map(size_t(MapSize) * MapSize);
    std::vector<uint8_t> strip(MapSize);
    for (int row = 0; row < MapSize;) {
        for (int col = 0; col < MapSize;) {
            int width = std::min<int>(6 + random() % 40, MapSize - col);
            std::fill_n(strip.begin() + col, width, uint8_t(random() % Classes));
            col += width;
        }
        int end = std::min<int>(row + 6 + random() % 30, MapSize);
        for (; row < end; ++row)
            std::copy(strip.begin(), strip.end(), &map[size_t(row) * MapSize]);
    }
    return map;
}

static void LoadByRows(uint8_t *window, const uint8_t *corner, const Extent &e)
{
    for (int r = 0; r < e.Rows; ++r) {
        const uint8_t *source = corner + size_t(r) * MapSize;
        Require(cudaMemcpy(window + r * e.Cols, source, e.Cols, cudaMemcpyHostToDevice));
    }
}

static void LoadRectangle(uint8_t *window, const uint8_t *corner, const Extent &e)
{
    Require(cudaMemcpy2D(window, e.Cols, corner, MapSize, e.Cols, e.Rows, cudaMemcpyHostToDevice));
}

static Count Survey(bool slow)
{
    std::mt19937 random(1086);
    const std::vector<uint8_t> map = MakeMap(random);
    std::vector<Extent> parishes(200);
    for (Extent &e : parishes) {
        e.Cols = 256 + random() % (MaxExtent - 255);
        e.Rows = 256 + random() % (MaxExtent - 255);
        e.West = random() % (MapSize - e.Cols);
        e.North = random() % (MapSize - e.Rows);
    }

    std::vector<Metrics> table(parishes.size());
    const size_t tableBytes = table.size() * sizeof(Metrics);
    uint8_t *window = nullptr;
    Metrics *results = nullptr;
    Require(cudaMalloc(&window, MaxExtent * MaxExtent));
    Require(cudaMalloc(&results, tableBytes));
    Require(cudaMemset(results, 0, tableBytes));

    for (size_t p = 0; p < parishes.size(); ++p) {
        const Extent &e = parishes[p];
        const uint8_t *corner = &map[size_t(e.North) * MapSize + e.West];
        if (slow)
            LoadByRows(window, corner, e);
        else
            LoadRectangle(window, corner, e);
        dim3 grid((e.Cols + 31) / 32, (e.Rows + 3) / 4);
        MeasureCells<<<grid, dim3(32, 4)>>>(window, e.Cols, e.Rows, results + p);
        Require(cudaGetLastError());
    }
    Require(cudaMemcpy(table.data(), results, tableBytes, cudaMemcpyDeviceToHost));
    Require(cudaFree(results));
    Require(cudaFree(window));

    Count digest = 0;
    for (const Metrics &m : table)
        digest = digest * 1000003 + m.Diversity + 7 * m.Edges + 13 * m.CoreWood;
    return digest;
}

int main(int argc, char **argv)
{
    const std::string form = argc == 2 ? argv[1] : "";
    if (form != "slow" && form != "fixed") {
        std::cerr << "usage: parish_landcover slow|fixed\n";
        return 2;
    }
    try {
        Require(cudaFree(0));
        auto begin = std::chrono::steady_clock::now();
        Count digest = Survey(form == "slow");
        std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
        std::cout << "checksum " << digest << "\nloop_s " << elapsed.count() << "\n";
    } catch (const std::exception &error) {
        std::cerr << "error: " << error.what() << "\n";
        return 1;
    }
}
