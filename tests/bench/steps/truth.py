"""What a Python program of this benchmark knows about itself. bench.py describes the line."""

import json
import os
import time
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise
from statistics import median

# STEPS_SMOKE=1 runs a GPU job on the CPU at a tiny size, to check the code and nothing else.
SMOKE = os.environ.get("STEPS_SMOKE") == "1"
DEVICE = "cpu" if SMOKE else "cuda"


def size(real, smoke):
    return smoke if SMOKE else real


class Steps:
    """Times steps from start to start, for a host that keeps pace with the device."""

    def __init__(self, unit):
        self.unit = unit
        self.starts = []

    def begin(self):
        self.starts.append(time.perf_counter_ns())

    def periods_ns(self):
        return [later - earlier for earlier, later in pairwise(self.starts)]

    def reading(self):
        period = round(median(self.periods_ns()))
        return {"unit": self.unit, "count": len(self.starts), "median_ns": period}


class _EventSteps(Steps):
    def begin(self):
        import torch

        self.starts.append(torch.cuda.Event(enable_timing=True))
        self.starts[-1].record()

    def periods_ns(self):
        self.starts[-1].synchronize()
        return [earlier.elapsed_time(later) * 1e6 for earlier, later in pairwise(self.starts)]


def stream_steps(unit):
    """Steps on the GPU's clock, for a PyTorch host that runs ahead. Waits only at the end."""
    return Steps(unit) if SMOKE else _EventSteps(unit)


class Idle:
    """Time by function, of the calls made while the device has nothing to do."""

    def __init__(self, hidden=()):
        self.ns = Counter({function.__name__: 0 for function in hidden})
        self.overruns = 0

    @contextmanager
    def during(self, function):
        start = time.perf_counter_ns()
        yield
        self.ns[function.__name__] += time.perf_counter_ns() - start


def report(*steps, bounds, idle=None):
    line = {"steps": [each.reading() for each in steps], "bounds": bounds}
    if idle:
        line["idle_seconds"] = {name: ns / 1e9 for name, ns in idle.ns.items()}
        line["overruns"] = idle.overruns
    print("\n" + json.dumps(line), flush=True)
