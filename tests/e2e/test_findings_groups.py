"""Copies in graphs and batches get advice, and scattered pieces are told to use a batch."""

import pytest

from support.simulate import KB, MB, MS, US, Program
from support.tracefile import pb

HOST, DEVICE = 1 << 32, 1 << 44


def graphs(copies, size, memory, rate):
    """Its launch lasts until the copies have nearly ended, as on a real driver."""
    program = Program()
    kinds = dict(source_kind=memory, destination_kind=pb.DEVICE, direction=pb.UPLOAD)
    for _ in range(50):
        program.call("cudaGraphLaunch", pb.GRAPH_LAUNCH, line=10)
        for _ in range(copies):
            end = program.queue(
                "up", 7, 2 * US + size / rate, operation=pb.COPY, bytes=size, **kinds
            )
        program.queue("kernels", 7, 100 * US, operation=pb.LAUNCH, name_id=program.string("work"))
        program.block_until(end - US)
        program.synchronize(line=11)
    return program


def test_a_graphs_pageable_copy_is_pinned(report_of):
    (finding,) = report_of(graphs(1, 20 * MB, pb.PAGEABLE, 10))["findings"]
    assert (finding["id"], finding["line"]) == ("pageable-transfer", 10)
    assert finding["saving_ns"]["value"] == pytest.approx(50 * 1.6 * MS, rel=0.05)
    assert report_of(graphs(1, 20 * MB, pb.PINNED, 50))["findings"] == []


def test_a_graphs_small_copies_are_packed(report_of):
    (finding,) = report_of(graphs(100, KB, pb.PINNED, 50))["findings"]
    assert (finding["id"], finding["line"]) == ("small-transfers", 10)
    assert finding["saving_ns"]["value"] == pytest.approx(50 * 99 * 3 * US, rel=0.1)


@pytest.mark.parametrize(
    ("size", "memory", "device_step", "expected"),
    [
        (64 * KB, pb.PINNED, MB, True),
        (64 * KB, pb.PINNED, 0, False),
        (100 * KB, pb.PAGEABLE, MB, False),
        (KB, pb.PINNED, MB, False),
    ],
)
def test_scattered_pieces_go_in_one_call(report_of, size, memory, device_step, expected):
    program = Program()
    for turn in range(50):
        for piece in range(100):
            ends = dict(source_address=HOST + piece * MB, address=DEVICE + piece * device_step)
            program.upload(size, memory=memory, stream=7, line=10, data=100 * turn + piece, **ends)
        program.launch("work", 20 * US, line=11)
        program.synchronize(line=12)
    fixes = [finding["fix"] for finding in report_of(program)["findings"]]
    assert ("Queue 100 at a time with one cudaMemcpyBatchAsync" in fixes) == expected
