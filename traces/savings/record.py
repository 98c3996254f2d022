#!/usr/bin/env python3
"""Times and records the programs of manifest.json on this machine's GPU. See README.md."""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[1] / "reference-apps/faults/pairs"
MANIFEST = json.loads((HERE / "manifest.json").read_text())
PROGRAMS = [*MANIFEST["pairs"], *MANIFEST["negatives"], *MANIFEST["pinning_loses"]]
ROUNDS = 9
SEQSCAN_ROUNDS = 25  # reading its database is far noisier than the fault programs are
COMMAND_LIMIT_S = 20

Json = dict[str, Any]
Commands = dict[str, list[str]]


class Failure(Exception):
    """One entry cannot be recorded; the others still can."""


def run(command: list[str], folder: Path, stdout: Any = subprocess.PIPE) -> Json:
    # subprocess's own timeout polls for the exit, which would add up to 50 ms to the wall time.
    limited = ["timeout", "--kill-after=2", str(COMMAND_LIMIT_S), *command]
    start_ns = time.monotonic_ns()
    done = subprocess.run(limited, cwd=folder, stdout=stdout, stderr=subprocess.PIPE, text=True)
    wall_ns = time.monotonic_ns() - start_ns
    if done.returncode:
        raise Failure(f"`{' '.join(command)}` ended with {done.returncode}: {done.stderr.strip()}")
    return {"stdout": done.stdout, "stderr": done.stderr, "wall_ns": wall_ns}


def read_program_output(output: Json) -> Json:
    return {"wall_ns": output["wall_ns"], **json.loads(output["stdout"])}


def read_seqscan_output(output: Json) -> Json:
    times = re.findall(r"^(\S+) +([\d.]+) s\b", output["stderr"], re.MULTILINE)
    return {
        "wall_ns": output["wall_ns"],
        "result": hashlib.sha256(output["stdout"].encode()).hexdigest()[:16],
        **{f"{name}_ns": round(float(seconds) * 1e9) for name, seconds in times},
    }


def time_forms(commands: Commands, rounds: int, read: Callable[[Json], Json], folder: Path) -> Json:
    """Unprofiled runs. Every other round goes backwards, so that no form always runs first."""
    forms: Json = {form: {"command": command, "runs": []} for form, command in commands.items()}
    for number in range(rounds):
        for form in list(forms)[:: -1 if number % 2 else 1]:
            forms[form]["runs"].append(read(run(commands[form], folder)))
    results = {form: {each["result"] for each in forms[form]["runs"]} for form in forms}
    if len(set().union(*results.values())) > 1:
        raise Failure(f"the runs' results differ: {results}")
    return forms


def trace_forms(name: str, forms: Json, traced: list[str], folder: Path) -> None:
    for form in traced:
        trace = forms[form]["trace"] = f"{name}-{form}.pb"
        run(["gpuanalyze", "record", "-o", trace, "--", *forms[form]["command"]], folder)
        if not (folder / trace).exists():
            raise Failure(f"gpuanalyze record wrote no {trace}")


def marked_faults(name: str) -> list[Json]:
    """The pair's faults, main one first, each with the lines of the statements marked for it."""
    source = SOURCES / f"{name}.c"
    text = source.read_text()
    lines: dict[str, list[int]] = {}
    for mark in re.finditer(r"/\* fault: ([^*]+) \*/\n([^;]*;)", text):
        first, last = (text.count("\n", 0, position) + 1 for position in mark.span(2))
        for fault in mark[1].split(" + "):
            lines.setdefault(fault, []).extend(range(first, last + 1))
    expected = MANIFEST["pairs"][name]
    if set(lines) != set(expected):
        raise Failure(f"{source.name} marks {sorted(lines)}, but the manifest has {expected}")
    return [{"id": fault, "file": source.name, "lines": lines[fault]} for fault in expected]


def record_program(name: str, folder: Path) -> Json:
    if name in MANIFEST["negatives"]:
        forms = time_forms({"healthy": [name]}, 1, read_program_output, folder)
        trace_forms(name, forms, ["healthy"], folder)
        return {"forms": forms}
    is_pair = name in MANIFEST["pairs"]
    faults = marked_faults(name) if is_pair else []
    commands = {form: [name, form] for form in ("slow", "fixed")}
    forms = time_forms(commands, ROUNDS if is_pair else 3, read_program_output, folder)
    trace_forms(name, forms, ["slow", "fixed"] if is_pair else ["fixed"], folder)
    return {"faults": faults, "forms": forms}


def record_seqscan(name: str, folder: Path) -> Json:
    case = MANIFEST[name]
    inputs = {file: [name, "generate", *options] for file, options in case["inputs"].items()}
    for file, command in inputs.items():
        with (folder / file).open("w") as output:
            run(command, folder, output)
    commands = {form: [name, "--stats", *extra, *inputs] for form, extra in case["forms"].items()}
    forms = time_forms(commands, SEQSCAN_ROUNDS, read_seqscan_output, folder)
    trace_forms(name, forms, ["default"], folder)
    return {"inputs": inputs, "forms": forms}


def calibrate(output: Path) -> Json:
    """Entries may be recorded on different machines, so each names its own profile."""
    profile = time.strftime("machine-%Y%m%d-%H%M%S.json", time.gmtime())
    wall_ns = run(["gpuprof-calibrate", "-o", profile], output)["wall_ns"]
    gpu = json.loads((output / profile).read_text())["device"]["name"]
    return {"gpu": gpu, "system": os.uname().release, "profile": profile, "calibrate_ns": wall_ns}


def record_entry(name: str, machine: Json, output: Path) -> None:
    """An earlier recording of the entry is replaced only once the new one is whole."""
    with tempfile.TemporaryDirectory(prefix="savings-") as folder:
        entry = (record_seqscan if name == "seqscan" else record_program)(name, Path(folder))
        for trace in Path(folder).glob("*.pb"):
            shutil.copyfile(trace, output / trace.name)
    (output / f"{name}.json").write_text(json.dumps({"machine": machine, **entry}, indent=1) + "\n")


def parse_arguments() -> tuple[Path, Path, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, help="a build folder, with bin/, lib/ and faults/")
    parser.add_argument("output", type=Path, help="replaces its recordings of the same names")
    parser.add_argument("names", nargs="*", help="programs, 'programs' for all, or 'seqscan'")
    arguments = parser.parse_args()
    chosen = arguments.names or ["programs", "seqscan"]
    names = [name for each in chosen for name in (PROGRAMS if each == "programs" else [each])]
    if unknown := set(names) - {*PROGRAMS, "seqscan"}:
        parser.error(f"not in manifest.json: {', '.join(sorted(unknown))}")
    return arguments.binaries.resolve(), arguments.output, names


def main() -> int:
    binaries, output, names = parse_arguments()
    os.environ["PATH"] = f"{binaries / 'bin'}:{binaries / 'faults'}:{os.environ['PATH']}"
    output.mkdir(parents=True, exist_ok=True)
    failed = []
    try:
        machine = calibrate(output)
    except Failure as failure:
        print(f"no machine profile: {failure}", file=sys.stderr)
        machine = {"gpu": None, "system": os.uname().release, "profile": None}
        failed.append("the machine profile")
    for name in names:
        start = time.monotonic()
        try:
            record_entry(name, machine, output)
            print(f"{name}: recorded in {time.monotonic() - start:.1f} s", flush=True)
        except (Failure, OSError, ValueError) as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            failed.append(name)
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
