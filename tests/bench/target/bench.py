"""Scores `predict --target` from H100 traces on an H200's kernel times. Exits 1 on a miss."""

import json
import sys
from dataclasses import dataclass
from statistics import mean, median

from bench.ask import ask, holds, verdict
from support.paths import TRACES

CARDS = TRACES / "cards"
MAX_MEDIAN_ERROR = 0.12


@dataclass
class Case:
    workload: dict
    scale: str
    truth_ns: float
    unchanged_ns: float
    predicted_ns: dict

    @property
    def error(self):
        return self.predicted_ns["value"] / self.truth_ns - 1

    @property
    def unchanged_error(self):
        return self.unchanged_ns / self.truth_ns - 1


def read_manifest(path, group=None):
    manifest = json.loads(path.read_text())
    return {
        entry["name"]: manifest["defaults"] | entry | {"group": group or entry["set"]}
        for entry in manifest["workloads"]
    }


def cases_for(profile):
    workloads = read_manifest(TRACES / "validation/manifest.json", "validation")
    workloads |= read_manifest(CARDS / "manifest.json")
    for name, scales in json.loads((CARDS / "h200.json").read_text())["kernel_ns"].items():
        for scale, times in scales.items():
            (trace,) = (CARDS / "h100" / name / f"{scale}x").glob("*.pb")
            (answer,) = ask("predict", "--target", profile, trace)["predictions"]
            unchanged_ns = ask(trace)["totals"]["kernel_ns"]
            yield Case(workloads[name], scale, median(times), unchanged_ns, answer["kernel_ns"])


def print_cases(cases):
    print(f"{'kernel time':20}{'H100, ms':>10}{'H200, ms':>10}{'no change':>11}{'predicted':>11}")
    for case in cases:
        name = case.workload["name"] + "*" * case.workload["memory_bound"]
        print(
            f"{name:15}{case.scale:>4}x{case.unchanged_ns / 1e6:10.3f}{case.truth_ns / 1e6:10.3f}"
            f"{case.unchanged_error:+11.1%}{case.error:+11.1%}"
            + "  outside the range"
            * (not holds(case.predicted_ns, case.truth_ns))
        )
    print("* bound by memory, by design")


def summarise(label, cases):
    """Prints a row, and returns the median errors of gpuprof and of assuming no change."""
    ours, theirs = [abs(c.error) for c in cases], [abs(c.unchanged_error) for c in cases]
    held = sum(holds(case.predicted_ns, case.truth_ns) for case in cases)
    print(f"{label:34}", end="")
    for errors in ours, theirs:
        print(f"{median(errors):9.1%} /{mean(errors):6.1%} /{max(errors):6.1%}", end="")
    print(f"{held:6} of {len(cases)}")
    return median(ours), median(theirs)


def misses(profile, cases):
    print(f"\n--target {profile:25}{'median / mean / worst':>25}{'no change':>25}{'in range':>12}")
    for group in "validation", "development", "held-out":
        chosen = [case for case in cases if case.workload["group"] == group]
        if summarise(group, chosen)[0] > MAX_MEDIAN_ERROR:
            yield f"{profile}, {group}: the median error is over {MAX_MEDIAN_ERROR:.0%}"
        bound = [case for case in chosen if case.workload["memory_bound"]]
        ours, unchanged = summarise("  of these, bound by memory", bound)
        if ours >= unchanged:
            yield f"{profile}, {group}: no better than no change, where memory is the bound"


def main():
    cases = {profile: list(cases_for(profile)) for profile in ("h200-measured", "h200")}
    if not all(cases.values()):
        sys.exit(f"no recordings are listed in {CARDS / 'h200.json'}")
    print_cases(cases["h200-measured"])
    return verdict([miss for profile in cases for miss in misses(profile, cases[profile])])


if __name__ == "__main__":
    sys.exit(main())
