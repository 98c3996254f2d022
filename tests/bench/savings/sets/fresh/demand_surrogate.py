# Trains a wide network to imitate a slow demand simulator.
# A guard rolls the weights back when the loss jumps.
import argparse
import time

import torch
from torch import nn

FEATURES = 512
WIDTH = 2048
OUTPUTS = 16
ROWS = 131072
BATCH = 4096
STEPS = 56


class Surrogate(nn.Module):
    def __init__(self, device):
        super().__init__()
        self.stem = nn.Linear(FEATURES, WIDTH, device=device)
        self.body = nn.ModuleList(nn.Linear(WIDTH, WIDTH, device=device) for _ in range(3))
        self.head = nn.Linear(WIDTH, OUTPUTS, device=device)

    def forward(self, x):
        h = torch.relu(self.stem(x))
        for layer in self.body:
            h = h + torch.relu(layer(h))
        return self.head(h)


class RollbackGuard:
    """Holds the last weights that gave a sane loss."""

    def __init__(self, model, mode):
        self.params = list(model.parameters())
        self.mode = mode
        self.typical = None
        self.rollbacks = 0
        if mode == "slow":
            self.saved = [torch.empty(p.shape) for p in self.params]
        else:
            self.saved = [torch.empty_like(p) for p in self.params]

    def accepts(self, loss):
        if self.typical is None:
            self.typical = loss
        if not loss < 8.0 * self.typical:
            return False
        self.typical = 0.9 * self.typical + 0.1 * loss
        return True

    @torch.no_grad()
    def remember(self):
        if self.mode == "slow":
            for host_copy, p in zip(self.saved, self.params):
                host_copy.copy_(p)
        else:
            for spare, p in zip(self.saved, self.params):
                spare.copy_(p)

    @torch.no_grad()
    def restore(self):
        self.rollbacks += 1
        for old, p in zip(self.saved, self.params):
            p.copy_(old)


def simulate(device):
    drivers = torch.randn(ROWS, FEATURES, device=device)
    taste = torch.randn(FEATURES, 64, device=device) / FEATURES**0.5
    basket = torch.randn(64, OUTPUTS, device=device) / 8.0
    return drivers, torch.tanh(drivers @ taste) @ basket


def train(mode, steps, device):
    torch.manual_seed(2718)
    x, y = simulate(device)
    model = Surrogate(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-5)
    guard = RollbackGuard(model, mode)
    train_batches = ROWS // BATCH - 1

    for step in range(steps):
        first = (step % train_batches) * BATCH
        rows = slice(first, first + BATCH)
        loss = nn.functional.mse_loss(model(x[rows]), y[rows])
        if not guard.accepts(loss.item()):
            guard.restore()
            continue
        guard.remember()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    # The last batch is held out.
    with torch.no_grad():
        error = (model(x[-BATCH:]) - y[-BATCH:]).abs()
        score = (error * 1000).long().sum().item()
    return score + guard.rollbacks


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode
    device = torch.device("cuda")
    torch.set_float32_matmul_precision("high")

    train(mode, 2, device)
    torch.cuda.synchronize()

    began = time.perf_counter()
    score = train(mode, STEPS, device)
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - began
    print(f"checksum {score}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
