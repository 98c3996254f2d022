"""Downloads that the host cannot have read, and those that JAX copies once more."""

import pytest

from e2e.test_findings_rules import DOWN, UP, advice, near, saving
from e2e.test_findings_scripts import SCRIPT, XLA, at, script
from e2e.test_replay_threads import check_promise
from support import analyzer
from support.simulate import MB, MS, SECOND, SITE_PACKAGES, US, Program
from support.tracefile import pb

FINDING = ("unread-download", 11)


def looking_at_a_field(reading_ns=5 * US, is_sampled=True, reader=None, then=None, buffers=1):
    """`reader` is a thread that works beside the loop, and `then` ends each turn."""
    program = Program()
    program.start_up(US)
    stack = program.c_stack(("main", 12)) if is_sampled else None
    if reader == "with a call":
        own, program.thread = program.thread, 99
        program.call("cudaStreamCreate", pb.STREAM_CREATE, stream_id=7)
        program.thread = own
    program.host(2 * SECOND, stack)
    for turn in range(100):
        program.launch("advance", MS, line=10)
        address = DOWN["address"] + turn % buffers * 20 * MB
        program.download(20 * MB, line=11, **DOWN | dict(address=address))
        if reader:
            program.beside(99, 3 * MS, stack)
        program.host(reading_ns, stack)
        if then:
            then(program)
    return program


def send_back(program):
    program.upload(20 * MB, line=13, **UP)


def ask_in_vain(program):
    program.call("cudaStreamQuery", pb.QUERY, line=13, flags=pb.FAILED)


@pytest.mark.parametrize("buffers", [1, 2])
def test_all_but_the_last_download_into_a_buffer_shrink(report_of, buffers):
    report = report_of(looking_at_a_field(buffers=buffers))
    assert advice(report)[0] == FINDING
    assert saving(report) == near((100 - buffers) * 2 * MS)


@pytest.mark.parametrize(
    "doubt",
    [
        dict(reading_ns=200 * US),
        dict(reading_ns=200 * US, then=ask_in_vain),
        dict(reader="without a call"),
        dict(reader="with a call"),
        dict(is_sampled=False),
        dict(then=send_back),
        dict(buffers=100),
    ],
)
def test_data_that_may_be_used_is_left_alone(report_of, doubt):
    assert FINDING not in advice(report_of(looking_at_a_field(**doubt)))


@pytest.mark.parametrize("name", ["soil_water", "shelf_tide"])
def test_real_programs_that_read_one_row(name):
    check_promise(name, "unread-download")


@pytest.mark.parametrize("reader", [None, "without a call"])
def test_a_part_of_the_run_gets_the_same_answer(tmp_path, reader):
    path = looking_at_a_field(reader=reader).save(tmp_path / "t.pb")
    assert (FINDING in advice(analyzer.data(path, "--from", "2s"))) == (not reader)


@pytest.mark.parametrize("is_read", [False, True])
def test_downloads_that_are_queued_at_once_may_be_read_as_they_land(report_of, is_read):
    program = Program()
    program.start_up(US)
    stack = program.c_stack(("main", 12))
    program.host(10 * MS, stack)
    for _ in range(100):
        program.launch("advance", MS, stream=7, line=10)
        program.download(100 * MB, memory=pb.PINNED, stream=7, line=11, **DOWN)
        if is_read:
            program.beside(99, MS, stack, until=program.done[7] + MS)
    program.synchronize()
    assert (FINDING in advice(report_of(program))) != is_read


def test_threads_that_spin_in_their_waits_read_nothing():
    check_promise("tariff_rerate", "unread-download")


def jax_results(in_array_ns=4 * MS, own_ns=0, is_kept=False, has_peaks=True, making_line=11):
    """XLA takes 2 ms to make each array, and the script's thread then fills it."""
    program, size = script(), 10 * MB
    converting = (SITE_PACKAGES + "jax/_src/array.py", 1, "ArrayImpl.__array__")
    program.start_up(US)
    for turn in range(100):
        peak = dict(peak_host_bytes=max(1000 * MB + is_kept * turn * size, 1600 * MB))
        program.sample(**peak if has_peaks else {})
        program.launch("fusion", 100 * US, stream=2, **at(program, 10, native=XLA))
        program.host(2 * MS, at(program, making_line)["stack"], activity=pb.WAITS_FOR_LOCK)
        program.thread = 2
        where = at(program, 11, native=XLA)
        program.download(size, memory=pb.PINNED, stream=4, **DOWN, **where)
        program.thread = 1
        program.host(in_array_ns, program.python_stack((SCRIPT, 11, "main"), converting))
        program.host(own_ns, at(program, 12)["stack"])
    program.launch("fusion", 100 * US, stream=2, **at(program, 10, native=XLA))
    program.host(10 * MS)
    program.sample(**peak if has_peaks else {})
    return program


@pytest.mark.parametrize("own_ns", [0, 3 * MS])
def test_jax_need_not_make_and_fill_an_array_for_each_download(report_of, own_ns):
    report = report_of(jax_results(own_ns=own_ns))
    assert advice(report) == [("pageable-transfer", 11)]
    assert "pinned_host" in report["findings"][0]["in_python"]
    assert saving(report) == near(100 * 5.7 * MS, 0.1)


def test_the_scripts_own_work_before_a_download_stays(report_of):
    assert saving(report_of(jax_results(making_line=9))) == near(100 * 3.9 * MS, 0.1)


@pytest.mark.parametrize(
    "doubt", [dict(in_array_ns=0, own_ns=4 * MS), dict(is_kept=True), dict(has_peaks=False)]
)
def test_no_view_is_advised_if_jax_makes_no_copy_or_the_arrays_may_be_kept(report_of, doubt):
    assert advice(report_of(jax_results(**doubt))) == []


def test_a_host_function_may_read_in_a_librarys_code(report_of):
    program = Program()
    program.start_up(US)
    program.host(10 * MS, program.c_stack(("main", 5)))
    copying = program.stack(("/usr/lib/libcuda.so.1",), ("/usr/lib/libc.so.6", ("memcpy", None, 0)))
    for _ in range(100):
        program.launch("advance", MS, stream=7, line=10)
        program.download(100 * MB, memory=pb.PINNED, stream=7, line=11, **DOWN)
        program.beside(99, 3 * MS, copying, until=program.done[7] + MS)
    program.synchronize()
    assert FINDING not in advice(report_of(program))
