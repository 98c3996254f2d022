"""diff and check hold steps and one-off time apart."""

import random

import pytest

from support import analyzer
from support.jobs import case, check, meet, process, save_all
from support.simulate import KB, MS, SECOND, US, Program


def train(program, steps=100, step_ns=10 * MS, once_ns=SECOND, batch=64 * KB, **options):
    """`extra(i)` is further host time in a step."""
    extra, blocks = options.get("extra", lambda i: 0), options.get("blocks", 8000)
    program.host(once_ns)
    program.allocate(KB, line=5)
    for i in range(steps):
        program.host(extra(i))
        if batch:
            program.upload(batch, line=10)
        program.launch("forward", step_ns / 2, blocks, line=11)
        program.launch("backward", step_ns / 2, blocks, line=12)
        program.synchronize(line=13)
    return program


@pytest.fixture
def save(tmp_path):
    def save(command=("./app",), params=None, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.pb"
        return train(Program(command, params), **options).save(path)

    return save


@pytest.fixture
def straight(tmp_path):
    program = Program()
    program.launch("all", 500 * MS)
    program.synchronize()
    return program.save(tmp_path / "straight.pb")


def failed(result):
    return [budget["name"] for budget in result["budgets"] if not budget["passed"]]


def test_a_compiled_loop_is_faster_and_says_when_it_pays_back(save):
    eager, compiled = save(), save(step_ns=4 * MS, once_ns=4 * SECOND)
    result = analyzer.data("diff", eager, compiled)
    assert result["verdict"] == "faster"
    assert result["by_step"] == pytest.approx(
        dict(step_time="faster", once_time="slower", steps=100, break_even_steps=500), abs=2
    )
    for side, trace, step_ms, once_s in (("old", eager, 10, 1), ("new", compiled, 4, 4)):
        assert result[side]["steps"] == analyzer.data(trace)["steps"]
        assert result[side]["step_time_ns"] == pytest.approx(step_ms * MS, rel=0.01)
        assert result[side]["once_time_ns"] == pytest.approx(once_s * SECOND, rel=0.01)
    assert "pays back after 50" in analyzer.prose("diff", eager, compiled)
    assert analyzer.text("diff", compiled, eager).startswith("Slower: a step of 4.0")
    assert failed(check("--baseline", eager, compiled, passes=False)) == ["working-time"]
    check("--baseline", eager, "--max=step-time=+0", "--max=once-time=+4s", compiled, passes=True)
    assert "step-time" in failed(check("--baseline", compiled, eager, passes=False))
    for budget in ("working-time=+25%", "once-time=+25%", "once-time=3s"):
        check("--baseline", eager, "--max", budget, compiled, passes=False)


def test_the_case_of_a_compiled_language_model():
    eager, compiled = case("lm-eager.pb"), case("lm-ro.pb")
    result = analyzer.data("diff", eager, compiled)
    assert result["verdict"] == "faster" and 600 < result["by_step"]["break_even_steps"] < 1000
    check("--baseline", eager, "--max=step-time=+0", compiled, passes=True)


def test_a_small_gain_does_not_excuse_a_large_one_off_cost(save):
    old, new = save(), save(step_ns=9 * MS, once_ns=5 * SECOND)
    result = analyzer.data("diff", old, new)
    assert (result["verdict"], result["by_step"]["step_time"]) == ("slower", "faster")
    assert result["by_step"]["break_even_steps"] == pytest.approx(4000, rel=0.01)
    assert failed(check("--baseline", old, new, passes=False)) == ["working-time"]


def test_imports_do_not_hide_a_slower_step(save):
    old, new = save(once_ns=30 * SECOND), save(once_ns=30 * SECOND, extra=lambda i: 8 * MS)
    assert analyzer.data("diff", old, new)["verdict"] == "slower"
    assert failed(check("--baseline", old, new, passes=False))[:1] == ["step-time"]


def test_a_loop_that_is_a_trifle_decides_nothing(save):
    old, new = save(step_ns=20 * US), save(step_ns=20 * US, extra=lambda i: 20 * US)
    assert analyzer.data("diff", old, new)["verdict"] == "same"
    check("--baseline", old, new, passes=True)
    check("--baseline", old, "--max=step-time=+25%", new, passes=False)


@pytest.mark.parametrize("batch", [0, 64 * KB])
@pytest.mark.parametrize(
    ("steps", "step_ms", "verdict"),
    [(400, 10, "same"), (25, 10, "same"), (400, 5, "faster"), (25, 15, "slower")],
)
def test_runs_are_compared_at_one_count_of_steps(save, batch, steps, step_ms, verdict):
    old = save(("./app", "--epochs=4"), batch=batch)
    new = save(("./app", f"--epochs={steps // 25}"), steps=steps, step_ns=step_ms * MS, batch=batch)
    result = analyzer.data("diff", old, new)
    assert (result["verdict"], result["by_step"]["steps"]) == (verdict, min(steps, 100))
    assert result["achieved_ns"] == pytest.approx(100 * (10 - step_ms) * MS, abs=MS)
    assert f"were given 100 and {steps} steps" in analyzer.prose("diff", old, new)
    check("--baseline", old, "--max=step-time=+5%", new, passes=verdict != "slower")


@pytest.mark.parametrize("command", [("./app",), ("./app", "--block", "64", "--seed", "400")])
@pytest.mark.parametrize(
    ("steps", "step_ms", "verdict"),
    [(400, 10, "slower"), (400, 5, "slower"), (25, 10, "faster"), (25, 15, "faster")],
)
def test_steps_that_the_program_chose_count_in_full(save, command, steps, step_ms, verdict):
    old = save(("./app", "--block", "16", "--seed", "100"), batch=0)
    new = save(command, steps=steps, step_ns=step_ms * MS, batch=0)
    result = analyzer.data("diff", old, new)
    assert result["verdict"] == verdict
    assert result["achieved_ns"] == pytest.approx((1000 - steps * step_ms) * MS, abs=5 * MS)
    assert f"The count of steps: 100 became {steps}." in analyzer.prose("diff", old, new)
    gate = check("--baseline", old, new, passes=verdict == "faster")
    assert ("working-time" in failed(gate)) == (verdict == "slower")


def test_imports_do_not_hide_slower_steps_of_another_count(save):
    old = save(once_ns=30 * SECOND)
    new = save(once_ns=30 * SECOND, steps=95, extra=lambda i: 8 * MS)
    assert analyzer.data("diff", old, new)["verdict"] == "slower"
    assert failed(check("--baseline", old, new, passes=False))[:1] == ["step-time"]


def test_stretches_that_the_clock_ended_are_compared_by_the_step(save):
    old, new = save(steps=400, once_ns=0), save(steps=400, once_ns=0, extra=lambda i: 10 * MS)
    result = analyzer.data("diff", "--from=1s", "--to=3s", old, new)
    assert (result["verdict"], result["by_step"]["step_time"]) == ("slower", "slower")


def test_a_count_of_steps_is_no_size_for_a_limit_on_steps(save):
    def run(steps, width, **options):
        command = ("./app", "--steps", str(steps), "--width", str(width))
        return save(command, steps=steps, step_ns=width * MS, **options)

    for params in (lambda steps, width: None, "steps={},width={}".format):
        old, longer = run(100, 10, params=params(100, 10)), run(400, 10, params=params(400, 10))
        for budget in ("step-time=+5%", "once-time=+5%"):
            check("--baseline", old, "--max", budget, longer, passes=True)
        assert "cannot use" in analyzer.refusal("check", "--baseline", old, longer)
        narrow = run(100, 5, params=params(100, 5))
        assert "cannot use" in analyzer.refusal(
            "check", "--baseline", old, "--max=step-time=+5%", narrow
        )


def test_steps_that_lengthen_are_compared_over_the_same_ones(save):
    old, new = (save(params=f"n={n}", steps=n, extra=lambda i: i * 100 * US) for n in (100, 400))
    result = analyzer.data("diff", old, new)
    assert (result["verdict"], result["by_step"]["step_time"]) == ("same", "same")
    check("--baseline", old, "--max=step-time=+3%", new, passes=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (dict(extra=lambda i: 5 * MS), dict(steps=25, step_ns=40 * MS, batch=256 * KB)),
        (dict(batch=0, extra=lambda i: 5 * MS), dict(batch=0, steps=25, step_ns=40 * MS)),
        (
            dict(batch=0, steps=4000, step_ns=4 * US, once_ns=0, blocks=1),
            dict(batch=0, steps=40, step_ns=4 * US, once_ns=0, blocks=100),
        ),
    ],
    ids=["larger batches", "a loop inside the kernel", "larger grids"],
)
def test_the_same_work_in_fewer_steps_is_compared_whole(save, old, new):
    old, new = save(**old), save(**new)
    result = analyzer.data("diff", old, new)
    assert (result["verdict"], result["by_step"]) == ("faster", None)
    assert "not the same work" in analyzer.prose("diff", old, new)
    assert "not the same work" in analyzer.refusal(
        "check", "--baseline", old, "--max=step-time=+5%", new
    )


@pytest.mark.parametrize("seed", range(5))
def test_noise_and_a_hiccup_are_no_change_in_the_step(save, seed):
    chance = random.Random(seed)
    old = save(once_ns=30 * SECOND, extra=lambda i: chance.expovariate(1 / MS))
    new = save(once_ns=30 * SECOND, extra=lambda i: chance.expovariate(1 / MS) + (i == 60) * SECOND)
    result = analyzer.data("diff", old, new)
    assert (result["verdict"], result["by_step"]["step_time"]) == ("same", "same")
    check("--baseline", old, new, passes=True)


def test_what_recurs_counts_towards_the_step(save):
    old, new = save(steps=120), save(steps=120, extra=lambda i: (i % 10 == 9) * 50 * MS)
    (budget,) = check("--baseline", old, "--max=step-time=+25%", new, passes=False)["budgets"]
    assert budget["value"] == pytest.approx(15 * MS, rel=0.02)


def test_a_run_with_no_loop_never_meets_a_limit_on_steps(save, straight):
    looped = save()
    check("--max=step-time=11ms", looped, passes=True)
    check("--max=step-time=9ms", looped, passes=False)
    for budget in ("step-time=100s", "once-time=100s", "step-time=+10%"):
        result = check("--baseline", looped, "--max", budget, straight, passes=False)
        assert result["budgets"][0]["value"] is None and "no loop" in result["problems"][0]
    assert "no loop" in analyzer.refusal(
        "check", "--baseline", straight, "--max=step-time=+10%", looped
    )
    check("--baseline", looped, straight, passes=True)

    result = analyzer.data("diff", looped, straight)
    assert (result["verdict"], result["by_step"], result["new"]["steps"]) == ("faster", None, None)
    assert "100 steps of 10.0 ms, and the new one no loop" in analyzer.prose(
        "diff", looped, straight
    )


def test_a_job_goes_by_its_slowest_step_with_and_without_shares(tmp_path):
    def job(name, step_ns, once_ns):
        ranks = [train(process(0, 2), once_ns=3 * SECOND)]
        return save_all(tmp_path / name, [*ranks, train(process(1, 2), 100, step_ns, once_ns)])

    def answers():
        gate = check("--baseline", old, "--max=step-time=+10%", new, passes=False)
        return analyzer.data("diff", old, new), gate

    old, new = job("old", 10 * MS, SECOND), job("new", 15 * MS, SECOND)
    result, gate = answers()
    assert result["verdict"] == "slower"
    assert gate["budgets"][0]["value"] == pytest.approx(15 * MS, rel=0.01)
    for folder in (old, new):
        analyzer.run("summarize", folder)
    assert len(list(tmp_path.glob("*/.*.share"))) == 4 and answers() == (result, gate)


def test_a_rank_with_no_loop_fails_a_limit_on_steps(tmp_path):
    ranks = [train(process(0, 2)), process(1, 2)]
    meet(ranks)
    problems = check("--max=step-time=1s", save_all(tmp_path, ranks), passes=False)["problems"]
    assert "no loop was found in" in problems[0] and "rank1.pb" in problems[0]
