"""The validation set as the benchmark sees it: each trace's report, and what was measured."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

METRICS = {"kernel_ns": "kernel", "device_ns": "kernel + copy", "wall_ns": "wall"}
MEMORY = "peak_device_range"


class Unusable(Exception):
    """A recording is missing or damaged, or gpuanalyze gave no answer."""


@dataclass
class Trace:
    path: Path
    params: dict
    report: dict

    def total(self, metric):
        totals = self.report["totals"]
        return {
            "kernel_ns": totals["kernel_ns"],
            "device_ns": totals["kernel_ns"] + totals["copy_ns"],
            "wall_ns": self.report["wall_ns"],
            "copy_bytes": totals["copy_bytes"],
            MEMORY: self.report["peak_device_bytes"],
        }[metric]


@dataclass
class Point:
    """A size that was both recorded and run without the profiler."""

    params: dict
    traces: list
    unprofiled_ns: list

    def recorded(self, metric):
        return median(trace.total(metric) for trace in self.traces)

    def truth(self, metric):
        return median(self.unprofiled_ns) if metric == "wall_ns" else self.recorded(metric)


@dataclass
class Workload:
    name: str
    set: str
    folder: Path
    gpu: str
    training: list
    largest: Point
    targets: dict  # Points, by how many times the largest training size's data they hold

    def traces(self):
        return self.training + [trace for point in self.targets.values() for trace in point.traces]


def ask(gpuanalyze, *arguments):
    done = subprocess.run([gpuanalyze, *arguments], capture_output=True, text=True)
    command = " ".join(map(str, ["gpuanalyze", *arguments]))
    if done.returncode != 0:
        raise Unusable(f"{command}: status {done.returncode}: {done.stderr.strip()}")
    try:
        return json.loads(done.stdout)
    except ValueError as error:
        raise Unusable(f"{command}: not JSON: {error}") from None


def read_trace(gpuanalyze, path, parameter_names):
    """Sizes come from the name that `gpuanalyze sweep` gave the file, such as n-4096.2.pb."""
    params = {}
    for name in parameter_names:
        found = re.search(rf"{name}-(\d+)", path.name)
        if not found:
            raise Unusable(f"{path}: its name gives no size for {name}")
        params[name] = int(found[1])
    report = ask(gpuanalyze, "--json", path)
    if not report["complete"]:
        raise Unusable(f"{path} is incomplete: remove it or record it again")
    return Trace(path, params, report)


def read_workload(gpuanalyze, entry, folder):
    timings = json.loads((folder / "timings.json").read_text())
    paths = sorted(folder.glob("train/*.pb")) + sorted(folder.glob("target/*.pb"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        traces = list(pool.map(lambda path: read_trace(gpuanalyze, path, entry["train"]), paths))

    points = {}
    for run in timings["unprofiled"]:
        matching = [trace for trace in traces if trace.params == run["params"]]
        if not matching or (run["scale"] > 1 and not run["wall_ns"]):
            raise Unusable(f"{folder}: no recording or no unprofiled run at {run['scale']}x")
        points[run["scale"]] = Point(run["params"], matching, run["wall_ns"])
    training = [trace for trace in traces if trace.path.parent.name == "train"]
    largest = points.pop(1)
    return Workload(entry["name"], entry["set"], folder, timings["gpu"], training, largest, points)
