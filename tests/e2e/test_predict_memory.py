"""Predicted device memory, and the sizes that --scale stands for."""

import math
import random
import re
import statistics

import pytest

from support import analyzer
from support.paths import ROOT, TRACES
from support.simulate import GB, MB, MS, Program
from support.tracefile import pb

SIZES = [256, 512, 1024, 2048]
MIB = 1 << 20
RECORDED_MODEL = ROOT.parent / "shared/cases/growth/sequence-length"


def holding(n, size, weights=0, **options):
    """A run that holds `size` bytes, and uploads its weights and 1 kB for each of n tokens."""
    program = Program(**dict(params=f"n={n}") | options)
    program.start_up()
    program.allocate(int(size), line=1)
    if weights:
        program.upload(weights, memory=pb.PINNED, line=2)
    program.upload(1000 * n, memory=pb.PINNED, line=3)
    program.launch("step", n * MS // 100, 8 * n, line=4)
    program.synchronize(line=5)
    return program


def sweep(folder, peak, sizes=SIZES, **options):
    for n in sizes:
        holding(n, peak(n), **options).save(folder / f"{n}.pb")
    return folder


def at(n, *traces):
    return analyzer.data("predict", "--at", f"n={n}", *traces)["predictions"][0]


def holds(prediction, truth):
    return (
        prediction["peak_device_range"]["low"] <= truth <= prediction["peak_device_range"]["high"]
    )


def rounded_up(size, step):
    return step * math.ceil(size / step)


def cached(seed, quadratic=0):
    """Weights, and tensors from a pool that keeps freed blocks and splits the best that fits."""

    def peak(n):
        draw = random.Random(seed)
        reserved, free, live = draw.randrange(100 * MB, 4 * GB), [], []
        for _ in range(60):
            size = draw.choice([2, 8, 24, 96]) * 1024 * n + quadratic * draw.randrange(2) * n * n
            block = min((block for block in free if block >= size), default=None)
            if block:
                free.remove(block)
            else:
                block = 20 * MIB if size < 10 * MIB else rounded_up(size, 2 * MIB)
                reserved += block
            free.append(block - size)
            live.append(size)
            if draw.random() < 0.4:
                free.append(live.pop(draw.randrange(len(live))))
        return reserved

    return peak


def cached_squares(seed):
    return cached(seed, quadratic=32)


def in_chunks(seed):
    draw = random.Random(seed)
    fixed, each = draw.randrange(100 * MB, 4 * GB), draw.randrange(MB // 2, 4 * MB)
    return lambda n: rounded_up(fixed + each * n, 256 * MIB)


def fragmented(seed):
    def peak(n):
        draw = random.Random(seed)
        fixed, each = draw.randrange(100 * MB, 4 * GB), draw.randrange(MB // 2, 4 * MB)
        return fixed + each * n * random.Random(seed * n).uniform(1, 1.15)

    return peak


def test_fixed_weights_under_pytorchs_allocator(tmp_path):
    """The peaks of a language model on an H200, which took 20.0 GB at 8,192 tokens."""
    peaks = dict(zip(SIZES, [2240022528, 3104049152, 4007921664, 6316886016], strict=True))
    traces = sweep(tmp_path, peaks.get, memory_bytes=150 * GB)
    page = tmp_path / "page.html"
    questions = ["--at", "n=8192", "--scale", 10, "--at", "n=2048"]
    result = analyzer.data("predict", *questions, "--html", page, traces)
    asked, scaled, measured = result["predictions"]
    assert asked["peak_device_bytes"] == pytest.approx(20 * GB, rel=0.03)
    assert asked["peak_device_range"]["value"] == asked["peak_device_bytes"]
    assert holds(asked, 20 * GB) and asked["peak_device_range"]["high"] < 26 * GB
    assert asked["device_full_at"]["n"] == pytest.approx(66_000, rel=0.03)
    assert (asked["scale"], scaled["params"]) == (4, {"n": 20480})
    assert measured["peak_device_bytes"] == peaks[2048]
    assert 0 < abs(result["back_test"]["peak_device_error"]) < 0.05

    screen = analyzer.prose("predict", "--at", "n=8192", traces)
    for shown in screen, page.read_text():
        assert re.search(r"20\.\d GB \(1\d\.\d GB to 2\d\.\d GB\) on the device", shown)
        assert re.search(r"by \+\d\.\d% in device memory", shown)


@pytest.mark.skipif(not RECORDED_MODEL.exists(), reason=f"{RECORDED_MODEL} is not here")
def test_the_recorded_language_model():
    prediction = at(8192, RECORDED_MODEL)
    assert prediction["peak_device_bytes"] == pytest.approx(20 * GB, rel=0.03)
    assert prediction["device_full_at"]["n"] == pytest.approx(66_000, rel=0.03)


@pytest.mark.parametrize(
    "peak",
    [
        lambda n: 70 * GB + 1000 * n,
        lambda n: GB + 50_000 * n + 16 * n * n,
        lambda n: 12 * n * n,
        lambda n: 64 * MB + 8 * (n - 2) ** 2,
    ],
    ids=["mostly-fixed", "linear-and-quadratic", "matrix", "interior"],
)
def test_a_program_that_allocates_what_it_needs(tmp_path, peak):
    sizes = [250, 500, 1000, 1500, 2000]
    memory = at(20_000, sweep(tmp_path, peak, sizes))["peak_device_range"]
    assert list(memory.values()) == pytest.approx([peak(20_000)] * 3, rel=1e-3)


def test_ten_times_the_size_under_caching_allocators(tmp_path):
    median_errors = {cached: 0.03, in_chunks: 0.05, fragmented: 0.1, cached_squares: 0.2}
    held = []
    for allocator, median_error in median_errors.items():
        errors = []
        for peak in map(allocator, range(1, 11)):
            prediction = at(20480, sweep(tmp_path, peak))
            errors.append(abs(prediction["peak_device_bytes"] / peak(20480) - 1))
            held.append(holds(prediction, peak(20480)))
        assert statistics.median(errors) < median_error, allocator.__name__
    assert statistics.mean(held) >= 0.8


def test_a_peak_that_rose_again_after_a_pause_has_not_stopped(tmp_path):
    def peak(n):
        return rounded_up(400 * MB + MB * n, GB)

    prediction = at(20_000, sweep(tmp_path, peak, [500, 1000, 1500, 2000, 2500]))
    assert prediction["peak_device_bytes"] == pytest.approx(peak(20_000), rel=0.1)


def test_a_pool_that_hides_the_growth_is_not_promised_to_last(tmp_path):
    traces = sweep(tmp_path, lambda n: 60 * GB)
    assert at(20480, traces)["peak_device_range"] == dict(value=60 * GB, low=60 * GB, high=600 * GB)
    screen = analyzer.prose("predict", "--scale", 10, traces)
    assert "which may not fit" in screen and "does not run out" not in screen


def test_allocations_that_leave_the_context_no_room_are_not_promised_to_fit(tmp_path):
    traces = sweep(tmp_path, lambda n: 10 * MB * n)
    assert not at(7980, traces)["fits_device"]
    assert "probably DOES NOT FIT" in analyzer.prose("predict", "--at", "n=7980", traces)
    assert "may not fit" in analyzer.prose("predict", "--at", "n=7930", traces)
    assert "not fit" not in analyzer.prose("predict", "--at", "n=7900", traces).lower()


def test_a_fixed_part_is_not_taken_for_padding():
    """Sizes that double, and 512 bytes beside the 36 of each point."""
    folder = TRACES / "validation/kmeans"
    truth = analyzer.data(folder / "target/n-2400000.1.pb")["peak_device_bytes"]
    assert at(2_400_000, folder / "train")["peak_device_bytes"] == truth


def test_one_trace_gives_the_range_from_all_fixed_to_all_growing(tmp_path):
    trace = holding(100, 10 * GB).save(tmp_path / "one.pb")
    assert at(1000, trace)["peak_device_range"] == dict(value=100 * GB, low=10 * GB, high=100 * GB)
    assert "probably DOES NOT FIT" in analyzer.prose("predict", "--scale", 10, trace)


def test_from_one_trace_a_librarys_workspace_stays_as_it_is():
    folder = TRACES / "validation/markov"
    truth = analyzer.data(folder / "target/n-6476.1.pb")["peak_device_bytes"]
    (prediction,) = analyzer.data("predict", "--scale", 10, folder / "train/n-2048.1.pb")[
        "predictions"
    ]
    assert prediction["peak_device_bytes"] == pytest.approx(truth, rel=0.01)


def test_from_one_trace_a_pool_sized_to_the_card_stays_as_it_is(tmp_path):
    trace = holding(100, 60 * GB, command=["python", "train.py"]).save(tmp_path / "one.pb")
    prediction = at(1000, trace)
    assert (prediction["peak_device_bytes"], prediction["fits_device"]) == (60 * GB, True)


def test_scale_leaves_out_the_weights_where_the_size_is_the_bytes_uploaded(tmp_path):
    for n in SIZES:
        holding(n, 4 * MB + 20_000 * n, weights=4 * MB, params=None).save(tmp_path / f"{n}.pb")
    (prediction,) = analyzer.data("predict", "--scale", 10, tmp_path)["predictions"]
    assert prediction["params"] == {"bytes": 4 * MB + 1000 * 20480}
    assert prediction["scale"] == pytest.approx(10)
    assert prediction["peak_device_bytes"] == pytest.approx(4 * MB + 20_000 * 20480, rel=1e-3)
    assert prediction["kernel_ns"]["value"] == pytest.approx(20480 * MS / 100, rel=0.1)
