# Measures tree canopy depth along an orchard row with a stereo camera on a tractor.
# Block matching gives the disparity, and the disparity sets the spray dose.
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F

HEIGHT, WIDTH = 540, 960
LEVELS = 64
WINDOW = 7
ADVANCE = 48
FRAMES = 84
NOZZLES = 6
CANOPY_FROM = 20

device = torch.device("cuda")


def plant_row(frames):
    """Return the texture and the true disparity of the whole row."""
    rng = np.random.default_rng(2203)
    length = WIDTH + LEVELS + frames * ADVANCE
    texture = rng.integers(0, 256, (HEIGHT, length), dtype=np.uint8)
    depth = np.full((HEIGHT, length), 6, dtype=np.uint8)
    for trunk in range(150, length - 150, 260):
        for _ in range(14):
            y = int(rng.integers(20, HEIGHT - 160))
            x = trunk + int(rng.integers(-130, 30))
            depth[y : y + 120, x : x + 100] = rng.integers(CANOPY_FROM, LEVELS - 4)
    return torch.from_numpy(texture).to(device), torch.from_numpy(depth).to(device)


def capture(texture, depth, frame):
    first = LEVELS + frame * ADVANCE
    columns = torch.arange(first, first + WIDTH, device=device)
    source = columns - depth[:, first : first + WIDTH].long()
    left = texture.gather(1, source).float()
    right = texture[:, first : first + WIDTH].float()
    return left, right


def matching_cost(left, right):
    # Plane k holds the right image moved by LEVELS - 1 - k pixels.
    padded = F.pad(right, (LEVELS - 1, 0))
    shifted = padded.unfold(1, WIDTH, 1).permute(1, 0, 2).contiguous()
    cost = (shifted - left).abs().clamp(max=60)
    half = WINDOW // 2
    rows = F.avg_pool2d(cost, (1, WINDOW), 1, (0, half), divisor_override=1)
    return F.avg_pool2d(rows, (WINDOW, 1), 1, (half, 0), divisor_override=1)


def disparity_map(left, right):
    volume = matching_cost(left, right)
    best, plane = volume.min(dim=0)
    # A good match costs far less than the average one.
    trusted = best * (2 * LEVELS) < volume.sum(dim=0)
    return (LEVELS - 1 - plane) * trusted


def canopy_per_nozzle(disparity):
    canopy = disparity * (disparity >= CANOPY_FROM)
    return canopy.reshape(NOZZLES, -1).sum(dim=1).tolist()


def spray_row(frames, trim_memory):
    texture, depth = plant_row(frames)
    valves = [0] * NOZZLES
    used = [0] * NOZZLES
    for frame in range(frames):
        left, right = capture(texture, depth, frame)
        canopy = canopy_per_nozzle(disparity_map(left, right))
        for n, amount in enumerate(canopy):
            # The valves open and close slowly.
            valves[n] = (3 * valves[n] + amount // 64) // 4
            used[n] += valves[n]
        del left, right
        if trim_memory:
            torch.cuda.empty_cache()
    return used


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    trim_memory = sys.argv[1] == "slow"

    spray_row(2, trim_memory)
    torch.cuda.synchronize()

    began = time.perf_counter()
    used = spray_row(FRAMES, trim_memory)
    torch.cuda.synchronize()
    took = time.perf_counter() - began

    print(f"checksum {sum(dose * (n + 3) for n, dose in enumerate(used))}")
    print(f"loop_s {took:.4f}")


if __name__ == "__main__":
    main()
