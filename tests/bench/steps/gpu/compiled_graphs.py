"""Denoises a batch with a network that torch.compile replays as a CUDA graph."""

import torch
from torch import nn
from truth import DEVICE, report, size, stream_steps

STEPS, ROWS, WIDTH = size((300, 16384, 2048), (4, 8, 16))


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.SiLU(), nn.Linear(4 * WIDTH, WIDTH))
            for _ in range(4)
        )

    def forward(self, x):
        for block in self.blocks:
            x = x + block(x)
        return x.tanh()


with torch.device(DEVICE):
    model = Denoiser().bfloat16().eval()
    sample = torch.randn(ROWS, WIDTH, dtype=torch.bfloat16)
model = torch.compile(model, mode="reduce-overhead")

steps = stream_steps("denoising step")
with torch.no_grad():
    for step in range(STEPS):
        steps.begin()
        torch.compiler.cudagraph_mark_step_begin()
        sample = sample - 0.02 * model(sample) + 0.1 / (step + 1) * torch.randn_like(sample)
print(f"spread {sample.float().std().item():.3f}")

# A step is 4.4 TFLOP, about 8 ms, from one graph launch and five other kernels.
report(steps, bounds=["kernels"])
