"""Scores the steps and host functions that gpuanalyze finds, against programs' own truth.

Each program in gpu/ and opencl/ prints one JSON line:

  steps         [{unit, count, median_ns}], timed from start to start. Empty if it has no loop.
                A second entry is another loop that its author would also call the step.
  bounds        the acceptable answers to what bounds a step. Empty if none is clear-cut.
  idle_seconds  by function, its time while the device was idle. Near 0 for hidden work.
  overruns      how often work meant to hide behind a kernel outlasted it.

A program does not time its start-up or its libraries, so functions are scored among those it
lists. `named` is the part of their idle time that the profiler gives to the right function, and
`share` is the largest error in a function's share of that time. The report follows a wait to the
thread that was waited for. If the program lists the function that waits but not that thread's, the
time counts for the one that waits. Exits with 1 on any miss.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

# From gpuanalyze's verdict to "kernels", "transfers", "launching" or "host".
VERDICTS = {
    "compute-bound": "kernels",
    "transfer-bound": "transfers",
    "call-bound": "launching",
    "host-bound": "host",
    "idle": "host",
}

COUNT_ERROR = 0.02  # or one step
MEDIAN_ERROR = 0.03
LEAST_NAMED = 0.90
SHARE_ERROR = 0.05

HERE = Path(__file__).resolve().parent
SETS = ("opencl", "gpu")
ROW = "{:<20}{:<17}{:>12}{:>20}{:>8}  {:<21}{:>6}{:>7}  {}"


def programs():
    """Paths by name: the sources in the checkout, or the programs in the built copy."""
    return {
        path.stem: path
        for folder in SETS
        for path in sorted((HERE / folder).iterdir())
        if path.is_file() and path.suffix in ("", ".py", ".c", ".cu") and path.stem != "truth"
    }


def find_truth(output):
    for line in reversed(output.splitlines()):
        if line.startswith('{"steps": ['):
            return line
    return None


def record_one(name, path, options):
    """Returns what went wrong, or None."""
    trace, truth, log = (options.folder / (name + end) for end in (".pb", ".json", ".log"))
    trace.unlink(missing_ok=True)
    truth.unlink(missing_ok=True)
    if path.suffix in (".c", ".cu"):
        return "not built: run `make steps-programs`, and record with build/bench-steps/bench.py"
    program = [options.python, path] if path.suffix == ".py" else [path]
    command = [options.gpuanalyze, "record", "-o", trace, "--", *program]
    with open(log, "a") as output:
        output.truncate(0)
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
            )
        except OSError as error:
            return str(error)
        try:
            status = process.wait(options.timeout)
        except subprocess.TimeoutExpired:
            return f"still running after {options.timeout:g} s; see {log}"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    line = find_truth(log.read_text(errors="replace"))
    if line:
        truth.write_text(line + "\n")
    if status != 0:
        return f"exit status {status}; see {log}"
    return None if line and trace.exists() else f"no truth or no trace; see {log}"


def record(chosen, options):
    options.folder.mkdir(parents=True, exist_ok=True)
    failures = 0
    for name, path in chosen.items():
        start = time.monotonic()
        problem = record_one(name, path, options)
        failures += bool(problem)
        outcome = f"FAILED: {problem}" if problem else "recorded"
        print(f"{name:<20}{time.monotonic() - start:>6.1f} s  {outcome}", flush=True)
    return failures


def score_steps(truth, found):
    """Returns the cells from `step` to `bound`, and whether each target is met."""
    if not truth["steps"]:
        return ["none", f"{found['count'] if found else '-'}/-", "", "", ""], {"count": not found}
    if not found:
        own = truth["steps"][0]
        targets = ["count", "median"] + ["bound"] * bool(truth["bounds"])
        return [own["unit"], f"-/{own['count']}", "", "", ""], dict.fromkeys(targets, False)
    own = min(truth["steps"], key=lambda each: abs(found["count"] / each["count"] - 1))
    error = found["median_ns"] / own["median_ns"] - 1
    met = {
        "count": abs(found["count"] - own["count"]) <= max(1, COUNT_ERROR * own["count"]),
        "median": abs(error) <= MEDIAN_ERROR,
    }
    bound = VERDICTS.get(found["verdict"], f"unmapped {found['verdict']!r}")
    if truth["bounds"]:
        met["bound"] = bound in truth["bounds"]
    cells = [
        own["unit"],
        f"{found['count']}/{own['count']}",
        f"{found['median_ns'] / 1e6:.3f}/{own['median_ns'] / 1e6:.3f}",
        f"{error:+.1%}",
        f"{bound}/{','.join(truth['bounds']) or '-'}",
    ]
    return cells, met


def own_name(function, listed):
    """The listed name within one like `Server.validate` or `decode(int) [clone .isra.0]`."""
    words = re.findall(r"\w+", function.partition("(")[0])
    return next((word for word in reversed(words) if word in listed), function)


def score_functions(truth, rows):
    """Returns the cells `named` and `share`, whether each target is met, and lines of detail."""
    own = truth.get("idle_seconds")
    if not own:
        return ["", ""], {}, []
    found = Counter()
    for row in rows:
        name = own_name(row["function"] or "?", own)
        for part in row["parts"]:
            waiter = own_name(part["waiter"] or "?", own)
            found[waiter if name not in own and waiter in own else name] += part["idle_ns"] / 1e9
    own_total = sum(own.values())
    found_total = sum(found[name] for name in own) or 1
    named = sum(min(found[name], seconds) for name, seconds in own.items()) / own_total
    error = max(abs(found[name] / found_total - own[name] / own_total) for name in own)
    details = [
        f"{name:<24}{found[name]:.3f}/{seconds:.3f} s"
        f"{found[name] / found_total:>8.1%}/{seconds / own_total:.1%}"
        for name, seconds in own.items()
    ]
    others = [f"{name} {seconds:.3f} s" for name, seconds in found.most_common() if name not in own]
    if others:
        details.append("not scored: " + ", ".join(others[:4]))
    if truth.get("overruns"):
        details.append(f"hidden work outlasted {truth['overruns']} kernels: its truth is too low")
    met = {"named": named >= LEAST_NAMED, "share": error <= SHARE_ERROR}
    return [f"{named:.0%}", f"{100 * error:.1f}"], met, details


def score_one(name, options):
    """Prints a program's rows, and returns whether each target is met."""
    try:
        truth = json.loads((options.folder / f"{name}.json").read_text())
        command = [options.gpuanalyze, options.folder / f"{name}.pb", "--json"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"{name:<20}MISSED: {error}")
        return {"recorded": False}
    step_cells, met = score_steps(truth, report.get("steps"))
    cells, functions_met, details = score_functions(truth, report.get("host_functions") or [])
    met = {"recorded": True} | met | functions_met
    missed = ", ".join(target for target in met if not met[target])
    print(ROW.format(name, *step_cells, *cells, f"MISSED: {missed}" if missed else "ok"))
    for line in details:
        print("    " + line)
    return met


def score(chosen, options):
    print("Pairs are the profiler's answer / the program's own.\n")
    headings = ("program", "step", "count", "median ms", "error", "bound", "named", "share", "")
    print(ROW.format(*headings).rstrip())
    scored, met = Counter(), Counter()
    for name in chosen:
        for target, outcome in score_one(name, options).items():
            scored[target] += 1
            met[target] += outcome
    print("\nMet: " + ", ".join(f"{target} {met[target]}/{scored[target]}" for target in scored))
    return scored.total() - met.total()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("phase", choices=["record", "score"])
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("names", nargs="*", help="opencl, gpu or programs' names (default: all)")
    parser.add_argument("--gpuanalyze", default="gpuanalyze")
    parser.add_argument("--python", default=sys.executable, help="runs the Python programs")
    parser.add_argument("--timeout", type=float, default=90, help="seconds for one recording")
    options = parser.parse_intermixed_args()
    known = programs()
    if unknown := set(options.names) - {*known, *SETS}:
        parser.error(f"no {', '.join(sorted(unknown))} among {', '.join([*SETS, *known])}")
    wanted = set(options.names or SETS)
    chosen = {name: path for name, path in known.items() if wanted & {name, path.parent.name}}
    return 1 if (record if options.phase == "record" else score)(chosen, options) else 0


if __name__ == "__main__":
    sys.exit(main())
