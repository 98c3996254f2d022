"""Exit handlers and destructors are recorded, and cannot cost the trace what came before."""

import signal

from support import claims, standin
from support.recording import end_ns
from support.standin import launch_counts
from support.tracefile import ABSENT, pb

pytestmark = standin.needs_recorder

PLACES = [
    "handler_from_after_start",
    "handler_from_before_start",
    "own_destructor",
    "librarys_destructor",
]
UNLOADING = 4


def run(machine, ending="", status=0, **variables):
    return machine.run(ending, status, program="exit_program", **variables)


def downloads(trace):
    """Where each was made, its error, and whether its work was timed."""
    timed = {work.correlation_id for work in trace.work if work.duration_ns != ABSENT}
    found = []
    for call in (call for call in trace.calls if call.operation == pb.COPY):
        (place,) = set(claims.functions_of(trace, call.stack_id)) & set(PLACES)
        found.append((place, call.error, call.correlation_id in timed))
        assert not trace.end or end_ns(call) <= trace.end.end_ns
    return found


def test_work_is_recorded_wherever_it_runs(machine):
    trace = run(machine).trace
    assert downloads(trace) == [(place, ABSENT, True) for place in PLACES]
    assert trace.end and not trace.losses


def test_calls_that_find_the_driver_gone_are_failures(machine):
    result = run(machine, STANDIN_QUIRKS="shuts-down")
    assert result.stdout.split()[1::2] == ["0"] + [str(UNLOADING)] * 3
    # A static runtime reports no calls once its own destructors have run.
    assert downloads(result.trace)[:2] == [(PLACES[0], ABSENT, True), (PLACES[1], UNLOADING, False)]
    assert result.trace.end and not result.trace.losses


def test_a_crash_in_a_destructor_keeps_all_that_came_before_it(machine):
    trace = run(machine, "abort", status=-signal.SIGABRT).trace
    assert launch_counts(trace) == (1, 1) and downloads(trace)[0] == (PLACES[0], ABSENT, True)
    assert not trace.end


def test_a_destructor_may_end_the_process_itself(machine):
    trace = run(machine, "_exit", status=3).trace
    assert trace.end.exit_status == 3 and launch_counts(trace) == (1, 1) and not trace.losses
