# Works out daily initial margin for the accounts of a clearing house.
# Margin is the mean of the worst loss in each family of stress scenarios.
import argparse
import time

import numpy as np
import torch

N_ACCOUNTS = 4096
N_CONTRACTS = 1024
N_FAMILIES = 16
N_SCENARIOS = 16384
N_FACTORS = 12
TRADES_PER_DAY = 160_000
N_DAYS = 64
MIN_TRANSFER = 25_000


def day_of_trades(rng):
    """Returns the book cell and the signed size of each trade."""
    account = rng.integers(0, N_ACCOUNTS, TRADES_PER_DAY, dtype=np.int32)
    # Front contracts trade the most.
    contract = (rng.random(TRADES_PER_DAY) ** 2 * N_CONTRACTS).astype(np.int32)
    lots = np.rint(rng.standard_normal(TRADES_PER_DAY) * 20).astype(np.int32)
    return account * N_CONTRACTS + contract, np.clip(lots, -60, 60)


class RiskEngine:
    def __init__(self):
        self.device = torch.device("cuda")
        gen = torch.Generator(device=self.device).manual_seed(1987)
        opts = dict(device=self.device, dtype=torch.float64, generator=gen)
        loadings = torch.randn(N_CONTRACTS, N_FACTORS, **opts)
        shocks = torch.randn(N_FACTORS, N_SCENARIOS, **opts)
        residual = torch.randn(N_CONTRACTS, N_SCENARIOS, **opts)
        # Price moves are whole cents, so the sums are exact.
        self.moves = torch.round(40 * (loadings @ shocks) + 25 * residual)
        self.book = torch.zeros(N_ACCOUNTS * N_CONTRACTS, dtype=torch.int32, device=self.device)

    def post(self, cells, lots):
        cells = torch.from_numpy(cells).to(self.device)
        lots = torch.from_numpy(lots).to(self.device)
        self.book.index_add_(0, cells, lots)

    def margin(self):
        positions = self.book.view(N_ACCOUNTS, N_CONTRACTS).double()
        pnl = positions @ self.moves
        worst = pnl.view(N_ACCOUNTS, N_FAMILIES, -1).amin(dim=2)
        return (-worst).clamp_min(0).sum(dim=1).long() // N_FAMILIES


def margin_history(days, mode):
    rng = np.random.default_rng(31)
    engine = RiskEngine()
    history = []
    for _ in range(days):
        cells, lots = day_of_trades(rng)
        engine.post(cells, lots)
        required = engine.margin()
        if mode == "slow":
            history.append(required.cpu())
        else:
            history.append(required)
    if mode == "slow":
        return torch.stack(history).numpy()
    return torch.stack(history).cpu().numpy()


def settle(history):
    """Calls for more collateral when the gap is worth a transfer."""
    held = np.zeros(N_ACCOUNTS, dtype=np.int64)
    calls = 0
    for required in history:
        short = required - held >= MIN_TRANSFER
        held[short] = required[short]
        calls += int(short.sum())
    return int(held.sum()), calls


def main():
    cli = argparse.ArgumentParser(description="Daily initial margin")
    cli.add_argument("mode", choices=("slow", "fixed"))
    args = cli.parse_args()

    margin_history(2, args.mode)
    torch.cuda.synchronize()

    start = time.perf_counter()
    collateral, calls = settle(margin_history(N_DAYS, args.mode))
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    print(f"checksum {collateral * 7 + calls}")
    print(f"loop_s {seconds:.4f}")


if __name__ == "__main__":
    main()
