"""predict --steps, against longer runs of the same simulated program and against real ones."""

import random

import pytest

from support import analyzer
from support.jobs import case, process, save_all
from support.paths import TRACES
from support.simulate import KB, MS, SECOND, US, Program
from support.tracefile import pb


def train(steps, host=lambda i: 2 * MS, kernel=lambda i: 8 * MS, epoch=None, program=None):
    program = program or Program()
    program.start_up()
    program.host(3 * SECOND)
    program.allocate(KB, line=5)
    for i in range(steps):
        program.host(host(i) + (i == 1) * 2 * SECOND)
        program.upload(64 * KB, memory=pb.PINNED, line=10)
        program.launch("forward", kernel(i) / 2, line=11)
        program.launch("backward", kernel(i) / 2, line=12)
        program.synchronize(line=13)
        if epoch and i % epoch == epoch - 1:
            program.upload(64 * KB, memory=pb.PINNED, line=20)
            for line in range(21, 27):
                program.launch(f"validate{line}", 50 * MS, line=line)
            program.synchronize(line=27)
    program.host(SECOND)
    return program


def predict(steps, *arguments):
    return analyzer.data("predict", f"--steps={steps}", *arguments)["predictions"][0]


def holds(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


def both(tmp_path, short, long, **options):
    """The prediction from the short run, and the report on the long one."""
    answer = predict(long, train(short, **options).save(tmp_path / "short.pb"))
    return answer, analyzer.data(train(long, **options).save(tmp_path / "long.pb"))


def noisy(i):
    return random.Random(i).expovariate(1 / MS)


KINDS = {
    "even steps": {},
    "noise": dict(host=noisy),
    "a loader that every fourth step waits for": dict(host=lambda i: (i % 4 == 3) * 30 * MS),
    "validation": dict(epoch=30),
    "kernels that lengthen": dict(kernel=lambda i: 8 * MS + 30 * US * i),
    "host code that lengthens": dict(host=lambda i: 2 * MS + 30 * US * i),
    "a long warm-up": dict(host=lambda i: (40 if i < 80 else 2) * MS),
    "a head start that is used up": dict(host=lambda i: (2 if i < 60 else 20) * MS),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_short_run_predicts_a_long_one(tmp_path, kind):
    answer, long = both(tmp_path, 100, 3000, **KINDS[kind])
    wall_ns = long["replay"]["without_recorder_ns"]
    assert answer["params"] == {"steps": 3000}
    assert answer["wall_ns"]["value"] == pytest.approx(wall_ns, rel=0.03)
    assert holds(answer["wall_ns"], wall_ns)
    for name in ("kernel_ns", "copy_ns"):
        assert answer[name]["value"] == pytest.approx(long["totals"][name], rel=0.03)
    assert sum(answer["classes"].values()) == answer["wall_ns"]["value"]
    assert answer["classes"] == pytest.approx(long["classes"], abs=0.03 * wall_ns)
    assert answer["time_limit_ns"] >= 1.5 * answer["wall_ns"]["high"]


@pytest.mark.parametrize("kind", KINDS)
def test_more_steps_never_take_less_and_the_recorded_count_is_as_recorded(tmp_path, kind):
    trace = train(100, **KINDS[kind]).save(tmp_path / "trace.pb")
    counts = [90, 100, 101, 150, 1000, 10**6]
    result = analyzer.data("predict", *(f"--steps={count}" for count in counts), trace)
    walls = [answer["wall_ns"]["value"] for answer in result["predictions"]]
    assert walls == sorted(walls)
    report = analyzer.data(trace)
    assert walls[1] == pytest.approx(report["replay"]["without_recorder_ns"], rel=1e-6)
    assert result["steps"] == report["steps"]


def test_kernels_that_lengthen_behind_the_host_set_the_pace_later(tmp_path):
    def generate(tokens):
        program = Program()
        for i in range(tokens):
            program.launch("attend", 500 * US + 10 * US * i, line=1)
            program.host(4 * MS)
            program.launch("sample", 10 * US, line=2)
            program.synchronize(line=3)
        return program.save(tmp_path / f"{tokens}.pb")

    answer, long = predict(4000, generate(100)), analyzer.data(generate(4000))
    assert answer["wall_ns"]["value"] == pytest.approx(long["wall_ns"], rel=0.03)
    assert "kernels lengthen by 10.0 ms every 1,000" in answer["notes"][0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (dict(host=lambda i: 2 * MS + (i % 90 == 60) * SECOND), "as a checkpoint does"),
        (dict(kernel=lambda i: 8 * MS + 30 * US * min(i, 100)), "Steps lengthen"),
        (dict(kernel=lambda i: max(8 * MS - 8 * US * i, MS)), "Steps shorten"),
    ],
)
def test_what_a_short_run_leaves_open_is_in_the_range_and_is_said(tmp_path, options, words):
    answer, long = both(tmp_path, 100, 2000, **options)
    assert holds(answer["wall_ns"], long["wall_ns"]) and words in answer["notes"][0]


def test_a_job_goes_at_the_pace_of_its_slowest_rank(tmp_path):
    def job(steps):
        ranks = [train(steps, program=process(0, 2))]
        ranks.append(train(steps, kernel=lambda i: 12 * MS, program=process(1, 2)))
        return save_all(tmp_path / str(steps), ranks)

    answer = predict(1000, job(50))
    assert answer["rank"] == 1
    wall_ns = analyzer.data(job(1000) / "rank1.pb")["wall_ns"]
    assert answer["wall_ns"]["value"] == pytest.approx(wall_ns, rel=0.01)


def test_a_run_that_was_stopped_will_do(tmp_path):
    whole = train(100)
    stopped = tmp_path / "stopped.pb"
    stopped.write_bytes(b"".join(whole.packets()[:-1]))
    result = analyzer.data("predict", "--steps=1000", stopped)
    assert result["predictions"][0]["step_time_ns"]["value"] == pytest.approx(10 * MS, rel=0.01)
    assert any("is not counted" in note for note in result["notes"])


@pytest.mark.parametrize("name", ["camera-slow", "heat-fixed", "solver-slow", "scenarios-slow"])
def test_a_tenth_of_a_real_loop_predicts_the_rest(name):
    trace = TRACES / "savings" / f"{name}.pb"
    report = analyzer.data(trace)
    steps = report["steps"]
    cut_ns = steps["before_ns"] + steps["warm_up_ns"] + steps["steady_ns"] // 10
    wall = predict(steps["count"], f"--to={cut_ns}ns", trace)["wall_ns"]
    truth_ns = report["replay"]["without_recorder_ns"] - steps["after_ns"]
    assert wall["value"] == pytest.approx(truth_ns, rel=0.03) and holds(wall, truth_ns)


def test_the_case_of_tokens_that_are_slow_at_first():
    step = predict(100_000, "--to=14s", case("gen.pb"))["step_time_ns"]
    assert step["value"] == pytest.approx(9.2 * MS, rel=0.15) and holds(step, 9.2 * MS)


@pytest.mark.parametrize(
    ("name", "step_ms"),
    {"lm-eager": 12.65, "lm-compile": 10.65, "lm-ro": 4.7, "lm-fp32": 98.3, "jax": 2.7}.items(),
)
def test_the_cases_of_training_hold_the_step_that_the_script_timed_unrecorded(name, step_ms):
    assert holds(predict(100_000, case(f"{name}.pb"))["step_time_ns"], step_ms * MS)


def test_savings_grow_with_the_steps():
    trace = TRACES / "savings/solver-slow.pb"
    report = analyzer.data(trace)
    finding = predict(100 * report["steps"]["count"], trace)["findings"][0]
    assert finding["id"] == report["findings"][0]["id"]
    assert finding["saving_at_size_ns"] == pytest.approx(
        100 * finding["saving_as_recorded_ns"], rel=0.05
    )


def test_the_screen_and_the_page_lead_with_the_answer(tmp_path):
    trace, page = train(100).save(tmp_path / "trace.pb"), tmp_path / "page.html"
    text = analyzer.prose("predict", "--steps=90K", "--html", page, trace)
    assert "With 90,000 steps: about 15.1 min" in text and "Recorded: 100 steps" in text
    assert "Time against steps" in page.read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *(([f"--steps={count}"], "whole number") for count in ("0", "-5", "2.5", "many", "")),
        (["--steps=1"], "warm-up"),
        (["--steps=1e15"], "30 years"),
        (["--steps=500", "--scale=2"], "cannot go with"),
        (["--steps=500", "--target=l4"], "cannot go with"),
        (["--steps=500", "--to=3s"], "needs a loop"),
    ],
)
def test_a_question_that_has_no_answer_is_refused(tmp_path, options, words):
    assert words in analyzer.refusal("predict", *options, train(50).save(tmp_path / "trace.pb"))


def test_a_run_whose_kernel_faulted_is_refused():
    trace = TRACES / "mishaps/checked-fault.pb"
    assert "went wrong" in analyzer.refusal("predict", "--steps=500", trace)


def test_a_checkpoint_after_the_last_step_is_one_that_recurs(tmp_path):
    def checkpointed(steps):
        program = Program()
        program.start_up()
        for step in range(1, steps + 1):
            program.launch("forward", 5 * MS, line=4)
            program.launch("update", 5 * MS, line=5)
            program.download(4, line=6)
            if step % 50 == 0:
                program.download(100_000 * KB, line=8)
                program.host(500 * MS)
        return program

    short, long = checkpointed(100), checkpointed(5000)
    traces = [each.save(tmp_path / f"{i}.pb") for i, each in enumerate((short, long))]
    assert predict(5000, traces[0])["wall_ns"]["value"] == pytest.approx(long.wall_ns, rel=0.02)
    analyzer.text("check", "--baseline", traces[0], "--max", "step-time=+10%", traces[1])
