"""Integrates a short vibrating string with Numba's kernels and a fourth-order splitting."""

import os

import numpy as np
from truth import SMOKE, Steps, report, size

np.row_stack = np.vstack  # NumPy 2.5 dropped this name, which numba-cuda 0.30 compiles with
os.environ["NUMBA_ENABLE_CUDASIM"] = str(int(SMOKE))
from numba import cuda  # noqa: E402

STEPS, BLOCKS, THREADS = size((3000, 8, 128), (4, 1, 4))
THETA = 1 / (2 - 2 ** (1 / 3))


@cuda.jit
def drift(height, speed, dt):
    i = cuda.grid(1)
    if i < height.size:
        height[i] += dt * speed[i]


@cuda.jit
def kick(height, speed, dt):
    i = cuda.grid(1)
    if 0 < i < height.size - 1:
        speed[i] += dt * (height[i - 1] - 2 * height[i] + height[i + 1])


height = cuda.to_device(np.sin(np.linspace(0, np.pi, BLOCKS * THREADS)))
speed = cuda.to_device(np.zeros(BLOCKS * THREADS))
snapshots = []
steps = Steps("time step")
for step in range(1, STEPS + 1):
    steps.begin()
    drift[BLOCKS, THREADS](height, speed, 0.05 * THETA)
    kick[BLOCKS, THREADS](height, speed, 0.1 * THETA)
    drift[BLOCKS, THREADS](height, speed, 0.05 * (1 - THETA))
    kick[BLOCKS, THREADS](height, speed, 0.1 * (1 - 2 * THETA))
    drift[BLOCKS, THREADS](height, speed, 0.05 * (1 - THETA))
    kick[BLOCKS, THREADS](height, speed, 0.1 * THETA)
    drift[BLOCKS, THREADS](height, speed, 0.05 * THETA)
    if step % size(250, 2) == 0:
        snapshots.append(height.copy_to_host())

# Each kernel runs for under 2 microseconds, and Numba takes tens of them to dispatch it.
report(steps, bounds=["launching"])
