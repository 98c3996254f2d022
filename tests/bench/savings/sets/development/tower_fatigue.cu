// Fatigue of the towers in a row of wind turbines: for each wind direction, simulates the fore-aft
// sway of every tower in turbulent, waked inflow and adds up the damage of its load cycles.
#include <cuda_runtime.h>

#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace
{

constexpr int n_turbines = 8;
constexpr int n_sectors = 72;
constexpr int n_speeds = 16; // one block for each bin of wind speed
constexpr int n_seeds = 64;  // one thread for each realisation of the turbulence
constexpr int n_runs = n_speeds * n_seeds;
constexpr int n_steps = 12000;
constexpr float dt = 0.05f;
constexpr double rotor_diameter = 126.0;
constexpr double pi = 3.14159265358979323846;

struct inflow {
    float speed_ratio, intensity;
};

struct turbine {
    double east, north;
    float omega; // first fore-aft mode, rad/s
    cudaStream_t stream;
    float *damage_dev, *damage_host;
    double lifetime;
};

void ensure(cudaError_t code, const char *doing)
{
    if (code == cudaSuccess)
        return;
    std::fprintf(stderr, "error while %s: %s\n", doing, cudaGetErrorString(code));
    std::exit(1);
}

__host__ __device__ float bin_speed(int bin)
{
    return 4.5f + 1.3f * bin;
}

__global__ void sway(inflow wind, float omega, unsigned case_id, float *damage)
{
    const int run = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state = (case_id * n_runs + run + 1u) * 2654435761u;
    const float mean = bin_speed(blockIdx.x) * wind.speed_ratio;
    const float decay = expf(-dt * mean / 340.0f);
    const float kick = wind.intensity * mean * sqrtf(3.0f * (1.0f - decay * decay));
    float gust = 0.0f, pitch = 0.0f, x = 0.0f, v = 0.0f, last_turn = 0.0f, sum = 0.0f;

#pragma unroll 1
    for (int step = 0; step < n_steps; ++step) {
        state = state * 747796405u + 2891336453u;
        gust = decay * gust + kick * ((int)state * (1.0f / 2147483648.0f));
        const float relative = fmaxf(mean + gust - v, 0.0f);
        const float demand = fminf(fmaxf(0.16f * (relative - 11.4f), 0.0f), 2.4f);
        pitch += 0.1f * dt * (demand - pitch);
        const float thrust = 0.0175f * relative * relative * 0.8f * __expf(-pitch);
        const float v_next = v + dt * (thrust - omega * omega * x - 0.02f * omega * v);

        // Each reversal closes a half cycle; the Woehler exponent of the steel is 4.
        const bool reversed = v * v_next < 0.0f;
        const float range = (x - last_turn) * (x - last_turn);
        sum += reversed && step > 600 ? 0.5f * range * range : 0.0f;
        last_turn = reversed ? x : last_turn;
        v = v_next;
        x += dt * v;
    }
    damage[run] = sum;
}

using farm = std::array<turbine, n_turbines>;

inflow waked_inflow(const farm &site, int target, double bearing)
{
    double deficit_sq = 0.0, added = 0.0;
    for (const turbine &other : site) {
        const double de = site[target].east - other.east, dn = site[target].north - other.north;
        const double downwind = -(de * std::sin(bearing) + dn * std::cos(bearing));
        const double across = de * std::cos(bearing) - dn * std::sin(bearing);
        if (downwind < rotor_diameter)
            continue;
        const double width = rotor_diameter + 0.15 * downwind;
        const double overlap = std::exp(-4.0 * across * across / (width * width));
        deficit_sq += std::pow(0.55 * overlap * std::pow(rotor_diameter / width, 2), 2);
        added = std::fmax(added, overlap / (1.5 + 0.9 * downwind / rotor_diameter));
    }
    return {float(1.0 - std::sqrt(deficit_sq)), float(std::hypot(0.11, added))};
}

void accumulate(turbine &t, double bearing)
{
    const double rose = (1.0 + 0.6 * std::cos(bearing - 4.2)) / n_sectors;
    for (int bin = 0; bin < n_speeds; ++bin) {
        const double u = bin_speed(bin) / 9.5;
        const double weibull = 1.3 * 2.0 / 9.5 * u * std::exp(-u * u);
        double total = 0.0;
        for (int seed = 0; seed < n_seeds; ++seed)
            total += t.damage_host[bin * n_seeds + seed];
        t.lifetime += rose * weibull * total / n_seeds;
    }
}

} // namespace

int main(int argc, char **argv)
{
    const bool slow = argc == 2 && std::strcmp(argv[1], "slow") == 0;
    if (!slow && !(argc == 2 && std::strcmp(argv[1], "fixed") == 0)) {
        std::fprintf(stderr, "usage: tower_fatigue slow|fixed\n");
        return 2;
    }
    ensure(cudaFree(0), "starting");
    const auto begin = std::chrono::steady_clock::now();

    constexpr size_t bytes = n_runs * sizeof(float);
    farm site{};
    for (int i = 0; i < n_turbines; ++i) {
        turbine &t = site[i];
        t.east = 620.0 * i;
        t.north = 240.0 * std::sin(0.9 * i);
        t.omega = float(2.0 * pi * (0.29 + 0.006 * (i * 5 % 7)));
        ensure(cudaStreamCreateWithFlags(&t.stream, cudaStreamNonBlocking), "making a stream");
        ensure(cudaMalloc(&t.damage_dev, bytes), "allocating");
        ensure(cudaMallocHost(&t.damage_host, bytes), "allocating");
    }

    for (int sector = 0; sector < n_sectors; ++sector) {
        const double bearing = 2.0 * pi * sector / n_sectors;
        for (int i = 0; i < n_turbines; ++i) {
            turbine &t = site[i];
            const inflow wind = waked_inflow(site, i, bearing);
            sway<<<n_speeds, n_seeds, 0, t.stream>>>(wind, t.omega, sector * n_turbines + i,
                                                     t.damage_dev);
            ensure(cudaGetLastError(), "launching");
            ensure(cudaMemcpyAsync(t.damage_host, t.damage_dev, bytes, cudaMemcpyDeviceToHost,
                                   t.stream),
                   "fetching damage");
            if (slow) {
                ensure(cudaStreamSynchronize(t.stream), "waiting for a turbine");
            }
        }
        if (!slow) {
            for (turbine &t : site)
                ensure(cudaStreamSynchronize(t.stream), "finishing a sector");
        }
        for (turbine &t : site)
            accumulate(t, bearing);
    }

    unsigned long long checksum = 0;
    for (turbine &t : site) {
        const double equivalent_range = std::pow(t.lifetime / 600.0, 0.25);
        checksum = checksum * 100003 + std::llround(1e7 * equivalent_range);
        ensure(cudaFreeHost(t.damage_host), "freeing");
        ensure(cudaFree(t.damage_dev), "freeing");
        ensure(cudaStreamDestroy(t.stream), "closing a stream");
    }
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - begin;
    std::printf("checksum %llu\nloop_s %.6f\n", checksum, wall.count());
    return 0;
}
