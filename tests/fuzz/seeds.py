"""Writes the fuzzer's first inputs into a folder, in the form that trace_fuzzer.c describes."""

import struct
import sys
from pathlib import Path

import zstandard

from support.paths import TRACES
from support.simulate import MB, MS, SITE_PACKAGES, US, Program
from support.tracefile import packet, pb

PACKET_BODY, PLAIN_BATCH = 0, 1
LARGEST_BYTES = 8000
# Whole, by range, by time, and by both.
OPTIONS = (0, 1, 0b011_010_10, 0b111_000_11)


def unarmoured(trace):
    for each in pb.Trace.FromString(trace).packet:
        each.ClearField("sync")
        each.ClearField("checksum")
        if each.HasField("batch"):
            yield PLAIN_BATCH, zstandard.decompress(each.batch)
        else:
            yield PACKET_BODY, each.SerializeToString()


def made_up():
    """What the bundled recordings lack: ranges, pauses, samples, ranks, losses and a kill."""
    program = Program()
    program.header.MergeFrom(pb.Header(rank=1, world_size=4, job_id=b"7", unknown_interpreter=b"4"))
    program.start_up(MS)
    for step in range(10):
        program.sample()
        with program.range("step"):
            block = program.allocate(MB)
            program.upload(2 * MB, source_address=MB, address=block, data=step % 2)
            with program.range("inner"):
                for _ in range(4):
                    program.launch("_Z1kPf", US, line=2)
                program.record_event(1, 7)
                program.await_event(1, 8)
                program.launch("ncclKernel", 50 * US, stream=8, line=3)
            program.download(4, line=4)
            program.free(block)
        program.sleep(100 * US)
        program.thread = 1 + step % 2
    program.read_counters("_Z1kPf", US, launches=40, BUSY_DRAM=0.8, DRAM_BYTES=MB)
    program.read_counters("_Z1kPf", US, blocks=2, BUSY_FP32=0.1, WARP_INSTRUCTIONS=9)
    program.phase(pb.PAUSED, MS)
    program.call("cudaLaunchKernel", pb.LAUNCH)
    packets = program.packets()
    yield b"".join(packets)
    yield b"".join([*packets[:-1], packet(losses=pb.Losses(calls=1, size_limit=True))])


def sampled():
    """Host samples of two threads, with Python, an import, a compiler, a module and waits."""
    program = Program(command=("python", "train.py"))
    program.look_ns, program.thread = 300 * US, program.header.pid
    top, torch = ("/app/train.py", 1, "<module>"), SITE_PACKAGES + "torch/"
    importing = [
        ("<frozen importlib._bootstrap>", 9, "load"),
        (torch + "__init__.py", 1, "<module>"),
    ]
    program.host(MS, program.python_stack(top, *importing))
    program.host(MS, program.python_stack(top, (torch + "_dynamo/convert_frame.py", 9, "call")))
    operator = (torch + "lib/libtorch_cpu.so", "at::_ops::mul_Tensor::call()")
    forward = program.python_stack(top, ("/app/net.py", 5, "Net.forward"), operator)
    for step in range(12):
        with program.range("step"):
            wait = dict(activity=pb.WAITS_FOR_LOCK, awaited=2 if step % 2 else -1)
            program.host(MS, program.python_stack(top, ("/lib/python3/queue.py", 9, "get")), **wait)
            program.beside(2, MS, program.c_stack(("worker", 3), ("decode", 4)))
            program.launch("_Z1kPf", 400 * US, stack=forward)
        program.host(200 * US, forward)
        program.synchronize()
    yield b"".join(program.packets())


def threaded():
    """Three threads take turns at a lock, make streams, poll, and overtake each other."""
    program = Program()
    program.look_ns = 700 * US
    for turn in range(9):
        program.thread = 10 + turn % 3
        program.call("cudaStreamCreate", pb.STREAM_CREATE, 100 * US, line=2, stream_id=20 + turn)
        program.launch("_Z1kPf", 50 * US, line=3)
        program.thread = 10 + (turn + 1) % 3
        program.launch("_Z1kPf", 50 * US, line=3)
        program.calls[-1]["start_ns"] -= 6 * US
        program.calls[-1]["duration_ns"] += 6 * US
        program.call("cudaStreamQuery", pb.QUERY, line=4, stream_id=7, flags=pb.FAILED)
        program.host(MS, program.c_stack(("main", 5)), activity=pb.SLEEPS)
        program.call("cudaStreamQuery", pb.QUERY, line=4, stream_id=7)
        program.call("cudaStreamDestroy", pb.STREAM_DESTROY, 100 * US, line=6)
        program.host(2 * MS, program.c_stack(("main", 7), ("search", 50)))
        for other in {10, 11, 12} - {program.thread}:
            wait = dict(activity=pb.WAITS_FOR_LOCK, awaited=program.thread)
            program.beside(other, 2 * MS, program.c_stack(("main", 1)), **wait)
    yield b"".join(program.packets())


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    recorded = [path.read_bytes() for path in sorted((TRACES / "savings").glob("*-slow.pb"))]
    seeds = [
        (trace, options) for trace in (*made_up(), *sampled(), *threaded()) for options in OPTIONS
    ]
    for number, (trace, options) in enumerate(seeds + [(trace, 0) for trace in recorded]):
        records = list(unarmoured(trace))
        if sum(len(payload) for _, payload in records) < LARGEST_BYTES:
            body = b"".join(struct.pack("<BH", kind, len(data)) + data for kind, data in records)
            (folder / f"seed-{number}").write_bytes(bytes([options]) + body)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
