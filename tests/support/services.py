"""Starts armed programs, and captures them."""

import signal
import subprocess
from types import SimpleNamespace

from support import analyzer, recording, tracefile


class Services:
    """Programs run in `machine.folder`, and so does `capture`. Leaving stops all that are left."""

    def __init__(self, machine, gpuanalyze=analyzer.PROGRAM):
        self.machine, self.folder, self.gpuanalyze = machine, machine.folder, gpuanalyze
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill()
            process.communicate()

    def spawn(self, command, **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = recording.environment(**variables)
        self.started.append(
            subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **pipes)
        )
        return self.started[-1]

    def start_command(self, command, **variables):
        """Returns once it has printed a line."""
        settings = self.machine.variables | {"GPUPROF_WINDOW": "manual"} | variables
        program = self.spawn(command, **settings)
        assert program.stdout.readline(), program.stderr.read()
        return program

    def start(self, steps, **variables):
        """Steps are those of process_program.c. It returns at the first "pause"."""
        return self.start_command(self.machine.command(steps), **variables)

    def start_under_record(self, command):
        words = [self.gpuanalyze, "record", "--window", "manual", "--", *command]
        settings = {"GPUPROF_WINDOW": None, "LD_PRELOAD": None, "GPUPROF_SHIM": recording.SHIM}
        return self.start_command(words, **settings)

    def spawn_capture(self, pid, *options):
        return self.spawn([self.gpuanalyze, "capture", str(pid), *options], LD_PRELOAD=None)

    def begin(self, program, *options):
        """Returns the command once recording is on."""
        capture = self.spawn_capture(program.pid, *options)
        line = capture.stderr.readline()
        assert "capturing process" in line, line
        return capture

    def outcome(self, capture, status=0):
        stdout, stderr = capture.communicate(timeout=60)
        assert capture.returncode == status, stderr
        path = self.folder / stdout.rstrip("\n") if stdout else None
        return SimpleNamespace(path=path, trace=path and tracefile.read(path), stderr=stderr)

    def end(self, capture, status=0):
        capture.send_signal(signal.SIGINT)
        return self.outcome(capture, status)

    def capture(self, pid, *options, status=0):
        return self.outcome(self.spawn_capture(pid, *options), status)

    def capture_step(self, program):
        """A capture of all that the program does from one pause to the next."""
        capture = self.begin(program)
        step(program)
        return self.end(capture)


def step(program):
    """Lets it go on from a pause, and returns the next line that it prints."""
    program.stdin.write("\n")
    program.stdin.flush()
    line = program.stdout.readline()
    assert line, program.stderr.read()
    return line


def finish(program, status=0):
    """Lets it run to its end, and returns its stderr."""
    stderr = program.communicate("", timeout=60)[1]
    assert program.returncode == status, stderr
    return stderr
