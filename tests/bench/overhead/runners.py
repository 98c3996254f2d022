"""Runs programs under each tool. Starting CUDA takes longer than a measurement, so a program stays
alive, and the tools take turns.

Such a program gets the paths of two pipes. It writes its pid to the second. For each loop's name
on the first, it replies with the turns that it timed, their nanoseconds, and when they began. It
puts an NVTX range of that name around them. With UNDER_TORCH_PROFILER set, it starts that first.
"""

import os
import re
import select
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

from support import tracefile
from support.paths import BUILD
from support.recording import SHIM

PROGRAMS = BUILD / "tests/bench/overhead"
VARIABLES = {
    "bare": {"CUDA_INJECTION64_PATH": str(PROGRAMS / "libbare_client.so")},
    "gpuprof": {"LD_PRELOAD": str(SHIM)},
    "unsampled": {"LD_PRELOAD": str(SHIM), "GPUPROF_SAMPLE": "off"},
    "armed": {"LD_PRELOAD": str(SHIM), "GPUPROF_WINDOW": "manual"},
    "torch": {"UNDER_TORCH_PROFILER": "1"},
}
WRITING_TOOLS = {"nsys", "armed"}  # which put files in the current folder
AT_ONCE = (
    None  # in place of a count of slices: the scheduler alternates the tools on their one core
)
NSIGHT_OPTIONS = ["profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-o", "report"]


class Run:
    """One process under one tool, with a folder of its own."""

    def __init__(self, tool, command, nsys=None, serves=False):
        self.tool = tool
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name)
        self.trace_path = self.folder / "trace.pb"
        if serves:
            pipes = [self.folder / "requests", self.folder / "replies"]
            for path in pipes:
                os.mkfifo(path)
            # Opened both ways, which does not wait for a program that may never start.
            self.requests, self.replies = (os.open(path, os.O_RDWR) for path in pipes)
            command = [*command, *pipes]
        variables = {} if tool in WRITING_TOOLS else {"GPUPROF_OUTPUT": str(self.trace_path)}
        with open(self.folder / "output", "w") as output:
            self.start_ns = time.monotonic_ns()
            self.process = subprocess.Popen(
                [*([nsys, *NSIGHT_OPTIONS] if tool == "nsys" else []), *command],
                cwd=self.folder if tool in WRITING_TOOLS else None,
                env=os.environ | VARIABLES.get(tool, {}) | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def fail(self):
        sys.exit(
            f"The run with {self.tool} ended with {self.process.poll()}:\n{self.output()[-4000:]}"
        )

    def reply(self):
        while not select.select([self.replies], [], [], 1)[0]:
            if self.process.poll() is not None:
                self.fail()
        return map(int, os.read(self.replies, 256).split())

    def request(self, loop):
        os.write(self.requests, f"{loop}\n".encode())

    def timing(self):
        turns, ns, start_ns = self.reply()
        return SimpleNamespace(run=self, turns=turns, ns=ns, start_ns=start_ns)

    def time_loop(self, loop):
        self.request(loop)
        return self.timing()

    def capture(self, loop):
        """Captures an armed program while it runs the loop, and returns the trace's path."""
        command = [BUILD / "bin/gpuanalyze", "capture", str(self.pid), "--duration", "500ms"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        capture = subprocess.Popen(command, cwd=self.folder, text=True, **pipes)
        while capture.poll() is None:
            self.time_loop(loop)
        path, messages = capture.communicate()
        if capture.returncode:
            sys.exit(messages)
        return self.folder / path.strip()

    def wait(self):
        # Nsight Systems may fail to make its report after a run that it did record.
        if self.process.wait() and self.tool != "nsys":
            self.fail()
        self.wall_ns = time.monotonic_ns() - self.start_ns
        return self

    def bare_records(self):
        return int(re.search(r"^records (\d+)$", self.output(), re.MULTILINE)[1])

    def check_nothing_lost(self):
        packets = tracefile.pb.Trace.FromString(self.trace_path.read_bytes()).packet
        kinds = [packet.WhichOneof("body") for packet in packets]
        if "losses" in kinds or kinds[-1] != "end":
            sys.exit("A trace is incomplete or has losses.")


def in_rotation(tools, number):
    first = number % len(tools)
    return tools[first:] + tools[:first]


def whole_processes(tools, command, rounds):
    """The finished runs of each tool, one for each round."""
    runs = defaultdict(list)
    for number in range(rounds):
        for tool in in_rotation(tools, number):
            runs[tool].append(Run(tool, command).wait())
    for run in runs["gpuprof"]:
        run.check_nothing_lost()
    return runs


def time_round(team, loop, slices, number):
    """A shared machine changes speed many times a second, so the tools alternate faster."""
    if slices is AT_ONCE:
        for tool in in_rotation(list(team), number):
            team[tool].request(loop)
        return {tool: run.timing() for tool, run in team.items()}
    timings = {}
    for index in range(slices):
        for tool in in_rotation(list(team), number + index):
            part = team[tool].time_loop(loop)
            total = timings.setdefault(tool, part)
            if total is not part:
                total.turns += part.turns
                total.ns += part.ns
    return timings


def take_turns(tools, command, loops, rounds, copies=1, slices=1, nsys=None, before_round=None):
    """The timings of each (tool, loop), one for each round. Processes differ a little by chance,
    so each tool has several copies, which serve the rounds in turn. `before_round` gets the
    number of each round, and all the runs."""
    teams = [{tool: Run(tool, command, nsys, True) for tool in tools} for _ in range(copies)]
    runs = [run for team in teams for run in team.values()]
    for run in runs:
        (run.pid,) = run.reply()
    # An untimed round lets each tool start its threads before the main one is tied to a processor.
    for team in teams:
        time_round(team, loops[0], slices, 0)
    processors = sorted(os.sched_getaffinity(0), reverse=True)
    timings = defaultdict(list)
    for number in range(rounds):
        if before_round:
            before_round(number, runs)
        team = teams[number % copies]
        for run in team.values():
            os.sched_setaffinity(run.pid, [processors[number % len(processors)]])
        for loop in loops:
            for tool, timing in time_round(team, loop, slices, number // copies).items():
                timings[tool, loop].append(timing)
    for run in runs:
        os.close(run.requests)
    for run in runs:
        run.wait()
        if run.tool == "gpuprof":
            run.check_nothing_lost()
    return timings
