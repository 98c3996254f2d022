# Models heat soaking into a joint of beef at three oven settings, and tells from five
# thermometer probes when it reaches each stage of doneness.
import argparse
import time

import cupy as cp
import numpy as np

NX, NY, NZ = 192, 128, 128
UNIT = 1 << 16  # temperatures are in 1/65536 of a degree Celsius
FRIDGE_C = 5
OVENS_C = (140, 180, 220)
READINGS = 52
STEPS_PER_READING = 48
MINUTES_PER_READING = 2
DONENESS = {"rare": 50, "medium": 60, "well done": 70}
PROBES = [(96, 64, 64), (120, 64, 64), (72, 64, 64), (96, 80, 64), (96, 64, 48)]

CONDUCT = r"""
extern "C" __global__ void conduct(const int* now, int* next, const unsigned char* meat,
                                   int oven, int nx, int ny, int nz)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z;
    if (x >= nx || y >= ny || z >= nz) return;

    int i = (z * ny + y) * nx + x;
    if (!meat[i]) {
        next[i] = oven;
        return;
    }
    int around = now[i - 1] + now[i + 1] + now[i - nx] + now[i + nx]
               + now[i - nx * ny] + now[i + nx * ny];
    next[i] = (2 * now[i] + around + 4) >> 3;
}
"""


def shape_joint():
    """An ellipsoid of meat that keeps clear of the edges of the grid."""
    z, y, x = np.ogrid[:NZ, :NY, :NX]
    section = ((y - NY // 2) / 52) ** 2 + ((x - NX // 2) / 88) ** 2
    return (section < 1 - ((z - NZ // 2) / 46) ** 2).astype(np.uint8)


class Kitchen:
    def __init__(self, kernel):
        self.kernel = kernel
        self.meat = cp.asarray(shape_joint())
        self.heat = cp.empty(NX * NY * NZ, dtype=cp.int32)
        self.spare = cp.empty_like(self.heat)
        self.probes = np.array([(z * NY + y) * NX + x for x, y, z in PROBES], dtype=np.int64)
        self.probes_gpu = cp.asarray(self.probes)

    def cook(self, oven_c, steps):
        grid, block = (NX // 64, NY // 4, NZ), (64, 4, 1)
        settings = tuple(np.int32(v) for v in (oven_c * UNIT, NX, NY, NZ))
        for _ in range(steps):
            self.kernel(grid, block, (self.heat, self.spare, self.meat, *settings))
            self.heat, self.spare = self.spare, self.heat

    def roast(self, oven_c, readings, mode):
        self.heat.fill(FRIDGE_C * UNIT)
        log = []
        for _ in range(readings):
            self.cook(oven_c, STEPS_PER_READING)
            if mode == "slow":
                reading = cp.asnumpy(self.heat)[self.probes]
            else:
                reading = cp.asnumpy(self.heat[self.probes_gpu])
            log.append(reading)
        return np.array(log, dtype=np.int64)


def advice(log):
    coldest = log.min(axis=1)
    notes = []
    for stage, celsius in DONENESS.items():
        reached = np.flatnonzero(coldest >= celsius * UNIT)
        if reached.size:
            notes.append(f"{stage} at {(reached[0] + 1) * MINUTES_PER_READING} min")
    return ", ".join(notes) or f"only {coldest[-1] / UNIT:.0f} C in the middle"


def main():
    cli = argparse.ArgumentParser(description="Roasting times for a joint of beef")
    cli.add_argument("mode", choices=("slow", "fixed"))
    mode = cli.parse_args().mode

    kernel = cp.RawKernel(CONDUCT, "conduct")
    Kitchen(kernel).roast(OVENS_C[0], 1, mode)
    cp.cuda.Device().synchronize()

    started = time.perf_counter()
    kitchen = Kitchen(kernel)
    logs = {oven_c: kitchen.roast(oven_c, READINGS, mode) for oven_c in OVENS_C}
    del kitchen
    cp.get_default_memory_pool().free_all_blocks()
    cp.cuda.Device().synchronize()
    took = time.perf_counter() - started

    for oven_c, log in logs.items():
        print(f"{oven_c} C oven: {advice(log)}")
    print(f"checksum {sum(oven_c * int(log.sum()) for oven_c, log in logs.items())}")
    print(f"loop_s {took:.4f}")


if __name__ == "__main__":
    main()
