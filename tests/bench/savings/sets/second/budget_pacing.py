# Replays a day of second-price display-ad auctions in which every campaign's bids are scaled
# by a pacing controller that tries to spend its daily budget in step with the traffic.
import argparse
import math
import time
from dataclasses import dataclass

import torch

DEVICE = torch.device("cuda")
UNIT = 1024  # a pacing multiplier of 1.0


@dataclass(frozen=True)
class Market:
    campaigns: int = 64
    segments: int = 4096
    slots: int = 96
    requests_per_slot: int = 131_072
    floor_micros: int = 400
    seed: int = 314


class Exchange:
    def __init__(self, market: Market):
        self.market = market
        gen = torch.Generator().manual_seed(market.seed)
        shape = (market.segments, market.campaigns)
        targeted = torch.randint(0, 100, shape, generator=gen) < 30
        value = torch.randint(500, 6000, shape, generator=gen) * targeted
        budget = torch.randint(100, 600, (market.campaigns,), generator=gen) * 1_000_000
        self.value = value.to(DEVICE)
        self.budget = budget.to(DEVICE)
        self.ids = torch.arange(market.campaigns, device=DEVICE)
        self.pace = torch.full_like(self.budget, UNIT // 2)
        self.spend = torch.zeros_like(self.budget)
        self.impressions = torch.zeros_like(self.budget)
        self.traffic = torch.Generator(device=DEVICE).manual_seed(market.seed + 1)

    def run_auctions(self, requests: int) -> None:
        m = self.market
        segment = torch.randint(0, m.segments, (requests,), generator=self.traffic, device=DEVICE)
        quality = torch.randint(64, 192, (requests, 1), generator=self.traffic, device=DEVICE)
        multiplier = self.pace * (self.spend < self.budget)
        bids = self.value[segment] * quality * multiplier // (128 * UNIT)
        # The campaign id in the low digits breaks ties.
        ranked = bids * m.campaigns + self.ids
        top = ranked.amax(dim=1)
        winner = top % m.campaigns
        runner_up = ranked.scatter_(1, winner.unsqueeze(1), 0).amax(dim=1) // m.campaigns
        sold = (top // m.campaigns >= m.floor_micros).long()
        self.spend.index_add_(0, winner, runner_up.clamp(min=m.floor_micros) * sold)
        self.impressions.index_add_(0, winner, sold)

    def repace_each(self, due_permille: int) -> None:
        for c in range(self.market.campaigns):
            behind = due_permille - self.spend[c] * 1000 // self.budget[c]
            step = (behind * 4).clamp(-96, 96)
            self.pace[c] = (self.pace[c] + step).clamp(32, 2 * UNIT)

    def repace_all(self, due_permille: int) -> None:
        behind = due_permille - self.spend * 1000 // self.budget
        step = (behind * 4).clamp(-96, 96)
        self.pace = (self.pace + step).clamp(32, 2 * UNIT)


def traffic_curve(market: Market) -> list[int]:
    phases = (2 * math.pi * slot / market.slots for slot in range(market.slots))
    return [int(market.requests_per_slot * (0.7 - 0.3 * math.cos(p))) for p in phases]


def replay(market: Market, mode: str) -> dict[str, list[int]]:
    exchange = Exchange(market)
    curve = traffic_curve(market)
    served = 0
    revenue = []
    for requests in curve:
        exchange.run_auctions(requests)
        served += requests
        due_permille = 1000 * served // sum(curve)
        if mode == "slow":
            exchange.repace_each(due_permille)
        else:
            exchange.repace_all(due_permille)
        revenue.append(exchange.spend.sum())
    return {
        "revenue": torch.stack(revenue).tolist(),
        "spend": exchange.spend.tolist(),
        "impressions": exchange.impressions.tolist(),
        "pace": exchange.pace.tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=("slow", "fixed"))
    args = parser.parse_args()

    replay(Market(slots=2), args.mode)
    torch.cuda.synchronize()

    started = time.perf_counter()
    ledger = replay(Market(), args.mode)
    torch.cuda.synchronize()
    duration = time.perf_counter() - started

    checksum = 0
    for column in ledger.values():
        for entry in column:
            checksum = (checksum * 131 + entry) % (1 << 60)
    print(f"revenue ${ledger['revenue'][-1] / 1e6:,.2f}, {sum(ledger['impressions']):,} ads shown")
    print(f"checksum {checksum}")
    print(f"loop_s {duration:.4f}")


if __name__ == "__main__":
    main()
