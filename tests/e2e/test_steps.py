"""Which loop is the step, how long it takes, and what the report says of it."""

import random

import pytest

from support import analyzer
from support.simulate import MB, MS, SECOND, US, Program
from support.tracefile import ABSENT, pb

MODULE = ("/lib/site-packages/torch/nn/modules/module.py", 1790, "_call_impl")
OPTIMISER = ("/lib/site-packages/torch/optim/adam.py", 240, "step")
AUTOGRAD_THREAD = 2
either_way = pytest.mark.parametrize("stacks", [True, False], ids=["stacks", "no stacks"])


class Script(Program):
    """A model of `layers` layers, called from `self.caller`, the script's frames."""

    def __init__(self, stacks=True, layers=6, kernel_ns=100 * US):
        super().__init__(("python", "train.py"))
        self.has_stacks, self.layers, self.kernel_ns = stacks, layers, kernel_ns
        self.caller = [("train.py", 90, "<module>")]
        self.host(3 * SECOND)
        self.start_up()
        for _ in range(50):
            self.upload(10 * MB, stack=self.at(5))

    def at(self, line, *inner):
        frames = (*self.caller, ("train.py", line, "step"), *inner)
        return self.python_stack(*frames) if self.has_stacks else ABSENT

    def kernels(self, stack, *names):
        for name in names:
            self.host(15 * US)
            self.launch(name, self.kernel_ns, stack=stack)

    def forward(self, line=10, gemm="gemm", trials=0):
        def in_model(inner_line):
            return self.at(line, MODULE, ("model.py", inner_line, "forward"))

        self.kernels(in_model(1), "embed", "positions")
        self.kernels(in_model(2), *["clear", "winograd", "fft"] * trials)
        for _ in range(self.layers):
            self.kernels(in_model(2), "norm", gemm, "attention", "gelu", "add")
        self.kernels(in_model(3), "norm", "head")

    def backward(self):
        self.kernels(self.at(11), "softmax", "loss")
        self.thread = AUTOGRAD_THREAD
        self.kernels(ABSENT, "loss_grad", *["add", "gelu_grad", "gemm_grad"] * self.layers)
        self.thread = 1

    def train(self, micro_batches=1, **forward):
        for _ in range(micro_batches):
            self.upload(MB, stack=self.at(9), memory=pb.PINNED, stream=7)
            self.forward(**forward)
            self.backward()
        self.kernels(self.at(12, OPTIMISER), *["multi_tensor_apply_kernel<Lerp>"] * 3)

    def validate(self, batches):
        for _ in range(batches):
            self.upload(MB, stack=self.at(20))
            self.forward(21)
            self.kernels(self.at(22), "argmax", "equal")
            self.download(4, stack=self.at(22))

    def generate(self, tokens):
        self.upload(256, stack=self.at(30))
        for token in range(tokens):
            self.forward(32, "gemv") if token else self.forward(31)
            self.kernels(self.at(33), "argmax", "append", "is_done")
            self.download(1, stack=self.at(34))


@pytest.fixture
def steps_of(report_of):
    def steps(program, *options):
        program.synchronize(stack=ABSENT)
        return report_of(program, *options)["steps"]

    return steps


@either_way
@pytest.mark.parametrize("count", [2, 3, 40])
def test_the_step_is_timed_on_the_gpu_when_the_host_runs_ahead(steps_of, stacks, count):
    script = Script(stacks)
    for _ in range(count):
        script.train()
    steps = steps_of(script)
    assert (steps["count"], steps["verdict"]) == (count, "compute-bound")
    assert steps["median_ns"] == pytest.approx(58 * 101 * US + 23 * US, rel=0.001)


@either_way
def test_gradient_accumulation_makes_one_step(steps_of, stacks):
    script = Script(stacks)
    for _ in range(5):
        script.train(micro_batches=8)
    assert steps_of(script)["count"] == 5


def test_an_optimiser_that_goes_over_each_parameter_makes_one_step(steps_of):
    script = Script(layers=1)
    for _ in range(6):
        script.train()
        script.kernels(script.at(13, OPTIMISER), *["mul", "addcdiv"] * 200)
    assert steps_of(script)["count"] == 6


@either_way
@pytest.mark.parametrize("validated", [3, 40])
def test_validation_is_kept_out_of_the_step(steps_of, stacks, validated, tmp_path):
    script = Script(stacks)
    script.validate(2)
    for _ in range(3):
        for _ in range(12):
            script.train()
        script.validate(validated)
    steps = steps_of(script)
    assert (steps["count"], steps["rounds"]) == (36, 3)
    assert steps["p99_ns"] < 1.01 * steps["median_ns"] < 6 * MS
    assert "has 3 rounds of about 12 steps" in analyzer.prose(tmp_path / "trace.pb")


@either_way
def test_a_token_is_the_step_and_a_pause_between_requests_is_not_in_it(steps_of, stacks):
    script = Script(stacks, kernel_ns=3 * US)
    for tokens in (9, 30, 4, 17):
        script.host(SECOND)
        script.generate(tokens)
    steps = steps_of(script)
    assert (steps["count"], steps["rounds"], steps["verdict"]) == (60, 4, "call-bound")
    assert steps["mean_ns"] < MS and steps["opening_ns"] > 3 * SECOND


@either_way
def test_kernels_that_vary_with_the_input_make_no_rounds(steps_of, stacks):
    script, chance = Script(stacks), random.Random(1)
    for _ in range(50):
        script.train(gemm=f"gemm{chance.choice([0, 0, 0, 1, 2, 3, 4])}")
    steps = steps_of(script)
    assert (steps["count"], steps["rounds"]) == (50, 1)


def test_warm_up_from_another_line_counts_and_happens_once(steps_of, tmp_path):
    script = Script()
    for _ in range(500):
        script.kernels(script.at(10), "clear_cache", "candidate")
    for step in range(3):
        script.host(2 * SECOND if step == 1 else 0)
        script.train()
    script.caller = [("train.py", 95, "<module>")]
    for _ in range(20):
        script.train()
    steps = steps_of(script)
    assert (steps["count"], steps["warm_up_count"], steps["p99_ns"] < 6 * MS) == (23, 2, True)
    screen = analyzer.prose(tmp_path / "trace.pb")
    assert "23 steps of 5.88 ms (median; p99 5.88 ms). Compute-bound:" in screen
    assert "But the steps after warm-up take only 124 ms of the run's 5." in screen
    assert "2 warm-up steps 2.00 s" in screen


def test_steps_before_a_graph_was_captured_count(steps_of):
    script = Script()
    for _ in range(3):
        script.train()
    captured = [row for row in script.work[-59:] if row["operation"] == pb.LAUNCH]
    for _ in range(10):
        script.call("cudaGraphLaunch", pb.GRAPH_LAUNCH, stack=script.at(40))
        for row in captured:
            script.queue("kernels", 7, 50 * US, operation=pb.LAUNCH, name_id=row["name_id"])
    steps = steps_of(script)
    assert steps["count"] == 13 and steps["median_ns"] == 58 * 51 * US


def test_one_pass_through_a_model_is_no_loop(steps_of, tmp_path):
    script = Script(layers=24)
    script.forward()
    assert steps_of(script) is None
    assert "Host-bound: the GPU is idle" in analyzer.prose(tmp_path / "trace.pb")


def test_the_same_kernel_on_several_lines_is_no_loop(steps_of):
    program = Program()
    for line in range(4):
        program.launch("scale", MS, line=line + 1)
    assert steps_of(program) is None


def test_chunked_uploads_before_one_kernel_are_no_loop(steps_of):
    program = Program()
    for _ in range(100):
        program.upload(MB)
    program.launch("solve", SECOND, line=2)
    assert steps_of(program) is None


@pytest.mark.parametrize("nap", [Program.host, Program.sleep])
def test_a_step_that_waits_for_a_loader_now_and_then_is_host_bound(steps_of, nap, tmp_path):
    script = Script()
    script.sample()
    for step in range(41):
        nap(script, 0 if step % 4 else 100 * MS)
        script.sample()
        script.train()
        script.download(4, stack=script.at(14))
        script.sample()
    steps = steps_of(script)
    assert (steps["count"], steps["verdict"]) == (41, "host-bound")
    assert steps["median_ns"] < 6 * MS and steps["mean_ns"] == pytest.approx(30.6 * MS, rel=0.03)
    assert "(median; mean 30." in analyzer.prose(tmp_path / "trace.pb")


@pytest.mark.parametrize(("host_ns", "verdict"), [(2 * US, "call-bound"), (200 * US, "host-bound")])
def test_a_native_programs_own_work_is_no_dispatch(steps_of, host_ns, verdict):
    program = Program()
    for _ in range(100):
        program.host(host_ns)
        program.launch("tiny", US)
    assert steps_of(program)["verdict"] == verdict


def test_the_slowest_steps_are_named_with_what_they_did(report_of, tmp_path):
    script = Script()
    for step in range(1, 36):
        if step % 10 == 0:
            script.download(4, stack=script.at(50))
            saving = script.python_stack(*script.caller, ("train.py", 61, "save"))
            script.host((200 + step) * MS, saving)
        script.host(MS, script.at(8))
        script.train()
    report = report_of(script)
    assert (report["steps"]["count"], report["steps"]["rounds"]) == (35, 1)
    slowest = report["slowest_steps"]
    assert (slowest["numbers"], slowest["part"]) == ([30, 20, 10], "host_ns")
    assert (slowest["rare_site"]["line"], slowest["host_function"]) == (50, "save")
    screen = analyzer.prose(tmp_path / "trace.pb")
    assert "Slowest: steps 30, 20 and 10, up to 23" in screen
    assert "more in host code (train.py:61 save). Unusual in them:" in screen


def test_a_check_on_progress_leaves_the_iteration_the_step(steps_of):
    program = Program()
    for step in range(1, 501):
        program.launch("relax", 50 * US)
        if step % 10 == 0:
            program.launch("residual", 20 * US, line=2)
            program.download(8, line=3)
    assert steps_of(program)["count"] == 500


def test_a_loop_of_nothing_but_inner_loops(steps_of):
    program = Program()
    for _ in range(30):
        for name, count in (("flux", 3), ("update", 4)):
            for _ in range(count):
                program.launch(name, 99 * US)
    steps = steps_of(program)
    assert (steps["count"], steps["median_ns"]) == (30, 700 * US)


def two_loops():
    program = Program()
    for name, count, line in (("prepare", 300, 1), ("solve", 40, 5)):
        with program.range(name):
            for _ in range(count):
                program.launch(name, MS if line == 1 else 50 * MS, line=line)
                program.download(8, line=line + 1)
    return program


@pytest.mark.parametrize(
    ("options", "count"),
    [((), 40), (("--range", "prepare"), 300), (("--from", "1.31s"), 20), (("--to", "102ms"), 101)],
)
def test_of_two_loops_the_longer_in_the_selected_part_is_taken(steps_of, options, count):
    assert steps_of(two_loops(), *options)["count"] == pytest.approx(count, abs=1)


def test_threads_that_each_run_the_loop(steps_of, tmp_path):
    program, chance = Program(), random.Random(1)
    names = ["predict", "correct", "limit"]
    for thread in range(4):
        program.thread, program.now = thread + 1, program.header.start_ns + thread * 170 * US
        for _ in range(50):
            for line, name in enumerate(names, 1):
                program.host(chance.uniform(290, 310) * US)
                program.call("cudaLaunchKernel", pb.LAUNCH, line=line)
                kernel = dict(operation=pb.LAUNCH, name_id=program.string(name))
                program.queue(("kernels", thread), 10 + thread, 20 * US, **kernel)
    steps = steps_of(program)
    assert steps["count"] == 200 and steps["median_ns"] == pytest.approx(915 * US, rel=0.02)
    assert steps["mean_ns"] == pytest.approx(915 * US / 4, rel=0.05)
    assert "on several threads at once" in analyzer.prose(tmp_path / "trace.pb")


def test_a_step_that_is_spread_over_two_gpus_is_one(steps_of):
    program = Program()
    for _ in range(25):
        for device in (0, 1):
            program.call("cudaLaunchKernel", pb.LAUNCH)
            kernel = dict(operation=pb.LAUNCH, name_id=program.string("half"), device_id=device)
            program.queue(("kernels", device), 10 + device, MS, **kernel)
    assert steps_of(program)["count"] == 25


def test_a_job_has_the_steps_of_its_diagnosed_rank(tmp_path):
    for rank in range(2):
        script = Script(kernel_ns=(1 + rank) * 100 * US)
        script.header.MergeFrom(pb.Header(rank=rank, world_size=2))
        for _ in range(8):
            script.train()
        script.save(tmp_path / f"trace.rank{rank}.pb")
    report = analyzer.data(tmp_path)
    assert (report["job"]["diagnosed_rank"], report["steps"]["count"]) == (1, 8)
    assert report["steps"]["median_ns"] > 11 * MS


def spelled(text):
    """A letter is a kernel; ^ an upload, _ a download, | a wait; and ~ changes the stream."""
    program, stream = Program(), 7
    for letter in text:
        where = dict(line=ord(letter))
        if letter == "~":
            stream ^= 1
        elif letter == "|":
            program.synchronize(**where)
        elif letter in "^_":
            copy = program.upload if letter == "^" else program.download
            copy(MB, memory=pb.PINNED, stream=stream, **where)
        else:
            program.launch(f"kernel_{letter}", 100 * US, stream=stream, **where)
    return program


NESTS = {
    "a time step around a solver": (
        "".join("ab" + "pqr_" * (9 + n % 5) + "c" for n in range(30)),
        30,
    ),
    "a time step around many sweeps": (("ab" + "j" * 200 + "c") * 12, 12),
    "iterations on new inputs": (("^a" + "pqr_" * 20 + "c") * 4, 80),
    "a rebuild now and then": (("stuvw" + "abc" * 20) * 30, 600),
    "a rebuild within the step": (("astuvwbc" + "abc" * 9) * 30, 300),
    "diagnostics now and then": (("ab" * 50 + "stuvw_") * 60, 3000),
    "both, at their own rates": ((("stuvw" + "abc" * 20) * 5 + "e_") * 6, 600),
    "stages of Runge-Kutta": (("fg" * 4 + "u") * 50, 50),
    "layers": (("e" + "nmag" * 12 + "h") * 20, 20),
    "layers after an upload": (("^" + "nmag" * 12 + "h_") * 20, 20),
    "a token of many layers": (("e" + "abcdfgijklmnopqrs" * 12 + "h_") * 20, 20),
    "passes of a reduction": (("k" + "r" * 10 + "_") * 100, 100),
    "substeps of a frame": (("ab" * 4 + "r_") * 100, 100),
    "levels of a search": ("".join("i" + "^x_" * (5 + n % 4) + "c" for n in range(40)), 40),
    "many small solves": (("^a" + "pqr_" * 20 + "c") * 60, 60),
    "a few trials": (("i" + "ab" * 100 + "c_") * 3, 300),
    "key frames": (("^ik_" + "^mpk_" * 11) * 10, 120),
    "a loss that is read every fifth batch": (("^ab" * 5 + "_") * 40, 200),
    "a kernel for inputs of a rare size": (
        "".join("a" + random.Random(n).choice("bbbc") + "d" for n in range(200)),
        200,
    ),
    "chunks of a batch": (("^k_~" * 16 + "|") * 25, 25),
    "batches on two streams": ("^k_~" * 100 + "|", 100),
    "batches in epochs": (("^ab" * 16 + "|") * 5, 80),
}


@pytest.mark.parametrize("name", NESTS)
def test_which_of_two_nested_loops_is_the_step(steps_of, name):
    text, count = NESTS[name]
    assert steps_of(spelled(text))["count"] == count


def test_one_kernel_that_runs_twice_is_no_loop(steps_of):
    assert steps_of(spelled("^aab_")) is None
    assert steps_of(spelled("^aaa_"))["count"] == 3
    assert steps_of(spelled("^ab_" * 2))["count"] == 2


def random_nest(chance, depth):
    if not depth or chance.random() < 0.3:
        return "".join(chance.choices("abcdefgh^_|~", k=chance.randint(1, 3)))
    parts = [random_nest(chance, depth - 1) for _ in range(chance.randint(1, 3))]
    turns = range(chance.choice([1, 2, 3, 7]))
    return "".join(part for _ in turns for part in parts if chance.random() < 0.95)


@pytest.mark.parametrize("seed", range(135, 160))
def test_the_parts_of_any_nest_of_loops_add_up(report_of, seed):
    chance = random.Random(seed)
    body, turns = "k" + random_nest(chance, 3), chance.randint(2, 9)
    program = spelled(body * turns)
    program.synchronize(stack=ABSENT)
    report = report_of(program)
    steps = report["steps"]
    assert steps["count"] % turns == 0
    assert steps["once_ns"] + steps["steady_ns"] + steps["opening_ns"] == report["wall_ns"]
    assert steps["count"] == steps["warm_up_count"] + steps["steady_count"] + steps["rounds"] - 1
    assert 0 <= steps["median_ns"] <= steps["p99_ns"] <= steps["steady_ns"]
    assert sum(steps["classes"].values()) == pytest.approx(steps["mean_ns"], abs=3)


def test_slow_steps_take_nothing_from_what_a_round_adds(tmp_path):
    program = Program()
    for _ in range(3):
        for step in range(200):
            program.host(SECOND if step == 100 else 0)
            program.launch("train", MS)
            program.synchronize(line=2)
        program.upload(10 * MB, line=3)
        program.launch("validate", 19 * MS, line=4)
    assert "Each new round adds 20.0 ms" in analyzer.prose(program.save(tmp_path / "trace.pb"))


def test_a_hadamard_gate_is_no_optimiser(steps_of):
    program = Program()
    for _ in range(3):
        program.launch("hadamard", MS)
        for _ in range(200):
            program.launch("oracle", MS, line=2)
    assert steps_of(program)["count"] == 600


def test_an_optimiser_may_call_back_for_the_forward_pass(steps_of):
    script = Script()
    for _ in range(3):
        script.caller = [script.caller[0], OPTIMISER, ("loop.py", 7, "closure")]
        for _ in range(12):
            script.train()
        script.caller = script.caller[:1]
        script.validate(4)
    steps = steps_of(script)
    assert (steps["count"], steps["rounds"]) == (36, 3)


def test_a_denoising_step_is_the_step_though_it_never_talks_to_the_host(steps_of):
    script = Script()
    for _ in range(4):
        script.upload(256, stack=script.at(29))
        script.forward(30, "encode")
        for _ in range(25):
            script.forward(31)
            script.kernels(script.at(32), "guide", "advance")
        script.forward(33, "decode")
        script.download(MB, stack=script.at(34))
    steps = steps_of(script)
    assert (steps["count"], steps["rounds"]) == (100, 4)


def test_a_slow_step_with_a_larger_input_says_so(report_of, tmp_path):
    program = Program()
    for step in range(1, 401):
        size = 4 if step % 20 == 0 else 1
        program.launch("encode", size * MS, blocks=1000 * size)
    program.synchronize(line=2)
    slowest = report_of(program)["slowest_steps"]
    assert (slowest["count"], slowest["total_excess_ns"]) == (20, 60 * MS)
    screen = analyzer.prose(tmp_path / "trace.pb")
    assert "20 slow steps cost 13% of the loop" in screen
    assert "Step 20 has 3.5x the usual thread blocks." in screen


def test_layers_that_one_compiled_call_scans_over_are_no_steps(steps_of):
    script = Script()
    for _ in range(20):
        script.kernels(script.at(10), "embed")
        for _ in range(12):
            script.call("cuGraphLaunch", pb.GRAPH_LAUNCH, stack=script.at(10))
            for name in ("attention", "gemm"):
                script.queue("kernels", 7, MS, operation=pb.LAUNCH, name_id=script.string(name))
        script.kernels(script.at(10), "head")
    assert steps_of(script)["count"] == 20


def test_frequent_validation_hides_no_slow_warm_up(steps_of):
    script = Script()
    for step in range(1, 21):
        script.host(10 * MS if step == 2 else 0)
        script.train()
        script.download(4, stack=script.at(14))
        script.validate(0 if step % 5 else 10)
    steps = steps_of(script)
    assert (steps["count"], steps["warm_up_count"], steps["rounds"]) == (20, 2, 4)


def test_trials_within_the_first_pass_are_not_the_loop(steps_of):
    script = Script()
    for step in range(10):
        script.forward(trials=0 if step else 2000)
    steps = steps_of(script)
    assert (steps["count"], steps["warm_up_count"]) == (10, 1)


def test_an_autotuner_is_not_the_loop(steps_of):
    script = Script()
    tuner = ("/lib/site-packages/triton/runtime/autotuner.py", 160, "Autotuner._bench")
    script.kernels(script.at(10, tuner), *["clear_cache", "matmul"] * 1000)
    script.kernels(script.at(10), *["matmul"] * 30)
    assert steps_of(script)["count"] == 30
