# Traces newly filed stories to the agency wire copy that they were rewritten from, by comparing
# MinHash signatures, and tallies how much each outlet borrows.
import sys
import time
import zlib
from collections import Counter

import cupy as cp
import numpy as np

HASHES = 64
ARCHIVE_STORIES = 120_000
STORIES_PER_EDITION = 128
EDITIONS = 96
OUTLETS = 40
MIN_SHARED = 16
ID_BITS = 20

MATCH_SOURCE = r"""
extern "C" __global__ void closest_wire_story(const unsigned* archive, int archived,
                                              const unsigned* filed, int stories,
                                              unsigned* best)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= archived) return;

    unsigned wire[HASHES];
#pragma unroll
    for (int h = 0; h < HASHES; ++h) wire[h] = archive[h * archived + id];

    for (int s = 0; s < stories; ++s) {
        unsigned shared = 0;
#pragma unroll
        for (int h = 0; h < HASHES; ++h) shared += wire[h] == filed[s * HASHES + h];
        if (shared >= MIN_SHARED) atomicMax(&best[s], (shared << ID_BITS) | (unsigned)id);
    }
}
"""


def build_matcher():
    constants = {"HASHES": HASHES, "MIN_SHARED": MIN_SHARED, "ID_BITS": ID_BITS}
    options = tuple(f"-D{name}={value}" for name, value in constants.items())
    return cp.RawKernel(MATCH_SOURCE, "closest_wire_story", options=options)


def next_edition(rng, archive):
    """Each story starts as wire copy and is rewritten to a greater or lesser degree."""
    sources = rng.integers(0, archive.shape[1], STORIES_PER_EDITION)
    signatures = np.ascontiguousarray(archive[:, sources].T)
    rewritten = rng.random(signatures.shape) < rng.random((STORIES_PER_EDITION, 1))
    signatures[rewritten] = rng.integers(0, 2**32, int(rewritten.sum()), dtype=np.uint32)
    return rng.integers(0, OUTLETS, STORIES_PER_EDITION).tolist(), signatures


def find_sources(matcher, wire, signatures):
    archived = wire.shape[1]
    filed = cp.asarray(signatures)
    best = cp.zeros(len(signatures), dtype=cp.uint32)
    blocks = (archived + 127) // 128
    matcher((blocks,), (128,), (wire, np.int32(archived), filed, np.int32(len(filed)), best))
    return [divmod(packed, 1 << ID_BITS) for packed in best.get().tolist()]


def audit(matcher, archived, editions, mode):
    rng = np.random.default_rng(1846)
    archive = rng.integers(0, 2**32, (HASHES, archived), dtype=np.uint32)
    borrowed = Counter()
    pickups = Counter()

    if mode == "fixed":
        wire = cp.asarray(archive)
    for _ in range(editions):
        outlets, signatures = next_edition(rng, archive)
        if mode == "slow":
            wire = cp.asarray(archive)
        for outlet, (shared, source) in zip(outlets, find_sources(matcher, wire, signatures)):
            if shared:
                borrowed[outlet] += shared
                pickups[source] += 1

    report = [f"outlet {outlet:02d}: {total}" for outlet, total in sorted(borrowed.items())]
    report += [f"wire {source:06d}: {uses}" for source, uses in sorted(pickups.items())]
    return "\n".join(report)


def main(argv):
    if len(argv) != 2 or argv[1] not in {"slow", "fixed"}:
        raise SystemExit(f"usage: {argv[0]} slow|fixed")
    matcher = build_matcher()
    audit(matcher, 2000, 1, argv[1])
    cp.cuda.Device().synchronize()

    started = time.perf_counter()
    report = audit(matcher, ARCHIVE_STORIES, EDITIONS, argv[1])
    cp.get_default_memory_pool().free_all_blocks()
    cp.cuda.Device().synchronize()
    took = time.perf_counter() - started
    print(f"checksum {zlib.crc32(report.encode())}")
    print(f"loop_s {took:.4f}")


if __name__ == "__main__":
    main(sys.argv)
