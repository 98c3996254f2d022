"""Downloads that the host cannot have read."""

import pytest

from e2e.test_findings_rules import DOWN, UP, advice, near, saving
from e2e.test_replay_threads import check_promise
from support.simulate import MB, MS, US, Program

FINDING = ("unread-download", 11)


def looking_at_a_field(reading_ns, is_sampled=True, beside_ns=0, sends_it_back=False, buffers=1):
    program = Program()
    program.start_up(US)
    stack = program.c_stack(("main", 12)) if is_sampled else None
    for turn in range(100):
        program.launch("advance", MS, line=10)
        address = DOWN["address"] + turn % buffers * 20 * MB
        program.download(20 * MB, line=11, **DOWN | dict(address=address))
        if beside_ns:
            program.beside(99, beside_ns, stack)
        program.host(reading_ns, stack)
        if sends_it_back:
            program.upload(20 * MB, line=13, **UP)
    return program


@pytest.mark.parametrize("buffers", [1, 2])
def test_all_but_the_last_download_into_a_buffer_shrink(report_of, buffers):
    report = report_of(looking_at_a_field(5 * US, buffers=buffers))
    assert advice(report)[0] == FINDING
    assert saving(report) == near((100 - buffers) * 2 * MS)


@pytest.mark.parametrize(
    "doubt",
    [
        dict(reading_ns=200 * US),
        dict(reading_ns=5 * US, beside_ns=3 * MS),
        dict(reading_ns=5 * US, is_sampled=False),
        dict(reading_ns=5 * US, sends_it_back=True),
        dict(reading_ns=5 * US, buffers=100),
    ],
)
def test_data_that_may_be_used_is_left_alone(report_of, doubt):
    assert FINDING not in advice(report_of(looking_at_a_field(**doubt)))


@pytest.mark.parametrize("name", ["first/soil_water", "second/shelf_tide"])
def test_real_programs_that_read_one_row(name):
    check_promise(name, "unread-download")
