"""Measures what recording adds to a program's loop, and how well the analyzer takes that out again
(docs/performance.md). Exits 1 if a target is missed.

    loops.py                                        the launch, graph and PyTorch loops from here
    loops.py --serves train -- python serve.py      a program that serves loops as runners.py says
    loops.py --range steady --seconds 'total=(\\S+)s' -- python train.py        any command
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from runners import take_turns, whole_processes

from bench import TORCH_STEP, WORKLOAD, count, has_torch, spread, turn_ns
from support.paths import BUILD

MAX_MEDIAN_ERROR = 0.03
MAX_ERROR = 0.10
MAX_TORCH_RATIO = 1.10


def replay_of(run, *options):
    """The recorded time, and what the analyzer says it is without the recorder."""
    command = [BUILD / "bin/gpuanalyze", run.trace_path, "--json", *options]
    report = json.loads(subprocess.check_output(command))
    if not report["replay"]["holds"]:
        sys.exit(f"The replay of {' '.join(map(str, report['command']))} does not hold.")
    return report["wall_ns"], report["replay"]["without_recorder_ns"]


def over(times, plain):
    return [time / other for time, other in zip(times, plain, strict=True)]


def measure_served(command, loops, is_torch, options):
    """The processes start side by side and stay, so a round costs no more than its loops."""
    tools = ["none", "gpuprof", *["torch"] * is_torch]
    timings = take_turns(tools, command, loops, options.rounds or 20, options.copies, 2)
    for loop in loops:
        plain = turn_ns(timings["none", loop])
        ratios = {tool: over(turn_ns(timings[tool, loop]), plain) for tool in tools[1:]}
        runs = [timing.run for timing in timings["gpuprof", loop]]
        replays = {run: replay_of(run, "--range", loop) for run in set(runs)}
        kept = [replays[run][1] / replays[run][0] for run in runs]
        estimates = [ratio * share for ratio, share in zip(ratios["gpuprof"], kept, strict=True)]
        yield SimpleNamespace(name=loop, ns=median(plain), ratios=ratios, estimates=estimates)


def printed_ns(run, pattern):
    found = re.findall(pattern, run.output())
    if not found:
        sys.exit(f"The command printed nothing that matches {pattern}:\n{run.output()[-2000:]}")
    return sum(map(float, found)) * 1e9


def measure_whole(command, options):
    """Unless the command times its own loop, an almost empty program stands for its start-up and
    tear-down."""
    tools, rounds = ["none", "gpuprof"], options.rounds or 5
    runs = whole_processes(tools, command, rounds)
    narrowing = ["--range", options.range] if options.range else []
    replays = [replay_of(run, *narrowing) for run in runs["gpuprof"]]
    if options.range:
        times = {tool: [printed_ns(run, options.seconds) for run in runs[tool]] for tool in tools}
        estimates = [
            ns * without / wall
            for ns, (wall, without) in zip(times["gpuprof"], replays, strict=True)
        ]
    else:
        empty = whole_processes(tools, WORKLOAD, rounds)
        fixed = {tool: median(run.wall_ns for run in empty[tool]) for tool in tools}
        times = {tool: [run.wall_ns - fixed[tool] for run in runs[tool]] for tool in tools}
        fixed_cost = median(wall - without for wall, without in map(replay_of, empty["gpuprof"]))
        estimates = [
            ns - (wall - without - fixed_cost)
            for ns, (wall, without) in zip(times["gpuprof"], replays, strict=True)
        ]
    yield SimpleNamespace(
        name=" ".join(Path(word).name for word in command)[-23:],
        ns=median(times["none"]),
        ratios={"gpuprof": over(times["gpuprof"], times["none"])},
        estimates=over(estimates, times["none"]),
    )


def measure(options):
    if options.serves:
        yield from measure_served(options.command, options.serves, options.torch, options)
    elif options.command:
        yield from measure_whole(options.command, options)
    else:
        yield from measure_served(WORKLOAD, ["sites", "read", "graph"], False, options)
        if has_torch(options):
            yield from measure_served([options.python, TORCH_STEP], ["step"], True, options)


def missed_targets(results, is_torch):
    errors = [abs(median(result.estimates) - 1) for result in results]
    print(f"\nWithout the recorder: median error {median(errors):.1%}, worst {max(errors):.1%}")
    if median(errors) > MAX_MEDIAN_ERROR or max(errors) > MAX_ERROR:
        yield f"a median error of {MAX_MEDIAN_ERROR:.0%}, and {MAX_ERROR:.0%} at worst"
    for result in results:
        ours, theirs = result.ratios["gpuprof"], result.ratios.get("torch")
        if (theirs or is_torch) and median(ours) > MAX_TORCH_RATIO:
            yield f"{result.name} takes more than {MAX_TORCH_RATIO} times as long when recorded"
        if theirs and median(over(ours, theirs)) >= 1:
            yield f"{result.name} is no faster than under torch.profiler"


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", nargs="*")
    parser.add_argument("--serves", type=lambda names: names.split(","), metavar="LOOP,...")
    parser.add_argument("--range", help="the NVTX range that the command times")
    parser.add_argument("--seconds", metavar="REGEX", help="finds that time in its output")
    parser.add_argument("--torch", action="store_true", help="apply PyTorch's targets too")
    parser.add_argument("--rounds", type=count, help="20 of served loops, or 5 of a command")
    parser.add_argument("--copies", type=count, default=2, help="serving processes for each tool")
    parser.add_argument("--python", default=os.environ.get("TORCH_PYTHON", "python3"))
    options = parser.parse_args()
    if bool(options.range) != bool(options.seconds):
        parser.error("--range and --seconds go together")
    if not options.command and (options.serves or options.range):
        parser.error("which command?")
    return options


def main():
    options, results = parse_options(), []
    titles = ("gpuprof / none", "torch / none", "estimate / none")
    print(f"{'loop':24}{'none, µs':>12}" + "".join(f"{title:>25}" for title in titles))
    for result in measure(options):
        results.append(result)
        columns = (result.ratios["gpuprof"], result.ratios.get("torch"), result.estimates)
        cells = "".join(f"{spread(values, 3) if values else '':>25}" for values in columns)
        print(f"{result.name:24}{result.ns / 1000:12.1f}{cells}", flush=True)
    missed = list(missed_targets(results, options.torch))
    print("".join(f"\nMissed: {target}" for target in missed) or "\nNo target was missed")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
