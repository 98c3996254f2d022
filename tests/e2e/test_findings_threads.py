"""Threads that launch side by side get the advice that each would get alone."""

import pytest

from support import analyzer
from support.jobs import case
from support.simulate import MS, US, Program
from support.tracefile import pb


def launch_from(program, thread, line, count=1):
    program.thread = thread
    for _ in range(count):
        program.launch("tiny", US, blocks=1, line=line)


def launch_bound(report):
    return [finding for finding in report["findings"] if finding["id"] == "launch-bound"]


def test_threads_that_take_turns_are_launch_bound_as_one_is(report_of):
    savings_ns = []
    for thread_count in (1, 2, 4):
        program = Program()
        for turn in range(4000):
            launch_from(program, 1 + turn % thread_count, line=10)
        program.synchronize()
        (finding,) = launch_bound(report_of(program))
        assert finding["line"] == 10
        savings_ns.append(finding["saving_ns"]["value"])
    assert savings_ns == pytest.approx([savings_ns[0]] * 3, rel=0.1)


def test_a_thread_that_seldom_launches_has_no_chain(tmp_path):
    program = Program()
    for _ in range(50):
        launch_from(program, 1, line=10, count=MS // (5 * US))
        launch_from(program, 2, line=20)
    program.synchronize()
    report = analyzer.data(program.save(tmp_path / "trace.pb"))
    assert [finding["line"] for finding in report["findings"] + report["minor_findings"]] == [10]


def test_the_case_of_two_threads():
    (finding,) = launch_bound(analyzer.data(case("two-threads-launch.pb")))
    assert finding["line"] == 5


def test_threads_that_take_turns_each_have_their_batches_of_copies(report_of):
    savings_ns = []
    for thread_count in (1, 4):
        program = Program()
        for turn in range(4000):
            program.thread = 1 + turn % thread_count
            offset = (program.thread << 32) + turn // thread_count * 1024
            program.upload(1024, line=10, source_address=offset, address=(1 << 44) + offset)
        program.launch("work", MS, line=11)
        program.synchronize()
        (finding,) = report_of(program)["findings"]
        assert finding["fix"].startswith("They are adjacent: merge")
        savings_ns.append(finding["saving_ns"]["value"])
    assert savings_ns[1] == pytest.approx(savings_ns[0], rel=0.1)


@pytest.mark.parametrize(("streams", "expected"), [((11, 12), True), ((11, 11), False)])
def test_threads_with_a_stream_each_need_not_wait_for_the_device(report_of, streams, expected):
    """The threads take turns to have a long kernel."""
    program = Program()
    for number in range(30):
        start = program.now
        for thread, stream in enumerate(streams, 1):
            program.thread = thread
            program.done["kernels"] = program.done["copies", pb.DOWNLOAD] = 0
            kernel_ns = 4 * MS if number % 2 == thread % 2 else 50 * US
            program.launch("work", kernel_ns, blocks=1, stream=stream, line=10)
            program.download(1000, memory=pb.PINNED, stream=stream, line=10)
        program.thread, waiting = 1, program.now
        program.synchronize(line=11)
        program.thread, program.now = 2, waiting + US
        program.synchronize(line=11)
        program.now = start + 4300 * US
    fixes = [finding["fix"] for finding in report_of(program)["findings"]]
    assert ("Wait for the thread's own stream" in fixes) == expected
