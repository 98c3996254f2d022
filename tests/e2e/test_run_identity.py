"""Which processes are one run, and which are ranks of a job."""

import os
import pty
import shlex
import subprocess

import pytest

from support import analyzer, recording, standin
from support.launchers import mpirun, script
from support.recording import SHIM

pytestmark = standin.needs_recorder

RECORD = [analyzer.PROGRAM, "record", "--"]
PRELOAD = ["env", f"LD_PRELOAD={SHIM}"]
APP = f"{shlex.quote(str(standin.PROCESS_PROGRAM))} launch 1"
ALLOCATION = dict(SLURM_JOB_ID=81, SLURM_PROCID=0, SLURM_NTASKS=4)


def start(machine, command, **variables):
    machine.record(command, LD_PRELOAD=None, GPUPROF_SHIM=SHIM, **variables)


def run_sizes(machine):
    ids = [trace.header.run_id for trace in machine.traces("**/*.pb").values()]
    assert all(ids)
    return sorted(ids.count(each) for each in set(ids))


def type_into_shell(machine, lines, prefix=(), **variables):
    """An interactive bash, with a terminal and so with job control."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, "; ".join([*lines, "exit\n"]).encode())
    subprocess.run(
        ["setsid", "--ctty", "--wait", *prefix, "bash", "--norc", "--noediting", "-i"],
        cwd=machine.folder,
        env=recording.environment(**machine.variables, HISTFILE="", **variables),
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        timeout=60,
        check=True,
    )
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("recorder", [RECORD, PRELOAD])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_one_command_is_one_run(machine, recorder, shell):
    for _ in range(2):
        start(machine, [*recorder, shell, "-c", f"{APP} & timeout 60 {APP}; wait; setsid -w {APP}"])
    assert run_sizes(machine) == [3, 3]


@pytest.mark.parametrize("recorder", [RECORD, PRELOAD])
@pytest.mark.parametrize("is_in_front", [True, False])
def test_a_job_is_one_run_on_either_side_of_the_launcher(machine, recorder, is_in_front):
    launcher = recorder + mpirun(2) if is_in_front else mpirun(2) + recorder
    for _ in range(2):
        start(machine, launcher + script(machine, "launch 1"))
    assert run_sizes(machine) == [2, 2]


def test_each_record_begins_a_run(machine):
    line = shlex.join(map(str, RECORD)) + " " + APP
    start(machine, [*PRELOAD, "sh", "-c", f"{line}; {line}"])
    assert run_sizes(machine) == [1, 1]


def test_each_command_typed_into_a_preloaded_shell_is_a_run(machine):
    type_into_shell(machine, [APP, APP, f'bash -c "{APP}; {APP}"', f'bash -c "{APP}; {APP}"'])
    assert run_sizes(machine) == [1, 1, 2, 2]


def test_ranks_started_by_hand_claim_no_run(machine):
    machine.run("launch 1", RANK=1, WORLD_SIZE=2)
    assert not machine.traces()["trace.rank1.pb"].header.HasField("run_id")


@pytest.mark.parametrize(
    "variables",
    [
        ALLOCATION | dict(SLURM_STEP_ID=0xFFFFFFFA),  # salloc
        ALLOCATION | dict(SLURM_STEP_ID=0, SLURM_PTY_PORT=40000),  # srun --pty
        ALLOCATION | dict(ENVIRONMENT="production"),  # an sbatch script
        dict(RANK=16),  # of a matrix
    ],
)
def test_leftover_variables_make_no_rank(machine, variables):
    header = machine.run("launch 1", **variables).trace.header
    assert header.run_id and not any(map(header.HasField, ["rank", "world_size", "job_id"]))


def as_task(command):
    return ["sh", "-c", 'SLURM_TASK_PID=$$ exec "$@"', "task", *command]


def test_a_command_typed_into_a_launched_shell_is_no_rank_but_a_job_started_there_has_them(machine):
    job = shlex.join(mpirun(2)) + " " + APP
    variables = ALLOCATION | dict(SLURM_STEP_ID=0, PMI_RANK=0, PMI_SIZE=2)
    type_into_shell(machine, [APP, job], as_task([]), **variables)
    has_rank = {name: trace.header.HasField("rank") for name, trace in machine.traces().items()}
    assert has_rank == {"trace.pb": False, "trace.rank0.pb": True, "trace.rank1.pb": True}


def test_a_step_that_inherits_a_terminals_variables_has_its_rank_0(machine):
    variables = ALLOCATION | dict(SLURM_STEP_ID=1, SLURM_PTY_PORT=40000, SLURM_STEP_NUM_TASKS=2)
    machine.record(as_task(script(machine, "launch 1")), **variables)
    header = machine.traces()["trace.rank0.pb"].header
    assert (header.rank, header.world_size, header.job_id) == (0, 2, b"81.1")
