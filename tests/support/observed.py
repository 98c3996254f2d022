"""A simulated program whose host samples come from the recorder's own timelines. This plays the
kernel's ticks and the sampler's looks to them, so it shows their bias without a machine's noise."""

import random
import struct
import subprocess

from support.paths import BUILD
from support.simulate import MS, US, Program
from support.tracefile import ABSENT, pb

TICK_NS, WAKE_NS = 4 * MS, 100 * US
COLUMNS = [field.name for field in pb.HostSamples.DESCRIPTOR.fields]
# Activities of this module's own: in the kernel, and there in a call that the recorder wraps.
IN_KERNEL, IN_READ = "kernel", "read"
UNNAMED = dict(activity=pb.RUNNING, stack_id=ABSENT, awaited_thread_id=ABSENT)


class ObservedProgram(Program):
    """A thread runs with no stack between its doings, and for a moment between two waits."""

    def __init__(self, seed=1, slot_ns=2 * MS, is_python=False):
        super().__init__()
        self.chance, self.slot_ns, self.is_python = random.Random(seed), slot_ns, is_python
        self.beat_ns = self.now + self.chance.randrange(TICK_NS)

    def about(self, ns, spread=0.1):
        return int(ns * self.chance.uniform(1 - spread, 1 + spread))

    def host_samples(self):
        start = self.header.start_ns
        slots = range(start, self.now - self.slot_ns, self.slot_ns)
        looks = [(at + self.chance.randrange(self.slot_ns), False) for at in slots]
        beats = range(self.beat_ns, self.now, TICK_NS)
        instants = looks + [(at, True) for at in beats]
        instants += [(at + WAKE_NS, None) for at in beats]  # the looks into the kernel
        instants.sort(key=lambda instant: instant[0])
        rows = []
        for thread in self.doings:
            seen = b"".join(
                struct.pack("13q", thread, *each) for each in self.sightings(thread, instants)
            )
            command = [BUILD / "tests/timeline/play"]
            output = subprocess.run(command, input=seen, capture_output=True, check=True).stdout
            cells = struct.iter_unpack(f"{len(COLUMNS)}q", output)
            rows += [dict(zip(COLUMNS, row, strict=True)) for row in cells]
        return rows

    def stretches(self, thread):
        now = self.header.start_ns
        for start, end, doing in sorted(self.doings[thread], key=lambda doing: doing[0]):
            start = max(start, now + 2 * US)
            yield now, start, UNNAMED
            yield start, end, doing
            now = end
        yield now, self.now, UNNAMED

    def sightings(self, thread, instants):
        """As play.c reads them, but for the thread."""
        cpu = ticked = kernel = calls = blocks = at = 0
        for start, end, doing in self.stretches(thread):
            activity, stack = doing["activity"], doing["stack_id"]
            runs, kernel_before = activity in (pb.RUNNING, IN_KERNEL, IN_READ), kernel
            running, waiting = (
                (pb.RUNNING, stack, ABSENT),
                (activity, stack, doing["awaited_thread_id"]),
            )
            blocks += not runs
            while at < len(instants) and instants[at][0] <= end:
                (time, is_beat), at = instants[at], at + 1
                ticked += TICK_NS * bool(is_beat and runs)
                kernel += TICK_NS * bool(is_beat and activity in (IN_KERNEL, IN_READ))
                clocks = time, cpu + runs * (time - start), kernel
                if is_beat and activity == pb.RUNNING:
                    yield True, *clocks, TICK_NS, *running, blocks, calls, 0, ticked
                elif is_beat is False or (is_beat is None and runs):
                    found = waiting if not runs else running if self.is_python else UNNAMED.values()
                    yield False, *clocks, self.slot_ns * (is_beat is False), *found, 0, 0, 0, 0
            cpu += runs * (end - start)
            if activity == IN_READ and (ns := kernel - kernel_before):
                calls += ns
                yield True, end, cpu, kernel, ns, *running, blocks, calls, ns, ticked
