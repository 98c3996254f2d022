"""record, sweep and symbolize, with the real shim on the stand-in."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import analyzer, standin, tracefile
from support.paths import ROOT
from support.standin import PROCESS_PROGRAM, RECORD_VARIABLES, run_record, run_steps

pytestmark = standin.needs_recorder

SOURCE = (ROOT / "tests/standin/process_program.c").read_text().splitlines()


def copy_site(path):
    return analyzer.data(path)["copies"][0]


@pytest.fixture
def app(tmp_path):
    """A copy of the program that a test may move, strip or delete."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/libcuda.so.1").symlink_to(standin.FOLDER / "libcuda.so.1")
    return shutil.copy(PROCESS_PROGRAM, tmp_path / "bin/app")


def test_record_keeps_lines_status_and_the_whole_process(tmp_path, app):
    run_record(tmp_path, "record", "-o", "out.pb", "--", app, "upload", 1, "end", 3, status=3)
    os.remove(app)
    report = analyzer.data(tmp_path / "out.pb")
    assert report["complete"] and report["includes_tear_down"] and report["exit_status"] == 3
    assert "cudaMemcpy" in SOURCE[report["copies"][0]["line"] - 1]
    packets = tracefile.pb.Trace.FromString((tmp_path / "out.pb").read_bytes()).packet
    assert packets[-1].WhichOneof("body") == "end"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bin", "out.pb"]


def test_record_finds_the_traces_behind_a_script(tmp_path, app):
    script = f"{app} upload 1; {app} upload 1"
    run_record(tmp_path, "record", "-o", "%p.pb", "--", "sh", "-c", script)
    os.remove(app)
    assert [copy_site(path)["function"] for path in tmp_path.glob("*.pb")] == ["upload"] * 2


def test_record_leaves_output_and_options_to_the_program(tmp_path):
    done = run_record(tmp_path, "record", "printf", "%s", "--help")
    assert done.stdout == "--help" and "no trace was written" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_record_says_why_it_cannot_start(tmp_path):
    assert "cannot run ./none" in run_record(tmp_path, "record", "--", "./none", status=127).stderr
    (tmp_path / "text.so").write_text("not a library")
    for shim, cause in [("text.so", "does not load"), ("none.so", "cannot find the recorder")]:
        assert (
            cause
            in run_record(tmp_path, "record", "touch", "ran", status=2, GPUPROF_SHIM=shim).stderr
        )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "wrapper", [["sh", "-c", 'sleep 0.1; exec "$0" "$@"'], [PROCESS_PROGRAM, "sleep", 100, "exec"]]
)
def test_time_before_an_exec_is_not_start_up(tmp_path, wrapper):
    run_record(tmp_path, "record", "--", *wrapper, PROCESS_PROGRAM, "launch", 1)
    trace, report = tracefile.read(tmp_path / "trace.pb"), analyzer.data(tmp_path / "trace.pb")
    assert report["includes_tear_down"]
    assert report["wall_ns"] == trace.process.exit_ns - trace.header.start_ns


@pytest.mark.parametrize("program", [PROCESS_PROGRAM, "./script"])
def test_loading_is_part_of_the_run(tmp_path, program):
    (tmp_path / "script").write_text(f"#!{PROCESS_PROGRAM} push\n")  # a range named ./script
    (tmp_path / "script").chmod(0o755)
    run_record(tmp_path, "record", "--", program, "launch", 1)
    process = tracefile.read(tmp_path / "trace.pb").process
    assert analyzer.data(tmp_path / "trace.pb")["wall_ns"] == process.exit_ns - process.spawn_ns


@pytest.mark.parametrize(
    "option", ["--delay banana", "--duration 0", "--window x", "--max-size 1", "--delay 1m"]
)
def test_record_refuses_a_bad_option_before_the_program_runs(tmp_path, option):
    name, value = option.split()
    message = run_record(tmp_path, "record", name, value, "touch", "ran", status=2).stderr
    assert f"{name} takes" in message and f"not '{value}'" in message
    assert list(tmp_path.iterdir()) == []


def test_record_leaves_variables_to_the_launcher_and_takes_a_folder_without_its_slash(tmp_path):
    (tmp_path / "job").mkdir()
    program = ["env", "LATER=job", PROCESS_PROGRAM, "launch", 1]
    run_record(tmp_path, "record", "--delay", 0, *program, GPUPROF_OUTPUT="%q{LATER}/first.pb")
    run_record(tmp_path, "record", "-o", "job", *program)
    assert sorted(path.name for path in (tmp_path / "job").iterdir()) == ["first.pb", "trace.pb"]


def test_the_report_blames_a_limit_for_what_it_left_out(tmp_path):
    run_record(tmp_path, "record", "--delay", "1h", PROCESS_PROGRAM, "launch", 10)
    screen = analyzer.prose("--html", tmp_path / "page.html", tmp_path / "trace.pb")
    for text in (screen, (tmp_path / "page.html").read_text()):
        assert "Recording was off for" in text and "CPU path" not in text
    run_record(tmp_path, "record", "--max-size", "8K", PROCESS_PROGRAM, "launch", 20000)
    screen = analyzer.prose(tmp_path / "trace.pb")
    assert "INCOMPLETE" in screen and "record sees those too" not in screen


@pytest.mark.parametrize("limit", [0, 10])
def test_a_file_size_limit_does_not_end_the_program(tmp_path, limit):
    done = run_record(
        tmp_path, "record", PROCESS_PROGRAM, "limit-file-size", limit, "launch", 1, status=2
    )
    assert "File too large" in done.stderr and "No such file" not in done.stderr


def test_the_status_outlives_a_file_size_limit_on_record_itself(tmp_path):
    script = f"{PROCESS_PROGRAM} launch 1; prlimit --pid $PPID --fsize=100; exit 7"
    done = run_record(tmp_path, "record", "--", "sh", "-c", script, status=7)
    assert "cannot store symbols" in done.stderr and os.listdir(tmp_path) == ["trace.pb"]


def test_the_status_outlives_a_closed_pipe_that_would_end_the_program(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    for script, status in (("exit 7", 7), ("echo >&2", 128 + signal.SIGPIPE)):
        command = [analyzer.PROGRAM, "record", "--", "sh", "-c", script]
        options = dict(cwd=tmp_path, env=os.environ | RECORD_VARIABLES, stderr=writing)
        assert subprocess.run(command, **options).returncode == status
    os.close(writing)


def test_a_sanitized_program_with_default_options_of_its_own_starts(tmp_path):
    source = 'const char *__asan_default_options(void) { return ""; } int main(void) { return 7; }'
    build = ["cc", "-fsanitize=address", "-xc", "-", "-o", tmp_path / "app"]
    subprocess.run(build, input=source, text=True, check=True)
    run_record(tmp_path, "record", "./app", status=7)


def test_a_run_that_starts_while_symbols_are_stored_keeps_its_trace(tmp_path):
    run_steps(tmp_path, "launch 300000")
    path = tmp_path / "trace.pb"
    with subprocess.Popen([analyzer.PROGRAM, "symbolize", path]) as symbolizer:
        while symbolizer.poll() is None and not has_mapped(symbolizer, path):
            time.sleep(0.001)
        symbolizer.send_signal(signal.SIGSTOP)
        later = standin.start_steps(tmp_path, "launch 7 pause ready launch 70")
        later.stdout.readline()
        symbolizer.send_signal(signal.SIGCONT)
    later.communicate()
    counts = sorted(analyzer.data(each)["totals"]["kernels"] for each in tmp_path.glob("*.pb"))
    assert counts[0] == 77 < counts[1] and symbolizer.returncode == 0


def has_mapped(process, path):
    return str(path) in Path(f"/proc/{process.pid}/maps").read_text()


def wait_for_launches(path):
    deadline = time.monotonic() + 30
    while not (path.exists() and tracefile.read(path).calls):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_record_forwards_signals_and_a_live_trace_is_not_rewritten(tmp_path):
    command = [analyzer.PROGRAM, "record", PROCESS_PROGRAM, "launch", "5", "sleep", "60000"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | RECORD_VARIABLES) as recorder:
        wait_for_launches(tmp_path / "trace.pb")
        refusal = analyzer.refusal("symbolize", tmp_path / "trace.pb")
        recorder.terminate()
    assert "still being written" in refusal
    assert recorder.returncode == 128 + signal.SIGTERM
    assert "ended by signal 15" in analyzer.prose(tmp_path / "trace.pb")


def test_symbolize_uses_only_the_recorded_build(tmp_path, app):
    trace = tmp_path / "trace.pb"
    subprocess.run(["strip", app], check=True)
    # Samples would add frames of libraries whose builds do match.
    standin.record(tmp_path, [app, "upload", "1"], GPUPROF_SAMPLE="off")
    assert copy_site(trace)["site"].startswith("app+0x")
    assert "with -g" in analyzer.prose(trace)

    shutil.copy(standin.FOLDER / "runtime_program", app)
    before = trace.read_bytes()
    assert "another build" in analyzer.run("symbolize", trace).stderr
    assert trace.read_bytes() == before

    (tmp_path / "debug").mkdir()
    shutil.copy(PROCESS_PROGRAM, tmp_path / "debug/app")
    analyzer.run("symbolize", "--binaries", tmp_path / "debug", trace)
    assert "cudaMemcpy" in SOURCE[copy_site(trace)["line"] - 1]


def test_symbolize_keeps_a_cut_trace_as_it_was(tmp_path):
    trace = tmp_path / "trace.pb"
    run_steps(tmp_path, "upload 1")
    trace.write_bytes(trace.read_bytes()[:-3])
    before = analyzer.data(trace)
    assert "stored symbols for 0" not in analyzer.run("symbolize", trace).stderr
    assert analyzer.data(trace) == before


def test_sweep_records_each_size_and_redoes_only_what_failed(tmp_path):
    guard = "echo {n} >> runs; test {n} != 20 || test -e mended"
    script = f"{guard} && exec {PROCESS_PROGRAM} launch {{n}}"
    command = ["sweep", "n=10,2e1,0.04K", "--repeats", 2, "-o", "50%", "--", "sh", "-c", script]
    first = run_record(tmp_path, *command, status=2)
    assert "n=20, repeat 1 failed: exit status 1" in first.stderr
    assert "4 recorded, 0 already there, 2 failed" in first.stderr
    (tmp_path / "mended").touch()
    run_record(tmp_path, *command)
    assert (tmp_path / "runs").read_text().split() == ["10", "20", "40"] * 2 + ["20"] * 2
    result = analyzer.data("predict", "--at", "n=400", tmp_path / "50%")
    measured = [(size["params"]["n"], size["runs"]) for size in result["size"]["measured"]]
    assert measured == [(10, 2), (20, 2), (40, 2)]
    assert "another command" in run_record(tmp_path, *command, "changed", status=2).stderr


def sweep(folder, program, status=0):
    options = ["--repeats", 1, "-o", "d/e/f"]
    return run_record(
        folder, "sweep", "n=1,2", *options, "--", program, "launch", "{n}", status=status
    ).stderr


def test_sweep_creates_parents_and_forgets_a_command_that_recorded_nothing(tmp_path):
    assert "cannot run ./typo" in sweep(tmp_path, "./typo", status=2)
    assert "2 recorded" in sweep(tmp_path, PROCESS_PROGRAM)
    assert "another command" in sweep(tmp_path, "./typo", status=2)


@pytest.mark.parametrize("end", [0, 20, -3])
def test_sweep_redoes_an_empty_or_cut_trace(tmp_path, end):
    sweep(tmp_path, PROCESS_PROGRAM)
    trace = tmp_path / "d/e/f/n-2.1.pb"
    trace.write_bytes(trace.read_bytes()[:end])
    messages = sweep(tmp_path, PROCESS_PROGRAM)
    assert "n-2.1.pb is not a complete trace" in messages
    assert "1 recorded, 1 already there" in messages
    assert analyzer.data(trace)["complete"]


def test_sweep_redoes_the_runs_of_a_program_that_has_changed(tmp_path, app):
    sweep(tmp_path, app)
    assert "has changed" not in sweep(tmp_path, app)
    shutil.copy(PROCESS_PROGRAM, app)
    messages = sweep(tmp_path, app)
    assert f"{app} has changed" in messages and "2 recorded, 0 already there" in messages


def test_sweep_over_files_uses_their_sizes(tmp_path):
    names = {"a $(x) 1.fa": 100, "{input}.fa": 200, "big.fa": 4000}
    for name, size in names.items():
        (tmp_path / name).write_bytes(bytes(size))
    script = f'test -f "$0" && exec {PROCESS_PROGRAM} launch 1'
    files = "input=" + ",".join(list(names)[:2])
    run_record(tmp_path, "sweep", files, "--repeats", 1, "--", "sh", "-c", script, "{input}")
    result = analyzer.data("predict", "--at", "input=big.fa", "sweep", cwd=tmp_path)
    assert result["size"]["units"] == {"input": "bytes"}
    assert result["predictions"][0]["params"] == {"input": 4000}
    assert result["predictions"][0]["scale"] == 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("n=1,2 true {n}", "after --"),
        ("-- true", "name the sizes"),
        ("n=1,2 -- true", "has no {n}"),
        ("n=1,000,000 -- true {n}", "commas separate sizes"),
        ("n=1K,1000 -- true {n}", "the same size"),
        ("n=1,missing.fa -- true {n}", "missing.fa: it is neither"),
        ("a=1 b=1 c=1 -- true {a} {b} {c}", "one or two parameters"),
        ("n=1 --repeats 0 -- true {n}", "whole number"),
    ],
)
def test_a_bad_sweep_runs_nothing(tmp_path, arguments, message):
    assert message in run_record(tmp_path, "sweep", *arguments.split(), status=2).stderr
    assert list(tmp_path.iterdir()) == []
