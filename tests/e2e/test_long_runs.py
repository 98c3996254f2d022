"""Runs that are replayed from excerpts, and progress on a terminal."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import time

import pytest

from support import analyzer
from support.paths import BUILD
from support.simulate import MB, US, Program


def test_excerpts_give_the_findings_of_the_whole_replay(tmp_path):
    path = tmp_path / "long.pb"
    subprocess.run([BUILD / "tests/generate-trace", "520000", path, "7"], check=True)
    # The optimised build: with the sanitizers, this would take a minute.
    command = [BUILD / "bin/gpuanalyze", "--json", path]
    estimated, exact = (
        json.loads(subprocess.check_output(command + more)) for more in ([], ["--exact"])
    )
    assert (estimated["replay"]["from_excerpts"], exact["replay"]["from_excerpts"]) == (True, False)
    assert estimated["parts"] == exact["parts"] and len(exact["findings"]) >= 2
    assert estimated["wall_ns_at_10x"] == pytest.approx(exact["wall_ns_at_10x"], rel=0.02)
    for guess, truth in zip(estimated["findings"], exact["findings"], strict=True):
        assert (guess["id"], guess["calls"]) == (truth["id"], truth["calls"])
        assert guess["saving_ns"]["value"] == pytest.approx(truth["saving_ns"]["value"], rel=0.05)


def test_a_trace_that_shrinks_while_it_is_read_gets_a_message(tmp_path):
    path = tmp_path / "long.pb"
    subprocess.run([BUILD / "tests/generate-trace", "1000000", path], check=True)
    command = [BUILD / "bin/gpuanalyze", "export", "--format", "csv", "-o", "/dev/stdout", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as export:
        export.stdout.read(1000)
        path.write_bytes(b"")
        message = export.communicate()[1]
    assert export.returncode == 2 and b"while it was being read" in message


def test_a_service_may_have_a_thread_and_a_name_for_each_request(tmp_path):
    program = Program()
    for request in range(70_000):
        program.thread = request + 1
        with program.range(f"request {request}"):
            program.launch("serve", 10 * US)
            program.synchronize()
    for row in program.calls + program.work:
        row["correlation_id"] = (row["correlation_id"] - 1000) % 2**32
    command = [BUILD / "bin/gpuanalyze", "--json", program.save(tmp_path / "trace.pb")]
    report = json.loads(subprocess.check_output(command))
    assert report["complete"] and report["totals"]["kernel_ns"] == 70_000 * 10 * US
    assert len(report["ranges"]) == 70_000
    last = json.loads(subprocess.check_output([*command, "--range", "request 69999"]))
    assert last["totals"]["kernels"] == 1


def stderr_of_slow_report(folder, reader, writer):
    """The report is made slow by letting it run for only a twentieth of its first second."""
    command = [analyzer.PROGRAM, folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=writer) as report:
        os.close(writer)
        for _ in range(10):
            report.send_signal(signal.SIGSTOP)
            time.sleep(0.095)
            report.send_signal(signal.SIGCONT)
            time.sleep(0.005)
    assert report.returncode == 0
    shown = b""
    with contextlib.suppress(OSError):
        while more := os.read(reader, 4096):
            shown += more
    os.close(reader)
    return shown


def test_progress_shows_on_a_terminal_only_and_is_erased(tmp_path):
    program = Program()
    program.upload(MB)
    trace = b"".join(program.packets())
    for number in range(300):
        (tmp_path / f"{number}.pb").write_bytes(trace)
    shown = stderr_of_slow_report(tmp_path, *pty.openpty())
    assert b" of 300: " in shown and shown.endswith(b"\r\x1b[K")
    assert stderr_of_slow_report(tmp_path, *os.pipe()) == b""
