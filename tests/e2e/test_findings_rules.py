"""When each finding is given and what it saves, on made-up traces whose answers are known."""

import re

import pytest

from support import analyzer
from support.simulate import DEFAULT_STREAM, GB, KB, MB, MS, SECOND, US, Program
from support.tracefile import packet, pb

HOST, DEVICE = 1 << 32, 1 << 44
UP, DOWN = dict(source_address=HOST, address=DEVICE), dict(source_address=DEVICE, address=HOST)
PINNED = dict(memory=pb.PINNED)
ON_DEVICE_NS = 100 * US  # to copy 100 MB there


def advice(report):
    return [(finding["id"], finding["line"]) for finding in report["findings"]]


def saving(report, index=0):
    return report["findings"][index]["saving_ns"]["value"]


def explained(program, folder):
    return analyzer.data("explain", program.save(folder / "explained.pb"), 1)


def near(ns, share=0.03):
    return pytest.approx(ns, rel=share)


def uploads(program, count=20, size=100 * MB, same=False, kernel_ns=10 * US, **options):
    for turn in range(count):
        program.upload(size, line=10, data=1 if same else turn + 1, **UP | options)
        program.launch("work", kernel_ns, line=11)
    program.synchronize(line=12)
    return program


def test_pinning_is_priced_net_of_its_cost(report_of):
    report = report_of(uploads(Program()))
    assert advice(report) == [("pageable-transfer", 10)]
    copies_ns, registering_ns = 20 * (10 * MS - 100 * MB / 53), 6.2 * MS
    assert saving(report) == near(copies_ns - registering_ns, 0.01)
    assert "cudaHostRegister" in report["findings"][0]["fix"]


def test_a_buffer_that_two_sites_share_is_pinned_once(report_of):
    program = Program()
    for turn in range(2):
        program.upload(GB, line=10, data=turn + 1, **UP)
        program.download(GB, line=11, data=turn + 9, **DOWN)
    report = report_of(program)
    assert advice(report) == [("pageable-transfer", 10)]
    assert saving(report) == near(4 * (100 * MS - GB / 53) - 60 * MS)
    assert report["findings"][0]["evidence"].startswith("Pageable transfers")


@pytest.mark.parametrize(("module", "waits"), [("libcudnn_graph.so.9", True), ("app", False)])
def test_a_librarys_own_mapped_memory_excuses_no_wait(report_of, module, waits):
    program = Program()
    stack = program.stack(("/home/user/app", ("main", "src/app.c", 1)), (f"/opt/{module}",))
    program.call("cudaHostGetDevicePointer", pb.MAP, stack=stack)
    for _ in range(2000):
        program.launch("work", 10 * US, line=10)
        program.synchronize(line=11)
        program.host(5 * US)
    assert (("sync-in-loop", 11) in advice(report_of(program))) == waits


def test_pinning_that_cannot_pay_is_not_advised(report_of):
    program = Program()
    for turn in range(200):
        program.upload(MB, line=10, source_address=HOST + 2 * MB * turn, address=DEVICE)
    assert advice(report_of(program)) == []


def test_a_fix_that_a_better_one_makes_pointless_is_left_out(report_of):
    report = report_of(uploads(Program(), count=100, same=True))
    assert advice(report) == [("repeated-upload", 10)]
    assert saving(report) == near(99 * 10 * MS)
    assert report["combined_saving_ns"] == report["findings"][0]["saving_ns"]


def test_fixes_together_save_no_more_than_the_path_that_is_left(report_of):
    """Two repeated uploads hold up a stream for 400 ms, while another computes for 300."""
    program = Program()
    program.launch("long", 300 * MS, stream=1, line=9)
    for _ in range(100):
        for line in (10, 11):
            places = dict(source_address=HOST * line, address=DEVICE * line)
            program.upload(100 * MB, stream=2, line=line, data=line, **places, **PINNED)
    program.synchronize()
    report = report_of(program)
    assert len(report["findings"]) == 1
    assert report["combined_saving_ns"]["value"] == near(100 * MS)
    assert report["free_transfers_saving_ns"] == near(100 * MS)


def test_a_copy_hidden_behind_a_kernel_saves_nothing(report_of):
    program = Program()
    for _ in range(50):
        program.launch("work", 5 * MS, stream=1)
        program.upload(100 * MB, stream=2, data=1, **UP, **PINNED)
        program.synchronize()
    report = report_of(program)
    assert report["findings"] == report["minor_findings"] == []
    assert report["free_transfers_saving_ns"] < MS


def test_hashing_is_not_a_saving(report_of):
    program = Program()
    for _ in range(101):
        program.upload(100 * MB, recorder_ns=5 * MS, data=1, **UP, **PINNED)
        program.block_until(program.now + 5 * MS)
    assert saving(report_of(program)) == near(100 * (2 * MS - ON_DEVICE_NS))


def test_pinning_after_touching_is_priced_from_a_guess_and_says_so(report_of):
    program = Program()
    for _ in range(4):
        program.download(400 * MB, rate=2, line=10, page_faults=100000, **DOWN)
    pinning = report_of(program)["findings"][1]
    assert pinning["evidence"].startswith("Once touched, pageable downloads may move")
    at_twice_the_nominal_rate_ns = 4 * (24 * MS - 400 * MB / 53) - 24 * MS
    assert pinning["saving_ns"]["low"] < at_twice_the_nominal_rate_ns


def test_one_download_into_fresh_pages_is_a_first_touch(report_of):
    program = Program()
    program.download(GB, rate=1, line=10, page_faults=GB // 4096, **DOWN)
    report = report_of(program)
    assert advice(report)[0] == ("first-touch", 10)
    warm_ns, touching_ns = 120 * MS, 400 * MS
    assert saving(report) == near(SECOND - warm_ns - touching_ns)


def test_overlap_gives_chunks_and_follows_pinning(report_of):
    report = report_of(uploads(Program(), kernel_ns=4 * MS))
    assert advice(report) == [("pageable-transfer", 10), ("missed-overlap", 10)]
    overlap = report["findings"][1]
    assert (overlap["after"], overlap["chunks"]) == ([1], 16)
    assert saving(report, 1) == near(20 * 1.89 * MS * 15 / 16, 0.1)
    assert report["combined_saving_ns"]["value"] == near(saving(report) + saving(report, 1), 0.001)


def test_overlap_is_judged_by_the_copies_once_they_are_pinned(report_of):
    program = uploads(Program(), size=200 * MB, kernel_ns=1.5 * MS)
    assert advice(report_of(program)) == [("pageable-transfer", 10), ("missed-overlap", 10)]


@pytest.mark.parametrize(("blocks", "chunks"), [(1, []), (199, []), (400, [4]), (8000, [64])])
def test_every_chunk_has_a_block_for_each_multiprocessor(report_of, blocks, chunks):
    findings = report_of(pipeline(10, 1, blocks=blocks))["findings"]
    assert [each["chunks"] for each in findings if each["id"] == "missed-overlap"] == chunks


def pipeline(rounds, kernels, uploads=True, blocks=8000):
    program = Program()
    for turn in range(rounds):
        if uploads:
            program.upload(GB, line=10, data=turn + 1, **UP, **PINNED)
        for _ in range(kernels):
            program.launch("layer", 20 * MS // kernels, blocks, line=11)
        program.download(GB, line=12, data=turn + 1000, **DOWN, **PINNED)
    return program


def test_a_round_that_is_open_at_the_end_of_a_selection_counts(tmp_path):
    path = pipeline(10, 1).save(tmp_path / "trace.pb")
    assert advice(analyzer.data(path, "--from", "1ms")) == [("missed-overlap", 10)]


@pytest.mark.parametrize(("kernels", "chunks"), [(1, 64), (15, 16), (100, 8)])
def test_consecutive_kernels_are_one_stage_of_an_overlap(report_of, kernels, chunks):
    report = report_of(pipeline(10, kernels))
    assert advice(report) == [("missed-overlap", 10)]
    assert report["findings"][0]["chunks"] == chunks
    assert saving(report) == near(10 * 40 * MS * (1 - 1 / chunks), 0.1)


@pytest.mark.parametrize(("rounds", "uploads"), [(1, True), (10, False)])
def test_many_kernels_that_iterate_on_the_same_data_are_not_split(report_of, rounds, uploads):
    assert advice(report_of(pipeline(rounds, 5, uploads))) != []
    assert advice(report_of(pipeline(rounds, 100, uploads))) == []


@pytest.mark.parametrize(("downloads", "expected"), [(False, 1), (True, 0)])
def test_a_wait_for_a_download_is_needed(report_of, downloads, expected):
    program = Program()
    for _ in range(100):
        program.host(MS)
        program.launch("work", MS, stream=1)
        if downloads:
            program.download(500 * KB, stream=1, **DOWN, **PINNED)
        program.synchronize(1, line=10)
    report = report_of(program)
    assert advice(report) == [("sync-in-loop", 10)] * expected
    assert report["combined_saving_ns"]["value"] == near(expected * 99 * MS)


def test_a_wait_and_its_read_back_are_one_finding(report_of):
    program = Program()
    for _ in range(400):
        program.host(100 * US)
        program.launch("work", 100 * US)
        program.synchronize(line=10)
        program.download(4, line=11, **DOWN)
    (finding,) = report_of(program)["findings"]
    assert (finding["id"], finding["calls"]) == ("sync-in-loop", 800)
    assert "every 20 iterations" in finding["fix"]


def test_small_copies_from_several_lines_are_one_finding(report_of):
    program = Program()
    for _ in range(100):
        for line in range(10, 20):
            program.upload(64, line=line, source_address=HOST * line, address=DEVICE)
        program.launch("work", 5 * US)
    (finding,) = report_of(program)["findings"]
    assert finding["id"] == "small-transfers"
    assert finding["fix"].startswith("Pack 10 at a time")


def test_small_copies_to_different_gpus_are_not_merged(tmp_path):
    program = Program()
    for turn in range(4000):
        program.upload(64, line=10, stream=20 + turn % 2, **UP)
        program.work[-1]["device_id"] = turn % 2
    packets = program.packets()
    packets.insert(2, packet(device=pb.Device(id=1, name=b"Another GPU")))
    (tmp_path / "trace.pb").write_bytes(b"".join(packets))
    assert advice(analyzer.data(tmp_path / "trace.pb")) == []


def test_pinning_for_one_small_copy_is_overhead(report_of):
    program = Program()
    program.call("cudaHostRegister", pb.PIN, 60 * MS, line=10, address=HOST, bytes=GB)
    program.upload(10 * MB, **UP, **PINNED)
    program.free(HOST, pb.UNPIN, 20 * MS)
    report = report_of(program)
    assert advice(report) == [("pinning-overhead", 10)]
    assert saving(report) == near(80 * MS - 0.8 * MS)


def test_pinned_memory_that_serves_no_copy_may_serve_a_kernel(report_of):
    program = Program()
    program.call("cudaHostRegister", pb.PIN, 60 * MS, address=HOST, bytes=GB)
    program.launch("reads_host", 20 * MS)
    program.free(HOST, pb.UNPIN, 20 * MS)
    assert advice(report_of(program)) == []


@pytest.mark.parametrize(("kernel_ns", "expected"), [(US, 1), (10 * US, 0)])
def test_launches_are_a_fault_only_if_they_starve_the_device(report_of, kernel_ns, expected):
    program = Program()
    for _ in range(1000):
        program.launch("work", kernel_ns, line=10)
    program.synchronize()
    assert advice(report_of(program)) == [("launch-bound", 10)] * expected


def test_a_graph_spares_nothing_between_a_copy_and_the_kernel_that_waits_for_it(report_of):
    """The device is never short of work. All that a graph can save is the second kernel's pause of
    1 us, and less than its own 1 us."""
    program = Program()
    for turn in range(1000):
        program.upload(MB, stream=1, line=9, data=turn, **PINNED)
        program.launch("first", US, stream=1, line=10)
        program.launch("second", US, stream=1, line=11)
    program.synchronize()
    (finding,) = (each for each in report_of(program)["findings"] if each["id"] == "launch-bound")
    assert 1000 * US < finding["saving_ns"]["value"] < 2000 * US


def launching_for_each_item(host_ns=0, between=lambda program: None):
    program = Program()
    for _ in range(2000):
        program.host(host_ns)
        program.launch("item", 3 * US, blocks=4, line=10)
        between(program)
    program.synchronize()
    return program


def test_one_grid_leaves_the_hosts_own_work_for_each_item(report_of):
    report = report_of(launching_for_each_item(host_ns=90 * US))
    assert report["findings"][0]["fix"] == "Launch one grid for all the items"
    assert 2000 * 3 * US < saving(report) < 2000 * 10 * US


@pytest.mark.parametrize(("blocks", "expected"), [(1, 1), (1000, 0)])
def test_items_gain_from_one_grid_even_if_the_host_keeps_up(report_of, blocks, expected):
    program = Program()
    for turn in range(2000):
        if turn % 400 == 0:
            program.launch("whole", 100 * US, line=9)
        program.launch("item", 15 * US, blocks=blocks, line=10)
    program.synchronize()
    report = report_of(program)
    assert advice(report) == [("launch-bound", 10)] * expected
    assert report["combined_saving_ns"]["value"] == near(expected * 2000 * 16 * US)


def test_launches_with_other_work_between_are_not_items(report_of):
    def clear(program):
        program.call("cudaMemsetAsync", pb.MEMSET, line=11, flags=pb.ASYNC, bytes=4)
        program.queue("kernels", DEFAULT_STREAM, US, operation=pb.MEMSET, bytes=4)

    (finding,) = report_of(launching_for_each_item(between=clear))["findings"]
    assert finding["fix"].endswith("launch them as a CUDA graph")


def test_a_narrow_link(report_of):
    program = Program(link_generation_loaded=5, link_width_loaded=4)
    report = report_of(uploads(program, rate=13.2, **PINNED))
    assert advice(report) == [("slow-link", 10)]
    assert report["findings"][0]["evidence"] == "The link ran at PCIe 5 x4, not 5 x16"
    assert saving(report) == near(20 * 100 * MB / 13.2 * 3 / 4)


@pytest.mark.parametrize(("node", "rate", "expected"), [(1, 30, 1), (0, 30, 0), (1, 53, 0)])
def test_a_far_numa_node_matters_if_copies_are_slow(report_of, node, rate, expected):
    program = Program(numa_node=0, process_numa_node=node)
    report = report_of(uploads(program, rate=rate, **PINNED))
    assert advice(report) == [("slow-link", 10)] * expected
    assert all("--cpunodebind=0 --membind=0" in each["fix"] for each in report["findings"])


def test_a_slow_link_is_no_finding_without_copies_to_slow(report_of):
    program = Program(link_generation_loaded=3, link_width_loaded=16)
    program.upload(KB, **UP, **PINNED)
    program.launch("work", SECOND)
    program.synchronize()
    assert advice(report_of(program)) == []


def test_a_small_fault_is_kept_for_larger_sizes(report_of):
    program = Program()
    program.start_up(10 * SECOND)
    report = report_of(uploads(program))
    assert advice(report) == []
    assert [finding["id"] for finding in report["minor_findings"]] == ["pageable-transfer"]


@pytest.mark.parametrize("copies", [0, 1])
def test_managed_memory_is_never_taken_to_be_free(tmp_path, copies):
    program = Program()
    program.allocate(GB, pb.ALLOCATE_MANAGED)
    for _ in range(copies):
        program.upload(KB)
    for _ in range(100):
        program.host(MS)
        program.launch("work", MS)
        program.synchronize()
    path = program.save(tmp_path / "trace.pb")
    assert analyzer.data(path)["findings"] == []
    screen = analyzer.prose(path)
    assert ("Faster explicit transfers" in screen) == bool(
        copies
    ) and "Faster transfers" not in screen
    assert "Findings leave out managed memory" in screen


def test_lost_records_widen_the_range(tmp_path):
    packets = uploads(Program()).packets()
    whole, lossy, cut = (tmp_path / f"{name}.pb" for name in ("whole", "lossy", "cut"))
    whole.write_bytes(b"".join(packets))
    lossy.write_bytes(b"".join([*packets[:-1], packet(losses=pb.Losses(calls=5)), packets[-1]]))
    cut.write_bytes(b"".join(packets[:-1]))
    sure, unsure = (analyzer.data(path)["findings"][0]["saving_ns"] for path in (whole, lossy))
    assert unsure["low"] < sure["low"] < sure["value"] == unsure["value"]
    assert analyzer.data(whole)["caveats"] == []
    assert "Records are missing" in analyzer.prose(lossy)
    assert "only the part of the run that was recorded" in analyzer.prose("explain", cut, 1)


def test_the_screen_shows_three_findings_and_counts_the_rest(tmp_path):
    program = Program()
    for _ in range(20):
        for line in range(10, 15):
            places = dict(source_address=HOST * line, address=DEVICE * line)
            program.upload(line * 10 * MB, line=line, data=line, **places, **PINNED)
    lines = analyzer.on_a_terminal(program.save(tmp_path / "trace.pb")).splitlines()
    assert [line.split()[-2] for line in lines if re.match(r"Fix \d", line)] == [
        "app.c:14",
        "app.c:13",
        "app.c:12",
    ]
    assert any("2 more" in line for line in lines)
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
