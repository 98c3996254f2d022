"""The analyzer on the real recordings in traces/."""

import json
import statistics

import pytest

from support import analyzer, tracefile
from support.paths import TRACES
from support.tracefile import pb

SEQSCAN = sorted(TRACES.glob("seqscan/*.pb"))
ONE_OF_EACH_WORKLOAD = [max(folder.glob("*.pb")) for folder in TRACES.glob("validation/*/train")]
MANIFEST = json.loads((TRACES / "savings/manifest.json").read_text())


def short_name(path):
    return str(path.relative_to(TRACES))


@pytest.mark.parametrize("path", SEQSCAN + sorted(ONE_OF_EACH_WORKLOAD), ids=short_name)
def test_a_recording_opens_whole(path):
    work, report = tracefile.read(path).work, analyzer.data(path)
    kernels = [row for row in work if row.operation == pb.LAUNCH]
    copies = [row for row in work if row.operation == pb.COPY]
    assert report["complete"]
    assert sum(report["classes"].values()) == report["wall_ns"]
    assert report["totals"]["kernels"] == len(kernels) > 0
    assert report["totals"]["kernel_ns"] == sum(row.duration_ns for row in kernels)
    assert report["totals"]["copy_bytes"] == sum(row.bytes for row in copies)


def test_the_real_scan_is_compute_bound_and_gets_no_advice():
    report = analyzer.data(TRACES / "seqscan/real.pb")
    assert report["verdict"] == "compute-bound"
    assert report["findings"] == []
    assert report["kernels"][0]["file"].endswith("seqscan/kernel.cu")


def test_a_download_that_waits_for_kernels_is_charged_to_them():
    report = analyzer.data(TRACES / "seqscan/real.pb")
    blocked_ns = max(site["call_ns"] for site in report["copies"])
    assert blocked_ns > 0.9 * report["classes"]["computation_ns"]
    assert report["classes"]["data_linear_ns"] < 0.1 * blocked_ns


def test_a_context_that_the_first_call_creates_is_data_constant():
    path = TRACES / "savings/first-copy-healthy.pb"
    first = max(tracefile.read(path).calls, key=lambda call: call.duration_ns)
    report = analyzer.data(path)
    assert first.operation == pb.COPY
    assert report["parts"]["start_up_ns"] > 0.9 * first.duration_ns > 50e6
    assert report["classes"]["data_linear_ns"] < 0.1 * first.duration_ns


@pytest.mark.parametrize("name", MANIFEST["pairs"])
def test_the_fault_is_found_and_the_fixed_form_gets_no_advice(name):
    entry = json.loads((TRACES / f"savings/{name}.json").read_text())
    slow, fixed = (entry["forms"][form] for form in ("slow", "fixed"))
    report = analyzer.data(TRACES / "savings" / slow["trace"])
    found, fault = report["findings"][0], entry["faults"][0]
    measured_ns = statistics.median(
        before["work_ns"] - after["work_ns"]
        for before, after in zip(slow["runs"], fixed["runs"], strict=True)
    )
    assert found["id"] == fault["id"]
    assert found["line"] in fault["lines"]
    # Circuit's launches depend on each other, so it takes the graph that the low end stands for.
    end = "low" if name == "circuit" else "value"
    assert report["combined_saving_ns"][end] == pytest.approx(measured_ns, rel=0.3)
    assert analyzer.data(TRACES / "savings" / fixed["trace"])["findings"] == []


@pytest.mark.parametrize("name", ["dictionary", "ensemble", "heat", "prices", "probes", "stages"])
def test_full_hashes_stayed_within_their_budget(name):
    path = TRACES / f"savings/{name}-slow.pb"
    hashed = [call for call in tracefile.read(path).calls if call.full_hash != tracefile.ABSENT]
    assert 0 < sum(call.recorder_ns for call in hashed) <= 0.05 * analyzer.data(path)["wall_ns"]
