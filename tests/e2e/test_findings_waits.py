"""A fix that takes out a blocking call keeps, and pays for, a wait that the program relies on."""

import pytest

from e2e.test_findings_rules import DEVICE, HOST, PINNED, UP, advice, explained, near, saving
from support.simulate import KB, MB, MS, US, Program
from support.tracefile import pb

TURNS = 100
OTHER_HOST, OTHER_DEVICE = 2 * HOST, 2 * DEVICE
KEPT = "wait where it ends an async copy"


def transfer(program, direction, size=5 * KB, stream=7, **options):
    ends = [OTHER_HOST, OTHER_DEVICE][:: 1 if direction == pb.UPLOAD else -1]
    places = dict(source_address=ends[0], address=ends[1])
    program.copy(direction, size, stream=stream, line=30, **places, **PINNED, **options)


def repeat(program):
    program.upload(100 * MB, line=10, data=1, **UP, **PINNED)


def scratch(program):
    program.free(program.allocate(MB, ns=MS, line=10), ns=MS, line=11)


def turns(blocking_call, before=lambda program: None):
    """Without the call's wait, the host's millisecond runs beside the kernel's."""
    program = Program()
    for _ in range(TURNS):
        program.launch("work", MS, line=20)
        before(program)
        blocking_call(program)
        program.host(MS)
    program.synchronize(line=40)
    return program


@pytest.mark.parametrize(
    ("direction", "size"), [(pb.UPLOAD, KB), (pb.DOWNLOAD, KB), (pb.DOWNLOAD, 4)]
)
@pytest.mark.parametrize(
    ("call", "name"), [(repeat, "repeated-upload"), (scratch, "alloc-in-loop")]
)
def test_the_only_wait_for_a_transfer_stays(tmp_path, call, name, direction, size):
    free = explained(turns(call), tmp_path)
    bound = explained(turns(call, lambda program: transfer(program, direction, size)), tmp_path)
    assert free["id"] == bound["id"] == name
    assert KEPT in bound["fix"] and "Synchronize" in bound["sketch"]["after"]
    assert "wait" not in free["fix"] and "Synchronize" not in free["sketch"]["after"]
    lost_ns = free["saving_ns"]["value"] - bound["saving_ns"]["value"]
    assert lost_ns == near(TURNS * MS, 0.1)


@pytest.mark.parametrize("call", [repeat, scratch])
@pytest.mark.parametrize(("stream", "stays"), [(7, False), (8, True)])
def test_an_earlier_wait_for_the_same_stream_frees_it(tmp_path, call, stream, stays):
    def download_and_wait(program):
        transfer(program, pb.DOWNLOAD)
        program.synchronize(stream, line=31)

    assert (KEPT in explained(turns(call, download_and_wait), tmp_path)["fix"]) == stays


def test_a_wait_for_a_stream_that_awaited_the_transfer_frees_it_too(tmp_path):
    def download_and_wait(program):
        transfer(program, pb.DOWNLOAD, stream=8)
        program.record_event(1, 8)
        program.await_event(1, 7)
        program.synchronize(7, line=31)

    assert KEPT not in explained(turns(scratch, download_and_wait), tmp_path)["fix"]


def test_freeing_pinned_memory_may_be_the_wait_for_its_upload(tmp_path):
    program = Program()
    for _ in range(TURNS):
        block = program.allocate(MB, pb.ALLOCATE_PINNED, MS, line=10)
        program.upload(MB, stream=7, source_address=block, address=DEVICE, **PINNED)
        program.free(block, pb.FREE_PINNED, line=11)
    finding = explained(program, tmp_path)
    assert finding["id"] == "pinning-overhead"
    assert KEPT in finding["fix"] and "Synchronize" in finding["sketch"]["after"]


@pytest.mark.parametrize("downloads", [False, True])
def test_a_frameworks_upload_takes_its_wait_along(tmp_path, downloads):
    def to_device(program):
        program.upload(100 * MB, stream=7, line=10, data=1, **UP, **PINNED)
        program.synchronize(7, line=10)

    program = turns(to_device, lambda program: downloads and transfer(program, pb.DOWNLOAD))
    assert (KEPT in explained(program, tmp_path)["fix"]) == downloads


@pytest.mark.parametrize("refills", [False, True])
def test_a_read_back_may_be_the_wait_for_an_upload(report_of, refills):
    program = turns(
        lambda program: program.download(4, line=10),
        lambda program: refills and transfer(program, pb.UPLOAD),
    )
    assert (("sync-in-loop", 10) in advice(report_of(program))) != refills


def test_a_wait_that_some_turns_need_stays_for_those(tmp_path):
    program = Program()
    for turn in range(TURNS):
        program.launch("work", MS)
        if turn % 10 == 5:
            transfer(program, pb.DOWNLOAD)
        program.synchronize(line=10)
        program.host(MS)
    finding = explained(program, tmp_path)
    assert KEPT in finding["fix"] and "this_turn_needs_it" in finding["sketch"]["after"]


@pytest.mark.parametrize("waits_itself", [False, True])
def test_a_thread_may_leave_the_wait_for_its_transfer_to_another(tmp_path, waits_itself):
    def download_on_a_thread(program):
        program.thread = 2
        transfer(program, pb.DOWNLOAD, stream=8)
        program.thread = 1
        scratch(program)
        if waits_itself:
            program.thread = 2
            program.synchronize(8, line=31)
            program.thread = 1

    assert (KEPT in explained(turns(download_on_a_thread), tmp_path)["fix"]) != waits_itself


def test_a_graph_may_hold_the_transfer(report_of):
    program = Program()
    for _ in range(TURNS):
        program.launch("work", MS)
        program.calls[-1]["operation"] = pb.GRAPH_LAUNCH
        kinds = dict(source_kind=pb.DEVICE, destination_kind=pb.PINNED)
        program.queue(
            "copies", 7, 5 * US, operation=pb.COPY, bytes=KB, direction=pb.DOWNLOAD, **kinds
        )
        program.synchronize(line=10)
        program.host(MS)
    assert advice(report_of(program)) == []


def two_streams(between, awaits=False):
    program = Program()
    for turn in range(TURNS):
        stream = 8 + turn % 2
        if awaits and turn:
            program.await_event(1, stream)
        program.launch("work", MS, stream=stream)
        if awaits:
            program.record_event(1, stream)
        between(program)
        program.host(MS)
    return program


@pytest.mark.parametrize("awaits", [False, True])
def test_a_wait_may_be_what_orders_two_streams(report_of, tmp_path, awaits):
    program = two_streams(lambda program: program.synchronize(line=10), awaits)
    assert advice(report_of(program)) == [("sync-in-loop", 10)] * awaits
    finding = explained(two_streams(scratch, awaits), tmp_path)
    assert ("orders two streams" in finding["fix"]) != awaits


@pytest.mark.parametrize("serves_copy", [False, True])
def test_a_wait_may_guard_pinned_memory_that_kernels_read(report_of, tmp_path, serves_copy):
    def with_block(call):
        program = turns(call)
        block = program.allocate(MB, pb.ALLOCATE_PINNED, line=5)
        if serves_copy:
            program.download(MB, source_address=DEVICE, address=block, **PINNED)
        return program

    for call in (lambda each: each.synchronize(line=10), lambda each: each.download(4, line=10)):
        assert advice(report_of(with_block(call))) == [("sync-in-loop", 10)] * serves_copy
    assert ("guards host memory" in explained(with_block(scratch), tmp_path)["fix"]) != serves_copy


@pytest.mark.parametrize("waits", [False, True])
def test_pinning_keeps_an_async_copy_blocking_if_its_buffer_is_reused(report_of, waits):
    program = Program()
    for _ in range(TURNS):
        program.upload(100 * MB, stream=7, line=10, **UP)
        program.host(5 * MS)
        if waits:
            program.synchronize(7, line=11)
    report = report_of(program)
    assert ("wait after each async copy" in report["findings"][0]["fix"]) != waits
    assert saving(report) == near(TURNS * (10 if waits else 8.1) * MS)
