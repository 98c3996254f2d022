"""Every failure reaches the trace once, with its code, and a wait says which device it is for."""

import pytest

from support import claims, standin
from support.tracefile import ABSENT, pb

pytestmark = standin.needs_recorder

ILLEGAL_ADDRESS = 700


def run(machine, mishap, status=0, **variables):
    return machine.run(mishap, status, program="mishaps_program", **variables)


def failures(trace):
    failed = sorted((c for c in trace.calls if c.flags & pb.FAILED), key=lambda c: c.start_ns)
    for call in failed:
        call.name = trace.strings[call.name_id]
    return failed


def test_each_refusal_is_recorded_once_with_its_code_and_stack(machine):
    result = run(machine, "refusals")
    *refused, poll = failures(result.trace)
    assert [call.name for call in refused] == [
        "cudaSetDevice",
        "cudaDeviceGetAttribute",
        "cuFuncSetAttribute",
        "cudaMemcpy",
        "cudaLaunchKernelExC",
        "cuLaunchKernel",
    ]
    assert [call.error for call in refused] == [*map(int, result.stdout.split()), 1]
    assert [call.operation for call in refused[-2:]] == [pb.LAUNCH] * 2
    for call in refused:
        assert "refusals" in claims.functions_of(result.trace, call.stack_id)
    assert (poll.operation, poll.error) == (pb.QUERY, ABSENT)
    names = [result.trace.strings[call.name_id] for call in result.trace.calls]
    assert names.count("cudaDeviceGetAttribute") == 1 and "cudaLaunchKernel" not in names


def test_a_fault_that_a_call_reports_is_not_repeated_at_exit(machine):
    result = run(machine, "checked-fault", status=1)
    (wait,) = failures(result.trace)
    assert (wait.name, wait.error) == ("cudaDeviceSynchronize", ILLEGAL_ADDRESS)
    assert int(result.stdout) == ILLEGAL_ADDRESS


def test_every_call_after_a_fault_fails_once(machine):
    failed = failures(run(machine, "ignored-fault").trace)
    assert [call.operation for call in failed] == [pb.COPY, pb.LAUNCH] * 8 + [pb.FREE_DEVICE]
    assert {call.error for call in failed} == {ILLEGAL_ADDRESS}


@pytest.mark.parametrize("mishap", ["unchecked-fault", "fault-then-reset"])
def test_a_fault_that_no_call_reports_is_found(machine, mishap):
    (fault,) = failures(run(machine, mishap).trace)
    assert (fault.name, fault.error, fault.device_id) == ("cuCtx:fault", ILLEGAL_ADDRESS, 0)


def test_waits_name_the_device_of_their_context(machine):
    trace = run(machine, "context-waits").trace
    waits = (pb.WAIT_DEVICE, pb.EVENT_RECORD, pb.STREAM_WAIT_EVENT)
    calls = [call for call in trace.calls if call.operation in waits]
    if not calls:
        pytest.skip("the program was built with CUDA 12")
    assert [(trace.strings[c.name_id], c.device_id, c.stream_id != ABSENT) for c in calls] == [
        ("cudaDeviceSynchronize", 0, False),
        ("cudaEventRecord", ABSENT, True),
        *[("cudaDeviceSynchronize", 1, False)] * any(device.id for device in trace.devices),
        ("cuCtxRecordEvent", 0, False),
        ("cuCtxWaitEvent", 0, False),
        ("cuCtxSynchronize", 0, False),
    ]
    assert len({call.event_id for call in calls} - {ABSENT}) == 1


def test_a_stream_that_is_made_in_a_pause_is_declared(machine):
    steps = "capture begin capture launch capture end profiler start capture replay"
    trace = machine.run(steps, GPUPROF_WINDOW="profiler").trace
    (stream,) = (phase for phase in trace.phases if phase.kind > pb.PAUSED)
    assert (stream.kind, stream.stream_id) == (pb.NON_BLOCKING_STREAM, trace.work[0].stream_id)
    assert pb.STREAM_CREATE not in {call.operation for call in trace.calls}
