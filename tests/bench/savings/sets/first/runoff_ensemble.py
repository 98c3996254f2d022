# Runs an ensemble of snow, soil and reservoir models over seven years of hourly weather for
# each catchment of a basin, and summarises annual-scale runoff and flood peaks.
import argparse
import time

import cupy as cp
import numpy as np

HOURS = 7 * 8760
CATCHMENTS = 28
MEMBERS = 512
THREADS = 128

# Melt factor, field capacity, shape, percolation, quick recession, base recession.
LOWER = np.array([0.05, 80.0, 1.2, 0.01, 0.01, 0.0005])
UPPER = np.array([0.25, 400.0, 4.0, 0.15, 0.09, 0.0040])

BUCKETS = r"""
extern "C" __global__ void buckets(const float* __restrict__ rain,
                                   const float* __restrict__ temp,
                                   const float* __restrict__ params,
                                   float* __restrict__ out, int hours, int members) {
    int m = blockIdx.x * blockDim.x + threadIdx.x;
    if (m >= members) return;
    const float* p = params + 6 * m;
    float melt_rate = p[0], capacity = p[1], shape = p[2];
    float percolation = p[3], k_quick = p[4], k_base = p[5];
    float snow = 0.f, soil = 0.5f * capacity, upper = 0.f, lower = 20.f;
    float volume = 0.f, peak = 0.f;
    for (int h = 0; h < hours; ++h) {
        float t = temp[h], water = rain[h];
        if (t < 0.f) {
            snow += water;
            water = 0.f;
        } else {
            float melt = fminf(snow, melt_rate * t);
            snow -= melt;
            water += melt;
        }
        float wetness = fminf(soil / capacity, 1.f);
        float recharge = water * powf(wetness, shape);
        float evaporation = 0.008f * fmaxf(t, 0.f) * wetness;
        soil = fmaxf(soil + water - recharge - evaporation, 1.f);
        upper += recharge;
        float down = fminf(upper, percolation);
        float quick = k_quick * (upper - down);
        float base = k_base * lower;
        upper -= down + quick;
        lower += down - base;
        volume += quick + base;
        peak = fmaxf(peak, quick + base);
    }
    out[2 * m] = volume * 8760.f / hours;
    out[2 * m + 1] = peak;
}
"""


class Catchment:
    def __init__(self, rng, season):
        hours = season.size
        storm = np.repeat(rng.random(hours // 6) < 0.12, 6)
        rain = rng.standard_exponential(hours, dtype=np.float32) * storm
        temp = season + rng.uniform(2.0, 10.0) + 4.0 * rng.random(hours, dtype=np.float32)
        params = rng.uniform(LOWER, UPPER, size=(MEMBERS, 6))
        self.hours = hours
        self.rain = cp.asarray(rain.astype(np.float32))
        self.temp = cp.asarray(temp.astype(np.float32))
        self.params = cp.asarray(params.astype(np.float32))
        self.out = cp.empty((MEMBERS, 2), dtype=cp.float32)

    def arguments(self):
        return self.rain, self.temp, self.params, self.out, np.int32(self.hours), np.int32(MEMBERS)

    def quantiles(self):
        ordered = np.sort(self.out.get(), axis=0)
        return ordered[[MEMBERS // 20, MEMBERS // 2, MEMBERS - MEMBERS // 20]]


def simulate_basin(kernel, count, hours, mode):
    rng = np.random.default_rng(1931)
    season = (-11.0 * np.cos(2 * np.pi * np.arange(hours) / 8760)).astype(np.float32)
    basin = [Catchment(rng, season) for _ in range(count)]
    cp.cuda.Device().synchronize()

    grid = (MEMBERS // THREADS,)
    if mode == "slow":
        for catchment in basin:
            kernel(grid, (THREADS,), catchment.arguments())
    else:
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(7)]
        for i, catchment in enumerate(basin):
            with streams[i % len(streams)]:
                kernel(grid, (THREADS,), catchment.arguments())
    cp.cuda.Device().synchronize()

    summary = np.stack([catchment.quantiles() for catchment in basin])
    return int(np.rint(summary.astype(np.float64) * 1000).astype(np.int64).sum())


if __name__ == "__main__":
    cli = argparse.ArgumentParser()
    cli.add_argument("mode", choices=("slow", "fixed"))
    args = cli.parse_args()

    model = cp.RawKernel(BUCKETS, "buckets")
    simulate_basin(model, 1, 240, args.mode)

    tic = time.perf_counter()
    checksum = simulate_basin(model, CATCHMENTS, HOURS, args.mode)
    cp.get_default_memory_pool().free_all_blocks()
    toc = time.perf_counter()
    print(f"checksum {checksum}")
    print(f"loop_s {toc - tic:.4f}")
