# Recommends the best-fitting garments of a marketplace catalogue to each shopper, from body
# measurements in millimetres, preferred ease and budget.
import hashlib
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

# measurement: (size M in mm, grade per size in mm, importance)
BLOCK = {
    "bust": (920, 45, 6),
    "underbust": (780, 40, 2),
    "waist": (740, 45, 5),
    "high_hip": (900, 45, 2),
    "hip": (1000, 45, 6),
    "shoulder": (400, 12, 8),
    "sleeve": (590, 8, 3),
    "bicep": (290, 16, 4),
    "neck": (360, 10, 2),
    "back_length": (410, 7, 3),
    "thigh": (570, 28, 4),
    "inseam": (780, 6, 3),
}
BASE, GRADE, IMPORTANCE = (np.array(c, dtype=np.int32) for c in zip(*BLOCK.values()))
NUM_SKUS = 520_000
NUM_BATCHES = 100
BATCH_SIZE = 16
SHORTLIST = 12
OVER_BUDGET = 1_000_000
DEVICE = "cuda"


class Catalogue(NamedTuple):
    spec: torch.Tensor
    price: torch.Tensor


class Shoppers(NamedTuple):
    target: torch.Tensor
    budget: torch.Tensor


def build_catalogue(rng: np.random.Generator) -> Catalogue:
    size = rng.integers(-3, 5, NUM_SKUS, dtype=np.int32)
    spec = rng.integers(-20, 70, (len(BLOCK), NUM_SKUS), dtype=np.int32)
    for row, base, grade in zip(spec, BASE, GRADE):
        row += base + grade * size
    price = rng.integers(1_500, 40_000, NUM_SKUS, dtype=np.int32)
    return Catalogue(torch.from_numpy(spec), torch.from_numpy(price))


def shopper_batches(rng: np.random.Generator, count: int) -> Iterator[Shoppers]:
    for _ in range(count):
        size = rng.integers(-3, 5, (BATCH_SIZE, 1), dtype=np.int32)
        shape = rng.integers(-25, 26, (BATCH_SIZE, len(BLOCK)), dtype=np.int32)
        ease = rng.integers(5, 50, (BATCH_SIZE, 1), dtype=np.int32)
        budget = rng.integers(4_000, 30_000, BATCH_SIZE, dtype=np.int32)
        target = BASE + GRADE * size + shape + ease
        yield Shoppers(torch.from_numpy(target), torch.from_numpy(budget))


class FitRanker:
    def __init__(self) -> None:
        self.importance = torch.from_numpy(IMPORTANCE).to(DEVICE).view(1, -1, 1)
        self.sku = torch.arange(NUM_SKUS, device=DEVICE)

    def shortlist(self, spec: torch.Tensor, price: torch.Tensor, batch: Shoppers) -> np.ndarray:
        target = batch.target.to(DEVICE)
        budget = batch.budget.to(DEVICE)
        gap = spec.unsqueeze(0) - target.unsqueeze(2)
        misfit = gap.abs_().mul_(self.importance).sum(dim=1, dtype=torch.int32)
        misfit.masked_fill_(price.unsqueeze(0) > budget.unsqueeze(1), OVER_BUDGET)
        # Equal fits go to the older listing.
        rank_key = misfit.long() * NUM_SKUS + self.sku
        best = rank_key.topk(SHORTLIST, dim=1, largest=False).values
        return best.cpu().numpy()


def recommend(ranker: FitRanker, catalogue: Catalogue, batches: Iterator[Shoppers]) -> list:
    picks = []
    for batch in batches:
        spec = catalogue.spec.to(DEVICE)
        price = catalogue.price.to(DEVICE)
        picks.append(ranker.shortlist(spec, price, batch))
    return picks


def recommend_resident(
    ranker: FitRanker, catalogue: Catalogue, batches: Iterator[Shoppers]
) -> list:
    resident = Catalogue(catalogue.spec.to(DEVICE), catalogue.price.to(DEVICE))
    return [ranker.shortlist(resident.spec, resident.price, batch) for batch in batches]


def campaign(mode: str, num_batches: int) -> str:
    rng = np.random.default_rng(38)
    catalogue = build_catalogue(rng)
    serve = recommend if mode == "slow" else recommend_resident
    picks = serve(FitRanker(), catalogue, shopper_batches(rng, num_batches))
    misfit, sku = np.divmod(np.concatenate(picks), NUM_SKUS)
    basket = catalogue.price.numpy()[sku].sum(axis=1, dtype=np.int64)
    return hashlib.sha256(sku.tobytes() + misfit.tobytes() + basket.tobytes()).hexdigest()


def main() -> None:
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        raise SystemExit("usage: fit_finder.py slow|fixed")
    mode = sys.argv[1]
    campaign(mode, 1)
    torch.cuda.synchronize()

    begin = time.perf_counter()
    fingerprint = campaign(mode, NUM_BATCHES)
    torch.cuda.synchronize()
    took = time.perf_counter() - begin

    print(f"checksum {int(fingerprint[:12], 16)}")
    print(f"loop_s {took:.4f}")


if __name__ == "__main__":
    main()
