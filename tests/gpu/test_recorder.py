"""The recorder on a real GPU. `make test-gpu` builds the programs and runs this."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import xxhash

from support import claims
from support.paths import BUILD
from support.recording import SCENARIOS, SHIM, end_ns, phases, record, torch_python
from support.standin import launch_counts
from support.tracefile import ABSENT, pb

PROGRAMS = BUILD / "tests/gpu"
STATIC = PROGRAMS / "runtime-static"
TORCH_PROGRAM = Path(__file__).with_name("torch_program.py")


@pytest.mark.parametrize(
    ("linking", "scenario"),
    [("static", scenario) for scenario in SCENARIOS]
    + [("shared", scenario) for scenario in ("copies", "streams", "graph")]
    + [("per-thread", scenario) for scenario in ("streams", "shapes")],
)
def test_runtime_api_is_recorded_exactly(tmp_path, linking, scenario):
    run = record(tmp_path, [PROGRAMS / f"runtime-{linking}", scenario])
    claims.check(run, null_stream="own" if linking == "per-thread" else "default")


def test_driver_api_is_recorded_exactly(tmp_path):
    claims.check(record(tmp_path, [PROGRAMS / "driver"]))


@pytest.mark.skipif("CUPTI_12" not in os.environ, reason="CUPTI_12 names no libcupti.so.12")
@pytest.mark.parametrize("scenario", ["copies", "graph"])
def test_cupti_12_records_the_same(tmp_path, scenario):
    run = record(tmp_path, [STATIC, scenario], GPUPROF_CUPTI=os.environ["CUPTI_12"])
    claims.check(run)
    assert run.trace.header.cupti_version < 130000


def test_host_and_device_share_a_clock_and_start_up_is_covered(tmp_path):
    run = record(tmp_path, [STATIC, "blocking-copy"])
    claims.check(run)
    trace = run.trace
    allocation, launch, copy = (call for call in trace.calls if call.operation != pb.LOAD)
    kernel, transfer = sorted(trace.work, key=lambda work: work.start_ns)
    assert 99e6 < kernel.duration_ns < 105e6
    assert launch.start_ns < kernel.start_ns
    assert copy.start_ns < end_ns(kernel) <= transfer.start_ns
    assert end_ns(transfer) < end_ns(copy) + 50_000

    (driver,) = phases(trace, pb.DRIVER_START)
    (context,) = phases(trace, pb.CONTEXT_START)
    assert end_ns(driver) <= context.start_ns == allocation.start_ns
    assert context.duration_ns > 0.5 * allocation.duration_ns
    assert driver.duration_ns > 0.9 * (allocation.start_ns - driver.start_ns)

    device = trace.devices[0]
    assert device.card_id not in (0, xxhash.xxh3_64_intdigest(bytes(16)))
    assert device.name and device.multiprocessors > 0 and device.threads_per_multiprocessor >= 1024
    assert 1e10 < device.memory_bytes_per_second < 1e14


def test_a_context_that_a_launch_creates_is_timed(tmp_path):
    (context,) = phases(record(tmp_path, [STATIC, "launch-first"]).trace, pb.CONTEXT_START)
    assert context.duration_ns > 1e6


def test_stacks_reach_the_program(tmp_path):
    trace = record(tmp_path, [STATIC, "threads"]).trace
    for stack_id in {call.stack_id for call in trace.calls}:
        assert stack_id != ABSENT
        assert {"launch_many", "main"} & set(claims.functions_of(trace, stack_id))


def test_a_kill_leaves_the_calls_and_the_finished_work(tmp_path):
    run = record(tmp_path, [STATIC, "killed"], status=-signal.SIGKILL)
    claims.check(run, is_complete=False)


def totals(trace):
    copies = [work.bytes for work in trace.work if work.operation == pb.COPY]
    return {
        "kernels": sum(work.operation == pb.LAUNCH for work in trace.work),
        "memsets": sum(work.operation == pb.MEMSET for work in trace.work),
        "copies": len(copies),
        "copy_bytes": sum(copies),
    }


def test_pytorch_counts_equal_its_own_profilers(tmp_path):
    profiled = subprocess.run(
        [torch_python(), TORCH_PROGRAM, "--profile"], capture_output=True, text=True
    )
    assert profiled.returncode == 0, profiled.stderr
    trace = record(tmp_path, [torch_python(), TORCH_PROGRAM]).trace
    assert json.loads(profiled.stdout) == totals(trace) and totals(trace)["copies"] >= 40
    operations = {call.correlation_id: call.operation for call in trace.calls}
    assert all(operations.get(work.correlation_id) == work.operation for work in trace.work)
    assert trace.end and not trace.losses


def test_a_pytorch_profiler_that_goes_on_gets_what_the_trace_gets(tmp_path):
    preload = f"{SHIM} {BUILD / 'tests/gpu/stubborn.so'}"
    run = record(tmp_path, [torch_python(), TORCH_PROGRAM, "--profile"], LD_PRELOAD=preload)
    assert json.loads(run.stdout.splitlines()[-1]) == totals(run.trace)
    launches, kernels = launch_counts(run.trace)
    assert launches == kernels > 100 and run.trace.end and not run.trace.losses


def test_pytorchs_own_profiler_takes_nothing_away(tmp_path):
    run = record(tmp_path, [torch_python(), TORCH_PROGRAM, "--profile"])
    launches, kernels = launch_counts(run.trace)
    assert launches == kernels > 100 and run.trace.end and not run.trace.losses
