// Builds a signed distance atlas for a stroke font.
// Each glyph is drawn large, jump flooded, and reduced to one atlas cell.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <utility>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t err = (call);                                                                  \
        if (err != cudaSuccess) {                                                                  \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err));           \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int kCanvas = 1024;
constexpr int kCell = 64;
constexpr int kColumns = 24;
constexpr int kGlyphs = kColumns * kColumns;
constexpr int kAtlas = kCell * kColumns;
constexpr int kPoints = 7;
constexpr size_t kCanvasBytes = sizeof(int) * kCanvas * kCanvas;

struct Glyph {
    float2 path[kPoints];
    float weight;
};

__device__ float strokeDistance(const Glyph &g, float x, float y)
{
    float best = 1e12f;
    for (int i = 0; i + 1 < kPoints; ++i) {
        float ex = g.path[i + 1].x - g.path[i].x, ey = g.path[i + 1].y - g.path[i].y;
        float px = x - g.path[i].x, py = y - g.path[i].y;
        float t = __saturatef((px * ex + py * ey) / (ex * ex + ey * ey + 1e-3f));
        px -= t * ex;
        py -= t * ey;
        best = fminf(best, px * px + py * py);
    }
    return sqrtf(best) - g.weight;
}

// Outline pixels point to themselves. All others hold -1.
__global__ void seedOutline(Glyph g, int *nearest)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int at = y * kCanvas + x;
    nearest[at] = fabsf(strokeDistance(g, x, y)) < 0.75f ? at : -1;
}

__device__ int squaredGap(int seed, int x, int y)
{
    int dx = (seed & (kCanvas - 1)) - x, dy = seed / kCanvas - y;
    return dx * dx + dy * dy;
}

__global__ void flood(const int *in, int *out, int jump)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int best = -1, bestGap = 1 << 30;
    for (int j = -1; j <= 1; ++j) {
        for (int i = -1; i <= 1; ++i) {
            int u = x + i * jump, v = y + j * jump;
            if (u < 0 || v < 0 || u >= kCanvas || v >= kCanvas)
                continue;
            int seed = in[v * kCanvas + u];
            if (seed < 0)
                continue;
            int gap = squaredGap(seed, x, y);
            if (gap < bestGap) {
                bestGap = gap;
                best = seed;
            }
        }
    }
    out[y * kCanvas + x] = best;
}

__global__ void writeCell(Glyph g, const int *nearest, unsigned char *atlas, int slot)
{
    constexpr int scale = kCanvas / kCell;
    int x = threadIdx.x * scale + scale / 2, y = blockIdx.x * scale + scale / 2;
    int seed = nearest[y * kCanvas + x];
    int reach = seed < 0 ? 127 : min(127, (int)sqrtf((float)squaredGap(seed, x, y)));
    int row = slot / kColumns * kCell + blockIdx.x, col = slot % kColumns * kCell + threadIdx.x;
    atlas[row * kAtlas + col] = strokeDistance(g, x, y) < 0 ? 128 + reach : 128 - reach;
}

static void bakeGlyph(const Glyph &g, int slot, int *front, int *back, unsigned char *atlas)
{
    dim3 block(32, 8), grid(kCanvas / 32, kCanvas / 8);
    seedOutline<<<grid, block>>>(g, front);
    for (int jump = 64; jump >= 1; jump /= 2) {
        flood<<<grid, block>>>(front, back, jump);
        std::swap(front, back);
    }
    writeCell<<<kCell, kCell>>>(g, front, atlas, slot);
    CUDA_OK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
        return 2;
    }
    CUDA_OK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    std::mt19937 rng(1455);
    std::vector<Glyph> font(kGlyphs);
    for (Glyph &g : font) {
        for (float2 &p : g.path) {
            p.x = 160 + rng() % 704;
            p.y = 160 + rng() % 704;
        }
        g.weight = 24 + rng() % 30;
    }

    std::vector<unsigned char> image(kAtlas * kAtlas);
    unsigned char *atlas;
    CUDA_OK(cudaMalloc(&atlas, image.size()));
    int *front, *back;
    if (mode == "slow") {
        for (int slot = 0; slot < kGlyphs; ++slot) {
            CUDA_OK(cudaMalloc(&front, kCanvasBytes));
            CUDA_OK(cudaMalloc(&back, kCanvasBytes));
            bakeGlyph(font[slot], slot, front, back, atlas);
            CUDA_OK(cudaFree(front));
            CUDA_OK(cudaFree(back));
        }
    } else {
        CUDA_OK(cudaMalloc(&front, kCanvasBytes));
        CUDA_OK(cudaMalloc(&back, kCanvasBytes));
        for (int slot = 0; slot < kGlyphs; ++slot)
            bakeGlyph(font[slot], slot, front, back, atlas);
        CUDA_OK(cudaFree(front));
        CUDA_OK(cudaFree(back));
    }
    CUDA_OK(cudaMemcpy(image.data(), atlas, image.size(), cudaMemcpyDeviceToHost));
    CUDA_OK(cudaFree(atlas));

    unsigned long long sum = 0;
    for (unsigned char texel : image)
        sum = sum * 131 + texel;
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %llu\nloop_s %.4f\n", sum, took.count());
    return 0;
}
