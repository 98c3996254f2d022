"""gpuanalyze export, read back by the tools that it is for."""

import csv
import io
import json
import os
import resource
import signal
import subprocess
from collections import Counter

import pytest

from support import analyzer
from support.foreign import TorchTrace
from support.paths import BUILD, ROOT, TRACES
from support.simulate import MB, MS, Program
from support.tracefile import pb


def read_with(script, *arguments):
    command = [BUILD / "readers/bin/python", ROOT / "tests/readers" / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def program(size=1, kernel="scale"):
    made = Program(params=f"n={size}")
    made.start_up(200 * MS)
    for _ in range(3):
        made.upload(size * 10 * MB, line=10)
        made.launch(kernel, size * 5 * MS, blocks=size * 8000, line=11)
        made.download(4, line=12)
        made.host(20 * MS)
    return made


@pytest.fixture
def trace(tmp_path):
    program().save(tmp_path / "trace.pb")
    return tmp_path / "trace.pb"


def slices_of(tmp_path, *arguments):
    analyzer.run("export", "-o", tmp_path / "out.pftrace", *arguments)
    return read_with("read_perfetto.py", tmp_path / "out.pftrace")


def total_ns(slices, category):
    return sum(s["end_ns"] - s["start_ns"] for s in slices if s["category"] == category)


def rows_of(*arguments, format="csv"):
    text = analyzer.text("export", "--format", format, *arguments)
    return list(csv.DictReader(io.StringIO(text), strict=True, restkey="extra"))


def test_perfetto_has_a_flow_from_each_call_to_its_work(tmp_path, trace):
    slices = slices_of(tmp_path, trace)
    calls = {flow: s for s in slices if s["category"] == "call" for flow in s["flows"]}
    work = [s for s in slices if s["track"].startswith("GPU 0 stream")]
    assert Counter(s["name"] for s in work) == {
        "pageable upload": 3,
        "scale": 3,
        "pageable download": 3,
    }
    for piece in work:
        call = calls.pop(*piece["flows"])
        assert call["arguments"]["where"] == piece["arguments"]["where"]
        assert 0 <= piece["start_ns"] - call["start_ns"] < 10 * MS
    assert not calls
    assert work[0]["arguments"]["bytes"] == 10 * MB and work[1]["arguments"]["blocks"] == 8000
    assert total_ns(slices, "phase") == 200 * MS


def test_perfetto_holds_all_of_a_real_recording(tmp_path):
    path = sorted((TRACES / "validation/pipeline/train").glob("*.pb"))[0]
    slices, totals = slices_of(tmp_path, path), analyzer.data(path)["totals"]
    assert total_ns(slices, "kernel") == totals["kernel_ns"] > 0
    assert total_ns(slices, "copy") == totals["copy_ns"] > 0
    assert sum(s["category"] == "call" for s in slices) == totals["calls"]


def test_perfetto_keeps_processes_ranges_and_overlapping_work_apart(tmp_path):
    for rank in range(2):
        made = TorchTrace(start_us=10**15 + 7 * rank, distributedInfo=dict(rank=rank))
        made.event("user_annotation", "outer", 0, 500)
        made.event("user_annotation", "inner", 5, 400)
        made.call("cudaGraphLaunch", 10)
        made.work("kernel", "first", 20, 100)
        made.work("kernel", "second", 50, 100)
        made.save(tmp_path / f"rank{rank}.json")
    slices = slices_of(tmp_path, tmp_path / "rank0.json", tmp_path / "rank1.json")
    assert len({s["process"][0] for s in slices}) == 2
    assert [s["start_ns"] - 10**18 for s in slices if s["name"] == "inner"] == [5000, 12000]
    assert Counter(Counter(flow for s in slices for flow in s["flows"]).values()) == {2: 4}


def test_a_time_window_keeps_its_place_on_the_timeline(tmp_path, trace):
    kernels = [row for row in rows_of(trace) if row["kind"] == "kernel"]
    middle_ms = int(kernels[1]["start_ns"]) / MS
    # It opens inside the upload, which is kept whole.
    window = ["--from", f"{middle_ms - 0.5:.3f}ms", "--to", f"{middle_ms + 15:.3f}ms", trace]
    whole = [s for s in slices_of(tmp_path, trace) if s["category"] == "kernel"]
    part = slices_of(tmp_path, *window)
    assert [s["start_ns"] for s in part if s["category"] == "kernel"] == [whole[1]["start_ns"]]
    assert sum(s["category"] == "call" for s in part) == 3
    (row,) = [row for row in rows_of(*window) if row["kind"] == "kernel"]
    assert row["start_ns"] == kernels[1]["start_ns"]
    message = analyzer.refusal("export", "-o", tmp_path / "late.csv", "--from", "9s", trace)
    assert "past the end" in message and not list(tmp_path.glob("late*"))


def test_csv_rows_add_up_to_the_report(trace):
    rows, totals = rows_of(trace), analyzer.data(trace)["totals"]
    calls = {row["call"]: row for row in rows if row["kind"] == "call"}
    copies = [row for row in rows if row["kind"] == "copy"]
    assert len(calls) == totals["calls"] and all(None not in row.values() for row in rows)
    assert sum(int(row["duration_ns"]) for row in copies) == totals["copy_ns"]
    assert sum(int(row["bytes"]) for row in copies) == totals["copy_bytes"]
    assert {(calls[row["call"]]["line"], row["direction"]) for row in copies} == {
        ("10", "upload"),
        ("12", "download"),
    }
    (site,) = [row for row in rows_of(trace, format="csv-sites") if row["name"] == "scale"]
    assert (site["operations"], site["device_ns"], site["line"]) == ("3", str(15 * MS), "11")


NAMES = {
    '=HYPERLINK("x","y")': '\'=HYPERLINK("x","y")',
    "+1": "'+1",
    "-1": "'-1",
    "@SUM(A1)": "'@SUM(A1)",
    "  =1": "'  =1",
    "\t=1": "\\x09=1",
    "a\r\n=1": "a\\x0d\\x0a=1",
    "a;=1": "a;'=1",
    'plain<1, "2">': 'plain<1, "2">',
}


@pytest.mark.parametrize("format", ["csv", "csv-sites"])
def test_what_a_spreadsheet_would_run_stays_text(tmp_path, format):
    made = TorchTrace()
    for number, name in enumerate(NAMES):
        made.launch(name, 100 * number, 10)
    made.save(tmp_path / "=trace.json")
    text = analyzer.text("export", "--format", format, "=trace.json", cwd=tmp_path)
    rows = list(csv.DictReader(io.StringIO(text), strict=True))
    assert {row["name"] for row in rows} - {"cudaLaunchKernel"} == set(NAMES.values())
    assert not [cell for row in rows for cell in row.values() if cell.lstrip()[:1] in set("=+-@")]


def test_extra_p_loads_and_models_the_export(tmp_path):
    for size in (1, 2, 4, 8, 16):
        for repeat in range(2):
            made = program(size, kernel="größe")
            if size == 16:
                made.upload(MB, line=13)
            made.save(tmp_path / f"{size}.{repeat}.pb")
    analyzer.run("export", "-o", tmp_path / "out.jsonl", tmp_path)
    assert (tmp_path / "out.jsonl").read_bytes().isascii()
    loaded = read_with("read_extrap.py", tmp_path / "out.jsonl", 160)
    assert loaded["parameters"] == ["n"]
    assert all(series["repeats"] == [2] * 5 for series in loaded["series"].values())
    (kernel,) = [s for name, s in loaded["series"].items() if name.endswith("->größe device_ns")]
    assert kernel["means"] == loaded["series"]["program kernel_ns"]["means"]
    assert kernel["modelled"] == pytest.approx(160 * 15 * MS)


@pytest.mark.parametrize("flags", [pb.CAPTURED, pb.FAILED])
def test_a_copy_that_did_not_run_adds_no_bytes_to_its_site(tmp_path, flags):
    for size in (1, 2, 4, 8, 16):
        made = program(size)
        made.call("cudaMemcpyAsync", pb.COPY, MS, flags=flags, bytes=size * 100 * MB)
        made.save(tmp_path / f"{size}.pb")
    analyzer.run("export", "-o", tmp_path / "out.jsonl", tmp_path)
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    moved = Counter()
    for row in rows:
        moved[row["metric"]] += row["value"]
    assert moved["bytes"] == moved["copy_bytes"] > 0


@pytest.mark.parametrize("alias", ["itself", "link", "hard link", "in a folder", "stdout"])
def test_an_input_is_never_overwritten(tmp_path, trace, alias):
    before = trace.read_bytes()
    (tmp_path / "link").symlink_to(trace)
    os.link(trace, tmp_path / "hard link")
    arguments = {
        "itself": ["-o", trace, trace],
        "in a folder": ["-o", trace, tmp_path],
        "stdout": [trace],
    }.get(alias, ["-o", tmp_path / alias, trace])
    with trace.open("ab") as appending:
        command = [analyzer.PROGRAM, "export", "--format", "csv", *arguments]
        done = subprocess.run(command, stdout=appending, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "is an input" in done.stderr
    assert trace.read_bytes() == before


def test_a_trace_that_a_wildcard_made_the_output_is_spared(tmp_path, trace):
    program().save(tmp_path / "other.pb")
    message = analyzer.refusal("export", "--format", "csv", "-o", *sorted(tmp_path.glob("*.pb")))
    assert "other.pb looks like a trace" in message


def fill_the_disk_early():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_a_failed_export_leaves_the_old_file(tmp_path, trace):
    output = tmp_path / "out.csv"
    output.write_text("old")
    assert "missing.pb" in analyzer.refusal("export", "-o", output, trace, tmp_path / "missing.pb")
    message = analyzer.refusal("export", "-o", output, trace, preexec_fn=fill_the_disk_early)
    assert "cannot write" in message
    assert output.read_text() == "old" and set(tmp_path.iterdir()) == {trace, output}
    analyzer.run("export", "-o", output, trace)
    assert output.read_text().startswith("trace,pid,")


def test_an_incomplete_trace_is_exported_with_a_warning(trace):
    trace.write_bytes(trace.read_bytes()[:-5])
    done = analyzer.run("export", "--format", "csv", trace)
    assert "is missing" in done.stderr and '"scale"' in done.stdout


def test_usage(tmp_path, trace):
    assert "give --format" in analyzer.refusal("export", trace)
    assert "give --format" in analyzer.refusal("export", "-o", tmp_path / "out.txt", trace)
    assert "not 'xml'" in analyzer.refusal("export", "--format", "xml", trace)
    assert "No such file" in analyzer.refusal("export", "-o", tmp_path / "no/out.csv", trace)
