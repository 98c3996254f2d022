"""Runs the stand-in's programs (tests/standin/) under the recorder."""

import subprocess

import pytest

from support import analyzer, recording
from support.paths import BUILD
from support.tracefile import pb

FOLDER = BUILD / "tests/standin"
LIBRARY = FOLDER / "libcuda.so.1"
PROCESS_PROGRAM = FOLDER / "process_program"
VARIABLES = {"GPUPROF_CUPTI": LIBRARY, "LD_LIBRARY_PATH": FOLDER}
RECORD_VARIABLES = {"GPUPROF_SHIM": str(recording.SHIM), "GPUPROF_CUPTI": str(LIBRARY)}

needs_recorder = pytest.mark.skipif(
    not LIBRARY.exists(), reason="the CUDA stand-in is built only with the CUDA Toolkit"
)


def machine(folder):
    return recording.Machine(FOLDER, folder, **VARIABLES)


def record(folder, command, status=0, **variables):
    return recording.record(folder, command, status, **VARIABLES | variables)


def run_record(folder, *arguments, status=0, **variables):
    """A command of the analyzer's that starts programs."""
    return analyzer.run(*arguments, cwd=folder, env=RECORD_VARIABLES | variables, status=status)


def run_steps(folder, steps, status=0, **variables):
    """Steps are those of process_program.c, such as "launch 3 end 7"."""
    return record(folder, [PROCESS_PROGRAM, *steps.split()], status, **variables)


def start_steps(folder, steps, stderr=subprocess.DEVNULL, **variables):
    return subprocess.Popen(
        [PROCESS_PROGRAM, *steps.split()],
        cwd=folder,
        env=recording.environment(**VARIABLES | variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    )


def launch_counts(trace):
    """The launch calls, and the kernels that ran."""
    return tuple(
        sum(row.operation == pb.LAUNCH for row in rows) for rows in (trace.calls, trace.work)
    )
