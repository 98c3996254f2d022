# Scores nights of EEG into sleep stages from band power.
# It then sums up how well each patient slept.
import math
import sys
import time
from dataclasses import dataclass

import numpy as np
import torch

RATE_HZ = 128
EPOCH_SAMPLES = 30 * RATE_HZ
EPOCHS = 960
LEADS = 8
NIGHTS = 84
BANDS_HZ = [(0.5, 4), (4, 8), (8, 12), (12, 16), (16, 30)]
# Each stage has one main rhythm: deep, dream, calm, light, awake.
RHYTHM_HZ = [2.0, 6.0, 10.0, 14.0, 22.0]
DEEP, DREAM, CALM, LIGHT, AWAKE = range(5)


@dataclass
class NightSummary:
    asleep: int
    deep: int
    wakings: int
    agreed: int


def draw_hypnogram(rng):
    bouts = rng.choice(5, size=EPOCHS // 12, p=[0.2, 0.2, 0.08, 0.45, 0.07])
    return np.repeat(bouts, 12)


class Scorer:
    def __init__(self, device):
        self.device = device
        self.noise = torch.Generator(device=device).manual_seed(88)
        seconds = torch.arange(EPOCH_SAMPLES, device=device) / RATE_HZ
        rhythm = torch.tensor(RHYTHM_HZ, device=device)
        self.waves = 0.15 * torch.sin(2 * math.pi * rhythm[:, None] * seconds)
        self.taper = torch.hann_window(EPOCH_SAMPLES, device=device)
        freq = torch.fft.rfftfreq(EPOCH_SAMPLES, 1 / RATE_HZ, device=device)
        masks = torch.stack([(freq >= lo) & (freq < hi) for lo, hi in BANDS_HZ], 1).float()
        self.band_means = masks / masks.sum(0)

    def record(self, hypnogram):
        stages = torch.from_numpy(hypnogram).to(self.device)
        eeg = torch.randn(LEADS, EPOCHS, EPOCH_SAMPLES, device=self.device, generator=self.noise)
        eeg += self.waves[stages]
        return eeg

    def stage(self, eeg):
        centred = eeg - eeg.mean(dim=2, keepdim=True)
        centred.clamp_(-4.0, 4.0).mul_(self.taper)
        power = torch.fft.rfft(centred).abs().square_()
        bands = power.mean(dim=0) @ self.band_means
        # Blend each epoch with its neighbours.
        smooth = 2 * bands + bands.roll(1, 0) + bands.roll(-1, 0)
        return smooth.argmax(dim=1).cpu().numpy()


def summarise(scored, truth):
    sleeping = (scored != AWAKE) & (scored != CALM)
    return NightSummary(
        asleep=int(sleeping.sum()),
        deep=int((scored == DEEP).sum()),
        wakings=int((sleeping[:-1] & ~sleeping[1:]).sum()),
        agreed=int((scored == truth).sum()),
    )


def run_clinic(nights, mode):
    rng = np.random.default_rng(404)
    scorer = Scorer(torch.device("cuda"))
    summaries = []
    for _ in range(nights):
        truth = draw_hypnogram(rng)
        scored = scorer.stage(scorer.record(truth))
        summaries.append(summarise(scored, truth))
        if mode == "slow":
            torch.cuda.empty_cache()
    return summaries


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit("usage: sleep_staging.py slow|fixed")
    mode = sys.argv[1]
    run_clinic(1, mode)
    torch.cuda.synchronize()

    t0 = time.perf_counter()
    digest = 0
    for s in run_clinic(NIGHTS, mode):
        for value in (s.asleep, s.deep, s.wakings, s.agreed):
            digest = (digest * 1009 + value) % 1_000_000_007
    torch.cuda.synchronize()
    t1 = time.perf_counter()
    print("checksum", digest)
    print("loop_s", round(t1 - t0, 4))


if __name__ == "__main__":
    main()
