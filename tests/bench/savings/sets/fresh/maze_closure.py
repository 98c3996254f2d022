# Distributes loop misclosures over the station networks of surveyed maze caves by weighted
# least-squares relaxation, and reports the adjusted station positions in millimetres.
import sys
import time
import zlib

import cupy as cp
import numpy as np

GRID = 32
STATIONS = GRID * GRID
N_CAVES = 104
SWEEPS = 12000
N_STREAMS = 8

RELAX_SOURCE = r"""
extern "C" __global__ void __launch_bounds__(1024)
relax(const float* weight, const float* pull, float* adjusted, int sweeps)
{
    const int G = 32, N = G * G;
    __shared__ float pos[2][3][N];
    const int s = threadIdx.x;
    const int east = (s + 1) % N, west = (s + N - 1) % N;
    const int north = (s + G) % N, south = (s + N - G) % N;
    const float we = weight[s], ww = weight[west];
    const float wn = weight[N + s], ws = weight[N + south];
    const float total = we + ww + wn + ws;
    // Station 0 is the entrance and stays put.
    const float gain = (s == 0 || total == 0.0f) ? 0.0f : 0.95f / total;

    float p[3], b[3];
    for (int k = 0; k < 3; ++k) {
        p[k] = 0.0f;
        b[k] = pull[k * N + s];
        pos[0][k][s] = 0.0f;
    }
    __syncthreads();
    for (int it = 0; it < sweeps; ++it) {
        const int cur = it & 1;
        #pragma unroll
        for (int k = 0; k < 3; ++k) {
            const float* q = pos[cur][k];
            const float sum = we * q[east] + ww * q[west] + wn * q[north] + ws * q[south];
            p[k] += gain * (sum + b[k] - total * p[k]);
            pos[cur ^ 1][k][s] = p[k];
        }
        __syncthreads();
    }
    for (int k = 0; k < 3; ++k) adjusted[k * N + s] = p[k];
}
"""


def read_survey_books(n_caves):
    """Tape, compass and clino of the eastward and northward leg at every station."""
    rng = np.random.default_rng(1838)
    shape = (n_caves, 2, GRID, GRID)
    tape = rng.normal(8.0, 0.4, shape)
    compass = rng.normal(0.0, 3.0, shape)
    compass[:, 0] += 90.0
    clino = rng.normal(-1.0, 2.0, shape)
    is_open = rng.random(shape) < 0.8
    is_open[:, 0, :, -1] = False
    is_open[:, 1, -1, :] = False
    is_open[:, :, 0, 0] = True
    return tape, np.radians(compass), np.radians(clino), is_open


def normal_equations(tape, compass, clino, is_open):
    weight = is_open / tape
    plan = tape * np.cos(clino)
    leg = np.stack([plan * np.sin(compass), plan * np.cos(compass), tape * np.sin(clino)], axis=2)
    leg *= weight[:, :, None]
    arriving = np.roll(leg[:, 0], 1, axis=3) + np.roll(leg[:, 1], 1, axis=2)
    pull = arriving - leg[:, 0] - leg[:, 1]
    return weight.astype(np.float32, order="C"), pull.astype(np.float32, order="C")


def adjust(kernel, n_caves, sweeps, mode):
    weight, pull = normal_equations(*read_survey_books(n_caves))
    d_weight = cp.asarray(weight)
    d_pull = cp.asarray(pull)
    d_adjusted = cp.empty((n_caves, 3, STATIONS), dtype=cp.float32)
    jobs = [(d_weight[c], d_pull[c], d_adjusted[c], np.int32(sweeps)) for c in range(n_caves)]

    if mode == "slow":
        for job in jobs:
            kernel((1,), (STATIONS,), job)
    else:
        uploaded = cp.cuda.get_current_stream().record()
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(N_STREAMS)]
        for stream in streams:
            stream.wait_event(uploaded)
        for c, job in enumerate(jobs):
            with streams[c % N_STREAMS]:
                kernel((1,), (STATIONS,), job)
    cp.cuda.Device().synchronize()

    return np.rint(d_adjusted.get() * 1000.0).astype(np.int32)


def main():
    mode = sys.argv[1] if len(sys.argv) == 2 else None
    if mode not in ("slow", "fixed"):
        sys.exit("usage: maze_closure.py slow|fixed")

    kernel = cp.RawKernel(RELAX_SOURCE, "relax")
    adjust(kernel, 1, 10, mode)

    started = time.perf_counter()
    millimetres = adjust(kernel, N_CAVES, SWEEPS, mode)
    checksum = zlib.crc32(millimetres.tobytes())
    cp.get_default_memory_pool().free_all_blocks()
    finished = time.perf_counter()

    print(f"checksum {checksum}")
    print(f"loop_s {finished - started:.4f}")


if __name__ == "__main__":
    main()
