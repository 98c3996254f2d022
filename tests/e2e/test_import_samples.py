"""Public traces that Nsight Systems and PyTorch's profiler wrote."""

import json

import pytest

from support import analyzer
from support.foreign import OUTSIDE, needs_samples

pytestmark = needs_samples

FILES = [f"kineto/{name}.json.gz" for name in ("alexnet", "multi-stream", "training-rank0")]
FILES += [f"nsys/concurrent-s{size}.sqlite" for size in (1, 2, 4, 8, 16)] + ["nsys/two-gpus.sqlite"]


@pytest.mark.parametrize("name", FILES)
def test_totals_equal_the_sums_of_the_files_own_records(name):
    expected = json.loads((OUTSIDE / "expected.json").read_text())[name]
    report = analyzer.data(OUTSIDE / name)
    assert {key: report["totals"][key] for key in expected} == expected
    assert report["wall_ns"] == sum(report["classes"].values())
    if not report["missing"]["work_without_call"]:
        assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.02)


def test_a_trace_of_the_cpu_alone_has_no_gpu_work():
    assert analyzer.data(OUTSIDE / "kineto/cpu-only.json.gz")["verdict"] == "no-gpu-work"


def test_initialisation_inside_unrelated_calls_is_start_up():
    report = analyzer.data(OUTSIDE / "kineto/alexnet.json.gz")
    assert report["classes"]["data_constant_ns"] >= report["parts"]["start_up_ns"] >= 39 * 10**9


def test_two_processes_in_one_export():
    report = analyzer.data(OUTSIDE / "nsys/two-gpus.sqlite")
    assert [(p["pid"], p["verdict"]) for p in report["processes"]] == [
        (111, "transfer-bound"),
        (112, "transfer-bound"),
    ]
    assert report["missing"]["work_without_call"] > 1000
    assert "no finding covers it" in " ".join(report["notes"])
    assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.001)


def test_nccl_shows_as_communication():
    path = OUTSIDE / "kineto/training-rank0.json.gz"
    parts = analyzer.data(path)["parts"]
    assert parts["communication_ns"] > parts["kernels_ns"] > 0
    assert parts["communication_ns"] == pytest.approx(337e6, rel=0.002)
    assert "communication 168 ms" in analyzer.text(path)  # in each of two steps
