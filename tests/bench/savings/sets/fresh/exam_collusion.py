# Screens exam centres for pairs of candidates who share too many identical wrong answers.
import argparse
import time
from dataclasses import dataclass

import torch

N_CENTRES = 80
N_ITEMS = 96
N_OPTIONS = 4
N_COPIERS = 6
MIN_SHARED = 14

dev = torch.device("cuda")


@dataclass
class Finding:
    centre: int
    candidates: int
    mean_mark: float
    pairs: int
    most_shared: int


def roll_size(centre):
    return 3072 + 128 * (centre * 5 % 8)


def load_scripts(centre, key, difficulty):
    n = roll_size(centre)
    rng = torch.Generator(device=dev).manual_seed(9000 + centre)
    ability = torch.randn(n, 1, generator=rng, device=dev)
    luck = torch.rand(n, N_ITEMS, generator=rng, device=dev)
    slip = torch.randint(1, N_OPTIONS, (n, N_ITEMS), generator=rng, device=dev)
    knows = luck < torch.sigmoid(ability - difficulty)
    answers = torch.where(knows, key, (key + slip) % N_OPTIONS)
    # In every third centre a few candidates copy most of another script.
    if centre % 3 == 0:
        answers[-N_COPIERS:, :80] = answers[:N_COPIERS, :80]
    return answers


def screen(centre, answers, key):
    n = len(answers)
    wrong = answers != key
    options = torch.arange(N_OPTIONS, device=dev)
    picks = ((answers[:, :, None] == options) & wrong[:, :, None]).flatten(1).float()
    misses = wrong.float()

    same_wrong = picks @ picks.T
    both_wrong = misses @ misses.T
    # Two honest wrong answers agree one time in three.
    excess = 3 * same_wrong - both_wrong
    suspect = (excess * excess > 60 * both_wrong) & (excess > 0) & (same_wrong >= MIN_SHARED)
    suspect = suspect.triu(1)

    summary = torch.stack([wrong.sum(), suspect.sum(), (same_wrong * suspect).max().long()])
    errors, pairs, most = summary.tolist()
    return Finding(centre, n, N_ITEMS - errors / n, pairs, most)


def run_series(centres, mode):
    rng = torch.Generator(device=dev).manual_seed(31)
    key = torch.randint(N_OPTIONS, (N_ITEMS,), generator=rng, device=dev)
    difficulty = torch.randn(N_ITEMS, generator=rng, device=dev) - 0.4
    findings = []
    for centre in range(centres):
        findings.append(screen(centre, load_scripts(centre, key, difficulty), key))
        if mode == "slow":
            # Centres differ in size, so give the memory back between them.
            torch.cuda.empty_cache()
    return findings


def report(findings):
    referred = sorted((f for f in findings if f.pairs), key=lambda f: (-f.pairs, f.centre))
    print(f"{len(referred)} of {len(findings)} centres referred")
    for f in referred[:3]:
        print(f"  centre {f.centre}: {f.pairs} pairs, up to {f.most_shared} shared errors")
    total = 0
    for f in findings:
        marks = round(f.mean_mark * f.candidates)
        total = (total * 1009 + marks + 131 * f.pairs + f.most_shared) % 1_000_000_007
    return total


if __name__ == "__main__":
    cli = argparse.ArgumentParser()
    cli.add_argument("mode", choices=("slow", "fixed"))
    args = cli.parse_args()

    run_series(8, args.mode)
    torch.cuda.synchronize()
    t0 = time.perf_counter()
    results = run_series(N_CENTRES, args.mode)
    torch.cuda.synchronize()
    t1 = time.perf_counter()

    print(f"checksum {report(results)}")
    print(f"loop_s {t1 - t0:.4f}")
