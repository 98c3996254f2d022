"""Prints predicted against measured savings. Exits with 1 if a target is missed."""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median

from bench.savings.score import errors_by_finding, evaluate, targets
from support.paths import TRACES

ROW = "{:<11}{:<37}{:>16}{:>13}{:>13}{:>7}  {:<7}{}"


def promised(saving):
    return "{:.0f} ({:.0f}-{:.0f})".format(*(saving[key] / 1e6 for key in ("value", "low", "high")))


def measured(difference):
    return f"{difference.ns / 1e6:.0f} ± {difference.noise_ns / 1e6:.1f}"


def print_pairs(score):
    print("Savings in ms: the median of the pairs' differences ± the deviation of one pair.")
    print("`measured` leaves out start-up and tear-down; `process` includes them.\n")
    print(
        ROW.format(
            "program", "faults", "predicted", "measured", "process", "error", "range", "first"
        )
    )
    for pair in score.pairs:
        print(
            ROW.format(
                pair.name,
                " + ".join(pair.faults),
                promised(pair.predicted),
                measured(pair.measured),
                measured(pair.whole_process),
                f"{pair.error:+.0%}",
                "holds" if pair.in_range else "MISSES",
                "right" if pair.right_first else f"WRONG: {pair.first}",
            )
        )
    print(f"\n{'error by finding':<20}{'median':>7}{'worst':>7}")
    for finding, errors in errors_by_finding(score).items():
        print(f"{finding:<20}{median(errors):>7.0%}{max(errors):>7.0%}")


def print_other_cases(score):
    print()
    for pair in score.pairs:
        if pair.others:
            print(f"{pair.name + ' slow':<20}also, not scored: {'; '.join(pair.others)}")
    for name, findings in score.unwanted.items():
        print(f"{name:<20}{'ADVISED: ' + '; '.join(findings) if findings else 'no advice'}")
    for name, (loss, advised) in score.pinning.items():
        verdict = "ADVISED" if advised else "not advised"
        print(f"{name:<20}cudaMallocHost adds {measured(loss)} ms, and is {verdict}")
    if case := score.seqscan:
        print(f"\nseqscan is promised {promised(case.predicted)} ms")
        for remedy, gain in case.gains.items():
            note = f"follows the advice: error {case.error:+.0%}" if remedy == case.remedy else ""
            rest = f"({measured(case.gains_without_reading[remedy])} outside reading the file)"
            print(f"  {remedy:<12}gains {measured(gain):<13}{rest:<40}{note}".rstrip())
    if score.missing:
        print(f"\nnot recorded: {', '.join(score.missing)}")


def print_score(score, title):
    print(f"== {title}: {', '.join(sorted(score.gpus)) or 'no recordings'} ==")
    print_pairs(score)
    print_other_cases(score)
    print()
    for target in targets(score):
        print(f"{'holds' if target.holds else 'MISSED':<8}{target.text}: {target.observed}")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="?", type=Path, default=TRACES / "savings")
    folder = parser.parse_args().recordings
    try:
        scores = {
            "With the machine profile": evaluate(folder, with_profile=True),
            "From the trace alone": evaluate(folder, with_profile=False),
        }
    except subprocess.CalledProcessError as error:
        parser.exit(2, f"gpuanalyze failed on {error.cmd[-1]}\n")
    for title, score in scores.items():
        print_score(score, title)
    return 0 if all(target.holds for score in scores.values() for target in targets(score)) else 1


if __name__ == "__main__":
    sys.exit(main())
