// Fuses a robot's depth images into an n x n x n signed distance volume, turns it into an exact
// obstacle distance field, and extracts the clearance map for the robot's body.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <random>
#include <vector>

namespace mapping
{

constexpr int kCols = 320, kRows = 240, kScans = 32, kObstacles = 10, kMaxSide = 1024;
constexpr float kFocal = 220.f, kRoom = 8.f, kTruncation = 0.12f, kFar = 1e9f;

inline void ok(cudaError_t code)
{
    if (code == cudaSuccess)
        return;
    std::fprintf(stderr, "[mapping] %s\n", cudaGetErrorString(code));
    std::exit(1);
}

template <typename T> class DeviceArray
{
  public:
    explicit DeviceArray(size_t count)
    {
        ok(cudaMalloc(&data_, count * sizeof(T)));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray()
    {
        ok(cudaFree(data_));
    }
    T *get() const
    {
        return data_;
    }

  private:
    T *data_ = nullptr;
};

struct Pose {
    float x, y, z, cos_yaw, sin_yaw;
};

void renderDepth(const Pose &p, const std::vector<float4> &balls, std::vector<float> &depth)
{
    auto wall = [](float from, float dir) {
        return ((dir > 0 ? kRoom - 0.2f : 0.2f) - from) / (dir == 0 ? -1e-9f : dir);
    };
    for (int v = 0; v < kRows; ++v) {
        for (int u = 0; u < kCols; ++u) {
            float side = (u + 0.5f - kCols / 2) / kFocal, dz = (v + 0.5f - kRows / 2) / kFocal;
            float dx = p.cos_yaw - side * p.sin_yaw, dy = p.sin_yaw + side * p.cos_yaw;
            float t = std::min(std::min(wall(p.x, dx), wall(p.y, dy)), wall(p.z, dz));
            float a = dx * dx + dy * dy + dz * dz;
            for (const float4 &ball : balls) {
                float ox = ball.x - p.x, oy = ball.y - p.y, oz = ball.z - p.z;
                float b = ox * dx + oy * dy + oz * dz;
                float disc = b * b - a * (ox * ox + oy * oy + oz * oz - ball.w * ball.w);
                if (disc > 0 && b > 0)
                    t = std::min(t, (b - std::sqrt(disc)) / a);
            }
            depth[v * kCols + u] = t;
        }
    }
}

// A voxel is (distance, weight). Each thread walks one vertical column.
__global__ void integrateScan(const float *depth, Pose p, int n, float2 *voxels)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    float cell = kRoom / n, rx = (x + 0.5f) * cell - p.x, ry = (y + 0.5f) * cell - p.y;
    float ahead = rx * p.cos_yaw + ry * p.sin_yaw;
    if (ahead < 0.2f)
        return;
    float scale = kFocal / ahead;
    int u = __float2int_rd((ry * p.cos_yaw - rx * p.sin_yaw) * scale + kCols / 2);
    if (u < 0 || u >= kCols)
        return;
    for (int z = 0; z < n; ++z) {
        int v = __float2int_rd(((z + 0.5f) * cell - p.z) * scale + kRows / 2);
        if (v < 0 || v >= kRows)
            continue;
        float gap = depth[v * kCols + u] - ahead;
        if (gap < -kTruncation)
            continue;
        size_t at = (size_t(z) * n + y) * n + x;
        float2 old = voxels[at];
        float fused = (old.x * old.y + fminf(gap, kTruncation)) / (old.y + 1.f);
        voxels[at] = make_float2(fused, old.y + 1.f);
    }
}

__global__ void markObstacles(const float2 *voxels, size_t count, float *field)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float2 v = voxels[i];
    field[i] = v.y > 0 && v.x <= 0 ? 0.f : kFar;
}

// One axis of the separable squared distance transform, in place, one block per line.
__global__ void sweepAxis(float *field, int n, size_t along, size_t inner, size_t outer)
{
    extern __shared__ float line[];
    float *origin = field + blockIdx.x * inner + blockIdx.y * outer;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        line[i] = origin[i * along];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        float best = kFar, offset = i;
#pragma unroll 8
        for (int j = 0; j < n; ++j, offset -= 1.f)
            best = fminf(best, offset * offset + line[j]);
        origin[i * along] = best;
    }
}

__global__ void projectClearance(const float *field, int n, int z_low, int z_high, float *map)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n * n)
        return;
    float nearest = kFar;
    for (int z = z_low; z < z_high; ++z)
        nearest = fminf(nearest, field[size_t(z) * n * n + i]);
    map[i] = sqrtf(nearest) * kRoom / n;
}

double meanClearance(int n)
{
    std::mt19937 rng(42);
    std::uniform_real_distribution<float> unit(0.f, 1.f);
    std::vector<float4> balls;
    for (int i = 0; i < kObstacles; ++i) {
        float bearing = 6.2832f * unit(rng), range = 2.6f + unit(rng);
        balls.push_back({4 + range * std::cos(bearing), 4 + range * std::sin(bearing),
                         0.5f + 4 * unit(rng), 0.2f + 0.4f * unit(rng)});
    }
    const size_t plane = size_t(n) * n, count = plane * n;
    std::vector<float> depth(kCols * kRows), map(plane);
    DeviceArray<float2> voxels(count);
    DeviceArray<float> field(count), scan(depth.size()), clearance(plane);
    ok(cudaMemset(voxels.get(), 0, count * sizeof(float2)));

    for (int s = 0; s < kScans; ++s) {
        float lap = 6.2832f * s / kScans, yaw = lap + 2.8f;
        Pose pose{4 + 1.5f * std::cos(lap), 4 + 1.5f * std::sin(lap), 1.5f + 1.5f * (s % 3),
                  std::cos(yaw), std::sin(yaw)};
        renderDepth(pose, balls, depth);
        ok(cudaMemcpy(scan.get(), depth.data(), depth.size() * 4, cudaMemcpyHostToDevice));
        integrateScan<<<dim3((n + 31) / 32, (n + 3) / 4), dim3(32, 4)>>>(scan.get(), pose, n,
                                                                         voxels.get());
    }
    markObstacles<<<(count + 255) / 256, 256>>>(voxels.get(), count, field.get());
    const dim3 lines(n, n);
    sweepAxis<<<lines, 128, n * sizeof(float)>>>(field.get(), n, 1, n, plane);
    sweepAxis<<<lines, 128, n * sizeof(float)>>>(field.get(), n, n, 1, plane);
    sweepAxis<<<lines, 128, n * sizeof(float)>>>(field.get(), n, plane, 1, n);
    projectClearance<<<(plane + 255) / 256, 256>>>(field.get(), n, n / 8, n / 3, clearance.get());
    ok(cudaGetLastError());
    ok(cudaMemcpy(map.data(), clearance.get(), plane * 4, cudaMemcpyDeviceToHost));
    double sum = 0;
    for (float metres : map)
        sum += metres;
    return sum / plane;
}

} // namespace mapping

int main(int argc, char **argv)
{
    const int n = argc > 1 ? std::atoi(argv[1]) : 185;
    if (n < 32 || n > mapping::kMaxSide) {
        std::fprintf(stderr, "voxels per side must be 32..%d\n", mapping::kMaxSide);
        return 2;
    }
    mapping::ok(cudaFree(0));
    const auto started = std::chrono::steady_clock::now();
    const double clearance = mapping::meanClearance(n);
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started;
    std::printf("checksum %.7f\nloop_s %.6f\n", clearance, spent.count());
}
