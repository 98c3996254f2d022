"""Reads the timelines that a page holds for its script, without a browser."""

import base64
import json
import re
import zlib
from itertools import accumulate, islice

PACKED = re.compile(r'class="explorer (\w+)".*?<script type="text/plain">(.*?)</script>')


def numbers_of(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield ~(value >> 1) if value & 1 else value >> 1
            value = shift = 0


def read_lane(lane, labels, numbers):
    gaps, times, indexes, amounts, links = (list(islice(numbers, lane["count"])) for _ in range(5))
    ends = accumulate(gap + ns for gap, ns in zip(gaps, times, strict=True))
    lane["bars"] = [
        labels[index] | dict(start=end - ns, end=end, ns=ns, amount=amount, link=link)
        for end, ns, index, amount, link in zip(
            ends, times, indexes, amounts, accumulate(links), strict=True
        )
    ]
    lane["bins"] = list(islice(numbers, lane["binCount"]))


def explorers(path, kind, with_bars=True):
    """For each chart of that kind ("run", "fix" or "flame"), its timelines.

    A timeline's "bars" has those of each lane, by the lane's name.
    """
    found = []
    for its_kind, packed in PACKED.findall(path.read_text()):
        if its_kind != kind:
            continue
        head, _, columns = zlib.decompress(base64.b64decode(packed, validate=True)).partition(b"\0")
        found.append(json.loads(head))
        numbers = numbers_of(columns)
        for timeline in found[-1] if with_bars else []:
            for lane in timeline["lanes"]:
                read_lane(lane, timeline["labels"], numbers)
            timeline["bars"] = {lane["name"]: lane["bars"] for lane in timeline["lanes"]}
        assert not with_bars or next(numbers, None) is None
    return found
