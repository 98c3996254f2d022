# Breeds a horse population for a polygenic performance trait and records, for each generation,
# the merit, homozygosity and recessive-disease status of the leading stallions.
import argparse
import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

HORSES = 65536
LOCI = 256
SIRES = 512
LEADERS = 16
GENERATIONS = 110
DISEASE_LOCI = [11, 87, 140, 203]


class Herd(NamedTuple):
    # Bit 0 is the allele from the sire and bit 1 that from the dam. Stallions come first.
    genes: jax.Array
    merit: jax.Array
    sires: jax.Array


def scramble(x):
    x = (x ^ (x >> 16)) * np.uint32(0x7FEB352D)
    x = (x ^ (x >> 15)) * np.uint32(0x846CA68B)
    return x ^ (x >> 16)


def draws(salt, *shape):
    counter = jnp.arange(int(np.prod(shape)), dtype=jnp.uint32).reshape(shape)
    return scramble(counter + scramble(salt))


def appraise(genes, effects, salt):
    dosage = ((genes & 1) + (genes >> 1)).astype(jnp.int32)
    upbringing = (draws(salt, HORSES) % 1200).astype(jnp.int32)
    merit = (dosage * effects).sum(axis=1) + upbringing
    ranking = jnp.argsort(-merit[: HORSES // 2], stable=True)
    return Herd(genes, merit, ranking[:SIRES])


@jax.jit
def found_herd(effects, salt):
    genes = (draws(salt, HORSES, LOCI) & 3).astype(jnp.uint8)
    return appraise(genes, effects, salt + 1)


@jax.jit
def foal_crop(herd, effects, salt):
    sire = herd.sires[draws(salt, HORSES) % SIRES]
    dam = HORSES // 2 + draws(salt + 1, HORSES) % (HORSES // 2)
    meiosis = draws(salt + 2, HORSES, LOCI)
    paternal = (herd.genes[sire] >> (meiosis & 1).astype(jnp.uint8)) & 1
    maternal = (herd.genes[dam] >> ((meiosis >> 1) & 1).astype(jnp.uint8)) & 1
    mutation = ((meiosis >> 8) % 4096 == 0).astype(jnp.uint8)
    return appraise((paternal ^ mutation) | (maternal << 1), effects, salt + 3)


@jax.jit
def leading_sires(herd):
    leaders = herd.sires[:LEADERS]
    return leaders, herd.merit[leaders]


@jax.jit
def genotypes_of(genes, horses):
    return genes[horses]


def stud_book_entry(herd, mode):
    leaders, merit = jax.device_get(leading_sires(herd))
    if mode == "slow":
        typed = np.asarray(herd.genes)[leaders]
    else:
        typed = np.asarray(genotypes_of(herd.genes, leaders))
    homozygous = np.count_nonzero((typed == 0) | (typed == 3))
    carriers = np.count_nonzero(typed[:, DISEASE_LOCI].any(axis=1))
    return int(leaders[0]), int(merit.sum()), int(homozygous), int(carriers)


def breed(generations, mode):
    rng = np.random.default_rng(1791)
    effects = jax.device_put(rng.integers(-20, 21, LOCI, dtype=np.int32))
    herd = found_herd(effects, np.uint32(7))
    book = []
    for generation in range(1, generations + 1):
        herd = foal_crop(herd, effects, np.uint32(16 * generation))
        book.append(stud_book_entry(herd, mode))
    return book


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode

    breed(2, mode)

    start = time.perf_counter()
    book = breed(GENERATIONS, mode)
    stop = time.perf_counter()

    checksum = 0
    for entry in book:
        for figure in entry:
            checksum = (checksum * 10007 + figure) % 999_999_999_989
    print("checksum", checksum)
    print(f"loop_s {stop - start:.4f}")


if __name__ == "__main__":
    main()
