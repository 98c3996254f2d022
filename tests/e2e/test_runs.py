"""A second run in a folder is never merged with the first."""

import shutil

import pytest

from support import analyzer, standin
from support.jobs import check, compute, process, save_all
from support.recording import SHIM
from support.simulate import MS, SECOND

LATER = dict(at_ns=60 * SECOND)


def job(world_size, ranks=None, **header):
    return [process(rank, world_size, **header) for rank in ranks or range(world_size)]


def workers(count, **header):
    return [process(**header) for _ in range(count)]


def on_two_hosts(run_id, **header):
    return [process(n, 2, host=f"h{n}", run_id=f"{run_id}{n}", **header) for n in range(2)]


SECOND_RUNS = {
    "the same ranks": lambda: (job(2, run_id="a"), job(2, run_id="b", **LATER)),
    "the same ranks, no run id": lambda: (job(2), job(2, **LATER)),
    "the same ranks, no date": lambda: (job(2, at_ns=None), job(2, at_ns=None)),
    "one allocation": lambda: (job(2, job_id="81"), job(2, job_id="81", **LATER)),
    "one script": lambda: (job(2, run_id="a"), job(2, run_id="a", **LATER)),
    "at the same time": lambda: (job(2, run_id="a"), job(2, run_id="b")),
    "fewer ranks": lambda: (job(4, job_id="81"), job(2, job_id="81", **LATER)),
    "other ranks": lambda: (job(4, [2, 3], job_id="81"), job(4, [0, 1], job_id="81", **LATER)),
    "two hosts, back to back": lambda: (on_two_hosts("a"), on_two_hosts("b", at_ns=200 * MS)),
    "one process after a job": lambda: (job(2), workers(1, **LATER)),
    "a job after one process": lambda: (workers(1), job(2, **LATER)),
    "no ranks": lambda: (workers(3, run_id="a"), workers(2, run_id="b", at_ns=MS)),
    "no ranks, no run id": lambda: (workers(3), workers(2, **LATER)),
    "no ranks, an old trace and a new": lambda: (workers(1), workers(1, run_id="b", at_ns=MS)),
    "no ranks, two hosts": lambda: (workers(1, host="a"), workers(1, host="b", at_ns=MS)),
    "jobs of one rank": lambda: (job(1, job_id="81"), job(1, job_id="81", **LATER)),
}


@pytest.mark.parametrize("kind", SECOND_RUNS)
def test_a_second_run_is_not_merged(tmp_path, kind):
    first, second = SECOND_RUNS[kind]()
    save_all(tmp_path, [compute(program, 10) for program in first], "a")
    save_all(tmp_path, [compute(program, 7) for program in second], "b")
    for command in (["check", tmp_path], ["diff", tmp_path, tmp_path]):
        message = analyzer.refusal(*command)
        assert all(part in message for part in ("of 2 ", "a0.pb", "b0.pb", f"{tmp_path}@last"))
    for name, kernels in (("1", 10 * len(first)), ("last", 7 * len(second))):
        assert analyzer.data(f"{tmp_path}@{name}")["totals"]["kernels"] == kernels
    if any(program.header.world_size > 1 for program in first + second):
        assert "@last" in analyzer.refusal(tmp_path)
    else:
        assert analyzer.data(tmp_path)["totals"]["kernels"] == 7 * len(second)
        assert "of 2 runs, and this report is on @2, the latest" in analyzer.prose(tmp_path)


ONE_RUN = {
    "hosts with run ids of their own": lambda: on_two_hosts("a"),
    "a clock that is a little off": lambda: [
        process(n, 2, host=f"h{n}", at_ns=n * 500 * MS) for n in range(2)
    ],
    "short ranks that never meet": lambda: [
        process(n, 2, run_id="a", at_ns=n * SECOND) for n in range(2)
    ],
    "a rank's child": lambda: [*job(2, job_id="81"), process(1, 2, job_id="81", at_ns=MS)],
    "ranks with sizes of their own": lambda: [process(n, 2, params=f"n={n + 5}") for n in range(2)],
    "a job's parent": lambda: [*job(2, run_id="a"), process(run_id="a")],
    "workers in turn": lambda: [process(run_id="a", at_ns=n * SECOND) for n in range(3)],
    "workers without a run id": lambda: [process(at_ns=n * 60 * MS) for n in range(3)],
}


@pytest.mark.parametrize("kind", ONE_RUN)
def test_one_run_is_not_split(tmp_path, kind):
    programs = [compute(program) for program in ONE_RUN[kind]()]
    result = check("--max", "kernels=100", save_all(tmp_path, programs), passes=True)
    assert result["budgets"][0]["value"] == 10 * len(programs)


def test_the_runs_of_a_folder_can_be_compared_and_gated(tmp_path):
    save_all(tmp_path, [compute(program, 10) for program in job(2)], "z")
    save_all(tmp_path, [compute(program, 20) for program in job(2, **LATER)], "a")
    old, new = f"{tmp_path}@1", f"{tmp_path}@2"
    assert analyzer.data("diff", old, new)["verdict"] == "slower"
    check("--baseline", old, new, passes=False)
    check("--baseline", new, old, passes=True)
    assert analyzer.data(f"{tmp_path}@all")["totals"]["kernels"] == 60
    assert [run["reported"] for run in analyzer.data(old)["runs"]] == [True, False]
    for number in ("0", "3", "9" * 30):
        assert f"there is no run @{number}" in analyzer.refusal(f"{tmp_path}@{number}")


def test_a_name_with_an_at_sign_is_a_name(tmp_path):
    assert analyzer.data(compute(process()).save(tmp_path / "a@2"))["totals"]["kernels"] == 10


def test_a_copy_of_a_trace_is_not_counted_twice(tmp_path):
    shutil.copy(compute(process(run_id="a")).save(tmp_path / "a.pb"), tmp_path / "backup.pb")
    assert analyzer.data(tmp_path)["totals"]["kernels"] == 10


def test_a_later_run_without_gpu_work_does_not_hide_behind_a_job(tmp_path):
    save_all(tmp_path, [compute(program) for program in job(2)])
    idle = process(**LATER)
    idle.start_up()
    idle.save(tmp_path / "trace.pb")
    assert "of 2 runs" in analyzer.refusal("check", tmp_path)
    check(f"{tmp_path}@last", passes=False)


def test_a_run_that_lost_its_header_does_not_hide_behind_an_earlier_one(tmp_path):
    compute(process()).save(tmp_path / "trace.1.pb")
    (tmp_path / "trace.pb").write_bytes(b"".join(compute(process(**LATER)).packets()[1:]))
    assert "trace.pb is incomplete" in check(f"{tmp_path}@last", passes=False)["problems"][0]


def test_runs_in_several_folders_are_named_by_those(tmp_path):
    folders = [save_all(tmp_path / f"j{n}", job(2, job_id=f"{n}")) for n in (1, 2)]
    assert "such as j2/rank0.pb" in analyzer.refusal(*folders)
    assert analyzer.data(folders[0], f"{folders[1]}@1")["job"]["id"] == "1"


def test_of_several_sizes_the_report_is_on_the_slowest(tmp_path):
    sizes = [compute(process(params=f"n={n}", run_id="a", at_ns=-n * SECOND), n) for n in (5, 10)]
    assert analyzer.data(save_all(tmp_path, sizes))["totals"]["kernels"] == 10


@standin.needs_recorder
@pytest.mark.parametrize("output", ["out/", "out/%p.pb"])
def test_two_real_recordings_into_one_folder(machine, output):
    folder = machine.folder / "out"
    folder.mkdir()
    for count in (5, 3):
        command = [analyzer.PROGRAM, "record", "-o", output, *machine.command(f"launch {count}")]
        machine.record(command, LD_PRELOAD=None, GPUPROF_SHIM=SHIM)
    assert analyzer.data(folder)["totals"]["kernels"] == 3
    check("--max", "kernels=3", f"{folder}@last", passes=True)
