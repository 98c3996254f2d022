"""Decodes a trace with Perfetto's own schema, and prints its slices as JSON."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

trace = Trace.FromString(Path(sys.argv[1]).read_bytes())
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, "there are fields that the schema lacks"
assert trace.packet[0].sequence_flags == TracePacket.SEQ_INCREMENTAL_STATE_CLEARED

tracks, texts, open_slices, slices = {}, defaultdict(dict), {}, []
track_free_ns = defaultdict(int)
for packet in trace.packet:
    assert packet.trusted_packet_sequence_id
    for field, entries in packet.interned_data.ListFields():
        for entry in entries:
            texts[field.name][entry.iid] = getattr(entry, "name", None) or entry.str.decode()
    if packet.HasField("track_descriptor"):
        tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        continue
    if packet.HasField("interned_data") and not packet.HasField("track_event"):
        continue
    event = packet.track_event
    assert packet.timestamp >= track_free_ns[event.track_uuid], "slices overlap on a track"
    track_free_ns[event.track_uuid] = packet.timestamp
    if event.type == TrackEvent.TYPE_SLICE_END:
        slices.append(open_slices.pop(event.track_uuid) | dict(end_ns=packet.timestamp))
        continue
    assert event.type == TrackEvent.TYPE_SLICE_BEGIN and event.track_uuid not in open_slices
    track = tracks[event.track_uuid]
    process = tracks[track.parent_uuid].process
    open_slices[event.track_uuid] = dict(
        process=[process.pid, process.process_name],
        track=track.name,
        category=texts["event_categories"][event.category_iids[0]],
        name=texts["event_names"][event.name_iid],
        start_ns=packet.timestamp,
        flows=list(event.flow_ids),
        arguments={
            texts["debug_annotation_names"][argument.name_iid]: argument.int_value
            or texts["debug_annotation_string_values"][argument.string_value_iid]
            for argument in event.debug_annotations
        },
    )
assert not open_slices
json.dump(slices, sys.stdout)
