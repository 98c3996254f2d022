# Tracks a floor-cleaning robot in a hall by matching each lidar scan to a map.
# It searches a window of headings and offsets around the last pose.
import argparse
import time

import cupy as cp
import numpy as np

MAP_CELLS = 1024
BEAMS = 360
HEADINGS = 121
HEADING_STEP = np.radians(0.1)
WINDOW = 32
OFFSETS = WINDOW * WINDOW
RANGE_CELLS = 260
SCANS = 160

SOURCE = r"""
extern "C" __global__
void score_poses(const unsigned char* field, int cells, const int* ends, int beams,
                 int window, int* scores)
{
    int offset = blockIdx.x * blockDim.x + threadIdx.x;
    if (offset >= window * window) return;
    int shift = (offset / window - window / 2) * cells + offset % window - window / 2;
    const int* scan = ends + blockIdx.y * beams;
    int sum = 0;
    for (int b = 0; b < beams; ++b)
        sum += field[scan[b] + shift];
    scores[blockIdx.y * window * window + offset] = sum;
}
"""


def build_hall(rng):
    """Return obstacle points and a field that is high near them."""
    points = rng.integers(40, MAP_CELLS - 40, (5000, 2))
    field = np.zeros((MAP_CELLS, MAP_CELLS), dtype=np.uint8)
    for dy in range(-3, 4):
        for dx in range(-3, 4):
            at = points[:, 1] + dy, points[:, 0] + dx
            field[at] = np.maximum(field[at], int(255 * np.exp(-(dx * dx + dy * dy) / 4)))
    return points, field


def true_pose(tick):
    phase = 0.025 * tick
    return 512 + 200 * np.cos(phase), 512 + 160 * np.sin(phase), phase + np.pi / 2


def take_scan(points, pose, rng):
    x, y, heading = pose
    dx, dy = points[:, 0] - x, points[:, 1] - y
    ranges = np.hypot(dx, dy)
    seen = rng.choice(np.flatnonzero(ranges < RANGE_CELLS), BEAMS)
    bearings = np.arctan2(dy[seen], dx[seen]) - heading
    return np.stack([ranges[seen] + rng.normal(0, 0.5, BEAMS), bearings])


class Matcher:
    def __init__(self, field, batched):
        self.batched = batched
        self.field = cp.asarray(field)
        self.turns = cp.asarray((np.arange(HEADINGS) - HEADINGS // 2) * HEADING_STEP)
        self.scores = cp.empty((HEADINGS, OFFSETS), dtype=cp.int32)
        self.kernel = cp.RawKernel(SOURCE, "score_poses")

    def beam_ends(self, scan, pose):
        # The clip keeps every shifted beam end inside the map.
        x, y, heading = pose
        scan = cp.asarray(scan)
        angles = self.turns[:, None] + (scan[1] + heading)
        low, high = WINDOW, MAP_CELLS - WINDOW
        cols = cp.clip(cp.rint(scan[0] * cp.cos(angles) + x), low, high)
        rows = cp.clip(cp.rint(scan[0] * cp.sin(angles) + y), low, high)
        return (rows * MAP_CELLS + cols).astype(cp.int32, order="C")

    def match(self, scan, pose):
        ends = self.beam_ends(scan, pose)
        cells, beams, window = np.int32(MAP_CELLS), np.int32(BEAMS), np.int32(WINDOW)
        blocks = OFFSETS // 256
        if self.batched:
            args = (self.field, cells, ends, beams, window, self.scores)
            self.kernel((blocks, HEADINGS), (256,), args)
        else:
            for h in range(HEADINGS):
                args = (self.field, cells, ends[h], beams, window, self.scores[h])
                self.kernel((blocks, 1), (256,), args)
        scores = self.scores.get()
        turn, offset = divmod(int(scores.argmax()), OFFSETS)
        found = (
            pose[0] + offset % WINDOW - WINDOW // 2,
            pose[1] + offset // WINDOW - WINDOW // 2,
            pose[2] + (turn - HEADINGS // 2) * HEADING_STEP,
        )
        return found, int(scores[turn, offset])


def drive(scans, batched):
    rng = np.random.default_rng(515)
    points, field = build_hall(rng)
    matcher = Matcher(field, batched)
    pose = tuple(float(v) for v in true_pose(0))
    digest = 0
    for tick in range(1, scans + 1):
        scan = take_scan(points, true_pose(tick), rng)
        pose, score = matcher.match(scan, pose)
        digest = (digest * 257 + int(pose[0]) * 1024 + int(pose[1]) + score) % 999_999_937
    return digest


def main():
    cli = argparse.ArgumentParser()
    cli.add_argument("mode", choices=["slow", "fixed"])
    batched = cli.parse_args().mode == "fixed"

    drive(2, batched)
    cp.cuda.Device().synchronize()

    start = time.perf_counter()
    digest = drive(SCANS, batched)
    cp.cuda.Device().synchronize()
    cp.get_default_memory_pool().free_all_blocks()
    elapsed = time.perf_counter() - start
    print(f"checksum {digest}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
