"""gpuanalyze summarize, and the commands that merge the shares that it leaves."""

import os
import shutil
import subprocess

import pytest

from support import analyzer, standin
from support.foreign import OUTSIDE, needs_samples
from support.jobs import compute, fault, meet, process, save_all, upload_pageable
from support.launchers import mpirun
from support.paths import ROOT
from support.simulate import GB, MS, SECOND, US

BIG_PROFILE = ROOT / "analyzer/profiles/h100-sxm-measured.json"


def training(folder, size=4, steps=3, **header):
    """Rank 1 is late, and ranks 1 and 2 have findings."""
    programs = [process(rank, size, **header) for rank in range(size)]
    for program in programs:
        program.allocate(GB)
    upload_pageable(programs[1])
    upload_pageable(programs[2], line=15, turns=5)
    for _ in range(steps):
        programs[1].host(100 * US)
        for program in programs:
            with program.range("step"):
                compute(program, 1, MS)
        meet(programs)
    return save_all(folder, programs)


def troubled(folder):
    programs = [compute(process(rank, 6)) for rank in range(4)] + [process()]
    save_all(folder, programs)
    programs[1].save(folder / "rank1.pb", exit_status=3)
    (folder / "rank2.pb").write_bytes(b"".join(programs[2].packets()[:-1]))
    (folder / "rank3.pb").write_bytes(b"".join(programs[3].packets()[1:]))
    return folder


def faulted(folder):
    return save_all(folder, [upload_pageable(process(0, 2)), fault(compute(process(1, 2), 1))])


def two_jobs(folder):
    training(folder, job_id="first")
    later = [compute(process(rank, 2, at_ns=60 * SECOND, job_id="second")) for rank in range(2)]
    return save_all(folder, later, "later")


def sampled(folder):
    return training(folder, 3, steps=1300)


def recorded(folder):
    return shutil.copytree(ROOT / "traces/applications/mpirun", folder)


def shares(folder):
    return sorted(path.name for path in folder.glob(".*"))


def answers(folder, *options):
    lines = [[folder], ["--top", 9, folder], ["--json", folder], ["--json", f"{folder}@1"]]
    lines += [["--job", "second", folder], ["explain", folder, 2], ["check", "--json", folder]]
    lines += [["diff", folder, folder], ["diff", "--json", folder, folder]]
    commands = [[analyzer.PROGRAM, *map(str, line), *options] for line in lines]
    results = [subprocess.run(each, capture_output=True, check=False) for each in commands]
    return [(each.returncode, each.stdout, each.stderr) for each in results]


def spoil(path):
    """Damages a trace in the one way that its share does not notice."""
    status, data = path.stat(), path.read_bytes()
    assert len(data) > 10_000
    path.write_bytes(data[:5000] + bytes(len(data) - 10_000) + data[-5000:])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def watched(folder, *options):
    """A summarised job that is reported as complete only while rank 0's share is used."""
    programs = [compute(process(rank, 2), 3, (1 + rank) * MS) for rank in range(2)]
    programs[0].string(os.urandom(20_000))
    for program in programs:
        with program.range("step"):
            compute(program, 1, (1 + program.header.rank) * MS)
    save_all(folder, programs)
    analyzer.run("summarize", folder, *options)
    spoil(folder / "rank0.pb")
    assert uses_share(folder, *options)
    return folder


def uses_share(folder, *options):
    return analyzer.data(folder, *options)["processes"][0]["complete"]


@pytest.mark.parametrize("make", [training, troubled, faulted, two_jobs, sampled, recorded])
def test_every_answer_is_the_same_with_all_the_shares_some_and_none(tmp_path, make):
    folder = make(tmp_path / "job")
    alone = answers(folder)
    assert alone[3][0] == 0
    analyzer.run("summarize", ".", cwd=folder)
    assert shares(folder) == sorted(f".{path.name}.share" for path in folder.glob("*.pb"))
    assert answers(folder) == alone
    (folder / shares(folder)[1]).unlink()
    assert answers(folder) == alone


@pytest.mark.parametrize("options", ["--range step", "--from 50ms", "--machine h200-measured"])
def test_the_same_goes_with_options(tmp_path, options):
    alone = answers(training(tmp_path), *options.split())
    analyzer.run("summarize", tmp_path, *options.split())
    assert alone[0][0] == 0 and answers(tmp_path, *options.split()) == alone


@needs_samples
def test_a_file_of_several_processes_has_one_share(tmp_path):
    alone = answers(shutil.copy(OUTSIDE / "nsys/two-gpus.sqlite", tmp_path))
    analyzer.run("summarize", tmp_path)
    assert len(shares(tmp_path)) == 1 and answers(tmp_path / "two-gpus.sqlite") == alone


def test_a_share_moves_with_its_trace(tmp_path):
    assert uses_share(shutil.copytree(watched(tmp_path / "a"), tmp_path / "b"))


@pytest.mark.parametrize(
    ("made_with", "asked_with"),
    [
        ("", "--range step"),
        ("--range step", ""),
        ("--from 1ms", "--from 2ms"),
        ("", "--to 1s"),
        ("", "--exact"),
        ("--machine h200-measured", "--machine h100-sxm-measured"),
    ],
)
def test_a_share_for_other_options_is_ignored(tmp_path, made_with, asked_with):
    assert not uses_share(watched(tmp_path, *made_with.split()), *asked_with.split())


def test_a_share_is_ignored_once_its_profile_is_edited(tmp_path):
    profile = tmp_path / "profile.json"
    profile.write_text(BIG_PROFILE.read_text())
    folder = watched(tmp_path / "job", "--machine", profile)
    profile.write_text(BIG_PROFILE.read_text().replace("H100", "H101"))
    assert not uses_share(folder, "--machine", profile)


def test_a_share_of_a_trace_that_has_changed_is_ignored(tmp_path):
    os.utime(watched(tmp_path) / "rank0.pb", ns=(0, 1))
    assert not uses_share(tmp_path)


def test_a_share_of_another_build_is_ignored(tmp_path):
    folder, other = watched(tmp_path / "job"), tmp_path / "gpuanalyze"
    shutil.copy(analyzer.PROGRAM, other)
    assert b"INCOMPLETE" not in subprocess.check_output([other, folder])
    with other.open("ab") as file:
        file.write(b"\0")
    assert b"INCOMPLETE" in subprocess.check_output([other, folder])


def test_a_damaged_share_is_ignored(tmp_path):
    path = watched(tmp_path) / ".rank0.pb.share"
    good = path.read_bytes()
    places = range(0, len(good), len(good) // 12)
    flipped = [good[:at] + bytes([good[at] ^ 0x81]) + good[at + 1 :] for at in places]
    for bad in (b"", good[:-1], good + b"x", (tmp_path / ".rank1.pb.share").read_bytes(), *flipped):
        path.write_bytes(bad)
        assert not uses_share(tmp_path)


def test_a_share_does_not_grow_with_the_run(tmp_path):
    sizes = []
    for steps in (1100, 5000):
        analyzer.run("summarize", training(tmp_path / str(steps), 3, steps) / "rank0.pb")
        sizes.append((tmp_path / str(steps) / ".rank0.pb.share").stat().st_size)
    assert sizes[1] < min(2 * sizes[0], 20_000)


def test_a_share_replaces_no_trace_and_follows_no_link(tmp_path):
    training(tmp_path)
    trace, notes = (tmp_path / "rank0.pb").read_bytes(), tmp_path / "notes.txt"
    notes.write_text("mine")
    (tmp_path / ".rank0.pb.share").write_bytes(trace)
    (tmp_path / ".rank1.pb.share").symlink_to(notes)
    message = analyzer.refusal("summarize", tmp_path)
    assert "looks like a trace" in message and "not a regular file" in message
    assert (tmp_path / ".rank0.pb.share").read_bytes() == trace and notes.read_text() == "mine"
    assert len(shares(tmp_path)) == 4


def test_a_share_is_as_private_as_its_trace(tmp_path):
    (training(tmp_path) / "rank0.pb").chmod(0o600)
    analyzer.run("summarize", tmp_path)
    assert (tmp_path / ".rank0.pb.share").stat().st_mode & 0o777 == 0o600


def test_a_file_that_is_no_trace_is_named_and_stops_no_other(tmp_path):
    (training(tmp_path) / "rank1.pb").write_bytes(b"")
    assert "rank1.pb" in analyzer.refusal("summarize", tmp_path) and len(shares(tmp_path)) == 3


def as_task(number, count):
    return {"SLURM_PROCID": str(number), "SLURM_NTASKS": str(count), "SLURM_STEP_ID": "0"}


@pytest.mark.parametrize("prefix", ["rank", "host-"])
@pytest.mark.parametrize("tasks", [2, 5, 7])
def test_tasks_divide_the_traces_between_them(tmp_path, prefix, tasks):
    save_all(tmp_path, [compute(process(rank, 5)) for rank in range(5)], prefix)
    for task in range(tasks):
        analyzer.run("summarize", tmp_path, env=as_task(task, tasks))
        assert shares(tmp_path) == [f".{prefix}{n}.pb.share" for n in range(5) if n % tasks <= task]


def test_a_task_finds_its_trace_on_a_hosts_own_disk(tmp_path):
    for path in list(training(tmp_path).glob("rank[01].pb")):
        path.unlink()
    analyzer.run("summarize", tmp_path, env=as_task(3, 4))
    analyzer.run("summarize", tmp_path / "rank2.pb", env=as_task(0, 4))
    assert shares(tmp_path) == [".rank2.pb.share", ".rank3.pb.share"]


def run_job(machine, size, *wrapper, program=None, **variables):
    """Rank 1 is the straggler. Returns the line that it is late on."""
    program = program or standin.FOLDER / "collective_program"
    machine.record([*mpirun(size), *wrapper, program, "1"], **variables)
    lines = (ROOT / "tests/standin/collective_program.c").read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if "the straggler's line" in line)
    return f"collective_program.c:{number} "


@standin.needs_recorder
def test_mpirun_summarises_a_real_job_and_the_report_names_its_straggler(machine):
    line, folder = run_job(machine, 3, GPUPROF_OUTPUT="job/"), machine.folder / "job"
    alone = answers(folder)
    subprocess.run([*mpirun(2), analyzer.PROGRAM, "summarize", folder], check=True, timeout=60)
    assert len(shares(folder)) == 3 and answers(folder) == alone
    report = analyzer.data(folder)
    assert (report["job"]["waited_for_rank"], report["job"]["reason"]) == (1, "collectives")
    assert report["collectives"]["waited_for"]["site"].startswith(line)
    assert f"because of {line}" in analyzer.prose(folder)


@standin.needs_recorder
def test_record_behind_a_launcher_leaves_shares_that_are_up_to_date(machine):
    record = [analyzer.PROGRAM, "record", "-o", "job/", "--"]
    run_job(machine, 2, *record, LD_PRELOAD=None, **standin.RECORD_VARIABLES)
    made = {path: path.stat().st_ino for path in (machine.folder / "job").glob(".*")}
    analyzer.run("summarize", machine.folder / "job")
    assert len(made) == 2 and made == {path: path.stat().st_ino for path in made}


@standin.needs_recorder
def test_a_share_is_ignored_once_the_binary_that_gave_its_lines_is_gone(machine):
    program = shutil.copy(standin.FOLDER / "collective_program", machine.folder)
    line = run_job(machine, 2, program=program, GPUPROF_OUTPUT="job/")
    analyzer.run("summarize", machine.folder / "job")
    assert line in analyzer.text("--json", machine.folder / "job")
    os.unlink(program)
    assert line not in analyzer.text("--json", machine.folder / "job")
