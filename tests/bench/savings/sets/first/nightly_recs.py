# Ranks a catalogue for each user from quantised item factors and the user's recent history,
# and reports the top unseen items.
import argparse
import time
from dataclasses import dataclass

import numpy as np
import torch

ID_BITS = 18


@dataclass(frozen=True)
class Job:
    items: int = 200_000
    factors: int = 128
    batches: int = 28
    batch_size: int = 512
    history: int = 24
    top_k: int = 20
    seed: int = 404


def load_catalogue(job, rng):
    codes = rng.integers(-7, 9, size=(job.items, job.factors), dtype=np.int8)
    np.minimum(codes, 7, out=codes)
    return torch.from_numpy(codes.astype(np.float32))


def histories(job, rng):
    """Yield batches of recently viewed item ids, skewed to the popular end."""
    for _ in range(job.batches):
        draw = rng.random((job.batch_size, job.history))
        yield torch.from_numpy((draw**3 * (job.items - 1)).astype(np.int64))


def rank(table, seen, top_k):
    taste = (table[seen].sum(dim=1) / 4).round().clamp(-7, 7)
    keys = (taste @ table.T).to(torch.int32)
    # The id goes in the low bits, so that equal scores are ordered by newest item.
    keys *= 1 << ID_BITS
    keys += torch.arange(table.shape[0], dtype=torch.int32, device=table.device)
    keys.scatter_(1, seen, -2_000_000_000)
    return keys.topk(top_k, dim=1).values


class Report:
    def __init__(self, items):
        self.exposure = np.zeros(items, dtype=np.int64)
        self.gain = 0

    def add(self, keys):
        keys = keys.astype(np.int64)
        ids = keys & ((1 << ID_BITS) - 1)
        np.add.at(self.exposure, ids.ravel(), 1)
        self.gain += int(((keys >> ID_BITS) * np.arange(keys.shape[1], 0, -1)).sum())

    def digest(self):
        spread = int((self.exposure * np.arange(self.exposure.size)).sum())
        coverage = int(np.count_nonzero(self.exposure))
        return (self.gain * 1_000_003 + spread * 31 + coverage) % (2**61 - 1)


def run(job, mode):
    rng = np.random.default_rng(job.seed)
    device = torch.device("cuda")
    catalogue = load_catalogue(job, rng)
    report = Report(job.items)
    if mode == "fixed":
        resident = catalogue.to(device)
    for seen in histories(job, rng):
        seen = seen.to(device)
        if mode == "slow":  # noqa: SIM108 (the manifest tells the two forms apart by line)
            table = catalogue.to(device)
        else:
            table = resident
        keys = rank(table, seen, job.top_k)
        report.add(keys.cpu().numpy())
    return report.digest()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode", choices=["slow", "fixed"])
    mode = parser.parse_args().mode

    run(Job(batches=1), mode)
    torch.cuda.synchronize()

    began = time.perf_counter()
    digest = run(Job(), mode)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - began
    print("checksum", digest)
    print("loop_s", round(seconds, 4))


if __name__ == "__main__":
    main()
