# Finds where street photos were taken by matching binary features to a city map.
# Each feature votes for the place that holds its nearest neighbour.
import argparse
import os
import time
from typing import NamedTuple

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np

WORDS = 8
INDEX_BITS = 20
MAP_FEATURES = 1 << INDEX_BITS
PER_PLACE = 256
PLACES = MAP_FEATURES // PER_PLACE
PER_PHOTO = 64
PHOTOS = 100
MAX_DISTANCE = 64
MIN_VOTES = 12


class Fix(NamedTuple):
    place: int
    votes: int
    distance: int


def random_bits(rng, count):
    return rng.integers(0, 1 << 32, (WORDS, count), dtype=np.uint32)


def take_photo(rng, city, place):
    """Some features come from the place. The rest are cars and people."""
    chosen = place * PER_PLACE + rng.choice(PER_PLACE, PER_PHOTO, replace=False)
    flips = random_bits(rng, PER_PHOTO)
    for _ in range(2):
        flips &= random_bits(rng, PER_PHOTO)
    clutter = rng.random(PER_PHOTO) < rng.uniform(0.3, 0.9)
    features = np.where(clutter, random_bits(rng, PER_PHOTO), city[:, chosen] ^ flips)
    return np.ascontiguousarray(features)


@jax.jit
def nearest(features, city):
    distance = jnp.zeros((features.shape[1], city.shape[1]), jnp.uint32)
    for word in range(WORDS):
        distance += jax.lax.population_count(features[word, :, None] ^ city[word, None, :])
    # Pack the distance above the index. One minimum then finds both.
    index = jnp.arange(city.shape[1], dtype=jnp.uint32)
    return jnp.min((distance << INDEX_BITS) | index, axis=1)


def vote(packed):
    distance = packed >> INDEX_BITS
    places = (packed & (MAP_FEATURES - 1)).astype(np.int64) // PER_PLACE
    close = distance <= MAX_DISTANCE
    tally = np.bincount(places[close], minlength=PLACES)
    winner = int(tally.argmax())
    if tally[winner] < MIN_VOTES:
        return None
    return Fix(winner, int(tally[winner]), int(distance[close & (places == winner)].sum()))


def locate_walk(photos, mode):
    rng = np.random.default_rng(1871)
    city = random_bits(rng, MAP_FEATURES)
    city_on_device = jax.device_put(city) if mode == "fixed" else None

    place, track = PLACES // 2, []
    for _ in range(photos):
        place = (place + int(rng.choice([-64, -1, 1, 64]))) % PLACES
        features = jax.device_put(take_photo(rng, city, place))
        if mode == "slow":  # noqa: SIM108
            packed = nearest(features, city)
        else:
            packed = nearest(features, city_on_device)
        track.append(vote(np.asarray(packed)))
    return track


def digest(track):
    value = 0
    for fix in track:
        term = 1 if fix is None else fix.place * 4099 + fix.votes * 67 + fix.distance
        value = (value * 1_000_003 + term) % (1 << 48)
    return value


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode

    locate_walk(2, mode)

    started = time.perf_counter()
    track = locate_walk(PHOTOS, mode)
    elapsed = time.perf_counter() - started
    print(f"checksum {digest(track)}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
