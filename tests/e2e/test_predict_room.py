"""Fixes that `predict` and `offload` show at another size fit the device's memory at that size."""

import pytest

from support import analyzer
from support.simulate import GB, MB, MS, Program
from support.tracefile import pb

SIZES = [100, 200, 400, 800]
HOST, DEVICE = 1 << 40, 1 << 44


def started(n, held_bytes):
    program = Program(params=f"n={n}", memory_bytes=80 * GB)
    program.start_up(MS)
    program.allocate(held_bytes, line=1)
    return program


def send(program, size, content, line):
    ends = dict(source_address=HOST * line + content * size, address=DEVICE)
    data = 1000 * line + content
    program.upload(size, memory=pb.PINNED, line=line, data=data, **ends)
    program.launch("use", 10_000, line=line + 1)
    program.synchronize(line=line + 2)


def tables(n, count=1):
    """Each table of n MB has a buffer, and is uploaded on every turn."""
    program = started(n, count * n * MB)
    for _ in range(10):
        for table in range(count):
            send(program, n * MB, 0, line=10 * (table + 1))
    return program


def epochs(n):
    """n / 20 batches of 20 MB go through one buffer, four times over."""
    program = started(n, 20 * MB)
    for _ in range(4):
        for batch in range(n // 20):
            send(program, 20 * MB, batch, line=10)
    return program


def layers(n):
    """The same three layers go through one buffer for each of n / 20 inputs."""
    program = started(n, GB)
    for _ in range(n // 20):
        for layer in range(3):
            send(program, GB, layer, line=10)
    return program


def phases(n):
    """Two blocks of n MB are held in turn."""
    program = started(n, MB)
    for _ in range(10):
        for line in 10, 20:
            block = program.allocate(n * MB, ns=n * MS // 10, line=line)
            program.launch("use", 10_000, line=line + 1)
            program.free(block, ns=n * MS // 10, line=line + 2)
    return program


def sweep(folder, model):
    folder.mkdir(exist_ok=True)
    for n in SIZES:
        model(n).save(folder / f"{n}.pb")
    return folder


def at(n, traces, *options):
    (prediction,) = analyzer.data("predict", f"--at=n={n}", *options, traces)["predictions"]
    return prediction


def taken(prediction, fault="repeated-upload"):
    return [item["device_bytes"] for item in prediction["findings"] if item["id"] == fault]


def test_a_kept_original_grows_with_the_data(tmp_path):
    traces = sweep(tmp_path, tables)
    assert taken(at(30_000, traces)) == [pytest.approx(30 * GB)]
    crowded = at(50_000, traces)
    assert crowded["fits_device"] and taken(crowded) == []
    assert any("Not advised" in note and "takes 50.0 GB" in note for note in crowded["notes"])
    assert "Worth fixing: repeated" not in analyzer.prose("predict", "--at=n=50000", traces)


def test_so_it_does_from_one_trace(tmp_path):
    trace = epochs(800).save(tmp_path / "one.pb")
    assert taken(at(8000, trace)) == [pytest.approx(8 * GB)]
    assert taken(at(100_000, trace)) == []


def test_fixes_that_fit_alone_are_not_advised_together(tmp_path):
    traces = sweep(tmp_path, lambda n: tables(n, count=2))
    assert [len(taken(at(n, traces))) for n in (15_000, 25_000, 35_000)] == [2, 1, 0]


def test_more_batches_take_more_memory_but_more_turns_do_not(tmp_path):
    batched = sweep(tmp_path / "epochs", epochs)
    assert taken(at(40_000, batched)) == [pytest.approx(40 * GB, rel=0.01)]
    assert taken(at(100_000, batched)) == []
    assert taken(at(100_000, sweep(tmp_path / "layers", layers))) == [pytest.approx(3 * GB)]


def test_blocks_that_are_held_in_turn_are_kept_only_while_both_fit(tmp_path):
    traces = sweep(tmp_path, phases)
    assert sum(taken(at(30_000, traces), "alloc-in-loop")) == pytest.approx(30 * GB, rel=0.01)
    assert taken(at(50_000, traces), "alloc-in-loop") == []


def test_no_fix_is_advised_for_another_card(tmp_path):
    assert at(20_000, sweep(tmp_path, tables), "--target", "l4")["findings"] == []


@pytest.mark.parametrize("n, fits", [(30_000, True), (50_000, False)])
def test_offload_keeps_on_the_device_only_what_fits(tmp_path, n, fits):
    timings = tmp_path / "cpu.csv"
    timings.write_text("n,seconds\n" + "".join(f"{size},{size}\n" for size in SIZES))
    traces = sweep(tmp_path / "gpu", tables)
    result = analyzer.data("offload", "--cpu", timings, f"--at=n={n}", traces)
    gain = result["comparisons"][0]["resident_gain"]["with_start_up"]["value"]
    assert gain > 3 if fits else gain == 1
    rungs = {rung["id"]: rung["advice"] for rung in result["ladder"]}
    assert ("repeated-upload" in rungs) == fits and "keep-on-device" not in rungs
    assert not fits or "only when the host's data has changed" in rungs["repeated-upload"]
