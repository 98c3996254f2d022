# Scores batches of chess positions by material, mobility and pressure on the centre, using
# bitboards, and builds a histogram of the evaluations.
import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

POSITIONS = 8192
BATCHES = 44
BUCKETS = 128

ANY_FILE = np.uint64(0xFFFFFFFFFFFFFFFF)
NOT_A_FILE = np.uint64(0xFEFEFEFEFEFEFEFE)
NOT_H_FILE = np.uint64(0x7F7F7F7F7F7F7F7F)
CENTRE = np.uint64(0x00003C3C3C3C0000)

STRAIGHT = ((8, ANY_FILE), (-8, ANY_FILE), (1, NOT_A_FILE), (-1, NOT_H_FILE))
DIAGONAL = ((9, NOT_A_FILE), (7, NOT_H_FILE), (-7, NOT_A_FILE), (-9, NOT_H_FILE))

# Pawn, knight, bishop, rook, queen, king: value, and how sparsely each is scattered.
VALUES = (100, 320, 330, 500, 900, 0)
SPARSITY = (3, 5, 5, 5, 6)


def random_positions(rng):
    """Return bitboards indexed by piece, colour and position."""
    boards = np.zeros((6, 2, POSITIONS), dtype=np.uint64)
    boards[5, 0] = np.uint64(1) << rng.integers(0, 16, POSITIONS, dtype=np.uint64)
    boards[5, 1] = np.uint64(1) << rng.integers(48, 64, POSITIONS, dtype=np.uint64)
    taken = boards[5, 0] | boards[5, 1]
    for piece, sparsity in enumerate(SPARSITY):
        for colour in range(2):
            bits = rng.integers(0, 2**64, (sparsity, POSITIONS), dtype=np.uint64)
            squares = np.bitwise_and.reduce(bits) & ~taken
            if piece == 0:
                squares &= np.uint64(0x00FFFFFFFFFFFF00)
            boards[piece, colour] = squares
            taken |= squares
    return boards


def shift(board, by):
    return board << by if by > 0 else board >> -by


def count(board):
    return jnp.bitwise_count(board).astype(jnp.int32)


def ray_attacks(sliders, empty, step, files):
    passable = empty & files
    for distance in (step, 2 * step):
        sliders = sliders | (passable & shift(sliders, distance))
        passable = passable & shift(passable, distance)
    sliders = sliders | (passable & shift(sliders, 4 * step))
    return shift(sliders, step) & files


def evaluate(pieces):
    pawns, knights, bishops, rooks, queens, kings = pieces
    own = pawns | knights | bishops | rooks | queens | kings
    free = ~own
    empty = free & jnp.flip(free, 0)
    score = sum(value * count(board) for value, board in zip(VALUES[:5], pieces))
    for sliders, directions in ((rooks | queens, STRAIGHT), (bishops | queens, DIAGONAL)):
        for step, files in directions:
            attacks = ray_attacks(sliders, empty, step, files)
            score = score + 4 * count(attacks & free) + 3 * count(attacks & CENTRE)
    return score[0] - score[1]


evaluate_compiled = jax.jit(evaluate)


@jax.jit
def tally(histogram, total, centipawns):
    bucket = jnp.clip(centipawns // 50 + BUCKETS // 2, 0, BUCKETS - 1)
    return histogram.at[bucket].add(1), total + jnp.abs(centipawns).sum(dtype=jnp.int64)


def survey(batches, mode):
    rng = np.random.default_rng(1972)
    histogram = jax.device_put(np.zeros(BUCKETS, dtype=np.int32))
    total = jax.device_put(np.zeros((), dtype=np.int64))
    for _ in range(batches):
        pieces = jax.device_put(tuple(random_positions(rng)))
        if mode == "slow":  # noqa: SIM108
            centipawns = evaluate(pieces)
        else:
            centipawns = evaluate_compiled(pieces)
        histogram, total = tally(histogram, total, centipawns)
    histogram, total = jax.device_get((histogram, total))
    return int(total) + sum(n * n * games for n, games in enumerate(histogram.tolist()))


def main():
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax.config.update("jax_enable_x64", True)
    survey(2, sys.argv[1])

    start = time.perf_counter()
    result = survey(BATCHES, sys.argv[1])
    duration = time.perf_counter() - start
    print(f"checksum {result}")
    print(f"loop_s {duration:.4f}")


if __name__ == "__main__":
    main()
