"""How the report names the sites and processes of an imported file."""

import re

import pytest

from support import analyzer
from support.foreign import OUTSIDE, NsightExport, TorchTrace, needs_samples


def sites_of(path):
    return {(k["name"], k["site"]): k["count"] for k in analyzer.data(path)["kernels"]}


def test_the_operator_that_the_user_called_or_else_the_range(tmp_path):
    trace = TorchTrace()
    for start in (0, 1000):
        trace.event("user_annotation", f"ProfilerStep#{start}", start, 900)
        trace.event("cpu_op", "aten::addmm", start + 20, 34)  # rounded: it ends before its call
        trace.event("cpu_op", "aten::linear", start + 10, 44)
        trace.launch("gemm", start + 50, 10)
        trace.event("cpu_op", "autograd::engine::evaluate_function: MyBackward", start + 100, 50)
        trace.launch("MyBackward", start + 110, 10)
        trace.launch("custom", start + 200, 10)
        trace.launch("outside", start + 950, 10)
    assert sites_of(trace.save(tmp_path / "t.json")) == {
        ("gemm", "aten::linear"): 2,
        ("MyBackward", "MyBackward"): 2,
        ("custom", "ProfilerStep#N"): 2,
        ("outside", "(no stack)"): 2,
    }


def test_nvtx_ranges_and_call_chains(tmp_path):
    export = NsightExport()
    export.thread_row("NVTX_EVENTS", 0, None, eventType=59, textId=export.string("solve (a/b)"))
    for start in (10_000, 50_000):
        text = f"aten::mm, seq = 4, op_id = {start}"
        export.thread_row("NVTX_EVENTS", start, start + 9000, eventType=59, text=text)
        export.launch("gemm", start + 1000, 1000, callchainId=1)
    export.launch("scale", 100_000, 1000)
    export.launch("sum", 200_000, 1000, callchainId=2)
    for chain, symbol, module in [(1, "at::mm", "/x/libtorch_cuda.so"), (2, "reduce()", "/x/app")]:
        names = dict(symbol=export.string(symbol), module=export.string(module))
        export.row("CUDA_CALLCHAINS", id=chain, stackDepth=0, **names)
    path = export.save(tmp_path / "t.sqlite")
    assert sites_of(path) == {
        ("gemm", "aten::mm"): 2,
        ("scale", "solve (a/b)"): 1,
        ("sum", "app reduce"): 1,
    }
    assert "with -g" not in analyzer.prose(path)


def test_symbolize_says_why_there_is_nothing_to_store(tmp_path):
    trace = TorchTrace()
    trace.launch("scale", 0, 10)
    path = trace.save(tmp_path / "t.json")
    assert "nothing to store" in analyzer.run("symbolize", path).stderr
    assert path.read_bytes() == trace.encoded()


@needs_samples
def test_the_screen_tells_the_processes_of_one_file_apart():
    screen = analyzer.text(OUTSIDE / "nsys/two-gpus.sqlite")
    assert "pid 111, two-gpus.sqlite" in screen and "pid 112, two-gpus.sqlite" in screen


@needs_samples
def test_work_from_before_the_recording_grows_too():
    """The GPU is busy throughout, half of the time with work whose calls are not in the file."""
    screen = analyzer.text(OUTSIDE / "nsys/two-gpus.sqlite")
    seconds = re.search(r"With 10x the data: about ([\d.]+) s", screen)[1]
    assert float(seconds) == pytest.approx(10 * 0.969, rel=0.05)


@needs_samples
def test_long_operator_names_fit_the_screen():
    lines = analyzer.on_a_terminal(OUTSIDE / "kineto/training-rank0.json.gz").splitlines()
    assert lines[0].startswith("training-rank0.json.gz") and max(map(len, lines)) <= 100
