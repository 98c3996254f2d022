# Segments synthetic CT scans of chondrite meteorites into pores, silicate, troilite and metal,
# and sorts the stones into the H, L and LL groups by their metal content.
import argparse
import time
import zlib

import torch

EDGE = 256
GRAIN = 4
N_STONES = 110

# Grey values of the phases, and the thresholds between them.
PORE, SILICATE, TROILITE, METAL = 200, 1400, 2400, 3600
THRESHOLDS = (800, 1900, 3000)
GRAIN_DENSITY = (0.0, 3.3, 4.7, 7.9)


class Scanner:
    """Produces the reconstructed volume of a cube cut from each stone."""

    def __init__(self, seed):
        self.gen = torch.Generator(device="cuda")
        self.gen.manual_seed(seed)

    def _draw(self, low, high, edge):
        return torch.randint(
            low, high, (edge, edge, edge), generator=self.gen, device="cuda", dtype=torch.int32
        )

    def scan(self, number):
        metal_permille = 15 + (number * 37) % 130
        pore_permille = 40 + (number * 53) % 90
        n = EDGE // GRAIN

        lot = self._draw(0, 1000, n)
        grains = torch.full_like(lot, SILICATE)
        grains.masked_fill_(lot < metal_permille + 45, TROILITE)
        grains.masked_fill_(lot < metal_permille, METAL)
        grains.masked_fill_(lot >= 1000 - pore_permille, PORE)

        blocks = grains.view(n, 1, n, 1, n, 1).expand(n, GRAIN, n, GRAIN, n, GRAIN)
        return blocks.reshape(EDGE, EDGE, EDGE) + self._draw(-350, 351, EDGE)


def denoise(volume):
    """Separable 1-6-1 filter with periodic edges."""
    for axis in range(3):
        neighbours = torch.roll(volume, 1, axis)
        neighbours += torch.roll(volume, -1, axis)
        volume = neighbours.add_(volume, alpha=6)
    return torch.div(volume, 512, rounding_mode="floor")


def measure(volume):
    """Voxel counts of the four phases, and the number of metal faces along the scan axis."""
    grey = denoise(volume)
    masks = [grey >= level for level in THRESHOLDS]
    faces = masks[-1][1:] != masks[-1][:-1]
    solid, opaque, metal, area = torch.stack([m.sum() for m in (*masks, faces)]).tolist()
    return (EDGE**3 - solid, solid - opaque, opaque - metal, metal), area


def classify(counts):
    masses = [n * rho for n, rho in zip(counts, GRAIN_DENSITY)]
    metal_share = masses[-1] / sum(masses)
    if metal_share > 0.12:
        return "H"
    return "L" if metal_share > 0.05 else "LL"


def survey(mode):
    scanner = Scanner(seed=1969)
    catalogue = []
    for number in range(N_STONES):
        counts, area = measure(scanner.scan(number))
        catalogue.append((f"CT-{number:04d}", classify(counts), counts, area))
        if mode == "slow":
            torch.cuda.empty_cache()
    torch.cuda.empty_cache()
    return catalogue


def main():
    parser = argparse.ArgumentParser(description="Modal analysis of chondrite CT scans")
    parser.add_argument("mode", choices=["slow", "fixed"])
    args = parser.parse_args()

    measure(Scanner(seed=1).scan(0))
    torch.cuda.synchronize()

    t0 = time.perf_counter()
    catalogue = survey(args.mode)
    torch.cuda.synchronize()
    t1 = time.perf_counter()

    crc = 0
    for label, group, counts, area in catalogue:
        crc = zlib.crc32(f"{label} {group} {counts} {area}".encode(), crc)
    for name in ("H", "L", "LL"):
        pores = [counts[0] / EDGE**3 for _, group, counts, _ in catalogue if group == name]
        if pores:
            print(f"{name:>2}: {len(pores):3d} stones, porosity {sum(pores) / len(pores):.1%}")
    print(f"checksum {crc}")
    print(f"loop_s {t1 - t0:.4f}")


if __name__ == "__main__":
    main()
