"""What a long-lived service reaches: more threads, names and calls than any table has room for."""

import pytest

from e2e.test_shim_neighbours import LAUNCHES, run_guest
from e2e.test_shim_process import record_sanitized
from support import standin
from support.recording import phases
from support.standin import launch_counts
from support.tracefile import pb

pytestmark = standin.needs_recorder

LAST_ID = 2**32 - 1
MB = 10**6


def serve(machine, arguments):
    run = machine.run(arguments, program="service_program")
    run.memory = [int(line) for line in run.stdout.split()]
    return run


def names(trace):
    return [trace.strings[span.name_id] for span in phases(trace, pb.RANGE)]


def request_numbers(trace):
    return [int(name.split()[1]) for name in names(trace) if name.startswith("request")]


def test_a_thread_for_each_request_takes_no_more_memory(machine):
    run = serve(machine, "threads 30000 50000")
    assert launch_counts(run.trace) == (80000, 80000) and not run.trace.losses
    launches = [call for call in run.trace.calls if call.operation == pb.LAUNCH]
    launches.sort(key=lambda call: call.start_ns)
    spans = [s for s in phases(run.trace, pb.RANGE) if s.thread_id != run.trace.header.pid]
    assert [call.thread_id for call in launches] == [span.thread_id for span in spans]
    assert len({call.stack_id for call in launches}) == 1
    # The writer's tables may yet fill up. A page for each thread would be 200 MB.
    assert run.memory[1] - run.memory[0] < 20 * MB


def test_threads_that_end_while_the_disk_stalls_leave_only_their_rows(machine):
    run = serve(machine, "threads,stalled 1 10000")
    assert launch_counts(run.trace) == (10001, 10001) and not run.trace.losses
    assert run.memory[1] - run.memory[0] < 40 * MB


def test_threads_take_over_from_each_other_without_a_data_race(tmp_path):
    trace = record_sanitized(tmp_path, "service_program", "threads,registered 1500").trace
    assert launch_counts(trace) == (1500, 1500)


@pytest.mark.parametrize("style", ["plain", "registered"])
def test_every_request_keeps_its_name(machine, style):
    run = serve(machine, f"{style} 210000")
    assert request_numbers(run.trace) == list(range(210000)) and not run.trace.losses
    assert names(run.trace).count("often") == 210
    is_forgotten = style == "registered"
    assert names(run.trace)[-1] == ("(forgotten name)" if is_forgotten else "seldom")
    assert ("are forgotten" in run.stderr) == is_forgotten


@pytest.mark.parametrize("style", ["plain", "registered"])
def test_names_take_bounded_memory(machine, style):
    """With recording off, where names wait for no writer."""
    steps = f"{style},long 50000 200000"
    run = machine.run(steps, program="service_program", GPUPROF_WINDOW="profiler")
    first, last = map(int, run.stdout.split())
    assert last - first < 20 * MB and not run.trace.strings


def test_ranges_whose_names_find_no_room_are_counted(machine):
    run = serve(machine, "long,stalled 1 100000")
    assert run.memory[1] - run.memory[0] < 50 * MB
    assert len(names(run.trace)) + run.trace.losses.unwritten == 100001 + 100 + 1
    assert len(request_numbers(run.trace)) > 10000 and "lacks" in run.stderr


def test_correlation_ids_may_wrap(machine):
    trace = machine.run("queue 300", STANDIN_QUIRKS="wrapping-ids").trace
    ids = [call.correlation_id for call in trace.calls if call.operation == pb.LAUNCH]
    assert ids[38:41] == [LAST_ID, 0, 1] and len(ids) == 300
    assert sorted(work.correlation_id for work in trace.work) == sorted(ids)
    assert trace.end and not trace.losses


@pytest.mark.parametrize("count", [39, 40])
def test_the_last_launch_may_have_either_id_at_the_wrap(machine, count):
    trace = machine.run(f"queue {count}", STANDIN_QUIRKS="wrapping-ids").trace
    assert launch_counts(trace) == (count, count) and not trace.losses


def test_stolen_records_are_noticed_after_the_wrap(machine):
    trace = run_guest(machine, "looked-up", STANDIN_QUIRKS="two-clients wrapping-ids").trace
    launches = [call for call in trace.calls if call.operation == pb.LAUNCH]
    assert launches[0].correlation_id > launches[LAUNCHES].correlation_id
    assert trace.losses.tracing_stopped_ns == launches[LAUNCHES].start_ns
