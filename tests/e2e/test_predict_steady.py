"""One sweep is one model: its answers for different sizes agree with each other."""

import itertools
import random

import pytest

from bench.predict.steadiness import largest_move
from support import analyzer
from support.jobs import case
from support.paths import TRACES
from support.simulate import MB, MS, US, Program
from support.tracefile import packet, pb


def answers(folder, scales):
    return analyzer.data("predict", *(f"--scale={s:.5f}" for s in scales), folder)["predictions"]


def never_falls(values):
    return all(later >= 0.999 * earlier for earlier, later in itertools.pairwise(values))


@pytest.mark.parametrize(
    ("name", "metric"),
    [("histogram", "kernel_ns"), ("markov", "kernel_ns"), ("editdistance", "copy_ns")],
)
def test_device_time_rises_between_sizes_at_which_it_rose(name, metric):
    scales = [0.13, 0.15, 0.17, 0.19, 0.33, 0.37, 0.68, 0.73, 0.99, 1.01]
    found = answers(TRACES / "validation" / name / "train", scales)
    assert never_falls([answer[metric]["value"] for answer in found])


def test_small_pageable_copies_do_not_get_faster_as_they_outgrow_the_staging(tmp_path):
    for n in (50_000, 100_000, 200_000):
        program = Program(params=f"n={n}")
        for _ in range(10):
            program.upload(n, line=1)
            program.launch("work", 100 * US, n, line=2)
        program.synchronize(line=3)
        program.save(tmp_path / f"{n}.pb")
    found = answers(tmp_path, [1, 2, 4, 5.2, 5.3, 6, 10, 40])
    assert never_falls([answer["copy_ns"]["value"] for answer in found])


@pytest.mark.parametrize("name", ["lowpass", "markov", "pagerank"])
def test_one_sweep_gives_one_formula(name):
    formulas = [
        {(site["site"], site["kind"], site["what"], site["formula"]) for site in answer["sites"]}
        for answer in answers(TRACES / "validation" / name / "train", [0.1, 0.5, 4, 100])
    ]
    for one, other in itertools.combinations(formulas, 2):
        shared = {row[:3] for row in one} & {row[:3] for row in other}
        assert shared
        for place in shared:
            rows = [{row for row in rows if row[:3] == place} for rows in (one, other)]
            assert rows[0] <= rows[1] or rows[1] <= rows[0]


def test_tear_down_that_takes_one_of_two_times_by_chance_is_constant(tmp_path):
    runs_ms = [(43, 44, 88), (43, 44, 100), (44, 44, 98), (89, 99, 118), (91, 95, 112)]
    for (n, tear_downs_ms), repeat in itertools.product(enumerate(runs_ms, 1), range(3)):
        program = Program(params=f"n={n}")
        program.start_up()
        program.allocate(30 * MB * n)
        program.launch("work", MS)
        program.synchronize()
        seen = pb.Process(exit_ns=program.now + tear_downs_ms[repeat] * MS, exit_status=0)
        *body, end = program.packets()
        (tmp_path / f"{n}.{repeat}.pb").write_bytes(b"".join([*body, packet(process=seen), end]))
    (answer,) = answers(tmp_path, [100])
    assert answer["wall_ns"]["value"] == pytest.approx(program.wall_ns + 90 * MS, abs=15 * MS)


def test_no_smaller_size_decides_the_answer_where_host_code_leaves_a_cache():
    move, _ = largest_move(TRACES / "validation/kmeans/train", analyzer.data)
    assert 0 < move < 0.15


@pytest.mark.parametrize(
    ("name", "size", "tolerance"),
    [
        ("leaves-cache", 6480, 0.05),
        ("underfilled", 400000, 0.2),
        ("noisy-tear-down", 43, 0.05),
        ("mixed-host", 1216, 0.1),
    ],
)
def test_the_cases_of_growth(name, size, tolerance):
    folder = case(f"../growth/{name}")
    truth_ns = analyzer.data(folder / f"test/{size}.pb")["replay"]["without_recorder_ns"]
    wall = analyzer.data("predict", f"--at=n={size}", folder / "sweep")["predictions"][0]["wall_ns"]
    assert wall["value"] == pytest.approx(truth_ns, rel=tolerance)
    assert wall["low"] <= truth_ns <= wall["high"]


def any_program(seed):
    """Kernels, copies and host code of any growth, each with a step in its cost and some noise."""
    draw = random.Random(seed)
    parts = [
        (draw.choice([0, 1, 1, 2]), draw.uniform(1, 2), 2 ** draw.uniform(6, 11)) for _ in range(4)
    ]
    grid, memory = draw.choice([0.05, 1, 30]), draw.choice([pb.PINNED, pb.PAGEABLE])
    launches_power, item_bytes = draw.choice([0, 0.5]), draw.choice([500, 20_000])

    def make(n):
        host, kernel, loop, fixed = (
            (n / 100) ** power * (step if n > at else 1) * draw.uniform(1, 1.01)
            for power, step, at in parts
        )
        program = Program(params=f"n={n}")
        program.start_up()
        program.host(MS * host)
        program.allocate(item_bytes * n, line=1)
        program.upload(item_bytes * n, memory=memory, line=2)
        for _ in range(round(3 * (n / 100) ** launches_power)):
            program.launch("work", 2 * US + 20 * US * kernel * n / 100, round(grid * n), line=3)
            program.host(10 * US * loop)
        program.launch("fixed", 50 * US * fixed * n / 100, 800, line=4)
        program.synchronize(line=5)
        return program

    return make


@pytest.mark.parametrize("seed", range(8))
def test_any_rising_sweep_gives_rising_answers_and_one_formula(tmp_path, seed):
    make = any_program(seed)
    for n in sorted(random.Random(seed).sample([100, 170, 300, 500, 800, 1400], 4)):
        make(n).save(tmp_path / f"{n}.pb")
    found = answers(tmp_path, [0.02 * 1.6**i for i in range(16)])
    for metric in "wall_ns", "kernel_ns", "copy_ns":
        assert never_falls([answer[metric]["value"] for answer in found]), metric
    formulas = {(s["site"], s["kind"], s["formula"]) for answer in found for s in answer["sites"]}
    assert len(formulas) == len({formula[:2] for formula in formulas})
