"""The recorder's timelines and the report together, on simulated loops whose shares are known."""

from collections import Counter

import pytest

from support import analyzer
from support.observed import IN_KERNEL, IN_READ, ObservedProgram
from support.simulate import MS
from support.tracefile import ABSENT, pb

RUN, SLEEP, LOCK = pb.RUNNING, pb.SLEEPS, pb.WAITS_FOR_LOCK


class Loop(ObservedProgram):
    """Thread 1 feeds the GPU. `own_ns` has the time for which each function kept that waiting."""

    def __init__(self, **options):
        super().__init__(**options)
        self.own_ns, self.asked_ns = Counter(), self.now

    def do(self, name, ms, activity=RUN, thread=1, spread=0.1):
        ns = self.about(ms * MS, spread)
        self.now += ns
        root = "main" if thread == 1 else "produce"
        self.beside(thread, ns, self.c_stack((root, 5), (name, 9)), activity=activity)
        self.own_ns[name] += ns

    def ask_producer(self, *doings, awaited=ABSENT):
        start, idle = self.now, self.c_stack(("produce", 4))
        self.beside(2, start - self.asked_ns, idle, activity=LOCK)
        for doing in doings:
            self.do(*doing, thread=2)
        waiting = self.c_stack(("main", 6), ("take", 20))
        self.beside(1, self.now - start, waiting, activity=LOCK, awaited=awaited)
        self.asked_ns = self.now

    def use_gpu(self, ms, activity=RUN):
        self.launch("scale", ms * MS)
        self.host(0.6 * ms * MS, self.c_stack(("main", 7), ("hidden", 30)))
        self.synchronize()
        syncing = self.c_stack(("main", 8), ("synchronize", 40))
        self.beside(1, self.calls[-1]["duration_ns"], syncing, activity=activity)


def short_wait_beside_long(loop):
    loop.do("parse", 3)
    loop.do("pause", 1, SLEEP)
    loop.do("tool", 6, pb.WAITS_FOR_CHILD)
    loop.use_gpu(3)


def waits_far_shorter_than_a_look(loop):
    for _ in range(10):
        loop.do("fetch", 0.3, pb.WAITS_FOR_SOCKET)
        loop.do("decode", 0.4)
    loop.do("pause", 5, SLEEP)
    loop.use_gpu(3)


def short_gaps_between_blocking_calls(loop):
    for _ in range(10):
        loop.do("pack", 0.15)
        loop.do("check", 0.05)
        loop.use_gpu(1, LOCK)


def reads(loop):
    loop.do("load", 5, IN_READ)
    loop.do("parse", 2)
    loop.do("store", 1, IN_READ)
    loop.do("pause", 2, SLEEP)
    loop.use_gpu(3, IN_KERNEL)


def kernel_time_in_python(loop):
    loop.is_python = True
    loop.do("parse", 4)
    loop.do("allocate", 8, IN_KERNEL)
    loop.do("pause", 3, SLEEP)
    loop.use_gpu(3)


def kernel_time_shorter_than_a_tick(loop):
    loop.is_python = True
    for kernel, user in [("touch", "generate"), ("check", "integrate")]:
        loop.do(kernel, 2.5, IN_KERNEL)
        loop.do(user, 2.5)
    loop.use_gpu(3)


def producer(loop):
    loop.ask_producer(("generate", 1.5), ("pack", 3), ("pause", 2, SLEEP))
    loop.do("integrate", 2)
    loop.use_gpu(3)


def quick_producer(loop):
    for _ in range(4):
        loop.ask_producer(("generate", 0.4), ("pack", 0.8), awaited=2)
        loop.do("integrate", 1)
    loop.use_gpu(3)


def beat_of_the_ticks(loop):
    """Ticks fall three times as often in the first function as in the second."""
    phase = loop.chance.choice([0.5, 0.5, 0.5, 1.5]) + loop.chance.uniform(-0.5, 0.5)
    loop.use_gpu(2)
    loop.use_gpu((loop.beat_ns - loop.now - phase * MS) % (4 * MS) / MS + 4)
    loop.do("pack", 1, spread=0)
    loop.do("check", 1, spread=0)


SCENES = [
    short_wait_beside_long,
    waits_far_shorter_than_a_look,
    short_gaps_between_blocking_calls,
    reads,
    kernel_time_in_python,
    kernel_time_shorter_than_a_tick,
    producer,
    quick_producer,
    beat_of_the_ticks,
]


def errors_in_points(scene, path, steps, **options):
    loop = Loop(**options)
    for _ in range(steps):
        scene(loop)
    loop.use_gpu(1)
    report = analyzer.data(loop.save(path))
    found = Counter({f["function"]: f["idle_ns"] for f in report["host_functions"]})
    return {
        name: 100 * (found[name] - loop.own_ns[name]) / report["parts"]["host_ns"]
        for name in {*found, *loop.own_ns}
    }


@pytest.mark.parametrize("scene", SCENES)
def test_each_function_has_its_share_within_3_points(tmp_path, scene):
    errors = errors_in_points(scene, tmp_path / "trace.pb", 400)
    assert errors == pytest.approx(dict.fromkeys(errors, 0), abs=3)


@pytest.mark.parametrize("scene", [short_wait_beside_long, producer])
def test_looks_that_are_rarer_than_steps_favour_no_wait(tmp_path, scene):
    errors = errors_in_points(scene, tmp_path / "trace.pb", 2000, slot_ns=20 * MS)
    assert errors == pytest.approx(dict.fromkeys(errors, 0), abs=3)
