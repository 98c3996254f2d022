# Maps the daily nectar flow over a region, and moves migratory beekeepers' hives to the best
# free site within their reach. Totals the season's honey.
import argparse
import time

import numpy as np
import torch

GRID = 2048
FIELD = 16
CROPS = 12
KEEPERS = 20
REACH = 160
FLIGHT = 12
SEASON_DAYS = 132


class Landscape:
    def __init__(self, rng):
        fields = rng.integers(0, CROPS, (GRID // FIELD, GRID // FIELD))
        crop = torch.from_numpy(fields).cuda()
        self.crop = crop.repeat_interleave(FIELD, 0).repeat_interleave(FIELD, 1)
        cover = rng.integers(20, 100, (GRID, GRID), dtype=np.uint8)
        self.cover = torch.from_numpy(cover).cuda().int()
        self.peak_day = rng.integers(0, SEASON_DAYS, CROPS)
        self.richness = rng.integers(2, 9, CROPS)

    def forage(self, day, sunshine):
        """Nectar within flying distance of every cell."""
        bloom = np.maximum(1, 30 - np.abs(day - self.peak_day)) * self.richness * sunshine // 10
        nectar = torch.from_numpy(bloom.astype(np.int32)).cuda()[self.crop] * self.cover
        for dim in (0, 1):
            running = nectar.cumsum(dim, dtype=torch.int32)
            nectar = running.roll(-FLIGHT, dim) - running.roll(FLIGHT + 1, dim)
            nectar = nectar.clamp_(min=0) // (2 * FLIGHT + 1)
        return nectar


class Keeper:
    def __init__(self, rng):
        margin = REACH + 2 * FLIGHT
        self.home = rng.integers(margin, GRID - margin, 2).tolist()
        self.site = tuple(self.home)
        self.hives = int(rng.integers(20, 120))
        self.honey_g = 0
        self.moves = 0

    def work_day(self, forage):
        top, left = self.home[0] - REACH, self.home[1] - REACH
        district = forage[top : top + 2 * REACH, left : left + 2 * REACH]
        row, col = divmod(int(district.argmax()), 2 * REACH)
        best = (top + row, left + col)
        if 2 * int(forage[best]) > 3 * int(forage[self.site]):
            self.site = best
            self.moves += 1
        self.honey_g += self.hives * int(forage[self.site]) // 16

        # Those who come later find this patch already worked.
        row, col = self.site
        forage[row - FLIGHT : row + FLIGHT + 1, col - FLIGHT : col + FLIGHT + 1] //= 3


def run_season(days, mode):
    rng = np.random.default_rng(1851)
    land = Landscape(rng)
    keepers = [Keeper(rng) for _ in range(KEEPERS)]
    if mode == "slow":
        day_map = torch.empty((GRID, GRID), dtype=torch.int32)
    else:
        day_map = torch.empty((GRID, GRID), dtype=torch.int32, pin_memory=True)
    forage = day_map.numpy()

    for day in range(days):
        nectar = land.forage(day, int(rng.integers(3, 11)))
        day_map.copy_(nectar)
        for turn in rng.permutation(KEEPERS):
            keepers[turn].work_day(forage)
    return sum((n + 1) * (k.honey_g + k.moves) for n, k in enumerate(keepers))


def main():
    cli = argparse.ArgumentParser()
    cli.add_argument("mode", choices=("slow", "fixed"))
    args = cli.parse_args()
    run_season(1, args.mode)
    torch.cuda.synchronize()

    t0 = time.perf_counter()
    harvest = run_season(SEASON_DAYS, args.mode)
    torch.cuda.synchronize()
    t1 = time.perf_counter()
    print(f"checksum {harvest}")
    print(f"loop_s {t1 - t0:.4f}")


if __name__ == "__main__":
    main()
