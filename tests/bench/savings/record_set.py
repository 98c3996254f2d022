"""Times and records a set of programs on this machine's GPU, for score_set.py.

    record_set.py GPUANALYZE SET OUTPUT [--rounds N] [--only NAME...]

SET/manifest.json lists the programs: traces/savings/README.md has the keys. Each takes `slow` or
`fixed`, and prints `checksum N` and `loop_s SECONDS`. It needs only Python's own library.
"""

import argparse
import ast
import json
import os
import re
import runpy
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

RUN_LIMIT_S = 60
END = "-- ended"


def serve(script):
    """Imports what the script does, and then runs it in a child for each form named on stdin.
    Imports are outside the program's clock, and would take most of the time on the GPU."""
    sys.path[0] = str(Path(script).parent)
    for node in ast.parse(Path(script).read_text()).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node), {})
    print(END, flush=True)
    for form in sys.stdin:
        if not os.fork():
            signal.alarm(RUN_LIMIT_S)
            sys.argv = [script, form.strip()]
            runpy.run_path(script, run_name="__main__")
            sys.stdout.flush()
            os._exit(0)
        os.wait()
        print(END, flush=True)


class Program:
    def __init__(self, folder, entry):
        self.entry, self.server = entry, None
        if entry["language"] == "python":
            self.command = [sys.executable, str(folder / entry["file"])]
            pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self.server = subprocess.Popen(
                [sys.executable, __file__, "--serve", self.command[1]], **pipes
            )
        else:
            self.command = [str(folder / "bin" / entry["name"])]

    def read_server(self):
        lines = []
        while (line := self.server.stdout.readline()) and END not in line:
            lines.append(line)
        return "".join(lines)

    def output(self, form):
        if not self.server:
            return subprocess.check_output([*self.command, form], text=True, timeout=RUN_LIMIT_S)
        print(form, file=self.server.stdin, flush=True)
        return self.read_server()


def result_of(output):
    checksum, seconds = (re.search(rf"(?m)^{key} (\S+)", output) for key in ("checksum", "loop_s"))
    if not checksum or not seconds:
        raise ValueError(f"no checksum or loop_s in {output[-200:]!r}")
    return {"result": checksum[1], "work_ns": round(float(seconds[1]) * 1e9)}


def record(program, analyzer, output, rounds):
    """The recording lies amid the timed runs, since a host's speed drifts. Every other round goes
    backwards, so that no form always runs first."""
    name = program.entry["name"]
    forms = {"slow": {"runs": [], "trace": f"{name}-slow.pb"}, "fixed": {"runs": []}}
    forms |= {form: {"runs": []} for form in program.entry.get("advised", {}).values()}
    for number in range(rounds):
        if number == rounds // 2:
            command = [analyzer, "record", "-o", output / forms["slow"]["trace"], "--"]
            printed = subprocess.check_output(
                [*command, *program.command, "slow"], text=True, timeout=RUN_LIMIT_S
            )
            forms["slow"]["recorded"] = result_of(printed)
        for form in list(forms)[:: -1 if number % 2 else 1]:
            forms[form]["runs"].append(result_of(program.output(form)))
    entry = program.entry | {"forms": forms}
    (output / f"{name}.json").write_text(json.dumps(entry, indent=1) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("analyzer", "set", "output"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--rounds", type=int, default=5, help="pairs of timed runs")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    arguments = parser.parse_args()
    entries = json.loads((arguments.set / "manifest.json").read_text())
    entries = [entry for entry in entries if not arguments.only or entry["name"] in arguments.only]
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / "manifest.json").write_text(json.dumps(entries, indent=1) + "\n")
    programs = [Program(arguments.set, entry) for entry in entries]
    servers = [program for program in programs if program.server]
    for program in servers:
        program.read_server()
    failed = False
    for program in programs:
        start = time.monotonic()
        try:
            record(program, arguments.analyzer, arguments.output, arguments.rounds)
            print(f"{program.entry['name']}: {time.monotonic() - start:.1f} s", flush=True)
        except (OSError, ValueError, subprocess.SubprocessError) as failure:
            print(f"{program.entry['name']}: {failure}", file=sys.stderr, flush=True)
            failed = True
    for program in servers:
        with suppress(BrokenPipeError):
            program.server.stdin.close()
    return failed


if __name__ == "__main__":
    sys.exit(serve(sys.argv[2]) if sys.argv[1:2] == ["--serve"] else main())
