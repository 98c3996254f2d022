# Guesses the language of short messages from hashed letter n-grams.
# Unsure messages go to a queue for people to read.
import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

HASH_BITS = 20
LANGUAGES = 32
MESSAGES = 2048
LENGTH = 160
BATCHES = 84
ORDERS = (2, 3, 4)
MIN_LEAD = 250


def load_weights():
    """One row of int8 weights for each hash bucket."""
    words = np.random.PCG64(63).random_raw((1 << HASH_BITS) * LANGUAGES // 8)
    return words.view(np.int8).reshape(1 << HASH_BITS, LANGUAGES)


def inbox(batches):
    rng = np.random.default_rng(7)
    for _ in range(batches):
        raw = np.frombuffer(rng.bytes(MESSAGES * LENGTH), dtype=np.uint8)
        text = (raw & 63).reshape(MESSAGES, LENGTH) + np.uint8(64)
        lengths = rng.integers(20, LENGTH + 1, MESSAGES, dtype=np.int32)
        yield text, lengths


def fold_case(text):
    capital = (text >= ord("A")) & (text <= ord("Z"))
    return jnp.where(capital, text + 32, text).astype(jnp.uint32)


def buckets(letters, order):
    span = LENGTH - order + 1
    h = jnp.full((letters.shape[0], span), order, dtype=jnp.uint32)
    for k in range(order):
        h = (h ^ letters[:, k : k + span]) * np.uint32(16777619)
    h = h * np.uint32(2654435761)
    return (h >> (32 - HASH_BITS)).astype(jnp.int32)


@jax.jit
def identify(weights, text, lengths):
    letters = fold_case(text)
    scores = jnp.zeros((text.shape[0], LANGUAGES), dtype=jnp.int32)
    for order in ORDERS:
        rows = buckets(letters, order)
        inside = jnp.arange(rows.shape[1]) + order <= lengths[:, None]
        votes = weights[rows].astype(jnp.int32)
        scores += jnp.where(inside[:, :, None], votes, 0).sum(axis=1)
    best = scores.argmax(axis=1)
    others = jnp.where(jnp.arange(LANGUAGES) == best[:, None], -(1 << 30), scores)
    lead = scores.max(axis=1) - others.max(axis=1)
    return jnp.where(lead >= MIN_LEAD, best, LANGUAGES)


def route(batches, mode):
    weights = load_weights()
    if mode == "fixed":
        resident = jax.device_put(weights)
    # The last queue holds the unsure messages.
    queues = np.zeros(LANGUAGES + 1, dtype=np.int64)
    for text, lengths in inbox(batches):
        if mode == "slow":
            choice = identify(weights, text, lengths)
        else:
            choice = identify(resident, text, lengths)
        queues += np.bincount(np.asarray(choice), minlength=LANGUAGES + 1)
    return queues


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit("usage: language_router.py slow|fixed")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    mode = sys.argv[1]
    route(2, mode)

    started = time.perf_counter()
    queues = route(BATCHES, mode)
    total = sum((q + 1) ** 2 * int(n) for q, n in enumerate(queues))
    took = time.perf_counter() - started
    print(f"checksum {total}")
    print(f"loop_s {took:.4f}")


if __name__ == "__main__":
    main()
