"""No command passes off what another profiler's file lacks as a measurement."""

import pytest

from support import analyzer
from support.foreign import TorchTrace
from support.paths import TRACES

RECORDED = TRACES / "seqscan/1g-pinned.pb"


@pytest.fixture
def trace():
    trace = TorchTrace(deviceProperties=[dict(id=0, name="Test GPU", totalGlobalMem=8 << 30)])
    trace.call("cudaMalloc", 0)
    trace.copy("HtoD (Pinned -> Device)", 8_000_000, 100, 1000)
    trace.launch("scale", 2000, 4000)
    return trace


@pytest.fixture
def path(trace, tmp_path):
    return trace.save(tmp_path / "trace.json")


def test_unknown_device_memory_is_not_zero(path, tmp_path):
    assert analyzer.data(path)["peak_device_bytes"] is None
    page = tmp_path / "page.html"
    text = analyzer.prose("predict", "--scale", "10", "--html", page, path)
    assert "not measured on the device" in text and "run out" not in text
    assert "not measured on the device" in page.read_text()
    (prediction,) = analyzer.data("predict", "--scale", "10", path)["predictions"]
    assert prediction["peak_device_bytes"] is None
    (tmp_path / "cpu.csv").write_text("1,0.5\n2,1\n4,2\n")
    text = analyzer.prose("offload", "--cpu", tmp_path / "cpu.csv", f"{path}:n=1")
    assert "GPU's memory" not in text and "include its overhead" in text


def test_a_limit_on_unknown_memory_is_refused(path):
    cause = f"{path} does not record device-memory"
    assert cause in analyzer.refusal("check", "--max=device-memory=1MB", path)
    assert cause in analyzer.refusal(
        "check", "--max=device-memory=+1%", "--baseline", path, RECORDED
    )


def test_check_says_when_faults_can_go_unseen(path):
    assert "some faults cannot be found" in analyzer.prose("check", path)
    assert analyzer.data("check", "--max=kernels=1", path)["notes"] == []
    assert analyzer.data("check", RECORDED)["notes"] == []


def test_diff_warns_of_two_profilers(path):
    assert "another profiler's" in analyzer.prose("diff", RECORDED, path)
    assert analyzer.data("diff", path, path)["notes"] == []


def test_predict_says_that_work_without_a_call_is_left_out(trace, tmp_path):
    trace.correlation += 1
    trace.work("kernel", "earlier", 7000, 1000)
    path = trace.save(tmp_path / "late.json")
    assert "Work without a call is in the sums" in analyzer.prose("predict", "--scale", "10", path)
