"""What sampling costs a thread that only computes, on the stand-in for the driver
(docs/sampling.md). Exits 1 if a target is missed."""

import os
import sys
from pathlib import Path
from statistics import median, quantiles

from bench.overhead.runners import AT_ONCE, take_turns
from support import pythons, standin

TOOLS = ["unsampled", "gpuprof"]
ROUNDS, COPIES = 96, 12
MAX_RATIO, MAX_BYTES_A_SECOND = 1.01, 20_000
PROGRAMS = {
    "C": [standin.FOLDER / "busy_program"],
    "Python": [sys.executable, Path(__file__).with_name("busy.py")],
}


def bytes_a_second(command):
    """From one pair, which is busy throughout. Each of many copies would mostly wait its turn."""
    timings = take_turns(TOOLS, command, ["work"], ROUNDS, 1, AT_ONCE)
    without, sampled = (timings[tool, "work"][0].run.trace_path.stat().st_size for tool in TOOLS)
    return (sampled - without) / sum(timing.ns for timing in timings["gpuprof", "work"]) * 1e9


def measure(name, command):
    """Prints a row, and returns whether it meets the targets."""
    timings = take_turns(TOOLS, command, ["work"], ROUNDS, COPIES, AT_ONCE)
    without, sampled = (timings[tool, "work"] for tool in TOOLS)
    ratios = [ours.ns / theirs.ns for ours, theirs in zip(sampled, without, strict=True)]
    low, _, high = quantiles(ratios)
    rate = bytes_a_second(command)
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
