# Builds a canopy height model for each compartment of a forest from its stem list, and maps
# how much sky is open above the ground, to find the area where seedlings can regenerate.
import sys
import time

import cupy as cp
import numpy as np

GRID = 2048  # cells on a side, 0.25 m each
CELL_HA = 0.25 * 0.25 / 10000
COMPARTMENTS = 108
LIGHT_CLASSES = 16
REGEN_CLASS = 8  # half of the sky or more

KERNELS = r"""
extern "C" __global__ void draw_crowns(const int* stems, int side, int* canopy)
{
    const int* stem = stems + 4 * blockIdx.x;
    int cx = stem[0], cy = stem[1], top = stem[2], r = stem[3];
    int span = 2 * r + 1;
    for (int k = threadIdx.x; k < span * span; k += blockDim.x) {
        int dx = k % span - r, dy = k / span - r;
        int x = cx + dx, y = cy + dy, d2 = dx * dx + dy * dy;
        if (d2 > r * r || x < 0 || y < 0 || x >= side || y >= side) continue;
        atomicMax(&canopy[y * side + x], top - top * d2 / (2 * r * r));
    }
}

extern "C" __global__ void smooth(const int* canopy, int side, int* surface)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side) return;
    int sum = 0;
    for (int dy = -2; dy <= 2; ++dy)
        for (int dx = -2; dx <= 2; ++dx)
            sum += canopy[min(max(y + dy, 0), side - 1) * side + min(max(x + dx, 0), side - 1)];
    surface[y * side + x] = sum / 25;
}

extern "C" __global__ void open_sky(const int* surface, int side, int* sky)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side || y >= side) return;
    int open = 0;
    for (int dy = -1; dy <= 1; ++dy)
        for (int dx = -1; dx <= 1; ++dx) {
            if (dx == 0 && dy == 0) continue;
            int stride_cm = (dx != 0 && dy != 0) ? 71 : 50;
            int rise = 0, run = 1;
            for (int s = 1; s <= 40; ++s) {
                int px = min(max(x + 2 * s * dx, 0), side - 1);
                int py = min(max(y + 2 * s * dy, 0), side - 1);
                int h = surface[py * side + px];
                if (h * run > rise * s * stride_cm) {
                    rise = h;
                    run = s * stride_cm;
                }
            }
            open += 31 * run * run / (run * run + rise * rise);
        }
    sky[y * side + x] = open;
}

extern "C" __global__ void tally(const int* sky, int cells, int* classes)
{
    __shared__ int counts[16];
    if (threadIdx.x < 16) counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < cells; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[sky[i] / 16], 1);
    __syncthreads();
    if (threadIdx.x < 16) atomicAdd(&classes[threadIdx.x], counts[threadIdx.x]);
}
"""


def cruise(compartment):
    # Columns: x and y in cells, height in cm, crown radius in cells.
    rng = np.random.default_rng(7000 + compartment)
    count = int(rng.integers(2000, 14000))
    dbh_cm = 6.0 + rng.uniform(14.0, 34.0) * rng.weibull(2.6, count)
    stems = np.empty((count, 4), dtype=np.int32)
    stems[:, :2] = rng.integers(0, GRID, (count, 2))
    stems[:, 2] = 130 + 3200 * (1.0 - np.exp(-0.035 * dbh_cm))
    stems[:, 3] = 4 + 0.28 * dbh_cm
    return stems


def light_classes(module, stems):
    side = np.int32(GRID)
    blocks, threads = (GRID // 32, GRID // 8), (32, 8)
    stems_gpu = cp.asarray(stems)
    canopy = cp.zeros((GRID, GRID), dtype=cp.int32)
    surface = cp.empty((GRID, GRID), dtype=cp.int32)
    sky = cp.empty((GRID, GRID), dtype=cp.int32)
    classes = cp.zeros(LIGHT_CLASSES, dtype=cp.int32)
    module.get_function("draw_crowns")((len(stems),), (128,), (stems_gpu, side, canopy))
    module.get_function("smooth")(blocks, threads, (canopy, side, surface))
    module.get_function("open_sky")(blocks, threads, (surface, side, sky))
    module.get_function("tally")((528,), (256,), (sky, np.int32(GRID * GRID), classes))
    return cp.asnumpy(classes)


def survey(module, pool, mode):
    table = np.zeros((COMPARTMENTS, LIGHT_CLASSES), dtype=np.int64)
    for compartment in range(COMPARTMENTS):
        table[compartment] = light_classes(module, cruise(compartment))
        if mode == "slow":
            pool.free_all_blocks()
    return table


def main(argv):
    if len(argv) != 2 or argv[1] not in ("slow", "fixed"):
        print("usage: understory_light.py slow|fixed", file=sys.stderr)
        return 2
    module = cp.RawModule(code=KERNELS)
    pool = cp.get_default_memory_pool()
    light_classes(module, cruise(COMPARTMENTS))

    tic = time.perf_counter()
    table = survey(module, pool, argv[1])
    pool.free_all_blocks()
    toc = time.perf_counter()

    regen_ha = table[:, REGEN_CLASS:].sum(axis=1) * CELL_HA
    print(f"regeneration area {regen_ha.sum():.1f} ha, most in compartment {regen_ha.argmax()}")
    weights = np.arange(1, table.size + 1, dtype=np.int64).reshape(table.shape)
    print(f"checksum {int((table * weights**2).sum())}")
    print(f"loop_s {toc - tic:.4f}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv))
