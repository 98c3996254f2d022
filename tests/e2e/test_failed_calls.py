"""What the report says of calls that failed, and of faults that kill the context."""

import pytest

from support import analyzer
from support.paths import ROOT
from support.simulate import GB, MB, MS, Program
from support.tracefile import ABSENT, pb

CASES = ROOT.parent / "shared/cases/traces"
INVALID_VALUE, OUT_OF_MEMORY, ILLEGAL_ADDRESS = 1, 2, 700


def fail(program, api, operation, error=ABSENT, **call):
    program.call(api, operation, flags=pb.FAILED, error=error, **call)


def in_library(program, library, line=5):
    return program.stack(
        ("/home/user/app", ("main", "src/app.c", line)),
        (f"/usr/lib/{library}", ("inner", None, 0)),
    )


def working():
    program = Program()
    program.start_up()
    with program.range("early"):
        for _ in range(20):
            program.upload(40 * MB, line=10)
            program.launch("healthy", MS, line=11)
            program.synchronize(line=12)
    return program


def launch_that_never_ends(program, name, **call):
    program.launch(name, MS, **call)
    program.work[-1].update(start_ns=ABSENT, duration_ns=ABSENT)


def faulting(error):
    program = working()
    program.launch("innocent", MS, line=20)
    launch_that_never_ends(program, "guilty", line=21)
    launch_that_never_ends(program, "queued", line=22)
    fail(program, "cudaMemcpy", pb.COPY, error, line=23, bytes=4)
    for _ in range(3):
        fail(program, "cudaFree", pb.FREE_DEVICE, error, line=24)
    return program


def rows(report):
    return [(row["api"], row["line"], row["count"], row["error"]) for row in report["failed_calls"]]


@pytest.mark.parametrize(
    "code, name", [(ILLEGAL_ADDRESS, "cudaErrorIllegalAddress"), (ABSENT, None)]
)
@pytest.mark.parametrize("part", [(), ("--range", "early"), ("--to", "250ms")])
def test_a_fault_leaves_no_verdict_and_no_advice(tmp_path, code, name, part):
    path = faulting(code).save(tmp_path / "trace.pb")
    report = analyzer.data(path, *part)
    assert rows(report) == [("cudaMemcpy", 23, 1, name), ("cudaFree", 24, 3, name)]
    cause = report["failed_calls"][0]["probable_cause"]
    assert (cause["name"], cause["line"]) == ("guilty", 21)
    assert (report["verdict"], report["complete"], report["findings"]) == ("failed", False, [])
    assert report["replay"]["without_recorder_ns"] is report["wall_ns_at_10x"] is None

    screen = analyzer.prose(path, *part, "--html", tmp_path / "page.html")
    assert "run FAILED" in screen
    for output in (screen, (tmp_path / "page.html").read_text()):
        assert f"cudaMemcpy at app.c:23 main failed with {name or 'an error that was'}" in output
        assert "guilty at app.c:21 main, one of 2 launches" in output
        assert output.index("A fault killed") < output.index("No verdict")
        assert "-bound" not in output and "would save" not in output


def test_a_launch_that_a_wait_saw_finish_is_not_blamed(report_of):
    program = working()
    launch_that_never_ends(program, "on_other_stream", line=19, stream=9)
    launch_that_never_ends(program, "waited_for", line=20, stream=8)
    program.synchronize(9)
    fail(program, "cuStreamSynchronize", pb.WAIT_STREAM, 710, stream_id=8)
    (row,) = report_of(program)["failed_calls"]
    assert (row["error"], row["probable_cause"]["line"]) == ("CUDA_ERROR_ASSERT", 20)


def test_a_kernel_that_has_finished_before_is_less_likely_the_cause(report_of):
    program = working()
    launch_that_never_ends(program, "seen_by_event", line=19)
    program.record_event(1, 7)
    launch_that_never_ends(program, "healthy", line=11)
    launch_that_never_ends(program, "new", line=20)
    launch_that_never_ends(program, "healthy", line=11)
    program.call("cudaEventSynchronize", pb.WAIT_EVENT, event_id=1)
    fail(program, "cudaDeviceSynchronize", pb.WAIT_DEVICE, ILLEGAL_ADDRESS)
    assert report_of(program)["failed_calls"][0]["probable_cause"]["name"] == "new"


def test_a_download_that_came_after_the_runtime_unloaded_was_lost(report_of):
    program = working()
    fail(program, "cudaMemcpy", pb.COPY, 4, line=30, bytes=MB)
    fail(program, "cudaFree", pb.FREE_DEVICE, 4, line=31)
    assert rows(report_of(program)) == [("cudaMemcpy", 30, 1, "cudaErrorCudartUnloading")]


def test_a_fault_that_the_program_never_checked_for(tmp_path):
    program = working()
    program.launch("guilty", MS, line=21)
    fail(program, "cuCtx:fault", pb.OTHER, ILLEGAL_ADDRESS, stack=ABSENT)
    assert (
        "CUDA_ERROR_ILLEGAL_ADDRESS, which the program never checked for. "
        "The probable cause is guilty at app.c:21 main."
    ) in analyzer.prose(program.save(tmp_path / "trace.pb"))


@pytest.mark.parametrize("recovers", [False, True])
def test_opencl_has_lost_its_context_only_if_nothing_runs_afterwards(report_of, recovers):
    program = working()
    program.launch("guilty", MS)
    fail(program, "clFinish", pb.WAIT_STREAM, 5, line=30)
    program.call("clReleaseMemObject", pb.FREE_DEVICE)
    if recovers:
        program.launch("again", MS)
    report = report_of(program)
    assert rows(report) == [("clFinish", 30, 1, "CL_OUT_OF_RESOURCES")]
    assert report["lost_context"] != recovers


@pytest.mark.parametrize("code", [INVALID_VALUE, ABSENT])
def test_a_refused_call_leads_a_report_that_keeps_its_verdict(tmp_path, code):
    program = working()
    fail(program, "cudaMalloc", pb.ALLOCATE_DEVICE, OUT_OF_MEMORY, line=30, bytes=900 * GB)
    program.allocate(MB, line=31)
    fail(program, "cudaMemcpy", pb.COPY, code, line=32, bytes=MB)
    path = program.save(tmp_path / "trace.pb")
    report = analyzer.data(path)
    assert [(row["line"], row["probable_cause"]) for row in report["failed_calls"]] == [
        (30, None),
        (32, None),
    ]
    assert (report["lost_context"], report["verdict"]) == (False, "start-up-bound")
    screen = analyzer.prose(path, "--html", tmp_path / "page.html")
    for output in (screen, (tmp_path / "page.html").read_text()):
        lead = output.index("cudaMalloc at app.c:30 main failed with cudaErrorMemoryAllocation")
        assert lead < output.index("app.c:32") < output.index("Transfer-bound")


@pytest.mark.parametrize(
    "api, operation, code",
    [
        ("cudaEventQuery", pb.QUERY, ABSENT),
        ("cuStreamQuery", pb.QUERY, 600),
        ("cudaPointerGetAttributes", pb.OTHER, INVALID_VALUE),
        ("cudaHostGetDevicePointer", pb.MAP, INVALID_VALUE),
        ("cuCtxGetDevice", pb.OTHER, 201),
        ("cudaDeviceEnablePeerAccess", pb.OTHER, 704),
        ("cuCtxEnablePeerAccess", pb.OTHER, 217),
        ("cudaSetDeviceFlags", pb.OTHER, 708),
        ("cudaHostRegister", pb.PIN, 712),
        ("cudaGraphExecUpdate", pb.OTHER, 910),
        ("cudaFree", pb.FREE_DEVICE, 4),
        ("cuCtxSynchronize", pb.WAIT_DEVICE, 709),
        ("clGetDeviceIDs", pb.START_UP, 1),
    ],
)
def test_a_probe_is_no_failure_unless_it_meets_a_fault(report_of, api, operation, code):
    program = working()
    fail(program, api, operation, code)
    report = report_of(program)
    assert (report["failed_calls"], report["complete"]) == ([], True)
    if api.startswith("cu"):
        program.calls[-1]["error"] = ILLEGAL_ADDRESS
        assert report_of(program)["lost_context"]


@pytest.mark.parametrize(
    "line, size, launches_between, is_failure",
    [
        (30, GB, False, False),
        (30, MB, False, True),
        (30, 3 * GB, False, True),
        (31, 2 * GB, False, False),
        (31, GB, False, False),
        (31, 3 * GB, False, True),
        (30, GB, True, True),
    ],
)
def test_an_allocation_that_is_retried_with_success_is_no_failure(
    report_of, line, size, launches_between, is_failure
):
    program = working()
    cached = program.allocate(GB)
    for _ in range(2):
        fail(program, "cudaMalloc", pb.ALLOCATE_DEVICE, OUT_OF_MEMORY, line=30, bytes=2 * GB)
    program.free(cached)
    if launches_between:
        program.launch("without_its_buffer", MS)
    program.allocate(size, line=line)
    assert rows(report_of(program)) == is_failure * [
        ("cudaMalloc", 30, 2, "cudaErrorMemoryAllocation")
    ]


def test_an_allocator_may_ask_for_less_until_it_fits(report_of):
    program = working()
    for halvings in range(10):
        size = 100 * GB >> halvings
        fail(program, "cudaMalloc", pb.ALLOCATE_DEVICE, OUT_OF_MEMORY, line=30, bytes=size)
    program.allocate(100 * GB >> 10, line=30)
    assert rows(report_of(program)) == []


def test_a_library_may_choose_a_far_smaller_workspace(report_of):
    program = working()
    stack = in_library(program, "libcudnn.so.9")
    fail(program, "cudaMalloc", pb.ALLOCATE_DEVICE, OUT_OF_MEMORY, stack=stack, bytes=100 * GB)
    program.allocate(MB, stack=stack)
    assert rows(report_of(program)) == []


@pytest.mark.parametrize("copy_fails", [False, True])
def test_a_smaller_allocation_is_no_fallback_if_the_run_then_goes_wrong(tmp_path, copy_fails):
    program = working()
    fail(program, "cudaMalloc", pb.ALLOCATE_DEVICE, OUT_OF_MEMORY, line=30, bytes=2 * GB)
    program.allocate(GB, line=31)
    if copy_fails:
        fail(program, "cudaMemcpy", pb.COPY, 1, line=32)
    report = analyzer.data(program.save(tmp_path / "trace.pb", exit_status=int(not copy_fails)))
    assert [row[1] for row in rows(report)] == [30] + [32] * copy_fails


@pytest.mark.parametrize(
    "library, goes_on, is_failure",
    [
        ("libcublas.so.13", True, False),
        ("libcublas.so.13", False, True),
        ("libcuda.so.1", True, True),
    ],
)
def test_a_library_may_look_for_a_symbol_that_is_not_there(tmp_path, library, goes_on, is_failure):
    program = working()
    fail(program, "cuModuleGetFunction", pb.LOAD, 500, stack=in_library(program, library))
    if goes_on:
        program.launch("fallback", MS)
    report = analyzer.data(program.save(tmp_path / "trace.pb", exit_status=1))
    assert rows(report) == is_failure * [("cuModuleGetFunction", 5, 1, "CUDA_ERROR_NOT_FOUND")]


@pytest.mark.parametrize("was_reset", [False, True])
def test_destructors_may_free_what_a_reset_took(report_of, was_reset):
    program = working()
    if was_reset:
        program.call("cudaDeviceReset", pb.TEAR_DOWN)
    fail(program, "cudaFree", pb.FREE_DEVICE, INVALID_VALUE, line=40)
    assert len(report_of(program)["failed_calls"]) == (not was_reset)


def test_without_a_code_a_failed_wait_is_no_fault_if_all_kernels_had_finished(report_of):
    program = working()
    fail(program, "cudaStreamSynchronize", pb.WAIT_STREAM, line=30)
    report = report_of(program)
    assert (rows(report), report["lost_context"]) == (
        [("cudaStreamSynchronize", 30, 1, None)],
        False,
    )


@pytest.mark.skipif(not CASES.is_dir(), reason="the cases are not in ../shared/cases")
def test_a_recording_of_a_fault_without_codes():
    report = analyzer.data(CASES / "faulted-kernel.pb")
    assert (report["verdict"], report["complete"]) == ("failed", False)
    assert sum(row["count"] for row in report["failed_calls"]) == 84
    assert rows(report)[0] == ("cudaMemcpy", 235, 20, None)
    assert report["failed_calls"][0]["probable_cause"]["line"] == 231
