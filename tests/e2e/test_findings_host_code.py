"""Set-up, locks, NumPy, polling and compiling in a loop: on recordings, and on made-up traces."""

import pytest

from bench.savings import score_set
from e2e.test_findings_rules import DOWN, PINNED, UP, advice, near, saving
from e2e.test_findings_scripts import SCRIPT, XLA, at, script
from support import analyzer
from support.paths import TRACES
from support.simulate import MB, MS, SITE_PACKAGES, US, Program
from support.tracefile import pb

RECORDED = TRACES / "savings/development"
NUMPY = SITE_PACKAGES + "numpy/_core/_multiarray_umath.so"
RANDOM = SITE_PACKAGES + "numpy/random/_generator.so"
TURNS = 40


def test_recorded_programs_get_the_fix_that_was_measured():
    cases, missing = score_set.evaluate([RECORDED], lambda trace, _: analyzer.data(trace))
    assert not missing
    expected = {
        "ct_recon": ("alloc-in-loop", 1),
        "slate_rerank": ("default-stream", 1),
        "arena_bots": ("host-overlap", 1),
        "gravity_anomaly": ("host-arrays", 1),
        "asian_quotes": ("repeated-upload", 1),
    }
    cases = [case for case in cases if case.name in expected]
    assert {case.name: (case.finding, case.rank) for case in cases} == expected
    assert all(abs(case.error) < 0.1 and case.in_range for case in cases)


def test_code_that_is_loaded_in_each_step_is_not_said_to_be_loaded_once():
    assert "happens only once: GPU start-up 261 ms" in analyzer.text(RECORDED / "ct_recon-slow.pb")


@pytest.mark.parametrize("destroys", [True, False])
def test_a_stream_is_kept_only_if_it_was_destroyed(report_of, destroys):
    program = Program()
    for stream in range(10, 10 + TURNS):
        program.call("cudaStreamCreate", pb.STREAM_CREATE, MS, line=10, stream_id=stream)
        program.launch("work", MS, stream=stream, line=11)
        program.download(MB, stream=stream, line=12, **PINNED, **DOWN)
        program.synchronize(stream=stream, line=13)
        if destroys:
            program.call("cudaStreamDestroy", pb.STREAM_DESTROY, MS, line=14)
    report = report_of(program)
    assert advice(report) == [("alloc-in-loop", 10)] * destroys
    assert not destroys or saving(report) == near(2 * (TURNS - 1) * MS)


def in_cublas(program, line):
    user = ("/home/user/app", ("main", "src/app.c", line))
    return dict(stack=program.stack(user, ("/usr/lib/libcublas.so.13", (None, None, 0))))


@pytest.mark.parametrize("destroys", [True, False])
def test_handles_that_are_all_kept_are_not_made_again(report_of, destroys):
    """cublasCreate() begins with cudaFree(0)."""
    program = Program()
    for _ in range(TURNS):
        program.free(0, **in_cublas(program, 10))
        blocks = [program.allocate(MB, ns=MS, **in_cublas(program, 10)) for _ in range(2)]
        program.launch("work", 10 * US, line=11)
        for block in blocks * destroys:
            program.free(block, **in_cublas(program, 12))
        program.launch("more", 10 * US, line=13)
    assert advice(report_of(program)) == [("alloc-in-loop", 10)] * destroys


def test_phases_with_streams_of_their_own_are_no_loop(report_of):
    program = Program()
    for line in (10, 20, 30):
        streams = range(line, line + 8)
        for stream in streams:
            program.call("cudaStreamCreate", pb.STREAM_CREATE, MS, line=line, stream_id=stream)
        for stream in streams:
            program.launch("work", MS, stream=stream, line=line + 1)
        program.synchronize(line=line + 2)
        for _ in streams:
            program.call("cudaStreamDestroy", pb.STREAM_DESTROY, MS, line=line + 3)
    assert advice(report_of(program)) == []


def test_a_librarys_copy_is_no_set_up(report_of):
    program = Program()
    for turn in range(TURNS):
        program.upload(50 * MB, **in_cublas(program, 10), data=turn + 1, **UP)
        program.launch("work", 10 * US, line=11)
    assert advice(report_of(program)) == [("pageable-transfer", 10)]


@pytest.mark.parametrize(
    ("waiter", "cores", "threads"),
    [("serve", 16, 4), ("serve", 2, 2), ("serve", 1, 0), ("main", 16, 0)],
)
def test_code_under_a_lock_runs_side_by_side_without_it(report_of, waiter, cores, threads):
    program = Program()
    program.header.cores = cores
    for turn in range(TURNS):
        program.thread = 10 + turn // 10
        program.launch("work", 10 * US, stack=program.c_stack(("serve", 11)))
        program.download(MB, stack=program.c_stack(("serve", 12)), **PINNED, **DOWN)
        program.host(20 * MS, program.c_stack(("serve", 13), ("search", 50)))
        for other in {10, 11, 12, 13} - {program.thread}:
            waiting = dict(activity=pb.WAITS_FOR_LOCK, awaited=program.thread)
            program.beside(other, 20 * MS, program.c_stack((waiter, 10)), **waiting)
    report = report_of(program)
    assert advice(report) == [("host-overlap", 10)] * bool(threads)
    assert not threads or saving(report) == near((TURNS - 1) * 20 * MS * (1 - 1 / threads), 0.05)


def test_a_lock_around_host_code_alone_stays(report_of):
    """Each thread adds its result to a shared table, and calls the GPU once it has let go."""
    program = Program()
    for turn in range(TURNS):
        program.thread = 10 + turn % 4
        program.host(20 * MS, program.c_stack(("serve", 13), ("add_to_table", 50)))
        for other in {10, 11, 12, 13} - {program.thread}:
            waiting = dict(activity=pb.WAITS_FOR_LOCK, awaited=program.thread)
            program.beside(other, 20 * MS, program.c_stack(("serve", 12)), **waiting)
        program.launch("work", 10 * US, stack=program.c_stack(("serve", 10)))
        program.download(MB, stack=program.c_stack(("serve", 11)), **PINNED, **DOWN)
    assert advice(report_of(program)) == []


def prepared_by(module, size=4 * MB, batches=TURNS, table=0):
    program = script()
    for turn in range(TURNS):
        program.host(20 * MS, **at(program, 10, native=[(module, "loop")]))
        compared = dict(changed_bytes=0) if turn >= batches else {}
        program.upload(size, **at(program, 11), data=1 + turn % batches, **compared, **PINNED, **UP)
        if table:
            program.upload(table, **at(program, 13), data=99, changed_bytes=0, **PINNED, **UP)
        program.launch("work", 10 * US, **at(program, 12))
    return program


@pytest.mark.parametrize(("module", "change"), [(NUMPY, "last digits"), (RANDOM, "random numbers")])
def test_numpys_work_moves_to_the_gpu_as_a_trade(tmp_path, module, change):
    path = prepared_by(module).save(tmp_path / "trace.pb")
    report = analyzer.data(path)
    assert advice(report) == [("host-arrays", 10)] and change in report["findings"][0]["fix"]
    assert saving(report) == near(TURNS * 19.3 * MS)
    assert analyzer.run("check", "--max", "findings=0", path).returncode == 0


def test_an_array_that_comes_out_the_same_is_made_once(report_of):
    report = report_of(prepared_by(RANDOM, batches=1))
    assert advice(report) == [("repeated-upload", 10)]
    assert saving(report) == near((TURNS - 1) * 20.08 * MS)


@pytest.mark.parametrize("options", [dict(batches=TURNS - 1), dict(batches=4), dict(table=8 * MB)])
def test_batches_that_differ_are_not_made_once(report_of, options):
    found = advice(report_of(prepared_by(NUMPY, **options)))
    assert found[0] == ("host-arrays", 10) and ("repeated-upload", 10) not in found


@pytest.mark.parametrize(
    "options",
    [
        dict(module=SITE_PACKAGES + "lxml/etree.so"),
        dict(module=SITE_PACKAGES + "scipy/io/matlab/_mio5_utils.so"),
        dict(module=NUMPY, size=100_000),
    ],
)
def test_other_code_and_work_on_small_pieces_stay_on_the_host(report_of, options):
    assert advice(report_of(prepared_by(**options))) == []


@pytest.mark.parametrize("work_ns", [0, 3 * MS, 10 * MS])
def test_polling_is_replayed_with_its_delay_which_goes_if_it_is_sleep(report_of, work_ns):
    program = Program()
    for _ in range(TURNS):
        program.launch("work", 12 * MS, stream=7, line=10)
        while program.now < program.done[7]:
            program.call("cudaStreamQuery", pb.QUERY, line=11, stream_id=7, flags=pb.FAILED)
            program.host(10 * MS - work_ns, program.c_stack(("main", 12)), activity=pb.SLEEPS)
            program.host(work_ns, program.c_stack(("main", 13)))
        program.call("cudaStreamQuery", pb.QUERY, line=11, stream_id=7)
    report = report_of(program)
    assert report["replay"]["wall_ns"] == near(program.wall_ns, 0.01)
    assert advice(report) == [("sync-in-loop", 11)] * (work_ns == 0)
    for finding in report["findings"]:
        assert finding["saving_ns"]["value"] == near(TURNS * 8 * MS)
        assert finding["saving_ns"]["low"] > TURNS * 6 * MS


@pytest.mark.parametrize("ns", [100 * MS, 30 * MS])
@pytest.mark.parametrize(
    ("turns", "compiles", "found"),
    [
        (TURNS, range(TURNS), True),
        (TURNS, (0, 20, 39), False),
        (6, range(6), True),
        (6, (0, 3, 5), False),
    ],
)
def test_compiling_is_a_finding_if_it_goes_on(report_of, turns, compiles, found, ns):
    program = script()
    compiler = program.python_stack(
        (SCRIPT, 10, "main"), (SITE_PACKAGES + "jax/_src/compiler.py", 1, "backend_compile")
    )
    for turn in range(turns):
        program.host(ns * (turn in compiles), compiler)
        program.host(300 * US)
        program.launch("fusion", 20 * MS, **at(program, 10, native=XLA))
        program.synchronize(**at(program, 10, native=XLA))
    report = report_of(program)
    assert advice(report) == [("recompilation", 10)] * found
    assert not found or report["findings"][0]["step_saving_ns"]["value"] == near(ns)


@pytest.mark.parametrize(("compiles", "found"), [(range(6), True), ((0, 5), False)])
def test_a_step_of_many_calls_compiles_as_one(report_of, compiles, found):
    program = script()
    compiler = program.python_stack(
        (SCRIPT, 10, "main"), (SITE_PACKAGES + "jax/_src/compiler.py", 1, "backend_compile")
    )
    for turn in range(6):
        for trial in range(30 if turn == 5 else 0):
            program.host(20 * MS, compiler)
            program.launch(f"trial{trial}", 50 * US, **at(program, 10, native=XLA))
        program.host(100 * MS * (turn in compiles), compiler)
        program.launch("fusion", 20 * MS, **at(program, 10, native=XLA))
        program.synchronize(**at(program, 10, native=XLA))
    assert (("recompilation", 10) in advice(report_of(program))) == found


def test_a_first_validation_that_compiles_hides_no_fix_of_the_steps(report_of):
    program = script()
    compiler = program.python_stack(
        (SCRIPT, 20, "main"), (SITE_PACKAGES + "jax/_src/compiler.py", 1, "backend_compile")
    )
    for epoch in range(3):
        for _ in range(TURNS):
            ends = dict(source_address=1 << 30, address=1 << 40)
            program.upload(20 * MB, data=1, **ends, **at(program, 10, "torch/x.py"))
            program.launch("forward", MS, **at(program, 11, "torch/x.py"))
            program.launch("adam", MS, **at(program, 12, "torch/optim/adam.py"))
            program.synchronize(**at(program, 13, "torch/x.py"))
        program.host(30_000 * MS * (epoch == 0), compiler)
        for layer in range(6):
            program.launch(f"validate{layer}", 100 * US, **at(program, 20 + layer, "torch/x.py"))
        program.download(4, **at(program, 30, "torch/x.py"))
    assert advice(report_of(program)) == [("repeated-upload", 10)]


def test_a_step_with_an_overtaken_call_is_shown_whole(tmp_path):
    program = Program()
    for turn in range(TURNS):
        program.thread = 10
        program.upload(50 * MB, line=10, data=turn + 1)
        program.thread = 11
        program.record_event(1, 7, line=19)
        program.host(US)
        program.thread = 10
        program.launch("first", 100 * US, line=11)
        program.thread = 11
        program.launch("second", 100 * US, line=20)
        start_ns = program.calls[-2]["start_ns"] - US // 2
        program.calls[-1].update(start_ns=start_ns, duration_ns=program.now - start_ns)
        program.thread = 10
        program.synchronize(line=12)
    analyzer.run("--html", tmp_path / "page.html", program.save(tmp_path / "trace.pb"))
    assert "A typical step, before and after" in (tmp_path / "page.html").read_text()


def test_the_numbers_of_eager_jax_operations_go_with_their_launches(report_of):
    program = script()
    for _ in range(100):
        for line in range(10, 20):
            operation = at(program, line, "jax/_src/numpy/ufuncs.py", native=XLA)
            program.host(100 * US)
            program.upload(4, stream=3, **operation, **PINNED, **UP)
            program.host(100 * US)
            program.launch(f"add{line}", 2 * US, stream=2, **operation)
            program.record_event(1, 2, **operation)
    (finding,) = report_of(program)["findings"]
    assert "jax.jit" in finding["fix"]
    assert finding["saving_ns"]["value"] == near(100 * (10 * 208 - 104) * US)
