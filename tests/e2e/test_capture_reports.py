"""What the analyzer makes of captures, on made-up traces."""

import pytest

from support import analyzer
from support.jobs import compute, meet, process
from support.simulate import MS, SECOND


def capture(number=1, **who):
    return process(
        at_ns=number * 10 * SECOND, capture_number=number, **dict(pid=7, run_id="r") | who
    )


def test_a_call_under_way_at_either_end_is_no_host_code(report_of):
    program = capture()
    program.host(800 * MS)
    compute(program, kernels=1, kernel_ns=900 * MS)
    program.host(300 * MS)
    report = report_of(program)
    assert report["wall_ns"] == pytest.approx(900 * MS, rel=0.001)
    assert report["classes"]["host_ns"] < MS and report["wall_ns_at_10x"] is None


def test_an_idle_capture_says_so(tmp_path):
    program = capture()
    program.host(2 * SECOND)
    screen = analyzer.prose(program.save(tmp_path / "trace.pb"))
    assert "gave the GPU no work in the 2.00 s of this capture" in screen


def test_each_capture_is_a_run(tmp_path):
    for number in (1, 2, 3):
        compute(capture(number), kernels=10 * number).save(tmp_path / f"capture-7-{number}.pb")
    assert analyzer.data(f"{tmp_path}@2")["totals"]["kernels"] == 20
    assert analyzer.data(f"{tmp_path}@last")["totals"]["kernels"] == 30


@pytest.mark.parametrize("together", [True, False])
def test_only_ranks_that_were_captured_together_meet(tmp_path, together):
    ranks = [
        capture(1 if together else 1 + rank, rank=rank, world_size=2, pid=7 + rank, job_id="j")
        for rank in (0, 1)
    ]
    for turn in range(20):
        for rank, program in enumerate(ranks):
            compute(program, kernels=1, kernel_ns=(10 + turn % 7 + 5 * rank) * MS)
        meet(ranks)
    for rank, program in enumerate(ranks):
        program.save(tmp_path / f"capture-{rank}.pb")
    collectives = analyzer.data(tmp_path).get("collectives")
    assert (collectives["matched"] if collectives else 0) == (20 if together else 0)
