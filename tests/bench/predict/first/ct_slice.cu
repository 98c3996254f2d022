// Filtered back-projection of one N x N micro-CT slice from N/4 parallel-beam views.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define cudaSafe(op)                                                                               \
    do {                                                                                           \
        cudaError_t err = op;                                                                      \
        if (err != cudaSuccess) {                                                                  \
            printf("%s:%d %s\n", __FILE__, __LINE__, cudaGetErrorString(err));                     \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr float Pi = 3.14159265f;
constexpr int FilterReach = 511;
constexpr int PoreCount = 24;

// Line integrals through a rock core with a spiral of round pores.
__global__ void projectPhantom(float *sino, const float2 *dir, int n)
{
    int bin = blockIdx.x * blockDim.x + threadIdx.x;
    if (bin >= n)
        return;
    float2 d = dir[blockIdx.y];
    float s = (bin - 0.5f * (n - 1)) / n;
    float chord = 2 * sqrtf(fmaxf(0.2f - s * s, 0.f));
    for (int p = 1; p <= PoreCount; p++) {
        float off = s - 0.016f * p * (__cosf(2.4f * p) * d.x + __sinf(2.4f * p) * d.y);
        chord -= 2 * sqrtf(fmaxf(0.0003f - off * off, 0.f));
    }
    sino[(size_t)blockIdx.y * n + bin] = chord * n;
}

// Truncated Ram-Lak kernel; its even taps are zero.
__global__ void rampFilter(const float *sino, float *filtered, int n)
{
    int bin = blockIdx.x * blockDim.x + threadIdx.x;
    if (bin >= n)
        return;
    const float *view = sino + (size_t)blockIdx.y * n;
    float acc = 0.25f * view[bin];
    for (int k = 1; k <= FilterReach; k += 2) {
        float pair = (bin >= k ? view[bin - k] : 0.f) + (bin + k < n ? view[bin + k] : 0.f);
        acc -= __fdividef(pair, Pi * Pi * k * k);
    }
    filtered[(size_t)blockIdx.y * n + bin] = acc;
}

__global__ void backProject(const float *__restrict__ filtered, const float2 *__restrict__ dir,
                            int views, int n, float *slice)
{
    int ix = blockIdx.x * blockDim.x + threadIdx.x, iy = blockIdx.y * blockDim.y + threadIdx.y;
    if (ix >= n || iy >= n)
        return;
    float mid = 0.5f * (n - 1), x = ix - mid, y = iy - mid, acc = 0;
    if (x * x + y * y < (mid - 2) * (mid - 2)) {
        for (int v = 0; v < views; v++) {
            float2 d = dir[v];
            float s = x * d.x + y * d.y + mid;
            int bin = (int)s;
            const float *p = filtered + v * n + bin;
            acc += p[0] + (s - bin) * (p[1] - p[0]);
        }
    }
    slice[(size_t)iy * n + ix] = acc * Pi / views;
}

// Window to 8 bits and shrink four times for the preview.
__global__ void makePreview(const float *slice, int n, unsigned char *preview, int m)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x >= m)
        return;
    float sum = 0;
    for (int k = 0; k < 16; k++)
        sum += slice[(size_t)(4 * y + k / 4) * n + 4 * x + k % 4];
    preview[y * m + x] = (unsigned char)(255 * __saturatef(sum / 64));
}

int main(int argc, char **argv)
{
    const int n = argc > 1 ? atoi(argv[1]) : 0;
    if (n < 64) {
        printf("usage: ct_slice SIDE\n");
        return 2;
    }
    cudaSafe(cudaFree(0));
    const auto start = std::chrono::steady_clock::now();
    const int views = n / 4, m = n / 4;
    std::vector<float2> angles(views);
    for (int v = 0; v < views; v++)
        angles[v] = make_float2(cosf(Pi * v / views), sinf(Pi * v / views));
    float *sino, *filtered, *slice;
    float2 *dir;
    unsigned char *preview;
    cudaSafe(cudaMalloc(&sino, sizeof(float) * views * n));
    cudaSafe(cudaMalloc(&filtered, sizeof(float) * views * n));
    cudaSafe(cudaMalloc(&slice, sizeof(float) * n * n));
    cudaSafe(cudaMalloc(&dir, sizeof(float2) * views));
    cudaSafe(cudaMalloc(&preview, (size_t)m * m));
    cudaSafe(cudaMemcpy(dir, angles.data(), sizeof(float2) * views, cudaMemcpyHostToDevice));

    const dim3 perView((n + 255) / 256, views), tiles((n + 15) / 16, (n + 15) / 16);
    projectPhantom<<<perView, 256>>>(sino, dir, n);
    rampFilter<<<perView, 256>>>(sino, filtered, n);
    backProject<<<tiles, dim3(16, 16)>>>(filtered, dir, views, n, slice);
    makePreview<<<dim3((m + 255) / 256, m), 256>>>(slice, n, preview, m);
    cudaSafe(cudaGetLastError());
    std::vector<unsigned char> image((size_t)m * m);
    cudaSafe(cudaMemcpy(image.data(), preview, image.size(), cudaMemcpyDeviceToHost));
    long long brightness = 0;
    for (unsigned char g : image)
        brightness += g;
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %lld\nloop_s %.6f\n", brightness, took.count());
}
