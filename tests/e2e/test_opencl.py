"""The recorder on OpenCL programs, with PoCL as the device."""

import os
from collections import Counter

import pytest

from support import analyzer, claims
from support.opencl import PROGRAMS, check, claimer, needs_pocl, needs_recorder, record
from support.tracefile import ABSENT, pb

pytestmark = [needs_pocl, needs_recorder]

CARD = PROGRAMS / "discrete_layer.so"
SCENARIOS = ["copies", "images", "memory", "maps", "events", "threads", "forks"]
SCENARIOS += ["unfilled", "shared-memory", "late"]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_trace_holds_what_the_program_did(tmp_path, scenario):
    check(record(tmp_path, claimer(scenario)))


@pytest.mark.parametrize("scenario", ["maps", "memory"])
def test_maps_are_transfers_only_where_data_must_move(tmp_path, scenario):
    run = record(tmp_path, claimer(scenario), OPENCL_LAYERS=CARD)
    check(run)
    assert ("clEnqueueMapBuffer COPY" in run.stdout) == (scenario == "maps")
    assert not run.trace.devices[0].is_cpu


def test_device_builds_and_stacks_are_recorded(tmp_path):
    trace = record(tmp_path, claimer("events")).trace
    (device,) = trace.devices
    assert (device.api, device.is_cpu) == (pb.OPENCL, True)
    assert device.name and device.multiprocessors > 0
    assert {work.device_id for work in trace.work} == {device.id}
    names = Counter((trace.strings[call.name_id], call.operation) for call in trace.calls)
    assert names["clCreateContext", pb.START_UP] == names["clBuildProgram", pb.LOAD] == 1
    wait = next(call for call in trace.calls if call.operation == pb.WAIT_EVENT)
    assert claims.functions_of(trace, wait.stack_id)[:2] == ["events", "run_scenario"]


@pytest.mark.parametrize("layers", [None, CARD], ids=["own-clock", "drifting-clock"])
def test_device_times_are_on_the_hosts_clock(tmp_path, layers):
    trace = record(tmp_path, claimer("rounds"), OPENCL_LAYERS=layers).trace
    launches = [call for call in trace.calls if call.operation == pb.LAUNCH]
    waits = [call for call in trace.calls if call.operation == pb.WAIT_STREAM]
    kernels = {work.correlation_id: work for work in trace.work}
    assert len(launches) == len(kernels) == 25
    for launch, wait in zip(launches, waits, strict=False):
        kernel = kernels[launch.correlation_id]
        end_ns = wait.start_ns + wait.duration_ns
        # The drifting clock gains 1 in 4,000: over 100 µs in the run, and a little in a command.
        slack_ns = (end_ns - launch.start_ns) // 1000
        assert launch.start_ns <= kernel.start_ns
        assert kernel.start_ns + kernel.duration_ns <= end_ns + slack_ns


def test_compiling_at_the_first_launch_is_loading(tmp_path):
    trace = record(tmp_path, claimer("forks"), POCL_CACHE_DIR=tmp_path / "empty").trace
    (compiling,) = [phase for phase in trace.phases if phase.kind == pb.MODULE_LOAD]
    (launch,) = [call for call in trace.calls if call.operation == pb.LAUNCH]
    assert launch.start_ns <= compiling.start_ns
    assert compiling.start_ns + compiling.duration_ns == trace.work[0].start_ns


def test_work_that_never_ran_is_counted_without_times(tmp_path):
    trace = record(tmp_path, claimer("unfinished")).trace
    assert [(work.operation, work.start_ns) for work in trace.work] == [(pb.LAUNCH, ABSENT)]
    assert trace.end


def test_cancelled_work_takes_no_time_and_is_no_loss(tmp_path):
    trace = record(tmp_path, claimer("cancelled")).trace
    assert [(work.operation, work.duration_ns) for work in trace.work] == [(pb.LAUNCH, 0)]
    assert "Left out" not in analyzer.text("predict", "--scale", "10", tmp_path / "trace.pb")


def test_beyond_the_limit_work_is_counted_but_not_timed(tmp_path):
    trace = record(tmp_path, claimer("flood")).trace
    assert Counter(work.start_ns != ABSENT for work in trace.work) == {True: 65536, False: 464}


def test_program_sees_nothing_of_the_recorder(tmp_path):
    command = [PROGRAMS / "observer", "late"]
    record(tmp_path, command, LD_PRELOAD=None)  # compiling for the first time changes errno
    plain, recorded = record(tmp_path, command, LD_PRELOAD=None), record(tmp_path, command)
    assert "NULL) = -7" in plain.stdout and "is_destroyed = 1" in plain.stdout
    assert recorded.stdout == plain.stdout
    assert sum(w.operation == pb.LAUNCH and w.start_ns > 0 for w in recorded.trace.work) == 6


@pytest.mark.parametrize("arguments", [["dlsym"], [PROGRAMS / "claimer.so", "copies"]])
def test_library_that_is_loaded_at_run_time_and_closed_again(tmp_path, arguments):
    check(record(tmp_path, [PROGRAMS / "loader", *arguments]))


def test_probes_for_opencl_find_nothing(tmp_path):
    assert record(tmp_path, [PROGRAMS / "loader"]).stdout == "weak 0 0, dlsym 0 0\n"


def test_listing_devices_leaves_no_file_or_message(tmp_path):
    run = record(tmp_path, [PROGRAMS / "loader", "list"], GPUPROF_HASH="wrong")
    assert (run.stderr, os.listdir(tmp_path)) == ("", [])


def test_program_runs_on_when_nothing_can_be_recorded(tmp_path):
    run = record(tmp_path, claimer("copies"), GPUPROF_OUTPUT="missing/trace.pb")
    assert run.stderr.startswith("gpuprof: not recording:") and run.stderr.count("\n") == 1


def test_children_get_the_layer_once(tmp_path):
    run = record(tmp_path, ["sh", "-c", "sh -c 'echo $OPENCL_LAYERS'"], OPENCL_LAYERS=CARD)
    assert [os.path.basename(path) for path in run.stdout.strip().split(":")] == [
        CARD.name,
        "libgpuprof.so",
    ]


def test_a_command_that_ends_in_an_error_is_a_failure_where_it_was_queued(tmp_path):
    trace = record(tmp_path, claimer("cancelled")).trace
    (failure,) = (call for call in trace.calls if call.flags & pb.FAILED)
    assert trace.strings[failure.name_id] == "clEnqueue:status" and failure.error > 0
    assert "cancelled" in claims.functions_of(trace, failure.stack_id)


@pytest.mark.parametrize(("edit", "changed"), [(None, 0), ("1", 1024)])
@pytest.mark.parametrize(
    ("scenario", "column"), [("repeats", "changed_bytes"), ("round-trips", "edited_bytes")]
)
def test_data_that_seems_the_same_is_compared_in_full(tmp_path, scenario, column, edit, changed):
    trace = record(tmp_path, claimer(scenario), EDIT=edit).trace
    assert {getattr(call, column) for call in trace.calls} - {ABSENT} == {changed}
