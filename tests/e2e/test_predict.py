"""Prediction, on made-up programs whose true times are known, and on real recordings."""

import json
import math
import statistics

import pytest

from support import analyzer
from support.paths import TRACES
from support.simulate import GB, MB, MS, US, Program
from support.tracefile import packet, pb

SIZES = [MB, 2 * MB, 4 * MB, 8 * MB, 16 * MB]
TARGET = 160 * MB
FULL_WAVE_BLOCKS = 800


def wave_ns(blocks, per_wave_ns):
    return US + per_wave_ns * max(blocks / FULL_WAVE_BLOCKS, 0.125)


def started(n, **options):
    program = Program(**dict(params=f"n={n}") | options)
    program.start_up()
    return program


def streaming(n, **options):
    program = started(n, **options)
    program.host(5 * n)
    program.allocate(100 * n, line=2)
    program.upload(3 * MB, memory=pb.PINNED, line=3)
    program.upload(100 * n, memory=pb.PINNED, line=4)
    program.launch("stream", wave_ns(n // 256, 40 * US), n // 256, line=5)
    program.download(40 * n, memory=pb.PINNED, line=6)
    return program


def product(n):
    """The work of a block grows with the side of the matrix."""
    program = started(n)
    program.upload(100 * n, memory=pb.PINNED, line=1)
    program.launch("product", wave_ns(n // 256, 200 * math.sqrt(n)), n // 256, line=2)
    program.synchronize(line=3)
    return program


def launch_per_row(n):
    program = started(n)
    for row in range(n // 100_000, 0, -1):
        program.launch("row", wave_ns(1000 * row, 5 * US), 1000 * row, line=1)
    program.synchronize(line=2)
    return program


def fixed_grid(n):
    program = started(n)
    program.upload(100 * n, memory=pb.PINNED, line=1)
    program.launch("loop", 3 * US + 10 * n, FULL_WAVE_BLOCKS, line=2)
    program.synchronize(line=3)
    return program


def overlapped(n):
    program = started(n)
    program.allocate(2000 * MB, line=1)
    for chunk in range(math.ceil(n / 900_000) * 2):
        program.upload(500 * MB, memory=pb.PINNED, stream=1, line=2)
        program.record_event(chunk, 1, line=3)
        program.await_event(chunk, 2, line=4)
        program.launch("chunk", 12 * MS, stream=2, line=5)
    program.synchronize(line=6)
    return program


def quadratic_host(n):
    program = streaming(n)
    program.host(n * n / 1e6)
    program.download(4, line=7)
    return program


def sweep(model, folder, sizes=SIZES, **options):
    for n in sizes:
        for repeat in range(2):
            model(n, **options).save(folder / f"{n}.{repeat}.pb")
    return folder


def predict(*arguments, at=f"n={TARGET}"):
    return analyzer.data("predict", "--at", at, *arguments)


def notes_of(result):
    return " ".join(result["notes"] + result["predictions"][0]["notes"])


def device_ns(program, operation):
    return sum(row["duration_ns"] for row in program.work if row["operation"] == operation)


@pytest.mark.parametrize(
    "model", [streaming, product, launch_per_row, fixed_grid, overlapped, quadratic_host]
)
def test_ten_times_the_data(tmp_path, model):
    (prediction,) = predict(sweep(model, tmp_path))["predictions"]
    truth = model(TARGET)
    expected = dict(
        wall_ns=truth.wall_ns,
        kernel_ns=device_ns(truth, pb.LAUNCH),
        copy_ns=device_ns(truth, pb.COPY),
    )
    for key, value in expected.items():
        assert prediction[key]["value"] == pytest.approx(value, rel=0.04), key
        assert prediction[key]["low"] <= value <= prediction[key]["high"], key
    assert sum(prediction["classes"].values()) == prediction["wall_ns"]["value"]
    assert prediction["time_limit_ns"] > prediction["wall_ns"]["high"]


def test_overlap_carries_over(tmp_path):
    (prediction,) = predict(sweep(overlapped, tmp_path))["predictions"]
    summed = prediction["kernel_ns"]["value"] + prediction["copy_ns"]["value"]
    assert prediction["wall_ns"]["value"] < 0.62 * summed


def test_formulas_memory_bottleneck_and_back_test(tmp_path):
    result = predict(sweep(streaming, tmp_path))
    (prediction,) = result["predictions"]
    formulas = {(site["kind"], site["site"]): site["formula"] for site in prediction["sites"]}
    assert formulas["host", "app.c:2 main"] == "5 ns * n"
    assert formulas["copy", "app.c:4 main"] == "2 ns * n"
    assert (prediction["peak_device_bytes"], prediction["fits_device"]) == (16 * GB, True)
    assert prediction["device_full_at"] == {"n": 790 * MB}
    assert prediction["bottleneck_changes"] == [
        {"params": {"n": 40 * MB}, "from": "data-constant", "to": "host"}
    ]
    assert result["back_test"]["params"] == {"n": 16 * MB}
    assert abs(result["back_test"]["wall_error"]) < 0.01
    screen = analyzer.text("predict", "--at", "n=1G", "--at", "n=32M", tmp_path)
    assert screen.count("DOES NOT FIT") == 1 and screen.count("Safe time limit") == 2
    assert max(map(len, screen.splitlines())) <= 100


def test_the_back_test_sees_a_break_at_the_largest_size(tmp_path):
    def breaking(n):
        program = streaming(n)
        program.host(300 * MS * (n == SIZES[-1]))
        return program

    result = predict(sweep(breaking, tmp_path))
    wall = result["predictions"][0]["wall_ns"]
    assert result["back_test"]["wall_error"] == pytest.approx(-0.48, abs=0.02)
    assert wall["high"] > 1.5 * wall["value"]


def test_two_parameters(tmp_path):
    def scan(n, m):
        program = started(n, params=f"n={n},m={m},threads=4")
        program.upload(10 * n, memory=pb.PINNED, line=1)
        program.launch("scan", wave_ns(n // 256, 1000 * m), n // 256, line=2)
        program.synchronize(line=3)
        return program

    for n in SIZES[2:]:
        for m in (100, 200, 400):
            scan(n, m).save(tmp_path / f"{n}-{m}.pb")
    (prediction,) = predict(tmp_path, at="m=1600,n=64M")["predictions"]
    assert prediction["wall_ns"]["value"] == pytest.approx(scan(64 * MB, 1600).wall_ns, rel=0.02)
    assert "give m too" in analyzer.refusal("predict", "--at", "n=1M", tmp_path)
    message = analyzer.refusal("predict", "--at", "n=1M,m=1,threads=8", tmp_path)
    assert "threads is 4 in every run" in message


@pytest.mark.parametrize(
    ("words", "source"),
    [
        (["--size", "{n}", "--seed", "7"], "command-line"),
        (["--size={n}", "run{n}.out"], "command-line"),
        (["-n{n}"], "command-line"),
        (["db{n}.fa"], "bytes-uploaded"),
        (["{n}", "{other}"], "bytes-uploaded"),
    ],
)
def test_where_the_size_comes_from(tmp_path, words, source):
    for n in SIZES:
        command = ["./app", *(word.format(n=n, other=n + 1) for word in words)]
        streaming(n, params=None, command=command).save(tmp_path / f"{n}.pb")
    size = TARGET if source == "command-line" else 100 * TARGET + 3 * MB
    result = predict(tmp_path, at=f"n={size}")
    assert result["size"]["source"] == source
    wall_ns = result["predictions"][0]["wall_ns"]["value"]
    assert wall_ns == pytest.approx(streaming(TARGET).wall_ns, rel=0.02)


def test_a_size_after_the_name_overrides_the_recorded_one(tmp_path):
    sweep(streaming, tmp_path)
    result = predict(*(f"{tmp_path}/{n}.0.pb:rows={n // 1000}" for n in SIZES), at="rows=160K")
    assert result["size"]["source"] == "argument"
    wall_ns = result["predictions"][0]["wall_ns"]["value"]
    assert wall_ns == pytest.approx(streaming(TARGET).wall_ns, rel=0.02)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("4096", 4096),
        ("1e6", MB),
        ("64K", 64000),
        ("2Gi", 2**31),
        ("1.5M", 1500000),
        ("4GB", 4 * GB),
    ],
)
def test_ways_to_type_a_size(tmp_path, text, size):
    result = predict(streaming(MB).save(tmp_path / "a.pb"), at=f"n={text}")
    assert result["predictions"][0]["params"] == {"n": size}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "say which size"),
        (["--at", "4096"], "expected NAME=SIZE"),
        (["--at", "n=1,000"], "no thousands separators"),
        (["--at", "n=0"], "neither a size"),
        (["--at", "n=1e99"], "neither a size"),
        (["--at", f"n={__file__}"], "names a file"),
        (["--at", "rows=5"], "no size called rows; theirs is n"),
        (["--scale", "-2"], "--scale takes"),
        (["--scale", "1e12"], "the limit is"),
        (["--scale", "2", "--work", "n^"], "--work takes"),
        (["--scale", "2", "--work", "n^2"], "growth is measured"),
    ],
)
def test_bad_questions(tmp_path, arguments, message):
    assert message in analyzer.refusal("predict", *arguments, sweep(streaming, tmp_path, SIZES[:2]))


def test_one_trace_under_assumptions_that_can_be_changed(tmp_path):
    def scaled(model, *options):
        path = model(16 * MB).save(tmp_path / "one.pb")
        return analyzer.data("predict", "--scale", 10, *options, path)["predictions"][0]

    for model, options in [(streaming, []), (overlapped, []), (product, ["--work", "n^1.5"])]:
        wall_ns = scaled(model, *options)["wall_ns"]["value"]
        assert wall_ns == pytest.approx(model(TARGET).wall_ns, rel=0.03)
    assert scaled(overlapped)["peak_device_bytes"] == 2000 * MB
    assert scaled(streaming, "--host", "1")["classes"]["host_ns"] == 80 * MS
    screen = analyzer.prose("predict", "--scale", 10, "--work", "n^1.5", tmp_path / "one.pb")
    assert "Assumed" in screen and "n^1.5 (--work)" in screen


@pytest.mark.parametrize(
    ("odd", "names"),
    [
        (dict(command=["./other"]), ["app", "other"]),
        (dict(name=b"Another GPU"), ["Simulated GPU", "Another GPU"]),
        (dict(params=None), ["has none"]),
    ],
)
def test_traces_that_do_not_belong_together(tmp_path, odd, names):
    streaming(32 * MB, **odd).save(sweep(streaming, tmp_path) / "odd.pb")
    message = analyzer.refusal("predict", "--scale", 2, tmp_path)
    assert all(name in message for name in ["odd.pb", *names])


def test_bad_runs_are_named_and_left_out(tmp_path):
    expected = predict(sweep(streaming, tmp_path))["predictions"]
    packets = product(32 * MB).packets()
    product(32 * MB).save(tmp_path / "failed.pb", exit_status=1)
    (tmp_path / "killed.pb").write_bytes(b"".join(packets[:-1]))
    (tmp_path / "lossy.pb").write_bytes(b"".join([*packets, packet(losses=pb.Losses(calls=1))]))
    result = predict(tmp_path)
    assert result["predictions"] == expected
    for reason in ("failed.pb: the program failed", "killed.pb: the trace is", "lossy.pb: records"):
        assert reason in notes_of(result)
    assert "no usable trace" in analyzer.refusal("predict", "--scale", 2, tmp_path / "failed.pb")


def unfilled(n):
    program = started(n)
    program.upload(100 * n, memory=pb.PINNED, line=1)
    program.launch("few", MS, n // 250_000, line=2)
    program.synchronize(line=3)
    return program


def changing(n):
    program = streaming(n)
    program.launch(f"tile{n > 4 * MB}", n, n // 256, line=8)
    program.synchronize(line=9)
    return program


@pytest.mark.parametrize(
    ("model", "sizes", "at", "note"),
    [
        (streaming, SIZES[3:], TARGET, "too few"),
        (streaming, SIZES, 30 * TARGET, "300 times the data"),
        (unfilled, SIZES, TARGET, "never filled the GPU"),
        (changing, SIZES, TARGET, "changes with the size"),
    ],
)
def test_doubt_widens_the_range_and_names_a_run(tmp_path, model, sizes, at, note):
    def width(result):
        kernels = result["predictions"][0]["kernel_ns"]
        return kernels["high"] / kernels["low"]

    (tmp_path / "sure").mkdir()
    sure = predict(sweep(streaming, tmp_path / "sure"))
    doubtful = predict(sweep(model, tmp_path, sizes), at=f"n={at}")
    assert note in notes_of(doubtful) and "A run at n=" in notes_of(doubtful)
    assert "would settle it" not in notes_of(sure)
    assert width(doubtful) > 1.1 * width(sure)


def test_classes_by_growth(tmp_path):
    report = analyzer.data(sweep(quadratic_host, tmp_path))
    placed = {
        (s["site"], s["host_code"]): (s["class"], s["growth"]) for s in report["sites_by_growth"]
    }
    assert placed["app.c:2 main", True] == placed["app.c:4 main", False] == ("data-linear", "n")
    assert placed["app.c:3 main", False] == ("data-constant", "constant")
    assert placed["app.c:5 main", False] == ("computation-dependent", "n")
    assert placed["app.c:7 main", True] == ("computation-dependent", "n^2")
    assert sum(report["classes_by_growth"].values()) == report["wall_ns"]
    assert report["classes_by_growth"]["data_constant_ns"] == pytest.approx(200 * MS, rel=0.01)
    assert "By growth over 5 sizes" in analyzer.text(tmp_path)


def test_a_stripped_binary_gives_the_same_prediction(tmp_path):
    def stripped(n):
        program = streaming(n)
        program.symbols.clear()
        for call in program.calls:
            call["name_id"] = program.string("cuCall")
        return program

    (tmp_path / "stripped").mkdir()
    (named,) = predict(sweep(streaming, tmp_path))["predictions"]
    (unnamed,) = predict(sweep(stripped, tmp_path / "stripped"))["predictions"]
    assert unnamed["wall_ns"] == named["wall_ns"]
    assert unnamed["sites"][0]["site"].startswith("app+0x")


def test_a_finding_that_matters_only_at_the_target_size(tmp_path):
    def pageable(n):
        program = started(n)
        for _ in range(20):
            program.upload(n // 8, source_address=1 << 32, line=1)
            program.launch("use", 10 * US, line=2)
        program.synchronize(line=3)
        return program

    assert analyzer.data(sweep(pageable, tmp_path))["findings"] == []
    (prediction,) = predict(tmp_path, at="n=1600M")["predictions"]
    assert prediction["findings"][0]["id"] == "pageable-transfer"
    assert prediction["findings"][0]["saving_at_size_ns"] > 200 * MS


@pytest.mark.parametrize("name", ["heat", "pipeline", "markov", "regression"])
def test_real_recordings(name):
    folder = TRACES / "validation" / name
    runs = json.loads((folder / "timings.json").read_text())["unprofiled"]
    (target,) = [run for run in runs if run["scale"] == 10]
    result = predict(folder / "train", at=f"n={target['params']['n']}")
    truth = statistics.median(target["wall_ns"])
    assert result["predictions"][0]["wall_ns"]["value"] == pytest.approx(truth, rel=0.08)


def test_a_fix_that_is_priced_unlike_the_report_says_so(tmp_path):
    trace, page = TRACES / "savings/snapshots-slow.pb", tmp_path / "page.html"
    after = {finding["id"]: finding["after"] for finding in analyzer.data(trace)["findings"]}
    assert after["pageable-transfer"] and not after["first-touch"]
    screen = analyzer.prose("predict", "--scale", 100, "--html", page, trace)
    for text in screen, page.read_text():
        fixes = text.split("Worth fixing:")[1:]
        assert ["fix alone" in fix for fix in fixes] == [
            "pageable-transfer" in fix for fix in fixes
        ]
        assert "fix alone" in text
