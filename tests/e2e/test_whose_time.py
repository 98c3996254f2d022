"""Time that is easily given to the wrong cause: hashing, waiting for a core, and waiting copies."""

import pytest

from support import analyzer
from support.foreign import OUTSIDE
from support.simulate import KB, MB, MS, SECOND, Program
from support.tracefile import ABSENT

CASES = OUTSIDE.parent / "cases/traces"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="the cases are not in ../shared/cases")


def hash_for(program, ns):
    program.calls[-1]["recorder_ns"] = ns
    program.block_until(program.now + ns)


def uploads(hashing_ns):
    program = Program()
    for _ in range(20):
        program.upload(10 * MB, line=3)
        hash_for(program, hashing_ns)
        program.launch("use", MS, line=4)
        program.synchronize(line=5)
        hash_for(program, hashing_ns)
    return program


def test_hashing_changes_no_figure_but_the_recorders(report_of):
    plain, hashed = report_of(uploads(0)), report_of(uploads(7 * MS))
    assert hashed["parts"] == plain["parts"] | dict(recorder_ns=280 * MS)
    assert hashed["sites"] == plain["sites"]
    assert hashed["replay"]["without_recorder_ns"] == pytest.approx(plain["wall_ns"], rel=0.01)


def test_hashing_while_a_kernel_runs_takes_nothing_from_the_copy(report_of):
    def program(hashing_ns):
        program = Program()
        program.upload(100 * MB, line=3)
        program.work[-1]["start_ns"] += 4 * MS  # staging
        program.work[-1]["duration_ns"] -= 4 * MS
        program.thread = 2
        program.launch("other", 50 * MS, stream=9)
        program.calls[0]["duration_ns"] += hashing_ns
        program.calls[0]["recorder_ns"] = hashing_ns
        program.synchronize()
        return program

    assert report_of(program(30 * MS))["copies"] == report_of(program(0))["copies"]


def test_a_call_that_is_cut_off_keeps_only_the_hashing_before_the_cut(tmp_path):
    report = analyzer.data(uploads(7 * MS).save(tmp_path / "trace.pb"), "--to", "3ms")
    assert report["parts"]["recorder_ns"] == pytest.approx(2 * MS, rel=0.01)
    assert report["copies"][0]["call_ns"] == pytest.approx(MS, rel=0.01)


@needs_cases
def test_full_hashes_are_the_recorders_time():
    report = analyzer.data(CASES / "sparse_edit-full-hash.pb")
    recorder_ns = report["wall_ns"] - report["replay"]["without_recorder_ns"]
    assert recorder_ns == pytest.approx(810 * MS, rel=0.01)
    assert report["parts"]["recorder_ns"] == pytest.approx(810 * MS, rel=0.01)


def off_the_cpu(queued_ns_at):
    """Runs for a fifth of each 20 ms, for 2 s."""
    program = Program()
    program.launch("once", MS)
    program.synchronize()
    for tick in range(101):
        program.sample()
        program.samples[-1]["queued_ns"] = queued_ns_at(tick)
        program.host(4 * MS)
        program.sleep(16 * MS)
    return program


@pytest.mark.parametrize(
    "queued_ns_at, verdict, key, words",
    [
        (lambda tick: 16 * MS * tick, "host-bound", "waiting_for_core_ns", "or waits for a core"),
        (lambda tick: 64 * MS * (tick // 4), "host-bound", "waiting_for_core_ns", "for a core"),
        (lambda tick: 0, "idle", "sleeping_ns", "the process sleeps"),
        (lambda tick: ABSENT, "idle", "off_core_ns", "the trace cannot tell"),
    ],
    ids=["queued", "counted late", "asleep", "no readings"],
)
def test_waiting_for_a_core_is_not_sleep(tmp_path, queued_ns_at, verdict, key, words):
    path = off_the_cpu(queued_ns_at).save(tmp_path / "trace.pb")
    report = analyzer.data(path)
    assert report["verdict"] == verdict
    assert report["host"][key] == pytest.approx(1.6 * SECOND, rel=0.001)
    assert sum(report["host"].values()) == report["classes"]["host_ns"]
    screen = analyzer.prose(path, "--html", tmp_path / "page.html")
    for output in (screen, (tmp_path / "page.html").read_text()):
        assert words in output and ("sleep" in output) == (key == "sleeping_ns")


@needs_cases
def test_an_old_trace_of_a_busy_machine_claims_no_sleep():
    assert "sleep" not in analyzer.text(CASES / "busy.pb")


def test_a_download_is_not_blamed_for_the_gaps_in_work_that_it_waits_for(report_of):
    program = Program()
    program.launch("first", MS)
    program.done[7] += 100 * MS
    program.launch("held_back", MS)
    program.download(8 * KB)
    report = report_of(program)
    assert report["transfer_ns"] < MS / 10 and report["copies"][0]["call_exposed_ns"] < MS / 10
    assert report["parts"]["calls_ns"] == pytest.approx(100 * MS, rel=0.01)


@pytest.mark.parametrize("wait", [Program.synchronize, lambda program: program.download(8 * KB)])
@pytest.mark.parametrize("pause_ns", [0, 10 * MS])
def test_a_pause_in_queued_work_is_not_called_the_cost_of_launches(tmp_path, wait, pause_ns):
    program = Program()
    for _ in range(50):
        program.launch("first", 1000)
        program.done[7] += pause_ns
        program.launch("held_back", 1000)
        wait(program)
    screen = analyzer.prose(program.save(tmp_path / "trace.pb"))
    assert ("fixed cost of launches" in screen) == (not pause_ns)
    assert ("waiting for queued work" in screen) == bool(pause_ns)


@needs_cases
def test_small_downloads_that_wait_do_not_make_a_run_transfer_bound():
    report = analyzer.data(CASES / "stream-waits.json.gz")
    assert report["transfer_ns"] < 0.1 * report["wall_ns"]
    assert "waiting for queued work" in analyzer.prose(CASES / "stream-waits.json.gz")


def test_code_that_shares_its_core_still_runs(report_of):
    """The thread has half a core, in its short waits for the GPU and in its own code."""
    program = Program()
    for _ in range(100):
        program.asleep_ns = program.wall_ns // 2
        program.sample(queued_ns=program.asleep_ns)
        program.launch("work", 10 * MS)
        program.synchronize()
        program.host(10 * MS)
    host = report_of(program)["host"]
    assert host["running_ns"] == pytest.approx(500 * MS, rel=0.03)
    assert host["waiting_for_core_ns"] == pytest.approx(500 * MS, rel=0.03)
