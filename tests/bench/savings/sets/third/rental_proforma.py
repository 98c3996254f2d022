# Values a portfolio of rental homes from comparable sales, then projects ten years of rent,
# debt service and equity for every home and rolls the result up by metro area.
import sys
from time import perf_counter

import numpy as np
import torch

METROS = 16
HOMES_PER_METRO = 2048
SALES_PER_METRO = 40000
COMPS = 8
MONTHS = 120
PPM = 1_000_000


def make_market(metros):
    rng = np.random.default_rng(1031)
    homes = (metros, HOMES_PER_METRO)
    sales = (metros, SALES_PER_METRO)
    sale_xy = rng.integers(0, 20000, (2,) + sales, dtype=np.int32)
    downtown = np.abs(sale_xy - 10000).sum(axis=0)
    data = {
        "sale_xy": sale_xy,
        "sale_cents_sqft": 42000 - downtown + rng.integers(-4000, 4000, sales),
        "home_xy": rng.integers(0, 20000, (2,) + homes, dtype=np.int32),
        "sqft": rng.integers(700, 3400, homes),
        "ltv": rng.integers(450_000, 800_000, homes),
        "rate": rng.integers(2800, 6200, homes),
        "rent_yield": rng.integers(5200, 8400, homes),
        "upkeep": rng.integers(1100, 2200, homes),
        "appreciation": rng.integers(-3000, 8000, (MONTHS, metros, 1)),
        "rent_growth": rng.integers(0, 5000, (MONTHS, metros, 1)),
        "occupancy": rng.integers(880_000, 985_000, (MONTHS, metros, 1)),
    }
    return {name: torch.from_numpy(array).cuda() for name, array in data.items()}


def appraise(market, metro):
    """Value in cents: floor area times the mean unit price of the nearest sales."""
    hx, hy = market["home_xy"][:, metro]
    sx, sy = market["sale_xy"][:, metro]
    metres = (hx[:, None] - sx).abs_() + (hy[:, None] - sy).abs_()
    order = metres.mul_(SALES_PER_METRO).add_(
        torch.arange(SALES_PER_METRO, dtype=torch.int32, device=metres.device)
    )
    nearest = order.topk(COMPS, dim=1, largest=False).indices
    unit_price = market["sale_cents_sqft"][metro][nearest].sum(dim=1) // COMPS
    return unit_price * market["sqft"][metro]


def scale(cents, parts_per_million):
    return cents * parts_per_million // PPM


def project(market, values, where, months):
    """Equity, cash and months in deficit for the homes of the selected metros."""
    value = values[where]
    rate = market["rate"][where]
    upkeep = market["upkeep"][where]
    appreciation = market["appreciation"][:, where]
    rent_growth = market["rent_growth"][:, where]
    occupancy = market["occupancy"][:, where]
    loan = scale(value, market["ltv"][where])
    rent = scale(value, market["rent_yield"][where])
    instalment = scale(loan, rate + 1400)
    cash = torch.zeros_like(value)
    deficits = torch.zeros_like(value)
    for month in range(months):
        owed = loan + scale(loan, rate)
        payment = torch.minimum(instalment, owed)
        loan = owed - payment
        income = scale(rent, occupancy[month]) - scale(value, upkeep)
        cash = cash + income - payment
        deficits = deficits + (income < payment)
        value = value + scale(value, appreciation[month])
        rent = rent + scale(rent, rent_growth[month])
    return torch.stack([value - loan, cash, deficits]).sum(dim=-1)


def underwrite(metros, months, by_metro):
    market = make_market(metros)
    values = torch.stack([appraise(market, metro) for metro in range(metros)])
    if by_metro:
        parts = [project(market, values, slice(m, m + 1), months) for m in range(metros)]
        totals = torch.cat(parts, dim=1)
    else:
        totals = project(market, values, slice(None), months)
    return totals.tolist()


def main(argv):
    if len(argv) != 2 or argv[1] not in {"slow", "fixed"}:
        print("usage: rental_proforma.py slow|fixed", file=sys.stderr)
        return 2
    by_metro = argv[1] == "slow"
    underwrite(2, 2, by_metro)
    torch.cuda.synchronize()

    start = perf_counter()
    equity, cash, deficits = underwrite(METROS, MONTHS, by_metro)
    torch.cuda.synchronize()
    stop = perf_counter()

    checksum = 0
    for figure in equity + cash + deficits:
        checksum = (checksum * 8191 + figure) % 999_999_999_989
    print(f"checksum {checksum}")
    print(f"loop_s {stop - start:.4f}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv))
