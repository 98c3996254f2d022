"""Counter runs on a real GPU: they change no result, and leave out what may hang."""

import subprocess

import pytest

from bench.ask import ask
from bench.counters.bench import record_with_counters
from support.paths import BUILD

PROGRAMS = BUILD / "tests/gpu"


@pytest.fixture(autouse=True, scope="module")
def allowed():
    command = [BUILD / "bin/gpuanalyze", "doctor", "--probe", "counters"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        pytest.skip(done.stderr.strip())


def kernels(path):
    return {row["name"].split("(")[0]: row for row in ask(path)["counters"]["kernels"]}


def test_what_may_hang_is_left_out(tmp_path):
    command = [PROGRAMS / "replayed", "cooperative", "graph", "mutual", "pinned"]
    assert record_with_counters(tmp_path / "t.pb", command)["results_are_equal"]
    assert {name: row["left_out"] for name, row in kernels(tmp_path / "t.pb").items()} == {
        "count_together": "cooperative",
        "void count<1>": None,
        "void count<2>": "in-graph",
        "await_flag": "may-wait",
        "void count<3>": "may-wait",
        "void count<6>": None,
    }


def test_a_kernel_that_is_launched_once_is_read(tmp_path):
    command = [PROGRAMS / "replayed", "pinned", "long", "graph"]
    assert record_with_counters(tmp_path / "t.pb", command)["results_are_equal"]
    rows = kernels(tmp_path / "t.pb")
    assert rows["void count<5>"]["mean_launch"]["warp_instructions"] > 1e6
    assert rows["void count<6>"]["busy"]["fp64"] == 0
