"""Each finding names the lines that it prices, and gets the remedy that suits the code."""

import random

import pytest

from support import analyzer
from support.simulate import MB, MS, SITE_PACKAGES, US, Program
from support.tracefile import pb

HOST, DEVICE = 1 << 32, 1 << 44
MIB = 1 << 20
SCRIPT = "/home/user/train.py"


def only_finding(report, name):
    found = [finding for finding in report["findings"] if finding["id"] == name]
    assert len(found) <= 1
    return found[0] if found else None


def lines(finding):
    return sorted(place["line"] for place in [finding, *finding["other_sites"]])


def read(program, line=11, element=0, **call):
    program.download(4, line=line, source_address=DEVICE + 4 * element, address=HOST, **call)


def turn(program, line=10, **launch):
    program.host(100 * US)
    program.launch("work", 20 * US, line=line, **launch)


def solves(lengths):
    """A loop of each length, with a read at the end of each turn."""
    program = Program()
    for length in lengths:
        program.launch("prepare", 20 * US, line=5)
        for _ in range(length):
            program.host(50 * US)
            program.launch("relax", 50 * US, line=10)
            read(program)
    return program


def test_a_test_is_made_at_an_interval_that_suits_each_loop(report_of):
    finding = only_finding(report_of(solves([90, 110, 95, 105])), "sync-in-loop")
    assert (
        finding["fix"]
        == "Read the value only every 10 iterations, so a loop that it ends may run up to 9 more"
    )


def test_the_turns_that_a_late_test_adds_are_paid_for(report_of):
    def share(lengths):
        report = report_of(solves(lengths))
        return only_finding(report, "sync-in-loop")["saving_ns"]["value"] / report["wall_ns"]

    assert share([8, 10] * 50) < 0.7 * share([900])


@pytest.mark.parametrize("lengths", [[1, 1, 1, 1, 1, 1, 1, 2], [1, 2, 3]])
def test_a_short_loop_is_not_told_to_test_less_often(report_of, lengths):
    assert not only_finding(report_of(solves(lengths * 100)), "sync-in-loop")


def test_a_value_that_never_ends_its_loop_is_a_log(report_of):
    finding = only_finding(report_of(solves([50] * 8)), "sync-in-loop")
    assert finding["fix"].startswith("Collect the values on the device")


@pytest.mark.parametrize(
    ("sizes", "values", "advised"),
    [(True, False, True), (False, True, True), (False, False, False)],
)
def test_a_value_in_the_middle_of_a_turn_is_never_read_late(report_of, sizes, values, advised):
    program, chance = Program(), random.Random(1)
    for number in range(400):
        turn(program)
        read(program, data=1 + number * values)
        turn(program, line=12, blocks=100 + sizes * chance.randrange(5))
    finding = only_finding(report_of(program), "sync-in-loop")
    assert bool(finding) == advised
    assert not finding or "for the next kernel to read there" in finding["fix"]


def test_the_size_of_new_input_is_not_taken_for_the_value(report_of):
    program = Program()
    for number in range(400):
        program.upload(64 + number, source_address=HOST + MB, address=DEVICE + MB, data=number)
        turn(program, blocks=100 + number)
        read(program)
    assert "after the loop" in only_finding(report_of(program), "sync-in-loop")["fix"]


@pytest.mark.parametrize("turns", [1, 50])
def test_a_table_is_read_in_one_copy_on_every_line(report_of, turns):
    program = Program()
    for _ in range(turns):
        turn(program)
        for line in (11, 14):
            for element in range(20):
                read(program, line, element, stream=7, memory=pb.PINNED)
                program.synchronize(7, line=line)
    report = report_of(program)
    finding = only_finding(report, "sync-in-loop")
    assert finding["fix"].startswith("Download the whole table once")
    assert lines(finding) == [11, 14]
    read_ns = sum(call["duration_ns"] for call in program.calls[-2:])
    assert finding["saving_ns"]["value"] == pytest.approx(turns * 38 * read_ns, rel=0.2)


def test_reads_that_one_batch_replaces_are_advised_once(report_of):
    program = Program()
    for _ in range(50):
        turn(program)
        for element in range(40):
            read(program, element=element)
    assert len(report_of(program)["findings"]) == 1


def test_a_wait_that_goes_with_a_read_is_named_too(report_of):
    program = Program()
    for _ in range(400):
        turn(program)
        program.synchronize(line=20)
        read(program, line=21)
    assert lines(only_finding(report_of(program), "sync-in-loop")) == [20, 21]


def test_one_line_is_one_finding_whatever_it_launches(report_of):
    program = Program()
    for name in ("scale<float>", "scale<double>"):
        for _ in range(2000):
            program.launch(name, US, line=10)
        program.synchronize()
    finding = only_finding(report_of(program), "launch-bound")
    assert (lines(finding), finding["calls"] > 3900) == ([10], True)


def training(dispatch_ns, library="torch/nn/modules/module.py", loading_ns=0):
    program = Program(command=("python", SCRIPT))

    def stack(line, file):
        return program.python_stack((SCRIPT, line, "step"), (SITE_PACKAGES + file, 1, "call"))

    for number in range(50):
        program.host(loading_ns)
        where = dict(source_address=HOST, address=DEVICE, stack=stack(9, "torch/_tensor.py"))
        program.upload(1000, memory=pb.PINNED, stream=7, data=number, **where)
        for line, file, layers in ((10, library, 25), (11, "torch/autograd/__init__.py", 15)):
            for layer in range(layers):
                program.host(dispatch_ns)
                program.launch(f"layer{layer}", 3 * US, stack=stack(line, file))
        read(program, stack=stack(12, "torch/_tensor.py"))
    return program


def test_a_scripts_graph_replaces_the_dispatch_but_not_the_loading(report_of, tmp_path):
    program = training(200 * US, loading_ns=900 * US)
    finding = only_finding(report_of(program), "launch-bound")
    assert lines(finding) == [10, 11]
    assert finding["saving_ns"]["value"] == pytest.approx(50 * 39 * 200 * US, rel=0.03)
    sketch = analyzer.data("explain", program.save(tmp_path / "script.pb"), 1)["sketch"]
    assert "with torch.cuda.graph(graph):" in sketch["after"]


def test_compiled_code_is_not_told_to_compile(report_of):
    report = report_of(training(200 * US, library="torch/_inductor/output_code.py"))
    finding = only_finding(report, "launch-bound")
    assert "reduce-overhead" in finding["fix"] and lines(finding) == [10]


def test_a_training_steps_read_is_a_log(report_of):
    program = Program(command=("python", SCRIPT))
    backward = (SITE_PACKAGES + "torch/autograd/__init__.py", 1, "backward")
    for _ in range(50):
        program.host(2 * MS)
        program.launch("grad", 2 * MS, stack=program.python_stack((SCRIPT, 10, "step"), backward))
        read(program, stack=program.python_stack((SCRIPT, 11, "step")))
    assert "loss.detach()" in only_finding(report_of(program), "sync-in-loop")["in_python"]


@pytest.mark.parametrize(
    ("file", "fix"),
    [("temporary_array.inl", "Give Thrust a caching"), ("vector_base.inl", "Allocate before")],
)
def test_only_thrusts_scratch_space_needs_an_allocator(report_of, file, fix):
    program = Program()
    inside = ("allocate", "/usr/local/cuda/include/thrust/detail/" + file, 5)
    stack = program.stack(("/home/user/app", inside, ("main", "src/app.c", 10)))
    for _ in range(100):
        block = program.allocate(MB, stack=stack)
        turn(program)
        program.free(block, stack=stack)
    assert only_finding(report_of(program), "alloc-in-loop")["fix"].startswith(fix)


@pytest.mark.parametrize("refilled", [True, False])
def test_a_pinned_buffer_shrinks_only_if_data_passes_through_it(report_of, refilled):
    program = Program()
    ring = [program.allocate(128 * MIB, pb.ALLOCATE_PINNED, 50 * MS, line=10) for _ in range(2)]
    for number in range(40):
        where = dict(source_address=ring[number % 2], address=DEVICE + number * 128 * MIB)
        data = dict(content_hash=1 + (number if refilled else number % 2))
        program.upload(128 * MIB, memory=pb.PINNED, line=11, **where, **data)
    finding = only_finding(report_of(program), "pinning-overhead")
    assert bool(finding) == refilled
    if finding:
        more_calls_ns = 40 * 31 * 3 * 3 * US
        expected_ns = 100 * MS * 31 / 32 - more_calls_ns
        assert finding["saving_ns"]["value"] == pytest.approx(expected_ns, rel=0.03)


def with_pool(used_bytes, copies=2000, flags=0):
    program = Program()
    pool = program.allocate(2000 * MB, pb.ALLOCATE_PINNED, ns=800 * MS, line=5, flags=flags)
    program.launch("first", MS, line=6)
    for turn in range(copies):
        if used_bytes:
            at = pool + turn * 10 * MB % used_bytes
            program.upload(10 * MB, memory=pb.PINNED, source_address=at, line=10, data=turn + 1)
        else:
            program.upload(1000, source_address=HOST, line=10, data=turn + 1)
        program.launch("work", 200 * US, blocks=1, threads=1, line=11)
    program.synchronize(line=12)
    return program


@pytest.mark.parametrize(("used_bytes", "words"), [(0, "none of it"), (100 * MB, "100 MB")])
def test_a_pool_that_is_mostly_idle_is_pinned_on_demand(report_of, used_bytes, words):
    finding = only_finding(report_of(with_pool(used_bytes)), "pinning-overhead")
    assert finding["evidence"] == f"2.00 GB is pinned, and copies use {words}"
    assert finding["fix"].startswith("Pin memory when it is first needed")
    idle_ns = 800 * MS * (1 - used_bytes / (2000 * MB))
    assert finding["saving_ns"]["value"] == pytest.approx(idle_ns, rel=0.01)


def test_a_pool_that_copies_or_kernels_may_use_is_left_alone(report_of):
    for program in (with_pool(1500 * MB), with_pool(0, flags=pb.MAPPED), with_pool(0, copies=0)):
        assert not only_finding(report_of(program), "pinning-overhead")


def partial_sums(size, after_read=lambda program: None, landing=lambda turn: HOST, **copy):
    program = Program()
    for turn in range(1000):
        program.launch("sweep", 40 * US, line=10)
        places = dict(source_address=DEVICE, address=landing(turn), content_hash=turn + 1)
        program.download(size, line=11, **places, **copy)
        if copy:
            program.synchronize(copy["stream"], line=11)
        program.host(20 * US)
        after_read(program)
    program.launch("finish", 40 * US, line=20)
    program.synchronize(line=21)
    return program


@pytest.mark.parametrize("copy", [{}, dict(memory=pb.PINNED, stream=7)])
@pytest.mark.parametrize("size", [1024, 16384])
def test_a_small_array_is_read_a_turn_late(report_of, size, copy):
    program = partial_sums(size, **copy)
    report = report_of(program)
    assert [finding["id"] for finding in report["findings"]] == ["sync-in-loop"]
    finding = report["findings"][0]
    assert lines(finding) == [11] and "use it one iteration later" in finding["fix"]
    left_ns = program.wall_ns - finding["saving_ns"]["value"]
    assert 1000 * 40 * US < left_ns < 1000 * 55 * US


def test_an_array_that_the_next_kernel_needs_is_reduced_on_the_device(report_of):
    def update(program):
        program.launch("update", 40 * US, line=12)

    finding = only_finding(report_of(partial_sums(4096, update)), "sync-in-loop")
    assert finding["fix"].startswith("Reduce the array in a kernel")


def test_an_array_that_is_output_or_comes_back_changed_is_no_read(report_of):
    def send_back(program):
        program.upload(4096, line=12, source_address=HOST + MB, address=DEVICE + MB)

    output = partial_sums(4096, landing=lambda turn: HOST + 4096 * turn)
    for program in (output, partial_sums(4096, send_back), partial_sums(MB)):
        assert not only_finding(report_of(program), "sync-in-loop")


@pytest.mark.parametrize("name", ["clEnqueueMapBuffer", "clEnqueueSVMMap"])
@pytest.mark.parametrize("blocks", [False, True])
def test_the_wait_for_a_mapping_stays(report_of, name, blocks):
    def mapping(name):
        program = Program()
        for _ in range(100):
            program.launch("work", MS, line=10)
            if not blocks:
                program.call(name, pb.OTHER, stream_id=7, line=11)
            program.synchronize(7, line=12)
            if blocks:
                program.calls[-1]["name_id"] = program.string(name)
            program.host(MS)
        return only_finding(report_of(program), "sync-in-loop")

    assert mapping("clFlush") and not mapping(name)


def frames(activity, size=0):
    program = Program()
    for frame in range(100):
        if size:
            program.upload(size, line=9, source_address=HOST, address=DEVICE, data=frame + 1)
        program.launch("frame", 15 * MS, blocks=1, threads=1, line=10)
        program.synchronize(line=11)
        program.host(18 * MS, program.c_stack(("main", 12)), activity=activity)
    return program


def test_a_loop_that_sleeps_may_gain_nothing(report_of):
    assert only_finding(report_of(frames(pb.RUNNING)), "sync-in-loop")
    assert report_of(frames(pb.SLEEPS))["findings"] == []
    report = report_of(frames(pb.SLEEPS, size=100 * MB))
    step = only_finding(report, "pageable-transfer")["step_saving_ns"]
    assert step["low"] <= 0 < step["value"]
    assert any("keep a pace" in caveat for caveat in report["caveats"])


def test_values_that_fill_an_array_are_a_log(report_of):
    program = Program()
    for number in range(400):
        turn(program)
        program.download(4, line=11, source_address=DEVICE, address=HOST + 4 * number)
    assert "after the loop" in only_finding(report_of(program), "sync-in-loop")["fix"]


def test_a_free_and_a_batchs_first_copy_are_named(report_of):
    program = Program()
    for _ in range(100):
        block = program.allocate(MB, line=10)
        for line in (11, 12, 12, 12, 12, 12, 12, 12, 12):
            program.upload(100, line=line, source_address=HOST * line, address=block)
        program.launch("work", 20 * US, line=13)
        program.free(block, line=14)
    report = report_of(program)
    assert lines(only_finding(report, "alloc-in-loop")) == [10, 14]
    assert lines(only_finding(report, "small-transfers")) == [11, 12]


def test_a_short_way_to_another_read_is_not_the_loop(report_of):
    program = Program()
    for _ in range(400):
        for _ in range(3):
            turn(program)
        program.launch("norm", 100 * US, line=10)
        read(program)
        program.host(100 * US)
    program.launch("total", 20 * US, line=20)
    read(program, line=21)
    assert "every 20 iterations" in only_finding(report_of(program), "sync-in-loop")["fix"]


def test_a_librarys_set_up_goes_with_its_allocation(report_of):
    program = Program()

    def library(line):
        user = ("/home/user/app", ("main", "src/app.c", line))
        return dict(stack=program.stack(user, ("/usr/lib/libcufft.so.12", (None, None, 0))))

    for _ in range(50):
        program.host(MS)
        block = program.allocate(MB, **library(10))
        program.host(2 * MS)
        program.upload(1000, **library(10))
        program.launch("transform", 20 * US, **library(11))
        program.free(block, **library(12))
    finding = only_finding(report_of(program), "alloc-in-loop")
    assert lines(finding) == [10, 12] and "plan" in finding["fix"]
    assert finding["saving_ns"]["value"] == pytest.approx(49 * 2.2 * MS, rel=0.05)


@pytest.mark.parametrize("result_bytes", [16 * 1024, 16 * MB])
def test_a_memset_starts_a_loop_afresh_and_its_result_is_not_the_test(report_of, result_bytes):
    program = Program()
    for turns in (90, 110, 80, 120) * 3:
        program.call("cudaMemsetAsync", pb.MEMSET, line=9, flags=pb.ASYNC, bytes=MB)
        program.queue("other", 7, 2 * US, operation=pb.MEMSET, bytes=MB)
        for _ in range(turns):
            program.launch("sweep", 10 * US, line=10)
            program.download(4, line=11, source_address=1 << 44, address=1 << 32)
        program.download(result_bytes, line=12, source_address=2 << 44, address=2 << 32)
    (finding,) = [each for each in report_of(program)["findings"] if each["id"] == "sync-in-loop"]
    assert finding["line"] == 11 and "only every 10 iterations" in finding["fix"]


@pytest.mark.parametrize(
    ("memset_line", "feeds", "words"),
    [
        (lambda turn: turn % 25 == 24 and 9, False, "only every 5 iterations"),
        (lambda turn: 8 + turn % 2, False, "only every 30 iterations"),
        (lambda turn: turn % 25 == 24 and 9, True, "Keep the value on the device"),
    ],
)
def test_a_memset_says_nothing_of_what_a_read_is_for(report_of, memset_line, feeds, words):
    program = Program()
    for turn in range(900):
        program.launch("reduce", 10 * US, line=10)
        program.download(4, line=11, source_address=DEVICE, address=HOST, content_hash=turn + 1)
        if memset_line(turn):
            program.call("cudaMemsetAsync", pb.MEMSET, line=memset_line(turn), flags=pb.ASYNC)
            program.queue("other", 7, 2 * US, operation=pb.MEMSET, bytes=MB)
        if feeds:
            program.launch("scale", 10 * US, line=12)
    program.launch("finish", 10 * US, line=20)
    program.synchronize(line=21)
    assert words in report_of(program)["findings"][0]["fix"]
