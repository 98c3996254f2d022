"""Calibrates a detector's frames with CuPy: upload, correct, download."""

import numpy as np
from truth import SMOKE, Steps, report, size

if SMOKE:
    xp, empty_pinned = np, np.empty
else:
    import cupy as xp
    from cupyx import empty_pinned

FRAMES, SHAPE = size((350, (4096, 8192)), (5, (8, 8)))

ring = [empty_pinned(SHAPE, np.float32) for _ in range(3)]
for seed, frame in enumerate(ring):
    np.random.default_rng(seed).random(dtype=np.float32, out=frame)
corrected = empty_pinned(SHAPE, np.float32)
dark = xp.full(SHAPE, 0.05, np.float32)
gain = xp.full(SHAPE, 1.2, np.float32)
pixels = xp.empty(SHAPE, np.float32)

steps = Steps("frame")
for index in range(FRAMES):
    steps.begin()
    frame = ring[index % len(ring)]
    if SMOKE:
        pixels[:] = frame
    else:
        pixels.set(frame)
    pixels -= dark
    pixels *= gain
    if SMOKE:
        corrected[:] = pixels
    else:
        pixels.get(out=corrected)

# 128 MiB each way take 5 ms or more; the two kernels take 0.3 ms.
report(steps, bounds=["transfers"])
