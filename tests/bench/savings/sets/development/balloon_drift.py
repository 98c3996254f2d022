# Drifts an ensemble of hot-air balloon flights through layered winds for each forecast of the
# morning, and maps where they are when the fuel runs out.
import sys
import time
from functools import partial

import jax
import numpy as np
from jax import lax
from jax import numpy as jnp

FLIGHTS = 1 << 20
STEPS = 720
LAYERS = 64
LAYER_DM = 256
FORECASTS = 2
MAP_CELLS = 128
CELL_DM = 4000


def wind_forecast(issue):
    """Eastward and northward drift per step in each layer; the wind veers with height."""
    rng = np.random.default_rng(1783 + issue)
    height = np.arange(LAYERS)
    speed = 90 + 3.5 * height + rng.normal(0, 8, LAYERS)
    bearing = np.radians(40 + 25 * issue + 1.1 * height + rng.normal(0, 4, LAYERS))
    return np.rint([speed * np.sin(bearing), speed * np.cos(bearing)]).astype(np.int32)


def flight_plans():
    rng = np.random.default_rng(1121)
    cruise = rng.integers(1500, 14000, FLIGHTS, dtype=np.int32)
    seeds = rng.integers(0, 1 << 32, FLIGHTS, dtype=np.uint32)
    return jax.device_put(cruise), jax.device_put(seeds)


def fly(wind, cruise, seeds, steps):
    def advance(_, state):
        east, north, height, noise = state
        noise = noise * np.uint32(1664525) + np.uint32(1013904223)
        thermal = (noise >> 26).astype(jnp.int32) - 32
        climb = jnp.clip((cruise - height) >> 3, -120, 150)
        height = jnp.clip(height + climb + thermal, 0, LAYERS * LAYER_DM - 1)
        layer = height // LAYER_DM
        return east + wind[0, layer], north + wind[1, layer], height, noise

    field = jnp.zeros_like(cruise)
    east, north, _, _ = lax.fori_loop(0, steps, advance, (field, field, field, seeds))
    return east, north


fly_ensemble = jax.jit(fly, static_argnames="steps")


def landing_map(east, north):
    column = np.clip(east // CELL_DM + MAP_CELLS // 2, 0, MAP_CELLS - 1)
    row = np.clip(north // CELL_DM + MAP_CELLS // 2, 0, MAP_CELLS - 1)
    return np.bincount(row * MAP_CELLS + column, minlength=MAP_CELLS * MAP_CELLS)


def retrieve_crew_hint(counts):
    """The likeliest cell, and how many cells hold nine tenths of the landings."""
    covered = np.cumsum(np.sort(counts)[::-1])
    return int(counts.argmax()), int(np.searchsorted(covered, FLIGHTS * 9 // 10)) + 1


def morning_briefing(forecasts, mode):
    cruise, seeds = flight_plans()
    checksum = 0
    for issue in range(forecasts):
        wind = jax.device_put(wind_forecast(issue))
        if mode == "slow":
            model = jax.jit(partial(fly, steps=STEPS))
            ends = model(wind, cruise, seeds)
        else:
            ends = fly_ensemble(wind, cruise, seeds, steps=STEPS)
        counts = landing_map(*jax.device_get(ends))
        likeliest, spread = retrieve_crew_hint(counts)
        moment = int(counts @ np.arange(counts.size))
        checksum = (checksum * 65599 + moment + 17 * likeliest + spread) % (1 << 62)
    return checksum


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in {"slow", "fixed"}:
        sys.exit("usage: balloon_drift.py slow|fixed")
    mode = sys.argv[1]

    morning_briefing(1, mode)

    lift_off = time.perf_counter()
    checksum = morning_briefing(FORECASTS, mode)
    duration = time.perf_counter() - lift_off

    print(f"checksum {checksum}")
    print(f"loop_s {duration:.4f}")


if __name__ == "__main__":
    main()
