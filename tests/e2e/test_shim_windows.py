"""When the recorder records, the ranges that the program names, and its CPU clock."""

import re
from collections import Counter
from itertools import pairwise

import pytest

from support import standin
from support.recording import end_ns, phases
from support.standin import launch_counts
from support.tracefile import pb

pytestmark = standin.needs_recorder


def launches_in(trace, span):
    launches = [call for call in trace.calls if call.operation == pb.LAUNCH]
    return sum(span.start_ns <= call.start_ns < end_ns(span) for call in launches)


def ranges(trace):
    """The name of each, and the number of launches in it."""
    return [(trace.strings[r.name_id], launches_in(trace, r)) for r in phases(trace, pb.RANGE)]


def printed_spans(run):
    return [tuple(map(int, line.split())) for line in run.stdout.splitlines()]


def test_every_form_of_range_is_recorded(machine):
    trace = machine.run("forms", program="ranges_program").trace
    assert ranges(trace) == [
        ("never closed", 7),
        ("before CUDA", 0),
        ("registered", 2),
        ("overwritten", 3),
        ("wé€😀", 1),
        ("handed over", 2),
        ("never ended", 1),
        ("left by a thread", 0),
    ]
    first, *others, last = phases(trace, pb.RANGE)
    assert {span.thread_id for span in [first, *others]} == {trace.header.pid} != {last.thread_id}
    assert end_ns(first) == end_ns(last) == trace.end.end_ns and not trace.losses


def test_ranges_of_many_threads_survive_the_start_of_cuda(machine):
    spans = phases(machine.run("threads", program="ranges_program").trace, pb.RANGE)
    assert list(Counter(span.thread_id for span in spans).values()) == [1000] * 8


def test_ranges_beyond_the_limits_are_counted_and_take_bounded_memory(machine):
    trace = machine.run("numbered", program="ranges_program").trace
    spans = phases(trace, pb.RANGE)
    assert len(spans) + trace.losses.unwritten == 140_001 and len(spans) == 65536 + 1
    assert trace.strings[spans[-1].name_id] == "one more" and len(trace.strings) < 66_000

    trace = machine.run("deep", program="ranges_program").trace
    spans = phases(trace, pb.RANGE)
    assert len(spans) + trace.losses.unwritten == 140_001
    assert trace.strings[spans[-1].name_id] == "afterwards"


def test_a_forked_child_inherits_only_the_ranges_that_it_is_in(machine):
    trace = machine.run("push outer push closed pop 1 fork waits push own launch 2 pop 2").trace
    assert ranges(trace) == [("outer", 2), ("own", 2)]
    for span in phases(trace, pb.RANGE):
        assert span.thread_id == trace.header.pid and span.start_ns >= trace.header.start_ns


def test_ranges_in_a_recorded_programs_child_are_ignored(machine):
    assert ranges(machine.run("push a launch 1 fork waits push b pop 2").trace) == [("a", 1)]


@pytest.mark.parametrize("api", ["", "driver-"])
def test_the_programs_start_and_stop_limit_recording(machine, api):
    start, stop = f"profiler {api}start", f"profiler {api}stop"
    steps = (
        f"push all push unseen launch 7 pop 1 {stop} {start} launch 3 spin 50 {stop} launch 100"
        f" {start} {start} push seen launch 20 pop 1 {stop} launch 1000"
    )
    trace = machine.run(steps, GPUPROF_WINDOW="profiler").trace
    assert launch_counts(trace) == (24, 24) and trace.end and not trace.losses
    assert max(work.duration_ns for work in trace.work) >= 50e6
    assert ranges(trace) == [("all", 4), ("all", 20), ("seen", 20)]
    before, between, after = phases(trace, pb.PAUSED)
    assert (before.start_ns, end_ns(after)) == (trace.header.start_ns, trace.end.end_ns)
    for pause in (before, between, after):
        assert not [call for call in trace.calls if pause.start_ns <= call.start_ns < end_ns(pause)]
    assert sum(between.start_ns <= s.time_ns <= end_ns(between) for s in trace.samples) == 2
    (context,) = phases(trace, pb.CONTEXT_START)
    assert {work.stream_id for work in trace.work} == {context.stream_id} and trace.devices


def test_start_and_stop_count_only_when_asked_for(machine):
    run = machine.run("launch 1 profiler start launch 2 profiler stop launch 4 profiler start")
    assert launch_counts(run.trace) == (7, 7) and not phases(run.trace, pb.PAUSED)
    assert run.stderr.count("set GPUPROF_WINDOW=profiler") == 1


def test_a_graph_from_a_pause_is_recorded_when_it_runs(machine):
    steps = "capture begin capture launch profiler start capture launch capture end capture replay"
    steps += " profiler stop capture replay profiler start capture replay"
    trace = machine.run(steps, GPUPROF_WINDOW="profiler").trace
    assert [call.flags for call in trace.calls if call.operation == pb.LAUNCH] == [pb.CAPTURED]
    replays = [call.correlation_id for call in trace.calls if call.operation == pb.GRAPH_LAUNCH]
    assert sorted(work.correlation_id for work in trace.work) == sorted(replays * 2)
    assert len(replays) == 2


def test_a_delay_and_a_duration_limit_recording(machine, delay_ms=400):
    steps = f"launch 1 tick {delay_ms + 600}"
    run = machine.run(steps, GPUPROF_DELAY=f"{delay_ms}ms", GPUPROF_DURATION="0.2")
    trace = run.trace
    before, after = phases(trace, pb.PAUSED)
    assert before.duration_ns >= delay_ms * 1e6 and after.start_ns - end_ns(before) >= 200e6
    # Switching takes a moment at each end. Between those, nothing may be missing.
    launches = [call for call in trace.calls if call.operation == pb.LAUNCH]
    first_ns, last_ns = launches[0].start_ns, launches[-1].start_ns
    assert end_ns(before) <= first_ns < last_ns <= after.start_ns and last_ns - first_ns > 100e6
    assert len(launches) == sum(b <= last_ns and e >= first_ns for b, e in printed_spans(run))
    timed = {work.correlation_id for work in trace.work if work.duration_ns >= 2e6}
    assert {call.correlation_id for call in launches} <= timed
    assert len(trace.work) < len(printed_spans(run)) / 2


def test_a_call_that_outlasts_a_switch_hides_no_later_ones(machine):
    trace = machine.run("profiler start pause-during-wait 300", GPUPROF_WINDOW="profiler").trace
    assert launch_counts(trace) == (6, 6) and len(phases(trace, pb.PAUSED)) == 2
    assert len({work.correlation_id for work in trace.work}) == 6


def test_a_pause_leaves_cupti_next_to_nothing_to_do(machine):
    look = "launch 100 tracing settled queue 100 tracing"
    steps = f"{look} off profiler start {look} on profiler stop {look} off"
    off, on, again = machine.run(steps, GPUPROF_WINDOW="profiler").stdout.splitlines()[1::2]
    assert off == again == "off 0 0" and re.fullmatch(r"on [2-9]00 1", on)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"GPUPROF_DELAY": "1 h"}, "GPUPROF_DELAY"),
        ({"GPUPROF_WINDOW": "profiler"}, "ProfilerStart"),
    ],
)
def test_a_window_that_never_opens_is_explained(machine, variables, cause):
    run = machine.run("launch 5 end 3", status=3, **variables)
    assert not run.trace.calls and len(phases(run.trace, pb.PAUSED)) == 1
    assert "holds no calls" in run.stderr and cause in run.stderr


def cpu_ns_at(samples, time_ns):
    before, after = next(pair for pair in pairwise(samples) if pair[1].time_ns >= time_ns)
    share = (time_ns - before.time_ns) / (after.time_ns - before.time_ns)
    return before.cpu_ns + share * (after.cpu_ns - before.cpu_ns)


def test_samples_tell_running_from_sleeping(machine):
    run = machine.run("launch 1 sleep 100 compute 150 sleep 300 compute 150 sleep 100")
    samples = run.trace.samples
    assert samples[0].time_ns == run.trace.header.start_ns
    assert samples[-1].time_ns >= run.trace.end.end_ns
    assert all(a.time_ns < b.time_ns and a.cpu_ns <= b.cpu_ns for a, b in pairwise(samples))
    edges = [cpu_ns_at(samples, time_ns) for span in printed_spans(run) for time_ns in span]
    assert [b - a for a, b in pairwise(edges)] == pytest.approx([150e6, 0, 150e6], abs=45e6)


def test_an_idle_service_writes_few_samples(machine):
    trace = machine.run("launch 1 sleep 1500 end -9", status=-9).trace
    assert len(trace.samples) < 25 and trace.samples[-1].time_ns - trace.calls[-1].start_ns > 0.9e9
