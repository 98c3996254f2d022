"""`gpuanalyze capture`: traces of a running program. tests/gpu runs many of these again."""

import json
import os
import random
import re
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from e2e.test_shim_process import sanitized_command
from e2e.test_shim_windows import ranges
from support import analyzer, opencl, standin, tracefile
from support.recording import end_ns, phases
from support.services import Services, finish, step
from support.standin import launch_counts
from support.tracefile import ABSENT, pb

pytestmark = standin.needs_recorder

BUSY = "launch 1 background 3 pause ready end _exit"
NOBODY = 65534
READY, DENIED, REQUEST, FAILED = 1, 2, 4, 6  # of proto/capture_channel.h


@pytest.fixture
def services(machine):
    with Services(machine) as started:
        yield started


def report_of(services, path):
    return json.loads(subprocess.check_output([services.gpuanalyze, "--json", path]))


def check_whole(trace):
    """It names all that it refers to, lacks no work, and holds nothing from outside its time."""
    assert trace.end and not trace.end.HasField("exit_status") and not trace.losses
    assert trace.devices[0].name and not trace.process
    frames = {frame.id: frame for frame in trace.frames}
    assert {frame.caller_id for frame in trace.frames} <= {ABSENT, *frames}
    assert {frame.module_id for frame in trace.frames} <= {ABSENT, *trace.modules}
    assert all(call.stack_id in frames and call.name_id in trace.strings for call in trace.calls)
    assert {row.name_id for row in trace.work + trace.phases} <= {ABSENT, *trace.strings}
    launches = {call.correlation_id for call in trace.calls if call.operation == pb.LAUNCH}
    assert len(launches) == launch_counts(trace)[0]
    assert launches <= {work.correlation_id for work in trace.work if work.start_ns != ABSENT}
    before, after = phases(trace, pb.PAUSED)
    assert (before.start_ns, end_ns(after)) == (trace.header.start_ns, trace.end.end_ns)
    assert all(end_ns(before) <= call.start_ns <= after.start_ns for call in trace.calls)
    assert all(sample.time_ns >= trace.header.start_ns for sample in trace.samples)


def test_each_capture_holds_its_own_window_and_opens_whole(services):
    turns = [f"launch 100 pause off push part{n} launch {n}0 pop 1 pause on" for n in (4, 5, 6)]
    record = services.start_under_record(
        services.machine.command(f"push all launch 1 pause ready {' '.join(turns)} end 7")
    )
    for number, launches in enumerate((40, 50, 60), 1):
        step(record)
        captured = services.capture_step(record)
        trace = captured.trace
        assert captured.path.name == f"capture-{trace.header.pid}-{number}.pb"
        assert trace.header.capture_number == number and trace.header.pid != record.pid
        check_whole(trace)
        assert launch_counts(trace) == (launches, launches)
        assert ranges(trace) == [("all", launches), (f"part{launches // 10}", launches)]
        assert "process_program.c" in {
            Path(trace.strings[s.file_id]).name for s in trace.symbols if s.file_id != ABSENT
        }
        report = report_of(services, captured.path)
        assert "tear-down" not in " ".join(report["notes"])
        assert report["complete"] and sum(site["count"] for site in report["kernels"]) == launches
    stderr = finish(record, status=7)
    assert re.fullmatch(r"gpuprof: armed; .* gpuanalyze capture \d+ --duration 5s\n", stderr)
    assert len(list(services.folder.iterdir())) == 3


@pytest.mark.parametrize("threads", [1, 4])
def test_a_busy_service_is_captured_again_and_again(services, threads):
    program = services.start(BUSY.replace("background 3", f"background {threads}"))
    launches = 0
    for _ in range(8):
        trace = services.capture(program.pid, "--duration", "100ms").trace
        check_whole(trace)
        before, after = phases(trace, pb.PAUSED)
        assert after.start_ns - end_ns(before) >= 100e6
        assert after.duration_ns < 4e9, "the end waited in vain for work"
        launches += launch_counts(trace)[0]
    assert launches > 8
    finish(program)


@opencl.needs_pocl
@pytest.mark.skipif(not shutil.which("clpeak"), reason="clpeak is not installed")
def test_an_opencl_program_is_captured_too(services):
    command = ["clpeak", "--transfer-bandwidth"]
    program = services.spawn(command, GPUPROF_WINDOW="manual", **opencl.VARIABLES)
    assert "armed" in program.stderr.readline()
    captures_with_work = 0
    while captures_with_work < 2:
        trace = services.capture(program.pid, "--duration", "300ms").trace
        if trace.work:  # it compiles first, and names no device until it has a queue
            check_whole(trace)
            captures_with_work += 1


def test_work_that_outlasts_the_window_is_waited_for(services):
    program = services.start("launch 1 pause ready spin 700 pause queued")
    trace = services.capture_step(program).trace
    check_whole(trace)
    assert [work.duration_ns > 690e6 for work in trace.work] == [True]


def test_a_kernel_that_runs_on_holds_up_neither_this_capture_nor_the_next(services):
    program = services.start("launch 1 pause a spin 6000 pause b launch 1 pause c launch 9 pause d")
    first = services.capture_step(program).trace
    assert first.end and [work.start_ns for work in first.work] == [ABSENT]
    step(program)
    second = services.capture_step(program).trace
    check_whole(second)
    assert launch_counts(second) == (9, 9)


def test_a_call_from_one_capture_stays_out_of_the_next(services):
    program = services.start("launch 1 spin 2500 pause a pause b launch 0 launch 2 pause c")
    first = services.begin(program)
    step(program)
    program.stdin.write("\n")
    program.stdin.flush()
    time.sleep(0.1)
    services.end(first)
    second = services.begin(program)
    assert program.stdout.readline() == "c\n"
    trace = services.end(second).trace
    check_whole(trace)
    assert launch_counts(trace) in [(2, 2), (0, 0)]  # a slow machine misses them


def test_streams_and_graphs_from_before_a_capture_are_known(services):
    steps = "capture begin-global capture launch pause a capture launch pause b capture end"
    program = services.start(f"{steps} pause c capture replay pause d")
    during = services.capture_step(program).trace
    assert [call.flags for call in during.calls if call.operation == pb.LAUNCH] == [pb.CAPTURED]
    step(program)
    trace = services.capture_step(program).trace
    assert len(trace.work) == 2 and len(phases(trace, pb.CONTEXT_START)) == 1
    declared = {row.stream_id for row in phases(trace, pb.NON_BLOCKING_STREAM)}
    assert {work.stream_id for work in trace.work} <= declared
    finish(program)


def test_cupti_is_off_between_captures(services):
    look = " launch 100 tracing settled queue 100 tracing now pause b"
    program = services.start("launch 1 pause a" + look * 3)

    def tracing():
        step(program)
        callbacks, activity = map(int, program.stdout.readline().split()[1:])
        program.stdout.readline()
        return bool(callbacks), bool(activity)

    assert tracing() == (False, False)
    capture = services.begin(program)
    assert tracing() == (True, True)
    services.end(capture)
    assert tracing() == (False, False)


def test_the_recorders_threads_sleep_between_captures(services):
    program = services.start("launch 1 pause ready")
    services.capture(program.pid, "--duration", "10ms")

    def wakings():
        texts = [path.read_text() for path in Path(f"/proc/{program.pid}/task").glob("*/status")]
        ours = [text for text in texts if "gpuprof-" in text]
        assert ours
        return [re.search(r"^voluntary_ctxt_switches:\s+(\d+)", t, re.MULTILINE)[1] for t in ours]

    time.sleep(0.7)
    before = wakings()
    time.sleep(0.5)
    assert wakings() == before


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGHUP])
def test_a_capture_that_is_killed_ends_the_window(services, stop):
    program = services.start(BUSY)
    capture = services.begin(program, "--duration", "1h", "-o", "killed.pb")
    capture.send_signal(stop)
    capture.wait()
    services.capture(program.pid, "--duration", "10ms")
    check_whole(tracefile.read(services.folder / "killed.pb"))


def test_a_capture_that_is_suspended_still_ends_in_time(services):
    program = services.start(BUSY)
    capture = services.begin(program, "--duration", "200ms")
    capture.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    services.capture(program.pid, "--duration", "10ms")
    capture.send_signal(signal.SIGCONT)
    check_whole(services.outcome(capture).trace)


def test_one_capture_at_a_time(services):
    program = services.start(BUSY)
    capture = services.begin(program)
    refused = services.capture(program.pid, status=2)
    assert "already being captured" in refused.stderr and not refused.path
    check_whole(services.end(capture).trace)
    assert len(list(services.folder.iterdir())) == 1


@pytest.mark.parametrize(("how", "status"), [("3", 3), ("_exit", 0), ("-9", -9)])
def test_a_program_that_ends_meanwhile_leaves_what_came_before(services, how, status):
    program = services.start(f"launch 1 pause ready launch 20 sleep 700 end {how}")
    capture = services.begin(program, "--duration", "1h")
    finish(program, status)
    result = services.outcome(capture, status=2)
    assert "ended during the capture" in result.stderr and launch_counts(result.trace) == (20, 20)
    assert (result.trace.end and result.trace.end.exit_status) == (3 if how == "3" else None)


def test_an_exit_does_not_wait_for_a_capture_that_is_ending(services):
    program = services.start("launch 1 pause ready spin 4000 pause queued")
    capture = services.begin(program)
    step(program)
    capture.send_signal(signal.SIGINT)
    time.sleep(0.3)
    finish(program)
    trace = services.outcome(capture).trace
    assert trace.end and [work.start_ns for work in trace.work] == [ABSENT]


def test_a_forked_child_keeps_nothing_of_a_capture(services):
    program = services.start("launch 1 pause ready launch 4 fork leaves pause child")
    capture = services.begin(program)
    assert step(program) == "child\n"
    result = services.outcome(capture, status=2)
    assert launch_counts(result.trace) == (4, 4) and result.trace.end


def test_the_program_after_an_exec_is_armed_anew(services):
    path = services.machine.command("")[0]
    program = services.start(f"launch 1 pause a exec {path} launch 1 pause b launch 6 pause c")
    capture = services.begin(program)
    step(program)
    assert "ended during the capture" in services.outcome(capture, status=2).stderr
    assert launch_counts(services.capture_step(program).trace) == (6, 6)


def test_a_program_that_replaces_every_descriptor_can_be_captured(services):
    program = services.start(
        "launch 1 pause ready reuse-descriptors own.txt background 1 sleep 9000"
    )
    program.stdin.close()
    program.stdin = None
    assert not program.stdout.readline()
    while not Path(f"/proc/{program.pid}/fd/999").exists():
        assert program.poll() is None
        time.sleep(0.01)
    check_whole(services.capture(program.pid, "--duration", "100ms").trace)
    assert not (services.folder / "own.txt").read_bytes() and program.poll() is None


def test_a_full_disk_costs_only_that_capture(services):
    steps = "launch 1 disk 3000 pause a launch 9000 pause b disk 9000000 pause c launch 5 pause d"
    record = services.start_under_record(services.machine.command(steps))
    capture = services.begin(record)
    step(record)
    assert "No space left" in services.end(capture, status=2).stderr
    step(record)
    check_whole(services.capture_step(record).trace)
    finish(record)


def test_the_size_limit_holds_for_each_capture(services):
    program = services.start(
        "launch 1 pause a launch 9000 pause b launch 5 pause c", GPUPROF_MAX_SIZE="8K"
    )
    assert services.capture_step(program).trace.losses.size_limit
    check_whole(services.capture_step(program).trace)


def test_captures_have_no_data_race(services):
    command, variables = sanitized_command(services.folder, "process_program", BUSY)
    program = services.start_command(command, **variables)
    for _ in range(3):
        assert services.capture(program.pid, "--duration", "300ms").trace.calls
    finish(program)


def test_no_file_is_overwritten(services):
    program = services.start("launch 1 pause ready")
    (services.folder / "a.pb").write_text("precious")
    names = [
        services.capture(program.pid, "--duration", "0.01", "-o", output).path
        for output in ("a.pb", "new/", "new")
    ]
    in_folder = [services.folder / f"new/capture-{program.pid}-{n}.pb" for n in (1, 2)]
    assert names == [services.folder / "a.pb", *in_folder]
    assert (services.folder / "a.1.pb").read_text() == "precious"
    for output, cause in {"none/a.pb": "No such file", "/dev/null": "not a regular"}.items():
        assert cause in services.capture(program.pid, "-o", output, status=2).stderr


def test_a_process_that_cannot_be_captured_is_explained(services):
    early = services.start("pause ready launch 1")
    plain = services.start("launch 1 pause ready", GPUPROF_WINDOW=None)
    ended = services.spawn(["true"])
    ended.stdout.read()
    os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
    causes = {early: "has not used the GPU yet", plain: "is not armed", ended: "is no process"}
    for program, cause in causes.items():
        assert cause in services.capture(program.pid, status=2).stderr
    assert not list(services.folder.glob("capture*"))


def test_of_several_armed_processes_one_must_be_named(services):
    one = " ".join(services.machine.command("launch 1 pause ready"))
    record = services.start_under_record(["sh", "-c", f"exec 3<&0; {one} <&3 & {one}; wait"])
    record.stdout.readline()
    pids = services.capture(record.pid, status=2).stderr.split("name one of them:")[1].split()
    assert [services.capture(pid, "--duration", "1ms").trace.header.pid for pid in pids] == [
        int(pid) for pid in pids
    ]
    assert len(pids) == 2
    finish(record)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("capture", "name one process"),
        ("capture 1 2", "name one process"),
        ("capture 12x", "not a process id"),
        ("capture 99999999999999999999", "not a process id"),
        ("capture 1 --duration 0s", "a time above 0"),
        ("capture 1 --duration soon", "a time above 0"),
        ("record --window manual --duration 5s -- true", "each gpuanalyze capture has its own"),
        ("record --window manual -o a.pb -- true", "each gpuanalyze capture has its own"),
    ],
)
def test_wrong_arguments_are_explained(words, cause):
    assert cause in analyzer.run(*words.split(), status=2).stderr


def test_arming_leaves_an_earlier_trace_alone(tmp_path):
    (tmp_path / "trace.pb").write_text("earlier")
    words = ["record", "--window", "manual", "--", standin.PROCESS_PROGRAM, "launch", "1"]
    standin.run_record(tmp_path, *words)
    assert [path.name for path in tmp_path.iterdir()] == ["trace.pb"]


def connect(program):
    channel = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    channel.connect(f"\0gpuprof-{os.stat('/proc/self/ns/pid').st_ino}-{program.pid}")
    return channel


def next_word(channel):
    return struct.unpack("qq", channel.recv(16))[0]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_only_the_owner_may_capture(services):
    program = services.start("launch 1 pause ready")
    os.seteuid(NOBODY)
    try:
        channel = connect(program)
    finally:
        os.seteuid(0)
    with channel:
        assert next_word(channel) == DENIED and not channel.recv(16)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=NOBODY, cwd="/") as other:
        assert "belongs to another user" in services.capture(other.pid, status=2).stderr


def test_wrong_requests_harm_nothing_and_leak_no_descriptor(services):
    program = services.start(BUSY)
    (listener,) = (
        task.parent
        for task in Path(f"/proc/{program.pid}/task").glob("*/comm")
        if task.read_text() == "gpuprof-listen\n"
    )
    kept = services.folder / "kept"
    kept.write_text("not empty")
    choose = random.Random(1)
    with open(kept, "r+b") as file, open(os.devnull, "wb") as device:
        for _ in range(300):
            message = struct.pack("qq", choose.choice([REQUEST, 0, 99]), choose.randint(-5, 5))
            message = (message + choose.randbytes(40))[: choose.choice([1, 15, 16, 16, 16, 50])]
            files = choose.choices([file.fileno(), device.fileno()], k=choose.randint(0, 3))
            with connect(program) as channel:
                assert next_word(channel) == READY
                socket.send_fds(channel, [message], files)
                assert next_word(channel) == FAILED and not channel.recv(16)
    assert len(list((listener / "fd").iterdir())) == 1 and kept.read_text() == "not empty"
    check_whole(services.capture(program.pid, "--duration", "50ms").trace)
