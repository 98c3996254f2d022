"""Host functions from the CPU events of other profilers' files."""

import random

import pytest

from support import analyzer
from support.foreign import OUTSIDE, PID, NsightExport, TorchTrace, global_id, needs_samples

MS = 10**6


def parts_of(path):
    functions = analyzer.data(path)["host_functions"]
    return {
        (function["function"], part["within"], part["activity"]): part["idle_ns"]
        for function in functions
        for part in function["parts"]
        if part["idle_ns"] > MS
    }


def test_python_functions_with_the_library_or_the_wait_that_they_were_in(tmp_path):
    trace = TorchTrace()
    trace.launch("first", 0, 30_000)
    for name, start, duration in [
        ("train.py(1): <module>", 0, 100_000),
        ("train.py(5): hidden", 100, 29_905),
        ("train.py(12): __getitem__", 30_005, 40_000),
        ("PIL/ImageFile.py(200): load", 40_005, 30_000),
        ("<built-in method decode of ImagingDecoder object at 0x7f00>", 41_000, 20_000),
        ("queue.py(154): get", 70_005, 20_000),
        ("<built-in method acquire of _thread.lock object at 0x7f10>", 70_005, 20_000),
        ("<frozen importlib._bootstrap>(1167): _find_and_load", 90_005, 9_000),
        ("scipy/__init__.py(1): <module>", 90_005, 8_999),
    ]:
        trace.event("python_function", name, start, duration)
    trace.launch("second", 99_005, 10)
    assert parts_of(trace.save(tmp_path / "t.json")) == {
        ("__getitem__", None, "running"): 10 * MS,
        ("__getitem__", "load (PIL)", "running"): 30 * MS,
        ("<module>", "get (queue)", "lock"): 20 * MS,
        ("import scipy", None, "running"): 8_999_000,
    }


def test_methods_without_a_class_go_by_their_module_or_file(tmp_path):
    trace = TorchTrace()
    for name, start, duration in [
        ("train.py(1): train", 0, 100_000),
        ("nn.Module: Conv2d_7", 0, 50_000),
        ("torch/nn/modules/conv.py(550): forward", 0, 49_999),
        ("torch/utils/data/dataloader.py(700): __next__", 50_000, 30_000),
        ("hmac.py(38): new", 51_000, 20_000),
        ("yaml/emitter.py(111): emit", 80_000, 20_000),
    ]:
        trace.event("python_function", name, start, duration)
    trace.launch("first", 0, 5)
    trace.launch("second", 99_990, 5)
    assert parts_of(trace.save(tmp_path / "t.json")) == pytest.approx(
        {
            ("train", "Conv2d.forward", "running"): 50 * MS,
            ("train", "dataloader.py __next__ (torch)", "running"): 30 * MS,
            ("train", "emit (yaml)", "running"): 20 * MS,
        },
        rel=0.001,
    )


def test_without_python_the_operators_and_ranges_stand_in(tmp_path):
    trace = TorchTrace()
    loader = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
    trace.event("user_annotation", "ProfilerStep#3", 0, 100_000)
    trace.event("user_annotation", loader, 0, 50_000)
    trace.event("cpu_op", "aten::stack", 10_000, 20_000)
    trace.event("cpu_op", "aten::to", 50_000, 10_000)
    trace.event("cpu_op", "aten::copy_", 51_000, 8_000)
    backward = "autograd::engine::evaluate_function: MulBackward0"
    trace.event("cpu_op", backward, 80_000, 20_000, tid=PID + 1)
    trace.launch("scale", 99_990, 5, tid=PID + 1)
    trace.launch("first", 60_000, 5)
    assert parts_of(trace.save(tmp_path / "t.json")) == {
        (loader, None, "running"): 50 * MS,
        ("aten::to", None, "running"): 10 * MS,
        ("ProfilerStep#N", None, "running"): 19_990_000,
        ("MulBackward0", None, "running"): 19_990_000,
    }


def add_chain(export, table, number, *levels):
    """(symbol, module), innermost first."""
    for depth, (symbol, module) in enumerate(levels):
        names = dict(symbol=export.string(symbol), module=export.string(module))
        export.row(table, id=number, stackDepth=depth, **names)


def test_nsights_samples_and_system_calls(tmp_path):
    export, main = NsightExport(), ("main", "/x/app")
    export.launch("first", 0, 100 * MS)
    for number, ms in enumerate([*range(1, 401), *range(501, 601)]):
        function = "hidden()" if ms <= 100 else "parse()" if ms <= 400 else "pack()"
        thread = dict(start=ms * MS, globalTid=global_id(PID, 1))
        export.row("COMPOSITE_EVENTS", id=number, cpuCycles=1, **thread)
        kernel = ("clear_page", "[kernel.kallsyms]")
        add_chain(export, "SAMPLING_CALLCHAINS", number, kernel, (function, "/x/app"), main)
        export.row(
            "COMPOSITE_EVENTS", id=-2 - number, cpuCycles=0, **thread | dict(start=ms * MS - 9)
        )
    export.thread_row("OSRT_API", 400 * MS, 500 * MS, nameId=export.string("recv"), callchainId=1)
    add_chain(export, "OSRT_CALLCHAINS", 1, ("recv", "/lib/libc.so.6"), ("fetch()", "/x/app"), main)
    export.launch("second", 600 * MS, MS)
    assert parts_of(export.save(tmp_path / "t.sqlite")) == pytest.approx(
        {
            ("parse", None, "running"): 300 * MS,
            ("fetch", "recv (libc)", "socket"): 100 * MS,
            ("pack", None, "running"): 100 * MS,
        },
        rel=0.01,
    )


@pytest.mark.parametrize("seed", range(6))
def test_events_of_any_name_and_nesting_charge_no_more_than_the_idle_time(tmp_path, seed):
    chance, trace = random.Random(seed), TorchTrace()
    words = [
        "<built-in ",
        "method ",
        " of ",
        "nn.Module: ",
        "_",
        "(",
        "): ",
        "torch/",
        "aten::",
        " ",
    ]
    words += [
        "autograd::engine::evaluate_function: ",
        "sleep",
        ">",
        "é",
        "<frozen ",
        "/lib/python3",
    ]
    for _ in range(1500):
        name = "".join(chance.choices(words, k=chance.randrange(5)))
        category = chance.choice(["python_function", "cpu_op", "user_annotation"])
        duration = chance.choice([0, -5, 1, 50, 3000, 20_000])
        trace.event(
            category, name, chance.randrange(10_000), duration, tid=PID + chance.randrange(3)
        )
    for start in range(0, 10_000, 200):
        trace.launch("scale", start, 20, tid=PID + chance.randrange(3))
    path = trace.save(tmp_path / "t.json")
    report = analyzer.data(path)
    charged = [function["idle_ns"] for function in report["host_functions"]]
    assert 0 < sum(charged) <= report["parts"]["host_ns"] + len(charged)
    assert analyzer.text("export", "--format", "folded", path)


@needs_samples
def test_a_real_training_trace_has_its_idle_time_named():
    report = analyzer.data(OUTSIDE / "kineto/training-rank0.json.gz")
    named_ns = sum(function["idle_ns"] for function in report["host_functions"])
    assert named_ns == pytest.approx(report["parts"]["host_ns"], rel=0.01)
