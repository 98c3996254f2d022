"""Compares a counter run with Nsight Compute, and its time with the plain run's.

With --record, it first fills the folder on this machine's GPU. Exits 1 on a miss."""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.ask import ask, verdict
from support.paths import BUILD, TRACES

MOST_POINTS = 5
SPARE_S = 2
BUSY_PERCENT = 60  # below it, Nsight Compute's own rule blames the grid or latencies
OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
SHARES = {
    "dram": "gpu__dram_throughput",
    "l2": "lts__throughput",
    "l1": "l1tex__throughput",
    "multiprocessors": "sm__throughput",
    "issue": "sm__issue_active",
    "fp64": "sm__pipe_fp64_cycles_active",
    "tensor": "sm__pipe_tensor_cycles_active",
    "special": "sm__inst_executed_pipe_xu",
}
# The parts of its two throughputs, by what they stand for. Issue counts only if no other is busy.
PARTS = {
    "dram|fbpa": "dram",
    "lts__": "l2",
    "l1tex__|pipe_lsu": "l1",
    "pipe_alu": "integer",
    "pipe_fma": "multiply-add",
    "pipe_fp64": "fp64",
    "pipe_tensor": "tensor",
    "pipe_xu": "special",
}
KINDS = {
    kind: f"smsp__sass_thread_inst_executed_op_{kind}_pred_on.sum" for kind in ("fp32", "integer")
}
PROGRAMS = {"limits": "limits 500", "short": "limits 20", "long": "replayed pinned long graph"}


def record_with_counters(path, command):
    """What both runs printed, and how long the second took."""
    with tempfile.NamedTemporaryFile("r") as output:
        wrapped = ["sh", "-c", 'exec "$@" >>"$0" 2>/dev/null', output.name, *command]
        arguments = [BUILD / "bin/gpuanalyze", "record", "--counters", "-o", path, "--", *wrapped]
        done = subprocess.run(arguments, capture_output=True, text=True, check=True)
        lines = output.read().splitlines()
    number, unit = re.search(r"in a second run of ([\d.]+) (m?s)", done.stderr).groups()
    return {
        "counter_run_s": float(number) / (1000 if unit == "ms" else 1),
        "results_are_equal": lines[: len(lines) // 2] == lines[len(lines) // 2 :],
    }


def ask_nsight(command):
    """For each kernel: its metrics by name, and the parts of its throughputs."""
    metrics = ",".join([*(name + OF_PEAK for name in SHARES.values()), *KINDS.values()])
    options = "--clock-control none --section SpeedOfLight --csv --print-units base"
    options += " --print-metric-name name --print-details all --metrics"
    arguments = ["ncu", *options.split(), metrics + ",launch__waves_per_multiprocessor", *command]
    lines = subprocess.run(
        arguments, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    kernels = {}
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        if re.fullmatch(r"[\d,.]+", row["Metric Value"] or ""):
            kernel = kernels.setdefault(row["Kernel Name"].split("(")[0], {"all": {}, "parts": {}})
            table = kernel["parts" if "Breakdown" in row["Body Item Label"] else "all"]
            table[row["Metric Name"].removesuffix(OF_PEAK)] = float(
                row["Metric Value"].replace(",", "")
            )
    return kernels


def record(folder):
    folder.mkdir(parents=True, exist_ok=True)
    runs = {}
    for name, words in PROGRAMS.items():
        program, *arguments = words.split()
        command = [BUILD / "tests/gpu" / program, *arguments]
        runs[name] = record_with_counters(folder / f"{name}.pb", command)
    (folder / "runs.json").write_text(json.dumps(runs, indent=1) + "\n")
    nsight = ask_nsight([BUILD / "tests/gpu/limits", "1"])
    (folder / "nsight.json").write_text(json.dumps(nsight) + "\n")


def nsight_bound(kernel):
    units = [
        (percent, bound)
        for part, percent in kernel["parts"].items()
        for pattern, bound in PARTS.items()
        if re.search(pattern, part)
    ]
    percent, bound = max(units)
    if percent >= BUSY_PERCENT:
        by_kind = max(KINDS, key=lambda kind: kernel["all"][KINDS[kind]])
        return by_kind if bound == "multiply-add" else bound
    if kernel["all"]["sm__throughput"] >= BUSY_PERCENT:
        return "issue"
    return "parallelism" if kernel["all"]["launch__waves_per_multiprocessor"] < 1 else "latency"


def disagreements(report, nsight):
    rows = {row["name"].split("(")[0]: row for row in report["counters"]["kernels"]}
    print(f"{'':19}{'bound':13}{'Nsight':13}" + "".join(f"{name[:7]:>9}" for name in SHARES))
    largest = 0
    for name, theirs in nsight.items():
        ours, bound = rows[name], nsight_bound(theirs)
        if not ours["busy"]:
            yield f"{name} was not read"
            continue
        pairs = [(100 * ours["busy"][key], theirs["all"][metric]) for key, metric in SHARES.items()]
        shares = "".join(f"{mine:5.0f}/{other:<3.0f}" for mine, other in pairs)
        print(f"{name:19}{ours['bound']:13}{bound:13}{shares}")
        points = max(abs(mine - other) for mine, other in pairs)
        largest = max(largest, points)
        if ours["bound"] != bound:
            yield f"{name} is bound by {bound}, not by {ours['bound']}"
        if points > MOST_POINTS:
            yield f"a share of {name} is {points:.1f} points off"
    print(
        f"Shares are gpuprof's and Nsight's, in percent. The largest gap is {largest:.1f} points."
    )


def costs(folder):
    print(f"\n{'':10}{'first run':>10}{'second run':>12}{'limit':>8}{'readings':>10}")
    for name, run in json.loads((folder / "runs.json").read_text()).items():
        report = ask(folder / f"{name}.pb")
        plain_s = report["wall_ns"] / 1e9
        limit_s = 2 * plain_s + SPARE_S
        readings = sum(row["readings"] for row in report["counters"]["kernels"])
        print(
            f"{name:10}{plain_s:8.2f} s{run['counter_run_s']:10.2f} s{limit_s:6.2f} s{readings:10}"
        )
        if run["counter_run_s"] > limit_s:
            yield f"{name}: the counter run took over twice the plain one, and {SPARE_S} s"
        if not run["results_are_equal"]:
            yield f"{name}: the results changed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("folder", nargs="?", type=Path, default=TRACES / "counters")
    options = parser.parse_args()
    if options.record:
        record(options.folder)
    nsight = json.loads((options.folder / "nsight.json").read_text())
    report = ask(options.folder / "limits.pb")
    return verdict([*disagreements(report, nsight), *costs(options.folder)])


if __name__ == "__main__":
    sys.exit(main())
