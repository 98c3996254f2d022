"""Scores `gpuanalyze predict` at ten times the data, on what record_fresh.py recorded: with the
sweeps' hardware counters, and on copies of the same traces without them.

A score is held out only the first time, and only if no rule was written for the programs."""

import argparse
import json
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from bench.ask import ask, holds, verdict
from support.tracefile import frame, pb

FAR_OFF = 0.15


@dataclass
class Answer:
    estimate: dict  # value, low and high
    truth: float

    @property
    def error(self):
        return self.estimate["value"] / self.truth - 1

    @property
    def ratio(self):
        low, high = self.estimate["low"], self.estimate["high"]
        return high / low if low > 0 else math.inf

    def __str__(self):
        return (
            f"{self.error:+8.1%}{' ' if holds(self.estimate, self.truth) else '!'}{self.ratio:5.2f}"
        )


def copy_without_counters(source, target):
    """Returns how many of the traces had readings."""
    target.mkdir()
    count = 0
    for path in source.glob("*.pb"):
        packets = pb.Trace.FromString(path.read_bytes()).packet
        count += any(reading.values for packet in packets for reading in packet.counters.readings)
        bodies = [(packet.WhichOneof("body"), packet) for packet in packets]
        kept = [
            pb.Packet(**{kind: getattr(packet, kind)})
            for kind, packet in bodies
            if kind != "counters"
        ]
        (target / path.name).write_bytes(
            b"".join(frame(packet.SerializeToString()) for packet in kept)
        )
    return count


def answers_of(folder, sweep):
    """Without start-up, a program's own clock at the largest size stands for the prediction there,
    so that only the predicted growth is scored."""
    largest, test = json.loads((folder / "timings.json").read_text())["unprofiled"]
    sizes = (f"--at=n={run['params']['n']}" for run in (largest, test))
    near, far = ask("predict", *sizes, sweep)["predictions"]
    kernel_ns = median(ask(path)["totals"]["kernel_ns"] for path in folder.glob("target/*.pb"))
    answers = {
        "kernels": Answer(far["kernel_ns"], kernel_ns),
        "wall time": Answer(far["wall_ns"], median(test["wall_ns"])),
    }
    if test["loop_ns"]:
        start_up_ns = near["wall_ns"]["value"] - median(largest["loop_ns"])
        rest = {end: ns - start_up_ns for end, ns in far["wall_ns"].items()}
        answers["less start-up"] = Answer(rest, median(test["loop_ns"]))
    return answers


def summarise(title, scores):
    """Prints a table, and returns the targets that it misses."""
    metrics = list(next(iter(scores.values())))
    print(f"\n{title}: error, ! outside the 90% range, and its high end over its low end")
    print(f"{'':24}" + "".join(f"{metric:>16}" for metric in metrics))
    for name, answers in scores.items():
        print(f"{name:24}" + "".join(f"{answers.get(metric, '-')!s:>16}" for metric in metrics))
    columns = {m: [answers[m] for answers in scores.values() if m in answers] for m in metrics}
    errors = {m: [abs(answer.error) for answer in column] for m, column in columns.items()}
    for metric, column in columns.items():
        far_off = sum(error > FAR_OFF for error in errors[metric])
        print(
            f"{metric}: median {median(errors[metric]):.1%}, worst {max(errors[metric]):.1%}, "
            f"{far_off} of {len(column)} over {FAR_OFF:.0%}; "
            f"ranges hold {sum(holds(a.estimate, a.truth) for a in column)}, "
            f"median ratio {median(a.ratio for a in column):.2f}"
        )
    ranged = columns["kernels"] + columns["wall time"]
    targets = {
        "kernels within a median 6%": median(errors["kernels"]) <= 0.06,
        "kernels within 40% at worst": max(errors["kernels"]) <= 0.4,
        "wall time within a median 3%": median(errors["wall time"]) <= 0.03,
        "at most one wall time over 15% off": sum(e > FAR_OFF for e in errors["wall time"]) <= 1,
        "ranges hold 85% of the time": mean(holds(a.estimate, a.truth) for a in ranged) >= 0.85,
        "a median ratio under 1.5 for kernels": median(a.ratio for a in columns["kernels"]) < 1.5,
    }
    return [target for target, is_met in targets.items() if not is_met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="the output folder of record_fresh.py")
    recordings = parser.parse_args().recordings
    folders = sorted(path for path in recordings.glob("*") if path.is_dir())
    unfinished = [folder for folder in folders if not (folder / "timings.json").exists()]
    if folders == unfinished:
        sys.exit(f"{recordings} has no recordings")
    counted, uncounted = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for folder in (folder for folder in folders if folder not in unfinished):
            stripped = Path(scratch) / folder.name
            if not copy_without_counters(folder / "train", stripped):
                print(f"{folder.name} has no counters, so it is the same in both tables")
            counted[folder.name] = answers_of(folder, folder / "train")
            uncounted[folder.name] = answers_of(folder, stripped)
    missed = summarise("With counters", counted)
    summarise("Without counters", uncounted)
    return verdict(missed + [f"{folder.name} was not recorded whole" for folder in unfinished])


if __name__ == "__main__":
    sys.exit(main())
