# Projects the summer thaw depth of Arctic ground for forty years of generated weather.
# Tracks the area where the thaw reaches the ice-rich layer.
import sys
import time

import numpy as np
import torch

COARSE = 32
REFINE = 128
YEARS = 40
TREND = 0.06
DAYS_PER_MONTH = 30
DEVICE = "cuda"


class WeatherGenerator:
    """Daily temperatures on the coarse grid, reduced to monthly means."""

    def __init__(self):
        self.rng = np.random.default_rng(66)
        self.anomaly = np.zeros((COARSE, COARSE))
        self.annual_mean = np.linspace(-14.0, -3.0, COARSE)[:, None]

    def year(self, number):
        months = np.zeros((12, COARSE, COARSE))
        for day in range(12 * DAYS_PER_MONTH):
            self.anomaly *= 0.85
            self.anomaly += self.rng.normal(0.0, 2.0, self.anomaly.shape)
            months[day // DAYS_PER_MONTH] += self.anomaly
        season = -17.0 * np.cos((np.arange(12) + 0.5) * np.pi / 6)[:, None, None]
        means = months / DAYS_PER_MONTH + season + self.annual_mean + TREND * number
        return means.astype(np.float32)


class Tundra:
    def __init__(self):
        gen = torch.Generator(device=DEVICE).manual_seed(3)
        shape = (COARSE, COARSE, REFINE * REFINE)

        def field(low, high):
            return torch.empty(shape, device=DEVICE).uniform_(low, high, generator=gen)

        self.exposure = field(-2.5, 2.5)
        self.moss = field(0.55, 1.0)
        self.soil = field(0.022, 0.04)
        self.ice_depth = field(0.7, 1.6)
        self.ground = field(-6.0, -4.0)

    def advance(self, air):
        degree_days = torch.zeros_like(self.ground)
        for month in air:
            surface = (month[:, :, None] + self.exposure) * self.moss
            self.ground.lerp_(surface, 0.7)
            degree_days.add_(self.ground.clamp(min=0), alpha=DAYS_PER_MONTH)
        # By the Stefan rule, depth grows with the root of the degree days.
        depth = self.soil * degree_days.sqrt()
        thawed = (depth > self.ice_depth).sum()
        millimetres = (depth * 1000).int().sum()
        return torch.stack([thawed, millimetres])


def project(years, mode):
    weather = WeatherGenerator()
    tundra = Tundra()
    record = []
    for number in range(years):
        air = torch.from_numpy(weather.year(number)).to(DEVICE)
        totals = tundra.advance(air)
        if mode == "slow":
            record.append(totals.cpu())
        else:
            record.append(totals)
    return torch.stack(record).tolist()


def main():
    mode = sys.argv[-1]
    if len(sys.argv) != 2 or mode not in ("slow", "fixed"):
        sys.exit("usage: permafrost_thaw.py slow|fixed")
    project(2, mode)

    start = time.perf_counter()
    record = project(YEARS, mode)
    wall = time.perf_counter() - start

    cells = (COARSE * REFINE) ** 2
    for year in (0, YEARS // 2, YEARS - 1):
        thawed, millimetres = record[year]
        print(f"year {year:2d}: depth {millimetres / cells:.0f} mm, {thawed / cells:.1%} at risk")
    print(f"checksum {sum((year + 1) * (a + b) for year, (a, b) in enumerate(record))}")
    print(f"loop_s {wall:.4f}")


if __name__ == "__main__":
    main()
