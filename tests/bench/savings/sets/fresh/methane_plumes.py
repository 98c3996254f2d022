# Spreads methane from point sources over a global grid with zonal winds, mixing and decay.
# Reports the burden in each hemisphere after two years of weekly emissions.
import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np

ROWS, COLS = 1024, 2048
WEEKS = 104
SUBSTEPS = 8
SOURCES = 3000


def inventory():
    """Place the sources on distinct cells. Most of them lie in the north."""
    rng = np.random.default_rng(1850)
    rows = np.clip(rng.normal(0.66 * ROWS, 0.16 * ROWS, SOURCES), 0, ROWS - 1).astype(np.int32)
    cols = rng.integers(0, COLS, SOURCES, dtype=np.int32)
    cells = np.unique(rows * COLS + cols)
    strength = rng.integers(20_000, 400_000, cells.size, dtype=np.int32)
    return cells // COLS, cells % COLS, strength


def emissions(rows, strength, week):
    # Wetlands give off more in the local summer.
    summer = -np.cos(2 * np.pi * week / 52) * np.where(rows >= ROWS // 2, 1, -1)
    return (strength * (1 + 0.35 * summer)).astype(np.int32)


def zonal_wind():
    latitude = np.linspace(-np.pi / 2, np.pi / 2, ROWS)
    return np.round(-60 * np.cos(4 * latitude) * np.cos(latitude)).astype(np.int32)[:, None]


@jax.jit
def transport(gas, wind):
    def substep(_, q):
        moved = (q >> 7) * jnp.abs(wind)
        arrived = jnp.where(wind > 0, jnp.roll(moved, 1, axis=1), jnp.roll(moved, -1, axis=1))
        q = q - moved + arrived
        share = q >> 3
        south = jnp.concatenate([share[:1], share[:-1]])
        north = jnp.concatenate([share[1:], share[-1:]])
        sides = jnp.roll(share, 1, axis=1) + jnp.roll(share, -1, axis=1)
        return q - 4 * share + south + north + sides

    gas = jax.lax.fori_loop(0, SUBSTEPS, substep, gas)
    return gas - (gas >> 9)


@jax.jit
def release(gas, rows, cols, amounts):
    return gas.at[rows, cols].add(amounts)


@jax.jit
def zonal_totals(gas):
    return (gas >> 4).sum(axis=1)


def run(weeks, mode):
    rows, cols, strength = inventory()
    wind = jnp.asarray(zonal_wind())
    gas = jnp.zeros((ROWS, COLS), dtype=jnp.int32)
    quarters = []
    for week in range(weeks):
        amounts = emissions(rows, strength, week)
        if mode == "slow":
            editable = np.array(gas)
            editable[rows, cols] += amounts
            gas = jax.device_put(editable)
        else:
            gas = release(gas, rows, cols, amounts)
        gas = transport(gas, wind)
        if week % 13 == 12 or week == weeks - 1:
            quarters.append(np.asarray(zonal_totals(gas)).astype(np.int64))
    return np.stack(quarters)


def main():
    parser = argparse.ArgumentParser(description="Methane transport from point sources")
    parser.add_argument("mode", choices=("slow", "fixed"))
    mode = parser.parse_args().mode
    run(2, mode)

    since = time.perf_counter()
    quarters = run(WEEKS, mode)
    elapsed = time.perf_counter() - since

    south, north = quarters[-1].reshape(2, -1).sum(axis=1)
    print(f"burden: north {north:,}, south {south:,}")
    print(f"checksum {int((quarters * np.arange(1, ROWS + 1)).sum())}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
