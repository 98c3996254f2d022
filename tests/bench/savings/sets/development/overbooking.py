# Replays a hotel chain's booking ledger under many cancellation and deposit policies
# and picks the policy with the best revenue after the cost of walking guests.
import itertools
import sys
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

N_HOTELS = 64
N_NIGHTS = 128
REQUESTS_PER_NIGHT = 320
WALK_COST = 340
LEAD, RATE, FLAKINESS, PRICE_SENSE = range(4)


class Policy(NamedTuple):
    free_cancel_days: int
    deposit_pct: int
    oversell_pct: int


def build_ledger(seed):
    gen = np.random.default_rng(seed)
    shape = (N_HOTELS, N_NIGHTS, REQUESTS_PER_NIGHT)
    ledger = np.empty((4,) + shape, dtype=np.int32)
    # Requests are kept in the order they came in: longest lead time first.
    ledger[LEAD] = np.sort(gen.integers(0, 180, shape, dtype=np.int32), axis=-1)[..., ::-1]
    ledger[RATE] = gen.integers(70, 260, shape, dtype=np.int32)
    ledger[FLAKINESS] = gen.integers(0, 1000, shape, dtype=np.int32)
    ledger[PRICE_SENSE] = gen.integers(0, 1000, shape, dtype=np.int32)
    rooms = gen.integers(140, 240, N_HOTELS, dtype=np.int32)
    return ledger, rooms


@jax.jit
def replay(ledger, rooms, terms):
    free_days, deposit, oversell = terms[0], terms[1], terms[2]
    lead, rate = ledger[LEAD], ledger[RATE]
    capacity = rooms[:, None, None]

    willing = ledger[PRICE_SENSE] >= 4 * deposit + 6 * free_days
    limit = capacity * (100 + oversell) // 100
    booked = willing & (jnp.cumsum(willing, axis=-1, dtype=jnp.int32) <= limit)

    cancel_risk = jnp.maximum(20, 90 + lead - 2 * deposit - 3 * free_days)
    cancels = booked & (ledger[FLAKINESS] < cancel_risk)
    late = cancels & (ledger[FLAKINESS] % 30 < free_days)
    arrives = booked & ~cancels
    housed = arrives & (jnp.cumsum(arrives, axis=-1, dtype=jnp.int32) <= capacity)
    walked = arrives & ~housed

    takings = jnp.where(housed, rate, 0) + jnp.where(late, rate * deposit // 100, 0)
    return jnp.stack(
        [
            takings.sum(axis=(1, 2)),
            housed.sum(axis=(1, 2)),
            walked.sum(axis=(1, 2)),
        ]
    )


def candidate_policies():
    grid = itertools.product((1, 3, 7, 14), (0, 15, 30, 50), (0, 4, 8, 12, 16))
    return [Policy(*values) for values in grid]


def evaluate(policies, ledger, rooms, mode):
    rooms = jax.device_put(rooms)
    if mode == "fixed":
        resident_ledger = jax.device_put(ledger)
    outcomes = {}
    for policy in policies:
        terms = np.array(policy, dtype=np.int32)
        if mode == "slow":
            totals = replay(ledger, rooms, terms)
        else:
            totals = replay(resident_ledger, rooms, terms)
        takings, housed, walked = np.asarray(totals).astype(np.int64)
        outcomes[policy] = (takings - WALK_COST * walked, housed)
    return outcomes


def digest(outcomes):
    value = 0
    for net, housed in outcomes.values():
        for figure in net.tolist() + housed.tolist():
            value = (value * 1_000_003 + figure) % (2**61 - 1)
    return value


def main(argv):
    if len(argv) != 2 or argv[1] not in ("slow", "fixed"):
        raise SystemExit("usage: overbooking.py slow|fixed")
    mode = argv[1]
    ledger, rooms = build_ledger(seed=404)
    policies = candidate_policies()
    evaluate(policies[:1], ledger, rooms, mode)

    t0 = time.perf_counter()
    outcomes = evaluate(policies, ledger, rooms, mode)
    best = max(outcomes, key=lambda policy: outcomes[policy][0].sum())
    checksum = digest(outcomes)
    t1 = time.perf_counter()

    print(f"best {best}: net revenue {outcomes[best][0].sum()}")
    print(f"checksum {checksum}")
    print(f"loop_s {t1 - t0:.4f}")


if __name__ == "__main__":
    main(sys.argv)
