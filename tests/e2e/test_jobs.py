"""The report on the ranks of a job."""

from support import analyzer
from support.simulate import MB, MS, Program


def rank_program(rank, world_size=4, job_id=b"1234", kernel_ns=10 * MS, steps=3):
    program = Program()
    program.header.MergeFrom(type(program.header)(rank=rank, world_size=world_size, job_id=job_id))
    for _ in range(steps):
        program.upload(MB)
        program.launch("step", kernel_ns)
        program.launch("ncclDevKernel_AllReduce", 30 * MS - kernel_ns)
        program.synchronize()
    return program


def save_job(folder, ranks, prefix="rank", **options):
    for rank in ranks:
        rank_program(rank, **options).save(folder / f"{prefix}{rank}.pb")


def test_256_ranks_with_the_slowest_the_late_and_the_missing(tmp_path):
    save_job(tmp_path, set(range(256)) - {3, 17, 18, 19, 255}, world_size=256)
    late = rank_program(40, 256, kernel_ns=29 * MS)
    late.save(tmp_path / "rank40.pb")
    slowest = rank_program(200, 256)
    slowest.host(5 * MS)
    slowest.save(tmp_path / "rank200.pb")
    (tmp_path / "rank9.pb").write_bytes(b"".join(rank_program(9, 256).packets()[:-1]))

    report = analyzer.data(tmp_path)
    job = report["job"]
    assert (job["id"], job["world_size"], job["ranks"]) == ("1234", 256, 251)
    missing = [(span["first"], span["last"]) for span in job["missing_ranks"]]
    assert missing == [(3, 3), (17, 19), (255, 255)]
    assert (job["slowest_rank"], job["waited_for_rank"]) == (200, 40)
    assert (report["wall_ns"], report["totals"]["kernels"]) == (late.wall_ns, 251 * 6)
    kernels = job["spread"]["kernels"]
    assert (kernels["median_ns"], kernels["most_ns"], kernels["most_rank"]) == (
        30 * MS,
        87 * MS,
        40,
    )
    screen = analyzer.prose(tmp_path)
    assert "Job 1234: 251 of 256 ranks. MISSING: 3, 17-19, 255. INCOMPLETE: 9." in screen
    assert "kernels 30.0 ms 30.0 ms 87.0 ms rank 40" in screen
    assert "probably wait for rank 40" in screen and "rank40.pb." in screen


def test_a_job_is_complete_only_with_all_its_ranks(tmp_path):
    save_job(tmp_path, range(3))
    assert not analyzer.data(tmp_path)["complete"]
    assert analyzer.data(tmp_path / "rank1.pb")["complete"]
    save_job(tmp_path, [3])
    report = analyzer.data(tmp_path)
    assert report["complete"] and report["job"]["waited_for_rank"] is None


def test_an_unreadable_rank_does_not_hide_the_others(tmp_path):
    save_job(tmp_path, [0], world_size=2)
    (tmp_path / "rank1.pb").touch()
    assert "rank1.pb: the file is empty" in analyzer.run(tmp_path).stderr
    screen = analyzer.prose(tmp_path)
    assert "1 of 2 ranks. MISSING: 1." in screen and "cannot be read, such as rank1.pb" in screen
    assert not analyzer.data(tmp_path)["complete"]


def test_an_unreadable_file_that_is_no_missing_rank_is_refused(tmp_path):
    save_job(tmp_path, range(3))
    assert "No such file" in analyzer.refusal(tmp_path, tmp_path / "typo.pb")
    save_job(tmp_path, [3])
    (tmp_path / "other.pb").touch()
    assert "other.pb: the file is empty" in analyzer.refusal(tmp_path)


def test_a_rank_that_lost_its_header_is_no_other_job(tmp_path):
    save_job(tmp_path, range(4))
    data = (tmp_path / "rank2.pb").read_bytes()
    (tmp_path / "rank2.pb").write_bytes(data[:40] + b"????" + data[44:])
    screen = analyzer.prose(tmp_path)
    assert "MISSING: 2." in screen and "such as rank2.pb, lost the header" in screen
    assert analyzer.data(tmp_path)["totals"]["kernels"] == 4 * 6


def test_several_jobs_are_not_mixed(tmp_path):
    save_job(tmp_path, range(4))
    save_job(tmp_path, range(2), prefix="old", job_id=b"99", world_size=2)
    message = analyzer.refusal(tmp_path)
    assert "of 2 jobs" in message and "job '99' of 2 ranks (2 traces, such as old0.pb)" in message
    assert analyzer.data(tmp_path, "--job", "99")["job"]["ranks"] == 2
    assert "none of the traces is of the job '5'" in analyzer.refusal(tmp_path, "--job", "5")


def test_a_parent_without_gpu_work_is_not_the_slowest(tmp_path):
    parent = Program()
    parent.start_up(900 * MS)
    parent.save(tmp_path / "parent.pb")
    worker = Program()
    worker.upload(MB)
    worker.save(tmp_path / "worker.pb")
    assert analyzer.data(tmp_path)["wall_ns"] == worker.wall_ns


def test_the_launchers_own_trace_is_no_other_job(tmp_path):
    save_job(tmp_path, range(4))
    launcher = Program()
    launcher.start_up(MS)
    launcher.save(tmp_path / "trace.pb")
    job = analyzer.data(tmp_path)["job"]
    assert (job["id"], job["ranks"]) == ("1234", 4)
    assert job["spread"]["wall"]["least_ns"] == rank_program(0).wall_ns
