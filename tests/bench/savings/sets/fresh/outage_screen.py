# Screens a power grid for overloads after the loss of any one line.
# It uses a linear power flow for each hour of a week.
import os
import sys
import time

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cupy as cp
import numpy as np

N_BUS = 600
N_LINE = 1600
N_HOUR = 168
LIMIT = 1000  # Loadings are in thousandths of the rating.

loading_after_trip = cp.ElementwiseKernel(
    "float32 flow, float32 lost, float32 factor, float32 rating",
    "int32 loading",
    "loading = (int)(1000.0f * fabsf(flow + factor * lost) / rating)",
    "loading_after_trip",
)


def make_grid(rng):
    # The ring keeps the grid whole after any one trip.
    ring = np.arange(N_BUS)
    extra = rng.integers(0, N_BUS, N_LINE - N_BUS)
    src = np.concatenate([ring, extra])
    dst = np.concatenate([ring + 1, extra + rng.integers(2, 40, extra.size)]) % N_BUS
    return src, dst, rng.uniform(5.0, 20.0, N_LINE)


def shift_factors(src, dst, susceptance):
    """Return line flow per bus injection, and line flow per tripped line."""
    b = np.zeros((N_BUS, N_BUS))
    np.add.at(b, (src, src), susceptance)
    np.add.at(b, (dst, dst), susceptance)
    np.add.at(b, (src, dst), -susceptance)
    np.add.at(b, (dst, src), -susceptance)
    # Bus zero is the slack bus.
    x = np.zeros_like(b)
    x[1:, 1:] = np.linalg.inv(b[1:, 1:])

    x, src, dst = cp.asarray(x), cp.asarray(src), cp.asarray(dst)
    ptdf = cp.asarray(susceptance)[:, None] * (x[src] - x[dst])
    by_bus = cp.ascontiguousarray(ptdf.T)
    transfer = by_bus[src] - by_bus[dst]
    line = cp.arange(N_LINE)
    lodf = transfer / (1.0 - transfer[line, line])[:, None]
    lodf = cp.where(line[:, None] == line[None, :], -1.0, lodf)
    return ptdf, lodf.astype(cp.float32, order="C")


def injections(hour, peak, wind_share, plant_share, rng):
    shape = 0.75 + 0.25 * np.sin((hour % 24 - 11) * np.pi / 12)
    demand = peak * shape * rng.normal(1.0, 0.04, N_BUS)
    wind = wind_share * demand.sum() * (0.3 + 0.25 * np.sin(hour / 9.0))
    return wind + plant_share * (demand.sum() - wind.sum()) - demand


def shares(rng, density):
    weight = rng.random(N_BUS) * (rng.random(N_BUS) < density)
    return weight / weight.sum()


def screen(hours, mode):
    rng = np.random.default_rng(380)
    ptdf, lodf = shift_factors(*make_grid(rng))
    rating = cp.asarray(rng.uniform(140, 320, N_LINE).astype(np.float32))
    peak = rng.uniform(10, 70, N_BUS)
    wind_share, plant_share = shares(rng, 0.15), shares(rng, 0.2)

    bad_hours = np.zeros(N_LINE, dtype=np.int64)
    severity = np.zeros(N_LINE, dtype=np.int64)
    for hour in range(hours):
        power = cp.asarray(injections(hour, peak, wind_share, plant_share, rng))
        flow = (ptdf * power).sum(axis=1).astype(cp.float32)
        # Each row is one tripped line. Each column is one watched line.
        loading = loading_after_trip(flow[None, :], flow[:, None], lodf, rating[None, :])
        if mode == "slow":
            worst = cp.asnumpy(loading).max(axis=1)
        else:
            worst = cp.asnumpy(loading.max(axis=1))
        bad_hours += worst > LIMIT
        severity += np.maximum(worst - LIMIT, 0)
    return bad_hours, severity


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")

    screen(1, sys.argv[1])
    cp.cuda.runtime.deviceSynchronize()

    tic = time.perf_counter()
    bad_hours, severity = screen(N_HOUR, sys.argv[1])
    watch_list = np.argsort(-severity, kind="stable")[:20]
    checksum = int(severity.sum() + 1000 * bad_hours.sum() + watch_list.sum())
    cp.cuda.runtime.deviceSynchronize()
    cp.get_default_memory_pool().free_all_blocks()
    toc = time.perf_counter()

    print(f"checksum {checksum}")
    print(f"loop_s {toc - tic:.4f}")
