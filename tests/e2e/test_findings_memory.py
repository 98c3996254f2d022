"""Fixes that keep something allocated pay for it, and are advised only where it fits."""

import pytest

from e2e.test_findings_rules import DEVICE, HOST, PINNED, UP, advice, explained, near, saving
from support.simulate import GB, MB, MS, US, Program
from support.tracefile import pb

DOUBLING = [16 * MB << power for power in range(7)]


@pytest.mark.parametrize("sizes", [DOUBLING, DOUBLING[::-1], DOUBLING[3:] + DOUBLING[:3]])
@pytest.mark.parametrize(
    ("allocation", "release", "expected"),
    [
        (pb.ALLOCATE_PINNED, pb.FREE_PINNED, "pinning-overhead"),
        (pb.ALLOCATE_DEVICE, pb.FREE_DEVICE, "alloc-in-loop"),
    ],
)
def test_the_largest_of_the_blocks_is_still_paid_for(
    report_of, sizes, allocation, release, expected
):
    program = Program()
    for size in sizes:
        address = program.allocate(size, allocation, 0.4 * size, line=10)
        program.launch("work", 10 * US)
        program.free(address, release, size // 10)
    report = report_of(program)
    assert advice(report) == [(expected, 10)]
    assert saving(report) == near(0.5 * (sum(sizes) - max(sizes)))


def swapping(memory_bytes):
    """Two blocks of 12 GB take turns in one buffer."""
    program = Program(memory_bytes=memory_bytes)
    buffer = program.allocate(12 * GB)
    for turn in range(10):
        host = HOST + turn % 2 * 16 * GB
        ends = dict(source_address=host, address=buffer)
        program.upload(12 * GB, line=10, data=turn + 1, **ends, **PINNED)
        program.launch("step", MS)
        ends = dict(source_address=buffer, address=host)
        program.download(12 * GB, line=11, data=turn + 3, **ends, **PINNED)
    return program


def fixes(report):
    return [finding["fix"] for finding in report["findings"]]


def test_data_that_is_swapped_out_needs_a_buffer_of_its_own(report_of):
    (finding,) = report_of(swapping(80 * GB))["findings"]
    assert (finding["id"], finding["calls"], finding["device_bytes"]) == ("round-trip", 8, 24 * GB)
    assert "keep a copy of each on the device (24.0 GB more)" in finding["fix"]
    report = report_of(swapping(16 * GB))
    assert advice(report) == []
    assert any(text.startswith("Not advised") for text in report["caveats"])


@pytest.mark.parametrize(("memory_bytes", "expected"), [(80 * GB, 1), (4 * GB, 0)])
def test_repeated_tiles_are_kept_only_if_they_fit(report_of, memory_bytes, expected):
    program = Program(memory_bytes=memory_bytes)
    program.allocate(GB)
    for turn in range(30):
        program.upload(GB, line=10, data=turn % 3 + 1, **UP, **PINNED)
    assert advice(report_of(program)) == [("repeated-upload", 10)] * expected


@pytest.mark.parametrize(("free_bytes", "expected"), [(2 * GB, 1), (GB // 2, 0)])
def test_memory_that_other_processes_hold_is_not_free(report_of, free_bytes, expected):
    program = Program(least_free_bytes=free_bytes)
    program.allocate(60 * GB)
    for _ in range(30):
        program.upload(GB, line=10, data=1, **UP, **PINNED)
    assert advice(report_of(program)) == [("repeated-upload", 10)] * expected


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(("own_gb", "free_gb", "fits"), [(72.5, 7, 1), (36, 7, 0), (30, 19, 1)])
def test_processes_that_share_a_card_share_what_is_free(report_of, ranks, own_gb, free_gb, fits):
    program = Program(least_free_bytes=free_gb * GB)
    if ranks > 1:
        program.header.rank, program.header.world_size = 0, ranks
    program.allocate(int(own_gb * GB))
    for _ in range(10):
        program.upload(6 * GB, line=10, data=1, **UP, **PINNED)
    assert advice(report_of(program)) == [("repeated-upload", 10)] * fits


@pytest.mark.parametrize(("memory_gb", "lines"), [(80, [10, 11]), (16, [10]), (10, [])])
def test_fixes_fit_together(report_of, memory_gb, lines):
    program = Program(memory_bytes=memory_gb * GB)
    tables = {10: program.allocate(5 * GB), 11: program.allocate(4 * GB)}
    for _ in range(30):
        for (line, table), size in zip(tables.items(), (5 * GB, 4 * GB), strict=True):
            ends = dict(source_address=HOST * line, address=table)
            program.upload(size, line=line, data=line, **ends, **PINNED)
    assert advice(report_of(program)) == [("repeated-upload", line) for line in lines]


@pytest.mark.parametrize(("memory_gb", "count"), [(80, 3), (16, 1), (12, 0)])
def test_blocks_that_took_turns_are_kept_only_if_they_fit(report_of, memory_gb, count):
    program = Program(memory_bytes=memory_gb * GB)
    for _ in range(20):
        for line in (10, 20, 30):
            block = program.allocate(6 * GB, ns=10 * MS, line=line)
            program.launch("work", MS)
            program.free(block, line=line + 1)
    assert [id for id, _ in advice(report_of(program))] == ["alloc-in-loop"] * count


@pytest.mark.parametrize(("memory_gb", "expected"), [(80, 1), (16, 0)])
def test_a_result_that_is_freed_stays_only_if_there_is_room(report_of, memory_gb, expected):
    """No address comes twice, as in OpenCL."""
    program = Program(memory_bytes=memory_gb * GB)
    for turn in range(10):
        block = program.allocate(10 * GB, line=9)
        program.upload(10 * GB, data=turn + 1, source_address=HOST, address=block, **PINNED)
        program.launch("step", MS)
        ends = dict(source_address=block, address=HOST)
        program.download(10 * GB, data=turn + 2, **ends, **PINNED)
        program.free(block)
    assert ["(10.0 GB more)" in text for text in fixes(report_of(program))] == [True] * expected


def test_reading_a_part_of_the_data_does_not_displace_it(report_of):
    program = Program(memory_bytes=16 * GB)
    block = program.allocate(10 * GB)
    for turn in range(10):
        program.launch("step", MS)
        ends = dict(source_address=block, address=HOST)
        program.download(10 * GB, data=turn + 1, **ends, **PINNED)
        ends = dict(source_address=block + GB, address=HOST + 20 * GB)
        program.download(8192, data=turn + 100, **ends, **PINNED)
        program.upload(10 * GB, data=turn + 1, source_address=HOST, address=block, **PINNED)
    assert fixes(report_of(program)) == ["Drop the upload; it is still on the device"]


def rows(stride_bytes, launches, **device):
    program = Program(**device)
    for row in range(2000):
        ends = dict(source_address=HOST + 2000 * row, address=DEVICE + stride_bytes * row)
        program.upload(2000, line=10, ns=20 * US, **ends)
        if launches:
            program.launch("work", 6 * US, line=11)
    program.synchronize()
    return program


@pytest.mark.parametrize(("stride_bytes", "launches"), [(0, True), (4096, False)])
def test_pieces_that_lie_apart_on_the_device_need_a_buffer(
    report_of, tmp_path, stride_bytes, launches
):
    finding = explained(rows(stride_bytes, launches), tmp_path)
    assert (finding["id"], finding["device_bytes"]) == ("small-transfers", 4 * MB)
    assert "new device buffer (4.00 MB more)" in finding["fix"]
    assert "cudaMalloc(&together" in finding["sketch"]["after"]
    full = report_of(rows(stride_bytes, launches, least_free_bytes=MB))
    assert ("small-transfers", 10) not in advice(full)


def test_pieces_that_are_adjacent_at_both_ends_need_none(report_of):
    (finding,) = report_of(rows(2000, False, least_free_bytes=MB))["findings"]
    assert finding["fix"] == "They are adjacent: merge 2,000 at a time into one copy"


@pytest.mark.parametrize(("host_step", "expected"), [(GB, 1), (0, 0)])
def test_uploads_that_take_turns_in_one_buffer_are_not_overlapped(report_of, host_step, expected):
    program = Program()
    for _ in range(10):
        for part in range(2):
            ends = dict(source_address=HOST + part * host_step, address=DEVICE + part * GB)
            program.upload(GB, line=10, **ends, **PINNED)
        program.launch("work", 40 * MS)
        program.synchronize()
    assert advice(report_of(program)) == [("missed-overlap", 10)] * expected


def test_each_pinned_buffer_of_a_turn_is_kept(report_of):
    program = Program()
    for _ in range(20):
        blocks = [program.allocate(MB, pb.ALLOCATE_PINNED, MS, line=10) for _ in range(2)]
        for block in blocks:
            program.free(block, pb.FREE_PINNED)
    assert fixes(report_of(program)) == ["Pin the buffers before the loop and reuse them"]


@pytest.mark.parametrize("is_written", [False, True])
def test_memory_that_is_only_read_may_be_impossible_to_register(tmp_path, is_written):
    program = Program()
    for _ in range(20):
        program.upload(100 * MB, line=10, **UP)
        if is_written:
            program.download(100 * MB, line=11, source_address=DEVICE, address=HOST)
    finding = explained(program, tmp_path)
    assert "cudaHostRegister" in finding["fix"]
    assert ("read-only memory needs" in finding["fix"]) != is_written
    assert ("cudaMallocHost" in finding["sketch"]["after"]) != is_written


def mapped_file(flags):
    program = Program()
    for number in range(20):
        program.upload(100 * MB, line=10, flags=flags if number == 0 else 0, **UP)
    return program


def test_a_read_only_mapping_is_copied_to_pinned_memory_at_that_price(tmp_path):
    writable = explained(mapped_file(pb.WRITABLE_SOURCE), tmp_path)
    read_only = explained(mapped_file(pb.READ_ONLY_SOURCE), tmp_path)
    assert "cudaHostRegister" in writable["fix"] and "read-only" not in writable["fix"]
    assert "cudaHostRegister" not in read_only["fix"] + read_only["sketch"]["after"]
    dearer_ns = writable["saving_ns"]["value"] - read_only["saving_ns"]["value"]
    assert dearer_ns == pytest.approx(100 * MB * (0.5 + 0.12 - 0.06), rel=0.05)


@pytest.mark.parametrize(("host_bytes", "is_advised"), [(250 * MB, True), (150 * MB, False)])
def test_a_fix_pins_at_most_half_of_the_host(report_of, host_bytes, is_advised):
    program = mapped_file(0)
    program.header.host_memory_bytes = host_bytes
    report = report_of(program)
    assert bool(report["findings"]) == is_advised
    assert ("the host can spare only 75.0 MB" in " ".join(report["caveats"])) != is_advised
