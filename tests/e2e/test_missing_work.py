"""Calls whose device work never came, and recordings that something else stopped."""

import html

import pytest

from support import analyzer
from support.simulate import MB, MS, START_NS, Program
from support.tracefile import packet, pb

HOST_BUFFER, OTHER_HOST_BUFFER = 1 << 20, 1 << 30


def steps(program, count):
    for _ in range(count):
        program.launch("step", 10 * MS, line=5)
        program.synchronize(line=6)
    return program


def test_a_run_whose_records_stop_is_not_taken_for_call_bound(tmp_path):
    program = steps(Program(), 100)
    del program.work[20:]
    path = program.save(tmp_path / "trace.pb")
    report = analyzer.data(path)
    assert (report["complete"], report["verdict"]) == (False, "unfinished")
    assert [(row["line"], row["calls"]) for row in report["unfinished"]] == [(5, 80)]
    screen = analyzer.prose(path)
    assert "trace INCOMPLETE" in screen and "device work never arrived: 80." in screen


@pytest.mark.parametrize("part", [(), ("--range", "loop")])
def test_the_report_says_when_and_why_recording_stopped_and_ends_there(tmp_path, part):
    program = Program()
    for step in range(100):
        if step == 20:
            losses = pb.Losses(tracing_stopped_ns=program.now, tracing_stopped_by=b"<torch>")
        with program.range("loop"):
            steps(program, 1)
    del program.work[20:]
    path = tmp_path / "trace.pb"
    path.write_bytes(b"".join([*program.packets(), packet(losses=losses)]))
    report = analyzer.data(path, *part)
    stopped_ns = losses.tracing_stopped_ns - START_NS
    assert report["missing"]["tracing_stopped"] == dict(at_ns=stopped_ns, by="<torch>")
    assert (report["complete"], report["verdict"]) == (False, "compute-bound")
    assert report["wall_ns"] == stopped_ns
    screen = analyzer.prose(path, *part, "--html", tmp_path / "page.html")
    assert "stopped 200 ms into the run (<torch>)" in screen
    page = (tmp_path / "page.html").read_text()
    assert "<torch>" not in page and "stopped 200 ms into the run (<torch>)" in html.unescape(page)


def test_a_recording_that_stopped_at_once_says_so(tmp_path):
    program = Program()
    program.start_up()
    with program.range("loop"):
        steps(program, 3).work.clear()
    losses = pb.Losses(tracing_stopped_ns=START_NS - MS, tracing_stopped_by=b"another profiler")
    path = tmp_path / "trace.pb"
    path.write_bytes(b"".join([*program.packets(), packet(losses=losses)]))
    assert "stopped 0 s into the run (another profiler)" in analyzer.prose(path)
    assert "never opens before the recording" in analyzer.refusal(path, "--range", "loop")


def copy(source, target, size=MB):
    return dict(operation=pb.COPY, source_address=source, address=target, bytes=size)


@pytest.mark.parametrize(
    "make_call, is_missing",
    [
        (lambda block: dict(operation=pb.LAUNCH), True),
        (lambda block: dict(operation=pb.LAUNCH, flags=pb.CAPTURED), False),
        (lambda block: dict(operation=pb.LAUNCH, flags=pb.FAILED, error=9), False),
        (lambda block: dict(operation=pb.GRAPH_LAUNCH), False),
        (lambda block: copy(HOST_BUFFER, block + 8), True),
        (lambda block: copy(block, HOST_BUFFER), True),
        (lambda block: copy(HOST_BUFFER, block, 0), False),
        (lambda block: copy(block, block), False),
        (lambda block: copy(HOST_BUFFER, OTHER_HOST_BUFFER), False),
        (lambda block: dict(operation=pb.MEMSET, address=block, bytes=MB), True),
        (lambda block: dict(operation=pb.MEMSET, address=HOST_BUFFER, bytes=MB), False),
    ],
)
def test_only_a_call_that_needs_the_device_can_lack_its_work(report_of, make_call, is_missing):
    program = steps(Program(), 2)
    program.call("cudaSomething", line=9, **make_call(program.allocate(2 * MB)))
    report = report_of(steps(program, 2))
    assert report["missing"]["calls_missing_work"] == is_missing
    assert (report["complete"], report["unfinished"]) == (not is_missing, [])


@pytest.mark.parametrize("distance_ns, is_complete", [(MS, True), (200 * MS, False)])
def test_a_call_at_the_edge_of_a_window_may_be_recorded_alone(report_of, distance_ns, is_complete):
    program = steps(Program(), 2)
    program.call("cudaLaunchKernel", pb.LAUNCH)
    program.host(distance_ns)
    program.phase(pb.PAUSED, 500 * MS)
    program.call("cudaLaunchKernel", pb.LAUNCH)
    assert report_of(steps(program, 2))["complete"] == is_complete
