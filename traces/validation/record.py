#!/usr/bin/env python3
"""Records the validation set on this machine's GPU. README.md describes what it writes."""

import argparse
import json
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

MANIFEST = Path(__file__).with_name("manifest.json")
RUN_LIMIT_S = 120
INPUT_FOLDER = "inputs"

Json = dict[str, Any]
Sizes = dict[str, int]


class RunFailed(Exception):
    pass


def run_timed(command: list[str], folder: Path) -> int:
    """Nanoseconds from spawn to exit."""
    start_ns = time.monotonic_ns()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        # With a timeout of its own, communicate() polls, and sees the exit up to 50 ms late.
        watchdog = threading.Timer(RUN_LIMIT_S, process.kill)
        watchdog.daemon = True
        watchdog.start()
        output = process.communicate()[0].decode(errors="replace")
        elapsed_ns = time.monotonic_ns() - start_ns
        watchdog.cancel()
    if process.returncode != 0:
        raise RunFailed(f"{' '.join(command)}: status {process.returncode}\n{output[-1000:]}")
    return elapsed_ns


class Workload:
    """One entry of the manifest, run inside the folder of programs."""

    def __init__(self, entry: Json, programs: Path) -> None:
        self.entry = entry
        self.programs = programs
        self.failures: list[str] = []
        largest = {name: max(sizes) for name, sizes in entry["train"].items()}
        self.largest: Json = {"scale": 1, "at": largest, "timed_runs": entry["training_timed_runs"]}
        self.targets: list[Json] = [entry | target for target in entry["targets"]]

    def argument(self, name: str, size: int) -> str:
        """A size as the program takes it: the number, or a file generated on first use."""
        if name not in self.entry.get("generate", {}):
            return str(size)
        path = f"{INPUT_FOLDER}/{name}-{size}.fa"
        if not (self.programs / path).exists():
            (self.programs / INPUT_FOLDER).mkdir(exist_ok=True)
            with open(self.programs / path, "wb") as file:
                generate = self.entry["generate"][name].format(size).split()
                subprocess.run(generate, stdout=file, check=True)
        return path

    def command(self, sizes: Sizes) -> list[str]:
        """A parameter that has no size stays as {name}, for `gpuanalyze sweep` to fill."""
        values = {name: f"{{{name}}}" for name in self.entry["train"]}
        for name, size in (self.entry.get("fixed", {}) | sizes).items():
            values[name] = self.argument(name, size)
        return [word.format_map(values) for word in self.entry["command"].split()]

    def parameters(self, sizes: Sizes) -> Sizes:
        """The sizes as gpuanalyze knows them: a file counts by its bytes."""
        return {
            name: (self.programs / self.argument(name, size)).stat().st_size
            if name in self.entry.get("generate", {})
            else size
            for name, size in sizes.items()
        }

    def attempt(self, command: list[str]) -> list[int]:
        """The run's time, or nothing if it failed."""
        try:
            return [run_timed(command, self.programs)]
        except RunFailed as failure:
            print(failure, file=sys.stderr)
            self.failures.append(str(failure).splitlines()[0])
            return []

    def sweep(self, ladders: dict[str, list[int]], repeats: int, folder: Path) -> None:
        """Adds the recordings that `folder` lacks."""
        lists = [
            f"{name}={','.join(self.argument(name, size) for size in sizes)}"
            for name, sizes in ladders.items()
        ]
        options = ["--repeats", str(repeats), "-o", str(folder)]
        self.attempt(["gpuanalyze", "sweep", *lists, *options, "--", *self.command({})])

    def record_round(self, repeat: int, folder: Path, times: dict[int, list[int]]) -> None:
        """One recording of every size, then this round's share of the unprofiled runs."""
        self.sweep(self.entry["train"], repeat, folder / "train")
        due = [target["at"] for target in self.targets if repeat <= target["repeats"]]
        ladders = {name: sorted({at[name] for at in due}) for name in self.entry["train"]}
        self.sweep(ladders, repeat, folder / "target")
        for point in [self.largest, *self.targets]:
            for _ in range(repeat - 1, point["timed_runs"], self.entry["repeats"]):
                times[point["scale"]] += self.attempt(self.command(point["at"]))

    def record(self, folder: Path, gpu: str) -> None:
        # The first run fills the file cache and CuPy's cache of compiled kernels.
        run_timed(self.command(self.largest["at"]), self.programs)
        # An existing folder is refused: its recordings may be from another machine.
        folder.mkdir(parents=True)
        points = [self.largest, *self.targets]
        times: dict[int, list[int]] = {point["scale"]: [] for point in points}
        for repeat in range(1, self.entry["repeats"] + 1):
            self.record_round(repeat, folder, times)
        runs = [
            {
                "scale": point["scale"],
                "params": self.parameters(point["at"]),
                "command": self.command(point["at"]),
                "wall_ns": times[point["scale"]],
            }
            for point in points
        ]
        timings = {"gpu": gpu, "failures": self.failures, "unprofiled": runs}
        (folder / "timings.json").write_text(json.dumps(timings, indent=1) + "\n")
        if not self.failures:
            for log in folder.rglob("*.log"):
                log.unlink()

    def rehearse(self) -> None:
        for point in [self.largest, *(target for target in self.targets if target["scale"] == 10)]:
            command = self.command(point["at"])
            for elapsed_ns in self.attempt(command):
                print(f"{elapsed_ns / 1e9:7.2f} s  {' '.join(command)}")


def choose(parser: argparse.ArgumentParser, names: list[str], path: Path) -> list[Json]:
    manifest = json.loads(path.read_text())
    entries = [manifest["defaults"] | entry for entry in manifest["workloads"]]
    chosen: dict[str, Json] = {}
    for name in names:
        matches = {e["name"]: e for e in entries if name in ("all", e["set"], e["name"])}
        if not matches:
            parser.error(f"{path} has no set or workload named {name!r}")
        chosen |= matches
    return list(chosen.values())


def check_machine(parser: argparse.ArgumentParser, programs: Path) -> str:
    """The GPU's name and driver. Exits if nothing could be recorded."""
    if (programs / INPUT_FOLDER).exists():
        parser.error(f"{programs / INPUT_FOLDER} is in the way of the generated inputs")
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        return subprocess.check_output(query, text=True).strip()
    except (OSError, subprocess.CalledProcessError) as error:
        parser.error(f"found no GPU: {error}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that `make workloads` filled")
    parser.add_argument("output", type=Path, help="gets a folder for each workload")
    parser.add_argument("names", nargs="+", help="all, or sets and workloads of manifest.json")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="record nothing; time one run at the largest training size and one at 10x",
    )
    options = parser.parse_args()
    entries = choose(parser, options.names, MANIFEST)
    gpu = check_machine(parser, options.programs)

    failed = []
    for entry in entries:
        workload, start_s = Workload(entry, options.programs), time.monotonic()
        try:
            if options.rehearse:
                workload.rehearse()
            else:
                workload.record(options.output.resolve() / entry["name"], gpu)
        except (RunFailed, OSError, subprocess.CalledProcessError) as error:
            print(f"{entry['name']}: {error}", file=sys.stderr)
            workload.failures.append(str(error))
        finally:
            shutil.rmtree(options.programs / INPUT_FOLDER, ignore_errors=True)
        failed += [entry["name"]] if workload.failures else []
        print(f"{entry['name']}: {time.monotonic() - start_s:.0f} s", flush=True)
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
