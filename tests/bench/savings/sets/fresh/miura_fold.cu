// Folds a Miura-ori sheet, modelled as a lattice of bars, by shortening the spans across its
// creases. The folding rate is steered by how unevenly the front hem rises.
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

constexpr int n_cols = 1024;
constexpr int n_rows = 1024;
constexpr int n_vertices = n_cols * n_rows;
constexpr int n_increments = 800;
constexpr int n_sweeps = 4;
constexpr float skew = 0.35f;

static void expect(cudaError_t got, const char *doing)
{
    if (got != cudaSuccess) {
        std::fprintf(stderr, "while %s: %s\n", doing, cudaGetErrorString(got));
        std::exit(1);
    }
}

// Where a vertex lies on the flat crease pattern.
__device__ float2 on_paper(int col, int row)
{
    return make_float2(col + skew * (row & 1), row);
}

__global__ void precrease(float4 *sheet)
{
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const float2 p = on_paper(col, row);
    const float lift = (col & 1) ? 0.05f + 0.002f * ((col * 7 + row * 3) % 11) : 0.0f;
    sheet[row * n_cols + col] = make_float4(p.x, p.y, lift, 0.0f);
}

__global__ void relax(const float4 *__restrict__ from, float4 *__restrict__ to, float closure)
{
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int d_col[8] = {1, -1, 0, 0, 1, -1, 2, -2};
    const int d_row[8] = {0, 0, 1, -1, 1, -1, 0, 0};
    const float4 me = from[row * n_cols + col];
    const float2 home = on_paper(col, row);
    float4 next = make_float4(me.x, me.y, me.z, 0.0f);
#pragma unroll
    for (int bar = 0; bar < 8; ++bar) {
        const int c = col + d_col[bar], r = row + d_row[bar];
        if (c < 0 || c >= n_cols || r < 0 || r >= n_rows)
            continue;
        const float4 other = from[r * n_cols + c];
        const float2 there = on_paper(c, r);
        const float u = there.x - home.x, v = there.y - home.y;
        const float rest = sqrtf(u * u + v * v) * (bar >= 6 ? 1.0f - closure : 1.0f);
        const float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        const float strain = 1.0f - rest * rsqrtf(dx * dx + dy * dy + dz * dz + 1e-6f);
        next.x += 0.1f * strain * dx;
        next.y += 0.1f * strain * dy;
        next.z += 0.1f * strain * dz;
        next.w += strain * strain;
    }
    to[row * n_cols + col] = next;
}

// The front hem is row 0.
static float hem_unevenness(const float4 *sheet)
{
    float lowest = 1e9f, highest = 0.0f;
    for (int col = 0; col < n_cols; col += 2) {
        const float pleat = std::fabs(sheet[col + 1].z - sheet[col].z);
        lowest = std::min(lowest, pleat);
        highest = std::max(highest, pleat);
    }
    return highest - lowest;
}

int main(int argc, char **argv)
{
    const std::string which = argc == 2 ? argv[1] : "";
    if (which != "slow" && which != "fixed") {
        std::fprintf(stderr, "usage: miura_fold slow|fixed\n");
        return 2;
    }
    const bool fixed = which == "fixed";
    expect(cudaFree(0), "starting");
    const auto first = std::chrono::steady_clock::now();

    const size_t row_bytes = n_cols * sizeof(float4), sheet_bytes = n_rows * row_bytes;
    float4 *sheet, *spare, *mirror;
    expect(cudaMalloc(&sheet, sheet_bytes), "allocating the sheet");
    expect(cudaMalloc(&spare, sheet_bytes), "allocating the spare");
    expect(cudaMallocHost(&mirror, sheet_bytes), "allocating the mirror");

    const dim3 tile(32, 8), tiles(n_cols / 32, n_rows / 8);
    precrease<<<tiles, tile>>>(sheet);

    unsigned long long trail = 0;
    float closure = 0.0f;
    for (int increment = 0; increment < n_increments; ++increment) {
        for (int sweep = 0; sweep < n_sweeps; ++sweep) {
            relax<<<tiles, tile>>>(sheet, spare, closure);
            std::swap(sheet, spare);
        }
        expect(cudaGetLastError(), "relaxing");
        if (fixed)
            expect(cudaMemcpy(mirror, sheet, row_bytes, cudaMemcpyDeviceToHost), "reading hem");
        else
            expect(cudaMemcpy(mirror, sheet, sheet_bytes, cudaMemcpyDeviceToHost), "reading");
        const float uneven = hem_unevenness(mirror);
        closure += 0.0004f / (1.0f + 4.0f * uneven);
        trail = trail * 41 + std::llround(uneven * 1e5f);
    }

    expect(cudaMemcpy(mirror, sheet, sheet_bytes, cudaMemcpyDeviceToHost), "reading the model");
    for (int v = 0; v < n_vertices; ++v)
        trail += (long long)(mirror[v].z * 4096.0f) + (long long)(mirror[v].w * 1024.0f);

    expect(cudaFreeHost(mirror), "releasing");
    expect(cudaFree(spare), "releasing");
    expect(cudaFree(sheet), "releasing");
    const std::chrono::duration<double> span = std::chrono::steady_clock::now() - first;
    std::printf("checksum %llu\nloop_s %.4f\n", trail, span.count());
    return 0;
}
