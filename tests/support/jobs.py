"""Made-up processes of a job: who they are, when they ran, and what they did."""

import json
from itertools import count

import pytest

from support import analyzer
from support.paths import ROOT
from support.simulate import MB, MS, SECOND, Program
from support.tracefile import ABSENT, pb

NOON_NS = 1_800_000_000 * SECOND
_pids = count(100)


def process(rank=None, world_size=None, at_ns=0, host="node", **header):
    """A process that starts `at_ns` after noon. Text in `header` is encoded; None leaves it out."""
    program = Program()
    fields = dict(rank=rank, world_size=world_size, host=host, pid=next(_pids)) | header
    fields["start_unix_ns"] = None if at_ns is None else NOON_NS + at_ns
    encoded = {key: text.encode() for key, text in fields.items() if isinstance(text, str)}
    program.header.MergeFrom(pb.Header(**fields | encoded))
    return program


def compute(program, kernels=10, kernel_ns=10 * MS):
    for _ in range(kernels):
        program.launch("step", kernel_ns, line=11)
        program.synchronize(line=12)
    return program


def meet(programs, kernel="ncclDevKernel_AllReduce", ns=MS, stream=20):
    """A collective. Each rank's kernel lasts until `ns` after the last rank's has started."""
    for program in programs:
        program.launch(kernel, 0, stream=stream, line=30)
    end_ns = max(program.work[-1]["start_ns"] for program in programs) + ns
    for program in programs:
        program.work[-1]["duration_ns"] = end_ns - program.work[-1]["start_ns"]
        program.done[stream] = program.done["kernels"] = end_ns
        program.synchronize(line=31)


def upload_pageable(program, line=10, turns=20):
    """400 ms, with one finding: pageable-transfer."""
    for _ in range(turns):
        program.upload(200 * MB, source_address=1 << 30, line=line)
    return program


def fault(program):
    program.launch("guilty", MS, line=20)
    program.work[-1].update(start_ns=ABSENT, duration_ns=ABSENT)
    program.call("cudaDeviceSynchronize", pb.WAIT_DEVICE, flags=pb.FAILED, error=700, line=21)
    return program


def save_all(folder, programs, prefix="rank"):
    folder.mkdir(exist_ok=True)
    for number, program in enumerate(programs):
        program.save(folder / f"{prefix}{number}.pb")
    return folder


def check(*arguments, passes):
    result = json.loads(analyzer.text("check", "--json", *arguments, status=0 if passes else 1))
    assert result["passed"] == passes
    return result


def case(name):
    path = ROOT.parent / "shared/cases/traces" / name
    if not path.exists():
        pytest.skip(f"{path} is not there")
    return path
