"""The replay of threads that hold each other up."""

import random

import pytest

from support import analyzer
from support.jobs import case
from support.simulate import DEFAULT_STREAM, US, Program
from support.tracefile import pb


def copies_served_in_any_order(thread_count):
    """Each thread launches on a blocking stream of its own, and then queues for a plain copy."""
    program, chance = Program(), random.Random(1)
    program.start_up(US)
    threads = list(range(10, 10 + thread_count))
    for thread in threads:
        program.call("cudaStreamCreate", pb.STREAM_CREATE, stream_id=thread)
    waits_since_ns = {}
    for _ in range(60):
        for program.thread in chance.sample(threads, thread_count):
            program.done[DEFAULT_STREAM] = max(program.done.values(), default=0)
            program.download(4, line=20)
            copy = program.calls[-1]
            copy["start_ns"] = waits_since_ns.get(program.thread, copy["start_ns"])
            copy["duration_ns"] = program.now - copy["start_ns"]
            program.launch("step", 200 * US, blocks=8, stream=program.thread, line=10)
            waits_since_ns[program.thread] = program.now
    program.synchronize()
    return program


@pytest.mark.parametrize("thread_count", [2, 8, 16])
def test_the_driver_may_serve_copies_in_another_order_than_they_came(thread_count, report_of):
    program = copies_served_in_any_order(thread_count)
    assert report_of(program)["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.03)


@pytest.mark.parametrize("name", ["track_threads.pb", "track_threads-fixed.pb"])
def test_a_real_run_of_16_threads(name):
    report = analyzer.data(case(name))
    assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.03)
