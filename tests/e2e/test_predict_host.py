"""Host functions have laws of their own, and imports and compilation do not grow."""

import math

import pytest

from support import analyzer
from support.paths import TRACES
from support.simulate import KB, MB, MS, SECOND, SITE_PACKAGES, Program
from support.tracefile import pb

SIZES = [100, 200, 400, 800, 1600]
IMPORT = ("<frozen importlib._bootstrap>", 1360, "_find_and_load")
COMPILE = (SITE_PACKAGES + "torch/_dynamo/convert_frame.py", 900, "_compile")


def mixed(n, is_sampled=True):
    """One stretch of host code, in which the cube is still the lesser part at the largest size."""
    program = Program(params=f"n={n}")
    program.start_up()
    costs = dict(configure=300 * MS, parse=n * MS / 2, verify=(n / 1600) ** 3 * 600 * MS)
    for line, (name, ns) in enumerate(costs.items()):
        program.host(ns, program.c_stack(("main", line + 1), (name, 50)) if is_sampled else None)
    program.allocate(n * MB, line=10)
    program.upload(n * MB, memory=pb.PINNED, line=11)
    program.launch("scale", n * MS / 100, 1000 * n, line=12)
    program.synchronize(line=13)
    return program


def sweep(folder, make, sizes=SIZES):
    folder.mkdir(exist_ok=True)
    for n in sizes:
        make(n).save(folder / f"n-{n}.pb")
    return folder


def wall_of(program, tmp_path):
    return analyzer.data(program.save(tmp_path / "truth.pb"))["wall_ns"]


def predict(*arguments):
    return analyzer.data("predict", *arguments)["predictions"][0]


def test_functions_that_share_a_stretch_each_get_a_law(tmp_path):
    folder = sweep(tmp_path / "sweep", mixed)
    answer, truth_ns = predict("--at=n=16000", folder), wall_of(mixed(16000), tmp_path)
    assert answer["wall_ns"]["value"] == pytest.approx(truth_ns, rel=0.05)
    assert answer["wall_ns"]["low"] <= truth_ns <= answer["wall_ns"]["high"]
    parts = {site["function"]: site for site in answer["sites"]}
    assert parts["verify (app.c)"]["formula"].endswith("* n^3")
    assert parts["parse (app.c)"]["formula"].endswith("* n")
    assert "verify (app.c)" in analyzer.text("predict", "--at=n=16000", folder)


def verifying(ms_by_size):
    def make(n):
        program = Program(params=f"n={n}")
        program.host(n * MS / 4, program.c_stack(("main", 1), ("parse", 40)))
        program.host(ms_by_size[SIZES.index(n)] * MS, program.c_stack(("main", 2), ("verify", 50)))
        program.upload(n * KB, memory=pb.PINNED, line=3)
        return program

    return make


def test_a_steep_function_that_small_sizes_hide_is_not_taken_for_a_gentle_one(tmp_path):
    folder = sweep(tmp_path / "sweep", verifying([0, 0, 0, 36, 250]))
    assert predict("--at=n=6400", folder)["sites"][0]["formula"].endswith("* n^3")


def test_a_function_that_only_the_largest_size_has_is_given_no_steep_law(tmp_path):
    folder = sweep(tmp_path / "sweep", verifying([0, 0, 0, 0, 250]))
    assert predict("--at=n=16000", folder)["wall_ns"]["value"] < 10 * 650 * MS


def test_each_function_is_in_the_class_of_its_growth(tmp_path):
    folder = sweep(tmp_path / "sweep", mixed)
    report = analyzer.data(folder)
    named = {row["function"]: (row["class"], row["growth"]) for row in report["sites_by_growth"]}
    assert named["configure (app.c)"] == ("data-constant", "constant")
    assert named["parse (app.c)"] == ("data-linear", "n")
    assert named["verify (app.c)"] == ("computation-dependent", "n^3")
    assert report["classes_by_growth"]["host_ns"] == 0


def test_samples_that_some_runs_lack_do_not_bend_the_laws(tmp_path):
    def answer(name, sampled):
        folder = sweep(tmp_path / name, lambda n: mixed(n, n in sampled))
        return predict("--at=n=6400", folder)["wall_ns"]["value"]

    assert answer("some", SIZES[2:]) == pytest.approx(answer("none", []), rel=0.01)


def script(n=1, is_sampled=True, import_ns=4 * SECOND):
    program = Program(("python", "train.py"), f"n={n}")

    def host(ns, line, *frames):
        stack = program.python_stack(("/app/train.py", line, "<module>"), *frames)
        program.host(ns, stack if is_sampled else None)

    def at(line):
        return dict(stack=program.python_stack(("/app/train.py", line, "<module>")))

    host(import_ns, 1, IMPORT)
    program.start_up()
    program.allocate(n * MB, **at(5))
    program.launch("fill", MS / 100, 1000 * n, **at(6))
    for i in range(50):
        host((i == 0) * 6 * SECOND, 12, COMPILE)
        host(2 * MS * n, 10, ("/app/train.py", 30, "load"))
        program.upload(KB * n, memory=pb.PINNED, **at(11))
        program.launch("forward", 4 * MS * n, 8000 * n, **at(12))
        program.launch("backward", 4 * MS * n, 8000 * n, **at(13))
        program.synchronize(**at(14))
    return program


@pytest.mark.parametrize("is_sampled", [True, False])
def test_no_first_guess_scales_imports_or_compilation(tmp_path, is_sampled):
    trace = script(is_sampled=is_sampled).save(tmp_path / "trace.pb")
    truth_ns = wall_of(script(10), tmp_path)
    assert analyzer.data(trace)["wall_ns_at_10x"] == pytest.approx(truth_ns, rel=0.03)
    wall = predict("--scale=10", trace)["wall_ns"]
    assert wall["value"] == pytest.approx(truth_ns, rel=0.03)
    # Only samples prove that the time did not go into reading data.
    assert (wall["high"] < 2 * truth_ns) == is_sampled


def test_a_scripts_own_reading_before_the_loop_is_scaled(tmp_path):
    def reading(n):
        program = Program(("python", "sum.py"))
        program.host(3 * SECOND, program.python_stack(("/app/sum.py", 1, "<module>"), IMPORT))
        program.host(n * SECOND, program.python_stack(("/app/sum.py", 4, "read")))
        program.start_up()
        program.launch("sum", 10 * MS * n, 8000 * n)
        program.synchronize()
        return program

    guess_ns = analyzer.data(reading(1).save(tmp_path / "trace.pb"))["wall_ns_at_10x"]
    assert guess_ns == pytest.approx(wall_of(reading(10), tmp_path), rel=0.03)


def test_imports_that_a_cold_cache_slowed_are_no_growth(tmp_path):
    def warming(n):
        return script(n, import_ns=(3 + math.log2(n) / 2) * SECOND)

    answer = predict("--at=n=160", sweep(tmp_path / "sweep", warming, [1, 2, 4, 8, 16]))
    (imports,) = (site for site in answer["sites"] if site["function"] == "imports")
    assert imports["formula"] == "constant"
    assert imports["total_ns"] == pytest.approx(4 * SECOND, rel=0.01)


@pytest.mark.parametrize("name", ["adam", "attention", "decoding", "transformer"])
def test_the_first_guess_for_a_real_script_adds_no_more_than_its_loop_and_data(name):
    report = analyzer.data(TRACES / "cards/h100" / name / "1x")
    assert report["wall_ns_at_10x"] < 1.6 * report["wall_ns"]
