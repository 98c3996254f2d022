"""The analyzer's commands on OpenCL recordings."""

import re
import shutil

import pytest

from support import analyzer, opencl, tracefile
from support.paths import TRACES
from support.recording import SHIM
from support.tracefile import pb

pytestmark = [opencl.needs_pocl, opencl.needs_recorder]


@pytest.fixture(scope="module")
def wasteful(tmp_path_factory):
    """Recordings at three sizes, the largest last."""
    paths = []
    for turns in (1, 10, 20, 40):  # the first compiles the kernel
        folder = tmp_path_factory.mktemp("wasteful")
        # The runs may be too short to pay for a comparison by default.
        variables = dict(TURNS=turns, GPUPROF_PARAMS=f"n={turns}", GPUPROF_HASH="full")
        opencl.record(folder, opencl.claimer("wasteful"), **variables)
        paths.append(folder / "trace.pb")
    return paths[1:]


@pytest.mark.skipif(not shutil.which("clpeak"), reason="clpeak is not installed")
def test_clpeak_unmodified(tmp_path):
    run = opencl.record(tmp_path, ["clpeak", "--kernel-latency"])
    assert re.search(r"Kernel launch latency : [\d.]+ us", run.stdout)
    launches = [call for call in run.trace.calls if call.operation == pb.LAUNCH]
    assert len(launches) >= 20000 and run.trace.losses is None
    assert all(work.start_ns > 0 for work in run.trace.work)

    report = analyzer.data(tmp_path / "trace.pb")
    assert report["complete"] and report["device_is_cpu"]
    assert report["totals"]["kernels"] == len(launches)
    assert sum(report["classes"].values()) == report["wall_ns"]
    assert re.search(r"global_bandwidth\w+ +20,000 .* clpeak\+0x", analyzer.text(tmp_path))


def test_report_names_the_line_and_explain_speaks_opencl(wasteful):
    report = analyzer.data(wasteful[-1])
    assert (report["totals"]["kernels"], report["totals"]["copy_bytes"]) == (40, 40 << 24)
    assert [finding["id"] for finding in report["findings"]] == ["repeated-upload"]
    explanation = analyzer.text("explain", wasteful[-1], 1)
    assert re.search(r"claimer\.c:\d+ wasteful", explanation)
    assert "clEnqueueWriteBuffer(queue, table" in explanation and "cuda" not in explanation


def test_prediction_grows_with_the_size(wasteful):
    (prediction,) = analyzer.data("predict", "--at", "n=400", *wasteful)["predictions"]
    assert prediction["copy_ns"]["value"] > 2 * analyzer.data(wasteful[-1])["totals"]["copy_ns"]


def test_every_command_says_that_the_device_is_a_cpu(wasteful):
    for command in [
        ["predict", "--scale", "2"],
        ["predict", "--target", "h200"],
        ["diff", wasteful[0]],
        ["check", "--max", "kernels=40"],
    ]:
        assert analyzer.prose(*command, wasteful[-1]).count("The device is a CPU") == 1
    moved = analyzer.data("predict", "--target", "pcie3-x16", wasteful[-1])
    assert moved["device_is_cpu"] and "Times on a CPU" in moved["target"]["notes"][0]


def relabelled(path, folder, **labels):
    """A real CUDA recording that says that it is OpenCL's."""
    devices = [pb.Device(id=d.id, api=pb.OPENCL, **labels) for d in tracefile.read(path).devices]
    data = path.read_bytes()
    at = data.index(tracefile.MARKER, 8) - 5  # the second packet's tag and length
    copy = folder / path.name
    copy.write_bytes(data[:at] + b"".join(tracefile.packet(device=d) for d in devices) + data[at:])
    return copy


@pytest.mark.parametrize(
    ("program", "fault"),
    [
        ("camera", "pageable-transfer"),
        ("dictionary", "repeated-upload"),
        ("paths", "missed-overlap"),
        ("requests", "pinning-overhead"),
        ("scanlines", "launch-bound"),
        ("scenarios", "sync-in-loop"),
        ("scratch", "alloc-in-loop"),
        ("stages", "round-trip"),
        ("textures", "small-transfers"),
    ],
)
def test_no_advice_is_in_cudas_terms(tmp_path, program, fault):
    path = relabelled(TRACES / f"savings/{program}-slow.pb", tmp_path)
    number = [finding["id"] for finding in analyzer.data(path)["findings"]].index(fault) + 1
    explanation = analyzer.text("explain", "--json", path, number)
    assert '"before"' in explanation
    assert not re.search("cuda[A-Z]|CUDA graph|<<<", explanation)


def test_a_cpu_gets_no_advice_about_a_link(tmp_path):
    path = TRACES / "savings/camera-slow.pb"
    about_link = {"pageable-transfer", "missed-overlap", "pinning-overhead"}
    for is_cpu in (False, True):
        findings = analyzer.data(relabelled(path, tmp_path, is_cpu=is_cpu))["findings"]
        assert bool(about_link & {finding["id"] for finding in findings}) != is_cpu


def test_sweep_records_and_stores_lines(tmp_path):
    command = ["env", "TURNS={n}", *opencl.claimer("wasteful")]
    variables = opencl.VARIABLES | {"GPUPROF_SHIM": str(SHIM)}
    analyzer.run("sweep", "n=1,2,3", "-o", tmp_path, "--", *command, env=variables)
    traces = [tracefile.read(path) for path in tmp_path.glob("*.pb")]
    assert {len(trace.work) for trace in traces} == {2, 4, 6}
    assert all(trace.symbols and trace.process.exit_status == 0 for trace in traces)


def test_seqscans_two_forms_on_a_gpu_do_the_same_work():
    cuda, other = (analyzer.data(TRACES / f"opencl/seqscan-{n}.pb") for n in ("cuda", "opencl"))
    for key in ("kernels", "copies", "copy_bytes"):
        assert other["totals"][key] == cuda["totals"][key] > 0
    assert other["replay"]["wall_ns"] == pytest.approx(other["wall_ns"], rel=0.02)
    assert not other["device_is_cpu"] and not other["findings"]
