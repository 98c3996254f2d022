"""No command puts its output in the place of a trace."""

import gzip
import json

import pytest

from support import analyzer
from support.foreign import NsightExport, TorchTrace
from support.simulate import MS, Program


def own(path):
    program = Program()
    program.launch("scale", MS, line=11)
    return program.save(path).read_bytes()


def torch(_):
    trace = TorchTrace()
    trace.document = {"metadata": {"note": "x" * 10_000}}
    trace.launch("scale", 0, 100)
    return trace.encoded()


def nsight(path):
    export = NsightExport()
    export.launch("scale", 1000, 5000)
    return export.save(path).read_bytes()


READABLE = {
    "metadata first": torch,
    "escaped key": lambda path: torch(path).replace(b"traceEvents", b"trace\\u0045vents"),
    "bare events": lambda path: json.dumps(json.loads(torch(path))["traceEvents"]).encode(),
    "packed": lambda path: gzip.compress(torch(path)),
    "damaged into a page": lambda path: b"<html>" * 100 + own(path),
    "nsight": nsight,
}
REFUSED = {"cut": lambda path: torch(path)[:-20], "joined": lambda path: own(path) * 2}


@pytest.mark.parametrize("kind", READABLE | REFUSED)
def test_a_trace_is_not_replaced(tmp_path, kind):
    kept, trace = tmp_path / "command.txt", tmp_path / "trace.pb"
    content = (READABLE | REFUSED)[kind](kept)
    kept.write_bytes(content)
    analyzer.run(kept, status=0 if kind in READABLE else 2)
    own(trace)
    for arguments in (
        ["export", "--format", "csv", "-o", kept, trace],
        ["--html", kept, trace],
        ["diff", "--html", kept, trace, trace],
        ["sweep", "--cpu", "n=1", "-o", tmp_path, "--", "true", "{n}"],
    ):
        assert "command.txt" in analyzer.run(*arguments, status=2).stderr
        assert kept.read_bytes() == content


@pytest.mark.parametrize("content", [b"", b'{"params": {"n": 1}}\n{"params": {}}\n', b"a,b\n"])
def test_other_files_are_replaced_without_a_word(tmp_path, content):
    own(tmp_path / "trace.pb")
    (tmp_path / "out.csv").write_bytes(content)
    assert not analyzer.run("export", "-o", tmp_path / "out.csv", tmp_path / "trace.pb").stderr
    assert (tmp_path / "out.csv").read_text().startswith("trace,pid,")
