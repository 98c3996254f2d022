"""Commands that start the stand-in's program several times."""

import shlex
import shutil

import pytest


def mpirun(ranks):
    path = shutil.which("mpiexec.hydra")
    if not path:
        pytest.skip("MPICH is not installed")
    return [path, "-launcher", "fork", "-localhost", "127.0.0.1", "-iface", "lo", "-n", str(ranks)]


def script(machine, *steps):
    """Runs the program once for each of the steps, which may use the shell's variables."""
    program = shlex.quote(machine.command("")[0])
    return ["sh", "-c", "".join(f"{program} {some}; " for some in steps) + "true"]
