"""The PyTorch tutorial's program: it learns to tell ten noisy tones apart by their spectrograms."""

import argparse
import time

import numpy as np
import torch
from torch import nn

CLASSES, SAMPLE_RATE, FRAME, WIDTH, BATCH = 10, 16000, 128, 1024, 64


class Clips(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[np.ndarray, int]:
        label = index % CLASSES
        seconds = np.arange(SAMPLE_RATE) / SAMPLE_RATE
        sound = np.sin(2 * np.pi * 500 * (label + 1) * seconds)
        sound += np.random.default_rng(index).normal(0, 2, SAMPLE_RATE)
        spectrogram = np.abs(np.fft.rfft(sound.reshape(-1, FRAME)))
        return np.log1p(spectrogram).astype(np.float32) - 3, label


def train(steps: int, workers: int) -> None:
    torch.manual_seed(0)
    layers = [nn.Linear(FRAME // 2 + 1, WIDTH), nn.ReLU()]
    for _ in range(3):
        layers += [nn.Linear(WIDTH, WIDTH), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Linear(WIDTH, CLASSES)).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    loader = torch.utils.data.DataLoader(Clips(steps * BATCH), BATCH, num_workers=workers)

    start = time.perf_counter()
    for clips, labels in loader:
        scores = model(clips.cuda()).mean(dim=1)
        loss = nn.functional.cross_entropy(scores, labels.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"loss {loss.item():.4f} after {steps} steps, in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--workers", type=int, default=0, help="processes that load the data")
    arguments = parser.parse_args()
    train(arguments.steps, arguments.workers)
