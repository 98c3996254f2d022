"""Which functions the GPU's idle time is charged to, in simulated programs with known answers."""

import random
import re

import pytest

from support import analyzer, standin
from support.paths import TRACES
from support.simulate import MB, MS, SECOND, SITE_PACKAGES, US, Program
from support.tracefile import pb

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
STANDARD = "/usr/lib/python3.12/"


def functions_of(program, tmp_path, *options):
    """By name, each with its `share` of the host time."""
    report = analyzer.data(program.save(tmp_path / "trace.pb"), *options)
    times = [function["idle_ns"] for function in report["host_functions"]]
    assert times == sorted(times, reverse=True)
    assert sum(times) <= report["parts"]["host_ns"] + len(times)
    return {
        function["function"]: function
        | dict(share=function["idle_ns"] / report["parts"]["host_ns"])
        for function in report["host_functions"]
    }


def shares_of(program, tmp_path, *options):
    functions = functions_of(program, tmp_path, *options)
    return {name: f["share"] for name, f in functions.items() if f["share"] > 0.02}


def within_5_points(**shares):
    return pytest.approx(shares, abs=0.05)


def test_a_trace_without_samples_has_no_functions(tmp_path):
    program = Program()
    program.host(SECOND)
    program.launch("scale", MS)
    assert functions_of(program, tmp_path) == {}


def test_time_that_the_gpu_hides_is_not_charged(tmp_path):
    program = Program()
    for _ in range(20):
        program.host(30 * MS, program.c_stack(("main", 5), ("parse", 40)))
        program.launch("scale", 100 * MS, line=6)
        program.host(90 * MS, program.c_stack(("main", 7), ("hidden", 50)))
        program.host(20 * MS, program.c_stack(("main", 8), ("half_hidden", 60)))
    program.synchronize(line=9)
    assert shares_of(program, tmp_path) == within_5_points(parse=0.75, half_hidden=0.25)
    parse = functions_of(program, tmp_path)["parse"]
    assert (parse["file"], parse["line"], parse["kind"]) == ("src/app.c", 40, "code")


def test_gaps_far_shorter_than_the_looks_are_shared_out_without_bias(tmp_path):
    program = Program()
    for turn in range(12000):
        program.host(60 * US, program.c_stack(("main", 5), ("pack", 40)))
        program.host(20 * US, program.c_stack(("main", 6), ("check", 50)))
        program.launch("scale", 400 * US + turn % 7 * US, line=7)
        program.host(350 * US, program.c_stack(("main", 8), ("hidden", 60)))
        program.synchronize(line=9)
    assert shares_of(program, tmp_path) == within_5_points(pack=0.75, check=0.25)


def test_a_function_has_its_costliest_line_and_what_it_was_in(tmp_path):
    program = Program()
    app = [
        ("/home/user/app", (name, "src/app.c", line)) for name, line in [("main", 5), ("load", 20)]
    ]
    copying = program.stack(*app, (LIBC, ("__memmove_avx_unaligned_erms", None, -1)))
    reading = program.stack(*app, (LIBC, ("_IO_fread", None, -1)), (LIBC, ("read", None, -1)))
    program.host(200 * MS, copying)
    program.host(400 * MS, reading, activity=pb.WAITS_FOR_FILE)
    program.host(400 * MS, program.c_stack(("main", 5), ("load", 21)))
    program.launch("scale", MS)
    load = functions_of(program, tmp_path)["load"]
    assert (load["line"], load["share"]) == (20, pytest.approx(1, abs=0.01))
    assert {(p["line"], p["within"], p["activity"]): p["idle_ns"] for p in load["parts"]} == (
        pytest.approx(
            {
                (20, "memmove (libc)", "running"): 200 * MS,
                (20, "fread (libc)", "file"): 400 * MS,
                (21, None, "running"): 400 * MS,
            },
            abs=8 * MS,
        )
    )
    screen = analyzer.prose(tmp_path / "trace.pb")
    assert "mostly app.c:20 load" in screen and "mostly before" not in screen
    assert re.search(r"6\d% fread \(libc\), 3\d% memmove \(libc\); 6\d% waits for a file", screen)


def script():
    return Program(command=("python", "train.py"))


def importing(file):
    return [
        ("<frozen importlib._bootstrap>", 1360, "_find_and_load"),
        ("<frozen importlib._bootstrap_external>", 995, "_LoaderBasics.exec_module"),
        (file, 1, "<module>"),
    ]


TOP = ("/app/train.py", 1, "<module>")
TORCH = SITE_PACKAGES + "torch/"
DYNAMO = (TORCH + "_dynamo/convert_frame.py", 9, "CatchErrorsWrapper.__call__")
TRACER = (SITE_PACKAGES + "jax/_src/interpreters/partial_eval.py", 9, "trace_to_jaxpr_dynamic")
NAMES = {
    "import torch": [*importing(TORCH + "__init__.py"), *importing(SITE_PACKAGES + "numpy/a.py")],
    "import json": importing(STANDARD + "json/__init__.py"),
    "imports": importing("")[:1],
    "compilation (torch.compile)": [DYNAMO, *importing(SITE_PACKAGES + "triton/__init__.py")],
    "compilation (JAX tracing)": [TRACER, ("/app/train.py", 30, "loss")],
    "compilation (XLA)": [(SITE_PACKAGES + "jax/_src/compiler.py", 9, "backend_compile")],
    "compilation (Triton)": [(SITE_PACKAGES + "triton/compiler/compiler.py", 9, "compile")],
    "compilation (Numba)": [(SITE_PACKAGES + "numba/core/dispatcher.py", 9, "Dispatcher.compile")],
    "compilation (NVRTC)": [(SITE_PACKAGES + "nvidia/lib/libnvrtc.so.13", None)],
    "compilation (cuDNN autotuning)": [
        (TORCH + "lib/libtorch_cuda.so", "at::native::(anonymous namespace)::get_plans_from_find()")
    ],
}


@pytest.mark.parametrize("name", NAMES)
def test_imports_and_compilation_are_named_with_the_line_that_caused_them(tmp_path, name):
    program = script()
    program.host(SECOND, program.python_stack(TOP, *NAMES[name]))
    program.launch("scale", MS)
    (function,) = functions_of(program, tmp_path).values()
    kind = "import" if name.startswith("import") else "compilation"
    assert [function[key] for key in ("function", "kind", "file", "line")] == [name, kind, *TOP[:2]]


def test_pythons_own_exit_is_named(tmp_path):
    program, python = script(), "/usr/bin/python3.12"
    program.launch("scale", US)
    names = ("Py_RunMain", "Py_FinalizeEx", "gc_collect_main")
    program.host(SECOND, program.stack(*[(python, (name, None, -1)) for name in names]))
    assert functions_of(program, tmp_path)["Python's exit"]["kind"] == "interpreter"


@pytest.mark.parametrize(
    "name",
    ["load.<locals>.<listcomp>", "load.<locals>.<genexpr>.<locals>.<dictcomp>", "<listcomp>"],
)
def test_a_comprehension_is_part_of_its_function(tmp_path, name):
    program, load = script(), ("/app/train.py", 5, "load")
    inside = program.python_stack(TOP, load, (*load[:2], name))
    program.host(SECOND, inside)
    program.launch("scale", US, stack=inside)
    assert shares_of(program, tmp_path) == within_5_points(load=1)
    assert "<" not in analyzer.text(tmp_path / "trace.pb").replace("<1%", "")


def test_what_a_path_file_imports_is_part_of_pythons_start(tmp_path):
    program, site = script(), ("<frozen site>", 201, "addpackage")
    program.host(SECOND, program.python_stack(site, *importing(SITE_PACKAGES + "hook.py")))
    program.launch("scale", US)
    assert shares_of(program, tmp_path) == {"Python's start": pytest.approx(1, abs=0.01)}


def withins_of(program, tmp_path):
    (function,) = functions_of(program, tmp_path).values()
    return {part["within"]: part["idle_ns"] / function["idle_ns"] for part in function["parts"]}


def test_a_line_that_runs_a_whole_library_is_divided_by_its_large_public_functions(tmp_path):
    def package(*names):
        return [(SITE_PACKAGES + "trainer/a.py", 1, name) for name in names]

    program, fit = script(), package("Trainer.fit", "Trainer._run", "guard.<locals>.wrapper")
    program.host(80 * MS, program.python_stack(TOP, *fit))
    for number in range(10):
        attention = package("Block.forward", "Block.forward", "Attention.forward", f"op{number}")
        program.host(40 * MS, program.python_stack(TOP, *fit, *attention))
        loading = package("Data.__getitem__", "Data._read", f"decode{number}")
        program.host(32 * MS, program.python_stack(TOP, *fit, *loading))
    program.launch("scale", US)
    assert withins_of(program, tmp_path) == pytest.approx(
        {
            "Attention.forward (trainer)": 0.5,
            "Data.__getitem__ (trainer)": 0.4,
            "Trainer.fit (trainer)": 0.1,
        },
        abs=0.02,
    )


def test_the_part_of_a_package_that_is_imported_late_is_named(tmp_path):
    program = script()
    program.host(SECOND, program.python_stack(TOP, *importing(TORCH + "_dynamo/__init__.py")))
    program.launch("scale", US)
    assert withins_of(program, tmp_path) == {"torch._dynamo": 1}


def test_two_lines_that_import_from_one_package_are_two_rows(tmp_path):
    program = script()
    for line in (7, 35):
        program.host(SECOND, program.python_stack((TOP[0], line, TOP[2]), *NAMES["import torch"]))
    program.launch("scale", US)
    screen = analyzer.prose(program.save(tmp_path / "trace.pb"), "--top", 5)
    assert all(
        re.search(rf"train.py:{line} import torch (1.00 s|99. ms)", screen) for line in (7, 35)
    )


def test_a_librarys_thread_is_named_by_its_task(tmp_path):
    program, xla = script(), SITE_PACKAGES + "jaxlib/xla.so"
    names = (
        "tsl::PThread::ThreadFn(void*)",
        "std::_Function_handler::invoke()",
        "xla::Pack(int)",
        "copy",
    )
    start = [(LIBC, None), ("/usr/lib/libstdc++.so.6", None)]
    program.host(SECOND, program.python_stack(native=start + [(xla, name) for name in names]))
    program.launch("scale", US)
    assert list(functions_of(program, tmp_path)) == ["(inside xla.so)"]
    assert withins_of(program, tmp_path) == {"xla::Pack (jaxlib)": 1}


def test_generated_code_is_not_named_by_its_hash(tmp_path):
    program, file = script(), f"/cache/la/c{'a' * 51}.py"
    program.host(SECOND, program.python_stack(TOP, (file, 9, "Runner.call")))
    program.launch("scale", US)
    assert withins_of(program, tmp_path) == {"Runner.call (torch.compile)": 1}


NATIVE_NAMES = {
    "randn (numpy)": ["__Pyx_CyFunction_Call", "__pyx_pw_5numpy_6random_11RandomState_41randn"],
    "solve (numpy)": ["pybind11::cpp_function::dispatcher(_object*)", "solve(int)"],
    "std::ostream::operator<< (numpy)": ["std::ostream::operator<<(double)"],
    "operator new (numpy)": ["operator new(unsigned long)"],
    "Less::operator() (numpy)": ["bool Less::operator()(int, int) const"],
    "run (numpy)": ["run()::{lambda(int)#1}::operator()(int) const"],
}


@pytest.mark.parametrize("name", NATIVE_NAMES)
def test_a_native_function_reads_as_its_user_knows_it(tmp_path, name):
    program = script()
    native = [(SITE_PACKAGES + "numpy/core.so", function) for function in NATIVE_NAMES[name]]
    program.host(SECOND, program.python_stack(TOP, native=native))
    program.launch("scale", US)
    assert withins_of(program, tmp_path) == {name: 1}


def test_the_users_own_module_is_code_while_it_is_imported(tmp_path):
    program = script()
    model = [TOP, *importing("/app/model.py")]
    program.host(SECOND, program.python_stack(*model, ("/app/model.py", 8, "make_table")))
    program.host(SECOND, program.python_stack(*model, *importing(TORCH + "__init__.py")))
    program.launch("scale", MS)
    functions = functions_of(program, tmp_path)
    assert {name: (f["file"], f["kind"]) for name, f in functions.items()} == {
        "make_table": ("/app/model.py", "code"),
        "import torch": ("/app/model.py", "import"),
    }


def test_the_loop_and_what_happens_once_are_shown_apart(tmp_path):
    program = script()
    program.host(9 * SECOND, program.python_stack(TOP, *NAMES["import torch"]))
    train = ("/app/train.py", 27, "train")
    decoding = program.python_stack(
        TOP,
        train,
        (TORCH + "utils/data/dataloader.py", 700, "_BaseDataLoaderIter.__next__"),
        ("/app/train.py", 13, "Images.__getitem__"),
        (SITE_PACKAGES + "PIL/Image.py", 900, "Image.convert"),
        (SITE_PACKAGES + "PIL/ImageFile.py", 300, "ImageFile.load"),
        native=[(SITE_PACKAGES + "pillow.libs/libjpeg.so.62", "decode_mcu")],
    )
    for _ in range(40):
        program.host(100 * MS, decoding)
        program.upload(MB, stack=program.python_stack(TOP, train))
        program.launch("scale", 10 * MS, stack=program.python_stack(TOP, train))
        program.synchronize()
    functions = functions_of(program, tmp_path)
    assert functions["import torch"]["in_steps_ns"] == 0
    assert functions["Images.__getitem__"]["in_steps_ns"] == pytest.approx(4 * SECOND, rel=0.1)
    screen = analyzer.prose(tmp_path / "trace.pb", "--top", 5)
    assert re.search(r"train.py:13 Images.__getitem__ 100 ms 100% ImageFile.load \(PIL\)", screen)
    assert re.search(r"train.py:1 import torch 9.00 s", screen)
    assert "happens only once: imports 9.00 s." in screen


def waiting_program(meanwhile, **wait):
    """Thread 1 waits 80 ms before each launch. `meanwhile` says what the others do."""
    program = Program()
    for _ in range(20):
        waiting = program.c_stack(("main", 5), ("next_batch", 30))
        program.host(80 * MS, waiting, **dict(activity=pb.WAITS_FOR_LOCK) | wait)
        meanwhile(program)
        program.launch("scale", 40 * MS)
        program.synchronize()
    return program


def worker(program, thread=2, root="worker"):
    program.beside(
        thread, 60 * MS, program.c_stack((root, 50), ("decode", 60)), until=program.now - 20 * MS
    )
    program.beside(thread, 20 * MS, program.c_stack((root, 51), ("resize", 70)))
    idle = program.c_stack((root, 52))
    program.beside(thread, 40 * MS, idle, activity=pb.WAITS_FOR_LOCK, until=program.now + 40 * MS)


def bystander(program, thread=3):
    stack = program.c_stack((f"monitor{thread}", 90))
    program.beside(thread, 120 * MS, stack, until=program.now + 40 * MS)


FOLLOWED = within_5_points(decode=0.75, resize=0.25)
WAITS = {
    "named by the recorder": ([worker, lambda p: worker(p, 4, "other")], dict(awaited=2), FOLLOWED),
    "the one that stopped": ([worker, bystander], {}, FOLLOWED),
    "a pool": ([worker, lambda p: worker(p, 4)], {}, FOLLOWED),
    "a producer that goes on": ([bystander], {}, within_5_points(monitor3=1)),
    "two that go on": ([bystander, lambda p: bystander(p, 4)], {}, within_5_points(next_batch=1)),
    "two that stopped": (
        [worker, lambda p: worker(p, 4, "other")],
        {},
        within_5_points(next_batch=1),
    ),
    "a timeout": ([bystander], dict(awaited=1), within_5_points(next_batch=1)),
    "no lock": ([worker], dict(activity=pb.WAITS_FOR_SOCKET), within_5_points(next_batch=1)),
}


@pytest.mark.parametrize("case", WAITS)
def test_a_wait_is_followed_where_the_samples_show_its_thread(tmp_path, case):
    others, wait, shares = WAITS[case]
    program = waiting_program(lambda program: [other(program) for other in others], **wait)
    assert shares_of(program, tmp_path) == shares


def test_the_function_that_waits_is_named_beside_the_one_that_it_waits_for(tmp_path):
    decode = functions_of(waiting_program(worker), tmp_path)["decode"]
    assert decode["parts"][0]["waiter"] == "next_batch"
    assert "on a thread that next_batch waits for" in analyzer.prose(tmp_path / "trace.pb")


def test_a_librarys_worker_that_has_nothing_to_do_waits_for_the_program(tmp_path):
    program = script()
    idle = program.python_stack(native=[(TORCH + "lib/libtorch_cpu.so", "pop")])
    for _ in range(20):
        program.host(80 * MS, idle, activity=pb.WAITS_FOR_LOCK)
        program.beside(2, 120 * MS, program.python_stack(TOP), until=program.now + 40 * MS)
        program.beside(3, 8 * MS, idle)
        program.beside(3, 112 * MS, idle, activity=pb.WAITS_FOR_LOCK, until=program.now + 112 * MS)
        program.launch("scale", 40 * MS)
        program.synchronize()
    assert shares_of(program, tmp_path) == within_5_points(**{"<module>": 1})


def test_a_worker_waits_for_a_program_that_few_ticks_meet():
    """JAX's threads make the copies, while the script spends a step of 12 ms in np.asarray."""
    report = analyzer.data(TRACES / "savings/development/food_chain-slow.pb")
    top = report["free_host_function"]
    assert (top["function"], top["line"]) == ("simulate", 68)


def test_the_holder_of_the_gil_is_named(tmp_path):
    program = waiting_program(bystander, activity=pb.WAITS_FOR_GIL, awaited=3)
    assert functions_of(program, tmp_path)["monitor3"]["parts"][0]["awaited_through"] == "gil"
    assert "holds the GIL" in analyzer.text(tmp_path / "trace.pb")


def thread_of(package, function):
    return [(STANDARD + "threading.py", 9, "Thread.run"), (SITE_PACKAGES + package, 5, function)]


BYSTANDERS = {
    "a package's monitor": (thread_of("wandb/system.py", "poll"), pb.SLEEPS),
    "the user's monitor": ([("/app/train.py", 90, "monitor")], pb.SLEEPS),
    "a progress bar": (thread_of("rich/live.py", "refresh"), pb.WAITS_FOR_LOCK),
    "the user's heartbeat": ([("/app/train.py", 90, "beat")], pb.WAITS_FOR_LOCK),
}


@pytest.mark.parametrize("case", BYSTANDERS)
def test_a_wait_for_a_loaders_thread_is_not_blamed_on_an_idle_one(tmp_path, case):
    program, (frames, activity) = script(), BYSTANDERS[case]
    pinning = program.python_stack(*thread_of("torch/pin_memory.py", "_pin_memory_loop"))
    idle = program.python_stack(*frames)
    for _ in range(20):
        waiting = program.python_stack(TOP, ("/app/train.py", 20, "train"))
        program.host(200 * MS, waiting, activity=pb.WAITS_FOR_LOCK)
        now = program.now
        program.beside(2, 192 * MS, pinning, activity=pb.WAITS_FOR_SOCKET, until=now - 8 * MS)
        program.beside(2, 8 * MS, pinning)
        program.beside(2, 40 * MS, pinning, activity=pb.WAITS_FOR_SOCKET, until=now + 40 * MS)
        program.beside(3, 196 * MS, idle, activity=activity, until=now - 4 * MS)
        program.beside(3, 4 * MS, idle)
        program.beside(3, 40 * MS, idle, activity=activity, until=now + 40 * MS)
        program.launch("scale", 40 * MS)
        program.synchronize()
    assert shares_of(program, tmp_path)["train"] > 0.95


def test_a_librarys_thread_is_named_if_it_holds_the_gil(tmp_path):
    program = script()
    program.host(SECOND, program.python_stack(TOP), activity=pb.WAITS_FOR_GIL, awaited=2)
    program.beside(2, SECOND, program.python_stack(*thread_of("rich/live.py", "refresh")))
    program.launch("scale", US)
    assert shares_of(program, tmp_path) == within_5_points(refresh=1)


def test_threads_that_wait_for_each_other_end_the_search(tmp_path):
    def in_a_ring(program):
        for thread, awaited in [(2, 3), (3, 4), (4, 2)]:
            stack = program.c_stack(("stuck", 9))
            program.beside(thread, 80 * MS, stack, activity=pb.WAITS_FOR_LOCK, awaited=awaited)

    assert shares_of(waiting_program(in_a_ring, awaited=2), tmp_path) == within_5_points(
        next_batch=1
    )


def test_a_thread_that_only_polls_is_not_the_one_that_feeds_the_gpu(tmp_path):
    program = Program()
    for _ in range(20):
        start = program.now
        for _ in range(5):
            program.thread = 2
            program.host(10 * MS, program.c_stack(("watchdog", 80)), activity=pb.SLEEPS)
            program.call("cudaEventQuery", pb.QUERY, line=81)
        program.thread = 1
        program.beside(1, program.now - start, program.c_stack(("main", 5), ("parse", 40)))
        program.launch("scale", US)
    assert shares_of(program, tmp_path) == within_5_points(parse=1)


def test_the_main_thread_stands_in_before_the_feeding_thread_starts(tmp_path):
    program = Program()
    program.thread = program.header.pid
    program.host(SECOND, program.c_stack(("main", 5), ("load", 20)))
    program.thread = 2
    program.host(SECOND, program.c_stack(("serve", 50)))
    program.launch("scale", US)
    assert shares_of(program, tmp_path) == within_5_points(load=0.5, serve=0.5)


def test_time_that_no_sample_covers_is_not_given_to_those_beside_it(tmp_path):
    program = Program()
    program.sleep(3 * SECOND)
    program.host(SECOND, program.c_stack(("main", 5), ("load", 20)))
    program.launch("scale", US)
    assert shares_of(program, tmp_path) == within_5_points(load=0.25)
    assert "(not sampled) 3.00 s 75% mostly waits before the GPU" in analyzer.prose(
        tmp_path / "trace.pb"
    )


def test_an_unseen_wait_inside_one_import_is_that_imports(tmp_path):
    program = script()
    for package in ("torch", "torch", "json"):
        program.host(100 * MS, program.python_stack(TOP, *NAMES["import " + package]))
        program.sleep(SECOND)
    program.launch("scale", US)
    rows = [row for row in program.host_samples() if "stack_id" in row]
    program.host_samples = lambda: rows
    functions = functions_of(program, tmp_path)
    assert {name: f["idle_ns"] for name, f in functions.items()} == pytest.approx(
        {"import torch": 1200 * MS, "import json": 100 * MS}, abs=10 * MS
    )


def test_filters_apply_to_the_samples(tmp_path):
    program = Program()
    for _ in range(3):
        program.host(SECOND, program.c_stack(("main", 5), ("outside", 20)))
        program.launch("scale", US, line=6)
        with program.range("part"):
            program.host(SECOND, program.c_stack(("main", 7), ("inside", 30)))
            program.launch("scale", US, line=8)
    assert shares_of(program, tmp_path, "--range", "part") == within_5_points(inside=1)
    window = ["--from", "2.75s", "--to", "3.75s"]
    assert shares_of(program, tmp_path, *window) == within_5_points(outside=0.25, inside=0.75)
    program.phase(pb.PAUSED, 5 * SECOND)
    program.beside(1, 5 * SECOND, program.c_stack(("main", 9), ("unrecorded", 40)))
    program.host(2 * SECOND, program.c_stack(("main", 10), ("last", 50)))
    shares = within_5_points(outside=0.375, inside=0.375, last=0.25)
    assert shares_of(program, tmp_path) == shares


def test_more_samples_than_are_held_are_thinned_without_bias(tmp_path):
    """The waits have few, long rows, and the hidden function most of the short ones."""
    program = Program()
    program.look_ns = 100 * US
    for _ in range(3000):
        program.host(3 * MS, program.c_stack(("main", 5), ("parse", 40)))
        program.host(MS, program.c_stack(("main", 6), ("read", 50)), activity=pb.WAITS_FOR_FILE)
        program.launch("scale", 17 * MS)
        program.host(16 * MS, program.c_stack(("main", 8), ("hidden", 60)))
        program.synchronize()
    functions = functions_of(program, tmp_path)
    assert {name: functions[name]["share"] for name in ("parse", "read")} == within_5_points(
        parse=0.75, read=0.25
    )
    assert functions["parse"]["samples"] < 3000 * 30 / 2


def test_rows_that_make_no_sense_are_dropped(tmp_path):
    program = Program()
    program.host(SECOND, program.c_stack(("main", 5), ("load", 20)))
    program.launch("scale", US)
    rows = program.host_samples()
    odd = [
        dict(duration_ns=-5),
        dict(start_ns=2**63 - 9),
        dict(duration_ns=2**62),
        dict(thread_id=-1),
    ]
    rows[9:9] = [rows[9] | columns for columns in odd] + [rows[2]]
    rows[20] |= dict(activity=77, look_count=2**40, awaited_thread_id=999)
    rows[21] |= dict(stack_id=12345)
    program.host_samples = lambda: rows
    assert shares_of(program, tmp_path) == pytest.approx(dict(load=1), abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_no_weight_or_instant_makes_functions_exceed_the_idle_time(tmp_path, seed):
    program, chance = waiting_program(worker), random.Random(seed)
    rows = program.host_samples()
    values = [-(2**63), -1, 0, 1, 2, 3 * MS, SECOND, 2**50, 2**63 - 1]
    for row in chance.sample(rows, len(rows) // 3):
        columns = "look_count weight_ns before_looks_ns after_looks_ns is_watched awaited_thread_id"
        row |= {column: chance.choice(values) for column in columns.split()}
    program.host_samples = lambda: rows
    functions = functions_of(program, tmp_path)
    assert functions and all(function["idle_ns"] >= 0 for function in functions.values())


@standin.needs_recorder
def test_a_recorded_programs_functions_agree_with_their_own_clocks(tmp_path):
    """Its phases are long, so they come out right on a busy machine too."""
    command = ["record", "-o", "t.pb", "--", standin.FOLDER / "timed_program", "phases", "200"]
    output = standin.run_record(tmp_path, *command).stdout
    own_ns = {name: int(ns) for name, ns in re.findall(r"^(\w+) (\d+)$", output, re.M)}
    charged = {
        f["function"]: f["idle_ns"] for f in analyzer.data(tmp_path / "t.pb")["host_functions"]
    }
    assert len(own_ns) == 4
    assert {name: charged[name] for name in own_ns} == pytest.approx(
        own_ns, abs=0.1 * sum(own_ns.values())
    )


def folded(path):
    lines = analyzer.text("export", "--format", "folded", path).splitlines()
    stacks = {
        tuple(line.rsplit(" ", 1)[0].split(";")): int(line.rsplit(" ", 1)[1]) for line in lines
    }
    assert len(stacks) == len(lines)
    return stacks


def test_folded_stacks_add_up_to_the_idle_time_and_the_work(tmp_path):
    path = waiting_program(worker).save(tmp_path / "trace.pb")
    stacks, host_ns = folded(path), analyzer.data(path)["parts"]["host_ns"]
    idle_ns = sum(ns for stack, ns in stacks.items() if stack[0] == "[GPU idle]")
    assert idle_ns == pytest.approx(host_ns, abs=len(stacks))
    assert stacks["[GPU busy]", "main (app.c:1)", "[scale]"] == 20 * 40 * MS
    waiter = ("[GPU idle]", "main (app.c:5)", "next_batch (app.c:30)", "[waits for a lock]")
    decoding = stacks[*waiter, "worker (app.c:50)", "decode (app.c:60)"]
    assert decoding == pytest.approx(0.75 * host_ns, rel=0.07)


def test_folded_names_stay_text(tmp_path):
    program = script()
    program.host(SECOND, program.python_stack(("/app/a;b.py", 3, "f;g\nh 12")))
    program.launch("scale", US, stack=-1)
    assert ("[GPU idle]", r"f\x3bg\x0ah 12 (a\x3bb.py:3)") in folded(
        program.save(tmp_path / "t.pb")
    )


def test_folded_stacks_without_samples_have_the_next_call(tmp_path):
    program = Program()
    program.host(SECOND)
    program.launch("scale", US, line=7)
    stacks = folded(program.save(tmp_path / "t.pb"))
    assert stacks["[GPU idle]", "[not sampled]", "[before app.c:7 main]"] == SECOND
