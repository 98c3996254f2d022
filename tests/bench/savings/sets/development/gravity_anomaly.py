"""Forward gravity of random ore-body models; reports the anomalous area of each."""

import sys
import time

import cupy as cp
import numpy as np

SIDE = 1024
STATIONS = SIDE * SIDE
BODIES = 256
MODELS = 130
THREADS = 256

SOURCE = r"""
extern "C" __global__ void forward(const float4* body, int bodies, int side, float* gz) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = (i % side) * 10.0f, y = (i / side) * 10.0f, sum = 0.0f;
    for (int b = 0; b < bodies; ++b) {
        float4 m = body[b];
        float inv = rsqrtf((m.x - x) * (m.x - x) + (m.y - y) * (m.y - y) + m.z * m.z);
        sum += m.w * m.z * inv * inv * inv;
    }
    gz[i] = sum;
}

extern "C" __global__ void count_above(const float* gz, int side, float level, int* rows) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (gz[i] > level) atomicAdd(&rows[i / side], 1);
}
"""


def draw_model(rng):
    """Easting, northing, depth and excess mass of each buried sphere."""
    low = [0.0, 0.0, 80.0, 1e4]
    high = [SIDE * 10.0, SIDE * 10.0, 900.0, 1e6]
    return rng.uniform(low, high, (BODIES, 4)).astype(np.float32)


def quartiles(field, fixed):
    quarter = STATIONS // 4
    ordered = cp.sort(field) if fixed else np.sort(cp.asnumpy(field))
    return float(ordered[quarter]), float(ordered[3 * quarter])


class Survey:
    def __init__(self):
        module = cp.RawModule(code=SOURCE)
        self.forward = module.get_function("forward")
        self.count_above = module.get_function("count_above")
        self.shape = ((STATIONS // THREADS,), (THREADS,))

    def field(self, bodies):
        gz = cp.empty(STATIONS, dtype=cp.float32)
        self.forward(*self.shape, (cp.asarray(bodies), np.int32(BODIES), np.int32(SIDE), gz))
        cp.cuda.Device().synchronize()
        return gz

    def anomalous_rows(self, gz, level):
        rows = cp.asarray(np.zeros(SIDE, dtype=np.int32))
        self.count_above(*self.shape, (gz, np.int32(SIDE), np.float32(level), rows))
        return rows.get()


def run(fixed):
    rng = np.random.default_rng(21)
    survey = Survey()
    checksum = 0
    for _ in range(MODELS):
        gz = survey.field(draw_model(rng))
        lower, upper = quartiles(gz, fixed)
        rows = survey.anomalous_rows(gz, upper + 1.5 * (upper - lower))
        checksum = (checksum * 127 + int(rows.sum()) + int(rows.argmax())) % (1 << 61)
    return checksum


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    cp.zeros(1).get()
    started = time.perf_counter()
    checksum = run(sys.argv[1] == "fixed")
    cp.cuda.Device().synchronize()
    elapsed = time.perf_counter() - started
    print(f"checksum {checksum}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
