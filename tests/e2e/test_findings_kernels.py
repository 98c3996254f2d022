"""small-blocks and unfused-kernels: their rules on made-up traces, then real recordings."""

import pytest

from bench.kernels.score import loops
from support import analyzer
from support.paths import TRACES
from support.simulate import MS, SITE_PACKAGES, US, Program
from support.tracefile import pb

TURNS = 20
SCRIPT = "/home/user/job.py"
TORCH = (SITE_PACKAGES + "torch/lib/libtorch_cuda.so", None)
XLA = (SITE_PACKAGES + "jax_plugins/xla_cuda13/xla_cuda_plugin.so", None)
EAGER = "void at::native::vectorized_elementwise_kernel<4, at::native::{}<float>, Array>(int)"
LISTS = "void at::native::(anonymous namespace)::multi_tensor_apply_kernel<{}>(int)"
FORMULA = ["Mul", "Add", "Tanh", "Div"]


def looping(*launches, python=False, **device):
    """Each launch is a function of the program."""
    program = Program(command=("python", SCRIPT) if python else ("./app",), **device)
    for _ in range(TURNS):
        for launch in launches:
            launch(program)
    program.synchronize()
    return program


def kernel(name="mine", ns=MS, line=10, **shape):
    return lambda program: program.launch(name, ns, line=line, **shape)


def scripted(name, line=10, inside=(), native=(), ns=MS, **shape):
    def launch(program):
        frames = [(SITE_PACKAGES + file, 1, "run") for file in inside]
        stack = program.python_stack((SCRIPT, line, "step"), *frames, native=native)
        program.launch(name, ns, stack=stack, **shape)

    return launch


def of(report, finding_id):
    return [finding for finding in report["findings"] if finding["id"] == finding_id]


def kept_share(finding, ns):
    """Of the kernels' time in a turn: at best, typically and at worst."""
    return [1 - finding["saving_ns"][key] / (TURNS * ns) for key in ("high", "value", "low")]


@pytest.mark.parametrize(
    ("shape", "words", "speed_up"),
    [
        (dict(blocks=100_000, threads=8), "128 to 256 threads", 4),
        (dict(blocks=10, threads=1024), "at least 400 blocks", 10),
        (dict(blocks=100, threads=32), "at least 400 blocks", 12),
        (dict(blocks=50, threads=16), "at least 400 blocks", 48),
    ],
)
def test_a_poor_shape_is_priced_by_what_it_leaves_idle(report_of, shape, words, speed_up):
    program = looping(kernel(**shape), Program.synchronize)
    (finding,) = of(report_of(program), "small-blocks")
    assert "streams" not in finding["precondition"]
    assert words in finding["fix"] and finding["line"] == 10
    best, typical, worst = kept_share(finding, MS)
    assert best <= typical < worst
    assert typical == pytest.approx(1 / speed_up, rel=0.03)


def test_launches_in_a_row_are_priced_on_streams_since_they_may_not_be_split(tmp_path):
    trace = looping(kernel(blocks=1, threads=128)).save(tmp_path / "trace.pb")
    finding = analyzer.data("explain", trace, 1)
    assert "eight streams" in finding["precondition"] and "i % 8" in finding["sketch"]["after"]
    assert kept_share(finding, MS)[1] == pytest.approx(3 / TURNS, rel=0.03)


def test_launches_with_other_work_between_them_stay_on_their_stream(report_of):
    program = looping(kernel("large", line=9), kernel(blocks=1, threads=128))
    assert "streams" not in of(report_of(program), "small-blocks")[0]["precondition"]


@pytest.mark.parametrize("threads", [16, 64])
def test_work_behind_the_blocks_starts_may_take_any_time_down_to_the_memorys(report_of, threads):
    """A block starts every 0.6 ns, and 3,000 GB/s moves two words for each thread."""
    blocks = int(MS / 0.6)
    least = blocks * threads * 8 / 3000 / MS
    (finding,) = of(report_of(looping(kernel(blocks=blocks, threads=threads))), "small-blocks")
    assert "starting them" in finding["evidence"] and finding["saving_ns"]["low"] == 0
    assert kept_share(finding, MS)[:2] == pytest.approx([least, least**0.5], abs=0.01)


SMALL = dict(blocks=8, threads=256)
IN_CUBLAS = (("/home/user/app", ("main", "src/app.c", 10)), ("/usr/lib/libcublas.so.13",))
STRIPPED = (("/home/user/app",), ("/home/user/app",))


@pytest.mark.parametrize(
    "program",
    [
        lambda: looping(kernel(blocks=100, threads=128)),
        lambda: looping(kernel(blocks=100_000, threads=32)),
        lambda: looping(kernel(blocks=1, threads=1)),
        lambda: looping(kernel(ns=10 * US, **SMALL)),
        lambda: looping(kernel(stream=20, **SMALL), kernel(stream=21, **SMALL)),
        lambda: looping(kernel(**SMALL), is_cpu=True),
        lambda: looping(kernel("void cub::DeviceScanKernel<int>(int)", **SMALL)),
        lambda: looping(kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL(Args)", **SMALL)),
        lambda: looping(lambda p: p.launch("trsm", MS, stack=p.stack(*IN_CUBLAS), **SMALL)),
        lambda: looping(lambda p: p.launch("trsm", MS, stack=p.stack(*STRIPPED), **SMALL)),
        lambda: looping(scripted("softmax", native=[TORCH], **SMALL), python=True),
        lambda: looping(scripted("scan", inside=["cupyx/scipy/signal.py"], **SMALL), python=True),
    ],
)
def test_no_advice_on_a_shape_that_is_sound_or_not_the_users(report_of, program):
    assert not of(report_of(program()), "small-blocks")


@pytest.mark.parametrize(
    ("launch", "device", "code"),
    [
        (kernel(**SMALL), {}, "<<<"),
        (kernel(**SMALL), dict(api=pb.OPENCL), "work-item"),
        (scripted("mine", inside=["numba_cuda/numba/cuda/dispatcher.py"], **SMALL), {}, "[1, "),
        (
            scripted("mine", native=[(SITE_PACKAGES + "cupy/_core/raw.so", None)], **SMALL),
            {},
            "(1,)",
        ),
    ],
)
def test_the_sketch_is_in_the_programs_terms(tmp_path, launch, device, code):
    trace = looping(launch, **device).save(tmp_path / "trace.pb")
    explained = analyzer.data("explain", trace, 1)
    assert explained["id"] == "small-blocks" and code in explained["sketch"]["before"]


def test_a_small_grid_is_not_predicted_at_a_size_that_fills_the_gpu(tmp_path):
    for size in (4, 8, 16, 32):
        program = looping(kernel(ns=size * 10 * MS, blocks=size), params=f"n={size}")
        assert of(analyzer.data(program.save(tmp_path / f"{size}.pb")), "small-blocks")
    assert "small-blocks" not in analyzer.text("predict", "--at", "n=3200", tmp_path)


def eager(names=FORMULA, inside=(), **shape):
    return [
        scripted(EAGER.format(name), line, inside, [TORCH], **shape)
        for line, name in enumerate(names, 10)
    ]


def own(names=FORMULA, **shape):
    return [
        kernel(name, line=line, **dict(blocks=10**6) | shape) for line, name in enumerate(names, 10)
    ]


def cupy(**options):
    return [
        scripted(f"cupy_{name}__float32_float32", line, **options)
        for line, name in enumerate(FORMULA, 10)
    ]


@pytest.mark.parametrize(
    ("launches", "words"),
    [(eager(), "torch.compile"), (cupy(), "cupy.fuse"), (own(), "one kernel")],
)
def test_a_chain_keeps_one_pass_and_ends_with_the_turn(report_of, launches, words):
    (finding,) = of(report_of(looping(*launches)), "unfused-kernels")
    assert words in finding["fix"]
    assert sorted(site["line"] for site in (finding, *finding["other_sites"])) == [10, 11, 12, 13]
    best, typical, worst = kept_share(finding, 4 * MS)
    assert typical == pytest.approx((1 + 0.05 * 3) / 4, rel=0.01)
    assert best < 1 / 4 and worst > 0.45


def test_half_of_the_further_operands_are_taken_to_be_new(report_of):
    launches = eager()[:2] + eager(ns=1.5 * MS)[2:]
    (finding,) = of(report_of(looping(*launches)), "unfused-kernels")
    assert kept_share(finding, 5 * MS)[1] == pytest.approx((1 + 0.05 * 3 + 0.5) / 5, rel=0.01)


def test_an_optimizers_operator_counts_whole_however_many_launches_it_takes(report_of):
    inside = ["torch/optim/adam.py"]
    operators = [scripted(LISTS.format(name), 10, inside, [TORCH]) for name in FORMULA]
    program = looping(*(launch for launch in operators for _ in range(10)), python=True)
    (finding,) = of(report_of(program), "unfused-kernels")
    assert "fused=True" in finding["in_python"]
    assert kept_share(finding, 40 * MS)[1] == pytest.approx((1 + 0.05 * 3) / 4, rel=0.01)


def between(launches, other):
    return [step for launch in launches for step in (launch, other)]


@pytest.mark.parametrize(
    "launches",
    [
        eager(FORMULA[:2]),
        eager(FORMULA[:1]),
        10 * eager(FORMULA[:1]) + eager()[1:2],
        eager(ns=3 * US),
        eager(inside=["torch/_inductor/output_code.py"]),
        [eager(blocks=1000 + 700 * place)[place] for place in range(4)],
        between(eager(), kernel("product")),
        between(eager(), lambda program: program.synchronize()),
        [scripted(f"triton_poi_fused_{name}", native=[TORCH]) for name in FORMULA],
        [scripted(f"loop_{name}_fusion", inside=["jax/_src/pjit.py"]) for name in FORMULA],
        [scripted(f"wrapped_convert_{n}", native=[XLA]) for n in range(4)],
        cupy(inside=["cupyx/scipy/sparse/linalg/_iterative.py"]),
        own(4 * ["stencil"]),
        own(blocks=1000),
        own(work=dict(grid_y=2)),
        own(work=dict(shared_bytes=1024)),
    ],
)
def test_no_advice_where_nothing_can_be_fused(report_of, launches):
    assert not of(report_of(looping(*launches)), "unfused-kernels")


def test_a_launch_bound_loop_is_one_finding(report_of):
    launches = between(eager(ns=10 * US), lambda program: program.host(40 * US))
    report = report_of(looping(*10 * launches, python=True))
    assert [finding["id"] for finding in report["findings"]] == ["launch-bound"]


@pytest.mark.parametrize("launches", [own(), [kernel(**SMALL)]])
def test_both_count_towards_a_check(tmp_path, launches):
    analyzer.run("check", looping(*launches).save(tmp_path / "trace.pb"), status=1)


RECORDED = {
    (loop.trace.stem, loop.range): loop
    for folder in ("development", "unseen")
    for loop in loops(TRACES / "kernels" / folder)
}


@pytest.mark.parametrize(
    ("program", "name", "finding_id", "code"),
    [
        ("cuda", "blur", "small-blocks", "dim3"),
        ("cuda", "rows", "small-blocks", "<<<height"),
        ("cuda", "drift", "unfused-kernels", "scale_shift_clip<<<"),
        ("cupy", "raw", "small-blocks", "(256,)"),
        ("cupy", "vegetation", "unfused-kernels", "@cupy.fuse"),
        ("numba", "transpose", "small-blocks", "(16, 16)]"),
        ("torch2", "blend", "unfused-kernels", "@torch.compile"),
        ("torch4", "energy", "small-blocks", "sum_rows_in_blocks"),
        ("torch4", "optimizer", "unfused-kernels", "fused=True"),
        ("torch4", "batches", "unused-tensor-cores", "matmul_precision"),
    ],
)
def test_a_recorded_loop_is_promised_what_its_fix_saved(program, name, finding_id, code):
    slow = RECORDED[program, f"{name}-slow"]
    first = analyzer.data("explain", "--range", slow.range, slow.trace, 1)
    assert first["id"] == finding_id and code in first["sketch"]["after"]
    assert first["saving_ns"]["value"] == pytest.approx(slow.saved_ns, rel=0.2)
    assert not RECORDED[program, f"{name}-fixed"].findings(analyzer.PROGRAM)


def test_the_range_allows_for_compiled_code_that_the_host_holds_back():
    slow = RECORDED["torch2", "focal-slow"]
    saving = slow.findings(analyzer.PROGRAM)[0]["saving_ns"]
    assert saving["low"] < slow.saved_ns < 0.7 * saving["value"]


def test_recorded_jax_gets_jit_only_where_it_has_none():
    (finding,) = RECORDED["jax", "density-slow"].findings(analyzer.PROGRAM)
    assert "@jax.jit" in finding["in_python"]
    assert not RECORDED["jax", "density-fixed"].findings(analyzer.PROGRAM)


@pytest.mark.parametrize("key", [key for key in RECORDED if key[1].endswith("healthy")], ids=str)
def test_a_recorded_healthy_loop_gets_no_advice(key):
    assert not RECORDED[key].findings(analyzer.PROGRAM)
