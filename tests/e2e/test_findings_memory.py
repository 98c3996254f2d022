"""Fixes that keep something allocated pay for it, and are advised only where it fits."""

import pytest

from e2e.test_findings_rules import DEVICE, DOWN, HOST, PINNED, UP, advice, near, saving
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
        program.upload(12 * GB, line=10, content_hash=turn + 1, **ends, **PINNED)
        program.launch("step", MS)
        ends = dict(source_address=buffer, address=host)
        program.download(12 * GB, line=11, content_hash=turn + 3, **ends, **PINNED)
    return program


def test_data_that_is_swapped_out_needs_a_buffer_of_its_own(report_of):
    (finding,) = report_of(swapping(80 * GB))["findings"]
    assert (finding["id"], finding["calls"]) == ("round-trip", 8)
    assert "in a device buffer of its own (up to 24.0 GB more)" in finding["fix"]
    assert advice(report_of(swapping(16 * GB))) == []


@pytest.mark.parametrize("launches", [0, 1])
def test_a_kernel_during_a_round_trip_is_a_precondition(report_of, launches):
    program = Program()
    for turn in range(20):
        program.download(100 * MB, content_hash=turn + 1, **DOWN, **PINNED)
        for _ in range(launches):
            program.launch("other", 10 * US)
        program.upload(100 * MB, content_hash=turn + 1, **UP, **PINNED)
    (finding,) = report_of(program)["findings"]
    assert finding["fix"].startswith("Leave it on the device")
    assert "nor changes it" in finding["precondition"]
    assert finding["precondition"].count("no kernel overwrites it") == launches


@pytest.mark.parametrize(
    ("memory_gb", "other_gb", "fix"),
    [(16, 0, "do not free its block"), (80, 12, "keep the original"), (16, 12, None)],
)
def test_a_table_that_is_freed_stays_only_if_there_is_room(report_of, memory_gb, other_gb, fix):
    program = Program(memory_bytes=memory_gb * GB)
    for _ in range(10):
        program.call("cudaMalloc", pb.ALLOCATE_DEVICE, address=DEVICE, bytes=10 * GB)
        program.upload(10 * GB, content_hash=1, **UP, **PINNED)
        program.free(DEVICE)
        if other_gb:
            program.call("cudaMalloc", pb.ALLOCATE_DEVICE, address=DEVICE, bytes=other_gb * GB)
            program.free(DEVICE)
    fixes = [finding["fix"] for finding in report_of(program)["findings"]]
    assert [fix in text for text in fixes] == ([True] if fix else [])


@pytest.mark.parametrize(
    ("memory_gb", "other_gb", "fix"),
    [(16, 0, "in a block that is not freed"), (80, 12, "(up to 10.0 GB more)"), (16, 12, None)],
)
def test_a_result_that_is_freed_stays_only_if_there_is_room(report_of, memory_gb, other_gb, fix):
    """No address comes twice, as in OpenCL."""
    program = Program(memory_bytes=memory_gb * GB)
    for turn in range(10):
        block = program.allocate(10 * GB, line=9)
        program.upload(10 * GB, content_hash=turn + 1, source_address=HOST, address=block, **PINNED)
        program.launch("step", MS)
        ends = dict(source_address=block, address=HOST)
        program.download(10 * GB, content_hash=turn + 2, **ends, **PINNED)
        program.free(block)
        if other_gb:
            program.free(program.allocate(other_gb * GB, line=19))
    fixes = [finding["fix"] for finding in report_of(program)["findings"]]
    assert [fix in text for text in fixes] == ([True] if fix else [])


def test_reading_a_part_of_the_data_does_not_displace_it(report_of):
    program = Program(memory_bytes=16 * GB)
    block = program.allocate(10 * GB)
    for turn in range(10):
        program.launch("step", MS)
        ends = dict(source_address=block, address=HOST)
        program.download(10 * GB, content_hash=turn + 1, **ends, **PINNED)
        ends = dict(source_address=block + GB, address=HOST + 20 * GB)
        program.download(8192, content_hash=turn + 100, **ends, **PINNED)
        program.upload(10 * GB, content_hash=turn + 1, source_address=HOST, address=block, **PINNED)
    (finding,) = report_of(program)["findings"]
    assert finding["fix"].startswith("Leave it on the device, without")
