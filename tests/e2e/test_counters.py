"""What the analyzer makes of counters: bounds, gains, other cards and the difficulty rating."""

import math
import random

import pytest

from e2e.test_offload import offload, ratings_of, started
from e2e.test_predict_target import predict, profile, slowdown
from support import analyzer
from support.paths import TRACES
from support.simulate import COUNTERS, GB, MB, MS, Program
from support.tracefile import pb


def counted(folder, blocks=80_000, ns=100 * MS, footprint=10 * GB, **values):
    program = Program(params="n=1000")
    program.allocate(footprint, line=1)
    program.launch("work", ns, blocks, line=2)
    program.synchronize(line=3)
    program.read_counters("work", ns, blocks, **values)
    return program.save(folder / "counted.pb")


def rows(trace, *options):
    return analyzer.data(trace, *options)["counters"]["kernels"]


@pytest.mark.parametrize(
    "values, bound",
    [
        (dict(BUSY_DRAM=0.5, BUSY_L2=0.8, DRAM_BYTES=2 * GB, L2_BYTES=3 * GB), "dram"),
        (dict(BUSY_DRAM=0.3, BUSY_L2=0.8, DRAM_BYTES=GB, L2_BYTES=3 * GB), "l2"),
        (dict(BUSY_ISSUE=0.8, BUSY_FP32=0.7), "fp32"),
        (dict(BUSY_ISSUE=0.8, BUSY_FP32=0.4, BUSY_INTEGER=0.5), "issue"),
        (dict(BUSY_DRAM=0.4), "latency"),
        (dict(BUSY_DRAM=0.4, ACTIVE_SHARE=0.3), "parallelism"),
        (dict(BUSY_DRAM=0.4, blocks=100), "parallelism"),
    ],
)
def test_the_bound_and_the_most_to_gain(tmp_path, values, bound):
    (row,) = rows(counted(tmp_path, **values))
    busiest = max(share for key, share in values.items() if key.startswith("BUSY"))
    assert (row["bound"], row["busy_share"]) == (bound, pytest.approx(busiest))
    assert row["most_gain_ns"] == pytest.approx(100 * MS * (1 - busiest))


@pytest.mark.parametrize("dram_bytes, bound, busy", [(MB, "l2", 0.75), (GB, "latency", 0.5)])
def test_a_replay_slowed_by_a_cold_cache_promises_no_gain(tmp_path, dram_bytes, bound, busy):
    values = dict(REPLAY_NS=150 * MS, BUSY_L2=0.5, BUSY_DRAM=0.4, DRAM_BYTES=dram_bytes)
    (row,) = rows(counted(tmp_path, **values))
    assert (row["bound"], row["busy_share"], row["busy"]["dram"]) == (bound, busy, 0.4)


def test_one_pass_that_finds_no_limit_promises_nothing(tmp_path):
    trace = counted(tmp_path, BUSY_ISSUE=0.3, BUSY_FP64=math.nan)
    assert (rows(trace)[0]["bound"], rows(trace)[0]["most_gain_ns"]) == (None, None)
    assert "too few launches" in analyzer.prose(trace)


def test_a_card_without_drams_share_gets_it_from_the_bytes(tmp_path):
    shares = [
        rows(counted(tmp_path, BUSY_DRAM=math.nan, DRAM_BYTES=size))[0]["busy"]["dram"]
        for size in (1e8, 2e8)
    ]
    assert 0 < shares[0] == pytest.approx(shares[1] / 2)


def test_a_kernels_shapes_get_a_row_for_each_limit(tmp_path):
    program = Program()
    shapes = [(80_000, 6, 0.9), (40_000, 2, 0.7), (4, 2, 0.1)]
    for blocks, launches, busy in shapes:
        with program.range(str(blocks)):
            for _ in range(launches):
                program.launch("work", MS, blocks)
            program.synchronize()
        program.read_counters("work", MS, blocks, launches=launches, BUSY_DRAM=busy)
    trace = program.save(tmp_path / "t.pb")
    assert [(row["bound"], row["total_ns"], row["most_gain_ns"]) for row in rows(trace)] == [
        ("dram", 8 * MS, 1.2 * MS),
        ("parallelism", 2 * MS, 1.8 * MS),
    ]


def test_only_a_compute_bound_run_without_counters_is_pointed_to_them(tmp_path):
    program = Program()
    program.launch("work", 100 * MS)
    program.synchronize()
    assert "record --counters" in analyzer.prose(program.save(tmp_path / "t.pb"))
    assert "--counters" not in analyzer.prose(counted(tmp_path, BUSY_DRAM=0.9))
    program.host(900 * MS)
    assert "--counters" not in analyzer.prose(program.save(tmp_path / "t.pb"))


@pytest.mark.parametrize(
    "values, factor",
    [
        (dict(BUSY_DRAM=0.92), 0.5),
        (dict(BUSY_INTEGER=1, BUSY_SM=1), 2),
        (dict(BUSY_FP32=1, BUSY_SM=1), 1),
        (dict(BUSY_FP64=1, BUSY_SM=1), 32),
        (dict(BUSY_FP32=1, BUSY_SM=1, BUSY_FP64=0.1), 3.2),
        (dict(BUSY_DRAM=0.92, BUSY_FP64=0.1, BUSY_SM=0.1), 3.2),
        (dict(BUSY_DRAM=0.1), 1),
    ],
)
def test_another_card_follows_the_measured_mix(tmp_path, values, factor):
    target = profile(tmp_path / "other.json", memory=2, rates=dict(int32=0.5, fp64=1 / 32))
    prediction = predict(counted(tmp_path, **values), target)
    assert slowdown(prediction) == pytest.approx(factor, rel=0.02)
    assert slowdown(prediction, "low") <= factor <= slowdown(prediction, "high")
    assert slowdown(prediction, "high") < 1.1 * factor


def test_the_users_bound_comes_before_the_counters(tmp_path):
    target = profile(tmp_path / "other.json", rates=dict(fp64=1 / 32))
    prediction = predict(counted(tmp_path, BUSY_DRAM=0.92), target, "--bound", "work=fp64")
    assert slowdown(prediction) == pytest.approx(32, rel=0.01)


@pytest.mark.parametrize(
    "kind, slots, threads, mix, divergence",
    [
        ("FP32", 1, 32, "easy", "easy"),
        ("INTEGER", 2, 20, "moderate", "moderate"),
        ("FP64", 64, 4, "hard", "hard"),
    ],
)
def test_difficulty_has_the_measured_mix_and_divergence(
    tmp_path, kind, slots, threads, mix, divergence
):
    def model(n):
        program = started(n)
        program.launch("work", n, n // 256, line=2)
        program.synchronize(line=3)
        values = {f"{kind}_INSTRUCTIONS": n, f"BUSY_{kind}": 0.9, "BUSY_ISSUE": 0.9 / slots}
        counts = dict(WARP_INSTRUCTIONS=n, THREAD_INSTRUCTIONS=threads * n)
        program.read_counters("work", n, n // 256, **values, **counts)
        return program

    result = offload(tmp_path, model, lambda n: 100 * n)
    ratings = ratings_of(result)
    assert (ratings["instruction-mix"], ratings["branch-divergence"]) == (mix, divergence)
    assert f"100% {kind.lower()}" in result["difficulty"]["attributes"][-1]["evidence"]


@pytest.mark.parametrize("seed", range(4))
def test_wild_readings_give_sane_figures(tmp_path, seed):
    draw = random.Random(seed)
    odd = [0, -1, 1, 0.5, 7, 1e-300, 1e17, 1e300, math.nan, math.inf]
    sizes = [-1, 0, 1, 8000, 2**62]
    program = Program(params="n=1")
    program.allocate(MB)
    for name in "abcdefgh":
        program.launch(name, MS)
        for _ in range(6):
            values = draw.choices(odd, k=draw.choice([1, len(COUNTERS), len(COUNTERS) + 3]))
            times = dict(traced_ns=draw.choice(sizes), stands_for_ns=draw.choice(sizes))
            shape = dict(kernel=name.encode(), blocks=draw.choice(sizes), block_threads=256)
            program.readings.append(pb.Reading(**shape, **times, values=values))
    program.synchronize()
    trace = program.save(tmp_path / "t.pb")
    found = rows(trace, "--html", tmp_path / "t.html")
    assert found and all(0 <= (row["most_gain_ns"] or 0) <= row["total_ns"] <= MS for row in found)
    assert "nan" not in (tmp_path / "t.html").read_text().split("What bounds")[1].split("<h2")[0]
    moved = analyzer.data("predict", "--target", "l4", trace)["predictions"][0]["kernel_ns"]
    assert 0 < moved["low"] <= moved["value"] <= moved["high"] < 1000 * MS


def test_too_many_readings_are_refused(tmp_path):
    program = Program()
    program.launch("work", MS)
    for _ in range(4097):
        program.read_counters("work", MS)
    assert "limit of 4,096 counter readings" in analyzer.refusal(program.save(tmp_path / "t.pb"))


def recorded(name):
    return {row["name"].split("(")[0]: row for row in rows(TRACES / "counters" / name)}


def test_real_kernels_meet_the_limits_that_they_were_written_for():
    found = recorded("limits.pb")
    assert {name: row["bound"] for name, row in found.items()} == {
        "stream_dram": "dram",
        "gather_dram": "dram",
        "reread_l2": "l2",
        "shared_conflicts": "l1",
        "multiply_fp32": "fp32",
        "multiply_fp64": "fp64",
        "multiply_integers": "integer",
        "mix_bits": "integer",
        "take_sines": "special",
        "multiply_tiles": "tensor",
        "chase_pointers": "latency",
        "few_blocks": "parallelism",
    }
    # The last bytes that it writes are still in L2, of 50 MiB, when it ends.
    assert 0 <= (2 << 28) - found["stream_dram"]["mean_launch"]["dram_bytes"] < 50 << 20
    products = 2112 * 8 * 4096 * 4  # blocks, warps, turns, and products in each
    assert found["multiply_fp32"]["mean_launch"]["fp32_instructions"] == pytest.approx(
        products, rel=0.01
    )


def test_real_kernels_that_may_hang_were_left_out():
    reasons = {name: row["left_out"] for name, row in recorded("left-out.pb").items()}
    assert reasons["await_flag"] == reasons["void count<3>"] == "may-wait"
    assert (reasons["count_together"], reasons["void count<2>"]) == ("cooperative", "in-graph")


def test_a_real_stencil_that_fits_l2_is_bound_by_it():
    assert recorded("heat-2048.pb")["diffuse"]["bound"] == "l2"


def test_pytorchs_kernels_and_their_roofline(tmp_path):
    found = rows(TRACES / "counters/jobs.pb", "--html", tmp_path / "page.html")
    assert {row["bound"] for row in found if "gemm" in row["name"] and row["readings"]} == {"fp32"}
    assert [row["bound"] for row in found if "native_sdpa" in row["name"]] == ["tensor"]
    roofline = (tmp_path / "page.html").read_text().split("Roofline")[1].split("</svg></div>")[0]
    assert roofline.count("<circle") == sum(row["bound"] is not None for row in found) > 15


@pytest.mark.parametrize("job", ["transformer", "pooling", "transpose", "moments"])
def test_an_h200s_counters_predict_an_h100(job):
    (truth,) = (TRACES / "cards/h100" / job / "1x").glob("*.pb")
    truth_ns = analyzer.data(truth)["totals"]["kernel_ns"]
    options = "--target", "h100-sxm-measured", "--range", job, TRACES / "counters/jobs.pb"
    predicted = analyzer.data("predict", *options)["predictions"][0]["kernel_ns"]
    assert predicted["value"] == pytest.approx(truth_ns, rel=0.12)
    assert predicted["low"] <= truth_ns <= predicted["high"]
