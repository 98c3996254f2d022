"""What the recorder's samples say of running and blocked threads, in C and in Python."""

import os
import shutil
from pathlib import Path

import pytest

from support import pythons, samples, standin, tracefile
from support.samples import time_ns
from support.tracefile import ABSENT, pb

pytestmark = [standin.needs_recorder, samples.needs_ticks]
MS = 1e6


@pytest.fixture(params=["sampled_program", "unoptimised_program"])
def program(request):
    return request.param


def run_steps(machine, steps, program="sampled_program", **variables):
    """Steps are those of sampled_program.c. The result has `rows`, and its `own` times."""
    run = machine.run(steps, program=program, **variables)
    run.own = samples.own_times(run.stdout)
    run.rows = run.trace and samples.read(run.trace)
    return run


def running_ns(rows, name):
    return time_ns(rows, name, activity=pb.RUNNING)


def longest(rows, name, activity=pb.RUNNING):
    found = [row for row in rows if name in row.names and row.activity == activity]
    return max(found, key=lambda row: row.duration_ns)


def test_a_library_is_sampled_while_it_is_loaded(machine):
    """One of these outgrows glibc's table of TLS modules, where dl_iterate_phdr crashes."""
    for number in range(66):
        shutil.copy(standin.FOLDER / "libslow_to_load.so", machine.folder / f"{number}.so")
    run = run_steps(machine, "load 52 launch 1 load 14")
    assert running_ns(run.rows, "load_libraries") > 0


def test_running_code_is_seen_from_the_start_on_every_thread(machine, program):
    run = run_steps(machine, "work 300 launch 1 thread 200", program)
    assert running_ns(run.rows, "long_work") == pytest.approx(300 * MS, rel=0.3)
    assert running_ns(run.rows, "work_in_thread") == pytest.approx(200 * MS, rel=0.3)
    main = longest(run.rows, "long_work")
    assert main.thread_id == run.trace.header.pid != longest(run.rows, "short_work").thread_id
    assert {"compute", "main", "_start"} <= set(main.names)


def test_a_long_start_is_thinned_out_and_keeps_its_time(machine):
    run = run_steps(machine, "work 4000 other-work 2000 launch 1")
    assert running_ns(run.rows, "long_work") == pytest.approx(4000 * MS, rel=0.15)
    assert running_ns(run.rows, "short_work") == pytest.approx(2000 * MS, rel=0.15)
    assert sum(row.activity == pb.RUNNING and "compute" in row.names for row in run.rows) < 1300


@pytest.mark.parametrize("steps", ["kernel 180 launch 1", "launch 1 kernel 60"])
def test_time_in_the_kernel_goes_to_the_function_that_caused_it(machine, steps):
    """Before the first launch there are only ticks, and page faults may go 0.3 s without one."""
    run = run_steps(machine, steps)
    for name in ("read_zeros", "read_in_pieces", "touch_pages"):
        assert 0.5 < time_ns(run.rows, name) / run.own[name] < 2, name
    assert any(row.names[1:3] == ["read_in_pieces", "use_kernel"] for row in run.rows)


def test_a_long_system_call_is_found_by_the_return_addresses_on_the_stack(machine, program):
    run = run_steps(machine, "launch 1 work 20 alternate 30", program)
    drawing = [row for row in run.rows if "draw_bytes" in row.names]
    assert time_ns(drawing, "getrandom") > time_ns(drawing) / 4
    assert 0.4 < time_ns(drawing) / run.own["draw_bytes"] < 2


def test_a_blocked_thread_is_seen_with_what_it_waits_in(machine, program):
    run = run_steps(machine, "launch 1 waits 400", program)
    waits = {
        "take_lock": pb.WAITS_FOR_LOCK,
        "join_thread": pb.WAITS_FOR_LOCK,
        "read_pipe": pb.WAITS_FOR_SOCKET,
        "open_file": pb.WAITS_FOR_FILE,
        "await_child": pb.WAITS_FOR_CHILD,
        "nap": pb.SLEEPS,
    }
    for name, activity in waits.items():
        expected_ns = run.own[name] or run.own.total()
        assert time_ns(run.rows, name, activity=activity) == pytest.approx(expected_ns, rel=0.3)
    locker = longest(run.rows, "take_lock", pb.WAITS_FOR_LOCK)
    assert locker.awaited_thread_id == run.trace.header.pid
    joiner = longest(run.rows, "join_thread", pb.WAITS_FOR_LOCK)
    assert joiner.awaited_thread_id == locker.thread_id
    assert longest(run.rows, "read_pipe", pb.WAITS_FOR_SOCKET).names[1] == "read_pipe"


def test_a_thread_that_lacks_a_core_says_so(machine):
    core = str(min(os.sched_getaffinity(0)))
    command = machine.command("launch 1 rival 300", "sampled_program")
    rows = samples.read(machine.record(["taskset", "-c", core, *command]).trace)
    assert time_ns(rows, "long_work", activity=pb.WAITS_FOR_CORE) > 150 * MS
    assert running_ns(rows, "long_work") == pytest.approx(300 * MS, rel=0.3)


def test_no_thread_is_said_to_run_while_it_slept_unseen(machine):
    run = run_steps(machine, "work 50 sleep 600 launch 1 sleep 100")
    assert time_ns(run.rows, activity=pb.RUNNING) < 200 * MS


def test_idle_threads_take_few_rows(machine):
    run = run_steps(machine, "idlers 100 launch 1 sleep 1500")
    rows = [row for row in run.rows if "read_pipe" in row.names]
    assert len({row.thread_id for row in rows}) == 100 and len(rows) <= 400


def test_a_forked_child_has_only_its_own_samples(machine):
    run = run_steps(machine, "work 100 fork 0 other-work 100 launch 1")
    assert running_ns(run.rows, "short_work") and not time_ns(run.rows, "long_work")


def test_a_pause_has_no_samples_and_no_timers(machine):
    steps = "launch 1 work 100 timers 0 profile 1 other-work 200 profile 0 work 100 timers 0"
    run = run_steps(machine, steps, GPUPROF_WINDOW="profiler")
    assert running_ns(run.rows, "short_work") == pytest.approx(200 * MS, rel=0.3)
    assert not time_ns(run.rows, "long_work") and not run.own["timers"]


def test_the_setting_switches_it_off(machine, tmp_path):
    steps = "timers 0 work 50 launch 1 work 50"
    assert run_steps(machine, steps).own["timers"] == 1
    run = run_steps(machine, f"{steps} timers 0", GPUPROF_SAMPLE="off")
    assert (run.rows, run.own["timers"]) == ([], 0)
    standin.run_record(
        tmp_path, "record", "--sample", "off", standin.PROCESS_PROGRAM, "launch", "1"
    )
    assert not tracefile.read(tmp_path / "trace.pb").host_samples
    assert "must be on or off" in run_steps(machine, steps, GPUPROF_SAMPLE="0").stderr


def test_workers_are_counted_with_their_time(machine):
    trace = run_steps(machine, "launch 1 workers 300").trace
    assert max(sample.child_count for sample in trace.samples) == 2
    assert trace.samples[-1].child_cpu_ns == pytest.approx(600 * MS, rel=0.2)
    peaks = [sample.peak_host_bytes for sample in trace.samples[1:]]
    assert peaks == sorted(peaks) and 0 < peaks[0] <= trace.end.peak_host_bytes
    assert 1 <= trace.header.cores <= len(os.sched_getaffinity(0))


def test_the_samplers_thread_has_no_data_race(machine):
    folder = standin.FOLDER / "tsan"
    variables = {"LD_PRELOAD": folder / "libgpuprof.so", "GPUPROF_CUPTI": folder / "libcuda.so.1"}
    steps = "launch 1 thread 30 waits 100 work 30"
    run = run_steps(machine, steps, "tsan/sampled_program", LD_LIBRARY_PATH=folder, **variables)
    assert time_ns(run.rows, activity=pb.WAITS_FOR_CHILD)


SCRIPT = """\
import threading, time
import slow_module
import gpu
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))
def hog():
    sum(range(40_000_000))
def starve():
    for _ in range(20):
        time.sleep(0.001)
def doze():
    time.sleep(0.3)
    threading.Event().wait(0.2)
gpu.launch(0, None)
spin(0.3)
doze()
threads = [threading.Thread(target=work) for work in (starve, hog)]
for thread in threads:
    thread.start()
print(threads[1].native_id)
for thread in threads:
    thread.join()
"""


def python_place(trace, row):
    frame = next(frame for frame in row.frames if frame.file_id != ABSENT)
    return Path(trace.strings[frame.file_id]).name, frame.line


@pytest.mark.parametrize("version", pythons.VERSIONS)
def test_python_threads_have_their_lines_and_the_holder_of_the_gil(tmp_path, version):
    files = {"main.py": SCRIPT, "slow_module.py": "\n\nsum(range(10_000_000))"}
    pythons.write(tmp_path, files)
    run = pythons.record(tmp_path, [pythons.executable(version), "main.py"])
    rows = samples.read(run.trace)
    imports = [row for row in rows if "_find_and_load" in row.names]
    assert ("slow_module.py", 3) in {python_place(run.trace, row) for row in imports}
    assert running_ns(rows, "spin") == pytest.approx(300 * MS, rel=0.3)
    assert python_place(run.trace, longest(rows, "doze", pb.SLEEPS)) == ("main.py", 14)
    timed_out = longest(rows, "doze", pb.WAITS_FOR_LOCK)
    assert timed_out.awaited_thread_id == timed_out.thread_id
    assert longest(rows, "starve", pb.WAITS_FOR_GIL).awaited_thread_id == int(run.stdout)
