"""The analyzer on real traces of runs that went wrong, or only seem to."""

import pytest

from support import analyzer
from support.paths import TRACES

FOLDER = TRACES / "mishaps"


def test_an_exit_handlers_download_is_shown_and_a_lost_one_is_named():
    report = analyzer.data(FOLDER / "exit.pb")
    assert report["complete"] and report["totals"]["download_bytes"] == 64 << 20
    assert [copy["site"] for copy in report["copies"]] == ["exit_program.c:18 download"]
    failed = [(call["api"], call["error"]) for call in report["failed_calls"]]
    assert failed == [("cudaMemcpy", "cudaErrorCudartUnloading")]


def test_a_process_that_waits_for_a_core_does_not_sleep():
    report = analyzer.data(FOLDER / "busy.pb")
    host = report["host"]
    assert report["verdict"] == "host-bound" and host["sleeping_ns"] < 0.01 * report["wall_ns"]
    # The program computes for 20 times 15 ms, and each of three rivals gets as much.
    assert host["running_ns"] == pytest.approx(300e6, rel=0.05)
    assert host["waiting_for_core_ns"] == pytest.approx(900e6, rel=0.05)
    assert "sleep" not in analyzer.text(FOLDER / "busy.pb")


@pytest.mark.parametrize(
    ("name", "api", "failures", "launched_in"),
    [
        ("checked-fault", "cudaDeviceSynchronize", 1, "checked_fault"),
        ("ignored-fault", "cudaMemcpy", 17, "ignored_fault"),
        ("unchecked-fault", "cuCtx:fault", 1, "unchecked_fault"),
    ],
)
def test_a_fault_fails_the_run_and_names_its_kernel(name, api, failures, launched_in):
    trace = FOLDER / f"{name}.pb"
    report = analyzer.data(trace)
    assert (report["verdict"], report["complete"], report["findings"]) == ("failed", False, [])
    first = report["failed_calls"][0]
    assert first["api"] == api
    assert first["error"] in ("cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS")
    cause = first["probable_cause"]
    assert (cause["name"], cause["function"]) == ("stray_write", launched_in)
    assert sum(call["count"] for call in report["failed_calls"]) == failures
    analyzer.run("check", "--max", "findings=0", trace, status=1)


def test_a_run_beside_pytorchs_profiler_holds_what_that_saw():
    report = analyzer.data(FOLDER / "beside-torch-profiler.pb")
    totals = [report["totals"][key] for key in ("kernels", "memsets", "copies", "copy_bytes")]
    assert report["complete"] and totals == [540, 20, 64, 1_908_856]


def test_a_run_whose_records_were_taken_says_when_and_why():
    trace = FOLDER / "records-taken.pb"
    report = analyzer.data(trace)
    assert not report["complete"] and report["totals"]["kernels"] == 50
    assert "stopped 727 ms into the run (another user of CUPTI took" in analyzer.prose(trace)
