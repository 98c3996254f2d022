"""Runs the analyzer that was built with ASan and UBSan."""

import contextlib
import json
import os
import pty
import subprocess
import termios

from support.paths import BUILD

PROGRAM = BUILD / "asan/bin/gpuanalyze"


def run(*arguments, status=0, env=None, **options):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        env=os.environ | {"LC_ALL": "C.UTF-8", "ASAN_OPTIONS": "exitcode=99"} | (env or {}),
        **options,
    )
    assert done.returncode in (status if isinstance(status, tuple) else [status]), done.stderr
    assert "runtime error" not in done.stderr
    return done


def text(*arguments, **options):
    return run(*arguments, **options).stdout


def on_a_terminal(*arguments, columns=100, env=None):
    """What a terminal of that width gets. Without `env` it takes no colour."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, columns))
    variables = {"LC_ALL": "C.UTF-8"} | (env or {})
    shown = b""
    with subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=terminal, env=variables) as child:
        os.close(terminal)
        with contextlib.suppress(OSError):  # how a terminal says that its other end is closed
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert child.returncode == 0
    return shown.decode().replace("\r\n", "\n")


def prose(*arguments, **options):
    """The output with its line breaks undone, for finding a sentence in."""
    return " ".join(text(*arguments, **options).split())


def data(*arguments, **options):
    return json.loads(text(*arguments, "--json", **options))


def refusal(*arguments, **options):
    """The message of a command that must end with status 2 and no result."""
    done = run(*arguments, status=2, **options)
    assert done.stdout == ""
    return done.stderr
