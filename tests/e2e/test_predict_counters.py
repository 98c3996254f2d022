"""Where a sweep has hardware counters, they say how a kernel's work grows."""

import json
import math

import pytest

from bench.predict import fresh
from support import analyzer
from support.paths import TRACES
from support.simulate import US, Program
from support.tracefile import packet, pb

MULTIPROCESSORS = 100
LAUNCHES = 5
SIZES = [2048, 4096, 8192, 16384]


def save(path, n, kernel, has_counters):
    """`kernel` gives a launch's blocks, time, instructions, busy share and bytes of data."""
    blocks, ns, instructions, busy, size = kernel(n)
    program = Program(params=f"n={n}")
    program.start_up()
    program.allocate(size, line=1)
    program.upload(size, memory=pb.PINNED, line=2)
    for _ in range(LAUNCHES):
        program.launch("work", round(ns), blocks, line=3)
    program.synchronize(line=4)
    counts = {
        pb.REPLAY_NS: ns,
        pb.WARP_INSTRUCTIONS: round(instructions),
        pb.L2_BYTES: 1.25 * size,
        pb.BUSY_SM: busy,
    }
    values = [counts.get(counter, 0) for counter in range(pb.BUSY_SM + 1)]
    reading = pb.Reading(
        kernel=b"work", blocks=blocks, block_threads=256, traced_ns=round(ns), values=values
    )
    *body, end = program.packets()
    counters = [packet(counters=pb.Counters(readings=[reading]))] * has_counters
    path.write_bytes(b"".join([*body, *counters, end]))
    return program


def sweep(folder, kernel, has_counters=True):
    """Only the first repeat has counters, as `sweep` records it."""
    folder.mkdir(parents=True)
    for n in SIZES:
        for repeat in 1, 2:
            save(folder / f"n-{n}.{repeat}.pb", n, kernel, has_counters and repeat == 1)
    return folder


def kernel_error(folder, kernel, n=10 * SIZES[-1]):
    answer = analyzer.data("predict", f"--at=n={n}", folder)["predictions"][0]
    return answer["kernel_ns"]["value"] / (LAUNCHES * kernel(n)[1]) - 1


def all_pairs(saturation):
    """Time is in proportion to n at every size of the sweep, whatever the saturation."""

    def kernel(n):
        blocks = n // 256
        load = math.hypot(-(-blocks // MULTIPROCESSORS), saturation)
        busy = 0.85 * blocks / MULTIPROCESSORS / load
        return blocks, US + 30 * n * load / saturation, n * n, busy, 16 * n

    return kernel


def one_thread_sums(n):
    return n // 256, US + 30 * n, 20 * n, 0.001, 16 * n


@pytest.mark.parametrize("kernel", [all_pairs(1), all_pairs(3), all_pairs(8), one_thread_sums])
def test_counters_tell_apart_kernels_whose_times_are_the_same(tmp_path, kernel):
    assert abs(kernel_error(sweep(tmp_path / "sweep", kernel), kernel)) < 0.15


def test_times_alone_cannot_tell_them_apart(tmp_path):
    kernel = one_thread_sums
    assert kernel_error(sweep(tmp_path / "sweep", kernel, False), kernel) > 1


def test_a_square_that_a_fixed_part_still_hides_is_taken_from_the_counts(tmp_path):
    def kernel(n):
        work = 20_000 * n + n * n / 8
        return 800, US + work / 1000, work, 0.85, 16 * n

    assert abs(kernel_error(sweep(tmp_path / "counted", kernel), kernel)) < 0.03
    assert kernel_error(sweep(tmp_path / "timed", kernel, False), kernel) < -0.3


def real_error(folder):
    (target,) = folder.glob("target/*.pb")
    size = target.name.split(".")[0].replace("-", "=")
    (answer,) = analyzer.data("predict", f"--at={size}", folder / "train")["predictions"]
    return answer["kernel_ns"]["value"] / analyzer.data(target)["totals"]["kernel_ns"] - 1


@pytest.mark.parametrize(
    "name",
    [
        "markov",  # cuBLAS has another kernel at each size, and only their arithmetic shows a cube
        "nbody",
        "heat",
        "loops",  # no grid fills the GPU
        "development/solvation_pb",  # 2n launches on n^3 cells
        "development/ore_kriging",  # cubic counts, but the kernel still waits on its diagonal
        "development/shot_gather",  # a stencil leaves L2
        "development/citation_rank",  # the data has left L2, but the gathered vector has not
        "development/quake_fragility",  # level times, while its fp64 units fill up
    ],
)
def test_real_sweeps(name):
    assert abs(real_error(TRACES / "growth" / name)) < 0.08


def test_real_passes_over_data_that_is_still_in_l2():
    """Each takes from 4% to 130% longer for an element beyond it."""
    folder = TRACES / "growth/passes"
    traces = [folder / f"train/n-{n}.1.pb" for n in (504, 712, 1008, 1424)]
    (answer,) = analyzer.data("predict", "--at=n=18008", *traces)["predictions"]
    predicted = {site["what"]: site["total_ns"] for site in answer["sites"]}
    kernels = analyzer.data(folder / "target/n-18008.1.pb")["kernels"]
    measured = {kernel["name"].split("(")[0]: kernel["total_ns"] for kernel in kernels}
    for name in "triad", "wide_update", "formula", "wave", "blur", "transpose":
        assert predicted[name] == pytest.approx(measured[name], rel=0.2), name


def test_a_fresh_set_is_scored_with_counters_and_without(tmp_path, monkeypatch, capsys):
    folder, sizes = tmp_path / "sums", {1: SIZES[-1], 10: 10 * SIZES[-1]}
    sweep(folder / "train", one_thread_sums)
    (folder / "target").mkdir()
    runs = []
    for scale, n in sizes.items():
        wall_ns = save(folder / "target/only.pb", n, one_thread_sums, False).wall_ns
        times = dict(wall_ns=[wall_ns], loop_ns=[wall_ns - 200_000_000])
        runs.append(dict(scale=scale, params=dict(n=n), **times))
    (folder / "timings.json").write_text(json.dumps(dict(unprofiled=runs)))
    monkeypatch.setattr(fresh, "ask", analyzer.data)
    monkeypatch.setattr("sys.argv", ["fresh", str(tmp_path)])
    assert fresh.main() == 0
    counted, uncounted = capsys.readouterr().out.split("Without counters")
    assert counted.count("0 of 1 over 15%") == uncounted.count("1 of 1 over 15%") == 3
    (tmp_path / "failed").mkdir()
    assert fresh.main() == 1


def test_the_run_that_would_settle_a_second_step_out_of_l2_is_not_one_that_was_made():
    """The sweep's data is up to eight times L2, and its kernels gather from a part of that."""
    text = analyzer.prose("predict", "--at=n=20000000", TRACES / "growth/fresh/rumour_reach/train")
    assert "bound by memory. A run at n=20000000 would settle it." in text
