# Simulates a school year of spaced-repetition vocabulary practice.
# Estimates the daily review load and how many words each pupil ends up knowing.
import sys
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

PUPILS = 2048
CARDS = 1200
NEW_PER_DAY = 5
SCHOOL_DAYS = 280
MATURE_DAYS = 21


class Deck(NamedTuple):
    due: jax.Array
    gap: jax.Array
    dice: jax.Array


@jax.jit
def enrol(skill, hardness):
    card = jnp.arange(CARDS, dtype=jnp.int32)
    seat = jnp.arange(PUPILS * CARDS, dtype=jnp.uint32).reshape(PUPILS, CARDS)
    dice = seat * np.uint32(2654435761)
    deck = Deck(
        due=jnp.broadcast_to(card // NEW_PER_DAY, (PUPILS, CARDS)),
        gap=jnp.ones((PUPILS, CARDS), dtype=jnp.int32),
        dice=dice ^ (dice >> 15),
    )
    # The chance of recall is in parts of 1024.
    recall = jnp.clip(skill[:, None] - hardness[None, :], 300, 1000)
    return deck, recall


def study(deck, recall, today):
    dice = deck.dice * 1664525 + 1013904223
    roll = (dice >> 22).astype(jnp.int32)
    shown = deck.due <= today
    # Long gaps make a word a little harder to recall.
    odds = recall - jnp.minimum(deck.gap, 120)
    passed = roll < odds
    easy = roll < (odds >> 2)
    growth = jnp.where(easy, 13, 9)
    longer = ((deck.gap * growth) >> 2) + 1
    shorter = jnp.maximum(deck.gap >> 2, 1)
    gap = jnp.where(shown, jnp.where(passed, longer, shorter), deck.gap)
    due = jnp.where(shown, gap + today, deck.due)
    return Deck(due, gap, dice), shown.sum()


study_compiled = jax.jit(study)


@jax.jit
def words_known(deck):
    return (deck.gap >= MATURE_DAYS).sum(axis=1)


def school_year(days, mode):
    rng = np.random.default_rng(88)
    skill = rng.integers(850, 1100, PUPILS, dtype=np.int32)
    hardness = rng.integers(0, 260, CARDS, dtype=np.int32)
    deck, recall = enrol(skill, hardness)
    load = []
    for today in range(days):
        if mode == "slow":
            deck, reviews = study(deck, recall, today)
        else:
            deck, reviews = study_compiled(deck, recall, today)
        load.append(reviews)
    return np.array(jax.device_get(load), dtype=np.int64), np.asarray(words_known(deck))


def main():
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    mode = sys.argv[1]
    school_year(3, mode)

    clock = time.perf_counter()
    load, known = school_year(SCHOOL_DAYS, mode)
    spent = time.perf_counter() - clock

    low, middle, high = np.percentile(known, [10, 50, 90])
    print(f"busiest day {load.argmax()}: {load.max() / PUPILS:.1f} reviews per pupil")
    print(f"words known: {low:.0f} / {middle:.0f} / {high:.0f}")
    print(f"checksum {int(load @ np.arange(1, len(load) + 1)) + int(known.sum())}")
    print(f"loop_s {spent:.4f}")


if __name__ == "__main__":
    main()
