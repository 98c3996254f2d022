"""Small files in other profilers' formats, and the public samples where they are at hand."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.paths import ROOT

OUTSIDE = ROOT.parent / "shared/outside"
needs_samples = pytest.mark.skipif(
    not OUTSIDE.is_dir(), reason="the public sample traces are not in ../shared/outside"
)

PID = 4000


class TorchTrace:
    """Times are microseconds since `start_us`, which is as large as PyTorch's are."""

    def __init__(self, start_us=1_700_000_000_000_000, **document):
        self.start_us = start_us
        self.document = {"schemaVersion": 1} | document
        self.events = []
        self.correlation = 0

    def event(self, category, name, start, duration, pid=PID, tid=PID, **arguments):
        place = dict(pid=pid, tid=tid, ts=self.start_us + start, dur=duration)
        self.events.append(dict(ph="X", cat=category, name=name, **place, args=arguments))

    def call(self, name, start, duration=5, category="cuda_runtime", **place):
        self.correlation += 1
        self.event(category, name, start, duration, correlation=self.correlation, **place)

    def work(self, category, name, start, duration, stream=7, **arguments):
        """The device work of the latest call."""
        arguments |= dict(device=0, correlation=self.correlation)
        self.event(category, name, start, duration, pid=0, tid=stream, stream=stream, **arguments)

    def launch(self, name, start, duration, call_us=5, stream=7, **place):
        self.call("cudaLaunchKernel", start, call_us, **place)
        shape = {"grid": [4, 2, 1], "block": [128, 1, 1], "registers per thread": 32}
        self.work("kernel", name, start + call_us, duration, stream, **shape)

    def copy(self, kind, size, start, duration):
        self.call("cudaMemcpyAsync", start)
        self.work("gpu_memcpy", f"Memcpy {kind}", start + 5, duration, bytes=size)

    def encoded(self, **options):
        return json.dumps(self.document | {"traceEvents": self.events}, **options).encode()

    def save(self, path):
        path.write_bytes(self.encoded())
        return path


def global_id(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


class NsightExport:
    """A table has the columns that its rows name, so a test can leave any out."""

    def __init__(self):
        self.strings, self.tables = {}, {}
        self.pid, self.correlation = PID, 0

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def row(self, table, **columns):
        self.tables.setdefault(table, []).append(columns)

    def own_row(self, table, **columns):
        self.row(table, globalPid=global_id(self.pid), **columns)

    def thread_row(self, table, start, end, **columns):
        self.row(table, start=start, end=end, globalTid=global_id(self.pid, 1), **columns)

    def call(self, name, start, duration=5000, **columns):
        self.correlation += 1
        columns |= dict(nameId=self.string(name), correlationId=self.correlation)
        columns.setdefault("returnValue", 0)
        self.thread_row("CUPTI_ACTIVITY_KIND_RUNTIME", start, start + duration, **columns)

    def work(self, kind, start, duration, **columns):
        """The device work of the latest call."""
        columns = dict(deviceId=0, streamId=7, correlationId=self.correlation) | columns
        self.own_row(f"CUPTI_ACTIVITY_KIND_{kind}", start=start, end=start + duration, **columns)

    def launch(self, name, start, duration, **call):
        self.call("cudaLaunchKernel_v7000", start, **call)
        shape = dict(demangledName=self.string(name), gridX=8, blockX=128)
        self.work("KERNEL", start + 5000, duration, **shape)

    def upload(self, size, start, duration):
        self.call("cudaMemcpy_ptds_v7000", start, duration + 5000)
        self.work("MEMCPY", start + 2000, duration, bytes=size, copyKind=1, srcKind=0, dstKind=2)

    def save(self, path, journal_mode="DELETE"):
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"PRAGMA journal_mode={journal_mode}")
            database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
            strings = [(number, text) for text, number in self.strings.items()]
            database.executemany("INSERT INTO StringIds VALUES (?, CAST(? AS TEXT))", strings)
            for table, rows in self.tables.items():
                names = list({name: None for row in rows for name in row})
                database.execute(f"CREATE TABLE {table} ({', '.join(map(json.dumps, names))})")
                database.executemany(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})",
                    [[row.get(name) for name in names] for row in rows],
                )
            database.commit()
        return path
