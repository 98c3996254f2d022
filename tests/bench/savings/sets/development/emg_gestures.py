# Trains a network that reads hand gestures from forearm muscle signals.
# It keeps the best state seen so far, and finishes training from there.
import argparse
import time
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import nn

FEATURES = 512
GESTURES = 24


@dataclass(frozen=True)
class Config:
    keep_on_host: bool
    train_rows: int = 131072
    valid_rows: int = 8192
    width: int = 2048
    batch: int = 512
    rounds: int = 30
    steps_per_round: int = 6
    polish_steps: int = 20
    lr: float = 0.01


def record_sessions(rows, gen):
    """Each window is a gesture pattern with electrode gain and noise."""
    patterns = torch.randn(GESTURES, FEATURES, device="cuda", generator=gen)
    labels = torch.randint(GESTURES, (rows,), device="cuda", generator=gen)
    gain = 0.15 + 0.2 * torch.rand(rows, 1, device="cuda", generator=gen)
    noise = torch.randn(rows, FEATURES, device="cuda", generator=gen)
    return patterns[labels] * gain + noise, labels


class Trainer:
    def __init__(self, cfg):
        self.cfg = cfg
        torch.manual_seed(41)
        self.gen = torch.Generator(device="cuda").manual_seed(7)
        x, y = record_sessions(cfg.train_rows + cfg.valid_rows, self.gen)
        self.train_x, self.valid_x = x[: cfg.train_rows], x[cfg.train_rows :]
        self.train_y, self.valid_y = y[: cfg.train_rows], y[cfg.train_rows :]
        self.model = nn.Sequential(
            nn.Linear(FEATURES, cfg.width, device="cuda"),
            nn.ReLU(),
            nn.Linear(cfg.width, cfg.width, device="cuda"),
            nn.ReLU(),
            nn.Linear(cfg.width, GESTURES, device="cuda"),
        )
        self.opt = torch.optim.SGD(self.model.parameters(), lr=cfg.lr, momentum=0.9)

    def step(self):
        rows = torch.randint(
            self.cfg.train_rows, (self.cfg.batch,), device="cuda", generator=self.gen
        )
        loss = F.cross_entropy(self.model(self.train_x[rows]), self.train_y[rows])
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()

    @torch.no_grad()
    def validation_loss(self):
        return F.cross_entropy(self.model(self.valid_x), self.valid_y).item()

    def live_state(self):
        params = list(self.model.parameters())
        momenta = [self.opt.state[p]["momentum_buffer"] for p in params]
        return [t.detach() for t in params + momenta]

    def snapshot(self):
        if self.cfg.keep_on_host:
            return [t.cpu() for t in self.live_state()]
        return [t.clone() for t in self.live_state()]

    def restore(self, saved):
        for live, kept in zip(self.live_state(), saved):
            live.copy_(kept)

    def fit(self):
        best_loss, best_state = float("inf"), None
        for _ in range(self.cfg.rounds):
            for _ in range(self.cfg.steps_per_round):
                self.step()
            loss = self.validation_loss()
            if loss < best_loss:
                best_loss, best_state = loss, self.snapshot()

        # Go back to the best state. Then take a few small steps.
        self.restore(best_state)
        for group in self.opt.param_groups:
            group["lr"] *= 0.1
        for _ in range(self.cfg.polish_steps):
            self.step()

    @torch.no_grad()
    def hits_per_gesture(self):
        guess = self.model(self.valid_x).argmax(dim=1)
        right = self.valid_y[guess == self.valid_y]
        return torch.bincount(right, minlength=GESTURES).tolist()


def run(cfg):
    trainer = Trainer(cfg)
    trainer.fit()
    return sum((k + 1) * hits for k, hits in enumerate(trainer.hits_per_gesture()))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    cfg = Config(keep_on_host=parser.parse_args().mode == "slow")

    run(replace(cfg, rounds=1, steps_per_round=2, polish_steps=1))
    torch.cuda.synchronize()

    start = time.perf_counter()
    checksum = run(cfg)
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    print(f"checksum {checksum}")
    print(f"loop_s {elapsed:.4f}")


if __name__ == "__main__":
    main()
