# Marks motion-captured dance auditions against the choreographer's phrase, for timing, line,
# flow and reach, and picks the dancers to call back.
import os
import sys
import time

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np

DANCERS = 2600
HEAT_SIZE = 200
FRAMES = 96
JOINTS = 17
MAX_LAG = 4
CALLBACKS = 24


def choreograph(rng):
    """Joint positions in millimetres, with spare frames at both ends."""
    t = np.arange(FRAMES + 2 * MAX_LAG)[:, None, None]
    rest = rng.integers(-700, 700, (JOINTS, 2))
    swing = rng.integers(40, 420, (JOINTS, 2))
    beats = rng.integers(1, 5, (JOINTS, 1))
    phase = rng.uniform(0, 2 * np.pi, (JOINTS, 2))
    return (rest + swing * np.sin(2 * np.pi * beats * t / FRAMES + phase)).astype(np.int16)


def capture_heat(rng, phrase):
    lag = rng.integers(0, 2 * MAX_LAG + 1, HEAT_SIZE)
    takes = phrase[lag[:, None] + np.arange(FRAMES)]
    takes += rng.integers(-900, 900, (HEAT_SIZE, 1, 1, 2), dtype=np.int16)
    takes += rng.integers(-45, 46, (HEAT_SIZE, 1, JOINTS, 2), dtype=np.int16)
    takes += rng.integers(-16, 16, takes.shape, dtype=np.int16)
    return takes


def from_pelvis(poses):
    poses = poses.astype(jnp.int32)
    return poses - poses[:, :1]


def judge(take, phrase):
    """One dancer's lag in frames, error of line, jerkiness and shortfall in reach."""
    body, model = from_pelvis(take), from_pelvis(phrase)
    windows = jnp.stack([model[k : k + FRAMES] for k in range(2 * MAX_LAG + 1)])
    errors = jnp.abs(windows - body).sum(axis=(1, 2, 3))
    lag = jnp.argmin(errors).astype(jnp.int32) - MAX_LAG
    jerk = jnp.abs(jnp.diff(body, n=3, axis=0)).sum()
    wanted = model.max(axis=0) - model.min(axis=0)
    shown = body.max(axis=0) - body.min(axis=0)
    shortfall = jnp.maximum(wanted - shown, 0).sum()
    return jnp.stack([lag, errors.min(), jerk, shortfall])


judge_dancer = jax.jit(judge)
judge_heat = jax.jit(jax.vmap(judge, in_axes=(0, None)))


def mark(takes, phrase, mode):
    if mode == "slow":
        cards = [judge_dancer(take, phrase) for take in takes]
        return np.stack(jax.device_get(cards))
    return jax.device_get(judge_heat(takes, phrase))


def penalties(cards):
    lag, line, jerk, shortfall = cards.astype(np.int64).T
    return 6000 * np.abs(lag) + line + jerk // 4 + 20 * shortfall


def audition(rng, phrase, mode):
    on_device = jax.device_put(phrase)
    heats = []
    for _ in range(DANCERS // HEAT_SIZE):
        cards = mark(capture_heat(rng, phrase), on_device, mode)
        heats.append(penalties(cards))
    return np.concatenate(heats)


def main():
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    mode = sys.argv[1]

    rng = np.random.default_rng(5678)
    phrase = choreograph(rng)
    blank = np.zeros((HEAT_SIZE, FRAMES, JOINTS, 2), dtype=np.int16)
    mark(blank[:2] if mode == "slow" else blank, jax.device_put(phrase), mode)

    curtain_up = time.perf_counter()
    totals = audition(rng, phrase, mode)
    called_back = np.argsort(totals, kind="stable")[:CALLBACKS]
    running_time = time.perf_counter() - curtain_up

    for place, dancer in enumerate(called_back[:3], start=1):
        print(f"{place}. dancer {dancer + 1:04d} with {totals[dancer]} penalty points")
    print(f"checksum {int((totals * np.arange(1, totals.size + 1)).sum() + called_back.sum())}")
    print(f"loop_s {running_time:.4f}")


if __name__ == "__main__":
    main()
