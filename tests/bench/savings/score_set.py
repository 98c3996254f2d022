"""Scores the promised savings on sets that record_set.py recorded, pooled. Exits with 1 if a target
is missed."""

import argparse
import json
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.savings.report import measured, promised
from bench.savings.score import NO_SAVING, Comparison, Target, difference, run_analyzer

LEAST_PROGRAMS = 16
# The report advises nothing smaller.
REAL_SHARE = 0.03
ROW = "{:<22}{:<28}{:>18}{:>14}{:>7}  {}"


@dataclass
class Case(Comparison):
    name: str
    finding: str | None  # that names one of the lines which the fix changes
    rank: int
    left_out: str | None  # why the program says nothing of the promise

    @property
    def ratio(self):
        low, high = self.predicted["low"], self.predicted["high"]
        return high / low if low > 0 else math.inf


def names_a_line(finding, entry):
    """A finding about host code names the wait that has to move in its fix."""
    in_fix = re.findall(rf"{re.escape(entry['file'])}:(\d+)", finding["fix"])
    return any(int(line) in entry["lines"] for line in in_fix) or any(
        Path(site["file"] or "").name == Path(entry["file"]).name and site["line"] in entry["lines"]
        for site in (finding, *finding["other_sites"])
    )


def reason_to_leave_out(entry, form):
    """Advice that gains nothing is a miss. It is the author's fix that shows a gain to be real."""
    slow, fixed = (entry["forms"][each]["runs"] for each in ("slow", form))
    if len({run["result"] for run in slow + fixed}) > 1:
        return "its checksums differ"
    if difference(entry, "slow", "fixed", "work_ns").ns < REAL_SHARE * median(
        run["work_ns"] for run in slow
    ):
        return "its fix gains nothing"
    return None


def score_case(entry, report):
    """The promise is that of the first finding on the fix's lines, with any more of its kind there,
    and without other fixes, which the program does not get. A gain that is not found, or whose
    figure is withheld, is promised nothing."""
    found = [(i, f) for i, f in enumerate(report["findings"], 1) if names_a_line(f, entry)]
    rank, finding = found[0] if found else (0, {"id": None})
    alike = [
        each["saving_alone_ns"] or each["saving_ns"]
        for _, each in found
        if each["id"] == finding["id"]
    ]
    promise = {key: sum(saving[key] for saving in alike) for key in NO_SAVING}
    form = entry.get("advised", {}).get(finding["id"], "fixed")
    gain, left_out = difference(entry, "slow", form, "work_ns"), reason_to_leave_out(entry, form)
    return Case(promise, gain, entry["name"], finding["id"], rank, left_out)


def evaluate(folders, analyze=run_analyzer):
    """The cases, and the names of the programs that were not recorded."""
    cases, missing = [], []
    for folder in folders:
        for name in (each["name"] for each in json.loads((folder / "manifest.json").read_text())):
            if not (folder / f"{name}.json").exists():
                missing.append(name)
                continue
            entry = json.loads((folder / f"{name}.json").read_text())
            cases.append(score_case(entry, analyze(folder / entry["forms"]["slow"]["trace"], None)))
    return cases, missing


def targets(cases):
    cases = [case for case in cases if not case.left_out]
    enough = Target(f"at least {LEAST_PROGRAMS} programs", len(cases) >= LEAST_PROGRAMS, len(cases))
    if not cases:
        return [enough]
    error, signed = median(abs(c.error) for c in cases), median(c.error for c in cases)
    held = sum(case.in_range for case in cases)
    ratio = median([case.ratio for case in cases if case.finding] or [math.inf])
    return [
        enough,
        Target("median error at most 10%", error <= 0.1, f"{error:.1%}"),
        Target("median signed error within 5%", abs(signed) <= 0.05, f"{signed:+.1%}"),
        Target("80% of the ranges hold", held >= 0.8 * len(cases), f"{held} of {len(cases)}"),
        Target("median ratio of a range's ends under 1.6", ratio < 1.6, f"{ratio:.2f}"),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    cases, missing = evaluate(parser.parse_args().recordings)
    print(ROW.format("program", "finding (rank)", "promised, ms", "measured, ms", "error", "range"))
    for case in cases:
        finding = f"{case.finding} ({case.rank})" if case.finding else "NOT FOUND"
        verdict = (
            f"left out: {case.left_out}"
            if case.left_out
            else "holds"
            if case.in_range
            else "MISSES"
        )
        figures = promised(case.predicted), measured(case.measured), f"{case.error:+.0%}"
        print(ROW.format(case.name, finding, *figures, verdict))
    if missing:
        print(f"not recorded: {', '.join(missing)}")
    for target in targets(cases):
        print(f"{'holds' if target.holds else 'MISSED':<8}{target.text}: {target.observed}")
    return not all(target.holds for target in targets(cases))


if __name__ == "__main__":
    sys.exit(main())
