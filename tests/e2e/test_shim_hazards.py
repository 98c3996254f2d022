"""The programs of tests/standin/hazards_program.c come through a recording unharmed."""

from e2e.test_shim_windows import ranges
from support import standin
from support.standin import launch_counts

pytestmark = standin.needs_recorder


def run(machine, hazard, **variables):
    return machine.run(hazard, program="hazards_program", **variables)


def test_a_frame_without_unwind_tables_may_point_at_freed_memory(machine):
    assert launch_counts(run(machine, "no-unwind-tables").trace) == (2, 2)


def test_a_range_may_open_under_a_lock_that_a_fork_waits_for(machine):
    trace = run(machine, "fork-handler").trace
    assert sorted(ranges(trace)) == [("outer", 1), ("refill", 0)] and not trace.losses


def test_a_fork_handler_that_precedes_ours_costs_only_the_range(machine):
    trace = run(machine, "early-fork-handler").trace
    assert ranges(trace) == [("outer", 1)] and trace.losses.unwritten == 1


def test_an_exit_handler_finds_errno_as_it_was(machine):
    assert run(machine, "errno-at-exit").trace.end


def test_a_failed_write_takes_only_its_own_signal(machine):
    listing = machine.folder / "list"
    assert "cannot add to" in run(machine, "pending-signal", GPUPROF_ANNOUNCE=listing).stderr
