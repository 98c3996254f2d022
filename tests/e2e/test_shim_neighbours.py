"""The recorder among others: a profiler in the program, rivals for its core and for its memory."""

from pathlib import Path

import pytest

from support import standin
from support.recording import end_ns
from support.standin import launch_counts
from support.tracefile import pb

pytestmark = standin.needs_recorder

LAUNCHES = 50  # in each of guest_program's three parts


def run_guest(machine, way, **variables):
    return machine.run(way, program="guest_program", **variables)


def test_a_profiler_that_goes_on_without_subscribing_shares_the_records(machine):
    run = run_guest(machine, "linked", STANDIN_QUIRKS="two-clients")
    assert run.stdout == f"{LAUNCHES}\n"
    trace = run.trace
    assert launch_counts(trace) == (3 * LAUNCHES,) * 2 and trace.end and not trace.losses
    assert all(trace.header.start_ns < w.start_ns < trace.end.end_ns for w in trace.work)


def test_that_profiler_works_while_recording_is_paused(machine):
    run = run_guest(machine, "linked", STANDIN_QUIRKS="two-clients", GPUPROF_WINDOW="profiler")
    assert run.stdout == f"{LAUNCHES}\n" and not run.trace.calls


def test_that_profiler_works_when_nothing_is_recorded(machine):
    run = run_guest(machine, "linked", GPUPROF_HASH="wrong")
    assert run.stdout == f"{LAUNCHES}\n" and not run.trace


def test_a_profiler_that_takes_the_records_unseen_is_named_with_the_time(machine):
    run = run_guest(machine, "looked-up", STANDIN_QUIRKS="two-clients")
    launches = [call for call in run.trace.calls if call.operation == pb.LAUNCH]
    assert launch_counts(run.trace) == (3 * LAUNCHES, LAUNCHES)
    assert run.trace.losses.tracing_stopped_ns == launches[LAUNCHES].start_ns
    assert b"another user of CUPTI" in run.trace.losses.tracing_stopped_by
    assert "is incomplete: another user of CUPTI" in run.stderr


def test_cuptis_own_failure_is_named_with_the_time(machine):
    trace = machine.run("launch 1 break-cupti now launch 1").trace
    first, second = (call for call in trace.calls if call.operation == pb.LAUNCH)
    assert first.start_ns < trace.losses.tracing_stopped_ns < second.start_ns
    assert b"CUPTI stopped" in trace.losses.tracing_stopped_by


def test_time_without_a_core_is_counted(machine):
    if not Path("/proc/self/schedstat").exists():
        pytest.skip("this kernel does not keep the time that threads wait for a core")
    trace = machine.run("busy", program="mishaps_program").trace
    start, end = (end_ns(call) for call in trace.calls if call.operation == pb.WAIT_DEVICE)
    before = [sample for sample in trace.samples if sample.time_ns <= start][-1]
    after = trace.samples[-1]
    running, queued = after.cpu_ns - before.cpu_ns, after.queued_ns - before.queued_ns
    assert queued > 2 * running and running + queued > 0.85 * (end - start)


def test_sleep_is_not_counted_as_a_wait_for_a_core(machine):
    samples = machine.run("launch 1 sleep 1000").trace.samples
    assert samples[-1].queued_ns - samples[1].queued_ns < 0.5e9


def least_free_bytes(machine, mishap):
    trace = machine.run(mishap, program="mishaps_program").trace
    return min(d.least_free_bytes for d in trace.devices if d.HasField("least_free_bytes"))


def test_the_least_free_memory_is_kept_even_for_a_short_run(machine):
    peak_bytes = least_free_bytes(machine, "refusals") - least_free_bytes(machine, "memory-peak")
    assert peak_bytes == pytest.approx(512 << 20, rel=0.05)
