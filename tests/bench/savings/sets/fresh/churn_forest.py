# Scores subscribers for churn with a boosted forest of symmetric trees.
# It counts the subscribers in each risk band for each sales region.
import argparse
import os
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

TREES = 300
DEPTH = 6
COLUMNS = 96
SUBSCRIBERS = 32768
REGIONS = 14
BAND_EDGES = np.array([-9000, -5000, -2000, 0, 2000, 5000, 9000], dtype=np.int32)


class Forest(NamedTuple):
    column: jax.Array
    cut: jax.Array
    leaf: jax.Array


def load_forest(rng):
    # All nodes on one level of a tree share a split.
    column = rng.integers(0, COLUMNS, (TREES, DEPTH), dtype=np.int32)
    cut = rng.integers(32, 224, (TREES, DEPTH), dtype=np.uint8)
    leaf = rng.integers(-500, 501, (TREES, 1 << DEPTH), dtype=np.int32)
    return jax.device_put(Forest(column, cut, leaf))


def load_region(rng):
    # Features come binned to one byte, column by column.
    table = np.frombuffer(rng.bytes(COLUMNS * SUBSCRIBERS), dtype=np.uint8)
    prior = rng.integers(-800, 801, SUBSCRIBERS, dtype=np.int32)
    return jax.device_put((table.reshape(COLUMNS, SUBSCRIBERS), prior))


def tree_output(forest, table, t):
    went_right = table[forest.column[t]] > forest.cut[t][:, None]
    bits = went_right.astype(jnp.int32) << jnp.arange(DEPTH)[:, None]
    return forest.leaf[t, bits.sum(axis=0)]


@jax.jit
def add_tree(score, forest, table, t):
    return score + tree_output(forest, table, t)


@jax.jit
def add_forest(score, forest, table):
    outputs = jax.vmap(tree_output, in_axes=(None, None, 0))(forest, table, jnp.arange(TREES))
    return score + outputs.sum(axis=0)


def band_counts(score):
    bands = np.searchsorted(BAND_EDGES, score)
    return np.bincount(bands, minlength=len(BAND_EDGES) + 1)


def churn_report(regions, mode):
    rng = np.random.default_rng(2024)
    forest = load_forest(rng)
    report = []
    for _ in range(regions):
        table, score = load_region(rng)
        if mode == "slow":
            for t in range(TREES):
                score = add_tree(score, forest, table, t)
        else:
            score = add_forest(score, forest, table)
        report.append(band_counts(np.asarray(score)))
    return np.stack(report)


def main():
    ap = argparse.ArgumentParser()
    ap.add_argument("mode", choices=["slow", "fixed"])
    mode = ap.parse_args().mode
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    churn_report(1, mode)

    t_start = time.perf_counter()
    report = churn_report(REGIONS, mode).ravel()
    checksum = int((report * np.arange(1, report.size + 1) ** 2).sum())
    t_stop = time.perf_counter()
    print("checksum", checksum)
    print("loop_s", "%.4f" % (t_stop - t_start))


if __name__ == "__main__":
    main()
