"""Runs jobs of reference-apps/workloads/tensors.py in one process, each in a range of its name."""

import sys

import tensors
import torch

ROWS = 16384


def run(name: str) -> None:
    torch.manual_seed(1)
    with torch.cuda.nvtx.range(name):
        step = getattr(tensors, name)(ROWS)
        for _ in range(tensors.STEPS):
            result = step()
        torch.cuda.synchronize()
    print(name, result.flatten()[: 1 << 16].double().cpu().sum().item())


for job in sys.argv[1:]:
    run(job)
    torch.cuda.empty_cache()
