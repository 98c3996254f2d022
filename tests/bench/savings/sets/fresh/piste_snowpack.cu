// Hourly snow depth over a ski area for four days, with terrain shading, snowfall, melt and
// snow guns that the operator turns on when too much of the piste runs thin.
#include <cuda_runtime.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace resort
{

const int side = 2048;
const int cells = side * side;
const int hours = 96;

struct Ground {
    float elevation;
    uint16_t canopy;
    uint16_t piste;
};

struct Weather {
    float sun_x, sun_y, sun_rise;
    float valley_temp;
    int snowfall;
    bool guns;
};

void ok(cudaError_t status, const char *what)
{
    if (status != cudaSuccess) {
        throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(status));
    }
}

__global__ void cast_shadows(const Ground *ground, Weather w, uint8_t *sunlit)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float here = ground[y * side + x].elevation;
    float above = -1.0f;
    for (int s = 1; s <= 96; s++) {
        int px = min(max(x + __float2int_rn(w.sun_x * s), 0), side - 1);
        int py = min(max(y + __float2int_rn(w.sun_y * s), 0), side - 1);
        above = fmaxf(above, ground[py * side + px].elevation - here - w.sun_rise * s);
    }
    sunlit[y * side + x] = above < 0.0f && w.sun_rise > 0.0f;
}

__global__ void settle(const Ground *ground, const uint8_t *sunlit, Weather w, int *depth,
                       int *thin)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Ground g = ground[i];
    float temp = w.valley_temp - 0.0065f * (g.elevation - 1200.0f);
    int d = depth[i] > 0 ? depth[i] : 0;
    if (temp < 1.0f)
        d += w.snowfall * (100 - g.canopy) / 100;
    if (temp > 0.0f)
        d -= int(temp * 2.0f);
    if (sunlit[i])
        d -= 3;
    if (g.piste)
        d += (w.guns && temp < -2.0f) ? 9 : -1;
    depth[i] = max(d, 0);
    int count = __syncthreads_count(g.piste && d < 120);
    if (threadIdx.x == 0 && count)
        atomicAdd(thin, count);
}

std::vector<Ground> survey()
{
    std::vector<float> ridge(side), gully(side);
    for (int i = 0; i < side; i++) {
        ridge[i] = 140.0f * std::sin(i * 0.006f) + 25.0f * std::sin(i * 0.041f);
        gully[i] = 0.7f * i + 60.0f * std::cos(i * 0.013f);
    }
    std::vector<Ground> map(cells);
    for (int y = 0; y < side; y++) {
        int bend = 100 + int(80.0f * std::sin(y * 0.01f));
        for (int x = 0; x < side; x++) {
            Ground &g = map[y * side + x];
            g.elevation = 1300.0f + ridge[x] + gully[y];
            g.piste = (x + bend) % 256 < 30;
            g.canopy = (g.piste || g.elevation > 2000.0f) ? 0 : (x * 7 + y * 13) % 64;
        }
    }
    return map;
}

Weather forecast(int hour, int thin_cells)
{
    float angle = (hour % 24 - 6) * 0.2618f;
    Weather w;
    w.sun_x = std::cos(angle);
    w.sun_y = -std::sin(angle);
    w.sun_rise = 1.2f * std::sin(angle);
    w.valley_temp = 1.0f + 5.0f * std::sin(angle - 0.5f);
    w.snowfall = hour % 40 < 14 ? 18 : 0;
    w.guns = thin_cells > 60000;
    return w;
}

uint64_t simulate(bool fixed)
{
    const std::vector<Ground> map = survey();
    const size_t map_bytes = map.size() * sizeof(Ground);
    Ground *ground;
    uint8_t *sunlit;
    int *depth, *thin;
    ok(cudaMalloc(&ground, map_bytes), "ground");
    ok(cudaMalloc(&sunlit, cells), "sunlit");
    ok(cudaMalloc(&depth, cells * sizeof(int)), "depth");
    ok(cudaMalloc(&thin, hours * sizeof(int)), "thin");
    ok(cudaMemset(depth, 0, cells * sizeof(int)), "clear depth");
    ok(cudaMemset(thin, 0, hours * sizeof(int)), "clear thin");
    if (fixed) {
        ok(cudaMemcpy(ground, map.data(), map_bytes, cudaMemcpyHostToDevice), "terrain");
    }

    uint64_t digest = 0;
    int thin_cells = 0;
    for (int hour = 0; hour < hours; hour++) {
        Weather w = forecast(hour, thin_cells);
        if (!fixed) {
            ok(cudaMemcpy(ground, map.data(), map_bytes, cudaMemcpyHostToDevice), "inputs");
        }
        cast_shadows<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(ground, w, sunlit);
        settle<<<cells / 256, 256>>>(ground, sunlit, w, depth, thin + hour);
        ok(cudaGetLastError(), "launch");
        ok(cudaMemcpy(&thin_cells, thin + hour, sizeof(int), cudaMemcpyDeviceToHost), "report");
        digest = digest * 33 + thin_cells;
    }

    std::vector<int> pack(cells);
    ok(cudaMemcpy(pack.data(), depth, cells * sizeof(int), cudaMemcpyDeviceToHost), "snowpack");
    for (int mm : pack)
        digest += mm;
    ok(cudaFree(thin), "free");
    ok(cudaFree(depth), "free");
    ok(cudaFree(sunlit), "free");
    ok(cudaFree(ground), "free");
    return digest;
}

} // namespace resort

int main(int argc, char **argv)
{
    std::string mode = argc == 2 ? argv[1] : "";
    if (mode != "slow" && mode != "fixed") {
        std::cerr << "expected slow or fixed\n";
        return 2;
    }
    try {
        resort::ok(cudaFree(0), "context");
        auto t0 = std::chrono::steady_clock::now();
        uint64_t digest = resort::simulate(mode == "fixed");
        std::chrono::duration<double> dt = std::chrono::steady_clock::now() - t0;
        std::cout << "checksum " << digest << "\nloop_s " << dt.count() << "\n";
    } catch (const std::exception &e) {
        std::cerr << e.what() << "\n";
        return 1;
    }
    return 0;
}
