"""Scores `gpuanalyze offload` on what traces/offload/record.py measured. Exits 1 on a miss."""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.ask import ask, holds, verdict
from support.paths import TRACES

APPS = ["blowfish", "viterbi", "seqscan"]
MAX_ERROR = 0.20
MIN_DISTANCE = 2


@dataclass
class Score:
    what: str
    measured: float
    predicted: dict

    @property
    def error(self):
        return (self.predicted["value"] or float("inf")) / self.measured - 1


def size_of(path):
    return int(re.match(r"n-(\d+)\.", path.name)[1])


def break_even_from(cpu_files, traces):
    tables = [word for path in cpu_files for word in ("--cpu", path)]
    return ask("offload", *tables, *traces)["break_even"]["recorded"]["with_start_up"]


def break_even_scores(folder):
    truth = json.loads((folder / "break-even.json").read_text())["break_even"]
    runs = sorted(folder.glob("cpu/*.csv")), sorted(folder.glob("gpu/*.pb"))
    for path in runs[0] + runs[1]:
        if 1 / MIN_DISTANCE < size_of(path) / truth < MIN_DISTANCE:
            sys.exit(f"{path} is less than {MIN_DISTANCE}x away from the break-even, {truth}")
    for label, is_used in {
        "all five sizes": lambda size: True,
        "the three below": lambda size: size < truth,
        "the two above": lambda size: size > truth,
    }.items():
        chosen = ([path for path in paths if is_used(size_of(path))] for paths in runs)
        yield Score(f"{folder.name} break-even, from {label}", truth, break_even_from(*chosen))


def gain_scores(folder):
    truth = json.loads((folder / "gain.json").read_text())
    question = ["offload", "--cpu", folder / "cpu", "--at", f"n={truth['wall_ns'][0]['size']}"]
    for label, options in {
        "the hot-spot form alone": [],
        "both forms": ["--full", folder / "gain-full"],
    }.items():
        (comparison,) = ask(*question, *options, folder / "gain-hot-spot")["comparisons"]
        gain = comparison["resident_gain"]["with_start_up"]
        yield Score(f"{folder.name} gain, from {label}", truth["gain"], gain)


def scores_of(machine):
    scores = [score for app in APPS for score in break_even_scores(machine / app)]
    return scores + list(gain_scores(machine / "viterbi"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machines", nargs="*", type=Path, help="folders that record.py wrote")
    bundled = sorted(path.parent for path in TRACES.glob("offload/*/viterbi"))
    machines = parser.parse_args().machines or bundled
    if not machines:
        sys.exit(f"no recordings in {TRACES / 'offload'}")
    missed = []
    for machine in machines:
        print(f"\n{machine.name:46}{'measured':>10}{'predicted':>11}{'error':>8}  in range")
        for score in scores_of(machine):
            print(
                f"{score.what:46}{score.measured:10.4g}{score.measured * (1 + score.error):11.4g}"
                f"{score.error:+8.1%}  {'yes' if holds(score.predicted, score.measured) else 'no'}"
            )
            if abs(score.error) > MAX_ERROR:
                missed.append(f"{machine.name}: {score.what} is off by over {MAX_ERROR:.0%}")
    return verdict(missed)


if __name__ == "__main__":
    sys.exit(main())
