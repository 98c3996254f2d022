"""Prints promised against measured savings for traces/kernels/, or for other such folders."""

import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from support.paths import TRACES

FINDINGS = ("small-blocks", "unfused-kernels", "unused-tensor-cores")
NO_SAVING = {"value": 0, "low": 0, "high": 0}


@dataclass
class Loop:
    """One form of a loop, and for a slow one what its fixed form saves."""

    trace: Path
    range: str
    work_ns: float
    saved_ns: float | None

    def findings(self, analyzer):
        command = [analyzer, "--json", "--range", self.range, self.trace]
        report = json.loads(subprocess.check_output(command))
        return [finding for finding in report["findings"] if finding["id"] in FINDINGS]


def loops(folder):
    for timings in sorted(folder.glob("*.jsonl")):
        times = defaultdict(list)
        for run in map(json.loads, timings.read_text().splitlines()):
            times[run["range"]].append(run["work_ns"])
        for name, all_ns in times.items():
            fixed = name.endswith("-slow") and times[name.replace("-slow", "-fixed")]
            saved_ns = median(a - b for a, b in zip(all_ns, fixed, strict=True)) if fixed else None
            yield Loop(timings.with_suffix(".pb"), name, median(all_ns), saved_ns)


def score(analyzer, folder):
    print(f"== {folder}: ms of the slow form, saved and promised")
    errors, held = defaultdict(list), defaultdict(int)
    for loop in loops(folder):
        found = loop.findings(analyzer)
        name = f"{loop.trace.stem} {loop.range}"
        if loop.saved_ns is None:
            for finding in found:
                print(f"{name:<28}UNWANTED: {finding['id']}")
            continue
        finding, saving = (found[0]["id"], found[0]["saving_ns"]) if found else ("none", NO_SAVING)
        holds = saving["low"] <= loop.saved_ns <= saving["high"]
        error = saving["value"] / loop.saved_ns - 1
        errors[finding].append(abs(error))
        held[finding] += holds
        promised = "{:.1f} ({:.1f}-{:.1f})".format(*(saving[key] / 1e6 for key in NO_SAVING))
        print(
            f"{name:<28}{finding:<20}{loop.work_ns / 1e6:>7.1f}{loop.saved_ns / 1e6:>7.1f}"
            f"{promised:>21}{error:>+7.0%}  {'' if holds else 'outside'}"
        )
    for finding, each in errors.items():
        print(
            f"{finding}: median error {median(each):.0%}, worst {max(each):.0%}, "
            f"{held[finding]} of {len(each)} ranges hold"
        )


if __name__ == "__main__":
    for each_folder in map(Path, sys.argv[2:] or sorted((TRACES / "kernels").glob("*/"))):
        score(sys.argv[1], each_folder)
