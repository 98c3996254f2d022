"""check never passes, and diff never says "Faster", for a run that did not do its work."""

import pytest

from support import analyzer
from support.jobs import case, check, compute, fault, process, save_all, upload_pageable
from support.simulate import MB, MS, SECOND, Program
from support.tracefile import ABSENT, packet, pb

LOOSE = "--max=wall=100s"


def refused_launch(program, path):
    program.call("cudaLaunchKernel", pb.LAUNCH, flags=pb.FAILED, error=9, line=40)
    program.save(path)


def out_of_memory(program, path):
    program.call("cudaMalloc", pb.ALLOCATE_DEVICE, flags=pb.FAILED, error=2, line=41)
    program.save(path)


def failed(api, operation):
    def mishap(program, path):
        program.call(api, operation, flags=pb.FAILED, error=1, line=42)
        program.save(path)

    return mishap


def killed(program, path):
    path.write_bytes(b"".join([*program.packets(), packet(process=pb.Process(signal=9))]))


def no_work(program, path):
    idle = process(1, 2)
    idle.start_up(MS)
    idle.save(path)


MISHAPS = {
    "killed the GPU context": lambda program, path: fault(program).save(path),
    "exit status 3": lambda program, path: program.save(path, exit_status=3),
    "exit status 255": lambda program, path: program.save(path, exit_status=-1),
    "signal 9": killed,
    "cudaLaunchKernel failed at app.c:40": refused_launch,
    "cudaMalloc failed at app.c:41": out_of_memory,
    "cudaSetDevice failed at app.c:42": failed("cudaSetDevice", pb.OTHER),
    "cudaMallocHost failed at app.c:42": failed("cudaMallocHost", pb.ALLOCATE_PINNED),
    "cudaStreamWaitEvent failed": failed("cudaStreamWaitEvent", pb.STREAM_WAIT_EVENT),
    "cudaStreamSynchronize failed": failed("cudaStreamSynchronize", pb.WAIT_STREAM),
    "is incomplete": lambda program, path: path.write_bytes(b"".join(program.packets()[:-1])),
    "has no GPU work": no_work,
}


@pytest.mark.parametrize("cause", MISHAPS)
def test_a_mishap_on_the_quickest_rank_fails_the_job(tmp_path, cause):
    good = save_all(tmp_path / "good", [upload_pageable(process(n, 2)) for n in range(2)])
    bad = save_all(tmp_path / "bad", [compute(process(0, 2), 5)])
    MISHAPS[cause](compute(process(1, 2), 1), bad / "rank1.pb")
    for options in ([LOOSE], [], ["--baseline", good]):
        (problem,) = check(*options, bad, passes=False)["problems"]
        assert cause in problem and "rank1.pb" in problem
    assert cause in analyzer.refusal("check", LOOSE, "--baseline", bad, good)
    for pair in ((good, bad), (bad, good)):
        result = analyzer.data("diff", *pair)
        assert [result[key] for key in ("verdict", "achieved_ns", "promised_ns")] == [None] * 3
        assert result["findings"] == []
        screen = analyzer.prose("diff", *pair, "--html", tmp_path / "page.html")
        for shown in (screen, (tmp_path / "page.html").read_text()):
            assert "No verdict" in shown and cause in shown


def test_the_case_of_a_faulted_kernel():
    assert "fault killed" in check(LOOSE, case("faulted-kernel.pb"), passes=False)["problems"][0]


def test_a_missing_rank_fails_and_gets_no_verdict(tmp_path):
    whole = save_all(tmp_path / "whole", [compute(process(rank, 3)) for rank in range(3)])
    part = save_all(tmp_path / "part", [compute(process(rank, 3)) for rank in (0, 2)])
    assert "rank 1" in check(LOOSE, part, passes=False)["problems"][0]
    check(LOOSE, whole / "rank0.pb", passes=False)
    assert analyzer.data("diff", whole, part)["verdict"] is None
    assert analyzer.data("diff", whole / "rank0.pb", part / "rank0.pb")["verdict"] == "same"


def test_a_selection_without_gpu_work_on_some_rank_fails(tmp_path):
    programs = [compute(process(rank, 2)) for rank in range(2)]
    with programs[0].range("solve"):
        compute(programs[0])
    for program in programs:
        with program.range("save"):
            program.host(MS)
    save_all(tmp_path, programs)
    for name in ("solve", "save"):
        problems = check(LOOSE, "--range", name, tmp_path, passes=False)["problems"]
        assert "no GPU work in the selected part" in problems[0]
    assert "typo" in analyzer.refusal("check", "--range", "typo", tmp_path)


def unreplayable(program):
    """Its kernels wait for something that the trace does not show."""
    for _ in range(10):
        program.done[7] = program.now + 50 * MS
        program.launch("step", MS)
        program.work[-1]["correlation_id"] = 10**6 + len(program.work)
        program.calls.pop()
        program.synchronize()
    return program


def test_figures_from_a_replay_that_does_not_hold_are_unknown(tmp_path):
    good = save_all(tmp_path / "good", [upload_pageable(process(n, 2), turns=40) for n in range(2)])
    odd = save_all(tmp_path / "odd", [compute(process(0, 2), 60), unreplayable(process(1, 2))])
    assert analyzer.data(odd / "rank1.pb")["findings_withheld"]
    for limit in ("findings=0", "working-time=100s"):
        result = check(f"--max={limit}", odd, passes=False)
        assert result["budgets"][0]["value"] is None and "rank1.pb" in result["problems"][0]
    assert "cannot use the baseline" in analyzer.refusal("check", "--baseline", odd, good)
    check(LOOSE, "--max=kernels=+0", "--baseline", odd, odd, passes=True)

    result = analyzer.data("diff", good, odd)
    assert (result["new"]["working_ns"], result["achieved_ns"], result["findings"]) == (
        None,
        None,
        [],
    )
    assert "Faster: 800 ms became 600 ms" in analyzer.prose("diff", good, odd)
    assert "recorder's cost is left in" in analyzer.prose("diff", good, odd)


def test_kernels_without_times_do_not_count_as_quick(tmp_path):
    program = compute(process())
    program.work[3].update(start_ns=ABSENT, duration_ns=ABSENT)
    trace = program.save(tmp_path / "a.pb")
    assert "not record kernel-time" in analyzer.refusal("check", "--max=kernel-time=95ms", trace)
    check("--max=kernels=10", trace, passes=True)


def test_processes_that_follow_one_another_add_up(tmp_path):
    programs = [compute(process(run_id="a", at_ns=at_ns)) for at_ns in (0, MS, SECOND)]
    (budget,) = check("--max=wall=150ms", save_all(tmp_path, programs), passes=False)["budgets"]
    assert budget["value"] == 2 * programs[0].wall_ns


def paused():
    program = compute(process(params="n=9"), 1)
    program.phase(pb.PAUSED, SECOND)
    return [compute(program, 1)]


@pytest.mark.parametrize(
    ("smaller", "cause"),
    [
        (lambda: [compute(process(params="n=1"), 1)], "its size is n=9"),
        (lambda: [compute(process(n, 2), 1) for n in range(2)], "it has 1 rank, and the run has 2"),
        (paused, "from start to end"),
    ],
)
def test_a_baseline_of_other_work_is_refused(tmp_path, smaller, cause):
    baseline = compute(process(params="n=9")).save(tmp_path / "baseline.pb")
    run = save_all(tmp_path / "run", smaller())
    assert cause in analyzer.refusal("check", "--baseline", baseline, run)


def given(path, arguments, kernels, upload_mb=1, params=None):
    program = Program(["./app", *arguments.split()], params=params)
    program.upload(upload_mb * MB, line=10)
    return compute(program, kernels).save(path)


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ("launch 1000", "launch 10", "has 1000 where the run's has 10"),
        ("--seed 1 --size=1e3", "--fast --size=10 --seed 2", "--size=1e3"),
        ("--m 10 -n1000", "--m 10 -n10", "-n1000"),
        ("--batch 1000", "--batch 10", "1000"),
        ("data/big.fa", "data/small.fa", "big.fa"),
    ],
)
def test_a_size_on_the_command_line_counts(tmp_path, before, after, named):
    large, small = given(tmp_path / "l.pb", before, 100, 100), given(tmp_path / "s.pb", after, 1)
    for baseline, run in ((small, large), (large, small)):
        message = analyzer.refusal("check", "--baseline", baseline, run)
    assert named in message
    given(large, before, 100, 100, params="n=1")
    check("--baseline", large, given(small, after, 1, params="n=1"), passes=True)


@pytest.mark.parametrize(
    ("before", "after", "kernels"),
    [
        ("1000 --block-size 512", "1000 --block-size 128", 10),
        ("1000 --seed=9", "--seed=1 1000", 10),
        ("1000", "1000 --fused", 10),
        ("1000 7", "1000 3", 40),
        ("1000 --fuse 1", "1000 --fuse 4", 10),
        ("1000 -o old.bin", "1000 -o new.bin", 10),
    ],
)
def test_another_seed_or_tuning_is_comparable(tmp_path, before, after, kernels):
    baseline, run = given(tmp_path / "b.pb", before, 40), given(tmp_path / "r.pb", after, kernels)
    (note,) = check("--baseline", baseline, run, passes=True)["notes"]
    assert "other arguments" in note
