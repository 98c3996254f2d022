"""Searches embeddings that stay in host memory, streaming them through the GPU shard by shard."""

import torch
from truth import DEVICE, SMOKE, report, size, stream_steps

SHARDS, ROWS, WIDTH, BEST = size((260, 131072, 1024, 10), (5, 32, 8, 2))

# Four buffers stand for the whole index.
index = [torch.randn(ROWS, WIDTH, dtype=torch.bfloat16) for _ in range(4)]
if not SMOKE:
    index = [shard.pin_memory() for shard in index]
queries = torch.randn(8, WIDTH, dtype=torch.bfloat16).to(DEVICE)

steps = stream_steps("shard")
candidates = []
for number in range(SHARDS):
    steps.begin()
    shard = index[number % len(index)].to(DEVICE, non_blocking=True)
    candidates.append((queries @ shard.T).topk(BEST).values)
print(torch.cat(candidates, 1).topk(BEST).values[0].tolist())

# A shard of 256 MiB takes 5 ms or more to upload, and about 0.3 ms to search.
report(steps, bounds=["transfers"])
