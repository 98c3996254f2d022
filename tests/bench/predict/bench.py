"""Scores `gpuanalyze predict` on the validation set, beside curve fits.

Exits with 1 if a recording could not be read or gpuanalyze gave no answer. A missed target is
reported, and is no failure."""

import argparse
import json
import sys
from pathlib import Path

import tables
from recordings import Unusable, read_workload
from scores import Scorer, replay_errors

VALIDATION = Path(__file__).parents[3] / "traces" / "validation"
SCORED_SETS = ["h200", "h100"]  # both served to develop the model


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["all"], help="sets or workloads (all)")
    parser.add_argument("--gpuanalyze", required=True)
    parser.add_argument("--cache", type=Path, required=True, help="keeps the baselines' fits")
    parser.add_argument("--recordings", type=Path, default=VALIDATION)
    options = parser.parse_args()
    entries = json.loads((VALIDATION / "manifest.json").read_text())["workloads"]
    labels = [{"all", entry["set"], entry["name"]} for entry in entries]
    if unknown := set(options.names).difference(*labels):
        parser.error(f"no set or workload is named {', '.join(sorted(unknown))}")
    options.entries = [
        entry for entry, own in zip(entries, labels, strict=True) if own & set(options.names)
    ]
    options.scored_count = sum(entry["set"] in SCORED_SETS for entry in entries)
    return options


def read_recorded(options, problems):
    workloads, missing = [], {}
    for entry in options.entries:
        folder = options.recordings / entry["name"]
        if not folder.exists():
            missing.setdefault(entry["set"], []).append(entry["name"])
            continue
        try:
            workloads.append(read_workload(options.gpuanalyze, entry, folder))
        except (Unusable, OSError) as problem:
            problems.append(f"{entry['name']} is left out: {problem}")
    for set_name, names in missing.items():
        print(f"Not recorded yet, of the {set_name} set: {', '.join(names)}")
    return workloads


def report(workloads, scorer, scored_count):
    print(tables.LEGEND)
    cases = {workload.name: scorer.from_sweep(workload) for workload in workloads}

    def scored_cases(members):
        return [c for member in members for c in cases[member.name] if c.scale in tables.SCALES]

    sets = {}
    for workload in workloads:
        sets.setdefault(workload.set, []).append(workload)
    for name, members in sets.items():
        gpus = "; ".join(sorted({member.gpu for member in members}))
        tables.print_cases(f"The {name} set ({gpus})", scored_cases(members))

    scans = [w for w in workloads if w.name.startswith("seqscan") and w.set in SCORED_SETS]
    from_one_trace = {scan.name: scorer.from_one_trace(scan, 10) for scan in scans}
    for name, single in from_one_trace.items():
        tables.print_cases(f"{name}, far out", [c for c in cases[name] if c.scale >= 10])
        tables.print_cases(f"{name}, from one trace", single)

    recorded_sets = [name for name in SCORED_SETS if name in sets]
    scored = [workload for name in recorded_sets for workload in sets[name]]
    for name in recorded_sets:
        tables.print_summary(f"The {name} set", scored_cases(sets[name]), sets[name])
    if len(recorded_sets) > 1:
        tables.print_summary("Both sets", scored_cases(scored), scored)
    if scored:
        memory = {
            w.name: [case for case in scorer.memory_cases[w.name] if case.scale in tables.SCALES]
            for w in scored
        }
        tables.print_memory(scorer.memory_back_tests, memory)

    print(f"\nTargets, judged on {len(scored)} of the {scored_count} workloads")
    if scored:
        tables.print_accuracy_verdicts(scored_cases(scored))
    for name, single in from_one_trace.items():
        tables.print_seqscan_verdicts(name, cases[name], single)
    tables.print_replay_verdict(replay_errors(workloads))


def main():
    options = parse_options()
    scorer = Scorer(options.gpuanalyze, options.cache)
    workloads = read_recorded(options, scorer.problems)
    if workloads:
        report(workloads, scorer, options.scored_count)
    for problem in scorer.problems:
        print(problem, file=sys.stderr)
    return 1 if scorer.problems else 0


if __name__ == "__main__":
    sys.exit(main())
