"""Reads and writes traces from trace.proto alone, sharing no code with the product."""

import struct
from itertools import accumulate, pairwise
from pathlib import Path
from types import SimpleNamespace

import xxhash
import zstandard
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support.paths import BUILD

ABSENT = -1
TABLES = ("frames", "calls", "work", "phases", "symbols", "samples", "host_samples")
MARKER = b"\x09gpuprof\xa7\x11"

_pool = descriptor_pool.DescriptorPool()
_files = descriptor_pb2.FileDescriptorSet.FromString((BUILD / "generated/trace.desc").read_bytes())
_schema = _pool.AddSerializedFile(_files.file[0].SerializeToString())

# Every message class and enum value by name: pb.Header, pb.LAUNCH.
pb = SimpleNamespace(
    **{n: message_factory.GetMessageClass(d) for n, d in _schema.message_types_by_name.items()},
    **{v.name: v.number for enum in _schema.enum_types_by_name.values() for v in enum.values},
)


def _wrap(value):
    return (value + 2**63) % 2**64 - 2**63


def _rows(table):
    columns = {f.name: list(map(_wrap, accumulate(v))) for f, v in table.ListFields()}
    absent = dict.fromkeys(table.DESCRIPTOR.fields_by_name, ABSENT)
    return [
        SimpleNamespace(**absent | dict(zip(columns, values, strict=True)))
        for values in zip(*columns.values(), strict=True)
    ]


def read(path):
    """An undamaged trace: its packets' messages, strings and modules by id, and tables as rows."""
    trace = SimpleNamespace(header=None, end=None, losses=None, process=None, devices=[])
    vars(trace).update(strings={}, modules={}, **{name: [] for name in TABLES})
    for packet in pb.Trace.FromString(Path(path).read_bytes()).packet:
        kind = packet.WhichOneof("body")
        if kind == "batch":
            batch = pb.Batch.FromString(zstandard.decompress(packet.batch))
            trace.strings.update({s.id: s.text.decode(errors="replace") for s in batch.strings})
            trace.modules.update({module.id: module for module in batch.modules})
            for name in TABLES:
                getattr(trace, name).extend(_rows(getattr(batch, name)))
        elif kind == "device":
            trace.devices.append(packet.device)
        else:
            setattr(trace, kind, getattr(packet, kind))
    return trace


def frame(body):
    """The bytes of a packet around an encoded body."""
    message = MARKER + struct.pack("<Q", xxhash.xxh3_64_intdigest(body)) + body
    length = [len(message) >> shift & 0x7F | 0x80 for shift in (0, 7, 14)] + [len(message) >> 21]
    return b"\x0a" + bytes(length) + message


def packet(**body):
    return frame(pb.Packet(**body).SerializeToString())


def batch_packet(strings=(), modules=(), **tables):
    """A batch from (id, bytes) strings, Module messages, and tables given as lists of dicts."""
    batch = pb.Batch(strings=[pb.Text(id=i, text=text) for i, text in strings], modules=modules)
    for name, rows in tables.items():
        for column in {key for row in rows for key in row}:
            values = [0] + [row.get(column, ABSENT) for row in rows]
            getattr(getattr(batch, name), column).extend(_wrap(b - a) for a, b in pairwise(values))
    compressor = zstandard.ZstdCompressor(write_checksum=True)
    return packet(batch=compressor.compress(batch.SerializeToString()))
