# Picks the reserve price that earns the most in second-price timber auctions.
# Each district has its own number of bidders and its own spread of values.
import argparse
import time
from collections import namedtuple

import cupy as cp
import numpy as np

AUCTIONS = 1 << 21
STEPS = 200
DISTRICTS = 44
MIN_SOLD_PERCENT = 60

SOURCE = r"""
__device__ unsigned scramble(unsigned x) {
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

extern "C" __global__ void draw_bids(int n, int bidders, int base, int spread, int seed,
                                     int* first, int* second) {
    int a = blockIdx.x * blockDim.x + threadIdx.x;
    if (a >= n) return;
    unsigned lot = scramble((unsigned)a + (unsigned)seed * 0x9e3779b9u);
    int common = base + (int)(lot % (unsigned)base);
    int top = 0, next = 0;
    for (int b = 1; b <= bidders; ++b) {
        unsigned h = scramble(lot + (unsigned)b * 0x85ebca6bu);
        int value = common + (int)((h & 0xffffu) * (h >> 16) / 4194304u) * spread / 1024;
        if (value > top) { next = top; top = value; }
        else if (value > next) next = value;
    }
    first[a] = top;
    second[a] = next;
}

extern "C" __global__ void settle(int n, int tick, const int* first, const int* second,
                                  unsigned long long* revenue, unsigned long long* sold) {
    int reserve = blockIdx.y * tick;
    unsigned long long money = 0, lots = 0;
    for (int a = blockIdx.x * blockDim.x + threadIdx.x; a < n; a += gridDim.x * blockDim.x) {
        if (first[a] >= reserve) {
            money += second[a] > reserve ? second[a] : reserve;
            lots += 1;
        }
    }
    atomicAdd(revenue + blockIdx.y, money);
    atomicAdd(sold + blockIdx.y, lots);
}
"""

District = namedtuple("District", "number bidders base spread")
Advice = namedtuple("Advice", "reserve revenue sold no_reserve")


def survey(count):
    rng = np.random.default_rng(404)
    rows = rng.integers([2, 1000, 6000], [8, 3000, 20000], size=(count, 3))
    return [District(i, *row) for i, row in enumerate(rows.tolist())]


def revenue_curve(module, district, tick):
    first = cp.empty(AUCTIONS, dtype=cp.int32)
    second = cp.empty(AUCTIONS, dtype=cp.int32)
    revenue = cp.zeros(STEPS, dtype=cp.uint64)
    sold = cp.zeros(STEPS, dtype=cp.uint64)
    n = np.int32(AUCTIONS)
    market = map(np.int32, (district.bidders, district.base, district.spread, district.number))
    module.get_function("draw_bids")((AUCTIONS // 256,), (256,), (n, *market, first, second))
    module.get_function("settle")(
        (8, STEPS), (128,), (n, np.int32(tick), first, second, revenue, sold)
    )
    return revenue, sold


def advise(module, district, mode):
    tick = (2 * district.base + district.spread) // STEPS
    revenue, sold = revenue_curve(module, district, tick)
    if mode == "slow":
        curve = []
        for step in range(STEPS):
            money = int(revenue[step])
            lots = int(sold[step])
            curve.append((step * tick, money, lots))
    else:
        curve = list(zip(range(0, STEPS * tick, tick), revenue.tolist(), sold.tolist()))
    # The forest service must sell most of its lots.
    allowed = [row for row in curve if 100 * row[2] >= MIN_SOLD_PERCENT * AUCTIONS]
    return Advice(*max(allowed, key=lambda row: row[1]), no_reserve=curve[0][1])


def main():
    parser = argparse.ArgumentParser(description="Reserve prices for timber auctions")
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode
    module = cp.RawModule(code=SOURCE)
    advise(module, survey(1)[0], mode)
    cp.cuda.Device().synchronize()

    start = time.perf_counter()
    advice = [advise(module, district, mode) for district in survey(DISTRICTS)]
    cp.get_default_memory_pool().free_all_blocks()
    seconds = time.perf_counter() - start

    gain = sum(a.revenue for a in advice) / sum(a.no_reserve for a in advice) - 1
    print(f"reserves raise revenue by {gain:.2%}")
    print(f"checksum {sum((i + 1) * sum(a) for i, a in enumerate(advice))}")
    print(f"loop_s {seconds:.4f}")


if __name__ == "__main__":
    main()
