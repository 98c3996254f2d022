// Non-local means denoising of an N x N fluorescence micrograph, with a PSNR report.
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define CUDA_OK(call)                                                                              \
    do {                                                                                           \
        cudaError_t e = (call);                                                                    \
        if (e != cudaSuccess) {                                                                    \
            fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(e));                     \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int kBlock = 16;
constexpr int kSearch = 10;
constexpr int kPatch = 2;
constexpr int kHalo = kSearch + kPatch;
constexpr int kTile = kBlock + 2 * kHalo;

__global__ void nonLocalMeans(const float *in, float *out, int n, float invH2)
{
    __shared__ float tile[kTile][48];
    const int x0 = blockIdx.x * kBlock, y0 = blockIdx.y * kBlock;
    for (int i = threadIdx.y * kBlock + threadIdx.x; i < kTile * kTile; i += kBlock * kBlock) {
        int sx = min(max(x0 + i % kTile - kHalo, 0), n - 1);
        int sy = min(max(y0 + i / kTile - kHalo, 0), n - 1);
        tile[i / kTile][i % kTile] = in[(size_t)sy * n + sx];
    }
    __syncthreads();
    const int x = x0 + threadIdx.x, y = y0 + threadIdx.y;
    if (x >= n || y >= n)
        return;
    const int cx = threadIdx.x + kHalo, cy = threadIdx.y + kHalo;
    float sum = 0.f, norm = 0.f;
    for (int v = cy - kSearch; v <= cy + kSearch; ++v) {
        for (int u = cx - kSearch; u <= cx + kSearch; ++u) {
            float dist = 0.f;
#pragma unroll
            for (int j = -kPatch; j <= kPatch; ++j) {
#pragma unroll
                for (int i = -kPatch; i <= kPatch; ++i) {
                    float d = tile[cy + j][cx + i] - tile[v + j][u + i];
                    dist += d * d;
                }
            }
            float w = __expf(-dist * invH2);
            sum += w * tile[v][u];
            norm += w;
        }
    }
    out[(size_t)y * n + x] = sum / norm;
}

// The specimen is a grid of bright wells on a dark slide.
static float specimen(int x, int y)
{
    int dx = (x & 63) - 32, dy = (y & 63) - 32;
    return dx * dx + dy * dy < 400 ? 0.75f : 0.2f;
}

static double psnr(const std::vector<float> &img, int n)
{
    double err = 0;
    for (int y = 0; y < n; ++y)
        for (int x = 0; x < n; ++x) {
            double d = img[(size_t)y * n + x] - specimen(x, y);
            err += d * d;
        }
    return -10 * std::log10(err / img.size());
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 32) {
        fprintf(stderr, "usage: nlm_denoise SIDE\n");
        return 2;
    }
    CUDA_OK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    std::vector<float> img((size_t)n * n);
    uint32_t state = 2024;
    for (int y = 0; y < n; ++y)
        for (int x = 0; x < n; ++x) {
            state = state * 1664525u + 1013904223u;
            img[(size_t)y * n + x] = specimen(x, y) + 0.2f * ((state >> 8) / 16777216.f - 0.5f);
        }
    const double before = psnr(img, n);

    const size_t bytes = img.size() * sizeof(float);
    float *noisy, *clean;
    CUDA_OK(cudaMalloc(&noisy, bytes));
    CUDA_OK(cudaMalloc(&clean, bytes));
    CUDA_OK(cudaMemcpy(noisy, img.data(), bytes, cudaMemcpyHostToDevice));
    const int tiles = (n + kBlock - 1) / kBlock;
    nonLocalMeans<<<dim3(tiles, tiles), dim3(kBlock, kBlock)>>>(noisy, clean, n, 8.f);
    CUDA_OK(cudaGetLastError());
    CUDA_OK(cudaMemcpy(img.data(), clean, bytes, cudaMemcpyDeviceToHost));
    const double after = psnr(img, n);
    CUDA_OK(cudaFree(noisy));
    CUDA_OK(cudaFree(clean));

    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("psnr %.2f -> %.2f dB\nchecksum %.6f\nloop_s %.6f\n", before, after, after,
           took.count());
}
