"""Which functions the GPU's idle time is charged to, in simulated programs with known answers."""

import pytest

from support import analyzer
from support.simulate import MS, SECOND, SITE_PACKAGES, US, Program
from support.tracefile import pb

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
STANDARD = "/usr/lib/python3.12/"


def functions_of(program, tmp_path, *options):
    """By name, each with its `share` of the host time."""
    report = analyzer.data(program.save(tmp_path / "trace.pb"), *options)
    times = [function["idle_ns"] for function in report["host_functions"]]
    assert times == sorted(times, reverse=True)
    assert sum(times) <= report["parts"]["host_ns"] + len(times)
    return {
        function["function"]: function
        | dict(share=function["idle_ns"] / report["parts"]["host_ns"])
        for function in report["host_functions"]
    }


def shares_of(program, tmp_path, *options):
    functions = functions_of(program, tmp_path, *options)
    return {name: f["share"] for name, f in functions.items() if f["share"] > 0.02}


def within_5_points(**shares):
    return pytest.approx(shares, abs=0.05)


def test_a_trace_without_samples_has_no_functions(tmp_path):
    program = Program()
    program.host(SECOND)
    program.launch("scale", MS)
    assert functions_of(program, tmp_path) == {}


def test_time_that_the_gpu_hides_is_not_charged(tmp_path):
    program = Program()
    for _ in range(20):
        program.host(30 * MS, program.c_stack(("main", 5), ("parse", 40)))
        program.launch("scale", 100 * MS, line=6)
        program.host(90 * MS, program.c_stack(("main", 7), ("hidden", 50)))
        program.host(20 * MS, program.c_stack(("main", 8), ("half_hidden", 60)))
    program.synchronize(line=9)
    assert shares_of(program, tmp_path) == within_5_points(parse=0.75, half_hidden=0.25)
    parse = functions_of(program, tmp_path)["parse"]
    assert (parse["file"], parse["line"], parse["kind"]) == ("src/app.c", 40, "code")


def test_gaps_far_shorter_than_the_looks_are_shared_out_without_bias(tmp_path):
    program = Program()
    for turn in range(12000):
        program.host(60 * US, program.c_stack(("main", 5), ("pack", 40)))
        program.host(20 * US, program.c_stack(("main", 6), ("check", 50)))
        program.launch("scale", 400 * US + turn % 7 * US, line=7)
        program.host(350 * US, program.c_stack(("main", 8), ("hidden", 60)))
        program.synchronize(line=9)
    assert shares_of(program, tmp_path) == within_5_points(pack=0.75, check=0.25)
