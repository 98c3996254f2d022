# Builds a monthly price index from shop returns.
# Shows how inflation differs between poor and rich households.
import argparse
import time

import numpy as np
import torch

SHOPS = 900
GOODS = 256
MONTHS = 24
HOUSEHOLDS = 200_000
GROUPS = 10
BASE = 10_000


class Collectors:
    """Field staff who hand in one list of prices, in cents, for each shop."""

    def __init__(self):
        self.rng = np.random.default_rng(2015)
        self.level = self.rng.uniform(150, 4000, GOODS)
        self.trend = np.linspace(1.007, 1.001, GOODS)
        self.markup = self.rng.uniform(0.85, 1.2, (SHOPS, GOODS))

    def returns(self):
        self.level *= self.trend * self.rng.normal(1, 0.004, GOODS)
        prices = (self.level * self.markup).astype(np.int32)
        # One quote in sixteen is a special offer.
        offer = self.rng.integers(0, 16, prices.shape, dtype=np.uint8) == 0
        prices[offer] = prices[offer] * 3 // 4
        return [prices[shop] for shop in self.rng.permutation(SHOPS)]


def household_budgets(device):
    """Rows run from poor to rich. Columns run from necessities to luxuries."""
    gen = torch.Generator(device=device).manual_seed(7)
    rank = torch.linspace(-1, 1, HOUSEHOLDS, device=device)[:, None]
    luxury = torch.linspace(-1, 1, GOODS, device=device)
    taste = torch.rand(HOUSEHOLDS, GOODS, generator=gen, device=device)
    return (200 * taste * (1 + 0.8 * rank * luxury)).long() + 1


def load_quotes(table, returns, mode):
    if mode == "slow":
        for row, prices in enumerate(returns):
            table[row].copy_(torch.from_numpy(prices))
    else:
        table.copy_(torch.from_numpy(np.stack(returns)))


def trimmed_totals(table):
    cut = SHOPS // 20
    return table.sort(dim=0).values[cut:-cut].sum(dim=0)


def compile_index(months, mode, device):
    field = Collectors()
    budgets = household_budgets(device)
    outlay = budgets.sum(dim=1)
    table = torch.empty(SHOPS, GOODS, dtype=torch.int32, device=device)
    reference = None
    series = []
    for _ in range(months):
        load_quotes(table, field.returns(), mode)
        totals = trimmed_totals(table)
        if reference is None:
            reference = totals
        relatives = totals * BASE // reference
        personal = (budgets * relatives).sum(dim=1) // outlay
        deciles = personal.view(GROUPS, -1).sum(dim=1) // (HOUSEHOLDS // GROUPS)
        series.append(deciles.tolist())
    return np.array(series)


def main():
    ap = argparse.ArgumentParser(description="Price index by income decile")
    ap.add_argument("mode", choices=["slow", "fixed"])
    mode = ap.parse_args().mode
    device = torch.device("cuda")
    compile_index(1, mode, device)

    begin = time.perf_counter()
    index = compile_index(MONTHS, mode, device)
    end = time.perf_counter()

    yearly = index[-1] / index[-13] - 1
    weights = np.arange(1, index.size + 1)
    print(f"yearly inflation: poorest tenth {yearly[0]:.2%}, richest tenth {yearly[-1]:.2%}")
    print(f"checksum {int(index.ravel() @ weights)}")
    print(f"loop_s {end - begin:.4f}")


if __name__ == "__main__":
    main()
