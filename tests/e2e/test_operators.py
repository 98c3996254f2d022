"""Time by a framework's module and operator."""

from collections import Counter

import pytest

from support import analyzer
from support.foreign import PID, TorchTrace
from support.paths import TRACES
from support.simulate import MS, SITE_PACKAGES, US, Program

TORCH = SITE_PACKAGES + "torch/"
CPU = TORCH + "lib/libtorch_cpu.so"
TOP = ("/app/train.py", 9, "train")
CALL = (TORCH + "nn/modules/module.py", 1790, "Module._call_impl")
MLP = [CALL, (SITE_PACKAGES + "transformers/llama.py", 175, "LlamaMLP.forward")]
BACKWARD = [(TORCH + "autograd/graph.py", 869, "_engine_run_backward")]
COMPILED = (TORCH + "_inductor/output_code.py", 656, "CompiledFxGraph.__call__")
MUL = (CPU, "at::_ops::mul_Tensor::call(at::Tensor const&, at::Tensor const&)")
KERNEL = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float> >(int)"
)
STACKS = {
    ("LlamaMLP", "Linear"): [*MLP, CALL, (TORCH + "nn/modules/linear.py", 134, "Linear.forward")],
    ("LlamaMLP", "mul"): [*MLP, MUL],
    ("LlamaMLP", "CUDAFunctor_add"): [*MLP, (CPU, None)],
    ("Block", "mul"): [CALL, ("/app/net.py", 5, "Block.forward"), ("/app/net.py", 2, "gate"), MUL],
    ("backward", "MulBackward0"): [
        *BACKWARD,
        (CPU, "torch::autograd::Engine::evaluate_function(std::shared_ptr<GraphTask>&)"),
        (CPU, "torch::autograd::generated::MulBackward0::apply(std::vector<at::Tensor>&&)"),
        MUL,
    ],
    ("backward", "cuBLAS"): [*BACKWARD, (CPU, None), (SITE_PACKAGES + "libcublas.so.13", None)],
    ("backward", "Flash"): [*BACKWARD, ("/app/net.py", 30, "Flash.backward"), MUL],
    ("compiled backward", "mul"): [*BACKWARD, COMPILED, MUL],
    ("Adam.step", "mul"): [(TORCH + "optim/adam.py", 248, "Adam.step"), MUL],
    ("Conv2d", "mul"): [
        (TORCH + "optim/adam.py", 226, "Adam.step"),
        ("/app/train.py", 5, "closure"),
        (TORCH + "nn/modules/conv.py", 550, "Conv2d.forward"),
        MUL,
    ],
    (None, "cross_entropy"): [(TORCH + "nn/functional.py", 3400, "cross_entropy"), MUL],
}


def times_of(report):
    return {(row["module"], row["operator"]): row["total_ns"] for row in report["operators"]}


def test_one_line_is_divided_by_module_and_operator(tmp_path):
    program = Program(command=("python", "train.py"))
    for _ in range(30):
        for number, frames in enumerate(STACKS.values(), 1):
            program.host(20 * US)
            program.launch(KERNEL, number * MS, stack=program.python_stack(TOP, *frames))
        program.synchronize()
    path = program.save(tmp_path / "t.pb")
    report = analyzer.data(path)
    steps = report["operators"][0]["count"]
    assert 25 <= steps <= 30
    assert times_of(report) == {key: steps * n * MS for n, key in enumerate(STACKS, 1)}
    assert report["operators"][0]["dispatch_ns"] == steps * 25 * US
    assert "backward 18.0 ms 75.0 us 3 Flash 39%, cuBLAS 33%" in analyzer.prose(path, "--top", 5)


def test_a_c_program_has_no_operators(tmp_path):
    program = Program()
    program.launch("scale", MS)
    assert analyzer.data(program.save(tmp_path / "t.pb"))["operators"] == []


def test_a_pytorch_trace_gives_its_modules_and_nodes(tmp_path):
    trace = TorchTrace()
    trace.event("python_function", "nn.Module: Block_3", 0, 100)
    trace.event("python_function", "net.py(42): forward", 1, 98)
    trace.event("cpu_op", "aten::mul", 10, 50)
    trace.launch("one", 20, 7)
    node = "autograd::engine::evaluate_function: MulBackward0"
    trace.event("cpu_op", node, 200, 100, tid=PID + 1)
    trace.event("cpu_op", "aten::mul", 210, 50, tid=PID + 1)
    trace.launch("two", 220, 9, tid=PID + 1)
    report = analyzer.data(trace.save(tmp_path / "t.json"))
    assert times_of(report) == {("Block", "mul"): 7000, ("backward", "MulBackward0"): 9000}
    assert [kernel["site"] for kernel in report["kernels"]] == ["aten::mul", "net.py:42 forward"]


def test_a_real_recording_has_its_backward_pass_apart():
    report = analyzer.data(TRACES / "cards/h100/transformer/1x/n-16384.1.pb")
    by_module = Counter()
    for row in report["operators"]:
        by_module[row["module"]] += row["total_ns"]
    assert {"backward", "Linear"} <= by_module.keys()
    backward = [row["site"] for row in report["operators"] if row["module"] == "backward"]
    kernels = [kernel for kernel in report["kernels"] if kernel["site"] in backward]
    in_steps = report["steps"]["steady_count"] / report["steps"]["count"]
    line_ns = sum(kernel["total_ns"] for kernel in kernels)
    assert by_module["backward"] == pytest.approx(in_steps * line_ns, rel=0.05)
