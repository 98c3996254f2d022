"""What the trace holds when the program or the disk fails."""

import signal
import time

import pytest
import zstandard

from support import standin, tracefile
from support.recording import phases
from support.standin import launch_counts, start_steps
from support.tracefile import ABSENT, pb

pytestmark = standin.needs_recorder


def unfinished_launches(trace):
    timed = {work.correlation_id for work in trace.work if work.duration_ns != ABSENT}
    return [c for c in trace.calls if c.operation == pb.LAUNCH and c.correlation_id not in timed]


def assert_every_launch_is_kept_or_counted(trace, launches):
    """The other calls and the phases are few."""
    losses = trace.losses
    lost = losses.calls + losses.device_work + losses.unwritten
    assert lost and 0 <= sum(launch_counts(trace)) + lost - 2 * launches < 50


@pytest.mark.parametrize(
    "how", ["_exit", "exec", -signal.SIGKILL, -signal.SIGTERM, -signal.SIGSEGV, -signal.SIGABRT]
)
def test_a_sudden_end_keeps_the_launches_behind_a_running_kernel(machine, how):
    ending = "exec /bin/true" if how == "exec" else f"end {how}"
    steps = f"spin 1 launch 49 sleep 500 spin 1500 queue 500 sleep 500 {ending}"
    trace = machine.run(steps, status=0 if isinstance(how, str) else how).trace
    assert launch_counts(trace) == (551, 50) and trace.end is None
    unfinished = unfinished_launches(trace)
    assert len(unfinished) == 501 and ABSENT not in {call.stack_id for call in unfinished}


def test_a_kill_with_the_queue_full_costs_under_half_a_second(machine):
    run = machine.run("launch 1 flood 1500 end -9", status=-signal.SIGKILL)
    returns_ns = [int(line) for line in run.stdout.splitlines()]
    due = sum(time_ns < returns_ns[-1] - 500e6 for time_ns in returns_ns)
    assert 500 < due < launch_counts(run.trace)[0] <= len(returns_ns) + 1
    assert len(unfinished_launches(run.trace)) > 500


def test_waiting_for_room_in_the_queue_is_a_phase(machine):
    assert phases(machine.run("flood 100").trace, pb.QUEUE_FULL)


def test_exit_with_a_kernel_running_counts_it_as_untimed(machine):
    trace = machine.run("launch 2 spin 5000").trace
    assert launch_counts(trace) == (3, 3) and len(unfinished_launches(trace)) == 1 and trace.end


def test_a_hanging_flush_delays_neither_the_calls_nor_the_exit_for_long(machine):
    run = machine.run("launch 3 sleep 250 launch 2", STANDIN_QUIRKS="hanging-flush")
    assert launch_counts(run.trace) == (5, 0) and run.trace.losses.flush_timeout
    assert "did not come in time" in run.stderr


@pytest.mark.parametrize(
    ("step", "cause"), [("limit-file-size", "File too large"), ("disk", "No space left on device")]
)
def test_a_full_disk_loses_rows_but_not_the_program_or_the_trace(machine, step, cause):
    run = machine.run(f"launch 5 sleep 250 {step} 4000" + " launch 500 sleep 30" * 20)
    assert f"is incomplete: {cause}" in run.stderr and launch_counts(run.trace)[0] >= 5
    assert_every_launch_is_kept_or_counted(run.trace, 10005)
    assert run.trace.end and not run.trace.losses.size_limit


@pytest.mark.parametrize("quirks", ["", "no-reserving"])
def test_writing_goes_on_when_the_disk_has_room_again(machine, quirks):
    steps = "launch 1 sleep 250 disk 3000 launch 9000 push late sleep 450 disk 9999999 launch 7"
    trace = machine.run(steps, STANDIN_QUIRKS=quirks).trace
    assert_every_launch_is_kept_or_counted(trace, 9008)
    assert trace.end and [call.operation for call in trace.calls[-8:-1]] == [pb.LAUNCH] * 7
    assert trace.strings[phases(trace, pb.RANGE)[0].name_id] == "late"
    assert all(c.name_id in trace.strings and c.stack_id < len(trace.frames) for c in trace.calls)


def test_a_stalled_disk_holds_up_nothing_and_takes_bounded_memory(tmp_path):
    with start_steps(tmp_path, "launch 1 disk stalls launch 250000 disk answers") as process:
        assert process.wait() == 0
    # Too many rows for tracefile.read to be quick.
    *packets, losses, end = pb.Trace.FromString((tmp_path / "trace.pb").read_bytes()).packet
    batches = [pb.Batch.FromString(zstandard.decompress(p.batch)) for p in packets if p.batch]
    losses = losses.losses
    assert 0 < sum(len(batch.calls.operation) for batch in batches) + losses.calls - 250001 < 5
    assert sum(len(batch.work.operation) for batch in batches) + losses.device_work == 250001
    assert losses.calls and losses.device_work and end.HasField("end")


def test_a_disk_that_never_answers_lets_the_program_exit(machine):
    run = machine.run("launch 3 sleep 500 disk stalls launch 5 end 7", status=7)
    assert launch_counts(run.trace) == (3, 3) and "the disk does not answer" in run.stderr


@pytest.mark.parametrize(("cap", "cap_bytes"), [("4k", 4000), ("0.03MB", 30000), ("64KiB", 65536)])
def test_the_size_cap_keeps_the_start_and_counts_the_rest(machine, cap, cap_bytes):
    run = machine.run("launch 1 sleep 250 launch 40000 end 3", status=3, GPUPROF_MAX_SIZE=cap)
    assert 0.7 * cap_bytes < (machine.folder / "trace.pb").stat().st_size <= cap_bytes
    assert_every_launch_is_kept_or_counted(run.trace, 40001)
    assert run.trace.losses.size_limit and run.trace.end.exit_status == 3
    assert "reached GPUPROF_MAX_SIZE" in run.stderr


def test_losses_are_in_the_trace_of_a_killed_program(tmp_path):
    with start_steps(tmp_path, "launch 20000 pause ready", GPUPROF_MAX_SIZE="10K") as process:
        process.stdout.readline()
        time.sleep(0.7)
        process.kill()
    trace = tracefile.read(tmp_path / "trace.pb")
    assert trace.losses.size_limit and trace.end is None
    assert_every_launch_is_kept_or_counted(trace, 20000)
