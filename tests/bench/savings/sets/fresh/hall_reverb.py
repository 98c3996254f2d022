# Runs a drum track through a fixed-point reverb built from sixteen feedback delay lines.
# Measures the level of the wet signal in each second.
import sys
import time

import numpy as np
import torch

SR = 48000
BLOCK = 480
SECONDS = 42
RING = 8192
DECAY_S = 1.8
# Every delay is longer than a block, so a block never reads its own output.
DELAYS = [
    601,
    733,
    877,
    1009,
    1187,
    1361,
    1543,
    1759,
    1993,
    2237,
    2503,
    2791,
    3109,
    3457,
    3833,
    4231,
]
cuda = torch.device("cuda")


def drum_track(seconds):
    rng = np.random.default_rng(12)
    t = np.arange(SR // 4) / SR
    kick = np.sin(2 * np.pi * 55 * t) * np.exp(-18 * t)
    snare = rng.uniform(-1, 1, t.size) * np.exp(-30 * t)
    hat = np.diff(rng.uniform(-0.3, 0.3, t.size + 1)) * np.exp(-90 * t)
    kit = (20000 * np.stack([kick, hat, snare, hat * 0])).astype(np.int64)
    pattern = rng.choice(4, size=4 * seconds, p=[0.3, 0.35, 0.2, 0.15])
    return kit[pattern].ravel()


class Hall:
    def __init__(self, dry):
        delays = np.array(DELAYS)[:, None]
        gains = 32768 * 10 ** (-3 * delays / (SR * DECAY_S))
        self.dry = torch.from_numpy(dry).to(cuda)
        self.wet = torch.zeros_like(self.dry)
        self.delays = torch.from_numpy(delays).to(cuda)
        self.gains = torch.from_numpy(gains.astype(np.int64)).to(cuda)
        self.lines = torch.zeros(len(DELAYS), RING, dtype=torch.int64, device=cuda)
        self.now = torch.arange(BLOCK, device=cuda)

    def block(self):
        where = (self.now - self.delays) & (RING - 1)
        taps = (self.lines.gather(1, where) * self.gains) >> 15
        total = taps.sum(dim=0)
        # A Householder reflection mixes the lines without adding energy.
        mixed = taps - (total >> 3)
        mixed += self.dry.index_select(0, self.now)
        self.lines.index_copy_(1, self.now & (RING - 1), mixed)
        self.wet.index_copy_(0, self.now, total >> 4)
        self.now += BLOCK

    def play(self, blocks):
        for _ in range(blocks):
            self.block()

    def play_recorded(self, blocks):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self.block()
        for _ in range(blocks):
            graph.replay()
        torch.cuda.synchronize()

    def meter(self):
        by_second = self.wet.view(-1, SR)
        energy = (by_second * by_second).sum(dim=1)
        return energy.tolist(), by_second.abs().max().item()


def process(seconds, mode):
    hall = Hall(drum_track(seconds))
    blocks = seconds * SR // BLOCK
    if mode == "slow":
        hall.play(blocks)
    else:
        hall.play_recorded(blocks)
    return hall.meter()


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit("give one argument, slow or fixed")
    process(2, sys.argv[1])

    t0 = time.perf_counter()
    energy, peak = process(SECONDS, sys.argv[1])
    dt = time.perf_counter() - t0

    levels = 10 * np.log10((np.array(energy) + 1) / SR / 32768**2)
    print(f"wet level {levels.min():.1f} to {levels.max():.1f} dBFS, peak {peak}")
    print(f"checksum {sum(energy) + peak}")
    print(f"loop_s {dt:.4f}")


if __name__ == "__main__":
    main()
