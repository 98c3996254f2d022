"""A trace's host samples, with the names of their frames."""

import subprocess
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest

from support.recording import end_ns
from support.tracefile import ABSENT

_TICKLESS = Path("/sys/devices/system/cpu/nohz_full")
needs_ticks = pytest.mark.skipif(
    not Path("/proc/self/syscall").exists()
    or (_TICKLESS.exists() and _TICKLESS.read_text()[:1].isdigit()),
    reason="the recorder sets no timers under gVisor or with tickless cores",
)


@cache
def _functions(path):
    """(start, size, name), by address."""
    listing = ""
    for table in ([], ["--dynamic"]):
        command = ["nm", "--defined-only", "--print-size", *table, path]
        listing += subprocess.run(command, capture_output=True, text=True).stdout
    rows = [words for words in map(str.split, listing.splitlines()) if len(words) == 4]
    return sorted((int(start, 16), int(size, 16), name) for start, size, _, name in rows)


def _name(trace, frame):
    if frame.file_id != ABSENT:
        return trace.strings[frame.function_id]
    if frame.module_id == ABSENT:
        return "?"
    path = trace.modules[frame.module_id].path.decode()
    functions = _functions(path)
    start, size, name = (
        functions[bisect_left(functions, (frame.offset,)) - 1] if functions else (0, 0, "")
    )
    return name.split("@")[0] if start < frame.offset <= start + size else Path(path).name


def stacks(trace):
    """The frames of each stack and their names, innermost first."""
    found = {ABSENT: ([], [])}
    for frame in sorted(trace.frames, key=lambda frame: frame.id):
        callers, names = found[frame.caller_id]
        found[frame.id] = [frame, *callers], [_name(trace, frame), *names]
    return found


def read(trace):
    """The rows, each with its `frames` and their `names`."""
    known, threads = stacks(trace), defaultdict(list)
    for row in trace.host_samples:
        row.frames, row.names = known[row.stack_id]
        assert row.duration_ns > 0
        assert row.start_ns >= trace.header.start_ns
        threads[row.thread_id].append(row)
    for rows in threads.values():
        assert all(end_ns(first) <= second.start_ns for first, second in pairwise(rows))
    return trace.host_samples


def time_ns(rows, name=None, **fields):
    """In the rows that have this function on their stack, and these values."""
    return sum(
        row.duration_ns if row.weight_ns == ABSENT else row.weight_ns
        for row in rows
        if (name is None or name in row.names) and fields.items() <= vars(row).items()
    )


def own_times(stdout):
    """What a program has printed as "NAME NANOSECONDS"."""
    return Counter({name: int(ns) for name, ns in map(str.split, stdout.splitlines())})
