# Ligand-based virtual screen: for each target, finds the catalogue compounds whose 1024-bit
# fingerprints are closest (Tanimoto) to a known active, and picks a diverse set to purchase.
import argparse
import time

import cupy as cp
import numpy as np

FP_WORDS = 16
CATALOGUE_SIZE = 500_000
SCAFFOLDS = 4000
TARGETS = 44
ACTIVES = 320
HIT_CUTOFF = 3500  # Tanimoto, in units of 1/10000
PER_ACTIVE = 2
PLATE_WELLS = 384

NEAREST_ACTIVE_SRC = r"""
extern "C" __global__ void nearest_active(const unsigned long long* catalogue, int n,
                                          const unsigned long long* actives, int m,
                                          int* similarity, int* nearest)
{
    __shared__ unsigned long long ref[320 * 16];
    __shared__ int ref_bits[320];
    for (int k = threadIdx.x; k < m * 16; k += blockDim.x) ref[k] = actives[k];
    __syncthreads();
    for (int a = threadIdx.x; a < m; a += blockDim.x) {
        int bits = 0;
        for (int w = 0; w < 16; ++w) bits += __popcll(ref[a * 16 + w]);
        ref_bits[a] = bits;
    }
    __syncthreads();

    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned long long fp[16];
    int own = 0;
    #pragma unroll
    for (int w = 0; w < 16; ++w) {
        fp[w] = catalogue[(long long)i * 16 + w];
        own += __popcll(fp[w]);
    }
    int best_common = 0, best_either = 1, best = 0;
    for (int a = 0; a < m; ++a) {
        int common = 0;
        #pragma unroll
        for (int w = 0; w < 16; ++w) common += __popcll(fp[w] & ref[a * 16 + w]);
        int either = own + ref_bits[a] - common;
        if (common * best_either > best_common * either) {
            best_common = common;
            best_either = either;
            best = a;
        }
    }
    similarity[i] = 10000 * best_common / best_either;
    nearest[i] = best;
}
"""


def sparse_bits(rng, rows, halvings):
    """Random fingerprints with each bit set with probability 2**-halvings."""
    bits = rng.bit_generator.random_raw((rows, FP_WORDS))
    for _ in range(halvings - 1):
        bits &= rng.bit_generator.random_raw((rows, FP_WORDS))
    return bits


def build_inputs(seed):
    rng = np.random.default_rng(seed)
    cores = sparse_bits(rng, SCAFFOLDS, 3)
    side_chains = sparse_bits(rng, 30_000, 4)

    def decorate(core_ids):
        return cores[core_ids] | side_chains[rng.integers(len(side_chains), size=len(core_ids))]

    catalogue = decorate(rng.integers(SCAFFOLDS, size=CATALOGUE_SIZE))
    weight = rng.normal(390, 70, CATALOGUE_SIZE).astype(np.int32)
    panel = []
    for _ in range(TARGETS):
        series = rng.choice(SCAFFOLDS, 24, replace=False)
        panel.append(decorate(rng.choice(series, ACTIVES)))
    return catalogue, weight, panel


def search(kernel, d_catalogue, actives):
    """Return the compound ids above the cutoff, their similarity and their nearest active."""
    n = d_catalogue.shape[0]
    d_actives = cp.asarray(actives)
    similarity = cp.empty(n, dtype=cp.int32)
    nearest = cp.empty(n, dtype=cp.int32)
    args = (d_catalogue, np.int32(n), d_actives, np.int32(len(actives)), similarity, nearest)
    kernel(((n + 255) // 256,), (256,), args)
    hits = cp.flatnonzero(similarity >= HIT_CUTOFF)
    return hits.get(), similarity[hits].get(), nearest[hits].get()


def fill_plate(hits, similarity, nearest, weight):
    """Best hits first, under 500 Da, and only a few analogues of any one active."""
    light = weight[hits] < 500
    hits, similarity, nearest = hits[light], similarity[light], nearest[light]
    order = np.argsort(-similarity, kind="stable")
    taken = [0] * ACTIVES
    plate = []
    for compound, score, active in zip(
        hits[order].tolist(), similarity[order].tolist(), nearest[order].tolist()
    ):
        if taken[active] < PER_ACTIVE:
            taken[active] += 1
            plate.append((compound, score))
            if len(plate) == PLATE_WELLS:
                break
    return plate


def screen_panel(kernel, catalogue, weight, panel, mode):
    plates = []
    if mode == "fixed":
        d_catalogue = cp.asarray(catalogue)
    for actives in panel:
        if mode == "slow":
            d_catalogue = cp.asarray(catalogue)
        hits, similarity, nearest = search(kernel, d_catalogue, actives)
        plates.append(fill_plate(hits, similarity, nearest, weight))
    return plates


def main():
    parser = argparse.ArgumentParser(description="Similarity screen of a vendor catalogue")
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode

    catalogue, weight, panel = build_inputs(seed=20)
    kernel = cp.RawKernel(NEAREST_ACTIVE_SRC, "nearest_active")
    search(kernel, cp.asarray(catalogue), panel[0])

    t0 = time.perf_counter()
    plates = screen_panel(kernel, catalogue, weight, panel, mode)
    cp.cuda.Device().synchronize()
    cp.get_default_memory_pool().free_all_blocks()
    seconds = time.perf_counter() - t0

    digest = 0
    for plate in plates:
        for compound, score in plate:
            digest = (digest * 1_000_003 + compound * 10_007 + score) % (2**61 - 1)
    print(f"{sum(map(len, plates))} compounds ordered for {len(plates)} targets")
    print(f"checksum {digest}")
    print(f"loop_s {seconds:.4f}")


if __name__ == "__main__":
    main()
