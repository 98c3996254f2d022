"""Sampling disturbs no program. `make stress` runs these for longer, and with another seed."""

import os

import pytest

from support import samples, standin
from support.tracefile import pb

pytestmark = standin.needs_recorder

PROGRAM = standin.FOLDER / "stress_program"
DURATION_MS = os.environ.get("STRESS_MS", "200")
SEED = os.environ.get("STRESS_SEED", "1")
# The parts of a group run side by side in one process.
GROUPS = [
    "sleep bytes",
    "sleep dlopen malloc fork spawn threads coroutines profile",
    "dlopen dlopen fork",
    "ring",
    "alarm",
    "stop",
    "catch sleep",
    "reset coroutines",
    "sigwait",
    "sigaltstack threads deep",
    "setuid malloc",
    "seccomp unshare",
]


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("use", ["cpu", "gpu", "old"])
def test_no_hang_interruption_or_changed_output(machine, group, use):
    run = machine.run(f"{DURATION_MS} {SEED} {use} {group}", program="stress_program")
    print(f"\nrounds with seed {SEED}, {use}:", *run.stdout.split(), end=" ")
    assert run.stdout.split()[::2] == group.split()
    if use == "cpu":
        assert (run.stderr, list(machine.folder.iterdir())) == ("", [])
    else:
        assert run.trace.end and samples.read(run.trace)


@samples.needs_ticks
def test_a_program_that_resets_and_catches_all_signals_is_still_sampled(tmp_path):
    for part, function in {"reset": "reset_handlers", "catch": "catch_everything"}.items():
        rows = samples.read(standin.record(tmp_path, [PROGRAM, "300", SEED, "gpu", part]).trace)
        assert samples.time_ns(rows, function, activity=pb.RUNNING)


@samples.needs_ticks
def test_a_tick_just_as_a_sleep_is_resumed_does_not_end_it(tmp_path):
    assert standin.record(tmp_path, [PROGRAM, "1", SEED, "cpu", "resume"]).stdout == "resume 1\n"


def test_the_program_notices_an_interruption(tmp_path):
    run = standin.record(tmp_path, [PROGRAM, "20000", SEED, "cpu", "interrupt"], status=1)
    assert "Interrupted system call" in run.stderr
