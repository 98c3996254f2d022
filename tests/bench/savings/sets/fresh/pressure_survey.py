# Simulates blood pressure in a region for ten years.
# A monthly survey of a small sample steers the screening effort.
import sys
import time

import cupy as cp
import numpy as np

PEOPLE = 6_000_000
MONTHS = 120
SAMPLE = 4000
# Pressure is kept in hundredths of a mmHg.
HIGH = 14_000
TARGET_PER_MILLE = 180

SCRAMBLE = """
__device__ unsigned int scramble(unsigned int x) {
    x ^= x >> 16;
    x *= 0x7feb352du;
    x ^= x >> 15;
    x *= 0x846ca68bu;
    return x ^ (x >> 16);
}
"""


class Region:
    def __init__(self, people):
        enrol = cp.ElementwiseKernel(
            "uint32 seed",
            "int32 usual",
            """
            unsigned int h = scramble((unsigned int)i ^ seed);
            usual = 9800 + (int)(h % 3000u) + (int)(scramble(h) % 3600u);
            """,
            "enrol",
            preamble=SCRAMBLE,
        )
        self._live = cp.ElementwiseKernel(
            "int32 usual, uint32 month, uint32 effort",
            "int32 pressure, uint8 treated",
            """
            unsigned int h = scramble((unsigned int)i + month * 0x9e3779b9u);
            int p = pressure;
            int on_pills = treated;
            for (int day = 0; day < 30; ++day) {
                h = scramble(h + day);
                int goal = usual + 5 * (int)month - 1500 * on_pills;
                p += (goal - p) / 8 + (int)(h & 511u) - 255;
                unsigned int luck = h >> 16;
                if (!on_pills && p >= 14000 && luck < effort) on_pills = 1;
                else if (on_pills && luck > 65470u) on_pills = 0;
            }
            pressure = p;
            treated = on_pills;
            """,
            "live_one_month",
            preamble=SCRAMBLE,
        )
        self.usual = cp.empty(people, dtype=cp.int32)
        enrol(np.uint32(1948), self.usual)
        self.pressure = self.usual.copy()
        self.treated = cp.zeros(people, dtype=cp.uint8)

    def advance(self, month, effort):
        self._live(self.usual, np.uint32(month), np.uint32(effort), self.pressure, self.treated)

    def measure(self, invited, mode):
        if mode == "slow":
            return cp.asnumpy(self.pressure)[invited]
        return cp.asnumpy(self.pressure[cp.asarray(invited)])


def follow_up(people, months, mode):
    rng = np.random.default_rng(120)
    region = Region(people)
    effort = 40
    record = 0
    for month in range(months):
        region.advance(month, effort)
        invited = rng.integers(0, people, SAMPLE)
        # The cuff adds its own error.
        readings = region.measure(invited, mode) + rng.integers(-300, 301, SAMPLE)
        per_mille = 1000 * int(np.count_nonzero(readings >= HIGH)) // SAMPLE
        effort = min(600, max(10, effort + (per_mille - TARGET_PER_MILLE) // 4))
        record = (record * 131 + int(readings.sum()) + effort) % 998_244_353
    return record + int(region.treated.sum(dtype=cp.int64))


def main():
    mode = sys.argv[1] if len(sys.argv) == 2 else None
    if mode not in ("slow", "fixed"):
        sys.exit("expected slow or fixed")
    follow_up(PEOPLE, 2, mode)
    cp.cuda.Device().synchronize()

    clock = time.perf_counter()
    outcome = follow_up(PEOPLE, MONTHS, mode)
    cp.get_default_memory_pool().free_all_blocks()
    cp.cuda.Device().synchronize()
    clock = time.perf_counter() - clock
    print(f"checksum {outcome}")
    print(f"loop_s {clock:.4f}")


if __name__ == "__main__":
    main()
