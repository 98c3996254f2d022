"""The steps of real recordings, against what their programs' sources say."""

import pytest

from support import analyzer
from support.paths import ROOT, TRACES

SHARED = ROOT.parent / "shared"
JOBS = """adam attention convolution embedding matvec moments neighbours pooling relaxation
selection softmax transformer transpose""".split()
WORKLOADS = dict.fromkeys(JOBS, 10) | dict(classifier=8, regression=60, pipeline=24)
WORKLOADS |= dict(
    elimination=1999, heat=1000, kmeans=15, markov=8, nbody=20, pagerank=40, seam=4000
)
WORKLOADS |= dict.fromkeys(["histogram", "lowpass", "matmul", "options", "sort"])
PAIRS = dict(archive=8, camera=660, dictionary=120, ensemble=180, heat=480, history=6, packets=800)
PAIRS |= dict(inference=480, particles=20, probes=200, pyramid=320, render=130, requests=190)
PAIRS |= dict(scenarios=1700, scratch=1700, snapshots=5, solver=10000, textures=26, tiles=100)
PAIRS |= dict(paths=135, windows=140)
BUNDLED = {f"cards/h100/{name}/1x": count for name, count in WORKLOADS.items()}
BUNDLED |= {
    f"savings/{name}-{form}.pb": n for name, n in PAIRS.items() for form in ("slow", "fixed")
}
BUNDLED |= {"savings/circuit-fixed.pb": 600, "savings/scanlines-fixed.pb": 60}
BUNDLED |= {"savings/prices-slow.pb": 200}

# The source's steps, and the turns of the inner loop that is taken for them: docs/steps.md#limits.
INNER = {
    "cards/h100/decoding/1x": (10, 16),
    "savings/circuit-slow.pb": (600, 100),
    "savings/scanlines-slow.pb": (60, 640),
    "savings/stages-slow.pb": (40, 5),
    "savings/stages-fixed.pb": (40, 5),
}


@pytest.mark.parametrize("name", BUNDLED)
def test_the_count_is_that_of_the_source(name):
    report = analyzer.data(TRACES / name)
    steps = report["steps"]
    assert (steps and steps["count"]) == BUNDLED[name]
    if steps:
        assert steps["once_ns"] + steps["steady_ns"] + steps["opening_ns"] == report["wall_ns"]
        assert sum(steps["classes"].values()) == pytest.approx(steps["mean_ns"], abs=3)
    if name.split("/")[-2] in JOBS:
        assert (report["verdict"], steps["verdict"]) == ("host-bound", "compute-bound")


@pytest.mark.parametrize("name", INNER)
def test_an_inner_loop_that_passes_for_the_step_is_counted_right(name):
    outer, inner = INNER[name]
    assert analyzer.data(TRACES / name)["steps"]["count"] == outer * inner


def test_a_first_step_that_runs_other_code_may_be_missed():
    assert analyzer.data(TRACES / "savings/prices-fixed.pb")["steps"]["count"] in (199, 200)


# The steps with warm-up, those that the program's own range holds, and the verdict.
MARKED = {
    "cases/traces/resnet-w0.pb": (12, 10, "host-bound"),
    "cases/traces/gen.pb": (640, 512, "call-bound"),
    "cases/traces/lm-fp32.pb": (32, 30, "compute-bound"),
    "cases/traces/lm-eager.pb": (404, 400, "call-bound"),
    "cases/traces/lm-compile.pb": (404, 400, "call-bound"),
    "cases/traces/lm-ro-cold.pb": (404, 400, "call-bound"),
    "cases/traces/item_table.pb": (315, 300, "call-bound"),
    "cases/traces/lm-ro.pb": (404, 400, "call-bound"),
    "cases/traces/stream-waits.json.gz": (5, 1, "call-bound"),
    "outside/kineto/training-rank0.json.gz": (2, 1, "host-bound"),
}


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is not at hand")
@pytest.mark.parametrize("name", MARKED)
def test_a_step_takes_what_the_programs_own_marks_say(name):
    count, marked, verdict = MARKED[name]
    report = analyzer.data(SHARED / name)
    steps = report["steps"]
    mark = next(
        r for r in report["ranges"] if r["name"].startswith(("steady", "loop", "ProfilerStep"))
    )
    assert (steps["count"], steps["verdict"]) == (count, verdict)
    assert steps["mean_ns"] == pytest.approx(mark["open_ns"] / marked, rel=0.03)


CASES = dict(jax=1502, host_edit=40, slice_loops=900, sparse_edit=3500)
CASES |= dict(thrust_temps=280, track_threads=1600)
CASES |= dict(host_experts=14 * 768)  # the inner loop, over experts, passes for the step


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is not at hand")
@pytest.mark.parametrize("name", CASES)
def test_the_count_of_a_case_is_that_of_its_source(name):
    assert analyzer.data(SHARED / f"cases/traces/{name}.pb")["steps"]["count"] == CASES[name]


@pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is not at hand")
def test_a_few_steps_outweigh_the_autotuning_before_them():
    whole = analyzer.data(SHARED / "cases/traces/jax.pb")["steps"]
    end_ns = whole["before_ns"] + whole["warm_up_ns"] + 5 * whole["median_ns"]
    steps = analyzer.data(SHARED / "cases/traces/jax.pb", "--to", f"{end_ns}ns")["steps"]
    assert 7 <= steps["count"] <= 9 and steps["median_ns"] > whole["median_ns"]


def test_a_compiled_programs_trifle_of_a_loop_does_not_lead():
    screen = analyzer.prose(TRACES / "savings/archive-slow.pb")
    assert (
        "trace complete Host-bound: the GPU is idle while host code runs for 53% of 760 ms"
        in screen
    )
    assert "Its loop is under 1% of that, with 8 steps of 58.3 us" in screen


@pytest.mark.parametrize(
    ("name", "least_ns"),
    [
        (
            "development/battery_dispatch",
            178_000,
        ),  # its kernel's time; threads are served in bursts
        (
            "development/coral_cover",
            4_730,
        ),  # likewise; 10 threads share the driver, and a step is one launch
    ],
)
def test_threads_that_meet_in_a_call_run_their_steps_at_once(name, least_ns):
    path = TRACES / f"savings/{name}-slow.pb"
    assert least_ns < analyzer.data(path)["steps"]["median_ns"] < 2 * least_ns
    assert "on several threads at once" in analyzer.prose(path)


def test_what_lies_between_rounds_is_no_part_of_a_step():
    """The model is built before the warm-up's batches, and again before the others."""
    functions = analyzer.data(TRACES / "savings/development/ctc_transcribe-slow.pb")[
        "host_functions"
    ]
    (building,) = (each for each in functions if each["function"] == "AcousticModel.__init__")
    assert building["idle_ns"] > 0 and building["in_steps_ns"] == 0


@pytest.mark.parametrize("name", ["development/accord_search", "development/ctc_transcribe"])
def test_a_frameworks_glue_is_not_named(name):
    functions = analyzer.data(TRACES / f"savings/{name}-slow.pb")["host_functions"]
    assert any("(torch)" in str(part) for each in functions for part in each["parts"])
    assert "TypeError" not in str(functions) and "'nvidia'" not in str(functions)
