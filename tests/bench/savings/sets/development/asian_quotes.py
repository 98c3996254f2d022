"""Quotes arithmetic Asian calls by Monte Carlo with common random numbers."""

import sys
import time
from typing import NamedTuple

import cupy as cp
import numpy as np

PATHS = 16384
FIXINGS = 24
TRADES = 170
SPOT = 100.0
RATE = 0.03

PAYOFF = r"""
extern "C" __global__ void payoff(const double* z, int paths, int fixings, double spot,
                                  double drift, double shock, double strike, double* out) {
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= paths) return;
    double s = spot, sum = 0.0;
    for (int t = 0; t < fixings; ++t) {
        s *= exp(drift + shock * z[t * paths + p]);
        sum += s;
    }
    out[p] = fmax(sum / fixings - strike, 0.0);
}
"""


class Trade(NamedTuple):
    strike: float
    expiry: float
    vol: float


def load_trades():
    return [
        Trade(85.0 + i % 31, 0.5 + 0.25 * (i % 7), 0.15 + 0.01 * (i % 19)) for i in range(TRADES)
    ]


def common_shocks():
    """The same seed for every trade keeps quotes consistent with each other."""
    rng = np.random.default_rng(2024)
    z = rng.standard_normal((FIXINGS, PATHS))
    z -= z.mean(axis=1, keepdims=True)
    return cp.asarray(z)


def present_value(kernel, shocks, trade, spot):
    dt = trade.expiry / FIXINGS
    drift = (RATE - 0.5 * trade.vol**2) * dt
    terms = [np.float64(v) for v in (spot, drift, trade.vol * dt**0.5, trade.strike)]
    out = cp.empty(PATHS, dtype=cp.float64)
    kernel((PATHS // 128,), (128,), (shocks, np.int32(PATHS), np.int32(FIXINGS), *terms, out))
    return float(out.get().mean() * np.exp(-RATE * trade.expiry))


def run(fixed):
    kernel = cp.RawKernel(PAYOFF, "payoff")
    shocks = None
    checksum = 0
    for trade in load_trades():
        if shocks is None or not fixed:
            shocks = common_shocks()
        down, mid, up = (present_value(kernel, shocks, trade, SPOT + h) for h in (-1.0, 0.0, 1.0))
        delta = (up - down) / 2.0
        gamma = up - 2.0 * mid + down
        quote = round(mid * 1e4) + round(delta * 1e4) + round(gamma * 1e6)
        checksum = (checksum * 8191 + quote) % (1 << 61)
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
