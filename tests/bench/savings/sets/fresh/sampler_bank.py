# Renders an FM electric piano into a sampler bank: 88 keys, each in many velocity layers.
# Finds the peak and a quiet loop point for every key.
import sys
import time
import zlib

import numpy as np
import torch

RATE = 48_000
FRAMES = 3 * RATE
LAYERS = 72
KEYS = range(21, 109)
TABLE_BITS = 12
TABLE_MASK = (1 << TABLE_BITS) - 1
PHASE_BITS = 28
DEVICE = "cuda"


def phase_step(hertz):
    return round(hertz / RATE * (1 << PHASE_BITS))


class Voice:
    """One carrier and one modulator, both read from the same sine table."""

    def __init__(self):
        angle = np.arange(TABLE_MASK + 1) * (2 * np.pi / (TABLE_MASK + 1))
        self.sine = torch.from_numpy(np.sin(angle).astype(np.float32)).to(DEVICE)
        self.clock = torch.arange(FRAMES, device=DEVICE)
        self.seconds = self.clock.float() / RATE
        self.touch = torch.linspace(0.1, 1.0, LAYERS, device=DEVICE)[:, None]

    def phase(self, hertz):
        ramp = self.clock * phase_step(hertz)
        return (ramp >> (PHASE_BITS - TABLE_BITS)) & TABLE_MASK

    def render(self, key):
        hertz = 440.0 * 2 ** ((key - 69) / 12)
        decay = 0.6 + (key - 21) / 40
        body = torch.exp(self.seconds * -decay)
        attack = (self.seconds * 400).clamp(max=1.0)
        tine = self.sine[self.phase(hertz * 2.001)] * body * body
        # Harder strikes are brighter as well as louder.
        bend = (self.touch * 1500 * tine).long()
        wave = self.sine[(self.phase(hertz) + bend) & TABLE_MASK]
        wave *= body * attack
        wave *= self.touch * 30_000
        pan = (key - 21) / 87
        left = (wave * (0.9 - 0.4 * pan)).short()
        right = (wave * (0.5 + 0.4 * pan)).short()
        return torch.stack((left, right), dim=1)


def loop_point(samples):
    """Return the first upward zero crossing in the last half second."""
    first = FRAMES - RATE // 2
    tail = samples[first:]
    rising = np.flatnonzero((tail[:-1] < 0) & (tail[1:] >= 0))
    return first + int(rising[0]) if rising.size else first


def describe(key, layers):
    loudest = layers[-1]
    return {
        "key": key,
        "peak": int(np.abs(loudest).max()),
        "loops": [loop_point(layer[0]) for layer in layers],
        "crc": zlib.crc32(layers[key % LAYERS, 0]),
    }


def build_bank(keys, mode):
    voice = Voice()
    shape = (LAYERS, 2, FRAMES)
    if mode == "slow":
        host = torch.empty(shape, dtype=torch.int16)
    else:
        host = torch.empty(shape, dtype=torch.int16, pin_memory=True)
    zones = []
    for key in keys:
        pcm = voice.render(key)
        host.copy_(pcm)
        zones.append(describe(key, host.numpy()))
    return zones


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    mode = sys.argv[1]
    build_bank([60], mode)
    torch.cuda.synchronize()

    began = time.perf_counter()
    zones = build_bank(KEYS, mode)
    torch.cuda.synchronize()
    took = time.perf_counter() - began

    hottest = max(zones, key=lambda zone: zone["peak"])
    total = sum(zone["crc"] + zone["peak"] + sum(zone["loops"]) for zone in zones)
    print(f"{len(zones) * LAYERS} samples, highest peak {hottest['peak']} on key {hottest['key']}")
    print(f"checksum {total}")
    print(f"loop_s {took:.4f}")


if __name__ == "__main__":
    main()
