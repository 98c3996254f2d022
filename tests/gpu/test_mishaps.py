"""Failures, exits, neighbours and hashes: the stand-in's tests, here on a real GPU."""

import pytest

from e2e import test_shim_content as content
from e2e import test_shim_errors as errors
from e2e import test_shim_exit as exits
from e2e import test_shim_neighbours as neighbours
from support.paths import BUILD
from support.recording import Machine

# NVIDIA's driver does no work once it has shut down, and CUPTI cannot be made to fail.
STANDIN_ONLY = [
    exits.test_work_is_recorded_wherever_it_runs,
    neighbours.test_cuptis_own_failure_is_named_with_the_time,
]

globals().update(
    (name, test)
    for module in (content, errors, exits, neighbours)
    for name, test in vars(module).items()
    if name.startswith("test_") and test not in STANDIN_ONLY
)


@pytest.fixture
def machine(tmp_path):
    return Machine(BUILD / "tests/gpu", tmp_path)
