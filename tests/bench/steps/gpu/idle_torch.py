"""Embeds documents with PyTorch, and times what the host does between its batches."""

import hashlib
import os
import tempfile
import time

import torch
from truth import DEVICE, SMOKE, Idle, Steps, report, size

STEPS, WORDS, WIDTH, FILE_BYTES = size((70, 16384, 4096, 32 << 20), (4, 16, 8, 4096))


def read_shard(path, buffer):
    for _ in range(3):
        with open(path, "rb", buffering=0) as file:
            file.readinto(buffer)


def tokenize(buffer):
    tokens = []
    for start in range(0, 24 * WORDS, 24):
        code = 0
        for byte in buffer[start : start + 24]:
            code = (code * 31 + byte) % 8191
        tokens.append(code)
    return tokens


def respect_rate_limit():
    time.sleep(0.008)


def fingerprint(buffer):
    return hashlib.sha256(memoryview(buffer)[: 4 << 20]).hexdigest()


with torch.device(DEVICE):
    layers = [torch.nn.Linear(WIDTH, WIDTH) for _ in range(size(14, 1))]
    model = torch.nn.Sequential(torch.nn.Embedding(8191, WIDTH), *layers).bfloat16()
buffer = bytearray(FILE_BYTES)
steps, idle = Steps("batch"), Idle(hidden=[fingerprint])
results = []
with tempfile.NamedTemporaryFile() as shard, torch.no_grad():
    shard.write(os.urandom(FILE_BYTES))
    shard.flush()
    for _ in range(STEPS):
        steps.begin()
        with idle.during(read_shard):
            read_shard(shard.name, buffer)
        with idle.during(tokenize):
            tokens = tokenize(buffer)
        embedding = model(torch.tensor(tokens).to(DEVICE)).mean(0)
        # About 3 ms, behind 11 ms of matrix products.
        name = fingerprint(buffer)
        idle.overruns += not SMOKE and torch.cuda.current_stream().query()
        results.append((name, embedding.cpu()))
        with idle.during(respect_rate_limit):
            respect_rate_limit()

# The GPU is idle for about 40 ms of each step, and works for 11 ms.
report(steps, bounds=["host"], idle=idle)
