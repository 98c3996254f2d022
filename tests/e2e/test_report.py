"""The report's figures and its screen, on made-up traces whose answers are known."""

import pytest

from support import analyzer
from support.paths import ROOT
from support.simulate import MB, MS, US, Program
from support.tracefile import ABSENT, packet, pb

KERNEL = "_Z5scaleIfEvPT_i"
DEMANGLED = "void scale<float>(float*, int)"


def report_of(program, tmp_path, **options):
    report = analyzer.data(program.save(tmp_path / "trace.pb", **options))
    assert sum(report["classes"].values()) == sum(report["parts"].values()) == report["wall_ns"]
    return report


def ordinary():
    program = Program()
    program.start_up(200 * MS)
    program.host(50 * MS)
    program.upload(800 * MB, line=10)
    program.launch(KERNEL, 500 * MS, line=11)
    program.download(4, line=12)
    return program


def test_classes_and_totals(tmp_path):
    program = ordinary()
    report = report_of(program, tmp_path)
    assert (report["schema"], report["complete"], report["verdict"]) == (1, True, "compute-bound")
    assert report["wall_ns"] == program.wall_ns
    assert report["classes"] == {
        "data_constant_ns": pytest.approx(200 * MS, abs=100 * US),
        "data_linear_ns": pytest.approx(80 * MS, abs=100 * US),
        "computation_ns": 500 * MS,
        "host_ns": 50 * MS,
    }
    expected = dict(kernels=1, kernel_ns=500 * MS, copies=2, copy_bytes=800 * MB + 4)
    assert report["totals"].items() >= (expected | dict(copy_ns=80 * MS + 4 * US)).items()


def test_a_blocking_copy_behind_a_kernel_is_charged_to_the_kernel(tmp_path):
    download = report_of(ordinary(), tmp_path)["copies"][1]
    assert download["site"] == "app.c:12 main"
    assert download["call_ns"] > 499 * MS < download["blocked_by_kernels_ns"]
    assert download["exposed_ns"] + download["call_exposed_ns"] < 20 * US


def test_kernels_are_ranked_by_device_time_not_by_slow_launches(tmp_path):
    program = Program()
    program.launch("brief", 20 * US, line=1)
    program.block_until(program.now + 50 * MS)
    program.launch("long", MS, line=2)
    program.synchronize()
    report = report_of(program, tmp_path)
    assert [kernel["name"] for kernel in report["kernels"]] == ["long", "brief"]
    assert report["sites"][0]["name"] == "brief"


def test_context_creation_inside_a_first_call_is_data_constant(tmp_path):
    program = Program()
    program.phases.append(dict(kind=pb.CONTEXT_START, start_ns=program.now, duration_ns=150 * MS))
    program.allocate(8000 * MB, ns=151 * MS)
    program.launch(KERNEL, MS)
    program.synchronize()
    report = report_of(program, tmp_path)
    assert report["parts"]["start_up_ns"] == 150 * MS
    assert report["classes"]["data_linear_ns"] <= MS
    assert report["verdict"] == "start-up-bound"


def test_copy_sites_have_bytes_rate_and_memory_kind(tmp_path):
    program = Program()
    for _ in range(3):
        program.upload(100 * MB, line=5)
        program.download(100 * MB, memory=pb.PINNED, line=6)
    upload, download = report_of(program, tmp_path)["copies"]
    assert (upload["count"], upload["bytes"], upload["memory"]) == (3, 300 * MB, "pageable")
    assert (download["direction"], download["memory"]) == ("download", "pinned")
    assert upload["bytes_per_second"] == pytest.approx(10e9, rel=0.01)
    assert download["bytes_per_second"] == pytest.approx(50e9, rel=0.01)


def test_overlapped_work_is_total_but_not_exposed(tmp_path):
    program = Program()
    program.launch(KERNEL, 100 * MS, stream=1)
    program.upload(2500 * MB, memory=pb.PINNED, stream=2)
    program.host(30 * MS)
    program.synchronize()
    report = report_of(program, tmp_path)
    assert report["copies"][0]["total_ns"] > 50 * MS
    assert report["copies"][0]["exposed_ns"] == report["classes"]["host_ns"] == 0


def test_tiny_copies_are_fixed_cost(tmp_path):
    program = Program()
    for _ in range(1000):
        program.download(4)
    report = report_of(program, tmp_path)
    assert report["classes"]["data_constant_ns"] > 0.99 * report["wall_ns"]
    assert report["verdict"] == "transfer-bound"


def test_collectives_are_shown_apart(tmp_path):
    program = Program()
    program.launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 90 * MS)
    program.launch(KERNEL, 10 * MS)
    program.synchronize()
    report = report_of(program, tmp_path)
    assert (report["parts"]["communication_ns"], report["parts"]["kernels_ns"]) == (
        90 * MS,
        10 * MS,
    )
    assert report["verdict"] == "communication-bound"


def test_untimed_work_is_counted_but_left_out_of_rates(tmp_path):
    program = Program()
    program.upload(100 * MB)
    program.upload(100 * MB)
    program.work[0] |= dict(start_ns=ABSENT, duration_ns=ABSENT)
    report = report_of(program, tmp_path)
    assert (report["totals"]["copy_bytes"], report["missing"]["untimed_work"]) == (200 * MB, 1)
    assert report["copies"][0]["bytes_per_second"] == pytest.approx(10e9, rel=0.01)


def test_the_order_of_records_does_not_matter(tmp_path):
    program = ordinary()
    expected = report_of(program, tmp_path)
    program.work.reverse()
    assert report_of(program, tmp_path, rows=1) == expected


APP = "/home/user/app"
DRIVER = ("/usr/lib/libcuda.so.1",)
MAIN = (APP, ("main", "src/app.c", 7))
STACKS = {
    "static runtime and stubs": (
        MAIN,
        (APP, ("run(int)", "k.cu", 40)),
        (
            APP,
            ("cudaLaunchKernel<char>", "/opt/cuda/include/cuda_runtime.h", 216),
            ("__device_stub__Z5scaleIfEvPT_i(float*, int)", "/tmp/x.cudafe1.stub.c", 14),
            (DEMANGLED, "k.cu", 3),
        ),
        (APP, ("cudaLaunchKernel", None, ABSENT)),
        (APP, ("libcudart_static_75850e", None, ABSENT)),
        DRIVER,
    ),
    "inlined Thrust": (
        MAIN,
        (APP, ("sort", "/opt/cuda/include/cccl/thrust/sort.h", 99), ("run(int)", "k.cu", 40)),
        ("/opt/cuda/lib64/libcudart.so.13",),
        DRIVER,
    ),
    "cuBLAS from a plug-in": (
        MAIN,
        ("/home/user/libcustom.so", ("run(int)", "k.cu", 40)),
        ("/opt/cuda/lib64/libcublas.so.13",),
        DRIVER,
    ),
}


@pytest.mark.parametrize("name", STACKS)
def test_a_site_is_the_users_line(tmp_path, name):
    program = Program()
    program.launch(KERNEL, MS, stack=program.stack(*STACKS[name]))
    (kernel,) = report_of(program, tmp_path)["kernels"]
    assert (kernel["site"], kernel["name"]) == ("k.cu:40 run", DEMANGLED)


def test_without_debug_information_there_is_one_hint(tmp_path):
    program = Program()
    for function in ("load", "store"):
        program.upload(MB, stack=program.stack((APP, (function, None, ABSENT)), DRIVER))
    report = report_of(program, tmp_path)
    assert {copy["site"] for copy in report["copies"]} == {"app+0x10 load", "app+0x30 store"}
    assert sum("with -g" in note for note in report["notes"]) == 1


def test_the_screen(tmp_path):
    screen = analyzer.text(ordinary().save(tmp_path / "trace.pb"))
    lines = [" ".join(line.split()) for line in screen.splitlines()]
    assert lines[0] == "app · Simulated GPU, PCIe 5 x16 · trace complete"
    assert lines[2].startswith("Compute-bound: kernels take 60% of 830 ms.")
    assert "scale<float> 1 500 ms app.c:11 main" in lines
    assert "pageable upload 800 MB 10.0 GB/s 1 80.0 ms 80.0 ms app.c:10 main" in lines
    assert "With 10x the data: about 6.50 s" in screen


def test_the_screen_keeps_its_size_and_shows_names_as_text(tmp_path):
    hostile = b"\x1b[2J\xff\xc2\x9b\xe2\x80\xae\n%n" + "漢".encode() * 200
    program = Program(command=[hostile] * 50, name=hostile)
    for line in range(200):
        stack = program.stack((APP, (hostile, hostile, line)))
        program.launch(hostile + b"%d" % line, MS, stack=stack)
        program.upload(10 * MB, stack=stack)
    path = program.save(tmp_path / "trace.pb")
    screen = analyzer.on_a_terminal(path)
    assert all(line.isprintable() for line in (screen + analyzer.text(path)).split("\n"))
    # Only a single word, such as this file's name, may pass the edge.
    too_wide = [line for line in screen.splitlines() if len(line) + line.count("漢") > 100]
    assert all(len(line.split()) == 1 for line in too_wide)
    assert len(screen.splitlines()) <= 60
    assert analyzer.data(path)["device"].startswith(r"\x1b[2J\xff\xc2\x9b\xe2\x80\xae\x0a%n漢")


def test_the_screen_is_ascii_outside_a_utf8_locale(tmp_path):
    screen = analyzer.text(ordinary().save(tmp_path / "trace.pb"), env={"LC_ALL": "C"})
    assert screen.isascii() and "####" in screen


def test_no_gpu_work_is_not_a_clean_bill(tmp_path):
    program = Program()
    program.start_up()
    screen = analyzer.prose(program.save(tmp_path / "trace.pb"))
    assert "No GPU work was recorded" in screen and "Likely causes" in screen


def test_managed_and_mapped_memory_and_failure_are_noted(tmp_path):
    program = ordinary()
    program.allocate(MB, pb.ALLOCATE_MANAGED)
    program.allocate(MB, pb.ALLOCATE_PINNED, flags=pb.MAPPED)
    notes = " ".join(report_of(program, tmp_path, exit_status=3)["notes"])
    for expected in ("migrations not measured", "may hide transfers", "exit status 3"):
        assert expected in notes


def test_several_processes(tmp_path):
    quick = Program()
    quick.upload(MB)
    quick.save(tmp_path / "a.pb")
    slow = ordinary().save(tmp_path / "b.pb")
    report = analyzer.data(tmp_path, slow)
    assert [process["totals"]["copies"] for process in report["processes"]] == [1, 2]
    assert report["totals"]["copies"] == 3
    assert report["wall_ns"] == report["processes"][1]["wall_ns"]
    assert "The slowest of the 2 traces" in analyzer.text(tmp_path)


def test_help_and_version():
    assert analyzer.text("--version").startswith("gpuanalyze 0.")
    listing = analyzer.text("help").split("\nCommands:\n")[1]
    commands = [line.split()[1] for line in listing.splitlines()]
    assert {"report", "record", "sweep", "predict", "explain", "symbolize"} < set(commands)
    for command in commands:
        help_text = analyzer.text(command, "--help")
        assert help_text == analyzer.text("help", command) == analyzer.text(command, "-h")
        assert "Usage:" in help_text and "Example" in help_text
        assert max(map(len, help_text.splitlines())) <= 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Usage:"),
        (("--json",), "name a trace"),
        (("--jsn", "x"), "unknown option --jsn"),
        (("x", "--top"), "--top needs a value"),
        (("sweep", "n=1,2", "-o", "--", "true"), "-o needs a value"),
        (("sweep", "n=1,2", "./app", "--size", "{n}"), "put the command after --"),
        (("--json=yes", "x"), "--json takes no value"),
        (("--", "--json"), "--json: No such file"),
        (("help", "predcit"), "did you mean predict?"),
        (("help", "frobnicate"), "there is no command frobnicate"),
        (("--top", "-1", "x"), "whole number"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in analyzer.refusal(*arguments)


def service(pause):
    program = Program()
    program.sample()
    for _ in range(10):
        pause(program, 900 * MS)
        program.sample()
        program.host(10 * MS)
        program.launch(KERNEL, 50 * MS)
        program.synchronize()
        program.sample()
    return program


def test_a_sleeping_service_is_idle_and_a_busy_one_host_bound(tmp_path):
    report = report_of(service(Program.sleep), tmp_path)
    assert report["verdict"] == "idle"
    assert report["host"] == dict(running_ns=100 * MS, sleeping_ns=9000 * MS, unsampled_ns=0)
    screen = analyzer.prose(tmp_path / "trace.pb")
    assert "while the host sleeps" in screen and "running 10.0 ms, sleeping 900 ms" in screen
    screen = analyzer.prose(tmp_path / "trace.pb", "--to", "1s")
    assert "The rest is compute-bound" in screen and "running 10.0 ms, sleeping 940 ms" in screen
    report = report_of(service(Program.host), tmp_path)
    assert (report["verdict"], report["host"]["sleeping_ns"]) == ("host-bound", 0)


def test_without_samples_nothing_is_said_of_sleep(tmp_path):
    report = report_of(ordinary(), tmp_path)
    assert report["host"] == dict(running_ns=None, sleeping_ns=None, unsampled_ns=50 * MS)
    assert "sleeping" not in analyzer.text(tmp_path / "trace.pb")


def test_a_spinning_wait_does_not_pass_for_running_host_code(tmp_path):
    program = Program()
    program.sample()
    program.sleep(12 * MS)
    program.launch(KERNEL, 8 * MS)
    program.synchronize()
    program.sample()
    assert report_of(program, tmp_path)["host"]["sleeping_ns"] == 12 * MS


def test_a_blocking_wait_does_not_pass_for_sleeping_host_code(tmp_path):
    program = Program()
    program.sample()
    program.host(15 * MS)
    program.launch(KERNEL, 100 * MS)
    cpu_ns = program.wall_ns
    times = [program.now + ms * MS for ms in range(5, 100, 20)]
    program.samples += [dict(time_ns=time_ns, cpu_ns=cpu_ns) for time_ns in times]
    program.synchronize()
    assert report_of(program, tmp_path)["host"]["running_ns"] == 15 * MS


def killed(tmp_path, program, *packets):
    (tmp_path / "trace.pb").write_bytes(b"".join([*program.packets()[:-1], *packets]))
    return tmp_path / "trace.pb"


def test_launches_that_never_finished_are_listed_with_their_lines(tmp_path):
    program = Program()
    program.sample()
    program.launch(KERNEL, MS, line=3)
    program.synchronize()
    for line in [8] + [9] * 500:
        program.call("cudaLaunchKernel", pb.LAUNCH, line=line)
    program.call("cudaLaunchKernel", pb.LAUNCH, line=10, flags=pb.FAILED)
    program.host(2000 * MS)
    program.sample()
    report = analyzer.data(killed(tmp_path, program))
    assert [(row["line"], row["calls"]) for row in report["unfinished"]] == [(8, 1), (9, 500)]
    assert report["verdict"] == "unfinished"
    assert "cudaLaunchKernel 500 2.00 s app.c:9 main" in analyzer.prose(tmp_path / "trace.pb")


def test_work_that_was_lost_earlier_is_not_unfinished(tmp_path):
    program = Program()
    program.call("cudaLaunchKernel", pb.LAUNCH, line=2)
    program.launch(KERNEL, MS, line=3)
    program.call("cudaLaunchKernel", pb.LAUNCH, line=4)
    path = killed(tmp_path, program, packet(losses=pb.Losses(device_work=1)))
    assert [row["line"] for row in analyzer.data(path)["unfinished"]] == [4]


def test_an_unknown_interpreter_a_cpu_device_and_the_size_limit_are_noted(tmp_path):
    program = Program(is_cpu=True)
    program.header.unknown_interpreter = b"Python 3.99"
    program.launch(KERNEL, MS)
    screen = analyzer.prose(killed(tmp_path, program, packet(losses=pb.Losses(size_limit=True))))
    for expected in ("(a CPU)", "is a CPU, not a GPU", "(Python 3.99)", "reached GPUPROF_MAX_SIZE"):
        assert expected in screen
    assert "was killed" not in screen


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def test_the_manual_names_every_key(tmp_path):
    program = service(Program.host)
    program.header.MergeFrom(pb.Header(rank=1, world_size=2))
    with program.range("last"):
        program.upload(MB)
        program.call("cudaLaunchKernel", pb.LAUNCH)
    keys = keys_of(analyzer.data(killed(tmp_path, program), "--range", "last"))
    assert {"missing_ranks", "first_before_end_ns", "other_work_ns", "open_ns"} <= keys
    pages = ("reports.md", "steps.md", "findings.md", "jobs.md")
    manual = "".join((ROOT / "docs" / page).read_text() for page in pages)
    assert {key for key in keys if f"`{key}`" not in manual} == set()


def test_the_class_line_sums_a_kernel_over_its_lines(tmp_path):
    program = Program()
    program.launch("once", 30 * MS)
    for line in range(2, 6):
        program.launch("often", 10 * MS, line=line)
    program.synchronize()
    assert " often 40.0 ms data-" in analyzer.prose(program.save(tmp_path / "trace.pb"))


def test_a_captured_copy_moves_no_bytes(tmp_path):
    program = Program()
    program.call("cudaMemcpyAsync", pb.COPY, MS, flags=pb.CAPTURED, bytes=100 * MB)
    assert report_of(program, tmp_path)["classes"]["data_linear_ns"] == 0


@pytest.mark.parametrize(
    ("arguments", "suggested"),
    [
        ("-u jobs/train.py 5", "jobs/train.py "),
        ("-X dev -Wignore train.py", "train.py "),
        ("-m jobs.train 5", "-m jobs.train "),
        ("-umjobs.train", "-m jobs.train "),
        ("-c pass", ""),
        ("-m", ""),
    ],
)
def test_the_suggested_sweep_runs_the_same_script(tmp_path, arguments, suggested):
    program = Program(["python3", *arguments.split()])
    program.upload(MB)
    program.launch("work", MS)
    program.synchronize()
    screen = analyzer.prose(program.save(tmp_path / "trace.pb"))
    assert f"-- python3 {suggested}... {{n}}" in screen
