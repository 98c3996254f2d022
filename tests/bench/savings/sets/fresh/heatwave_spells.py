# Counts heatwaves on a quarter-degree global grid over five simulated summers.
# A heatwave is three or more days in a row with both a hot day and a hot night.
import sys
from time import perf_counter

import numpy as np
import torch

NLAT, NLON = 720, 1440
SUMMERS = 5
DAYS = 92
MIN_SPELL = 3
WARMING = 0.15
GPU = torch.device("cuda")


def climatology():
    """Return the normal day and night temperatures, and their hot limits."""
    lat = np.deg2rad(np.linspace(-89.875, 89.875, NLAT, dtype=np.float32))[:, None]
    lon = np.deg2rad(np.linspace(0.125, 359.875, NLON, dtype=np.float32))[None, :]
    land = np.clip(np.sin(2 * lon) * np.cos(3 * lat) + 0.3, 0, 1)
    day = 42 * np.cos(lat - 0.25) - 12 + 6 * land
    normal = np.stack([day, day - 4 - 7 * land])
    limits = normal + (2.2 + 0.8 * land)
    return torch.from_numpy(normal), torch.from_numpy(limits)


class Weather:
    def __init__(self, normal):
        self.normal = normal.to(GPU)
        self.rng = torch.Generator(device=GPU).manual_seed(1976)
        self.anomaly = torch.zeros(NLAT, NLON, device=GPU)

    def next_day(self, offset):
        kick = torch.randn(NLAT, NLON, generator=self.rng, device=GPU)
        # Weather systems persist and drift east.
        self.anomaly = 0.8 * self.anomaly.roll(5, dims=1) + 1.3 * kick
        return self.normal + (self.anomaly + offset)


class SpellTracker:
    def __init__(self):
        self.streak = torch.zeros(NLAT, NLON, dtype=torch.int32, device=GPU)
        self.events = torch.zeros_like(self.streak)
        self.longest = torch.zeros_like(self.streak)

    def update(self, temperature, limits):
        hot = (temperature > limits).all(dim=0)
        self.streak += 1
        self.streak *= hot
        self.events += self.streak == MIN_SPELL
        torch.maximum(self.longest, self.streak, out=self.longest)

    def by_band(self):
        """Sum the events in bands of ten degrees, and find the longest spell."""
        bands = self.events.view(18, -1).sum(dim=1)
        return bands.tolist(), int(self.longest.max())


def simulate(mode, summers, days):
    normal, limits = climatology()
    weather = Weather(normal)
    if mode == "fixed":
        resident_limits = limits.to(GPU)
    seasons = []
    for summer in range(summers):
        tracker = SpellTracker()
        for _ in range(days):
            temperature = weather.next_day(WARMING * summer)
            if mode == "slow":
                tracker.update(temperature, limits.to(GPU))
            else:
                tracker.update(temperature, resident_limits)
        seasons.append(tracker.by_band())
    return seasons


def main(argv):
    if argv not in (["slow"], ["fixed"]):
        raise SystemExit("expected one argument: slow or fixed")
    simulate(argv[0], 1, 2)
    torch.cuda.synchronize()

    tick = perf_counter()
    seasons = simulate(argv[0], SUMMERS, DAYS)
    torch.cuda.synchronize()
    tock = perf_counter()

    checksum = 0
    for year, (bands, longest) in enumerate(seasons, 1):
        print(f"summer {year}: {sum(bands) / (NLAT * NLON):.2f} per cell, longest {longest} days")
        checksum += year * (longest + sum(i * n for i, n in enumerate(bands, 1)))
    print(f"checksum {checksum}")
    print(f"loop_s {tock - tick:.4f}")


if __name__ == "__main__":
    main(sys.argv[1:])
