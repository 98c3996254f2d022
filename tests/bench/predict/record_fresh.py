#!/usr/bin/env python3
"""Records a set of workloads on this machine's GPU, for fresh.py to score. It needs only the
standard library, and gpuanalyze on the PATH. docs/model.md describes the set's manifest.json."""

import argparse
import json
import re
import subprocess
import sys
import time
from pathlib import Path

RUN_LIMIT_S = 120
SCALE = 10


def command_of(entry, folder):
    if entry["language"] == "python":
        return [sys.executable, str(folder / entry["file"]), "{n}"]
    return [str(folder / "bin" / entry["name"]), "{n}"]


def timed(command, size):
    """Nanoseconds from spawn to exit, and by the program's own clock if it prints that."""
    words = [word.replace("{n}", str(size)) for word in command]
    start_ns = time.monotonic_ns()
    # Given a timeout of its own, subprocess polls, and sees the exit up to 50 ms late.
    output = subprocess.check_output(["timeout", str(RUN_LIMIT_S), *words], text=True)
    wall_ns = time.monotonic_ns() - start_ns
    loop = re.search(r"^loop_s (\S+)", output, re.MULTILINE)
    return wall_ns, round(float(loop[1]) * 1e9) if loop else None


def sweep(command, sizes, repeats, folder, *options):
    ladder = "n=" + ",".join(map(str, sizes))
    words = [
        "gpuanalyze",
        "sweep",
        ladder,
        f"--repeats={repeats}",
        "--keep",
        "-o",
        folder,
        *options,
    ]
    subprocess.run([*words, "--", *command], check=True, timeout=RUN_LIMIT_S * 2 * len(sizes))


def record(entry, programs, folder, options, gpu):
    """In rounds, so that drift in the machine touches the sweep and the truth alike."""
    command = command_of(entry, programs)
    is_slow = entry["language"] == "python"
    repeats = options.script_repeats if is_slow else options.repeats
    timed_runs = options.script_timed_runs if is_slow else options.timed_runs
    # An existing folder is refused: its recordings may be from another machine.
    folder.mkdir(parents=True)
    # The first run also fills the file cache and the caches of compiled kernels.
    timed(command, entry["sweep"][0])
    runs = {1: [], SCALE: []}
    for repeat in range(1, repeats + 1):
        sweep(command, entry["sweep"], repeat, folder / "train")
        for _ in range(repeat - 1, timed_runs, repeats):
            runs[SCALE].append(timed(command, entry["test"]))
    # After the sweep, since a library may compile another kernel for each size.
    runs[1].append(timed(command, entry["sweep"][-1]))
    sweep(command, [entry["test"]], 1, folder / "target", "--no-counters")
    sizes = {1: entry["sweep"][-1], SCALE: entry["test"]}
    unprofiled = [
        {
            "scale": scale,
            "params": {"n": sizes[scale]},
            "wall_ns": [wall_ns for wall_ns, _ in times],
            "loop_ns": [loop_ns for _, loop_ns in times if loop_ns],
        }
        for scale, times in runs.items()
    ]
    timings = {"gpu": gpu, "small": entry.get("small", False), "unprofiled": unprofiled}
    (folder / "timings.json").write_text(json.dumps(timings, indent=1) + "\n")
    for path in [*folder.rglob("*.inputs"), *folder.rglob("*.log")]:
        path.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="holds manifest.json, and the programs built")
    parser.add_argument("output", type=Path, help="gets a folder for each workload")
    parser.add_argument("names", nargs="*", help="workloads or languages (all)")
    parser.add_argument("--repeats", type=int, default=2, help="recordings of each size (2)")
    parser.add_argument("--timed-runs", type=int, default=3, help="of the test size (3)")
    parser.add_argument("--script-repeats", type=int, default=1, help="the same for Python (1)")
    parser.add_argument("--script-timed-runs", type=int, default=2, help="(2)")
    options = parser.parse_args()
    entries = json.loads((options.programs / "manifest.json").read_text())
    if unknown := set(options.names).difference(*({e["name"], e["language"]} for e in entries)):
        parser.error(f"the manifest has no {', '.join(sorted(unknown))}")
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    gpu = subprocess.check_output(query, text=True).strip()
    failed = []
    for entry in entries:
        if options.names and not {entry["name"], entry["language"]} & set(options.names):
            continue
        start_s = time.monotonic()
        try:
            record(entry, options.programs.resolve(), options.output / entry["name"], options, gpu)
        except (OSError, subprocess.SubprocessError) as error:
            print(f"{entry['name']}: {error}", file=sys.stderr)
            failed.append(entry["name"])
        print(f"{entry['name']}: {time.monotonic() - start_s:.0f} s", flush=True)
    return f"failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
