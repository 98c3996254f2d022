# Renders short piano etudes to audio and transcribes them back to piano rolls by factorising
# the spectrogram over fixed note templates; reports how many of the played notes are found.
import sys
import time
from typing import NamedTuple

import numpy as np
import torch

RATE = 16000
N_FFT = 4096
HOP = 256
FRAMES = 8192
SAMPLES = N_FFT + HOP * (FRAMES - 1)
KEYS = 88
NOTE_SAMPLES = 12288
NOTES_PER_ETUDE = 2400
ETUDES = 28
UPDATES = 18
MAJOR = np.array([0, 2, 4, 5, 7, 9, 11])


class Etude(NamedTuple):
    keys: np.ndarray
    onsets: np.ndarray
    audio: np.ndarray


def sample_piano() -> np.ndarray:
    t = np.arange(NOTE_SAMPLES) / RATE
    pitch = 27.5 * 2.0 ** (np.arange(KEYS)[:, None] / 12.0)
    tones = np.zeros((KEYS, NOTE_SAMPLES))
    for partial in range(1, 7):
        freq = pitch * partial * np.sqrt(1.0 + 3e-4 * partial**2)
        level = (freq < RATE / 2) / partial
        tones += level * np.sin(2 * np.pi * freq * t) * np.exp(-(2.5 + partial) * t)
    return (tones * np.minimum(t / 0.005, 1.0)).astype(np.float32)


def perform(number: int, piano: np.ndarray) -> Etude:
    rng = np.random.default_rng([1810, number])
    degrees = np.cumsum(rng.integers(-3, 4, NOTES_PER_ETUDE)) % 28
    keys = 20 + number % 12 + 12 * (degrees // 7) + MAJOR[degrees % 7]
    onsets = np.sort(rng.integers(0, SAMPLES - NOTE_SAMPLES, NOTES_PER_ETUDE))
    touch = rng.uniform(0.4, 1.0, NOTES_PER_ETUDE)
    audio = np.zeros(SAMPLES, dtype=np.float32)
    for key, onset, velocity in zip(keys.tolist(), onsets.tolist(), touch.tolist()):
        audio[onset : onset + NOTE_SAMPLES] += velocity * piano[key]
    return Etude(keys, onsets, audio)


class Transcriber:
    def __init__(self, piano: np.ndarray):
        window = np.hanning(N_FFT).astype(np.float32)
        attack_and_decay = np.concatenate([piano[:, :N_FFT], piano[:, N_FFT : 2 * N_FFT]])
        spectra = np.abs(np.fft.rfft(attack_and_decay * window)) + 1e-6
        spectra /= spectra.sum(axis=1, keepdims=True)
        self.window = torch.from_numpy(window).cuda()
        self.templates = torch.from_numpy(spectra.astype(np.float32)).cuda()

    def piano_roll(self, audio: np.ndarray) -> torch.Tensor:
        signal = torch.from_numpy(audio).cuda()
        spectrogram = torch.fft.rfft(signal.unfold(0, N_FFT, HOP) * self.window).abs()
        gains = spectrogram.new_ones((FRAMES, 2 * KEYS))
        for _ in range(UPDATES):
            model = (gains @ self.templates).add_(1e-6)
            gains *= (spectrogram / model) @ self.templates.T
        loudness = gains[:, :KEYS] + gains[:, KEYS:]
        return loudness > 0.08 * loudness.max()


def grade(etude: Etude, roll: np.ndarray) -> tuple[int, int]:
    found = int(roll[etude.onsets // HOP, etude.keys].sum())
    attacks = int(np.count_nonzero(roll[1:] & ~roll[:-1]))
    return found, attacks


def transcribe_book(scribe: Transcriber, piano: np.ndarray, mode: str) -> list[tuple[int, int]]:
    grades = []
    upcoming = perform(0, piano)
    for number in range(ETUDES):
        etude = upcoming
        roll = scribe.piano_roll(etude.audio)
        if mode == "slow":
            torch.cuda.synchronize()
        if number + 1 < ETUDES:
            upcoming = perform(number + 1, piano)
        grades.append(grade(etude, roll.cpu().numpy()))
    return grades


def main() -> None:
    mode = sys.argv[1] if len(sys.argv) == 2 else ""
    if mode not in ("slow", "fixed"):
        raise SystemExit("usage: piano_transcribe.py slow|fixed")

    piano = sample_piano()
    scribe = Transcriber(piano)
    scribe.piano_roll(perform(ETUDES, piano).audio).cpu()

    began = time.perf_counter()
    grades = transcribe_book(scribe, piano, mode)
    del scribe
    took = time.perf_counter() - began

    total = 0
    for found, attacks in grades:
        total = (total * 8191 + found * 4099 + attacks) % 1_000_000_007
    recall = sum(found for found, _ in grades) / (ETUDES * NOTES_PER_ETUDE)
    print(f"note recall {recall:.3f}")
    print(f"checksum {total}")
    print(f"loop_s {took:.4f}")


if __name__ == "__main__":
    main()
