# Simulates grass, voles and weasels on a patchy landscape, week by week, and follows the
# counts that a field survey would see on one transect.
import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

SIZE = 1024
WEEKS = 180
TRANSECT_ROW = 400
TRANSECT_WIDTH = 4


def landscape(seed):
    """Carrying capacity of each cell, and the starting counts of the three species."""
    rng = np.random.default_rng(seed)
    patches = rng.integers(400, 4000, size=(SIZE // 32, SIZE // 32), dtype=np.int32)
    capacity = patches.repeat(32, axis=0).repeat(32, axis=1)
    voles = rng.integers(0, 256, size=(SIZE, SIZE), dtype=np.int32)
    weasels = rng.integers(0, 32, size=(SIZE, SIZE), dtype=np.int32)
    return capacity, np.stack([capacity // 2, voles, weasels])


def disperse(count, shift):
    leaving = count >> shift
    arriving = (
        jnp.roll(leaving, 1, axis=0)
        + jnp.roll(leaving, -1, axis=0)
        + jnp.roll(leaving, 1, axis=1)
        + jnp.roll(leaving, -1, axis=1)
    )
    return count - 4 * leaving + arriving


@jax.jit
def advance(state, capacity, vigour):
    grass, voles, weasels = state[0], state[1], state[2]
    growth = ((grass * (capacity - grass)) // capacity * vigour) >> 6
    grazed = jnp.minimum(grass, voles * grass // (grass + 900))
    caught = jnp.minimum(voles, 2 * weasels * voles // (voles + 200))
    grass = jnp.clip(grass + growth - grazed, 8, 4000)
    voles = jnp.clip(voles + (grazed >> 1) - caught - (voles >> 3), 1, 4000)
    weasels = jnp.clip(weasels + (caught >> 2) - ((weasels + 7) >> 3), 0, 1000)
    return jnp.stack([grass, disperse(voles, 4), disperse(weasels, 3)])


@jax.jit
def transect(state):
    return state[:, TRANSECT_ROW : TRANSECT_ROW + TRANSECT_WIDTH, :]


def survey(strip):
    """Totals for each species, and the number of quadrats with a weasel sighting."""
    quadrats = strip.reshape(3, TRANSECT_WIDTH, -1, 16).sum(axis=(1, 3), dtype=np.int64)
    return [*quadrats.sum(axis=1).tolist(), int((quadrats[2] > 640).sum())]


def simulate(weeks, mode):
    capacity, state = jax.device_put(landscape(seed=8))
    records = []
    for week in range(weeks):
        vigour = np.int32(8 + min(week % 52, 52 - week % 52))
        state = advance(state, capacity, vigour)
        if mode == "slow":
            strip = np.asarray(state)[:, TRANSECT_ROW : TRANSECT_ROW + TRANSECT_WIDTH, :]
        else:
            strip = np.asarray(transect(state))
        records.append(survey(strip))
    return records


def fingerprint(records):
    value = 0
    for record in records:
        for count in record:
            value = (value * 8191 + count) % 2_147_483_647
    return value


def main():
    mode = sys.argv[1] if len(sys.argv) == 2 else None
    if mode not in ("slow", "fixed"):
        sys.exit("usage: food_chain.py slow|fixed")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    simulate(2, mode)

    started = time.perf_counter()
    value = fingerprint(simulate(WEEKS, mode))
    duration = time.perf_counter() - started
    print(f"checksum {value}")
    print(f"loop_s {duration:.4f}")


if __name__ == "__main__":
    main()
