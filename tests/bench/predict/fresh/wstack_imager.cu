// Wide-field dirty image of n x n pixels from a simulated radio interferometer, by w-stacking.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <cufft.h>
#include <random>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        int status = (int)(call);                                                                  \
        if (status != 0) {                                                                         \
            fprintf(stderr, "%s: status %d\n", #call, status);                                     \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int kAntennas = 128, kSources = 48, kPlanes = 16, kSupport = 3, kBin = 4;
constexpr float kFieldOfView = 0.1f, kMaxW = 400.0f;

// Sources are (l, m, flux), with l and m as fractions of the field; u and v are in grid cells.
__global__ void observe(const float3 *baselines, int samples, const float3 *sky, int n, float3 *uvw,
                        float2 *vis)
{
    int s = blockIdx.x * blockDim.x + threadIdx.x;
    if (s >= samples)
        return;
    float3 b = baselines[blockIdx.y];
    float sh, ch;
    sincospif(0.7f * ((float)s / samples - 0.5f), &sh, &ch);
    float radial = b.x * ch - b.y * sh;
    float u = 0.45f * n * (b.x * sh + b.y * ch);
    float v = 0.45f * n * (0.6f * b.z - 0.8f * radial);
    float w = kMaxW * (0.6f * radial + 0.8f * b.z);
    float2 sum = {0, 0};
    for (int k = 0; k < kSources; ++k) {
        float3 src = sky[k];
        float curve = -0.5f * kFieldOfView * kFieldOfView * (src.x * src.x + src.y * src.y);
        float im, re;
        sincospif(-2.0f * (u * src.x + v * src.y + w * curve), &im, &re);
        sum.x += src.z * re;
        sum.y += src.z * im;
    }
    size_t at = (size_t)blockIdx.y * samples + s;
    uvw[at] = make_float3(u, v, w);
    vis[at] = sum;
}

__global__ void gridPlane(const float3 *uvw, const float2 *vis, int count, int plane, int n,
                          float2 *grid)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float3 p = uvw[i];
    int nearest = min(max((int)((p.z / kMaxW + 1.0f) * 0.5f * kPlanes), 0), kPlanes - 1);
    if (nearest != plane)
        return;
    float2 value = vis[i];
    int cu = __float2int_rn(p.x), cv = __float2int_rn(p.y);
    for (int y = cv - kSupport; y <= cv + kSupport; ++y) {
        for (int x = cu - kSupport; x <= cu + kSupport; ++x) {
            float weight = __expf(-0.9f * ((x - p.x) * (x - p.x) + (y - p.y) * (y - p.y)));
            if ((x + y) & 1)
                weight = -weight; // puts the phase centre mid-image
            float2 *cell = grid + (size_t)((y + n) % n) * n + (x + n) % n;
            atomicAdd(&cell->x, weight * value.x);
            atomicAdd(&cell->y, weight * value.y);
        }
    }
}

__global__ void stackPlane(const float2 *layer, float w, int n, float *image)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x >= n)
        return;
    float l = kFieldOfView * ((float)x / n - 0.5f), m = kFieldOfView * ((float)y / n - 0.5f);
    float s, c;
    sincospif(-w * (l * l + m * m), &s, &c);
    size_t at = (size_t)y * n + x;
    float2 z = layer[at];
    image[at] += z.x * c - z.y * s;
}

__global__ void peakPreview(const float *image, int n, float scale, float *preview)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, side = n / kBin;
    if (x >= side)
        return;
    float peak = 0;
    for (int j = 0; j < kBin; ++j)
        for (int i = 0; i < kBin; ++i)
            peak = fmaxf(peak, image[(size_t)(y * kBin + j) * n + x * kBin + i]);
    preview[(size_t)y * side + x] = peak * scale;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1800;
    if (n < 512 || n > 24000)
        return fprintf(stderr, "n must be 512..24000\n"), 2;
    CHECK(cudaFree(0));
    auto start = std::chrono::steady_clock::now();

    std::mt19937 rng(1420);
    std::uniform_real_distribution<float> unit(-1.0f, 1.0f);
    std::vector<float3> antennas(kAntennas), baselines, sky(kSources);
    for (auto &a : antennas)
        a = {0.34f * unit(rng), 0.34f * unit(rng), 0.1f * unit(rng)};
    for (auto &s : sky)
        s = {0.3f * unit(rng), 0.3f * unit(rng), std::exp(2.0f * unit(rng))};
    for (int i = 0; i < kAntennas; ++i)
        for (int j = 0; j < i; ++j)
            baselines.push_back({antennas[i].x - antennas[j].x, antennas[i].y - antennas[j].y,
                                 antennas[i].z - antennas[j].z});
    size_t pixels = (size_t)n * n;
    int pairs = (int)baselines.size(), samples = (int)(pixels / 16 / pairs);
    int count = pairs * samples, side = n / kBin;

    float3 *dBaselines, *dSky, *dUvw;
    float2 *dVis, *dGrid;
    float *dImage, *dPreview;
    std::vector<float> preview((size_t)side * side);
    CHECK(cudaMalloc(&dBaselines, pairs * sizeof(float3)));
    CHECK(cudaMalloc(&dSky, kSources * sizeof(float3)));
    CHECK(cudaMalloc(&dUvw, count * sizeof(float3)));
    CHECK(cudaMalloc(&dVis, count * sizeof(float2)));
    CHECK(cudaMalloc(&dGrid, pixels * sizeof(float2)));
    CHECK(cudaMalloc(&dImage, pixels * sizeof(float)));
    CHECK(cudaMalloc(&dPreview, preview.size() * sizeof(float)));
    CHECK(cudaMemcpy(dBaselines, baselines.data(), pairs * sizeof(float3), cudaMemcpyDefault));
    CHECK(cudaMemcpy(dSky, sky.data(), kSources * sizeof(float3), cudaMemcpyDefault));
    CHECK(cudaMemset(dImage, 0, pixels * sizeof(float)));
    cufftHandle plan;
    CHECK(cufftPlan2d(&plan, n, n, CUFFT_C2C));

    observe<<<dim3((samples + 127) / 128, pairs), 128>>>(dBaselines, samples, dSky, n, dUvw, dVis);
    for (int plane = 0; plane < kPlanes; ++plane) {
        float w = kMaxW * ((plane + 0.5f) * 2.0f / kPlanes - 1.0f);
        CHECK(cudaMemsetAsync(dGrid, 0, pixels * sizeof(float2)));
        gridPlane<<<(count + 255) / 256, 256>>>(dUvw, dVis, count, plane, n, dGrid);
        CHECK(cufftExecC2C(plan, dGrid, dGrid, CUFFT_INVERSE));
        stackPlane<<<dim3((n + 255) / 256, n), 256>>>(dGrid, w, n, dImage);
        CHECK(cudaGetLastError());
    }
    peakPreview<<<dim3((side + 127) / 128, side), 128>>>(dImage, n, 1.0f / count, dPreview);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(preview.data(), dPreview, preview.size() * sizeof(float), cudaMemcpyDefault));
    double flux = 0;
    for (float p : preview)
        flux += p;

    CHECK(cufftDestroy(plan));
    void *buffers[] = {dBaselines, dSky, dUvw, dVis, dGrid, dImage, dPreview};
    for (void *p : buffers)
        CHECK(cudaFree(p));
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("checksum %.5e\nloop_s %.6f\n", flux, took.count());
}
