# Flies volcanic bombs from a set of explosive eruption scenarios through wind and thinning air,
# and maps where they strike the flanks of the cone.
import argparse
from time import perf_counter

import cupy as cp
import numpy as np

N_SCENARIOS = 112
N_BOMBS = 1024
N_CELLS = 256
CELL_M = 40.0
DT_S = 0.001
MAX_STEPS = 60_000
ROCK_DENSITY = 2300.0
DRAG_COEFF = 0.8

FLIGHT_CODE = r"""
extern "C" __global__ void fly(const float* bombs, int n, float wind_x, float wind_y, float dt,
                               int max_steps, int cells, float cell_m, int* strikes, int* energy)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float u = bombs[i], v = bombs[n + i], w = bombs[2 * n + i];
    float drag = bombs[3 * n + i], mass = bombs[4 * n + i];
    float x = 0.0f, y = 0.0f, z = 0.0f;

    // Heights are measured from the vent; the ring plain lies 400 m below it.
    for (int step = 0; step < max_steps && z > -400.0f; ++step) {
        float ru = u - wind_x, rv = v - wind_y;
        float air = 0.95f * expf(z * (-1.0f / 8400.0f));
        float loss = drag * air * dt * sqrtf(ru * ru + rv * rv + w * w);
        u -= loss * ru;
        v -= loss * rv;
        w -= loss * w + 9.81f * dt;
        x += u * dt;
        y += v * dt;
        z += w * dt;
        if (z < 0.0f && z * z > 0.09f * (x * x + y * y)) break;
    }

    int col = (int)floorf(x / cell_m) + cells / 2;
    int row = (int)floorf(y / cell_m) + cells / 2;
    if (col < 0 || col >= cells || row < 0 || row >= cells) return;
    atomicAdd(&strikes[row * cells + col], 1);
    atomicMax(&energy[row * cells + col], (int)(0.0005f * mass * (u * u + v * v + w * w)));
}
"""


def sample_eruptions(count):
    rng = np.random.default_rng(1883)
    shape = (count, N_BOMBS)
    speed = rng.uniform(170.0, 250.0, (count, 1)) * rng.uniform(0.4, 1.0, shape)
    tilt = np.radians(rng.uniform(2.0, 50.0, shape))
    azimuth = rng.uniform(0.0, 2.0 * np.pi, shape)
    diameter = np.clip(rng.lognormal(-0.8, 0.6, shape), 0.1, 2.5)
    columns = [
        speed * np.sin(tilt) * np.cos(azimuth),
        speed * np.sin(tilt) * np.sin(azimuth),
        speed * np.cos(tilt),
        0.75 * DRAG_COEFF / (ROCK_DENSITY * diameter),
        ROCK_DENSITY * np.pi / 6.0 * diameter**3,
    ]
    winds = rng.normal((7.0, -2.0), 5.0, (count, 2))
    return np.stack(columns, axis=1).astype(np.float32), winds.astype(np.float32)


def hazard_maps(fly, count, mode):
    ejecta, winds = sample_eruptions(count)
    bombs = cp.asarray(ejecta)
    strikes = cp.zeros((N_CELLS, N_CELLS), dtype=cp.int32)
    energy_kj = cp.zeros((N_CELLS, N_CELLS), dtype=cp.int32)
    settings = (np.float32(DT_S), np.int32(MAX_STEPS), np.int32(N_CELLS), np.float32(CELL_M))
    jobs = [
        (bombs[k], np.int32(N_BOMBS), winds[k, 0], winds[k, 1], *settings, strikes, energy_kj)
        for k in range(count)
    ]
    grid, block = ((N_BOMBS + 127) // 128,), (128,)

    if mode == "slow":
        for job in jobs:
            fly(grid, block, job)
    else:
        inputs_ready = cp.cuda.get_current_stream().record()
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(8)]
        for stream in streams:
            stream.wait_event(inputs_ready)
        for k, job in enumerate(jobs):
            with streams[k % len(streams)]:
                fly(grid, block, job)
    cp.cuda.Device().synchronize()
    return strikes.get(), energy_kj.get()


def zone_summary(strikes, energy_kj):
    """Weigh strikes by their distance from the vent, and count cells where roofs would fail."""
    offset = np.arange(N_CELLS) - N_CELLS // 2
    ring = np.hypot(offset[:, None], offset[None, :]).astype(np.int64)
    exposure = int((strikes * (ring + 1)).sum())
    roof_failures = int(np.count_nonzero(energy_kj > 12))
    return exposure * 100_003 + roof_failures + int(energy_kj.sum(dtype=np.int64))


def main():
    parser = argparse.ArgumentParser(description="Ballistic hazard map")
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode
    fly = cp.RawKernel(FLIGHT_CODE, "fly")
    hazard_maps(fly, 1, mode)

    tic = perf_counter()
    summary = zone_summary(*hazard_maps(fly, N_SCENARIOS, mode))
    cp.get_default_memory_pool().free_all_blocks()
    toc = perf_counter()
    print(f"checksum {summary}")
    print(f"loop_s {toc - tic:.4f}")


if __name__ == "__main__":
    main()
