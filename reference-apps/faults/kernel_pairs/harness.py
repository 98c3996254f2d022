"""What the scripts of pairs share. Each is run as `SCRIPT ROUNDS [NAME...]`, like main.c."""

import fcntl
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TextIO

STEPS = 12
WARM_UP_STEPS = 2

Step = Callable[[], object]
Forms = dict[str, Step]  # "slow" and "fixed", or "healthy"


@contextmanager
def taking_turns() -> Iterator[TextIO]:
    """Several scripts may compile side by side, but each measures alone. They lock the file that
    $GPU_LOCK names."""
    with open(os.environ.get("GPU_LOCK", os.devnull)) as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield lock


def chosen(loops: list[Callable[[], Forms]]) -> Forms:
    names = sys.argv[2:]
    return {
        f"{loop.__name__}-{form}": step
        for loop in loops
        if not names or loop.__name__ in names
        for form, step in loop().items()
    }


def measure(
    forms: Forms,
    lock: TextIO,
    wait: Callable[[], object],
    in_range: Callable[[str], AbstractContextManager[object]],
) -> None:
    for step in WARM_UP_STEPS * list(forms.values()):
        step()
    wait()
    fcntl.flock(lock, fcntl.LOCK_EX)
    for number in range(int(sys.argv[1])):
        for name in list(forms)[:: -1 if number % 2 else 1]:
            forms[name]()
            wait()
            with in_range(name):
                start_ns = time.monotonic_ns()
                for _ in range(STEPS):
                    forms[name]()
                wait()
                work_ns = time.monotonic_ns() - start_ns
            print(json.dumps({"range": name, "work_ns": work_ns}), flush=True)
