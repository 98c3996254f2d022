# Fits boosted decision stumps to four million rows of binned features.
# Follows the remaining error on a small, evenly spaced sample of rows.
import sys
import time

import cupy as cp
import numpy as np

n_rows = 1 << 22
n_features = 16
n_bins = 64
n_rounds = 150
watch_stride = 2048
learning_rate = 0.5

kernels = r"""
__device__ unsigned mix(unsigned h) {
    h = (h ^ (h >> 16)) * 0x85ebca6bu;
    h = (h ^ (h >> 13)) * 0xc2b2ae35u;
    return h ^ (h >> 16);
}

extern "C" __global__ void make_rows(int n, int features, unsigned char* x, int* target) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    int y = (int)(mix(~(unsigned)row) & 255u) - 128;
    for (int f = 0; f < features; ++f) {
        int bin = mix(f * n + row + 1) & 63u;
        x[f * n + row] = bin;
        int bend = bin - 4 * f;
        y += f % 2 ? bend * bend / 8 : (bend > 6 ? 150 : -150);
    }
    target[row] = y;
}

extern "C" __global__ void histogram(int n, const unsigned char* x, const int* residual,
                                     unsigned long long* table) {
    __shared__ int local[128];
    for (int b = threadIdx.x; b < 128; b += blockDim.x) local[b] = 0;
    __syncthreads();
    const unsigned char* column = x + blockIdx.y * n;
    for (int r = blockIdx.x * blockDim.x + threadIdx.x; r < n; r += gridDim.x * blockDim.x) {
        atomicAdd(local + column[r], residual[r]);
        atomicAdd(local + 64 + column[r], 1);
    }
    __syncthreads();
    for (int b = threadIdx.x; b < 128; b += blockDim.x)
        atomicAdd(table + blockIdx.y * 128 + b, (unsigned long long)(long long)local[b]);
}

extern "C" __global__ void apply_stump(int n, const unsigned char* column, int cut, int low,
                                       int high, int* residual) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n) residual[row] -= column[row] <= cut ? low : high;
}
"""


def best_stump(table):
    running = table.cumsum(axis=2).astype(np.float64)
    left = running[:, :, :-1]
    right = running[:, :, -1:] - left
    low = left[:, 0] / np.maximum(left[:, 1], 1)
    high = right[:, 0] / np.maximum(right[:, 1], 1)
    gain = low * left[:, 0] + high * right[:, 0]
    at = np.unravel_index(gain.argmax(), gain.shape)
    return int(at[0]), int(at[1]), round(learning_rate * low[at]), round(learning_rate * high[at])


def boost(module, rounds, mode):
    make_rows = module.get_function("make_rows")
    histogram = module.get_function("histogram")
    apply_stump = module.get_function("apply_stump")
    n, per_row = np.int32(n_rows), (n_rows // 256,)

    x = cp.empty((n_features, n_rows), dtype=cp.uint8)
    residual = cp.empty(n_rows, dtype=cp.int32)
    make_rows(per_row, (256,), (n, np.int32(n_features), x, residual))

    stumps, errors = [], []
    for _ in range(rounds):
        table = cp.zeros((n_features, 2, n_bins), dtype=cp.int64)
        histogram((128, n_features), (256,), (n, x, residual, table))
        feature, *rule = best_stump(table.get())
        apply_stump(per_row, (256,), (n, x[feature], *map(np.int32, rule), residual))
        stumps.append((feature, *rule))
        if mode == "slow":
            watched = cp.asnumpy(residual)[::watch_stride].astype(np.int64)
        else:
            watched = cp.asnumpy(residual[::watch_stride]).astype(np.int64)
        errors.append(int(watched @ watched))
    return stumps, errors


def main(mode):
    module = cp.RawModule(code=kernels)
    boost(module, 2, mode)

    t = time.perf_counter()
    stumps, errors = boost(module, n_rounds, mode)
    cp.get_default_memory_pool().free_all_blocks()
    t = time.perf_counter() - t

    rmse = np.sqrt(np.array(errors) / (n_rows // watch_stride))
    print(f"rmse {rmse[0]:.1f} -> {rmse[-1]:.1f}, {len({s[0] for s in stumps})} features used")
    print(f"checksum {sum(errors) + sum(i * sum(s) for i, s in enumerate(stumps, 1))}")
    print(f"loop_s {t:.4f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit("usage: stump_boosting.py slow|fixed")
    main(sys.argv[1])
