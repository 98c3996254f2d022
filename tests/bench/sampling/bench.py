"""What sampling costs a thread that only computes, on the stand-in for the driver
(docs/sampling.md). Exits 1 if a target is missed."""

import os
import sys
from pathlib import Path
from statistics import median, quantiles

from bench.overhead.runners import AT_ONCE, take_turns
from support import pythons, standin

ROUNDS, COPIES = 96, 12
MAX_RATIO, MAX_BYTES_A_SECOND = 1.01, 20_000
PROGRAMS = {
    "C": [standin.FOLDER / "busy_program"],
    "Python": [sys.executable, Path(__file__).with_name("busy.py")],
}


def trace_bytes(timings):
    return sum(run.trace_path.stat().st_size for run in {timing.run for timing in timings})


def measure(name, command):
    """Prints a row, and returns whether it meets the targets."""
    tools = ["unsampled", "gpuprof"]
    timings = take_turns(tools, command, ["work"], ROUNDS, COPIES, AT_ONCE)
    without, sampled = (timings[tool, "work"] for tool in tools)
    ratios = [ours.ns / theirs.ns for ours, theirs in zip(sampled, without, strict=True)]
    low, _, high = quantiles(ratios)
    busy_ns = sum(timing.ns for timing in sampled)
    rate = (trace_bytes(sampled) - trace_bytes(without)) / busy_ns * 1e9
    print(f"| {name} | {median(ratios):.4f} ({low:.3f} to {high:.3f}) | {rate / 1e3:.1f} |")
    return median(ratios) <= MAX_RATIO and rate <= MAX_BYTES_A_SECOND


def main():
    variables = standin.VARIABLES | {"PYTHONPATH": pythons.PROGRAMS, "PYTHONDONTWRITEBYTECODE": 1}
    variables["PYTHONHASHSEED"] = 0  # which otherwise makes processes differ in speed
    os.environ.update({name: str(value) for name, value in variables.items()})
    print("| Program | CPU time, sampled / not (quartiles) | kB a busy second |\n|---|---|---|")
    are_met = [measure(name, command) for name, command in PROGRAMS.items()]
    print("\nNo target was missed" if all(are_met) else "\nA target was missed")
    return not all(are_met)


if __name__ == "__main__":
    sys.exit(main())
