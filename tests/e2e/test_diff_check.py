"""Comparing two runs, and holding a run to budgets."""

import pytest

from support import analyzer
from support.jobs import check
from support.paths import TRACES
from support.simulate import MB, MS, Program
from support.tracefile import pb


def frames(function, line, file="app.c"):
    return ("/home/user/app", (function, f"src/{file}", line))


def build(path, memory=pb.PAGEABLE, shift=0, turns=20, kernel_ns=MS, exit_status=0, **options):
    program = Program(**options)
    program.start_up()
    for _ in range(turns):
        program.upload(200 * MB, memory=memory, source_address=1 << 30, line=10 + shift)
        program.launch("step", kernel_ns, line=11 + shift)
    program.synchronize(line=12 + shift)
    return program.save(path, exit_status=exit_status)


def pairs(result):
    return {
        tuple(site[side] and site[side]["site"] for side in ("old", "new"))
        for site in result["sites"]
    }


def test_a_fix_on_moved_lines_shows_promised_and_achieved(tmp_path):
    old, new = build(tmp_path / "old.pb"), build(tmp_path / "new.pb", pb.PINNED, shift=30)
    result = analyzer.data("diff", old, new)
    assert pairs(result) == {(f"app.c:{n} main", f"app.c:{n + 30} main") for n in (10, 11, 12)}
    assert result["sites"][0]["change_ns"] == pytest.approx(-320 * MS, rel=0.01)
    assert [(f["id"], f["status"]) for f in result["findings"]][0] == ("pageable-transfer", "gone")
    assert result["achieved_ns"] == pytest.approx(320 * MS, rel=0.01)
    assert result["promised_ns"]["low"] < result["achieved_ns"] < result["promised_ns"]["high"]
    assert analyzer.text("diff", old, new).startswith("Faster")
    assert analyzer.text("diff", new, old).startswith("Slower")
    assert analyzer.data("diff", new, old)["findings"][-1]["status"] == "new"


def test_an_unchanged_run_keeps_its_findings(tmp_path):
    old, new = build(tmp_path / "old.pb"), build(tmp_path / "new.pb", shift=3)
    result = analyzer.data("diff", old, new)
    assert {finding["status"] for finding in result["findings"]} == {"remains"}
    assert (result["promised_ns"]["value"], result["achieved_ns"]) == (0, 0)
    assert analyzer.text("diff", old, new).startswith("About the same")


def test_like_sites_are_told_apart_when_one_goes_or_a_function_is_renamed(tmp_path):
    def save(name, uploads, function):
        program = Program()
        for line, size in uploads:
            program.upload(size, line=line)
        program.launch("step", MS, stack=program.stack(frames(function, 7, "step.c")))
        program.synchronize(line=99)
        return program.save(tmp_path / name)

    old = save("old.pb", [(10, MB), (11, 50 * MB), (12, 9 * MB)], "advance")
    new = save("new.pb", [(11, MB), (12, 9 * MB)], "run_step")
    assert pairs(analyzer.data("diff", old, new)) >= {
        ("app.c:10 main", "app.c:11 main"),
        ("app.c:11 main", None),
        ("app.c:12 main", "app.c:12 main"),
        ("step.c:7 advance", "step.c:7 run_step"),
    }


def test_runs_that_cannot_be_compared_fairly_say_so(tmp_path):
    old = build(tmp_path / "old.pb", params="n=1")
    new = build(tmp_path / "new.pb", params="n=2", name=b"Other GPU")
    new.write_bytes(new.read_bytes()[:-10])
    prose = analyzer.prose("diff", old, new)
    assert all(part in prose for part in ("different GPUs", "different sizes", "is incomplete"))
    assert "needs two traces" in analyzer.refusal("diff", old)


def test_a_real_fix_gives_what_was_promised():
    slow, fixed = (TRACES / f"savings/heat-{form}.pb" for form in ("slow", "fixed"))
    result = analyzer.data("diff", slow, fixed)
    assert [finding["status"] for finding in result["findings"]] == ["gone", "gone"]
    assert result["achieved_ns"] == pytest.approx(result["promised_ns"]["value"], rel=0.1)
    assert max(map(len, analyzer.text("diff", slow, fixed).splitlines())) <= 100


@pytest.mark.parametrize(
    ("name", "enough", "too_little"),
    [
        ("copy-bytes", "4GB", "3.9GB"),
        ("download-bytes", "0", None),
        ("kernels", "20", "19"),
        ("waits", "1", "0"),
        ("kernel-time", "20ms", "19ms"),
        ("wall", "0.7s", "0.6s"),
        ("working-time", "0.5s", "0.4s"),
        ("findings", "2", "0"),
    ],
)
def test_absolute_budgets(tmp_path, name, enough, too_little):
    trace = build(tmp_path / "a.pb")
    check("--max", f"{name}={enough}", trace, passes=True)
    if too_little:
        (budget,) = check("--max", f"{name}={too_little}", trace, passes=False)["budgets"]
        assert budget["value"] > budget["limit"]


def test_findings_fail_by_default_unless_allowed(tmp_path):
    trace = build(tmp_path / "a.pb")
    assert "pageable-transfer at app.c:10" in analyzer.text("check", trace, status=1)
    check("--allow", "pageable-transfer", "--allow", "missed-overlap", trace, passes=True)


def test_against_a_baseline(tmp_path):
    old, slower = build(tmp_path / "old.pb"), build(tmp_path / "new.pb", kernel_ns=1.2 * MS)
    check("--baseline", old, old, passes=True)
    budgets = check("--baseline", old, slower, passes=False)["budgets"]
    assert [budget["name"] for budget in budgets if not budget["passed"]] == ["kernel-time"]
    check("--baseline", old, "--max", "kernel-time=+21%", slower, passes=True)
    check("--baseline", old, "--max", "kernel-time=+3ms", slower, passes=False)


def test_a_run_that_did_not_do_its_work_never_passes(tmp_path):
    cut = build(tmp_path / "cut.pb")
    cut.write_bytes(cut.read_bytes()[:-10])
    idle = Program()
    idle.start_up()
    failed = build(tmp_path / "failed.pb", exit_status=3)
    causes = {cut: "incomplete", idle.save(tmp_path / "idle.pb"): "no GPU work", failed: "failed"}
    for trace, cause in causes.items():
        assert cause in " ".join(check("--max", "wall=100s", trace, passes=False)["problems"])
        assert cause in analyzer.refusal("check", "--baseline", trace, trace)
    (tmp_path / "empty.pb").touch()
    assert "empty" in analyzer.refusal("check", tmp_path / "empty.pb")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--max=speed=3", "no such budget"),
        ("--max=wall=3", "such as 2.5s"),
        ("--max=wall", "give a limit"),
        ("--max=copies=-1", "give a limit"),
        ("--max=copies=10%", "give a limit"),
        ("--max=copies=+10%", "needs --baseline"),
        ("--allow=everything", "no such finding"),
    ],
)
def test_bad_budgets(tmp_path, option, cause):
    assert cause in analyzer.refusal("check", option, build(tmp_path / "a.pb"))
