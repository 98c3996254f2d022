"""One sweep is one model: its answers for different sizes agree with each other."""

import itertools

import pytest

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


def test_the_case_of_noise_in_tear_down():
    folder = case("../growth/noisy-tear-down/sweep")
    wall = analyzer.data("predict", "--at=n=43", folder)["predictions"][0]["wall_ns"]
    assert wall["value"] == pytest.approx(1340 * MS, rel=0.05)
