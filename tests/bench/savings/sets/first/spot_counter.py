# Counts fluorescent spots in a time-lapse of a drifting specimen: flat-field correction,
# a difference of two smoothings, and local maxima above a threshold.
import sys
import time

import cupy as cp
import numpy as np

SIDE = 2048
DRIFT = 8
FRAMES = 120
THRESHOLD = 60
BLOCK = (32, 8)
GRID = (SIDE // BLOCK[0], SIDE // BLOCK[1])

SOURCE = r"""
extern "C" __global__ void flatten(const unsigned short* raw, int* out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int dx = x - n / 2, dy = y - n / 2;
    int gain = 1024 + (dx * dx + dy * dy) / 8192;
    out[y * n + x] = max((int)raw[y * n + x] - 100, 0) * gain / 1024;
}

extern "C" __global__ void smooth(const int* in, int* out, int n, int radius, int vertical) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int sum = 0;
    for (int d = -radius; d <= radius; ++d) {
        int xx = vertical ? x : min(max(x + d, 0), n - 1);
        int yy = vertical ? min(max(y + d, 0), n - 1) : y;
        sum += in[yy * n + xx] * (radius + 1 - (d < 0 ? -d : d));
    }
    out[y * n + x] = sum / ((radius + 1) * (radius + 1));
}

extern "C" __global__ void peaks(const int* fine, const int* coarse, int n, int threshold,
                                 unsigned int* histogram) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1) return;
    int at = y * n + x;
    int value = fine[at] - coarse[at];
    if (value < threshold) return;
    for (int dy = -1; dy <= 1; ++dy)
        for (int dx = -1; dx <= 1; ++dx) {
            int other = at + dy * n + dx;
            if (fine[other] - coarse[other] > value) return;
        }
    atomicAdd(&histogram[min(value / 16, 63)], 1u);
}
"""


def make_specimen(frames):
    rng = np.random.default_rng(77)
    rows = SIDE + DRIFT * frames
    image = rng.integers(200, 264, size=(rows, SIDE), dtype=np.uint16)
    ys = rng.integers(2, rows - 2, size=9000)
    xs = rng.integers(2, SIDE - 2, size=9000)
    brightness = rng.integers(300, 2500, size=9000)
    for dy in range(-2, 3):
        for dx in range(-2, 3):
            glow = (brightness >> (abs(dy) + abs(dx))).astype(np.uint16)
            np.add.at(image, (ys + dy, xs + dx), glow)
    return image


class SpotFinder:
    def __init__(self):
        self.module = cp.RawModule(code=SOURCE)
        self.flatten = self.module.get_function("flatten")
        self.smooth = self.module.get_function("smooth")
        self.peaks = self.module.get_function("peaks")
        self.n = np.int32(SIDE)

    def blur(self, image, radius):
        across = cp.empty_like(image)
        result = cp.empty_like(image)
        self.smooth(GRID, BLOCK, (image, across, self.n, np.int32(radius), np.int32(0)))
        self.smooth(GRID, BLOCK, (across, result, self.n, np.int32(radius), np.int32(1)))
        return result

    def measure(self, frame):
        raw = cp.asarray(frame)
        flat = cp.empty(frame.shape, dtype=cp.int32)
        self.flatten(GRID, BLOCK, (raw, flat, self.n))
        fine = self.blur(flat, 2)
        coarse = self.blur(flat, 12)
        histogram = cp.zeros(64, dtype=cp.uint32)
        self.peaks(GRID, BLOCK, (fine, coarse, self.n, np.int32(THRESHOLD), histogram))
        return histogram.get()


def analyse(finder, frames, mode):
    specimen = make_specimen(frames)
    pool = cp.get_default_memory_pool()
    total = 0
    for index in range(frames):
        top = index * DRIFT
        histogram = finder.measure(specimen[top : top + SIDE])
        total += (index + 1) * int((histogram * np.arange(1, 65)).sum())
        if mode == "slow":
            pool.free_all_blocks()
    if mode == "fixed":
        pool.free_all_blocks()
    return total


def main():
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit("usage: spot_counter.py slow|fixed")
    mode = sys.argv[1]
    finder = SpotFinder()
    analyse(finder, 1, mode)
    cp.cuda.Device().synchronize()

    start = time.perf_counter()
    total = analyse(finder, FRAMES, mode)
    cp.cuda.Device().synchronize()
    elapsed = time.perf_counter() - start
    print("checksum", total)
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
