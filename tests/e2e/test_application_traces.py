"""The analyzer on real traces of a kill, of ranges, of pauses and of jobs."""

import pytest

from support import analyzer
from support.paths import TRACES

FOLDER = TRACES / "applications"


def test_a_kill_lists_the_unfinished_launches_with_their_lines():
    report = analyzer.data(FOLDER / "killed.pb")
    assert not report["complete"] and report["totals"]["kernels"] == 50
    assert [site["calls"] for site in report["unfinished"]] == [1, 500]
    assert report["unfinished"][1]["site"] == "process_program.c:57 queue"
    assert report["host"]["sleeping_ns"] > 0.9 * report["classes"]["host_ns"]


@pytest.mark.parametrize(
    ("trace", "name", "kernels"),
    [("ranges.pb", "overwritten", 3), ("ranges.pb", "wé€😀", 1), ("paused.pb", "seen", 20)],
)
def test_a_range_holds_its_kernels(trace, name, kernels):
    assert analyzer.data("--range", name, FOLDER / trace)["totals"]["kernels"] == kernels


def test_pauses_are_left_out():
    report = analyzer.data(FOLDER / "paused.pb")
    assert report["complete"] and report["totals"]["kernels"] == 24
    assert report["paused_ns"] > report["wall_ns"]


@pytest.mark.parametrize(("launcher", "ranks", "kernels"), [("mpirun", 3, 33), ("torchrun", 2, 30)])
def test_a_job_has_all_its_ranks(launcher, ranks, kernels):
    report = analyzer.data(FOLDER / launcher)
    assert (report["job"]["ranks"], report["job"]["missing_ranks"]) == (ranks, [])
    assert report["totals"]["kernels"] == kernels


def test_the_end_of_a_killed_run_holds_its_unfinished_work():
    path = FOLDER / "killed.pb"
    whole = analyzer.data(path)
    end = analyzer.data(path, "--from", f"{whole['wall_ns'] - 50_000_000}ns")
    assert end["verdict"] == "unfinished"
    assert [site["calls"] for site in end["unfinished"]] == [
        s["calls"] for s in whole["unfinished"]
    ]


def test_a_scripts_imports_do_not_grow_and_blame_no_line(tmp_path):
    folder = TRACES / "cards/h100/matvec/1x"
    (larger,) = analyzer.data("predict", "--scale", "10", folder)["predictions"]
    assert larger["wall_ns"]["value"] < 1.2 * analyzer.data(folder)["wall_ns"]
    screen = analyzer.prose(folder)
    assert "python3 tensors.py ... {n}" in screen
    analyzer.run(folder, "--html", tmp_path / "page.html")
    assert "mostly code before the first GPU call" in (tmp_path / "page.html").read_text()


def test_cudnns_mapped_bytes_are_not_the_programs():
    assert "mapped" not in analyzer.prose(TRACES / "cards/h100/convolution/1x")


def test_traces_of_one_name_are_told_apart():
    folders = (TRACES / "cards/h100" / name / "1x" for name in ("adam", "decoding"))
    assert "adam/1x" in analyzer.text(*folders).split("\n\n")[0]
