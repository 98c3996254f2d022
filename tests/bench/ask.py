"""Asks the optimised analyzer, for benchmarks that score its answers."""

import json
import subprocess
import sys

from support.paths import BUILD


def ask(*arguments):
    command = [str(word) for word in (BUILD / "bin/gpuanalyze", *arguments, "--json")]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)}: status {done.returncode}: {done.stderr.strip()}")
    return json.loads(done.stdout)


def holds(estimate, truth):
    """An end that is null lies beyond every size."""
    return (estimate["low"] or 0) <= truth <= (estimate["high"] or float("inf"))


def verdict(missed):
    """Prints what was missed, and returns the exit status."""
    print("".join(f"\nMissed: {target}" for target in missed) or "\nNo target was missed")
    return int(bool(missed))
