# Learns to send helpdesk tickets to the right queue with a margin perceptron.
# The words are hashed, and all weights are integers.
import os
import sys
import time

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

BUCKETS = 1 << 15
QUEUES = 32
MAX_WORDS = 32
BATCH = 256
TRAIN_BATCHES = 128
HELD_OUT = 8192
EPOCHS = 6
MARGIN = 12


def write_tickets(rng, jargon, count):
    """Most words are common. A few belong to the queue."""
    queue = rng.integers(0, QUEUES, count, dtype=np.int32)
    shape = (count, MAX_WORDS)
    common = rng.integers(0, BUCKETS, shape, dtype=np.int32)
    special = jargon[queue[:, None], rng.integers(0, jargon.shape[1], shape)]
    words = np.where(rng.random(shape, dtype=np.float32) < 0.25, special, common)
    length = rng.integers(8, MAX_WORDS + 1, count, dtype=np.int32)
    return jax.device_put((words, length, queue))


def word_mask(length):
    return (jnp.arange(MAX_WORDS) < length[:, None]).astype(jnp.int32)


def queue_scores(weights, words, mask):
    return (weights[words] * mask[:, :, None]).sum(axis=1)


def update(state, words, length, queue):
    weights, mistakes = state
    mask = word_mask(length)
    scores = queue_scores(weights, words, mask)
    truth = jax.nn.one_hot(queue, QUEUES, dtype=jnp.int32)
    # The right queue must win by the margin.
    guess = jnp.argmax(scores - MARGIN * truth, axis=1)
    change = truth - jax.nn.one_hot(guess, QUEUES, dtype=jnp.int32)
    weights = weights.at[words].add(mask[:, :, None] * change[:, None, :])
    return weights, mistakes + (guess != queue).sum()


def update_from(state, tickets, first):
    batch = [lax.dynamic_slice_in_dim(column, first, BATCH) for column in tickets]
    return update(state, *batch)


learn = jax.jit(update, donate_argnums=0)
learn_from = jax.jit(update_from, donate_argnums=0)


@jax.jit
def count_correct(weights, tickets):
    words, length, queue = tickets
    guess = jnp.argmax(queue_scores(weights, words, word_mask(length)), axis=1)
    return (guess == queue).sum()


def train(epochs, batches, form):
    rng = np.random.default_rng(64)
    jargon = rng.integers(0, BUCKETS, (QUEUES, 120), dtype=np.int32)
    tickets = write_tickets(rng, jargon, TRAIN_BATCHES * BATCH)
    held_out = write_tickets(rng, jargon, HELD_OUT)
    state = jnp.zeros((BUCKETS, QUEUES), jnp.int32), jnp.zeros((), jnp.int32)

    history = []
    for _ in range(epochs):
        for first in (rng.permutation(batches) * BATCH).tolist():
            if form == "slow":
                words = lax.dynamic_slice_in_dim(tickets[0], first, BATCH)
                length = lax.dynamic_slice_in_dim(tickets[1], first, BATCH)
                queue = lax.dynamic_slice_in_dim(tickets[2], first, BATCH)
                state = learn(state, words, length, queue)
            else:
                state = learn_from(state, tickets, first)
        history.append(int(count_correct(state[0], held_out)))
    weights, mistakes = jax.device_get(state)
    return history, int(mistakes), int(np.abs(weights).sum())


def main():
    form = sys.argv[1] if len(sys.argv) == 2 else ""
    if form not in ("slow", "fixed"):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")

    train(1, 3, form)

    clock = time.perf_counter()
    history, mistakes, weight_mass = train(EPOCHS, TRAIN_BATCHES, form)
    clock = time.perf_counter() - clock

    checksum = weight_mass + 7 * mistakes + sum(n * (e + 1) for e, n in enumerate(history))
    print(f"checksum {checksum}")
    print(f"loop_s {clock:.4f}")


if __name__ == "__main__":
    main()
