"""Collectives are matched across ranks, and waiting is charged to the late rank and its line."""

import gzip
import json
import random
import re

import pytest

from support import analyzer
from support.foreign import OUTSIDE, needs_samples
from support.jobs import meet, process, save_all
from support.simulate import MB, MS, SECOND, US
from support.tracefile import pb

LATE_NS, STEPS = 20 * MS, 40
EVERY_STEP = range(STEPS)
WORK_LINE, SLOW_LINE = 11, 21
SEND = "ncclDevKernel_SendRecv"


def ranks(count, hosts=1, skew_ns=0):
    """Their clocks agree, but their calendars are `skew_ns` apart from one host to the next."""
    places = [rank * hosts // count for rank in range(count)]
    return [process(n, count, at_ns=at * skew_ns, host=f"h{at}") for n, at in enumerate(places)]


def work(programs, jitter):
    """The largest line, which is nobody's fault."""
    ns = 30 * MS + jitter.randrange(3 * MS)
    for program in programs:
        program.launch("step", ns + jitter.randrange(50 * US), line=WORK_LINE)
        program.synchronize(line=12)


def on_the_gpu(program, ns):
    program.launch("extra", ns + US, line=SLOW_LINE)


def in_a_copy(program, ns):
    program.upload(MB + 10 * ns, line=SLOW_LINE)


def on_the_host(program, ns):
    program.host(ns)
    program.launch("next", US, line=SLOW_LINE)


def train(programs, late, delay=on_the_gpu, steps=EVERY_STEP):
    """`late` gives the rank that is late in a step."""
    jitter = random.Random(steps[0])
    for step in steps:
        work(programs, jitter)
        for rank, program in enumerate(programs):
            delay(program, LATE_NS if rank == late(step) else 0)
        meet(programs)
    return programs


def blame(report):
    lines = report["collectives"]["late_lines"]
    return [(line["rank"], line["site"], line["in_host_code"]) for line in lines]


def at_slow_line(rank, in_host_code=False):
    return [(rank, f"app.c:{SLOW_LINE} main", in_host_code)]


def near(ns, rel=0.02):
    return pytest.approx(ns, rel=rel)


@pytest.mark.parametrize("delay", [on_the_gpu, in_a_copy, on_the_host])
@pytest.mark.parametrize(("hosts", "skew_ns"), [(1, 0), (4, 170 * MS)])
def test_waiting_is_charged_to_the_late_rank_and_its_line(tmp_path, delay, hosts, skew_ns):
    save_all(tmp_path, train(ranks(4, hosts, skew_ns), lambda step: 2, delay))
    report = analyzer.data(tmp_path)
    found, lost_ns = report["collectives"], STEPS * LATE_NS
    assert (report["job"]["waited_for_rank"], report["job"]["wait_ns"]) == (2, near(lost_ns))
    assert blame(report) == at_slow_line(2, delay is on_the_host)
    assert found["waited_for"].items() <= found["late_lines"][0].items()
    assert (found["matched"], found["matched_share"], found["sampled"]) == (STEPS, 1, False)
    waits = [(each["waited_ns"], each["caused_wait_ns"]) for each in report["processes"]]
    assert waits == [(0, near(3 * lost_ns)) if n == 2 else (near(lost_ns), 0) for n in range(4)]
    assert found["waited_ns"] == waits[2][1]
    place = "host code before " * (delay is on_the_host) + "app.c:21 main"
    screen = analyzer.prose(tmp_path, "--html", tmp_path / "page.html")
    assert re.search(rf"rank 2 80\d ms {place}", screen)
    for shown in (screen, (tmp_path / "page.html").read_text()):
        assert f"longer in collectives, because of {place}." in shown


@pytest.mark.parametrize("count", [2, 4])
def test_ranks_that_take_turns_are_one_line_and_no_straggler(tmp_path, count):
    save_all(tmp_path, train(ranks(count), lambda step: step % count, on_the_host))
    report = analyzer.data(tmp_path)
    (line,) = report["collectives"]["late_lines"]
    assert report["job"]["waited_for_rank"] is None and line["process_count"] == count
    assert (line["site"], line["late_ns"]) == ("app.c:21 main", near(STEPS * LATE_NS, 0.05))


def test_an_even_job_blames_nobody(tmp_path):
    report = analyzer.data(save_all(tmp_path, train(ranks(4), lambda step: None)))
    assert report["collectives"]["matched"] == STEPS and not blame(report)


def test_no_line_is_named_for_a_gpu_that_is_slower_throughout(tmp_path):
    programs = ranks(3)
    for _ in range(STEPS):
        for rank, program in enumerate(programs):
            for line in range(10):
                program.launch("layer", (3 if rank == 1 else 2) * MS, line=line + 1)
        meet(programs)
    report = analyzer.data(save_all(tmp_path, programs))
    assert report["job"]["waited_for_rank"] == 1 and report["collectives"]["waited_for"] is None
    assert blame(report) == [(1, None, False)] and "no one line" in analyzer.text(tmp_path)


@pytest.mark.parametrize(("hosts", "skew_ns"), [(1, 0), (2, 170 * MS), (4, 170 * MS)])
def test_a_delay_is_traced_through_several_communicators(tmp_path, hosts, skew_ns):
    """Rank 3 holds up rank 2, and those two then hold up ranks 1 and 0. It also has 3 ms more
    to reduce than rank 2."""
    programs, jitter = ranks(4, hosts, skew_ns), random.Random(1)
    for _ in range(STEPS):
        for _ in range(2):
            work(programs, jitter)
            on_the_gpu(programs[3], LATE_NS)
            meet(programs[:2], stream=20)
            meet(programs[2:], stream=20)
        meet(programs[0::2], stream=21)
        meet(programs[1::2], ns=4 * MS + jitter.randrange(-100, 100) * US, stream=21)
    report = analyzer.data(save_all(tmp_path, programs))
    assert (report["job"]["waited_for_rank"], blame(report)) == (
        3,
        at_slow_line(3) + [(3, None, False)],
    )
    assert report["job"]["wait_ns"] == near(STEPS * (2 * LATE_NS + 3 * MS))
    assert report["collectives"]["waited_for"]["late_ns"] == near(STEPS * 2 * LATE_NS)
    assert report["collectives"]["matched"] == 6 * STEPS


def test_a_pipeline_of_sends_and_receives_waits_for_its_slow_stage(tmp_path):
    programs, jitter = ranks(4), random.Random(2)
    for _ in range(STEPS):
        for program in programs:
            work([program], jitter)
        on_the_gpu(programs[2], LATE_NS)
        for stage in (0, 2, 1):
            meet(programs[stage : stage + 2], SEND, 200 * US, stream=20 + stage)
    report = analyzer.data(save_all(tmp_path, programs))
    assert report["job"]["waited_for_rank"] == 2 and blame(report)[:1] == at_slow_line(2)
    assert report["collectives"]["matched"] == 3 * STEPS


def test_stages_that_keep_in_step_do_not_wait_for_each_other(tmp_path):
    """One reduces more data than the other, on a host whose clock differs."""
    programs, jitter = ranks(4, 2, 170 * MS), random.Random(4)
    for _ in range(STEPS):
        work(programs, jitter)
        meet(programs[0::2], SEND, stream=21)
        meet(programs[1::2], SEND, stream=21)
        meet(programs[:2], ns=2 * MS)
        meet(programs[2:], ns=4 * MS + jitter.randrange(100 * US))
        programs[0].host(2 * MS)
        programs[1].host(2 * MS)
    assert not blame(analyzer.data(save_all(tmp_path, programs)))


def record_only(program, first, last):
    """Leaves the steps from `first` to before `last`, as --delay and --duration would."""
    calls = len(program.calls) // STEPS
    start, end = program.calls[first * calls], program.calls[last * calls - 1]
    ends = [(program.header.start_ns, start["start_ns"])]
    ends += [(end["start_ns"] + end["duration_ns"], program.now)]
    for start_ns, end_ns in ends:
        program.phases.append(
            dict(kind=pb.PAUSED, start_ns=start_ns, duration_ns=end_ns - start_ns)
        )
    program.calls = program.calls[first * calls : last * calls]
    kept = {call["correlation_id"] for call in program.calls}
    program.work = [each for each in program.work if each["correlation_id"] in kept]


@pytest.mark.parametrize(("hosts", "skew_ns"), [(1, 0), (3, 170 * MS)])
def test_traces_that_start_and_stop_in_mid_run_are_lined_up(tmp_path, hosts, skew_ns):
    programs = train(ranks(3, hosts, skew_ns), lambda step: 1 if step % 3 else 0)
    for program, window in zip(programs, [(2, 39), (9, 33), (5, 36)], strict=True):
        record_only(program, *window)
    report = analyzer.data(save_all(tmp_path, programs))
    assert report["collectives"]["matched"] == 36 - 5
    late_ns = [each["late_ns"] for each in report["processes"]]
    assert late_ns[:2] == [near(10 * LATE_NS), near(16 * LATE_NS)] and late_ns[2] < MS
    assert report["collectives"]["late_lines"][0]["site"] == "app.c:21 main"


def test_clocks_may_drift_apart(tmp_path):
    programs = train(ranks(2, 2), lambda step: 1, steps=range(900))
    for row in programs[1].calls + programs[1].work:
        row["start_ns"] += (row["start_ns"] - programs[1].header.start_ns) * 80 // 10**6
    programs[1].host(10 * MS)
    report = analyzer.data(save_all(tmp_path, programs))
    assert report["collectives"]["matched"] == 900 and blame(report) == at_slow_line(1)


def test_ranks_that_never_meet_are_not_matched(tmp_path):
    programs = ranks(2, 2)
    for rank, program in enumerate(programs):
        jitter = random.Random(rank)
        for _ in range(STEPS):
            program.host(jitter.randrange(30 * MS))
            meet([program])
    assert "collectives" not in analyzer.data(save_all(tmp_path, programs))


def test_a_long_run_is_sampled_and_its_one_long_wait_is_not_missed(tmp_path):
    programs, count, jitter = ranks(3), 6000, random.Random(3)
    for step in range(count):
        on_the_gpu(programs[1], MS + jitter.randrange(2 * MS))
        if step == 4321:
            programs[2].host(3 * SECOND)
            programs[2].download(4, line=50)
        meet(programs, ns=100 * US)
    report = analyzer.data(save_all(tmp_path, programs))
    found = report["collectives"]
    assert found["sampled"] and found["matched"] == near(count, 0.1)
    assert blame(report) == [*at_slow_line(1), (2, "app.c:50 main", True)]
    late_ns = [line["late_ns"] for line in found["late_lines"]]
    assert late_ns == [near(count * 2 * MS, 0.1), near(3 * SECOND)]
    assert "Estimated from a sample" in analyzer.prose(tmp_path)


def as_other_rank(trace, rank, clock_us, skipped):
    """A rank on another clock, whose trace lacks the first collectives. Rank 1 comes 5 ms late."""
    events = [dict(event) for event in trace["traceEvents"]]
    kernels = sorted((e for e in events if e["name"].startswith("ncclK")), key=lambda e: e["ts"])
    for event in kernels if rank == 1 else ():
        event.update(ts=event["ts"] + 5000, dur=event["dur"] - 5000)
    events = [e | {"ts": e.get("ts", 0) + clock_us} for e in events if e not in kernels[:skipped]]
    return trace | {"traceEvents": events, "distributedInfo": {"rank": rank, "world_size": 3}}


@needs_samples
@pytest.mark.parametrize("skipped", [0, 1])
def test_a_public_trace_is_matched_with_shifted_copies_of_itself(tmp_path, skipped):
    """No public sample has NCCL kernels of several ranks. This one has ten, in two streams."""
    trace = json.loads(gzip.decompress((OUTSIDE / "kineto/training-rank0.json.gz").read_bytes()))
    for rank in range(3):
        changed = as_other_rank(trace, rank, 70_000 * rank, skipped * (rank == 2))
        (tmp_path / f"rank{rank}.json").write_text(json.dumps(changed))
    report = analyzer.data(tmp_path)
    assert report["collectives"]["matched"] == 10
    waits_ns = [each["waited_ns"] for each in report["processes"]]
    assert waits_ns == [50 * MS, 0, (50 - 5 * skipped) * MS]
