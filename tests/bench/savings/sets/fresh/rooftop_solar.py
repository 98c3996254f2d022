# Estimates the sunlight on the roofs of a town, one map tile at a time.
# Nearby buildings and trees cast the shade.
import math
import random
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F

TILE = 1024
MARGIN = 96
AZIMUTHS = 12
RAY_STEPS = 24
TILES = 46
BUILDINGS = 1000
TREES = 800
CELL_DM = 5


def draw_tile(number):
    """Return heights in decimetres, and a mask of the roofs."""
    rand = random.Random(9000 + number)
    heights = np.zeros((TILE, TILE), dtype=np.int16)
    roofs = np.zeros((TILE, TILE), dtype=np.bool_)
    for _ in range(BUILDINGS):
        y, x = rand.randrange(TILE - 40), rand.randrange(TILE - 40)
        rows = slice(y, y + rand.randrange(12, 40))
        cols = slice(x, x + rand.randrange(12, 40))
        heights[rows, cols] = 30 + 28 * int(rand.expovariate(0.6))
        roofs[rows, cols] = True
    for _ in range(TREES):
        y, x = rand.randrange(TILE - 8), rand.randrange(TILE - 8)
        if not roofs[y + 4, x + 4]:
            heights[y : y + 8, x : x + 8] = rand.randrange(60, 190)
            roofs[y : y + 8, x : x + 8] = False
    return heights, roofs


class Sky:
    """Holds a ray and the sun heights for each compass direction."""

    def __init__(self, device):
        reach = np.round(np.linspace(2, MARGIN, RAY_STEPS))
        self.inverse_run = torch.tensor(
            1.0 / (reach * CELL_DM), dtype=torch.float32, device=device
        ).view(-1, 1, 1)
        self.sectors = []
        for k in range(AZIMUTHS):
            angle = math.pi * (k + 0.5) / AZIMUTHS
            dy = np.round(reach * math.sin(angle)).astype(np.int64) + MARGIN
            dx = np.round(reach * math.cos(angle)).astype(np.int64) + MARGIN
            # The sun stands low in winter and high in summer.
            summer = math.tan(math.radians(18 + 42 * math.sin(angle)))
            winter = math.tan(math.radians(2 + 13 * math.sin(angle)))
            kwh = 40 + 75 * math.sin(angle)
            ray = torch.from_numpy(dy).to(device), torch.from_numpy(dx).to(device)
            self.sectors.append((ray, winter, summer, kwh))

    def irradiation(self, heights):
        padded = F.pad(heights, (MARGIN,) * 4)
        views = padded.unfold(0, TILE, 1).unfold(1, TILE, 1)
        total = torch.zeros_like(heights)
        for (dy, dx), winter, summer, kwh in self.sectors:
            rise = views[dy, dx] - heights
            horizon = (rise * self.inverse_run).amax(dim=0)
            open_share = ((summer - horizon) / (summer - winter)).clamp_(0, 1)
            total.add_(open_share, alpha=kwh)
        return total


def tile_summary(sky, heights, roofs):
    sunlight = sky.irradiation(heights.float()).long() * roofs
    worthwhile = sunlight >= 800
    return torch.stack([roofs.sum(), worthwhile.sum(), (sunlight * worthwhile).sum()])


def survey_town(tiles, mode):
    device = torch.device("cuda")
    sky = Sky(device)
    rows = []
    for number in range(tiles):
        heights, roofs = draw_tile(number)
        heights = torch.from_numpy(heights).to(device)
        roofs = torch.from_numpy(roofs).to(device)
        summary = tile_summary(sky, heights, roofs)
        if mode == "slow":
            rows.append(summary.cpu())
        else:
            rows.append(summary)
    return torch.stack(rows).tolist()


def main(argv):
    if len(argv) != 2 or argv[1] not in {"slow", "fixed"}:
        raise SystemExit(f"usage: {argv[0]} slow|fixed")
    survey_town(2, argv[1])
    torch.cuda.synchronize()

    start = time.perf_counter()
    rows = survey_town(TILES, argv[1])
    checksum = 0
    for roof_cells, good_cells, energy in rows:
        checksum = (checksum * 31 + roof_cells + 7 * good_cells + energy) % (2**61 - 1)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start

    print(f"checksum {checksum}")
    print(f"loop_s {seconds:.4f}")


if __name__ == "__main__":
    main(sys.argv)
