"""The replay of threads that hold each other up."""

import json
import random

import pytest

from bench.savings.score_set import score_case
from support import analyzer
from support.jobs import case
from support.paths import TRACES
from support.simulate import CALL_NS, DEFAULT_STREAM, MB, MS, US, Program
from support.tracefile import pb


def check_promise(name, finding, within=0.15):
    entry = json.loads((TRACES / f"savings/development/{name}.json").read_text())
    scored = score_case(entry, analyzer.data(TRACES / f"savings/development/{name}-slow.pb"))
    assert (scored.finding, scored.rank) == (finding, 1)
    assert abs(scored.error) < within and scored.in_range


def copies_served_in_any_order(thread_count):
    """Each thread launches on a blocking stream of its own, and then queues for a plain copy."""
    program, chance = Program(), random.Random(1)
    program.start_up(US)
    threads = list(range(10, 10 + thread_count))
    for thread in threads:
        program.call("cudaStreamCreate", pb.STREAM_CREATE, stream_id=thread)
    waits_since_ns = {}
    for _ in range(60):
        for program.thread in chance.sample(threads, thread_count):
            program.done[DEFAULT_STREAM] = max(program.done.values(), default=0)
            program.download(4, line=20)
            copy = program.calls[-1]
            copy["start_ns"] = waits_since_ns.get(program.thread, copy["start_ns"])
            copy["duration_ns"] = program.now - copy["start_ns"]
            program.launch("step", 200 * US, blocks=8, stream=program.thread, line=10)
            waits_since_ns[program.thread] = program.now
    program.synchronize()
    return program


@pytest.mark.parametrize("thread_count", [2, 8, 16])
def test_the_driver_may_serve_copies_in_another_order_than_they_came(thread_count, report_of):
    program = copies_served_in_any_order(thread_count)
    assert report_of(program)["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.03)


@pytest.mark.parametrize("name", ["track_threads.pb", "track_threads-fixed.pb"])
def test_a_real_run_of_16_threads(name):
    report = analyzer.data(case(name))
    assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.03)


def test_launches_and_small_uploads_are_overtaken_too():
    """Eight threads share the default stream, and a launch may wait for a dozen later calls."""
    report = analyzer.data(TRACES / "savings/development/slate_rerank-slow.pb")
    assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.01)


def test_small_uploads_pass_the_large_ones_of_other_threads(report_of):
    program = Program()
    program.start_up(US)
    for _ in range(20):
        program.thread = 10
        program.upload(500 * MB, memory=pb.PINNED, stream=7, line=10)
        program.thread = 11
        program.done["copies", pb.UPLOAD] = 0
        program.upload(1000, stream=8, line=20)
        program.launch("work", 9 * MS, stream=8, line=21)
        program.synchronize(line=22)
    assert report_of(program)["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.01)


def test_a_call_that_later_ones_pass_is_not_slow_itself(report_of):
    """One thread's first launch gets in only when another has ended its loop of allocations."""
    program = Program()
    program.start_up(US)
    for turn in range(200):
        program.thread = 10
        address = program.allocate(MB, ns=MS, line=10)
        if turn == 0:
            starved_since_ns = program.now - MS // 2
        program.free(address, ns=MS, line=11)
    program.thread = 11
    program.launch("late", US, line=20)
    launch = program.calls[-1]
    launch.update(start_ns=starved_since_ns, duration_ns=program.now - starved_since_ns)
    program.synchronize(line=21)
    report = report_of(program)
    assert report["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.01)
    assert report["findings"][0]["saving_ns"]["value"] == pytest.approx(398 * MS, rel=0.02)


def test_a_copy_that_waits_for_its_own_stream_is_not_held_up_by_other_threads():
    """Eight threads wait in downloads, each behind an upload that the fix takes out."""
    check_promise("shard_search", "repeated-upload")


def test_small_uploads_of_several_threads_take_turns():
    check_promise("amplicon_typing", "small-transfers")


def test_a_starved_launch_does_not_wait_for_the_device():
    """It lasts for so long that the recorder works on some other thread meanwhile."""
    check_promise("battery_dispatch", "default-stream")


def test_a_full_launch_queue_holds_up_only_its_own_stream(report_of):
    program = Program()
    program.start_up(US)
    for _ in range(1000):
        program.launch("long", MS, blocks=4, stream=7, line=10)
    program.done["kernels"] = 0
    for _ in range(1000):
        program.launch("other", MS, blocks=4, stream=8, line=11)
    program.host(900 * MS)
    program.synchronize()
    assert report_of(program)["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.01)


def test_a_thread_that_is_seen_at_work_has_not_waited_for_another():
    """A third thread's last call ends while the two that the fix speeds up are computing."""
    check_promise("dig_survey", "sync-in-loop")


def test_an_allocation_may_get_the_address_of_a_free_that_began_later():
    """Six threads each allocate three blocks for each of their 60 scans."""
    (finding,) = analyzer.data(TRACES / "savings/development/jaw_density-slow.pb")["findings"]
    assert (finding["id"], finding["calls"]) == ("alloc-in-loop", 6 * 3 * 59)


def test_free_transfers_hold_up_no_other_thread():
    report = analyzer.data(TRACES / "savings/development/pitch_occupancy-slow.pb")
    assert report["findings"][0]["id"] == "pageable-transfer"
    assert report["free_transfers_saving_ns"] > report["findings"][0]["saving_ns"]["value"]


def test_an_allocation_that_blocking_copies_crowd_out_is_not_slow_itself():
    """Threads start late, since the others' copies on the default stream keep the driver."""
    check_promise("knock_on_delay", "default-stream", within=0.05)


def test_kernels_with_none_queued_behind_them_share_a_hardware_queue():
    """Twelve threads have one kernel each under way, and the device has eight queues."""
    check_promise("berth_queue", "default-stream", within=0.05)


def test_launches_at_the_end_of_a_slow_allocation_have_not_crowded_it_out(report_of):
    program = Program()
    program.start_up(US)
    program.download(4, line=5)
    start_ns = program.calls[-1]["start_ns"] + US
    program.now = start_ns + 975 * MS
    while program.now < start_ns + 999 * MS:
        program.launch("item", 2 * US, blocks=4, line=10)
    program.now, program.thread = start_ns, 11
    program.allocate(MB, ns=1000 * MS, line=30)
    program.launch("use", MS, line=31)
    program.synchronize()
    assert report_of(program)["combined_saving_ns"]["value"] < 25 * MS


def test_a_loop_that_waits_for_each_of_its_streams():
    check_promise("tower_fatigue", "sync-in-loop")


def test_a_thread_that_is_kept_out_does_not_make_the_whole_loop_warm_up(report_of):
    """One thread's first launch gets in only when three others have made all of theirs."""
    program = Program()
    program.start_up(US)
    start_ns = program.now
    for program.thread in (10, 11, 12, 13):
        program.now, program.done["kernels"] = start_ns + program.thread, 0
        if program.thread == 13:
            program.launch("item", 4 * US, blocks=1, stream=13, line=10)
            program.block_until(start_ns + 100 * MS)
            program.work[-1]["start_ns"] = program.done[13] = program.now
        for _ in range(100 if program.thread == 13 else 2000):
            program.launch("item", 4 * US, blocks=1, stream=program.thread, line=10)
            program.host(45 * US if program.thread < 13 else 0)
    program.synchronize()
    steps = report_of(program)["steps"]
    assert steps["steady_ns"] > 99 * MS > 10 * steps["warm_up_ns"]


def test_a_pipelines_first_stage_waits_for_a_last_one_that_is_always_in_a_call():
    check_promise("tablet_relight", "pageable-transfer", within=0.2)


def test_threads_that_one_kernel_lets_go_have_not_waited_for_each_other():
    """The main thread has also filled each one's stream before it began."""
    check_promise("kiln_firing", "sync-in-loop")


def test_a_thread_that_starts_sooner_gains_nothing_on_a_full_link():
    """Its 4 kB of pinned memory take long to get, since the others' downloads keep it out."""
    report = analyzer.data(TRACES / "savings/development/sanctions_screen-slow.pb")
    assert report["replay"]["holds"]
    assert "pinning-overhead" not in [each["id"] for each in report["findings"]]


def test_threads_of_many_tiny_copies_take_turns_however_far_they_drift():
    check_promise("portrait_reframe", "small-transfers", within=0.25)


def test_a_thread_that_waits_for_a_busy_decoder_gains_nothing_from_anothers_fix(report_of):
    program = Program()
    program.start_up(US)
    start_ns = program.now
    for turn in range(100):
        program.upload(100 * MB, stream=1, line=10, data=turn)
    ns, program.thread, program.now = (program.now - start_ns) // 50, 2, start_ns
    for _ in range(50):
        program.host(ns, program.c_stack(("consume", 19)), activity=pb.WAITS_FOR_LOCK)
        program.beside(3, ns, program.c_stack(("decode", 40)))
        program.launch("work", 100 * US, stream=2, line=20)
    program.synchronize(stream=2, line=21)
    program.calls.sort(key=lambda call: call["start_ns"])
    program.work.sort(key=lambda work: work["start_ns"])
    assert "pageable-transfer" not in [each["id"] for each in report_of(program)["findings"]]


@pytest.mark.parametrize("later_launches", [0, 5000])
def test_a_code_load_that_other_threads_keep_waiting_is_no_start_up(report_of, later_launches):
    """Thread 2's first launch ends once thread 1 has finished, or else is slow by itself."""
    launches, program = 20_000, Program()
    program.start_up(US)
    start_ns, program.thread = program.now, 2
    program.launch("tiny", US, blocks=1, stream=2, line=10)
    loading, program.thread = program.calls[-1], 1
    for _ in range(launches):
        program.launch("tiny", US, blocks=1, stream=1, line=10)
    program.host(100 * US)
    loading["duration_ns"] = program.now - start_ns
    program.work[0]["start_ns"] = program.done[2] = program.now + US
    load = dict(start_ns=start_ns + US, duration_ns=loading["duration_ns"] - 2 * US, thread_id=2)
    program.phases.append(dict(kind=pb.MODULE_LOAD, **load))
    program.thread = 2
    program.synchronize(stream=2)
    program.thread = 1
    for _ in range(later_launches):
        program.launch("tiny", US, blocks=1, stream=1, line=10)
    report = report_of(program)
    assert report["replay"]["wall_ns"] == pytest.approx(program.wall_ns, rel=0.01)
    (finding,) = report["findings"]
    assert finding["id"] == "launch-bound"
    sped_up = later_launches or launches
    assert sped_up * 3.5 * US < finding["saving_ns"]["value"] < sped_up * CALL_NS
