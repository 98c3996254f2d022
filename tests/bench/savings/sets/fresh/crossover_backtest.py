# Backtests a moving-average crossover rule on the ticks of many futures markets.
# It picks the best pair of averages and entry band for each market.
import sys
import time

import cupy as cp
import numpy as np

MARKETS = 64
TICKS = 80_000
RULES = 512
BLOCK = 128
FEE = 2
LANES = 8

REPLAY_SOURCE = r"""
extern "C" __global__ void replay(const int* price, int ticks, const int* rules, int count,
                                  int fee, int* result)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= count) return;
    int quick_shift = rules[3 * r], lazy_shift = rules[3 * r + 1], band = rules[3 * r + 2];
    int last = price[0];
    int quick = last << 8, lazy = last << 8;
    int side = 0, equity = 0, peak = 0, drawdown = 0, turnover = 0;
    #pragma unroll 1
    for (int t = 1; t < ticks; ++t) {
        int p = price[t];
        equity += side * (p - last);
        last = p;
        quick += ((p << 8) - quick) >> quick_shift;
        lazy += ((p << 8) - lazy) >> lazy_shift;
        int gap = quick - lazy;
        int want = gap > band ? 1 : (gap < -band ? -1 : side);
        int traded = abs(want - side);
        side = want;
        turnover += traded;
        equity -= fee * traded;
        peak = max(peak, equity);
        drawdown = max(drawdown, peak - equity);
    }
    result[3 * r] = equity;
    result[3 * r + 1] = drawdown;
    result[3 * r + 2] = turnover;
}
"""


def rule_grid():
    grid = [
        (quick, quick + spread, 96 * band)
        for quick in range(1, 5)
        for spread in range(1, 5)
        for band in range(1, 33)
    ]
    return np.array(grid, dtype=np.int32)


def tick_history(markets, ticks):
    rng = np.random.default_rng(1929)
    prices = np.empty((markets, ticks), dtype=np.int32)
    for row in prices:
        moves = rng.integers(-3, 4, ticks, dtype=np.int32)
        moves[0] = rng.integers(20_000, 90_000)
        np.cumsum(moves, dtype=np.int32, out=row)
    return prices


def backtest(replay, markets, ticks, mode):
    prices = cp.asarray(tick_history(markets, ticks))
    rules = cp.asarray(rule_grid())
    results = cp.empty((markets, RULES, 3), dtype=cp.int32)
    cp.cuda.get_current_stream().synchronize()

    grid, block = (RULES // BLOCK,), (BLOCK,)
    jobs = [
        (prices[m], np.int32(ticks), rules, np.int32(RULES), np.int32(FEE), results[m])
        for m in range(markets)
    ]
    if mode == "slow":
        for job in jobs:
            replay(grid, block, job)
    else:
        lanes = [cp.cuda.Stream(non_blocking=True) for _ in range(LANES)]
        for m, job in enumerate(jobs):
            with lanes[m % LANES]:
                replay(grid, block, job)
    cp.cuda.Device().synchronize()
    return results.get()


def pick_winners(results):
    equity, drawdown, turnover = results.astype(np.int64).transpose(2, 0, 1)
    merit = 2 * equity - drawdown
    best = merit.argmax(axis=1)
    return [(int(r), int(merit[m, r]), int(turnover[m, r])) for m, r in enumerate(best)]


def main(argv):
    if len(argv) != 2 or argv[1] not in {"slow", "fixed"}:
        print("usage: crossover_backtest.py slow|fixed", file=sys.stderr)
        return 2
    replay = cp.RawKernel(REPLAY_SOURCE, "replay")
    backtest(replay, 2, 500, argv[1])

    opened = time.perf_counter()
    tally = 0
    for rule, merit, turnover in pick_winners(backtest(replay, MARKETS, TICKS, argv[1])):
        tally = (tally * 8191 + rule + 3 * merit + 5 * turnover) % (2**61 - 1)
    cp.get_default_memory_pool().free_all_blocks()
    closed = time.perf_counter()
    print("checksum", tally)
    print("loop_s", f"{closed - opened:.4f}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv))
