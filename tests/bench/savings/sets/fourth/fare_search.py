# Finds the cheapest one-stop itineraries for waves of flight searches, and books seats on them.
import argparse
import time
from collections import namedtuple

import numpy as np
import torch

AIRPORTS = 384
DEPARTURES = 24
SEARCHES_PER_WAVE = 64
OFFERS_SHOWN = 3
MIN_LAYOVER = 45
MAX_LAYOVER = 360
LAYOVER_CENTS_PER_MINUTE = 12
UNAVAILABLE = 10_000_000

Timetable = namedtuple("Timetable", "departs arrives fare seats")
Offer = namedtuple("Offer", "cents route")


def load_timetable(rng, device):
    shape = (AIRPORTS, AIRPORTS, DEPARTURES)
    xy = rng.uniform(0, 3000, (AIRPORTS, 2))
    km = np.linalg.norm(xy[:, None] - xy[None], axis=-1).astype(np.int32)[..., None]
    departs = rng.integers(300, 1380, shape, dtype=np.int32)
    arrives = departs + 30 + km // 13
    fare = 2500 + 7 * km + rng.integers(0, 16000, shape, dtype=np.int32)
    seats = rng.integers(0, 10, shape, dtype=np.int32)
    seats[np.arange(AIRPORTS), np.arange(AIRPORTS)] = 0
    return Timetable(*(torch.from_numpy(a).to(device) for a in (departs, arrives, fare, seats)))


def cheapest_routes(table, origin, dest, party):
    """Return prices and route numbers; a route number encodes the hub and both departures."""

    def first_leg(column):
        return column[origin].unsqueeze(3)

    def second_leg(column):
        return column.transpose(0, 1)[dest].unsqueeze(2)

    party = party.view(-1, 1, 1, 1)
    layover = second_leg(table.departs) - first_leg(table.arrives)
    valid = (layover >= MIN_LAYOVER) & (layover <= MAX_LAYOVER)
    valid &= first_leg(table.seats) >= party
    valid &= second_leg(table.seats) >= party
    cents = first_leg(table.fare) + second_leg(table.fare) + layover * LAYOVER_CENTS_PER_MINUTE
    cents = cents.masked_fill(~valid, UNAVAILABLE).flatten(1)

    # Equal prices are ordered by route number, so a search always shows the same page.
    count = cents.shape[1]
    keys = cents.long() * count + torch.arange(count, device=cents.device)
    best = keys.topk(OFFERS_SHOWN, dim=1, largest=False).values
    return best // count, best % count


def result_pages(prices, routes, mode):
    pages = []
    if mode == "slow":
        for search in range(SEARCHES_PER_WAVE):
            page = []
            for rank in range(OFFERS_SHOWN):
                cents = prices[search, rank].item()
                route = routes[search, rank].item()
                page.append(Offer(cents, route))
            pages.append(page)
    else:
        for price_row, route_row in zip(prices.tolist(), routes.tolist()):
            pages.append([Offer(*pair) for pair in zip(price_row, route_row)])
    return pages


def flight_index(origin, dest, departure):
    return (origin * AIRPORTS + dest) * DEPARTURES + departure


def take_bookings(searches, pages, choices):
    held = {}
    revenue = 0
    for (origin, dest, party), page, choice in zip(searches, pages, choices):
        offer = page[choice]
        hub, slots = divmod(offer.route, DEPARTURES * DEPARTURES)
        first, second = divmod(slots, DEPARTURES)
        legs = (flight_index(origin, hub, first), flight_index(hub, dest, second))
        if offer.cents >= UNAVAILABLE or any(leg in held for leg in legs):
            continue
        held.update((leg, party) for leg in legs)
        revenue += offer.cents * party
    return held, revenue


def serve(waves, mode, device):
    rng = np.random.default_rng(747)
    table = load_timetable(rng, device)
    revenue = 0
    for _ in range(waves):
        origin = rng.integers(0, AIRPORTS, SEARCHES_PER_WAVE)
        dest = (origin + rng.integers(1, AIRPORTS, SEARCHES_PER_WAVE)) % AIRPORTS
        searches = np.stack([origin, dest, rng.integers(1, 6, SEARCHES_PER_WAVE)])
        prices, routes = cheapest_routes(table, *torch.from_numpy(searches).to(device))
        pages = result_pages(prices, routes, mode)
        choices = rng.integers(0, OFFERS_SHOWN, SEARCHES_PER_WAVE).tolist()
        held, takings = take_bookings(searches.T.tolist(), pages, choices)
        revenue += takings
        if held:
            sold = torch.tensor(list(held.items()), device=device)
            table.seats.view(-1).index_add_(0, sold[:, 0], -sold[:, 1].int())
    return revenue * 31 + table.seats.sum().item()


def main():
    parser = argparse.ArgumentParser(description="One-stop fare search")
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode
    device = torch.device("cuda")
    serve(1, mode, device)
    torch.cuda.synchronize()

    start = time.perf_counter()
    checksum = serve(56, mode, device)
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    print(f"checksum {checksum}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
