# Simulates a school year of skill mastery for a district's pupils, with prerequisites and
# forgetting; each week the curriculum revisits the skills on which the district is weakest.
import os
import sys
import time

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np

PUPILS = 131_072
SKILLS = 64
WEEKS = 30
EXERCISES_PER_WEEK = 40
FULL = 4096  # mastery is kept in fixed point, 0 to FULL
PROFICIENT = 2400
NEW_PER_WEEK = 3
REVIEWS_PER_WEEK = 6


def scramble(x):
    x = (x ^ (x >> 16)) * np.uint32(0x7FEB352D)
    x = (x ^ (x >> 15)) * np.uint32(0x846CA68B)
    return x ^ (x >> 16)


@jax.jit
def teach_week(mastery, aptitude, prerequisite, emphasis, week):
    """One week of practice. Returns the new mastery and the proficient pupils per skill."""
    cell = jnp.arange(PUPILS * SKILLS, dtype=jnp.uint32).reshape(PUPILS, SKILLS)

    def exercise(i, level):
        salt = scramble((week * EXERCISES_PER_WEEK + i + 1).astype(jnp.uint32))
        dice = scramble(cell ^ salt)
        attempted = (dice & 255).astype(jnp.int32) < emphasis
        readiness = level[:, prerequisite]
        chance = 600 + (2 * level + readiness) // 4
        solved = ((dice >> 8) & (FULL - 1)).astype(jnp.int32) < chance
        rate = jnp.where(solved, aptitude[:, None], aptitude[:, None] // 4)
        return level + jnp.where(attempted, ((FULL - level) * rate) >> 10, 0)

    mastery = jax.lax.fori_loop(0, EXERCISES_PER_WEEK, exercise, mastery)
    mastery = mastery - (mastery >> 6)
    return mastery, jnp.sum(mastery >= PROFICIENT, axis=0, dtype=jnp.int32)


@jax.jit
def report_cards(mastery):
    return jnp.sum(mastery, axis=1, dtype=jnp.int32)


def enrol(seed):
    rng = np.random.default_rng(seed)
    placement = rng.integers(0, FULL // 4, (PUPILS, SKILLS), dtype=np.int32)
    aptitude = np.clip(rng.normal(70, 20, PUPILS), 12, 140).astype(np.int32)
    prerequisite = np.maximum(np.arange(SKILLS) - rng.integers(1, 6, SKILLS), 0)
    return placement, aptitude, prerequisite.astype(np.int32)


def lesson_plan(week, proficient):
    """Chance out of 256 that each skill comes up in an exercise."""
    taught = min(week * NEW_PER_WEEK, SKILLS)
    emphasis = np.zeros(SKILLS, dtype=np.int32)
    emphasis[:taught] = 8
    emphasis[np.argsort(proficient[:taught], kind="stable")[:REVIEWS_PER_WEEK]] = 96
    emphasis[taught : taught + NEW_PER_WEEK] = 192
    return emphasis


def school_year(placement, aptitude, prerequisite, form):
    aptitude = jax.device_put(aptitude)
    prerequisite = jax.device_put(prerequisite)
    mastery = jax.device_put(placement)
    proficient = np.zeros(SKILLS, dtype=np.int32)
    history = []
    for week in range(WEEKS):
        plan = lesson_plan(week, proficient)
        mastery, counts = teach_week(mastery, aptitude, prerequisite, plan, np.int32(week))
        if form == "slow":
            gradebook = np.asarray(mastery)
            mastery = jax.device_put(gradebook)
        proficient = np.asarray(counts)
        history.append(proficient)
    return np.stack(history), np.asarray(report_cards(mastery))


def main():
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit("usage: mastery_year.py slow|fixed")
    placement, aptitude, prerequisite = enrol(seed=1984)

    first_plan = lesson_plan(0, np.zeros(SKILLS, dtype=np.int32))
    pupils = jax.device_put((placement, aptitude, prerequisite))
    trial, _ = teach_week(*pupils, first_plan, np.int32(0))
    np.asarray(report_cards(trial))
    del pupils, trial

    start = time.perf_counter()
    history, totals = school_year(placement, aptitude, prerequisite, sys.argv[1])
    loop_s = time.perf_counter() - start

    passed = int((totals >= PROFICIENT * SKILLS).sum())
    print(f"{passed} of {PUPILS} pupils end the year proficient on average")
    roll_number = np.arange(PUPILS, dtype=np.int64) % 1009 + 1
    checksum = int((totals * roll_number).sum()) + int(history.sum(dtype=np.int64))
    print("checksum", checksum)
    print("loop_s", round(loop_s, 4))


if __name__ == "__main__":
    main()
