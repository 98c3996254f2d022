# Transcribes batches of synthetic utterances with a log-mel front end, a feed-forward
# acoustic model and greedy CTC decoding.
import math
import random
import sys
import time
import zlib

import torch
import torch.nn.functional as F
from torch import nn

RATE = 16000
WINDOW = 400
HOP = 160
MELS = 64
CONTEXT = 9
MAX_FRAMES = 280
ALPHABET = "_ abcdefghijklmnopqrstuvwxyz'"
BLANK = 0


class LogMel(nn.Module):
    def __init__(self):
        super().__init__()
        bins = WINDOW // 2 + 1
        angle = torch.outer(torch.arange(WINDOW), torch.arange(bins)) * (2 * math.pi / WINDOW)
        taper = torch.hann_window(WINDOW).unsqueeze(1)
        self.register_buffer("real", angle.cos() * taper)
        self.register_buffer("imag", angle.sin() * taper)
        mel = 2595 * torch.log10(1 + torch.linspace(0, RATE / 2, bins) / 700)
        position = (mel / mel[-1] * (MELS + 1)).unsqueeze(1)
        self.register_buffer("bank", (1 - (position - torch.arange(1, MELS + 1)).abs()).relu())

    def forward(self, audio):
        frames = audio.unfold(1, WINDOW, HOP).contiguous()
        power = (frames @ self.real).square() + (frames @ self.imag).square()
        features = torch.log(power @ self.bank + 1e-6)
        return features - features.mean(dim=1, keepdim=True)


class AcousticModel(nn.Module):
    def __init__(self, width=1024, depth=4):
        super().__init__()
        self.front = LogMel()
        self.project = nn.Linear(MELS * CONTEXT, width)
        self.blocks = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self.head = nn.Linear(width, len(ALPHABET))

    def forward(self, audio):
        features = F.pad(self.front(audio), (0, 0, CONTEXT // 2, CONTEXT // 2))
        hidden = self.project(features.unfold(1, CONTEXT, 1).flatten(2))
        for block in self.blocks:
            hidden = hidden + block(hidden).relu()
        return self.head(hidden)


def synthesize(rng, count):
    """Return a batch of voiced syllables and the number of valid frames in each row."""
    samples = (MAX_FRAMES - 1) * HOP + WINDOW
    t = torch.arange(samples, device="cuda", dtype=torch.float32) / RATE
    pitch = torch.tensor([[rng.uniform(90, 260)] for _ in range(count)], device="cuda")
    tempo = torch.tensor([[rng.uniform(2, 6)] for _ in range(count)], device="cuda")
    audio = 0.02 * torch.randn(count, samples, device="cuda")
    for harmonic in range(1, 9):
        envelope = torch.sin(t * tempo * (3 + harmonic)).relu()
        audio += envelope * torch.sin(t * pitch * (2 * math.pi * harmonic)) / harmonic
    return audio, [rng.randint(120, MAX_FRAMES) for _ in range(count)]


def collapse(path):
    letters = []
    previous = BLANK
    for token in path:
        if token != BLANK and token != previous:
            letters.append(ALPHABET[token])
        previous = token
    return "".join(letters)


@torch.inference_mode()
def transcribe(mode, batches, batch_size):
    torch.manual_seed(11)
    rng = random.Random(11)
    model = AcousticModel().cuda().eval()
    texts = []
    for _ in range(batches):
        audio, lengths = synthesize(rng, batch_size)
        best = model(audio).argmax(dim=-1)
        if mode == "slow":
            paths = []
            for row, length in enumerate(lengths):
                paths.append([best[row, frame].item() for frame in range(length)])
        else:
            paths = [row[:length] for row, length in zip(best.tolist(), lengths)]
        texts.extend(collapse(path) for path in paths)
    return texts


def main():
    if len(sys.argv) != 2 or sys.argv[1] not in ("slow", "fixed"):
        sys.exit("usage: ctc_transcribe.py slow|fixed")
    mode = sys.argv[1]
    torch.set_num_threads(4)
    transcribe(mode, 1, 14)
    torch.cuda.synchronize()

    start = time.perf_counter()
    texts = transcribe(mode, 10, 14)
    digest = zlib.crc32("\n".join(texts).encode())
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    print(f"checksum {digest}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
