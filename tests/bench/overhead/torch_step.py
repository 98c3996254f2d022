"""Trains a transformer so small that launching is all of the work. Serves the loop "step" as
runners.py describes, under torch.profiler if UNDER_TORCH_PROFILER is set."""

import os
import sys
import time

import torch

STEPS = 8

layer = torch.nn.TransformerEncoderLayer(128, 4, 256, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda()
optimizer = torch.optim.Adam(model.parameters())
batch = torch.randn(8, 32, 128).cuda()


def train(steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
    torch.cuda.synchronize()


train(40)
if "UNDER_TORCH_PROFILER" in os.environ:
    # Its cheapest setting: no operators, shapes or stacks.
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    profiler.start()
with open(sys.argv[1]) as requests, open(sys.argv[2], "w", buffering=1) as replies:
    print(os.getpid(), file=replies)
    for _ in requests:
        train(1)
        start_ns = time.monotonic_ns()
        with torch.cuda.nvtx.range("step"):
            train(STEPS)
        print(STEPS, time.monotonic_ns() - start_ns, start_ns, file=replies)
if "UNDER_TORCH_PROFILER" in os.environ:
    os._exit(0)  # stopping would spend seconds on events that nobody reads
