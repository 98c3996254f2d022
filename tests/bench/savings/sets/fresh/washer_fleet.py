# Simulates daily use, wear, breakdowns and takings of the washers in a laundromat chain,
# over many independent scenarios.
import sys
import time

import torch

SHOPS = 256
SCENARIOS = 1024
WASHERS = 32
DAYS = 140

WEEKDAY_DEMAND = (9, 7, 7, 8, 10, 15, 16)
CALL_OUT_CENTS = 14500
UTILITIES_CENTS = 62


class Fleet:
    def __init__(self, seed):
        self.dev = torch.device("cuda")
        self.rng = torch.Generator(device=self.dev)
        self.rng.manual_seed(seed)
        self.shape = (SCENARIOS, SHOPS, WASHERS)
        self.wear = self._uniform(3000, self.shape)
        self.days_out = torch.zeros(self.shape, dtype=torch.int32, device=self.dev)
        self.vend_price = 275 + 25 * self._uniform(14, (SHOPS, WASHERS))
        self.footfall = self._uniform(4, (SHOPS, 1))

    def _uniform(self, bound, shape):
        return torch.randint(bound, shape, generator=self.rng, dtype=torch.int32, device=self.dev)

    def trade(self, day):
        """Runs one day; returns the margin of each shop and the number of breakdowns."""
        wanted = self._uniform(WEEKDAY_DEMAND[day % 7], self.shape) + self.footfall
        in_service = self.days_out == 0
        cycles = wanted * in_service
        self.wear += cycles

        luck = self._uniform(900_000, self.shape)
        broke = (luck < self.wear) & in_service
        wait_for_parts = 1 + luck % 6
        self.days_out.sub_(1).clamp_(min=0)
        self.days_out += wait_for_parts * broke
        self.wear.masked_fill_(broke, 0)

        takings = cycles * (self.vend_price - UTILITIES_CENTS)
        call_outs = broke.sum(dim=2, dtype=torch.int32)
        margin = takings.sum(dim=2, dtype=torch.int32) - call_outs * CALL_OUT_CENTS
        return margin.sum(dim=0), call_outs.sum()


class Ledger:
    def __init__(self):
        self.balance = [0] * SHOPS
        self.breakdowns = 0
        self.worst_days = [0] * SHOPS

    def post(self, margins, breakdowns):
        for shop, cents in enumerate(margins):
            self.balance[shop] += cents
        self.worst_days[margins.index(min(margins))] += 1
        self.breakdowns += breakdowns

    def fingerprint(self):
        value = self.breakdowns
        for cents, worst in zip(self.balance, self.worst_days):
            value = (value * 1_000_003 + cents + worst) % 9_007_199_254_740_881
        return value


def simulate(days, tidy_daily):
    fleet = Fleet(seed=1934)
    ledger = Ledger()
    for day in range(days):
        margins, breakdowns = fleet.trade(day)
        ledger.post(margins.tolist(), int(breakdowns))
        if tidy_daily:
            torch.cuda.empty_cache()
    return ledger.fingerprint()


def main(argv):
    if len(argv) != 2 or argv[1] not in ("slow", "fixed"):
        sys.exit("usage: washer_fleet.py slow|fixed")
    tidy_daily = argv[1] == "slow"

    simulate(1, False)
    torch.cuda.synchronize()

    began = time.perf_counter()
    result = simulate(DAYS, tidy_daily)
    torch.cuda.empty_cache()
    torch.cuda.synchronize()
    took = time.perf_counter() - began

    print("checksum", result)
    print(f"loop_s {took:.4f}")


if __name__ == "__main__":
    main(sys.argv)
