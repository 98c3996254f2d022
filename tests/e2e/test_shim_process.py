"""The recorder leaves the program as it is, whatever the program does."""

import os
import re
import shutil
import subprocess

import pytest

from support import analyzer, claims, standin, tracefile
from support.recording import SHIM
from support.standin import launch_counts, record, run_steps, start_steps

pytestmark = standin.needs_recorder

SANITIZED = standin.FOLDER / "tsan"
OWN_DESCRIPTORS = [
    "take_reading",
    "read_task_file",
    "watch_prepare",
    "add_children_of",
    "by_descriptor",
]


def test_exports_only_entry_points_and_needs_only_the_c_library():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", SHIM], text=True)
    versioned = r"cl[A-Z]|OPENCL_|cupti\w+@libcupti|libcupti|GPUPROF$"
    others = [name for name in symbols.split() if not re.match(versioned, name)]
    assert set(others) == {
        "InitializeInjection",
        "pthread_create",
        "prctl",
        "sigaltstack",
        *("read", "pread", "pread64", "fread", "__fread_chk"),
        *("write", "pwrite", "pwrite64", "fwrite", "writev"),
        "InitializeInjectionNvtx2",
        "gpuprof_check",
        "_exit",
        "_Exit",
        "__asan_default_options",
    }
    dynamic = subprocess.check_output(["readelf", "-d", SHIM], text=True)
    needed = {name.split(".so")[0] for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic)}
    assert {"libc"} <= needed <= {"libc", "libdl", "libpthread", "ld-linux-x86-64"}


def test_no_signal_of_the_programs_is_handled():
    imported = subprocess.check_output(["nm", "-D", "--undefined-only", "-j", SHIM], text=True)
    assert not re.findall(r"^(sigaction|signal|_Unwind_RaiseException)\b", imported, re.MULTILINE)


def test_no_gpu_use_means_no_thread_file_or_message(tmp_path):
    run = run_steps(tmp_path, "push a push b pop 1 count-threads threads", GPUPROF_HASH="wrong")
    assert (run.stdout, run.stderr, list(tmp_path.iterdir())) == ("threads 1\n", "", [])


def test_output_errno_and_status_are_the_programs(tmp_path):
    run = run_steps(tmp_path, "launch 100 end 7", status=7)
    assert (run.stdout, run.stderr) == ("", f"gpuprof: recording to {tmp_path}/trace.pb\n")
    assert run.trace.end.exit_status == 7 and run.trace.end.peak_host_bytes > 1 << 20


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"GPUPROF_CUPTI": "/nowhere/libcupti.so"}, "GPUPROF_CUPTI: /nowhere/libcupti.so"),
        ({"GPUPROF_CUPTI": "libm.so.6"}, "not CUPTI"),
        ({"STANDIN_QUIRKS": "taken"}, "another profiler"),
        ({"STANDIN_QUIRKS": "no-tools"}, "does not serve CUPTI"),
        ({"STANDIN_QUIRKS": "no-version"}, "could not give its version: error 999"),
        ({"STANDIN_QUIRKS": "old-driver"}, "CUPTI 13 needs a newer driver"),
        ({"CUDA_INJECTION64_PATH": "/opt/libtool.so"}, "another tool has set"),
        ({"GPUPROF_HASH": "so\x1b[2Jme\nthing"}, '"so?[2Jme?thing", but must be'),
        ({"GPUPROF_PARAMS": "n" * 2000}, "GPUPROF_PARAMS is longer"),
        ({"GPUPROF_MAX_SIZE": "1,5G"}, 'GPUPROF_MAX_SIZE is "1,5G", but must be a size'),
        ({"GPUPROF_MAX_SIZE": "500"}, "at least 4K"),
        ({"GPUPROF_MAX_SIZE": "9" * 30}, "must be a size"),
        ({"GPUPROF_DELAY": "-1"}, "GPUPROF_DELAY is"),
        ({"GPUPROF_DELAY": "5m"}, "500ms or 10min"),
        ({"GPUPROF_DURATION": "0s"}, "a time above 0"),
        ({"GPUPROF_WINDOW": "1"}, "must be all, profiler or manual"),
        ({"GPUPROF_OUTPUT": "no/folder/t.pb"}, "no/folder/t.pb: No such file"),
        ({"GPUPROF_OUTPUT": "."}, "not a regular file"),
        ({"GPUPROF_OUTPUT": "%z.pb"}, "%z is none of"),
        ({"GPUPROF_OUTPUT": "t%"}, "% is none of"),
        ({"GPUPROF_OUTPUT": "%q{UNSET}"}, "UNSET, which is not set"),
        ({"GPUPROF_OUTPUT": "%q{HOME"}, "name in braces"),
        ({"GPUPROF_OUTPUT": "x" * 5000}, "longer than 4095 bytes"),
    ],
)
def test_one_line_names_why_it_cannot_record(tmp_path, variables, cause):
    run = run_steps(tmp_path, "launch 3 count-threads threads end 5", status=5, **variables)
    (line,) = run.stderr.splitlines()
    assert line.startswith("gpuprof: not recording: ") and cause in line
    assert run.stdout == "threads 1\n" and not list(tmp_path.iterdir())


def test_a_folder_that_goes_before_the_gpu_is_used_stops_only_the_recorder(tmp_path):
    with start_steps(
        tmp_path, "init 0 pause ready launch 3000", subprocess.PIPE, GPUPROF_OUTPUT="out/"
    ) as process:
        process.stdout.readline()
        (tmp_path / "out").rmdir()
        (line,) = process.communicate()[1].splitlines()
    assert process.returncode == 0 and "not recording: cannot write" in line


def test_missing_cupti_lists_the_places_tried(tmp_path):
    if "libcupti.so.12" in subprocess.check_output(["/sbin/ldconfig", "-p"], text=True):
        pytest.skip("the loader finds a CUPTI 12 on this machine")
    variables = {"GPUPROF_CUPTI": None, "STANDIN_QUIRKS": "cupti-12", "CUDA_HOME": tmp_path}
    run = run_steps(tmp_path, "launch 1", **variables)
    assert f"Tried libcupti.so.12, {tmp_path}/extras/CUPTI/lib64/libcupti.so.12" in run.stderr

    (tmp_path / "lib64").mkdir()
    (tmp_path / "lib64/libcupti.so.12").symlink_to(standin.LIBRARY)
    assert launch_counts(run_steps(tmp_path, "launch 1", **variables).trace) == (1, 1)


def test_the_programs_own_cupti_comes_first(tmp_path):
    own = tmp_path / "libcupti.so.13"
    own.symlink_to(standin.LIBRARY)
    run = run_steps(tmp_path, "launch 1", LD_PRELOAD=f"{SHIM} {own}", GPUPROF_CUPTI="/nowhere")
    assert launch_counts(run.trace) == (1, 1)


def test_cupti_is_found_among_the_programs_python_packages(tmp_path):
    packages = tmp_path / "site-packages"
    (packages / "nvidia/cu13/lib").mkdir(parents=True)
    (packages / "nvidia/cu13/lib/libcupti.so.13").symlink_to(standin.LIBRARY)
    extension = shutil.copy(standin.FOLDER / "libplugin.so", packages)
    run = run_steps(tmp_path, f"plugin {extension}", GPUPROF_CUPTI=None)
    assert launch_counts(run.trace) == (4, 4)


@pytest.mark.parametrize(
    "package", ["site-packages/nvidia/cu13/lib", "dist-packages/nvidia/cuda_cupti/lib"]
)
def test_cupti_is_found_in_the_environment_that_holds_the_recorder(tmp_path, package):
    folder = tmp_path / "env[1]/lib"
    (folder / "python3.12" / package).mkdir(parents=True)
    # These hide any CUPTI that the machine has on the loader's path.
    for major in (12, 13):
        (tmp_path / f"libcupti.so.{major}").write_text("not a library")
    variables = {"GPUPROF_CUPTI": None, "CUDA_HOME": "/nonexistent"}
    variables["LD_LIBRARY_PATH"] = f"{tmp_path}:{standin.FOLDER}"
    variables["LD_PRELOAD"] = shutil.copy(SHIM, folder)
    assert "no CUPTI found" in run_steps(tmp_path, "launch 1", **variables).stderr

    (folder / "python3.12" / package / "libcupti.so.13").symlink_to(standin.LIBRARY)
    assert launch_counts(run_steps(tmp_path, "launch 1", **variables).trace) == (1, 1)


def test_exceptions_and_pthread_exit_work_in_a_plugin(tmp_path):
    run = run_steps(tmp_path, f"launch 1 plugin {standin.FOLDER}/libplugin.so")
    assert run.stdout == "unwound by an exception\ncaught\nunwound by pthread_exit\n"
    assert launch_counts(run.trace) == (5, 5) and not run.trace.losses
    frames = claims.frames_of(run.trace, run.trace.calls[-1].stack_id)
    assert any(run.trace.modules[f.module_id].path.endswith(b"/libplugin.so") for f in frames)


@pytest.mark.parametrize("wait", ["", "sleep 250"])
def test_closed_and_reused_descriptors_get_nothing_of_ours(tmp_path, wait):
    steps = f"launch 1 {wait} reuse-descriptors own.txt threads 3 sleep 250 launch 1"
    run = run_steps(tmp_path, steps, STANDIN_QUIRKS="dropping")
    assert (tmp_path / "own.txt").read_bytes() == b""
    assert launch_counts(run.trace) == (902, 902) and run.trace.end
    assert not run.trace.losses.stacks


def test_a_closed_stderr_pipe_does_not_end_the_program(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with start_steps(tmp_path, "launch 1", stderr=writing) as process:
        os.close(writing)
        assert process.wait() == 0


def test_a_forked_child_leaves_its_parents_trace_alone(tmp_path):
    run = run_steps(tmp_path, "launch 4 fork waits end 0")
    assert launch_counts(run.trace) == (4, 4) and os.listdir(tmp_path) == ["trace.pb"]


def test_a_child_forked_before_any_gpu_use_records_itself(tmp_path):
    header = run_steps(tmp_path, "fork waits launch 2").trace.header
    assert header.parent_pid != os.getpid()


def test_exec_starts_a_new_trace_and_keeps_the_old(tmp_path):
    run = run_steps(tmp_path, f"launch 2 sleep 500 exec {standin.PROCESS_PROGRAM} launch 3")
    before = tracefile.read(tmp_path / "trace.1.pb")
    assert (launch_counts(before), before.end) == ((2, 2), None)
    assert launch_counts(run.trace) == (3, 3) and run.trace.header.pid == before.header.pid


def sanitized_command(folder, program, arguments):
    """The command, and its variables."""
    # Older ThreadSanitizers cannot cope with the address randomisation of newer kernels.
    command = ["setarch", "-R", "env", f"LD_PRELOAD={SANITIZED}/libgpuprof.so", SANITIZED / program]
    # libunwind tidies up after a thread when ThreadSanitizer has already forgotten that thread.
    # And that takes descriptors with the same number for one, even in different threads' tables.
    (folder / "ignored").write_text(
        "called_from_lib:libunwind.so.8\n" + "".join(f"race:^{name}$\n" for name in OWN_DESCRIPTORS)
    )
    return command + arguments.split(), {
        "LD_PRELOAD": None,
        "GPUPROF_CUPTI": SANITIZED / "libcuda.so.1",
        "LD_LIBRARY_PATH": SANITIZED,
        # A race gives status 66, and a report in the test's folder: the writer has no stderr.
        "TSAN_OPTIONS": "atexit_sleep_ms=0 halt_on_error=1 suppressions=ignored log_path=report",
    }


def record_sanitized(folder, program, arguments, **variables):
    command, settings = sanitized_command(folder, program, arguments)
    return record(folder, command, **settings | variables)


@pytest.mark.parametrize("scenario", ["threads", "streams", "graph"])
def test_scenarios_have_no_data_race(tmp_path, scenario):
    claims.check(record_sanitized(tmp_path, "runtime_program", scenario))


def test_ranges_and_pauses_have_no_data_race(tmp_path):
    assert record_sanitized(tmp_path, "ranges_program", "threads").trace.end
    steps = "push a launch 1 threads 4 tick 400 threads 4 tick 100"
    timing = {"GPUPROF_DELAY": "0.2", "GPUPROF_DURATION": "0.1"}
    assert record_sanitized(tmp_path, "process_program", steps, **timing).trace.end


def test_a_busy_run_has_no_data_race(tmp_path):
    steps = "launch 10000 threads 8" + " upload 0" * 8 + " sleep 250 threads 8 launch 10000"
    run = record_sanitized(tmp_path, "process_program", steps)
    assert launch_counts(run.trace) == (24800, 24800) and run.trace.end


def test_a_program_built_with_address_sanitizer_starts(tmp_path):
    variables = {"LD_PRELOAD": str(SHIM)}
    assert analyzer.text("--version", env=variables, cwd=tmp_path).startswith("gpuanalyze")
