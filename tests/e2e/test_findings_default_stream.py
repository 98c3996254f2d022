"""default-stream, and the replay of threads that hold each other up in the driver. Each saving of a
simulated program is set against the simulation of its fixed form."""

import pytest

from support import analyzer
from support.jobs import case
from support.simulate import DEFAULT_STREAM, MB, MS, US, Program
from support.tracefile import pb

STREAMS = (21, 22, 23, 24)
HOST, DEVICE = 1 << 32, 1 << 44


class Streams(Program):
    """Obeys the legacy stream's rule, and runs small kernels side by side."""

    def __init__(self, flags=0):
        super().__init__()
        self.start_up()
        self.joined = () if flags else STREAMS
        for stream in STREAMS:
            self.call("cudaStreamCreate", pb.STREAM_CREATE, stream_id=stream, flags=flags)

    def queue(self, engine, stream, ns, **columns):
        others = self.joined if stream == DEFAULT_STREAM else self.joined and [DEFAULT_STREAM]
        self.done[stream] = max(self.done[each] for each in [stream, *others])
        return super().queue(
            (engine, stream) if engine == "kernels" else engine, stream, ns, **columns
        )

    def small(self, stream, line, ns=2 * MS):
        self.launch(f"kernel{line}", ns, blocks=4, stream=stream, line=line)

    def side_by_side(self, threads, actions):
        """Runs a generator on each thread, always going on with the one that is furthest behind."""
        clocks = dict.fromkeys(threads, self.now)
        running = {thread: actions(thread) for thread in threads}
        while running:
            self.thread = min(running, key=clocks.get)
            self.now = clocks[self.thread]
            if next(running[self.thread], self) is self:
                del running[self.thread]
            clocks[self.thread] = self.now
        self.calls.sort(key=lambda call: call["start_ns"])
        self.thread, self.now = 1, max(clocks.values())
        self.synchronize(line=99)
        return self


def found(report, name="default-stream"):
    return [finding for finding in report["findings"] if finding["id"] == name]


def check_saving(report_of, slow, fixed, lines):
    report = report_of(slow)
    (finding,) = found(report)
    assert report["findings"][0] == finding
    assert sorted(place["line"] for place in [finding, *finding["other_sites"]]) == lines
    assert finding["saving_ns"]["value"] == pytest.approx(slow.wall_ns - fixed.wall_ns, rel=0.05)
    assert not found(report_of(fixed))
    return finding


def forgotten_stream(fixed=False, **options):
    program = Streams(**options)
    for stream in STREAMS * 10:
        program.small(stream, line=10)
        program.small(stream if fixed else DEFAULT_STREAM, line=11, ns=100 * US)
        program.small(stream, line=12)
    program.synchronize(line=20)
    return program


def test_a_launch_without_its_stream(report_of):
    finding = check_saving(report_of, forgotten_stream(), forgotten_stream(fixed=True), [11])
    assert finding["fix"] == "Put this call on the stream of the work around it"


def test_streams_that_the_default_one_does_not_join_get_no_advice(report_of):
    assert not found(report_of(forgotten_stream(flags=pb.NON_BLOCKING)))


def uploading(fixed=False, buffers=4):
    program = Streams()
    for turn, stream in enumerate(STREAMS * 10):
        places = dict(address=DEVICE + turn % buffers * MB, source_address=HOST + turn * MB)
        program.upload(MB, memory=pb.PINNED, stream=stream if fixed else None, line=10, **places)
        if fixed:
            program.synchronize(stream, line=10)
        program.small(stream, line=11)
    program.synchronize(line=20)
    return program


def test_an_upload_before_each_streams_kernel(report_of):
    check_saving(report_of, uploading(), uploading(fixed=True), [10])


def test_an_upload_into_a_buffer_that_the_streams_share_needs_the_join(report_of):
    assert not found(report_of(uploading(buffers=1)))


@pytest.mark.parametrize("gathers", ["kernel", "download"])
def test_what_follows_the_work_of_all_streams_needs_the_join(report_of, gathers):
    program = Streams()
    for turn in range(20):
        for stream in STREAMS[:: 1 if turn % 2 else -1]:
            program.small(stream, line=10, ns=(1 + (stream + turn) % 4) * MS)
        if gathers == "kernel":
            program.small(DEFAULT_STREAM, line=11)
        else:
            program.download(MB, memory=pb.PINNED, line=11, source_address=DEVICE, address=HOST)
    program.synchronize(line=20)
    assert not found(report_of(program))


def gathering(fixed=False, buffers=4, sources=4, waits=True, memory=pb.PINNED, then=None):
    program = Streams()
    for _ in range(10):
        for turn, stream in enumerate(STREAMS):
            if then == "sends on" and turn:
                places = dict(source_address=HOST + (turn - 1) * MB, address=2 * DEVICE + turn * MB)
                program.upload(MB, memory=pb.PINNED, stream=stream, line=9, **places)
            program.small(stream, line=10)
            places = dict(
                source_address=DEVICE + turn % sources * MB, address=HOST + turn % buffers * MB
            )
            program.download(MB, memory=memory, stream=stream if fixed else None, line=11, **places)
            if then == "reads":
                program.host(500 * US)
        if waits:
            program.synchronize(line=12)
    return program


def test_downloads_that_a_later_wait_gathers_need_not_block(report_of):
    finding = check_saving(report_of, gathering(), gathering(fixed=True), [11])
    assert finding["fix"].startswith("Download with cudaMemcpyAsync")


@pytest.mark.parametrize(
    "doubt",
    [
        dict(buffers=1),
        dict(sources=1),
        dict(waits=False),
        dict(memory=pb.PAGEABLE),
        dict(then="sends on"),
        dict(then="reads"),
    ],
)
def test_downloads_that_the_host_may_read_at_once_keep_their_waits(report_of, doubt):
    assert not found(report_of(gathering(**doubt)))


def workers(fixed=False):
    program = Streams()

    def work(stream):
        for _ in range(20):
            yield program.small(stream if fixed else DEFAULT_STREAM, line=10)
            yield program.synchronize(stream if fixed else DEFAULT_STREAM, line=11)

    return program.side_by_side(STREAMS, work)


def test_threads_that_all_use_the_default_stream(report_of, tmp_path):
    finding = check_saving(report_of, workers(), workers(fixed=True), [10, 11])
    assert finding["fix"] == "Give each thread a stream of its own"
    sketch = analyzer.data("explain", workers().save(tmp_path / "slow.pb"), 1)["sketch"]
    assert "--default-stream per-thread" in sketch["after"]


def test_threads_that_hand_work_on_need_the_default_streams_order(report_of):
    program = Streams()
    for turn in range(80):
        program.thread = STREAMS[turn % 4]
        program.small(DEFAULT_STREAM, line=10)
    program.synchronize(line=20)
    assert not found(report_of(program))


def test_kernels_that_do_not_all_fit_take_turns_even_on_idle_streams(report_of):
    program = Program()
    for turn in range(160):
        program.done["kernels"] = program.done[20 + (turn + 8) % 16]
        program.launch("eighth", MS, blocks=99, stream=20 + turn % 16)
        if turn % 16 == 15:
            program.synchronize()
    assert report_of(program)["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.05)


def test_no_more_than_eight_streams_run_side_by_side(report_of):
    """The simulation does not know that, so here the kernels are made to take turns. The first of
    each stream waits for nothing, and so blocks no queue."""
    program = Program()
    for turn in range(160):
        stream = 20 + turn % 16
        program.done["kernels"] = program.done[20 + (turn + 8) % 16] if turn >= 16 else 0
        program.launch("small", MS, blocks=4, stream=stream)
    program.synchronize()
    assert program.wall_ns == pytest.approx(19 * MS, rel=0.02)
    assert report_of(program)["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.02)


@pytest.mark.parametrize(
    ("name", "expected", "lines", "measured_ms"),
    [
        ("track_threads", "default-stream", {47}, 410),
        ("thrust_temps", "alloc-in-loop", {33, 37, 39}, 314),
    ],
)
def test_recorded_threads(name, expected, lines, measured_ms):
    first = analyzer.data(case(f"{name}.pb"))["findings"][0]
    assert first["id"] == expected
    assert {site["line"] for site in (first, *first["other_sites"])} == lines
    assert first["saving_ns"]["value"] == pytest.approx(measured_ms * MS, rel=0.15)


def test_recorded_threads_that_are_fixed():
    report = analyzer.data(case("track_threads-fixed.pb"))
    assert report["findings"] == []
    assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.03)


def round_the_streams(own_buffers=True, own_kernels=False, downloads=True, clears=False, use_ns=0):
    program = Streams(flags=pb.NON_BLOCKING)
    for _ in range(20):
        for index, stream in enumerate(STREAMS):
            if clears:
                scratch = dict(flags=pb.ASYNC, bytes=4096, address=DEVICE + 9 * MB)
                program.call("cudaMemsetAsync", pb.MEMSET, line=9, **scratch)
                program.queue("memsets", stream, US, operation=pb.MEMSET, bytes=4096)
            program.small(stream, line=10 + index * own_kernels)
            at = index * own_buffers * MB
            if downloads:
                places = dict(address=HOST + at, source_address=DEVICE + at)
                program.download(4096, memory=pb.PINNED, stream=stream, line=20, **places)
            program.synchronize(stream, line=21)
            program.host(use_ns)
    return program


def put_off(report):
    return [each for each in report["findings"] if each["fix"].startswith("Queue the work of all")]


@pytest.mark.parametrize("use_ns", [0, 2 * MS])
def test_streams_that_are_waited_for_in_turn_could_run_side_by_side(report_of, use_ns):
    (finding,) = put_off(report_of(round_the_streams(use_ns=use_ns)))
    assert (finding["id"], finding["line"]) == ("sync-in-loop", 21)
    assert finding["saving_ns"]["value"] == pytest.approx(20 * 3 * 2 * MS, rel=0.05)


@pytest.mark.parametrize(
    "doubt",
    [dict(own_buffers=False), dict(own_kernels=True), dict(downloads=False), dict(clears=True)],
)
def test_streams_that_may_hand_work_on_keep_their_waits(report_of, doubt):
    assert not put_off(report_of(round_the_streams(**doubt)))
