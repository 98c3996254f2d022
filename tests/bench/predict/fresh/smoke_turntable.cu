// Renders a turntable of a self-shadowed smoke volume of n^3 voxels under a moving sun,
// at 2n x 2n pixels.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define gpuCheck(expr)                                                                             \
    do {                                                                                           \
        cudaError_t err = (expr);                                                                  \
        if (err != cudaSuccess) {                                                                  \
            fprintf(stderr, "%s: %s\n", #expr, cudaGetErrorString(err));                           \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

const int frameCount = 12;

struct Volume {
    float *voxels;
    int side;
    __device__ float &at(int x, int y, int z) const
    {
        return voxels[((size_t)z * side + y) * side + x];
    }
    __device__ float bilinear(float x, float y, int z) const
    {
        x = fminf(fmaxf(x, 0.f), side - 1.01f);
        y = fminf(fmaxf(y, 0.f), side - 1.01f);
        int ix = x, iy = y;
        const float *p = &at(ix, iy, z);
        float a = p[0] + (x - ix) * (p[1] - p[0]);
        float b = p[side] + (x - ix) * (p[side + 1] - p[side]);
        return a + (y - iy) * (b - a);
    }
};

__global__ void sculptSmoke(Volume density)
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, n = density.side;
    if (x >= n || y >= n)
        return;
    float px = 2.f * x / n - 1, py = 2.f * y / n - 1, pz = 2.f * blockIdx.z / n - 1;
    float billow = 0, freq = 4, amp = 0.25f;
    for (int octave = 0; octave < 5; octave++, freq *= 2.03f, amp *= 0.55f)
        billow +=
            amp * __sinf(freq * px + 3 * billow) * __sinf(freq * py + octave) * __cosf(freq * pz);
    float shape = 0.8f - sqrtf(px * px + py * py + pz * pz) + billow;
    density.at(x, y, blockIdx.z) = __saturatef(4 * shape) * 9.f / n;
}

__global__ void shadowSlice(Volume density, Volume light, int z, float sunX, float sunY)
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, n = density.side;
    if (x >= n || y >= n)
        return;
    float incoming = z == n - 1 ? 1.f : light.bilinear(x + sunX, y + sunY, z + 1);
    light.at(x, y, z) = incoming * __expf(-density.at(x, y, z));
}

__global__ void marchRays(Volume density, Volume light, float yaw, int res, uchar4 *image)
{
    int px = blockIdx.x * 16 + threadIdx.x, py = blockIdx.y * 8 + threadIdx.y;
    if (px >= res || py >= res)
        return;
    int n = density.side;
    float half = 0.5f * (n - 1), u = (2.f * px / res - 1) * half, z = (n - 1.01f) * py / res;
    float dx = cosf(yaw), dy = sinf(yaw), w = z - half;
    float reach = sqrtf(fmaxf(half * half - u * u - w * w, 0.f));
    float through = 1, glow = 0;
    int iz = z;
    for (float t = -reach; t < reach && through > 0.02f; t += 1.f) {
        float x = half + t * dx - u * dy, y = half + t * dy + u * dx;
        float lower = density.bilinear(x, y, iz), upper = density.bilinear(x, y, iz + 1);
        float sigma = lower + (z - iz) * (upper - lower);
        if (sigma <= 0)
            continue;
        float alpha = 1 - __expf(-sigma);
        glow += through * alpha * (0.1f + 0.9f * light.bilinear(x, y, iz));
        through *= 1 - alpha;
    }
    image[py * res + px] = make_uchar4(255 * __saturatef(glow + 0.3f * through),
                                       255 * __saturatef(glow + 0.5f * through),
                                       255 * __saturatef(glow + 0.9f * through), 255);
}

static double meanLuma(const std::vector<uchar4> &frame)
{
    size_t sum = 0;
    for (uchar4 p : frame)
        sum += 54 * p.x + 183 * p.y + 19 * p.z;
    return sum / 256.0 / frame.size();
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 0, res = 2 * n;
    if (n < 16 || n > 1200)
        return fprintf(stderr, "usage: smoke_turntable SIDE\n"), 2;
    gpuCheck(cudaFree(0));
    auto started = std::chrono::steady_clock::now();
    Volume density{nullptr, n}, light{nullptr, n};
    uchar4 *image;
    std::vector<uchar4> frame((size_t)res * res);
    gpuCheck(cudaMalloc(&density.voxels, sizeof(float) * n * n * n));
    gpuCheck(cudaMalloc(&light.voxels, sizeof(float) * n * n * n));
    gpuCheck(cudaMalloc(&image, frame.size() * 4));
    dim3 tile(32, 8), slice((n + 31) / 32, (n + 7) / 8), screen((res + 15) / 16, (res + 7) / 8);
    sculptSmoke<<<dim3(slice.x, slice.y, n), tile>>>(density);
    double exposure = 0;
    for (int f = 0; f < frameCount; f++) {
        float yaw = 0.1f + 6.2831853f * f / frameCount;
        for (int z = n - 1; z >= 0; z--)
            shadowSlice<<<slice, tile>>>(density, light, z, 0.1f * f - 0.6f, 0.35f);
        marchRays<<<screen, dim3(16, 8)>>>(density, light, yaw, res, image);
        gpuCheck(cudaGetLastError());
        gpuCheck(cudaMemcpy(frame.data(), image, frame.size() * 4, cudaMemcpyDeviceToHost));
        exposure += meanLuma(frame);
    }
    gpuCheck(cudaFree(density.voxels));
    gpuCheck(cudaFree(light.voxels));
    gpuCheck(cudaFree(image));
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - started;
    printf("checksum %.5f\nloop_s %.6f\n", exposure, seconds.count());
}
