"""Times the default report on large made-up traces. Exits with 1 if a target is missed."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from support.paths import BUILD

ANALYZER = BUILD / "bin/gpuanalyze"
LEAST_RATE, MOST_BYTES = 5e6, 500e6


def generate(path, operations, depth=1, rank=()):
    arguments = map(str, (operations, path, depth, *rank))
    subprocess.run([BUILD / "tests/generate-trace", *arguments], check=True)
    return path


def measure(*arguments, program=ANALYZER):
    """The seconds that one command takes on two cores, its CPU seconds, and its peak bytes."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    # A child's peak starts at that of the process it was forked from, so a small one goes between.
    command = ["taskset", "-c", cores, "/usr/bin/time", "-f", "%e %U %S %M", program, *arguments]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    seconds, user, system, kibibytes = map(float, done.stderr.splitlines()[-1].split())
    return seconds, user + system, 1024 * kibibytes


def verdict(text, met):
    print(f"{'met   ' if met else 'MISSED'}  {text}", flush=True)
    return met


def describe(operations, runs):
    seconds, cpu_seconds, peaks = zip(*runs, strict=True)
    return (
        f"{operations:,} operations in {median(seconds):.2f} s ({min(seconds):.2f}-"
        f"{max(seconds):.2f}; CPU {median(cpu_seconds):.2f} s): "
        f"{operations / median(seconds) / 1e6:.2f} M/s, {max(peaks) / 1e6:.0f} MB"
    )


def speed(folder, operations, rounds, baseline):
    path = generate(folder / "speed.pb", operations)
    programs = [ANALYZER, *[baseline] * bool(baseline)]
    turns = [[measure(path, program=each) for each in programs] for _ in range(rounds)]
    ours, *theirs = zip(*turns, strict=True)
    for runs in theirs:
        print(f"        the baseline: {describe(operations, runs)}")
    if not baseline:
        print("        Skipped the baseline: see --baseline")
    rate = operations / median(run[0] for run in ours)
    return [verdict(describe(operations, ours), rate >= LEAST_RATE)]


def memory(folder, operations):
    path = generate(folder / "long.pb", operations)
    commands = {
        "report": [path],
        "predict": ["predict", "--scale", "10", path],
        "diff": ["diff", path, path],
        "export": ["export", "--format", "perfetto", "-o", "/dev/null", path],
        "a range": [path, "--range", "forward"],
    }
    runs = {name: measure(*arguments) for name, arguments in commands.items()}
    return [
        verdict(f"{name}: {describe(operations, [run])}", run[2] < MOST_BYTES)
        for name, run in runs.items()
    ]


def replayed(path, *options):
    report = json.loads(subprocess.check_output([ANALYZER, "--json", path, *options]))
    savings = {(f["id"], f["line"]): f["saving_ns"]["value"] for f in report["findings"]}
    return savings | {"wall": report["replay"]["without_recorder_ns"]}


def excerpts(folder, operations):
    results = []
    for depth in (1, 7, 40):
        path = generate(folder / "deep.pb", operations, depth)
        estimated, exact = replayed(path), replayed(path, "--exact")
        worst = max(abs(estimated.get(key, 0) / exact[key] - 1) for key in exact)
        text = f"steps {depth}x as long: {len(exact) - 1} savings and the wall time from excerpts"
        same = estimated.keys() == exact.keys()
        results.append(verdict(f"{text} are within {worst:.1%} of --exact", same and worst <= 0.05))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--long", type=int, default=100_000_000, help="operations, for memory")
    parser.add_argument("--baseline", type=Path, help="another gpuanalyze, to time in turns")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = speed(folder, options.operations, options.rounds, options.baseline)
        results += memory(folder, options.long)
        results += excerpts(folder, options.operations // 5)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
