"""Host samples beside the real driver and CUPTI."""

import pytest

from e2e import test_sampling as sampling
from e2e import test_sampling_stress as stress
from support import samples
from support.paths import BUILD
from support.recording import Machine, torch_python

SCRIPT = """\
import time, torch
def prepare():
    time.sleep(0.01)
    return sum(range(500_000))
values = torch.ones(1000, device="cuda")
for _ in range(100):
    prepare()
    values += 1
    torch.cuda.synchronize()
"""


@pytest.fixture
def machine(tmp_path):
    return Machine(BUILD / "tests/gpu", tmp_path)


@pytest.fixture
def program():
    return "sampled_program"


test_stress = stress.test_no_hang_interruption_or_changed_output
test_running = samples.needs_ticks(
    sampling.test_running_code_is_seen_from_the_start_on_every_thread
)
test_blocked = samples.needs_ticks(sampling.test_a_blocked_thread_is_seen_with_what_it_waits_in)
test_pause = samples.needs_ticks(sampling.test_a_pause_has_no_samples_and_no_timers)


def test_a_python_function_that_holds_up_the_gpu_is_seen(machine):
    """Under gVisor too, where only looks see it."""
    rows = samples.read(machine.record([torch_python(), "-c", SCRIPT]).trace)
    assert samples.time_ns(rows, "prepare") > 0.7e9
