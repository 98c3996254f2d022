"""The recorder's cost is taken out as the trace says that it was."""

import pytest

from support import standin
from support.simulate import DEFAULT_STREAM, MS, US, Program
from support.tracefile import ABSENT, pb

LAUNCHES = 2000
HOST_NS = 20 * US
CALLBACK_NS = 100


def removed_ns(program, report_of):
    replay = report_of(program)["replay"]
    assert replay["wall_ns"] == pytest.approx(program.wall_ns, rel=0.005)
    return program.wall_ns - replay["without_recorder_ns"]


def launches(count=LAUNCHES, between=lambda program: program.host(HOST_NS), **measured):
    """A host-bound loop, of which one call in 16 is measured."""
    program = Program()
    measured = dict(noting_ns=500, callback_count=4, callback_ns=CALLBACK_NS) | measured
    for number in range(count):
        between(program)
        program.launch("tiny", US, **(measured if number % 16 == 0 else {}))
    program.synchronize()
    return program


def test_a_trace_without_measurements_has_the_fixed_cost(report_of):
    program = launches(noting_ns=ABSENT, callback_count=ABSENT, callback_ns=ABSENT)
    assert removed_ns(program, report_of) == pytest.approx(LAUNCHES * 1100, rel=0.01)


@pytest.mark.parametrize(
    "measured, added_ns",
    [(dict(noting_ns=3500), 3000), (dict(callback_count=24), 20 * 2.3 * CALLBACK_NS)],
)
def test_what_was_measured_is_taken_out(measured, added_ns, report_of):
    more_ns = removed_ns(launches(**measured), report_of) - removed_ns(launches(), report_of)
    assert more_ns == pytest.approx(LAUNCHES * added_ns, rel=0.01)


def test_cuptis_part_follows_the_speed_of_the_machine(report_of):
    quick, slow = (launches(noting_ns=0, callback_ns=ns) for ns in (50, 150))
    assert removed_ns(slow, report_of) == pytest.approx(3 * removed_ns(quick, report_of), rel=0.01)


def test_cold_callbacks_cost_more_and_slow_the_program_too(report_of):
    warm_ns = 2.3 * CALLBACK_NS
    usual_ns = removed_ns(launches(), report_of)
    warm, cold = (launches(handover_ns=round(ns / 0.8)) for ns in (warm_ns, warm_ns + 100))
    assert removed_ns(warm, report_of) == pytest.approx(usual_ns, rel=0.01)
    assert removed_ns(cold, report_of) - usual_ns == pytest.approx(LAUNCHES * 2 * 1100, rel=0.02)


def test_a_few_cold_launches_do_not_speak_for_the_warm_ones(report_of):
    program = launches(count=4 * LAUNCHES)
    usual_ns = removed_ns(program, report_of)
    for call in [call for call in program.calls if call.get("noting_ns", ABSENT) > 0][::50]:
        call.update(noting_ns=4 * 500, handover_ns=round(4 * 2.3 * CALLBACK_NS / 0.8))
    assert removed_ns(program, report_of) == pytest.approx(usual_ns, rel=0.08)


def test_a_call_whose_thread_lost_its_core_is_no_measure(report_of):
    program = launches()
    usual_ns = removed_ns(program, report_of)
    program.calls[32]["noting_ns"] = 4 * MS
    assert removed_ns(program, report_of) == pytest.approx(usual_ns, rel=0.01)


def test_a_long_run_goes_by_its_host_samples(report_of):
    count, cupti_ns = 40_000, 6 * US

    def between(program):
        app = ("/home/user/app", ("main", "src/app.c", 1))
        program.host(HOST_NS - cupti_ns, stack=program.stack(app))
        program.host(cupti_ns, stack=program.stack(app, ("/usr/lib/libcupti.so.13",)))

    program = launches(count, between, callback_ns=130)
    slowed_ns = 0.08 * (HOST_NS - cupti_ns)
    assert removed_ns(program, report_of) == pytest.approx(count * (cupti_ns + slowed_ns), rel=0.2)


@pytest.mark.parametrize("runs_meanwhile", [False, True])
def test_a_graph_costs_by_its_nodes(runs_meanwhile, report_of):
    """CUPTI takes 3 us to prepare each node, and some drivers start the first ones meanwhile."""
    program, nodes, node_ns, turns = Program(), 100, 2 * US, 50
    for _ in range(turns):
        measured = dict(noting_ns=300, callback_count=4, callback_ns=CALLBACK_NS)
        call = program.call("cudaGraphLaunch", pb.GRAPH_LAUNCH, nodes * 3 * US, **measured)
        first_ns = (call["start_ns"] if runs_meanwhile else program.now) + 2 * US
        for node in range(nodes):
            program.queue("kernels", DEFAULT_STREAM, node_ns, operation=pb.LAUNCH, graph_id=2)
            start_ns = first_ns + node * (3 * US if runs_meanwhile else node_ns)
            program.work[-1]["start_ns"] = start_ns
        program.done.clear()
        program.done[DEFAULT_STREAM] = start_ns + node_ns
        program.synchronize()
    left_ns = program.wall_ns - removed_ns(program, report_of)
    assert left_ns == pytest.approx(turns * nodes * node_ns, rel=0.08)


@standin.needs_recorder
def test_the_recorder_measures_some_calls(machine):
    calls = machine.run("launch 10 sleep 450 launch 3200").trace.calls
    measured = [call for call in calls[-3200:] if call.noting_ns != ABSENT]
    assert 150 < len(measured) < 250
    assert {call.callback_count for call in measured if call.operation == pb.LAUNCH} == {4}
    assert all(call.callback_ns > 0 for call in measured)
    assert all(call.handover_ns > 0 for call in measured if call.operation == pb.LAUNCH)
    assert all(call.handover_ns == ABSENT for call in calls if call.noting_ns == ABSENT)


@standin.needs_recorder
def test_the_ends_of_a_range_count_as_callbacks(machine):
    turns = "launch 1 " * 200 + "push step pop 1 launch 1 " * 200
    calls = [call for call in machine.run(turns).trace.calls if call.operation == pb.LAUNCH]
    (plain,), (with_range,) = (
        {call.callback_count for call in part} - {ABSENT} for part in (calls[1:200], calls[200:])
    )
    assert with_range == plain + 2
