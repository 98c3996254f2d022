"""The recorder and seqscan's OpenCL form on the GPU's own OpenCL driver."""

import pytest

from e2e.test_opencl import SCENARIOS
from support import apps, seqscan
from support.opencl import PROGRAMS, check, claimer
from support.recording import record


@pytest.mark.parametrize("scenario", [name for name in SCENARIOS if name != "forks"])
def test_trace_holds_what_the_program_did(tmp_path, scenario):
    run = record(tmp_path, claimer(scenario))
    check(run)
    assert [device.is_cpu for device in run.trace.devices] == [False]


def test_program_sees_nothing_of_the_recorder(tmp_path):
    command = [PROGRAMS / "observer"]
    record(tmp_path, command, LD_PRELOAD=None)  # compiling for the first time changes errno
    plain, recorded = record(tmp_path, command, LD_PRELOAD=None), record(tmp_path, command)
    assert recorded.stdout == plain.stdout
    assert [device.is_cpu for device in recorded.trace.devices] == [False]


@seqscan.needs_examples
def test_seqscan_gives_the_same_scores_as_through_cuda():
    arguments = "--all-scores", "--max-queries", 50, seqscan.REAL_QUERIES, seqscan.REAL_DATABASE
    scores = apps.output("seqscan", *arguments)
    is_same = apps.output("seqscan-opencl", *arguments) == scores  # too long for pytest to diff
    assert scores and is_same
