"""Each sketch that `explain` prints runs as it is written, and its fix keeps the checksum.
TORCH_PYTHON names the interpreter that has the frameworks."""

import os
import subprocess

import pytest

from support import sketches
from support.paths import BUILD, ROOT

PYTHON = os.environ.get("TORCH_PYTHON", "python3")
MODULES = {
    "pytorch": ["torch", "transformers"],
    "cupy": ["cupy"],
    "numba": ["numba"],
    "jax": ["jax"],
}


def test_cuda():
    output = subprocess.check_output([BUILD / "tests/gpu/sketches"], text=True)
    assert sketches.faults("cuda", output) == {}


@pytest.mark.parametrize("language", MODULES)
def test_python(language):
    probe = f"import importlib.util as u; exit(not all(map(u.find_spec, {MODULES[language]})))"
    if subprocess.run([PYTHON, "-c", probe]).returncode:
        pytest.skip(f"needs {MODULES[language]}; TORCH_PYTHON names another interpreter")
    variables = dict(PYTHONPATH=str(ROOT / "tests"), XLA_PYTHON_CLIENT_PREALLOCATE="false")
    command = [PYTHON, sketches.WORLDS / "world.py", language]
    output = subprocess.check_output(command, text=True, env=os.environ | variables)
    assert sketches.faults(language, output) == {}
