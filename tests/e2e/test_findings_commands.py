"""`gpuanalyze explain`, and machine profiles good and bad."""

import json
import os

import pytest

from support import analyzer
from support.paths import TRACES
from support.simulate import MB, MS, US, Program
from support.tracefile import ABSENT, pb

PLACES = dict(source_address=1 << 32, address=1 << 44)


def line(fixed_ns, bytes_per_ns):
    return [{"bytes": size, "ns": fixed_ns + size // bytes_per_ns} for size in (16, MB, 256 * MB)]


def profile(**changes):
    pinned = {"direction": "upload", "memory": "pinned", "points": line(7 * US, 20)}
    return {
        "schema": 1,
        "device": {"name": "Simulated GPU"},
        "copies": [pinned],
        "registration": line(100 * US, 10),
        "pinned_allocation": line(MS, 2),
    } | changes


def staged_uploads(**device):
    program = Program(**device)
    inner = ("/home/user/app", ("load", "src/db.c", 41))
    stack = program.stack(("/home/user/app", ("main", "src/app.c", 7)), inner)
    for _ in range(20):
        program.upload(100 * MB, stack=stack, **PLACES)
    return program


@pytest.fixture
def trace(tmp_path):
    return staged_uploads().save(tmp_path / "trace.pb")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "machine.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return save


def test_explain_shows_stack_arithmetic_and_sketch(trace):
    text = analyzer.text("explain", trace, 1)
    assert text.startswith("Finding 1 of 1: pageable-transfer at db.c:41 load\n")
    assert "  cudaMemcpy\n  db.c:41 load\n  app.c:7 main\n" in text
    assert "20 uploads of 100 MB: 10.0 ms each; pinned, 1.90 ms." in text
    assert "cudaHostRegister(host, bytes, cudaHostRegisterDefault)" in text.partition("After:")[2]
    assert max(map(len, text.splitlines())) <= 100


def test_explain_agrees_with_the_report(trace):
    (finding,) = analyzer.data(trace)["findings"]
    explained = analyzer.data("explain", trace, 1)
    assert explained.items() >= finding.items()
    walls = explained["wall_ns"]
    assert walls["before"] - walls["after"] == pytest.approx(finding["saving_ns"]["value"], abs=2)
    assert [level["where"] for level in explained["stack"]] == ["db.c:41 load", "app.c:7 main"]


@pytest.mark.parametrize(
    ("number", "message"),
    [
        (["2"], "there is no finding 2: the report on"),
        (["9" * 30], "there is no finding 999"),
        (["0"], "numbered from 1"),
        (["first"], "'first' is no such number"),
        ([], "needs a trace and the number of a finding"),
    ],
)
def test_explain_refuses_a_bad_number(trace, number, message):
    assert message in analyzer.refusal("explain", trace, *number)


def test_explain_on_a_healthy_or_missing_trace(tmp_path):
    program = Program()
    program.launch("work", 100 * MS)
    assert "has none" in analyzer.refusal("explain", program.save(tmp_path / "trace.pb"), 1)
    assert "absent.pb" in analyzer.refusal("explain", tmp_path / "absent.pb", 1)


def test_a_profile_sets_the_prices(trace, saved):
    explained = analyzer.data("explain", "--machine", saved(profile()), trace, 1)
    assert explained["saving_ns"]["value"] == pytest.approx(20 * 5 * MS - 10 * MS, rel=0.01)
    assert explained["prices"] == {"pinned upload": "profile", "registering": "profile"}
    assert "from the machine profile" in analyzer.prose("--machine", saved(profile()), trace)


def test_without_a_profile_the_trace_comes_before_nominal_figures(tmp_path, trace):
    assert analyzer.data("explain", trace, 1)["prices"]["pinned upload"] == "nominal"
    assert "from typical hardware figures" in analyzer.prose(trace)
    program = staged_uploads()
    program.download(10 * MB, memory=pb.PINNED, rate=20)
    explained = analyzer.data("explain", program.save(tmp_path / "both.pb"), 1)
    assert explained["prices"]["pinned upload"] == "trace"
    assert explained["saving_ns"]["value"] == pytest.approx(20 * 5 * MS - 6 * MS, rel=0.02)


def test_nominal_figures_follow_the_link(tmp_path):
    path = staged_uploads(link_generation_max=3, link_width_max=8).save(tmp_path / "trace.pb")
    assert analyzer.data(path)["findings"] == []


def test_allocating_is_advised_where_it_is_the_cheaper(trace, saved):
    machine = saved(profile(pinned_allocation=line(US, 100)))
    assert "cudaMallocHost" in analyzer.data("--machine", machine, trace)["findings"][0]["fix"]


def test_a_profile_as_an_editor_saves_it(trace, saved):
    clean = analyzer.data("--machine", saved(profile()), trace)
    text = json.dumps(profile(later_key=[1]), indent=2).replace("\n", "\r\n")
    assert analyzer.data("--machine", saved(text.encode("utf-8-sig")), trace) == clean


def test_a_profile_of_another_gpu_is_named(trace, saved):
    machine = saved(profile(device={"name": "Other\x1b[2J"}))
    assert r"another GPU (Other\x1b[2J)" in analyzer.prose("--machine", machine, trace)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "it is empty"),
        (b" " * (2 << 20), "over 1 MiB"),
        (b'{"schema": 1,\n"copies": [', "line 2"),
        (json.dumps(profile()).encode("utf-16"), "not JSON in UTF-8"),
        ([], "no measurements"),
        ({"schema": 1, "wall_ns": 5}, "no measurements"),
        (profile(schema=2), "has schema 2"),
        (profile(copies=3), "copies must be a list"),
        (profile(registration=[]), "registration must have a list"),
        (profile(registration=[{"bytes": 16, "ns": -1}]), "point 1 of registration"),
        (profile(registration=line(1, 1)[::-1]), "must rise in size"),
        (profile(launch={"call_ns": "fast"}), "call_ns must be a number"),
    ],
    ids=range(12),
)
def test_a_bad_profile_is_refused(trace, saved, content, message):
    path = saved(content)
    refusal = analyzer.refusal("--machine", path, trace)
    assert message in refusal and str(path) in refusal


def test_a_missing_profile_is_refused(trace, tmp_path):
    assert "No such file" in analyzer.refusal("explain", "--machine", tmp_path / "no", trace, 1)


def test_a_bundled_profile_goes_by_its_name(trace):
    explained = analyzer.data("explain", "--machine", "h200-measured", trace, 1)
    assert explained["prices"]["registering"] == "profile"


def test_a_data_sheet_says_that_it_prices_nothing(trace):
    report = analyzer.data("--machine", "h200", trace)
    assert report["findings"] == analyzer.data(trace)["findings"]
    assert ["prices no fix" in caveat for caveat in report["caveats"]] == [True]
    assert "pcie4-x16 describes only a link" in analyzer.refusal("--machine", "pcie4-x16", trace)


def test_a_piped_profile_is_not_called_a_trace(trace, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "save the machine profile" in analyzer.refusal("--machine", tmp_path / "pipe", trace)


def test_the_screen_says_what_its_figures_are():
    screen = analyzer.prose(TRACES / "savings/camera-slow.pb")
    assert "With fix 1 a step takes about 516 us" in screen
    assert "the run takes about 662 ms" in screen
    assert "11.8 GB/s, counting their calls; pinned, they would move 4" in screen


def test_only_a_python_line_is_told_what_to_write_in_python(trace, tmp_path):
    assert analyzer.data(trace)["findings"][0]["in_python"] is None
    program = staged_uploads()
    for frame in program.frames:
        frame.update(module_id=ABSENT, offset=ABSENT)
    for symbol in program.symbols:
        symbol["file_id"] = program.string("train.py")
    path = program.save(tmp_path / "python.pb")
    hint = analyzer.data(path)["findings"][0]["in_python"]
    assert "pin_memory=True" in hint
    assert hint in analyzer.prose(path) and hint in analyzer.prose("explain", path, 1)
