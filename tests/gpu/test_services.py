"""Captures, and a thread for each request: the stand-in's tests, here on a real GPU."""

import pytest

from e2e import test_capture as captures
from e2e.test_shim_services import MB, serve
from support.paths import BUILD
from support.recording import Machine
from support.services import Services
from support.standin import launch_counts


@pytest.fixture
def machine(tmp_path):
    return Machine(BUILD / "tests/gpu", tmp_path)


@pytest.fixture
def services(machine):
    with Services(machine, BUILD / "bin/gpuanalyze") as started:
        yield started


test_three_captures = captures.test_each_capture_holds_its_own_window_and_opens_whole
test_busy_service = captures.test_a_busy_service_is_captured_again_and_again
test_late_work = captures.test_work_that_outlasts_the_window_is_waited_for
test_long_kernel = captures.test_a_kernel_that_runs_on_holds_up_neither_this_capture_nor_the_next
test_graphs = captures.test_streams_and_graphs_from_before_a_capture_are_known
test_killed_capture = captures.test_a_capture_that_is_killed_ends_the_window
test_exit = captures.test_a_program_that_ends_meanwhile_leaves_what_came_before
test_exit_while_ending = captures.test_an_exit_does_not_wait_for_a_capture_that_is_ending
test_exec = captures.test_the_program_after_an_exec_is_armed_anew
test_owner = captures.test_only_the_owner_may_capture


def test_a_thread_for_each_request(machine):
    run = serve(machine, "threads 10000 20000")
    assert launch_counts(run.trace) == (30000, 30000) and not run.trace.losses
    assert run.memory[1] - run.memory[0] < 30 * MB
