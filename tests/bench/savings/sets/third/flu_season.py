# Agent-based SEIRS model of one influenza season in a region of eight million people,
# with contact restrictions that switch on and off with the number of infectious cases.
import sys
import time

import cupy as cp
import numpy as np

POPULATION = 1 << 23
SEASON_DAYS = 240
CONTACTS = 12
BETA_OPEN = 420
BETA_RESTRICTED = 230
RESTRICT_ABOVE = POPULATION // 60
RELAX_BELOW = POPULATION // 250
THREADS = 256

SOURCE = r"""
#define SUSCEPTIBLE 0
#define EXPOSED 1
#define INFECTIOUS 2
#define RECOVERED 3

__device__ unsigned mix(unsigned x) {
    x ^= x >> 16;
    x *= 0x7feb352du;
    x ^= x >> 15;
    x *= 0x846ca68bu;
    return x ^ (x >> 16);
}

extern "C" __global__ void seed_cases(unsigned char* stage, unsigned char* left, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    bool imported = mix(i + 77u) % 4000u == 0;
    stage[i] = imported ? INFECTIOUS : SUSCEPTIBLE;
    left[i] = imported ? 5 : 0;
}

extern "C" __global__ void shed(const unsigned char* stage, const unsigned char* left,
                                unsigned char* load, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    load[i] = stage[i] == INFECTIOUS ? 2 + left[i] : 0;
}

extern "C" __global__ void mingle(const unsigned char* load, int* dose, int n, int contacts,
                                  int day) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int total = 0;
    for (int k = 0; k < 4; ++k) {
        int relative = (i & ~3) + k;
        if (relative != i && relative < n) total += 2 * load[relative];
    }
    unsigned key = mix(i ^ mix(day + 1u));
    for (int k = 0; k < contacts; ++k) {
        total += load[__umulhi(mix(key + k * 0x9e3779b9u), (unsigned)n)];
    }
    dose[i] = total;
}

extern "C" __global__ void progress(unsigned char* stage, unsigned char* left, const int* dose,
                                    int* tally, int n, int beta, int day) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool new_case = false, infectious = false;
    if (i < n) {
        unsigned r = mix(mix(i + 0x51ed27u) + day * 0x85ebca6bu);
        int s = stage[i], t = left[i];
        if (s == SUSCEPTIBLE) {
            new_case = (int)(r & 0xffffu) < dose[i] * beta;
            if (new_case) {
                s = EXPOSED;
                t = 1 + (r >> 16) % 3;
            }
        } else if (--t == 0) {
            s = (s + 1) & 3;
            if (s == INFECTIOUS) t = 3 + (r >> 16) % 4;
            if (s == RECOVERED) t = 90 + (r >> 16) % 120;
        }
        stage[i] = s;
        left[i] = t;
        infectious = s == INFECTIOUS;
    }
    int incidence = __syncthreads_count(new_case);
    int prevalence = __syncthreads_count(infectious);
    if (threadIdx.x == 0) {
        if (incidence) atomicAdd(tally + 2 * day, incidence);
        if (prevalence) atomicAdd(tally + 2 * day + 1, prevalence);
    }
}
"""


class Outbreak:
    def __init__(self, module, people, days):
        names = ("seed_cases", "shed", "mingle", "progress")
        self.kernels = {name: module.get_function(name) for name in names}
        self.people = people
        self.stage = cp.empty(people, dtype=cp.uint8)
        self.left = cp.empty(people, dtype=cp.uint8)
        self.tally = cp.zeros((days, 2), dtype=cp.int32)
        self.launch("seed_cases", self.stage, self.left, people)

    def launch(self, name, *args):
        args = tuple(np.int32(a) if isinstance(a, int) else a for a in args)
        blocks = (self.people + THREADS - 1) // THREADS
        self.kernels[name]((blocks,), (THREADS,), args)

    def advance(self, day, beta):
        n = self.people
        load = cp.empty(n, dtype=cp.uint8)
        dose = cp.empty(n, dtype=cp.int32)
        self.launch("shed", self.stage, self.left, load, n)
        self.launch("mingle", load, dose, n, CONTACTS, day)
        self.launch("progress", self.stage, self.left, dose, self.tally, n, beta, day)
        incidence, prevalence = self.tally[day].get()
        return int(incidence), int(prevalence)


def run_season(module, people, days, trim_memory):
    outbreak = Outbreak(module, people, days)
    restricted = False
    curve = []
    for day in range(days):
        beta = BETA_RESTRICTED if restricted else BETA_OPEN
        incidence, prevalence = outbreak.advance(day, beta)
        if prevalence > RESTRICT_ABOVE:
            restricted = True
        elif prevalence < RELAX_BELOW:
            restricted = False
        curve.append((incidence, prevalence, int(restricted)))
        if trim_memory:
            cp.get_default_memory_pool().free_all_blocks()
    return curve


def digest(curve):
    value = 0
    for record in curve:
        for number in record:
            value = (value * 1000003 + number) % (2**61 - 1)
    return value


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit("usage: flu_season.py slow|fixed")
    cp.cuda.runtime.free(0)
    module = cp.RawModule(code=SOURCE)
    run_season(module, 1 << 16, 2, False)
    cp.cuda.Device().synchronize()

    t0 = time.perf_counter()
    curve = run_season(module, POPULATION, SEASON_DAYS, sys.argv[1] == "slow")
    cp.get_default_memory_pool().free_all_blocks()
    cp.cuda.Device().synchronize()
    seconds = time.perf_counter() - t0

    print("checksum", digest(curve))
    print(f"loop_s {seconds:.4f}")


if __name__ == "__main__":
    main()
