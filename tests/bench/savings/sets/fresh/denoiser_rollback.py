# Trains a denoising autoencoder on smooth curves.
# When the loss jumps, training goes back one step and halves the learning rate.
import argparse
import math
import time

import torch
from torch import nn

POINTS = 1024
HIDDEN = 2048
BATCH = 1024
HARMONICS = 24
STEPS = 60
SPIKE = 1.5


class Curves:
    """An endless source of noisy curves and their clean originals."""

    def __init__(self, device):
        self.device = device
        self.rng = torch.Generator(device=device).manual_seed(5)
        order = torch.arange(1, HARMONICS + 1, device=device)[:, None]
        grid = torch.linspace(0, math.pi, POINTS, device=device)
        self.basis = torch.cos(order * grid) / order

    def draw(self):
        mix = torch.randn(BATCH, HARMONICS, generator=self.rng, device=self.device)
        noise = torch.randn(BATCH, POINTS, generator=self.rng, device=self.device)
        clean = mix @ self.basis
        return clean + 0.3 * noise, clean


def build_model(device):
    torch.manual_seed(17)
    widths = [POINTS, HIDDEN, HIDDEN, HIDDEN]
    layers = []
    for fan_in, fan_out in zip(widths, widths[1:]):
        layers += [nn.Linear(fan_in, fan_out, device=device), nn.GELU()]
    return nn.Sequential(*layers, nn.Linear(HIDDEN, POINTS, device=device))


class Snapshot:
    def __init__(self, model, mode):
        self.live = [p.detach() for p in model.parameters()]
        self.mode = mode
        if mode == "slow":
            self.saved = [torch.empty_like(p, device="cpu") for p in self.live]
        else:
            self.saved = [torch.empty_like(p) for p in self.live]

    def save(self):
        if self.mode == "slow":
            for on_host, weight in zip(self.saved, self.live):
                on_host.copy_(weight)
        else:
            for on_device, weight in zip(self.saved, self.live):
                on_device.copy_(weight)

    def restore(self):
        for weight, kept in zip(self.live, self.saved):
            weight.copy_(kept)


def train(mode, steps, device):
    data = Curves(device)
    model = build_model(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=2e-4)
    snapshot = Snapshot(model, mode)
    losses, rollbacks = [], 0
    for _ in range(steps):
        noisy, clean = data.draw()
        loss = (model(noisy) - clean).square().mean()
        value = loss.item()
        if losses and not value < SPIKE * losses[-1]:
            snapshot.restore()
            optimiser.param_groups[0]["lr"] /= 2
            rollbacks += 1
            continue
        losses.append(value)
        snapshot.save()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    fingerprint = (model[-1].weight.detach() * 1e5).long().abs().sum().item()
    return losses, rollbacks, fingerprint


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    args = parser.parse_args()
    device = torch.device("cuda")
    train(args.mode, 2, device)
    torch.cuda.synchronize()

    start = time.perf_counter()
    losses, rollbacks, fingerprint = train(args.mode, STEPS, device)
    torch.cuda.synchronize()
    duration = time.perf_counter() - start

    print(f"loss {losses[0]:.4f} -> {losses[-1]:.4f}, {rollbacks} rollbacks")
    print(f"checksum {fingerprint + sum(round(1e5 * loss) for loss in losses)}")
    print(f"loop_s {duration:.4f}")


if __name__ == "__main__":
    main()
