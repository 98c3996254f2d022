"""Measures what recording costs on a GPU (docs/performance.md). Exits 1 if a target is missed."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from runners import PROGRAMS, take_turns, whole_processes

from support import tracefile
from support.paths import BUILD

WORKLOAD = [PROGRAMS / "workload"]
TORCH_STEP = Path(__file__).resolve().with_name("torch_step.py")
LAUNCH_LOOPS = {"sites": 1.08, "storm": 1.15, "read": 1.15}  # the most, over the bare client
COPY_LOOPS = [f"{kind}-{size}" for kind in ("pageable", "pinned") for size in ("64K", "1M", "16M")]
SLICES = 8  # of each round of a launch loop
MAX_BYTES_PER_OPERATION = 12
MAX_COPY_SHARE = 0.03
MAX_STEP_RATIO = 0.90
MAX_SAMPLING_RATIO = 1.02
MIN_SHARE_WITH_LINE = 0.95
MAX_SEQSCAN_RATIO = 1.02
MAX_FIXED_MS = 30
CAPTURES = 3  # of each armed process
MAX_ARMED_RATIO = 1.02


def turn_ns(timings):
    return [timing.ns / timing.turns for timing in timings]


def ratios_to(timings, tool, loop):
    pairs = zip(turn_ns(timings["gpuprof", loop]), turn_ns(timings[tool, loop]), strict=True)
    return [ours / theirs for ours, theirs in pairs]


def spread(values, digits):
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def print_table(title, timings, tools, loops, rivals, unit_ns=1000):
    print(f"\n{title:24}" + "".join(f"{tool:>10}" for tool in tools), end="")
    print("".join(f"{'gpuprof / ' + rival:>25}" for rival in rivals))
    for loop in loops:
        times = (median(turn_ns(timings[tool, loop])) / unit_ns for tool in tools)
        print(f"{loop:24}" + "".join(f"{time:10.2f}" for time in times), end="")
        print("".join(f"{spread(ratios_to(timings, rival, loop), 3):>25}" for rival in rivals))


def report_of(trace_path):
    return json.loads(subprocess.check_output([BUILD / "bin/gpuanalyze", trace_path, "--json"]))


def count_operations(timings, loop):
    """In the first round's process, which must have as many as the bare client's."""
    sites = report_of(timings["gpuprof", loop][0].run.trace_path)["sites"]
    ours, bare = sum(site["count"] for site in sites), timings["bare", loop][0].run.bare_records()
    if ours != bare:
        sys.exit(f"gpuprof has {ours} records, bare {bare}.")
    return ours


def bench_launches(options):
    rivals = ["bare", *["nsys"] * bool(options.nsys)]
    tools, loops, rounds = ["none", *rivals, "gpuprof"], list(LAUNCH_LOOPS), options.rounds
    timings = take_turns(tools, WORKLOAD, loops, rounds, options.copies, SLICES, options.nsys)
    print_table(f"µs a turn, {rounds} rounds", timings, tools, loops, rivals)
    for loop, limit in LAUNCH_LOOPS.items():
        if median(ratios_to(timings, "bare", loop)) > limit:
            yield f"{loop} takes more than {limit} times the bare client's time"
    if options.nsys and median(ratios_to(timings, "nsys", "sites")) > 1:
        yield "sites takes longer than under Nsight Systems"
    operations = count_operations(timings, "sites")
    size = timings["gpuprof", "sites"][0].run.trace_path.stat().st_size / operations
    print(f"{size:.2f} bytes of trace an operation, over {operations}; none lost")
    if size > MAX_BYTES_PER_OPERATION:
        yield f"the trace takes more than {MAX_BYTES_PER_OPERATION} bytes an operation"


def bench_copies(options):
    tools, rounds = ["none", "bare", "gpuprof"], options.copy_rounds
    timings = take_turns(tools, WORKLOAD, COPY_LOOPS, rounds)
    print_table(f"µs a copy, {rounds} rounds", timings, tools, COPY_LOOPS, ["bare"])
    count_operations(timings, COPY_LOOPS[0])
    trace = tracefile.read(timings["gpuprof", COPY_LOOPS[0]][0].run.trace_path)
    for loop in COPY_LOOPS:
        shares = []
        for timing in timings["gpuprof", loop]:
            calls = [c for c in trace.calls if 0 <= c.start_ns - timing.start_ns < timing.ns]
            # Full hashes have a budget of their own, over the whole run.
            sampled = [call for call in calls if call.full_hash == tracefile.ABSENT]
            spent_ns = sum(max(call.recorder_ns, 0) for call in sampled)
            shares.append(100 * spent_ns / (sum(call.duration_ns for call in sampled) - spent_ns))
            if sum(call.content_hash != tracefile.ABSENT for call in calls) != timing.turns:
                yield f"not every copy of {loop} was hashed"
        print(f"{loop:24}hashes and faults, %: {spread(shares, 1)}")
        if median(shares) > 100 * MAX_COPY_SHARE:
            yield f"hashing and fault counting add more than {MAX_COPY_SHARE:.0%} to {loop}"
    link = trace.devices[-1]
    if link.HasField("link_generation_loaded"):
        print(f"PCIe {link.link_generation_loaded} x{link.link_width_loaded} under load")


def has_torch(options):
    probe = "import importlib.util as u; exit(not u.find_spec('torch'))"
    lacks_it = subprocess.run([options.python, "-c", probe]).returncode
    if lacks_it:
        print(f"\nSkipped the PyTorch step: {options.python} has no torch (see --python)")
    return not lacks_it


def share_with_line(report):
    """Of the launches, and their number."""
    sites = [site for site in report["sites"] if site["operation"] == "launch"]
    launches = sum(site["count"] for site in sites)
    with_line = sum(site["count"] for site in sites if site["file"] == str(TORCH_STEP))
    return with_line / launches, launches


def bench_torch(options):
    if not has_torch(options):
        return
    rivals = [*["nsys"] * bool(options.nsys), "torch"]
    tools, rounds = ["none", *rivals, "unsampled", "gpuprof"], options.torch_rounds
    command = [options.python, TORCH_STEP]
    timings = take_turns(tools, command, ["step"], rounds, options.torch_copies, 1, options.nsys)
    print_table(
        f"ms, PyTorch, {rounds} rounds", timings, tools, ["step"], [*rivals, "unsampled"], 1e6
    )
    if median(ratios_to(timings, "unsampled", "step")) > MAX_SAMPLING_RATIO:
        yield f"sampling makes the PyTorch step more than {MAX_SAMPLING_RATIO} times as long"
    for rival in rivals:
        if median(ratios_to(timings, rival, "step")) > MAX_STEP_RATIO:
            yield f"the PyTorch step takes more than {MAX_STEP_RATIO} of its time under {rival}"
    run = timings["gpuprof", "step"][0].run
    share, launches = share_with_line(report_of(run.trace_path))
    size = run.trace_path.stat().st_size / launches
    print(f"{share:.2%} of {launches} launches have a line of the script; {size:.1f} bytes each")
    if share < MIN_SHARE_WITH_LINE:
        yield f"fewer than {MIN_SHARE_WITH_LINE:.0%} of PyTorch's launches have a user's line"


def time_between_captures(options, command, loop, slices, tools=("none", "armed")):
    """The timings, in stages of equal length with a capture of every armed process between each
    two; and the reports of those captures."""
    rounds, reports = options.capture_rounds, []

    def capture_all(number, runs):
        if number and number % rounds == 0:
            armed = [run for run in runs if run.tool != "none"]
            for run in armed:
                os.sched_setaffinity(run.pid, os.sched_getaffinity(0))
            with ThreadPoolExecutor(len(armed)) as pool:
                reports.extend(pool.map(lambda run: report_of(run.capture(loop)), armed))

    total, copies = (CAPTURES + 1) * rounds, options.capture_copies
    timings = take_turns(list(tools), command, [loop], total, copies, slices, None, capture_all)
    return timings, reports


def print_stages(title, timings, loop, unit_ns, tool="armed"):
    """Returns the ratio of all rounds that followed a capture."""
    plain, armed = (turn_ns(timings[name, loop]) for name in ("none", tool))
    rounds = len(plain) // (CAPTURES + 1)
    stages = {
        f"after {n} captures": slice(n * rounds, (n + 1) * rounds) for n in range(CAPTURES + 1)
    }
    print(f"\n{title:24}{'none':>9}{tool:>9}{tool + ' / none':>25}")
    for name, part in (stages | {"after any": slice(rounds, None)}).items():
        ratios = [ours / theirs for ours, theirs in zip(armed[part], plain[part], strict=True)]
        times = "".join(f"{median(turns[part]) / unit_ns:9.2f}" for turns in (plain, armed))
        print(f"{name:24}{times}{spread(ratios, 3):>25}")
    return median(ratios)


def bench_captures(options):
    timings, reports = time_between_captures(options, WORKLOAD, "sites", SLICES)
    print_stages("µs a launch", timings, "sites", 1000)
    if has_torch(options):
        timings, steps = time_between_captures(options, [options.python, TORCH_STEP], "step", 2)
        if print_stages("ms, PyTorch", timings, "step", 1e6) > MAX_ARMED_RATIO:
            yield f"between captures, the step takes more than {MAX_ARMED_RATIO} times as long"
        shares, launches = zip(*map(share_with_line, steps), strict=True)
        print(f"{len(steps)} captures of {spread(launches, 0)} launches;", end=" ")
        print(f"in each, at least {min(shares):.2%} have a line of the script")
        if min(shares) < MIN_SHARE_WITH_LINE:
            yield f"fewer than {MIN_SHARE_WITH_LINE:.0%} of a capture's launches have a user's line"
        reports += steps
    if not all(report["complete"] for report in reports):
        yield "a capture is incomplete"


def wall_ms(runs):
    return [run.wall_ns / 1e6 for run in runs]


def bench_whole_processes(options):
    runs = whole_processes(["none", "bare", "gpuprof"], WORKLOAD, options.fixed_rounds)
    device, header = (
        (trace := tracefile.read(runs["gpuprof"][0].trace_path)).devices[0],
        trace.header,
    )
    print(f"\n{device.name.decode()}, CUPTI {header.cupti_version}")
    print(f"ms, an almost empty program, {options.fixed_rounds} rounds")
    added = {}
    for tool, tool_runs in runs.items():
        added[tool] = [
            a - b for a, b in zip(wall_ms(tool_runs), wall_ms(runs["none"]), strict=True)
        ]
        print(f"{tool:24}{spread(wall_ms(tool_runs), 0):24}added: {spread(added[tool], 0)}")
    fixed_ms = median(added["gpuprof"])
    if fixed_ms > MAX_FIXED_MS:
        yield f"the fixed cost is more than {MAX_FIXED_MS} ms"

    files = [options.examples / name for name in ("QUERY.fasta.gz", "DB.fasta.gz")]
    if not all(file.exists() for file in files):
        print(f"\nSkipped seqscan: its input is not in {options.examples} (see --examples)")
        return
    command = [BUILD / "bin/seqscan", *(file.resolve() for file in files)]
    runs = whole_processes(["none", "gpuprof"], command, options.seqscan_rounds)
    pairs = list(zip(wall_ms(runs["gpuprof"]), wall_ms(runs["none"]), strict=True))
    ratios = [(ours - max(fixed_ms, 0)) / plain for ours, plain in pairs]
    print(f"\nms, seqscan on the example input, {options.seqscan_rounds} rounds")
    for tool, tool_runs in runs.items():
        print(f"{tool:24}{spread(wall_ms(tool_runs), 0)}")
    print(f"gpuprof / none: {spread([ours / plain for ours, plain in pairs], 3)}")
    print(f"after the fixed cost: {spread(ratios, 3)}")
    if median(ratios) > MAX_SEQSCAN_RATIO:
        yield f"seqscan takes more than {MAX_SEQSCAN_RATIO} times as long, after the fixed cost"


PARTS = {
    "launches": bench_launches,
    "torch": bench_torch,
    "captures": bench_captures,
    "copies": bench_copies,
    "processes": bench_whole_processes,
}


def count(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=count, default=20, help="of the launch loops")
    parser.add_argument("--copies", type=count, default=4, help="their processes for each tool")
    parser.add_argument("--torch-rounds", type=count, default=20)
    parser.add_argument("--torch-copies", type=count, default=2)
    parser.add_argument("--capture-rounds", type=count, default=18, help="around each capture")
    parser.add_argument("--capture-copies", type=count, default=6)
    parser.add_argument("--copy-rounds", type=count, default=5)
    parser.add_argument("--fixed-rounds", type=count, default=20)
    parser.add_argument("--seqscan-rounds", type=count, default=10)
    parser.add_argument("--nsys", default=shutil.which("nsys"), help="its path")
    parser.add_argument("--python", default=os.environ.get("TORCH_PYTHON", "python3"))
    parser.add_argument("--examples", type=Path, default="/usr/share/doc/mmseqs2/example-data")
    options = parser.parse_args()
    if not options.nsys:
        print("Skipped Nsight Systems: nsys was not found (see --nsys)")
    missed = [target for part in options.only for target in PARTS[part](options)]
    print("".join(f"\nMissed: {target}" for target in missed) or "\nNo target was missed")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
