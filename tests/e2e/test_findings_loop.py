"""Findings are judged against the loop, and give their saving for a step."""

import math

import pytest

from e2e.test_findings_rules import UP, advice, near, saving
from support import analyzer
from support.paths import TRACES
from support.simulate import MB, MS, SECOND, US, Program

SCRIPT = ("python3", "train.py")
PINNING_GAIN_NS = 10 * MS - 100 * MB / 53  # for an upload of 100 MB


def after_loading(
    steps, size=100 * MB, kernel_ns=100 * US, command=("./app",), loading_ns=60 * SECOND
):
    program = Program(command)
    program.start_up(300 * MS)
    program.host(loading_ns)
    for step in range(steps):
        program.upload(size, line=10, data=step + 1, **UP)
        program.launch("work", kernel_ns, blocks=1, threads=1, line=11)
    program.synchronize(line=12)
    return program


def test_what_happens_once_hides_no_fix(report_of):
    report = report_of(after_loading(20))
    assert advice(report) == [("pageable-transfer", 10)]
    assert saving(report) == near(20 * PINNING_GAIN_NS - 6.2 * MS)
    assert saving(report) < 0.01 * report["wall_ns"]
    step = report["findings"][0]["step_saving_ns"]
    assert step["low"] < step["value"] == near(PINNING_GAIN_NS, 0.05)
    assert step["value"] < step["high"]
    assert report["combined_step_saving_ns"] == step


def test_the_screen_and_explain_give_the_saving_for_a_step(tmp_path):
    trace = after_loading(200).save(tmp_path / "trace.pb")
    assert "ms a step (80%)." in analyzer.prose(trace)
    assert "of a step's 10.1 ms." in analyzer.prose("explain", trace, 1)


@pytest.mark.parametrize(("command", "found"), [(("./app",), []), (SCRIPT, ["pageable-transfer"])])
def test_only_a_script_is_taken_for_the_start_of_a_longer_job(report_of, command, found):
    report = report_of(after_loading(20, size=2 * MB, kernel_ns=10 * US, command=command))
    assert [finding["id"] for finding in report["findings"]] == found


def test_a_small_part_of_a_brief_loop_is_a_trifle(report_of):
    program = Program(SCRIPT)
    program.start_up(300 * MS)
    program.host(5 * SECOND)
    for step in range(20):
        program.upload(2 * MB, line=10, data=step + 1, **UP)
        program.launch("work", 3 * MS, blocks=1, threads=1, line=11)
    program.synchronize(line=12)
    assert advice(report_of(program)) == []


def test_a_fix_outside_the_loop_saves_nothing_in_a_step(tmp_path):
    program = Program()
    for _ in range(2):
        program.free(program.allocate(MB, line=4), line=4)
    for turn in range(3):
        program.upload(1000 * MB, line=5, data=turn + 1, **UP)
    for _ in range(500):
        program.launch("work", MS, line=11)
    program.synchronize(line=12)
    trace = program.save(tmp_path / "trace.pb")
    report = analyzer.data(trace)
    assert advice(report) == [("pageable-transfer", 5)] and report["steps"]["count"] == 500
    assert abs(report["findings"][0]["step_saving_ns"]["value"]) < US
    assert "Saves" not in analyzer.text(trace)


def test_a_fix_that_gains_once_and_slows_each_step_says_how_long_it_pays():
    trace = TRACES / "savings/archive-slow.pb"
    [finding] = analyzer.data(trace)["findings"]
    loss_ns = -finding["step_saving_ns"]["value"]
    assert finding["id"] == "pinning-overhead" and loss_ns > 0
    steps = math.ceil(finding["saving_ns"]["value"] / loss_ns)
    assert f"to each step, so {steps} more steps would use up the gain." in analyzer.prose(trace)


def test_without_a_loop_there_is_no_saving_for_a_step():
    report = analyzer.data(TRACES / "savings/one-upload-fixed.pb")
    assert report["findings"][0]["step_saving_ns"] is None
    assert report["combined_step_saving_ns"] is None


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("decoding/1x/n-16384", ["launch-bound"]),
        ("transformer/1x/n-16384", ["unused-tensor-cores"]),
    ],
)
def test_imports_hide_no_fix_in_real_scripts(name, found):
    report = analyzer.data(TRACES / f"cards/h100/{name}.1.pb")
    assert [finding["id"] for finding in report["findings"]] == found
