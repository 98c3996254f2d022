"""Tests that also run on the stand-in, here on a real GPU, and a torchrun job."""

import socket
from pathlib import Path

import pytest

from e2e import test_shim_faults as faults
from e2e import test_shim_hazards as hazards
from e2e import test_shim_jobs as jobs
from e2e import test_shim_windows as windows
from support.paths import BUILD
from support.recording import Machine, torch_python
from support.standin import launch_counts
from support.tracefile import MARKER, pb


@pytest.fixture
def machine(tmp_path):
    return Machine(BUILD / "tests/gpu", tmp_path)


test_ranges = windows.test_every_form_of_range_is_recorded
test_start_and_stop = windows.test_the_programs_start_and_stop_limit_recording
test_graph_from_a_pause = windows.test_a_graph_from_a_pause_is_recorded_when_it_runs
test_pause_in_a_call = windows.test_a_call_that_outlasts_a_switch_hides_no_later_ones
test_samples = windows.test_samples_tell_running_from_sleeping
test_sudden_end = faults.test_a_sudden_end_keeps_the_launches_behind_a_running_kernel
test_full_queue = faults.test_a_kill_with_the_queue_full_costs_under_half_a_second
test_no_unwind_tables = hazards.test_a_frame_without_unwind_tables_may_point_at_freed_memory
test_fork_handler = hazards.test_a_range_may_open_under_a_lock_that_a_fork_waits_for
test_mpirun = jobs.test_mpirun_gives_a_trace_for_each_rank


def test_delay_and_duration(machine):
    windows.test_a_delay_and_a_duration_limit_recording(machine, delay_ms=2000)


def test_size_cap(machine):
    trace = machine.run("launch 40000", GPUPROF_MAX_SIZE="64K").trace
    assert 50000 < (machine.folder / "trace.pb").stat().st_size <= 64000
    assert sum(launch_counts(trace)) + trace.losses.unwritten >= 80000
    assert trace.losses.size_limit and trace.end


def test_closed_descriptors_get_nothing_of_ours(machine):
    trace = machine.run("launch 5 reuse-descriptors own.txt sleep 500 end _exit").trace
    # The driver's descriptors were closed too, and it or CUPTI still signals through one of them.
    assert MARKER not in (machine.folder / "own.txt").read_bytes()
    assert launch_counts(trace)[0] == 5


def test_torchrun(machine):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    program = Path(__file__).with_name("job_program.py")
    command = [torch_python(), "-m", "torch.distributed.run", *options, program]
    machine.record(command, GPUPROF_WINDOW="profiler", GLOO_SOCKET_IFNAME="lo")
    traces = machine.traces()
    assert jobs.ranks_of(traces) == {"trace.rank0.pb": (0, 2, 10), "trace.rank1.pb": (1, 2, 20)}
    for trace in traces.values():
        assert windows.ranges(trace) == [("step", 10 * (1 + trace.header.rank))]
        assert [work.bytes for work in trace.work if work.operation == pb.COPY] == [4 << 20]
        assert trace.header.job_id and trace.end and not trace.losses
