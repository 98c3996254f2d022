"""Width, colour, locales, typing mistakes and pipes."""

import os
import re
import signal
import subprocess

import pytest

from support import analyzer
from support.simulate import MB, MS, Program


@pytest.fixture
def trace(tmp_path):
    program = Program(command=["./größe"], name="Grafikkarte ü".encode())
    stack = program.stack(("/home/user/größe", ("übertragen", "src/größe.c", 7)))
    program.start_up()
    for _ in range(20):
        program.upload(200 * MB, stack=stack, source_address=1 << 30)
        program.launch("näher", MS, stack=stack)
    program.synchronize(stack=stack)
    return program.save(tmp_path / "a.pb")


def test_colour_needs_a_terminal_that_wants_it(trace):
    assert "\x1b[33m" in analyzer.on_a_terminal(trace, env={"TERM": "xterm"})
    assert "\x1b" not in analyzer.on_a_terminal(trace, env={"TERM": "xterm", "NO_COLOR": "1"})
    assert "\x1b" not in analyzer.on_a_terminal(trace, env={"TERM": "dumb"})
    assert "\x1b" not in analyzer.text(trace, env={"TERM": "xterm"})


FILE, FUNCTION = "a_source_file_with_a_long_name.cu", "a_function_" + "with_a_long_name_" * 2
KERNELS = [
    f"{'a_long_kernel_' * 5}{first}_{'tile_' * 6}{second}"
    for first in ("nn", "tn")
    for second in ("x", "y")
]


@pytest.fixture
def long_names(tmp_path):
    program = Program()
    for _ in range(20):
        stack = program.stack(("/home/user/app", (FUNCTION, FILE, 1234)))
        program.upload(200 * MB, stack=stack, source_address=1 << 30)
        for name in KERNELS:
            program.launch(name, MS, stack=stack)
        program.synchronize(stack=stack)
    return program.save(tmp_path / "a.pb")


@pytest.mark.parametrize("columns", [60, 80, 120])
@pytest.mark.parametrize("command", ["{} --top 9", "explain {} 1", "predict --scale 10 {}"])
def test_the_screen_keeps_to_the_terminal_and_cuts_no_file_or_line(long_names, command, columns):
    arguments = command.format(long_names).split()
    screen = analyzer.on_a_terminal(*arguments, columns=columns)
    prose = screen.split("Before:")[0]  # code is not wrapped
    assert columns - 20 < max(map(len, prose.splitlines())) <= columns
    place = f"{FILE}:1234"
    assert screen.count(place) == screen.count(FILE[:8]) == analyzer.text(*arguments).count(place)
    assert place in screen


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_kernels_that_are_cut_stay_distinct(long_names, columns):
    screen = analyzer.on_a_terminal(long_names, "--top", 9, columns=columns)
    table = screen.split("\n  kernels ")[1].split("\n\n")[0]
    shown = re.findall(r"^  (a_long.*?)  ", table, re.MULTILINE)
    assert len(set(shown)) == len(KERNELS) and all("..." in name for name in shown)


def test_a_pipe_gets_every_name_whole(long_names):
    screen = analyzer.text(long_names, "--top", 9)
    assert all(name in screen for name in KERNELS)
    assert screen.count(FUNCTION) == screen.count(FUNCTION[:12]) > 0


@pytest.mark.parametrize("command", ["{}", "explain {} 1", "predict --scale 10 {}", "diff {0} {0}"])
def test_only_ascii_outside_a_utf8_locale(trace, command):
    arguments = command.format(trace).split()
    assert "größe.c:7" in analyzer.text(*arguments)
    plain = analyzer.text(*arguments, env={"LC_ALL": "C"})
    assert "gr??e.c:7" in plain
    assert plain.isascii()


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("predcit --scale 10 a.pb", "gpuanalyze predict?"),
        ("symbolise a.pb", "gpuanalyze symbolize?"),
        ("--jsno a.pb", "--json?"),
        ("-json a.pb", "--json?"),
        ("--rnage=step a.pb", "--range?"),
        ("predict --sacle 10 a.pb", "--scale?"),
        ("--frobnicate a.pb", "see --help"),
        ("missing.pb", "No such file"),
    ],
)
def test_a_typing_mistake_gets_a_suggestion(trace, arguments, meant):
    assert meant in analyzer.refusal(*arguments.split(), cwd=trace.parent)


def test_a_file_named_almost_like_a_command_is_a_file(trace):
    trace.rename(trace.parent / "sweeps")
    assert analyzer.data("sweeps", cwd=trace.parent)["complete"]


@pytest.mark.parametrize("handling", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_is_quiet(trace, handling):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [analyzer.PROGRAM, trace],
        stdout=writer,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGPIPE, handling),
    )
    os.close(writer)
    assert done.returncode != 0
    assert done.stderr == b""
