# Phase diagram of a recurrent integrate-and-fire microcircuit: firing rate, trial-to-trial
# variability and dominant rhythm over a grid of inhibitory gains and thalamic drives.
import argparse
import itertools
import time
import zlib

import cupy as cp
import numpy as np

N_CELLS = 256
N_EXC = 204
FAN_IN = 32
N_TRIALS = 12
BIN_STEPS = 10  # dt = 0.1 ms
N_BINS = 2400
J_EXC = 500  # microvolts
G_INH = (2, 3, 4, 5, 6, 7, 8, 10)
DRIVE = (105, 120, 140, 170, 210)
N_STREAMS = 8

LIF_SRC = r"""
#define N_CELLS 256
#define FAN_IN 32
#define BIN_STEPS 10
#define V_THRESH 20000
#define V_RESET 10000
#define V_FLOOR (-20000)
#define T_REF 20

extern "C" __global__ void __launch_bounds__(N_CELLS)
lif_trials(const int* pre, const int* weight, int* psth, int n_bins, int drive, int seed) {
    __shared__ unsigned char fired[2][N_CELLS];
    const int cell = threadIdx.x, trial = blockIdx.x;
    int src[FAN_IN], w[FAN_IN];
    #pragma unroll
    for (int k = 0; k < FAN_IN; ++k) {
        src[k] = pre[k * N_CELLS + cell];
        w[k] = weight[k * N_CELLS + cell];
    }
    unsigned noise = ((seed * 64u + trial) * N_CELLS + cell + 1u) * 2654435761u;
    int v = (noise >> 8) % V_THRESH, refractory = 0, now = 0;
    fired[0][cell] = 0;
    __syncthreads();

    for (int bin = 0; bin < n_bins; ++bin) {
        int spikes = 0;
        for (int step = 0; step < BIN_STEPS; ++step) {
            int syn = 0;
            #pragma unroll
            for (int k = 0; k < FAN_IN; ++k) syn += w[k] * fired[now][src[k]];
            noise ^= noise << 13;
            noise ^= noise >> 17;
            noise ^= noise << 5;
            if (refractory > 0) {
                --refractory;
            } else {
                v = max(v - v / 200 + syn + drive + (int)(noise >> 22) - 512, V_FLOOR);
            }
            const bool spike = v >= V_THRESH;
            if (spike) {
                v = V_RESET;
                refractory = T_REF;
            }
            now ^= 1;
            fired[now][cell] = spike;
            spikes += __syncthreads_count(spike);
        }
        if (cell == 0) psth[trial * n_bins + bin] = spikes;
    }
}
"""


def wire_circuits(rng, conditions):
    pre = rng.integers(0, N_CELLS, (len(conditions), FAN_IN, N_CELLS), dtype=np.int32)
    gain = np.array([g for g, _ in conditions]).reshape(-1, 1, 1)
    efficacy = rng.integers(J_EXC // 2, 3 * J_EXC // 2, pre.shape)
    weight = np.where(pre < N_EXC, efficacy, -gain * efficacy).astype(np.int32)
    return pre, weight


def simulate(lif, conditions, n_bins, concurrent):
    pre_h, weight_h = wire_circuits(np.random.default_rng(1952), conditions)
    pre, weight = cp.asarray(pre_h), cp.asarray(weight_h)
    psth = cp.empty((len(conditions), N_TRIALS, n_bins), dtype=cp.int32)
    jobs = [
        (pre[c], weight[c], psth[c], np.int32(n_bins), np.int32(drive), np.int32(c))
        for c, (_, drive) in enumerate(conditions)
    ]
    cp.cuda.get_current_stream().synchronize()

    if concurrent:
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(N_STREAMS)]
        for job, stream in zip(jobs, itertools.cycle(streams)):
            with stream:
                lif((N_TRIALS,), (N_CELLS,), job)
        for stream in streams:
            stream.synchronize()
    else:
        for job in jobs:
            lif((N_TRIALS,), (N_CELLS,), job)
        cp.cuda.get_current_stream().synchronize()
    return psth.get()


def describe(psth):
    """Rate in mHz, Fano factor in thousandths and rhythm period in ms of one condition."""
    x = psth[:, psth.shape[1] // 10 :].astype(np.int64)
    counts = x.sum(axis=1)
    total = int(counts.sum())
    rate = total * 1_000_000 // (x.size * N_CELLS)
    spread = N_TRIALS * int((counts**2).sum()) - total**2
    fano = 1000 * spread // max(N_TRIALS * total, 1)
    x -= total // x.size
    lags = range(5, min(65, x.shape[1] // 2))
    autocorr = [int((x[:, lag:] * x[:, :-lag]).sum()) for lag in lags]
    return rate, fano, lags[int(np.argmax(autocorr))]


def main():
    ap = argparse.ArgumentParser()
    ap.add_argument("form", choices=("slow", "fixed"))
    concurrent = ap.parse_args().form == "fixed"
    conditions = list(itertools.product(G_INH, DRIVE))

    cp.cuda.runtime.free(0)
    lif = cp.RawKernel(LIF_SRC, "lif_trials")
    simulate(lif, conditions[:2], 20, concurrent)

    tic = time.perf_counter()
    psth = simulate(lif, conditions, N_BINS, concurrent)
    diagram = np.array([describe(p) for p in psth], dtype=np.int64)
    cp.get_default_memory_pool().free_all_blocks()
    toc = time.perf_counter()

    print("checksum", zlib.crc32(diagram.tobytes(), zlib.crc32(psth.tobytes())))
    print("loop_s", round(toc - tic, 4))


if __name__ == "__main__":
    main()
