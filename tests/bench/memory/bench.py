"""Measures the memory that recording adds to a long run of graph kernels (docs/recorder.md).

A plain run, a bare CUPTI client and gpuprof run side by side; the first two are shorter. The bare
client shows what CUPTI takes. Its buffers differ from ours, so subtracting it would mislead:
all that gpuprof adds must fit the shim's allowance. Exits 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace

import zstandard

from support.paths import BUILD
from support.recording import SHIM
from support.tracefile import ABSENT, pb

WORKLOAD = BUILD / "tests/bench/memory/workload"
TOOLS = {
    "none": {},
    "bare": {"CUDA_INJECTION64_PATH": str(BUILD / "tests/bench/overhead/libbare_client.so")},
    "gpuprof": {"LD_PRELOAD": str(SHIM), "GPUPROF_OUTPUT": "trace.pb"},
}
MB = 1e6
MAX_SHIM_BYTES = 64 * MB
MAX_GROWTH_BYTES = 16 * MB  # from the second checkpoint on; a byte a kernel would be 24 MB


def start(tool, options, folder):
    kernels = options.kernels if tool == "gpuprof" else options.reference_kernels
    command = [WORKLOAD, *map(str, (kernels, options.width, options.depth))]
    variables = os.environ | TOOLS[tool]
    return subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True)


def checkpoints(tool, process):
    output = process.communicate()[0]
    if process.returncode:
        sys.exit(f"The run with {tool} failed:\n{output}")
    fields = ("kernels", "ns", "resident", "peak")
    lines = [line.split()[1:] for line in output.splitlines() if line.startswith("checkpoint")]
    return [SimpleNamespace(**dict(zip(fields, map(int, line), strict=True))) for line in lines]


def count_work(compressed):
    """A batch's rows of Work, and how many of them are untimed."""
    work = pb.Batch.FromString(zstandard.decompress(compressed)).work
    rows = len(work.operation)
    return rows, list(accumulate(work.duration_ns)).count(ABSENT) if work.duration_ns else rows


def check_trace(path, kernels):
    packets = pb.Trace.FromString(path.read_bytes()).packet
    with ProcessPoolExecutor() as pool:
        counts = list(pool.map(count_work, [p.batch for p in packets if p.batch], chunksize=32))
    rows, untimed = map(sum, zip(*counts, strict=True))
    device = next(packet.device for packet in packets if packet.HasField("device"))
    print(f"{device.name.decode()}, CUPTI {packets[0].header.cupti_version}")
    print(f"{rows:,} of {kernels:,} kernels are in the trace; {untimed:,} of those are untimed")
    print(f"{path.stat().st_size / kernels:.2f} bytes of trace a kernel")
    losses = [packet.losses for packet in packets if packet.HasField("losses")]
    if rows != kernels or losses or not packets[-1].HasField("end"):
        yield f"the trace is incomplete {losses}"


def check_memory(runs):
    plain, bare = runs["none"][-1], runs["bare"][-1]
    print(f"{'kernels':>12}{'seconds':>9}{'added MB':>10}")
    for ours in runs["gpuprof"]:
        print(
            f"{ours.kernels:12,}{ours.ns / 1e9:9.1f}{(ours.resident - plain.resident) / MB:10.1f}"
        )
    print(f"{'peak':>12}{'':9}{(ours.peak - plain.peak) / MB:10.1f}")
    print(f"A plain run takes {plain.resident / MB:.1f} MB")
    print(f"The bare client adds {(bare.resident - plain.resident) / MB:.1f} MB")
    if ours.peak - plain.peak > MAX_SHIM_BYTES:
        yield f"the shim and CUPTI add more than {MAX_SHIM_BYTES / MB:.0f} MB"
    if ours.resident - runs["gpuprof"][1].resident > MAX_GROWTH_BYTES:
        yield f"memory grows by more than {MAX_GROWTH_BYTES / MB:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=30_000_000)
    parser.add_argument("--reference-kernels", type=int, default=3_000_000, help="without gpuprof")
    parser.add_argument("--width", type=int, default=4, help="independent chains in the graph")
    parser.add_argument("--depth", type=int, default=256, help="kernels in each chain")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        processes = {tool: start(tool, options, folder) for tool in TOOLS}
        runs = {tool: checkpoints(tool, process) for tool, process in processes.items()}
        missed = [*check_memory(runs)]
        missed += check_trace(Path(folder, "trace.pb"), runs["gpuprof"][-1].kernels)
    print("".join(f"\nMissed: {target}" for target in missed) or "\nAll targets met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
