"""Predicts how much tattoo pigment is left after a course of laser treatments, and how much skin
is overheated, for a range of wavelength and fluence schedules."""

import argparse
import itertools
import time

import numpy as np
import torch

SIDE = 2048
LAYERS = 6
VISITS = 4

# Absorption by ink and by melanin, and transmission through one dermal layer, all out of 256.
LASERS = {
    532: (215, 150, 168),
    694: (180, 84, 198),
    755: (170, 66, 207),
    1064: (140, 24, 228),
}
FLUENCES = (60, 90, 120, 150, 180)
RAMPS = (0, 10, 20)
BLISTER_LEVEL = 52


def scan_tattoo(rng):
    """Pigment density by depth: a coarse design with fine needle grain on top."""
    design = rng.integers(0, 900, (LAYERS, SIDE // 32, 1, SIDE // 32, 1), dtype=np.int16)
    design[design < 350] = 0
    grain = rng.integers(0, 60, (LAYERS, 1, 32, SIDE // 32, 32), dtype=np.int16)
    return torch.from_numpy((design + grain).reshape(LAYERS, SIDE, SIDE))


def skin_tone(rng):
    patches = torch.from_numpy(rng.integers(40, 160, (64, 64), dtype=np.int32)).cuda()
    zoom = SIDE // 64
    return patches[:, None, :, None].expand(64, zoom, 64, zoom).reshape(SIDE, SIDE)


def treat(pigment, melanin, wavelength, fluence, ramp):
    ink_abs, melanin_abs, transmit = LASERS[wavelength]
    shield = (melanin * melanin_abs) >> 8
    entering = 256 - shield
    layers = list(pigment.to(torch.int32))
    blistered = torch.zeros_like(melanin, dtype=torch.bool)

    for visit in range(VISITS):
        dose = fluence + ramp * visit
        blistered |= shield * dose > BLISTER_LEVEL * 256
        light = (entering * dose) >> 8
        for depth, ink in enumerate(layers):
            shattered = (ink * light * ink_abs) >> 16
            layers[depth] = ink - shattered
            light = (light * transmit) >> 8

    remaining = sum(layers)
    return torch.stack([remaining.sum(), (remaining > 900).sum(), blistered.sum()])


def compare_schedules(schedules, mode):
    rng = np.random.default_rng(694)
    scan = scan_tattoo(rng)
    melanin = skin_tone(rng)
    if mode == "fixed":
        resident = scan.cuda()

    outcomes = []
    for schedule in schedules:
        if mode == "slow":  # noqa: SIM108 - each form has its own line
            pigment = scan.cuda()
        else:
            pigment = resident
        outcomes.append(treat(pigment, melanin, *schedule).tolist())
    return outcomes


def summarise(outcomes):
    ranked = sorted(outcomes, key=lambda row: row[1] + 4 * row[2])
    total = 0
    for place, (ink, visible, blistered) in enumerate(ranked, start=1):
        total += place * (ink + 3 * visible + 7 * blistered)
    return total


def main():
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("mode", choices=("slow", "fixed"))
    args = cli.parse_args()
    schedules = list(itertools.product(LASERS, FLUENCES, RAMPS))

    compare_schedules(schedules[:1], args.mode)
    torch.cuda.synchronize()

    t0 = time.perf_counter()
    checksum = summarise(compare_schedules(schedules, args.mode))
    torch.cuda.synchronize()
    t1 = time.perf_counter()

    print(f"checksum {checksum}")
    print(f"loop_s {t1 - t0:.4f}")


if __name__ == "__main__":
    main()
