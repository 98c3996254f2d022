"""A Python line's advice allows for what its framework does around the calls."""

import json

import pytest

from support import analyzer
from support.jobs import case
from support.simulate import KB, MB, MS, SITE_PACKAGES, US, Program
from support.tracefile import pb

SCRIPT = "/home/user/train.py"
HOST, DEVICE = 1 << 32, 1 << 44
XLA = [(SITE_PACKAGES + "jax_plugins/xla_cuda13/xla_cuda_plugin.so", None)]
TURNS = 100


def script():
    return Program(command=("python", SCRIPT))


def at(program, line, *files, native=()):
    frames = [(SCRIPT, line, "main"), *((SITE_PACKAGES + file, 1, "call") for file in files)]
    return dict(stack=program.python_stack(*frames, native=native))


def advice(report):
    return {(f["id"], f["line"]): f for f in report["findings"]}


def saved(finding):
    return finding["saving_ns"]["value"]


def jax_loop(staging_ns=0, reads=False, kernel_ns=500 * US, read_bytes=4, making_ns=None):
    """XLA's threads make the transfers, and no call waits for anything."""
    program = script()
    for number in range(TURNS):
        if making_ns is not None:
            program.thread = 1
            program.host(making_ns, **at(program, 9))
            waiting = dict(activity=pb.WAITS_FOR_LOCK, until=program.now + staging_ns + MS)
            program.beside(1, staging_ns + MS, **at(program, 10), **waiting)
        if staging_ns:
            program.thread = 2
            program.host(staging_ns)
            ends = dict(source_address=HOST, address=DEVICE, data=number)
            stack = program.python_stack(native=XLA)
            program.upload(4 * MB, memory=pb.PINNED, stream=3, stack=stack, **ends)
        program.thread = 1
        program.host(200 * US)
        program.launch("fusion", kernel_ns, stream=2, **at(program, 10, native=XLA))
        if reads:
            program.thread = 2
            program.host(kernel_ns + 100 * US)
            ends = dict(source_address=DEVICE, address=HOST + 8 * MB)
            where = at(program, 11, "jax/_src/array.py", native=XLA)
            program.download(read_bytes, memory=pb.PINNED, stream=4, **ends, **where)
            program.host(150 * US)
    program.host(50 * MS)
    return program


def test_a_read_in_jax_costs_the_wait_that_no_call_shows(report_of):
    finding = advice(report_of(jax_loop(reads=True, kernel_ns=150 * US)))["sync-in-loop", 11]
    assert saved(finding) == pytest.approx(TURNS * 400 * US, rel=0.15)
    assert "jax.Array" in finding["in_python"] and "keep the" not in finding["fix"]


def test_without_its_reads_a_jax_loop_is_no_faster_than_its_kernels(report_of):
    finding = advice(report_of(jax_loop(reads=True, kernel_ns=2 * MS)))["sync-in-loop", 11]
    assert TURNS * 200 * US < saved(finding) < TURNS * 500 * US


def test_a_numpy_argument_is_named_at_the_call_that_gets_it(report_of):
    finding = report_of(jax_loop(staging_ns=2 * MS, kernel_ns=100 * US))["findings"][0]
    assert (finding["id"], finding["line"]) == ("pageable-transfer", 10)
    assert "threads" in finding["fix"] and "before the loop" in finding["in_python"]
    assert saved(finding) > TURNS * MS


@pytest.mark.parametrize(
    ("making_ns", "is_found"), [(0, True), (1200 * US, False), (2 * MS, False), (None, False)]
)
def test_a_batch_that_may_be_made_from_results_cannot_go_up_early(report_of, making_ns, is_found):
    program = jax_loop(2 * MS, True, 100 * US, read_bytes=4 * KB, making_ns=making_ns)
    assert (("pageable-transfer", 10) in advice(report_of(program))) == is_found


def test_an_upload_as_small_as_the_result_may_be_that_result(report_of):
    program = jax_loop(2 * MS, True, 100 * US, read_bytes=4 * MB, making_ns=0)
    assert ("pageable-transfer", 10) not in advice(report_of(program))


def test_the_case_of_jax():
    found = advice(analyzer.data(case("jax.pb")))
    assert set(found) == {("sync-in-loop", 28), ("pageable-transfer", 27)}
    assert 2000 * MS < sum(map(saved, found.values())) < 3250 * MS  # with all data on the device


@pytest.mark.parametrize(
    ("files", "native", "words"),
    [
        (["jax/_src/numpy/ufunc_api.py"], XLA, "jax.jit(plain_step)"),
        ([], XLA, "jax.lax.scan"),
        (["cupy/_core/core.py"], (), "stream.begin_capture()"),
        (["numba_cuda/numba/cuda/dispatcher.py"], (), "cuStreamBeginCapture"),
        (["transformers/generation/utils.py", "torch/nn/modules/module.py"], (), "static"),
        (["lightning/pytorch/trainer/trainer.py", "torch/nn/modules/module.py"], (), "compile"),
    ],
)
def test_each_framework_has_its_way_to_fewer_launches(tmp_path, files, native, words):
    program = script()
    for _ in range(TURNS):
        for name in "abcd":
            program.host(40 * US)
            program.launch(name, 2 * US, **at(program, 10, *files, native=native))
            program.record_event(1, 7, **at(program, 10, *files, native=native))
    finding = analyzer.data("explain", program.save(tmp_path / "trace.pb"), 1)
    assert finding["id"] == "launch-bound" and words in finding["sketch"]["after"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("gen", "static cache"), ("lm-compile", "reduce-overhead"), ("lm-ro", "the whole step")],
)
def test_one_loop_is_one_finding(name, words):
    findings = analyzer.data(case(f"{name}.pb"))["findings"]
    (finding,) = (finding for finding in findings if finding["id"] == "launch-bound")
    assert words in finding["fix"]


def blocking_upload(program, size, line, **ends):
    where = at(program, line, "torch/_tensor.py")
    program.upload(size, stream=7, **ends, **where)
    program.synchronize(stream=7, **where)


@pytest.mark.parametrize(("size", "expected"), [(4, True), (100 * KB, False)])
def test_only_a_small_upload_can_do_without_its_wait(report_of, size, expected):
    program = script()
    for number in range(TURNS):
        blocking_upload(program, size, 9, source_address=HOST, address=DEVICE, data=number)
        program.host(2 * MS)
        program.launch("work", 2 * MS, **at(program, 10, "torch/nn/modules/module.py"))
    program.synchronize()
    fixes = [finding["fix"] for finding in report_of(program)["findings"]]
    assert ("Make the upload with non_blocking=True" in fixes) == expected


def test_stacked_uploads_lose_their_dispatch_and_their_waits(report_of):
    program = script()
    for _ in range(20):
        for row in range(100):
            program.host(15 * US)
            ends = dict(source_address=HOST + row * MB, address=DEVICE + row * KB)
            blocking_upload(program, KB, 9, **ends)
        program.launch("work", 20 * US, **at(program, 10, "torch/nn/modules/module.py"))
    finding = advice(report_of(program))["small-transfers", 9]
    assert saved(finding) > 0.8 * program.wall_ns


def test_the_launches_within_one_jitted_call_are_not_the_scripts(report_of):
    program = script()
    for _ in range(20):
        program.host(2 * MS)
        for _ in range(100):
            program.host(40 * US)
            program.launch("fusion", 2 * US, **at(program, 10, native=XLA))
        program.record_event(1, 7, **at(program, 10, native=XLA))
    assert report_of(program)["findings"] == []


@pytest.mark.parametrize(("upload_bytes", "expected"), [(4 * MB, True), (3 * MB, False)])
def test_a_jax_array_that_may_pass_through_numpy_is_only_noted(report_of, upload_bytes, expected):
    program = script()
    for _ in range(TURNS):
        program.thread = 1
        program.launch("fusion", 100 * US, stream=2, **at(program, 10, native=XLA))
        program.thread = 2
        program.host(MS)
        program.download(4 * MB, memory=pb.PINNED, stream=4, **at(program, 11, native=XLA))
        program.host(2 * MS)
        stack = program.python_stack(native=XLA)
        program.upload(upload_bytes, memory=pb.PINNED, stream=3, stack=stack)
    report = report_of(program)
    assert not advice(report)  # a frame that goes out and the next that comes in look the same
    assert ("keep the data a jax.Array" in json.dumps(report)) == expected


def test_a_parked_model_loses_its_downloads_too(report_of):
    program = script()
    apply = (SITE_PACKAGES + "torch/nn/modules/module.py", 900, "Module._apply")
    for _ in range(10):
        for line, copy in ((10, program.upload), (12, program.download)):
            for _ in range(20):
                program.host(100 * US)
                copy(4 * MB, stack=program.python_stack((SCRIPT, line, "main"), apply))
            program.launch("layer", 10 * US, **at(program, 11))
    (finding,) = report_of(program)["findings"]
    assert finding["fix"] == "Leave the model on the GPU" and saved(finding) > 0.9 * program.wall_ns


@pytest.mark.parametrize(("file", "expected"), [("_creation/from_data.py", True), ("x.py", False)])
def test_only_cupys_own_pinned_blocks_stage_an_upload(report_of, file, expected):
    program = script()
    block = program.allocate(16 * MB, pb.ALLOCATE_PINNED, **at(program, 5, "cupy/" + file))
    for number in range(TURNS):
        program.host(3 * MS)
        ends = dict(source_address=block, address=DEVICE, data=number)
        program.upload(
            16 * MB, memory=pb.PINNED, stream=7, **ends, **at(program, 9, "cupy/" + file)
        )
        program.launch("work", 100 * US, **at(program, 10, "cupy/x.py"))
    assert (("pageable-transfer", 9) in advice(report_of(program))) == expected


@pytest.mark.parametrize(("blocks", "expected"), [(1, True), (500, False)])
def test_a_loop_over_elements_loses_its_kernels_too(report_of, blocks, expected):
    program = script()
    for _ in range(10):
        program.launch("layer", 100 * US, **at(program, 9, "torch/x.py"))
        for _ in range(50):
            program.host(10 * US)
            program.launch("equal", 2 * US, blocks=blocks, **at(program, 10, "torch/x.py"))
            program.download(1, source_address=DEVICE, **at(program, 10, "torch/x.py"))
    first = report_of(program)["findings"][0]
    assert first["fix"].startswith("Work on the whole array") == expected
    assert not expected or saved(first) > 0.85 * program.wall_ns


@pytest.mark.parametrize(("line", "expected"), [(8, True), (12, False)])
def test_a_download_is_put_off_only_if_no_code_follows_it(report_of, line, expected):
    program = script()
    for number in range(40):
        program.host(20 * MS, program.python_stack((SCRIPT, line, "main"), (SCRIPT, 50, "prepare")))
        blocking_upload(program, 100 * KB, 9, source_address=HOST, address=DEVICE, data=number)
        program.launch("layer", 20 * MS, **at(program, 10, "torch/x.py"))
        program.download(100 * KB, **at(program, 11, "torch/x.py"))
    assert (("host-overlap", 11) in advice(report_of(program))) == expected


def test_the_case_of_a_table_names_its_three_lines():
    first = analyzer.data(case("item_table.pb"))["findings"][0]
    assert sorted(site["line"] for site in [first, *first["other_sites"]]) == [14, 17, 19]
