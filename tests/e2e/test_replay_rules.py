"""The replay follows CUDA's and OpenCL's rules of order and blocking, and keeps the recorder's
hashing out of every price."""

from functools import partial

import pytest

from support import analyzer
from support.paths import ROOT
from support.simulate import DEFAULT_STREAM, MB, MS, US, Program
from support.tracefile import pb

EXACT = pytest.approx(1, rel=0.002)
CASES = ROOT.parent / "shared/cases/traces"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="../shared/cases is not at hand")


def report_of(program, tmp_path):
    return analyzer.data(program.save(tmp_path / "trace.pb"))


def hash_for(program, ns):
    program.calls[-1]["recorder_ns"] = ns
    program.block_until(program.now + ns)


HASHED_CALLS = {
    "blocking upload": lambda program: program.upload(20 * MB),
    "blocking download": lambda program: program.download(20 * MB),
    "queued upload": lambda program: program.upload(20 * MB, memory=pb.PINNED, stream=1),
    "stream wait": lambda program: program.synchronize(1),
    "device wait": lambda program: program.synchronize(device_id=0),
}


@pytest.mark.parametrize("call", HASHED_CALLS)
def test_hashing_changes_neither_the_time_without_the_recorder_nor_a_saving(call, tmp_path):
    def report(hashing_ns):
        program = Program()
        for _ in range(20):
            program.upload(50 * MB, line=2)
            program.launch("step", MS, stream=1)
            program.synchronize(1)
            HASHED_CALLS[call](program)
            hash_for(program, hashing_ns)
        program.synchronize()
        result = report_of(program, tmp_path)
        assert result["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.001)
        return result["replay"]["without_recorder_ns"], result["findings"][0]["saving_ns"]

    assert report(9 * MS) == pytest.approx(report(0), rel=0.002)


@needs_cases
def test_full_hashes_of_a_real_run_are_the_recorders():
    replay = analyzer.data(CASES / "sparse_edit-full-hash.pb")["replay"]
    assert replay["wall_ns"] - replay["without_recorder_ns"] == pytest.approx(810 * MS, rel=0.05)


def replayed(program, tmp_path):
    """The replay's time as a share of the recorded."""
    return report_of(program, tmp_path)["replay"]["wall_ns"] / program.wall_ns


def on_host(program, ns=15 * MS):
    """Time that a replay which misses a wait would overlap with the device's."""
    program.host(ns)


def kernel_then_legacy_copy(takes_turns):
    program = Program()
    program.start_up(MS)
    for _ in range(20):
        program.launch("step", 20 * MS, stream=1)
        if takes_turns:
            program.done[DEFAULT_STREAM] = program.done[1]
        program.download(MB)
        on_host(program)
    program.synchronize()
    return program


def test_a_stream_of_unknown_kind_holds_up_the_legacy_stream(tmp_path):
    report = report_of(kernel_then_legacy_copy(takes_turns=True), tmp_path)
    assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.001)
    assert report["free_transfers_saving_ns"] == pytest.approx(2.1 * MS, rel=0.1)


def test_unless_the_legacy_stream_overtook_it(tmp_path):
    assert replayed(kernel_then_legacy_copy(takes_turns=False), tmp_path) == EXACT


def test_or_it_overtook_the_legacy_stream(tmp_path):
    program = Program()
    program.start_up(MS)
    for _ in range(20):
        program.launch("step", 20 * MS)
        program.download(500 * MB, memory=pb.PINNED, stream=1)
        program.synchronize()
    assert replayed(program, tmp_path) == EXACT


def launch_on(program, device, ns):
    program.launch("step", ns, stream=10 + device)
    program.work[-1] |= dict(device_id=device, start_ns=program.now + US)
    program.done[10 + device], program.done["kernels"] = program.now + US + ns, 0


def synchronize_device(program, device, named):
    columns = dict(device_id=device) if named else {}
    program.call("cudaDeviceSynchronize", pb.WAIT_DEVICE, US, **columns)
    program.block_until(program.done[10 + device] + US)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("waited_for", [[0, 1], [1, 0], [0], [1]])
@pytest.mark.parametrize("slow_device", [0, 1])
def test_a_device_wide_wait_is_for_one_device(named, waited_for, slow_device, tmp_path):
    program = Program()
    for _ in range(10):
        for device in range(2):
            launch_on(program, device, 20 * MS if device == slow_device else 5 * MS)
        for device in waited_for:
            synchronize_device(program, device, named)
            on_host(program, 16 * MS)
    assert replayed(program, tmp_path) == EXACT


def test_a_named_device_is_waited_for_even_if_it_was_idle(tmp_path):
    """With faster uploads, the kernel on the other device is what the loop waits for."""
    program = Program()
    for _ in range(10):
        launch_on(program, 1, 8 * MS)
        program.upload(100 * MB)
        synchronize_device(program, 1, named=True)
        on_host(program)
    saving_ns = report_of(program, tmp_path)["free_transfers_saving_ns"]
    assert saving_ns == pytest.approx(10 * 2 * MS, rel=0.02)


def test_a_wait_for_a_green_context_is_for_its_streams_alone(tmp_path):
    program = Program()
    for _ in range(10):
        program.download(1000 * MB, memory=pb.PINNED, stream=2)
        program.launch("step", 10 * MS, stream=1)
        program.call("cudaExecutionCtxSynchronize", pb.WAIT_DEVICE, US, device_id=0)
        program.block_until(program.done[1] + US)
        on_host(program)
    assert replayed(program, tmp_path) == EXACT


def test_context_events_cover_all_streams(tmp_path):
    program = Program()
    for _ in range(10):
        program.upload(1000 * MB, memory=pb.PINNED, stream=1)
        program.call("cuCtxRecordEvent", pb.EVENT_RECORD, event_id=1, device_id=0)
        program.call("cuCtxWaitEvent", pb.STREAM_WAIT_EVENT, event_id=1, device_id=0)
        program.done[2] = program.done[1]
        program.launch("step", 10 * MS, stream=2)
        program.synchronize(2)
    assert replayed(program, tmp_path) == EXACT


def operation(program, name, kind, blocks, flags=0, pieces=1, **work):
    program.call(name, kind, flags=flags, bytes=MB)
    for _ in range(pieces):
        end_ns = program.queue("other", DEFAULT_STREAM, 2 * MS, operation=kind, bytes=MB, **work)
    if blocks:
        program.block_until(end_ns + US)


def copy_without_record(program):
    program.call("cudaMemcpy", pb.COPY, bytes=MB)
    program.block_until(program.done[DEFAULT_STREAM] + 100 * US)


def small_upload_that_waits(program):
    program.upload(64)
    program.block_until(program.done[DEFAULT_STREAM])


def memset(memory, blocks, flags=0):
    return partial(
        operation,
        name="cudaMemset",
        kind=pb.MEMSET,
        blocks=blocks,
        flags=flags,
        destination_kind=memory,
    )


def copy(blocks, name="cudaMemcpy", **work):
    return partial(operation, name=name, kind=pb.COPY, blocks=blocks, **work)


OPERATIONS = {
    "pinned memset": memset(pb.PINNED, blocks=True),
    "managed memset": memset(pb.MANAGED, blocks=True),
    "queued pinned memset": memset(pb.PINNED, blocks=False, flags=pb.ASYNC),
    "device memset": memset(pb.DEVICE, blocks=False),
    "host copy": copy(True, direction=pb.ON_HOST, destination_kind=pb.PINNED),
    "queued host copy": copy(
        True, flags=pb.ASYNC, direction=pb.ON_HOST, destination_kind=pb.PAGEABLE
    ),
    "host copy without a record": copy_without_record,
    "device copy": copy(False, direction=pb.ON_DEVICE, destination_kind=pb.DEVICE),
    "managed copy": copy(True, direction=pb.ON_DEVICE, destination_kind=pb.MANAGED),
    "peer copy in two pieces": copy(False, pieces=2, direction=pb.PEER, destination_kind=pb.DEVICE),
    "copy in pieces": copy(True, pieces=3, direction=pb.ON_HOST, destination_kind=pb.PINNED),
    "small upload that waits": small_upload_that_waits,
    "blocking SVM copy": copy(True, "clEnqueueSVMMemcpy", destination_kind=pb.MANAGED),
    "queued SVM copy": copy(
        False, "clEnqueueSVMMemcpy", flags=pb.ASYNC, destination_kind=pb.MANAGED
    ),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_calls_wait_for_earlier_work_is_not_its_cost(name, tmp_path):
    """Free uploads save what leaving them out saves: waits shrink with what they are for."""

    def loop(upload_bytes):
        program = Program(api=pb.OPENCL if "SVM" in name else pb.CUDA)
        for _ in range(10):
            program.upload(upload_bytes, memory=pb.PINNED, stream=DEFAULT_STREAM)
            program.launch("step", 5 * MS)
            OPERATIONS[name](program)
            on_host(program)
            program.synchronize(DEFAULT_STREAM)
        return program

    program = loop(1000 * MB)
    report = report_of(program, tmp_path)
    assert report["replay"]["wall_ns"] / program.wall_ns == EXACT
    saving_ns = program.wall_ns - loop(1).wall_ns
    assert report["free_transfers_saving_ns"] == pytest.approx(saving_ns, rel=0.01)


def test_a_copy_between_devices_waits_for_the_other_device(tmp_path):
    program = Program()
    for _ in range(10):
        launch_on(program, 1, 20 * MS)
        program.done[DEFAULT_STREAM] = program.done[11]
        copy(False, "cudaMemcpyPeer", direction=pb.PEER, destination_kind=pb.DEVICE)(program)
        program.synchronize(DEFAULT_STREAM)
        on_host(program)
    assert replayed(program, tmp_path) == EXACT


def test_a_queue_that_runs_out_of_order_overlaps_its_commands(tmp_path):
    program = Program(api=pb.OPENCL)
    for _ in range(10):
        program.launch("step", 20 * MS, stream=1)
        kernel_end_ns, program.done[1] = program.done[1], 0
        program.upload(500 * MB, memory=pb.PINNED, stream=1)
        program.done[1] = kernel_end_ns
        program.synchronize(1)
    assert replayed(program, tmp_path) == EXACT


def test_pauses_in_a_graph_are_the_graphs(tmp_path):
    program = Program()
    for _ in range(10):
        program.call("cudaGraphLaunch", pb.GRAPH_LAUNCH)
        for _ in range(3):
            program.done[1] = max(program.done[1], program.now) + 4 * MS
            program.queue("kernels", 1, MS, operation=pb.LAUNCH, name_id=program.string("node"))
        program.synchronize(1)
    assert replayed(program, tmp_path) == EXACT


@needs_cases
@pytest.mark.parametrize(
    "name", ["per-thread-stream.pb", "two-gpus-sync.pb", "stream-waits.json.gz"]
)
def test_cases_replay_as_recorded(name):
    report = analyzer.data(CASES / name)
    assert report["replay"]["without_recorder_ns"] == pytest.approx(report["wall_ns"], rel=0.005)
    assert report["free_transfers_saving_ns"] < 0.01 * report["wall_ns"]
