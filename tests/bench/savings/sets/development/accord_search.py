# Screens random fragrance formulas against customer briefs and keeps, for each brief, the closest
# accords that stay within the price ceiling.
import argparse
import time
from dataclasses import dataclass

import torch

MATERIALS = 420
FACETS = 64
NOTES_PER_FORMULA = 12
TRIALS = 49152
SHORTLIST = 144
BRIEFS = 110


@dataclass
class Organ:
    odour: torch.Tensor
    price: torch.Tensor
    allergen: torch.Tensor


@dataclass
class Brief:
    target: torch.Tensor
    ceiling: int


def stock_organ(gen):
    def draw(low, high, *shape):
        return torch.randint(low, high, shape, generator=gen, device="cuda", dtype=torch.int32)

    strength = draw(0, 32, MATERIALS, FACETS)
    present = draw(0, 5, MATERIALS, FACETS) == 0
    return Organ(strength * present, draw(2, 90, MATERIALS), draw(0, 12, MATERIALS))


def write_brief(number, gen):
    target = torch.randint(0, 700, (FACETS,), generator=gen, device="cuda", dtype=torch.int32)
    return Brief(target, 4300 + 37 * (number % 23))


def screen(organ, brief, gen):
    """Distances and prices of the closest trial formulas, best first."""
    shape = (TRIALS, NOTES_PER_FORMULA)
    notes = torch.randint(0, MATERIALS, shape, generator=gen, device="cuda")
    drops = torch.randint(1, 17, shape, generator=gen, device="cuda", dtype=torch.int32)

    profile = (organ.odour[notes] * drops.unsqueeze(2)).sum(dim=1, dtype=torch.int32)
    distance = (profile - brief.target).abs().sum(dim=1)
    price = (organ.price[notes] * drops).sum(dim=1)
    allergen = (organ.allergen[notes] * drops).sum(dim=1)
    distance = distance + 20 * (allergen - 620).clamp(min=0)

    # The trial number breaks ties.
    rank = distance * TRIALS + torch.arange(TRIALS, device="cuda")
    best = torch.topk(rank, SHORTLIST, largest=False).indices
    return distance[best], price[best]


def read_shortlist(distance, price, mode):
    if mode == "fixed":
        return list(zip(distance.tolist(), price.tolist()))
    rows = []
    for place in range(SHORTLIST):
        gap = distance[place].item()
        cents = price[place].item()
        rows.append((gap, cents))
    return rows


def choose_samples(rows, brief):
    """At most one sample from each price band goes to the evaluator."""
    bands = {}
    for gap, cents in rows:
        if cents <= brief.ceiling:
            bands.setdefault(cents // 50, (gap, cents))
    return sorted(bands.values())


def work_through(briefs, mode):
    gen = torch.Generator(device="cuda")
    gen.manual_seed(1921)
    organ = stock_organ(gen)
    digest = 0
    for number in range(briefs):
        brief = write_brief(number, gen)
        distance, price = screen(organ, brief, gen)
        for gap, cents in choose_samples(read_shortlist(distance, price, mode), brief):
            digest = (digest * 8191 + gap * 31 + cents) % (2**61 - 1)
    return digest


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode

    work_through(1, mode)
    torch.cuda.synchronize()

    start = time.perf_counter()
    digest = work_through(BRIEFS, mode)
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start

    print(f"checksum {digest}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
