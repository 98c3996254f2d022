# Management strategy evaluation for a cod stock: an age-structured population moves over a
# gridded shelf, and a monthly trawl survey sets the fishing effort through a harvest rule.
import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

AGES, ROWS, COLS = 10, 512, 512
MONTHS = 120
TIDES_PER_MONTH = 58
STATIONS = 400
MAX_EFFORT = 36

WEIGHT_G = np.array([60, 350, 900, 1700, 2700, 3900, 5100, 6300, 7400, 8500], np.int64)
SELECTIVITY = np.array([0, 2, 7, 13, 16, 16, 16, 16, 15, 14], np.int32)
MATURITY = np.array([0, 0, 1, 4, 7, 8, 8, 8, 8, 8], np.int32)
NATURAL_LOSS = np.array([44, 30, 20, 17, 17, 17, 17, 17, 19, 24], np.int32)


def by_age(values):
    return jnp.asarray(values)[:, None, None]


@jax.jit
def virgin_stock(habitat):
    age = jnp.arange(AGES, dtype=jnp.int32)[:, None, None]
    return (habitat * 6000 + 20000) // (1 + age + age * age // 3)


@jax.jit
def spawn_and_age(stock, habitat, year_strength):
    spawners = (stock * by_age(MATURITY)).sum(axis=0) // 8
    saturation = spawners * 256 // (spawners + 6000)
    recruits = (habitat * 6000 + 20000) * saturation // 256 * year_strength // 100
    plus_group = stock[-2] + stock[-1]
    return jnp.concatenate([recruits[None], stock[:-2], plus_group[None]])


@jax.jit
def swim_and_fish(stock, habitat, grounds, effort):
    restlessness = 24 - habitat

    def tide(_, fish):
        leaving = (fish * restlessness) >> 8
        arriving = (
            jnp.roll(leaving, 1, axis=1)
            + jnp.roll(leaving, -1, axis=1)
            + jnp.roll(leaving, 1, axis=2)
            + jnp.roll(leaving, -1, axis=2)
        )
        return fish - 4 * leaving + arriving

    stock = lax.fori_loop(0, TIDES_PER_MONTH, tide, stock)
    caught = (stock * ((by_age(SELECTIVITY) * effort * grounds) >> 4)) >> 10
    died = (stock * by_age(NATURAL_LOSS)) >> 10
    return stock - caught - died, (caught >> 4).sum(axis=(1, 2))


@jax.jit
def tow(stock, rows, cols):
    return stock[:, rows, cols]


def chart_shelf(rng):
    banks = rng.integers(0, 13, (ROWS // 32, COLS // 32)).repeat(32, 0).repeat(32, 1)
    habitat = banks + rng.integers(0, 4, (ROWS, COLS))
    grounds = (banks > 2) & (banks < 12)
    return habitat.astype(np.int32), grounds.astype(np.int32)


def harvest_rule(index, reference):
    limit, trigger = reference // 5, reference * 4 // 5
    return max(0, min(MAX_EFFORT, MAX_EFFORT * (index - limit) // (trigger - limit)))


def evaluate(months, mode):
    rng = np.random.default_rng(1992)
    habitat, grounds = jax.device_put(chart_shelf(rng))
    rows = rng.integers(0, ROWS, STATIONS, dtype=np.int32)
    cols = rng.integers(0, COLS, STATIONS, dtype=np.int32)
    stations = jax.device_put((rows, cols))

    stock = virgin_stock(habitat)
    effort, reference, logbook = MAX_EFFORT // 2, None, []
    for month in range(months):
        if month % 12 == 0:
            stock = spawn_and_age(stock, habitat, np.int32(rng.integers(40, 170)))
        stock, catch = swim_and_fish(stock, habitat, grounds, np.int32(effort))
        landings = int(np.asarray(catch) @ WEIGHT_G) * 16 // 1_000_000

        if mode == "slow":
            hauls = np.asarray(stock)[:, rows, cols]
        else:
            hauls = np.asarray(tow(stock, *stations))

        catchability = rng.integers(70, 131, STATIONS)
        index = int((WEIGHT_G * MATURITY) @ hauls @ catchability) // (800 * STATIONS)
        if reference is None:
            reference = index
        effort = harvest_rule(index, reference)
        logbook.append((landings, index, effort))
    return logbook


def main():
    mode = sys.argv[1] if len(sys.argv) == 2 else ""
    if mode not in ("slow", "fixed"):
        sys.exit("usage: cod_quota.py slow|fixed")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    evaluate(2, mode)

    cast_off = time.perf_counter()
    logbook = evaluate(MONTHS, mode)
    duration = time.perf_counter() - cast_off

    total = sum(
        (month + 1) * (landings + 3 * index + 7 * effort)
        for month, (landings, index, effort) in enumerate(logbook)
    )
    print("checksum", total)
    print(f"loop_s {duration:.4f}")


if __name__ == "__main__":
    main()
