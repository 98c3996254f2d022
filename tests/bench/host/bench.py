"""Records programs whose host functions time themselves, on the stand-in for the driver, and
compares each function's share of the GPU's idle time with the report's."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support.paths import BUILD

STEPS, REPEATS = 300, 3
STANDIN = BUILD / "tests/standin"
ANALYZER = BUILD / "bin/gpuanalyze"
PROGRAMS = {
    "C": (
        [STANDIN / "timed_program"],
        ["phases", "long-steps", "system-calls", "short-gaps", "producer"],
    ),
    "Python": (
        [sys.executable, Path(__file__).with_name("timed.py")],
        ["long-steps", "system-calls", "short-gaps", "varied-gaps", "producer"],
    ),
}
VARIABLES = {
    "GPUPROF_SHIM": str(BUILD / "lib/libgpuprof.so"),
    "GPUPROF_CUPTI": str(STANDIN / "libcuda.so.1"),
    "LD_LIBRARY_PATH": str(STANDIN),
}


def measure(command, trace):
    """The share of the idle time that has a name, the largest error in a function's share, the
    share in which the program waited for a core, and the count of samples."""
    options = dict(env=os.environ | VARIABLES, check=True, capture_output=True, text=True)
    output = subprocess.run([ANALYZER, "record", "-o", trace, "--", *command], **options).stdout
    own = [line.split() for line in output.splitlines()]
    own_ns = {words[0]: int(words[1]) for words in own if len(words) == 2 and words[1].isdigit()}
    report = json.loads(subprocess.run([ANALYZER, "--json", trace], **options).stdout)
    charged_ns = {f["function"]: f["idle_ns"] for f in report["host_functions"]}
    idle_ns = report["parts"]["host_ns"]
    errors = [abs(charged_ns.get(name, 0) - ns) / idle_ns for name, ns in own_ns.items()]
    parts = [part for function in report["host_functions"] for part in function["parts"]]
    queued_ns = sum(part["idle_ns"] for part in parts if part["activity"] == "core")
    samples = sum(function["samples"] for function in report["host_functions"])
    return sum(charged_ns.values()) / idle_ns, max(errors), queued_ns / idle_ns, samples


def main():
    print("| Program | Samples | Named | Largest error, points | Without a core |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for language in sys.argv[1:] or PROGRAMS:
            program, scenes = PROGRAMS[language]
            for scene in scenes:
                traces = [Path(folder) / f"{language}-{scene}-{n}.pb" for n in range(REPEATS)]
                runs = [measure([*program, scene, str(STEPS)], trace) for trace in traces]
                named, errors, queued, samples = zip(*runs, strict=True)
                points = ", ".join(f"{100 * error:.1f}" for error in errors)
                cells = f"{min(samples)} | {min(named):.1%} | {points} | {max(queued):.0%}"
                print(f"| {language} `{scene}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
