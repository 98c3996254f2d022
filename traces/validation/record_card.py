#!/usr/bin/env python3
"""Records the validation workloads' kernel times on this machine's GPU, for comparing cards.
../cards/README.md describes what it writes."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from record import INPUT_FOLDER, MANIFEST, Json, Workload, check_machine, choose

LARGEST_SCALE = 10


def kernel_ns(trace: Path) -> int:
    report = json.loads(subprocess.check_output(["gpuanalyze", "--json", trace]))
    if not report["complete"]:
        raise ValueError(f"{trace} is incomplete")
    return int(report["totals"]["kernel_ns"])


def record(workload: Workload, repeats: int, folder: Path) -> dict[int, list[int]]:
    """Each repeat's kernel time, by how many times the largest training size's data it had."""
    times = {}
    for point in [workload.largest, *workload.targets]:
        if point["scale"] <= LARGEST_SCALE:
            traces = folder / f"{point['scale']}x"
            workload.sweep({name: [size] for name, size in point["at"].items()}, repeats, traces)
            if workload.failures:
                raise ValueError(workload.failures[0])
            times[point["scale"]] = [kernel_ns(trace) for trace in sorted(traces.glob("*.pb"))]
    for log in folder.rglob("*.log"):
        log.unlink()
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that `make workloads` filled")
    parser.add_argument("output", type=Path, help="a new folder, for the traces and summary.json")
    parser.add_argument("names", nargs="+", help="all, or sets and workloads of the manifest")
    parser.add_argument("--manifest", type=Path, default=MANIFEST)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    entries = choose(parser, options.names, options.manifest)
    summary: Json = {"gpu": check_machine(parser, options.programs), "kernel_ns": {}}
    output = options.output.resolve()
    if output.exists():
        parser.error(f"{output} exists, and its recordings may be from another card")
    output.mkdir(parents=True)

    for entry in entries:
        name, workload = entry["name"], Workload(entry, options.programs)
        try:
            summary["kernel_ns"][name] = record(workload, options.repeats, output / name)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
        finally:
            shutil.rmtree(options.programs / INPUT_FOLDER, ignore_errors=True)
        (output / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    return int(len(summary["kernel_ns"]) < len(entries))


if __name__ == "__main__":
    sys.exit(main())
