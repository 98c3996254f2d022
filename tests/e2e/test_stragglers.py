"""Which rank the report is on, and what it says of the others."""

import pytest

from support import analyzer
from support.jobs import case, check, compute, fault, process, save_all, upload_pageable
from support.simulate import GB, MS, SECOND

DELAY_NS = 400 * MS


def in_collective(program, ns):
    program.launch("ncclDevKernel_AllReduce", ns + MS, line=30)
    program.synchronize(line=31)


def spinning(program, ns):
    program.host(ns)


def sleeping(program, ns):
    program.sample()
    program.sleep(ns)
    program.sample()


def on_the_gpu(program):
    compute(program, 1, DELAY_NS)


def on_the_host(program):
    program.sample()
    program.host(DELAY_NS)
    program.sample()


def starting_late(program):
    program.header.start_unix_ns += DELAY_NS


def job(folder, slow, delay, wait, size=4):
    """The ranks in `slow` are delayed, and the rest wait for them and then take longest to exit."""
    programs = [process(rank, size) for rank in range(size)]
    for rank, program in enumerate(programs):
        compute(program, 2)
        if rank in slow:
            delay(program)
        wait(program, 0 if rank in slow else DELAY_NS)
        compute(program, 2)
        program.host(0 if rank in slow else 5 * MS)
    return save_all(folder, programs)


def choice(folder, *options):
    found = analyzer.data(folder, *options)["job"]
    return found["diagnosed_rank"], found["waited_for_rank"], found["reason"]


@pytest.mark.parametrize(
    ("delay", "wait", "reason", "words"),
    [
        (upload_pageable, in_collective, "collectives", "longer in collectives"),
        (on_the_gpu, in_collective, "collectives", "longer in collectives"),
        (on_the_host, in_collective, "collectives", "longer in collectives"),
        (upload_pageable, spinning, "gpu-time", "busy with its GPU"),
        (on_the_gpu, sleeping, "gpu-time", "busy with its GPU"),
        (on_the_host, sleeping, "host-time", "keeps running"),
        (starting_late, in_collective, "late-start", "starts late"),
        (starting_late, spinning, "late-start", "starts late"),
    ],
)
def test_the_report_is_on_the_rank_that_the_others_wait_for(tmp_path, delay, wait, reason, words):
    report = analyzer.data(job(tmp_path, {2}, delay, wait))
    assert choice(tmp_path) == (2, 2, reason) and report["job"]["slowest_rank"] != 2
    assert report["job"]["wait_ns"] == pytest.approx(DELAY_NS, rel=0.02)
    assert report["wall_ns"] == report["processes"][2]["wall_ns"]
    screen = analyzer.prose(tmp_path, "--html", tmp_path / "page.html")
    for shown in (screen, (tmp_path / "page.html").read_text()):
        assert "probably wait for rank 2" in shown and words in shown


@pytest.mark.parametrize("wait", [in_collective, spinning])
@pytest.mark.parametrize(("size", "slow"), [(2, {1}), (4, {2, 3}), (4, {1, 2, 3})])
def test_a_waiting_rank_is_not_chosen_however_many_are_slow(tmp_path, wait, size, slow):
    diagnosed, waited_for, _ = choice(job(tmp_path, slow, on_the_gpu, wait, size))
    assert diagnosed in slow and waited_for == (diagnosed if 2 * len(slow) <= size else None)


def test_a_waiters_long_ending_does_not_hide_the_straggler(tmp_path):
    programs = [compute(process(rank, 2), 1, (1 + 400 * rank) * MS) for rank in range(2)]
    for program, ns in zip(programs, (DELAY_NS, 0), strict=True):
        in_collective(program, ns)
    programs[0].host(SECOND)
    compute(programs[0], 1)
    assert choice(save_all(tmp_path, programs)) == (1, 1, "collectives")


def test_ranks_that_wait_for_nobody_have_no_straggler(tmp_path):
    uneven = [compute(process(rank, 3), 10 + 90 * (rank == 1)) for rank in range(3)]
    assert choice(save_all(tmp_path / "uneven", uneven)) == (1, None, "slowest")
    skewed = [compute(process(n, 3, host=f"h{n}", at_ns=n * 80 * MS)) for n in range(3)]
    skewed[0].host(MS)
    assert choice(save_all(tmp_path / "skewed", skewed)) == (0, None, "slowest")
    assert "No rank is seen to hold the others up" in analyzer.prose(tmp_path / "skewed")


def test_a_rank_outside_the_collectives_is_not_waited_for(tmp_path):
    programs = [compute(process(rank, 3)) for rank in range(3)]
    for program in programs[1:]:
        in_collective(program, DELAY_NS)
    assert choice(save_all(tmp_path, programs)) == (1, None, "slowest")


def test_the_rank_that_faulted_is_shown_and_nobody_gets_advice(tmp_path):
    save_all(tmp_path, [upload_pageable(process(0, 2)), fault(compute(process(1, 2), 1))])
    report = analyzer.data(tmp_path)
    assert choice(tmp_path) == (1, None, "fault") and report["verdict"] == "failed"
    assert report["findings"] == [] and report["processes"][0]["findings"] is None
    screen = analyzer.prose(tmp_path)
    assert "FAILED: 1." in screen and "pageable-transfer" not in screen
    assert "No advice" in analyzer.refusal("explain", tmp_path, 1)


def quiet_and_wasteful(folder, line=10):
    """Rank 0 is the slowest and has nothing to fix. Ranks 1 and 2 share a finding."""
    programs = [compute(process(0, 3), 100)]
    programs += [upload_pageable(process(rank, 3), line, 10 * rank) for rank in (1, 2)]
    programs[1].allocate(70 * GB)
    return save_all(folder, programs)


def test_findings_and_memory_of_every_rank_are_reported(tmp_path):
    report = analyzer.data(quiet_and_wasteful(tmp_path))
    assert report["job"]["diagnosed_rank"] == 0 and report["peak_device_bytes"] == 70 * GB
    (finding,) = report["findings"]
    assert (finding["id"], finding["rank"], finding["process_count"]) == ("pageable-transfer", 2, 2)
    alone = analyzer.data(tmp_path / "rank2.pb")["findings"][0]
    assert alone.items() <= finding.items()
    assert [len(each["findings"]) for each in report["processes"]] == [0, 1, 1]
    screen = analyzer.prose(tmp_path, "--html", tmp_path / "page.html")
    for shown in (screen, (tmp_path / "page.html").read_text()):
        assert all(part in shown for part in ("pageable-transfer", "rank 2 and 1 more", "70.0 GB"))


def test_explain_reaches_a_finding_on_any_rank(tmp_path):
    programs = [upload_pageable(process(rank, 2), 10 + rank, 20 - 5 * rank) for rank in range(2)]
    folder = save_all(tmp_path, programs)
    for number, rank in ((1, 0), (2, 1)):
        found = analyzer.data("explain", folder, number)
        assert (found["number"], found["rank"], found["line"]) == (number, rank, 10 + rank)
    assert "This is in rank 1" in analyzer.prose("explain", folder, 2)
    assert "has 2" in analyzer.refusal("explain", folder, 3)


def test_budgets_cover_every_rank(tmp_path):
    folder = quiet_and_wasteful(tmp_path)
    limits = ("device-memory=2GB", "findings=0", "transfer-time=1ms", "allocations=0")
    result = check(*(f"--max={limit}" for limit in limits), folder, passes=False)
    values = [budget["value"] for budget in result["budgets"] if not budget["passed"]]
    assert values == [70 * GB, 1, pytest.approx(400 * MS, rel=0.01), 1]
    assert result["findings"][0]["rank"] == 2
    check("--allow", "pageable-transfer", folder, passes=True)


def test_diff_follows_the_findings_and_memory_of_every_rank(tmp_path):
    wasteful, moved = quiet_and_wasteful(tmp_path / "a"), quiet_and_wasteful(tmp_path / "b", 50)
    clean = save_all(tmp_path / "c", [compute(process(rank, 3), 100 - rank) for rank in range(3)])
    for old, new, status in (
        (wasteful, clean, "gone"),
        (clean, wasteful, "new"),
        (wasteful, moved, "remains"),
    ):
        result = analyzer.data("diff", old, new)
        assert [(each["status"], each["rank"]) for each in result["findings"]] == [(status, 2)]
    screen = analyzer.prose("diff", clean, wasteful, "--html", tmp_path / "page.html")
    for shown in (screen, (tmp_path / "page.html").read_text()):
        assert "70.0 GB in rank 1" in shown and "rank 2 and 1 more" in shown


def test_diff_compares_the_straggler_with_itself(tmp_path):
    old = job(tmp_path / "old", {2}, upload_pageable, in_collective)
    new = job(tmp_path / "new", {0, 1, 2, 3}, lambda program: None, in_collective)
    result = analyzer.data("diff", old, new)
    assert (result["old"]["rank"], result["new"]["rank"], result["verdict"]) == (2, 2, "faster")
    assert result["achieved_ns"] == pytest.approx(DELAY_NS, rel=0.02)
    assert result["findings"][0]["status"] == "gone" and result["promised_ns"]["value"] > 0


def test_the_case_of_a_rank_over_budget():
    limits = ("--max=device-memory=2GB", "--max=findings=0")
    budgets = check(*limits, case("job-over-budget"), passes=False)["budgets"]
    assert [budget["value"] for budget in budgets] == [70 * GB, 1]


def test_the_case_of_a_straggler():
    report = analyzer.data(case("job-straggler"))
    assert (report["job"]["diagnosed_rank"], report["verdict"]) == (2, "transfer-bound")
    assert report["findings"][0]["line"] == 7
