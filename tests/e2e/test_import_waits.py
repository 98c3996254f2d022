"""What other profilers' files say, or leave unsaid, of waits and failures."""

import random

import pytest

from support import analyzer
from support.foreign import NsightExport, TorchTrace

MS = 10**6


def exact_report(path):
    report = analyzer.data(path)
    assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.002)
    return report


def upload(trace, start, duration, stream):
    trace.call("cudaMemcpyAsync", start)
    name = "Memcpy HtoD (Pinned -> Device)"
    trace.work("gpu_memcpy", name, start + 5, duration, stream, bytes=10**9)


def test_a_stream_wait_without_a_sync_event_is_inferred(tmp_path):
    """The kernel waits for the first upload, and not for the second, which is queued by then."""
    trace = TorchTrace()
    for start in range(0, 1_000_000, 100_000):
        upload(trace, start, 20_000, stream=20)
        upload(trace, start + 10, 20_000, stream=20)
        trace.events[-1]["ts"] += 20_000
        trace.call("cudaStreamWaitEvent", start + 20)
        trace.launch("step", start + 30, 50_000)
        trace.events[-1]["ts"] += 19_975
        trace.call("cudaStreamSynchronize", start + 40, 69_975)
    saving_ns = exact_report(trace.save(tmp_path / "t.json"))["free_transfers_saving_ns"]
    assert saving_ns == pytest.approx(10 * 20 * MS, rel=0.01)


def test_late_work_with_no_wait_before_it_shows_as_error(tmp_path):
    trace = TorchTrace()
    for start in range(0, 1_000_000, 100_000):
        upload(trace, start, 40_000, stream=20)
        trace.launch("step", start + 30, 50_000)
        trace.events[-1]["ts"] += 39_975
        trace.call("cudaDeviceSynchronize", start + 40, 89_975)
    report = analyzer.data(trace.save(tmp_path / "t.json"))
    assert report["replay"]["wall_ns"] < 0.7 * report["wall_ns"]


@pytest.mark.parametrize("wait", ["cudaStreamSynchronize", "cudaEventSynchronize"])
@pytest.mark.parametrize("latest_us", [10, 70_000])
def test_a_wait_for_a_stream_other_than_the_latest(tmp_path, wait, latest_us):
    trace = TorchTrace()
    for start in range(0, 1_000_000, 100_000):
        upload(trace, start, 50_000, stream=20)
        trace.launch("other", start + 10, latest_us)
        trace.call(wait, start + 20, 49_990)
    trace.call("cudaDeviceSynchronize", 1_000_000)
    exact_report(trace.save(tmp_path / "t.json"))


def test_work_queued_before_the_recording_holds_up_what_follows(tmp_path):
    trace = TorchTrace()
    trace.work("kernel", "earlier", 0, 300_000)
    trace.call("cudaStreamWaitEvent", 5)
    trace.launch("follows", 10, 1000)
    trace.events[-1]["ts"] += 300_000
    trace.call("cudaMemcpyAsync", 20, 300_000)
    trace.work("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 300_005, 5, stream=20, bytes=8)
    trace.call("cudaDeviceSynchronize", 300_030, 1000)
    assert exact_report(trace.save(tmp_path / "t.json"))["free_transfers_saving_ns"] < MS


def test_a_memset_of_pinned_memory_blocks(tmp_path):
    trace, export = TorchTrace(), NsightExport()
    for start in range(0, 1_000_000, 100_000):
        trace.call("cudaMemset", start, 99_000)
        trace.work("gpu_memset", "Memset (Pinned)", start + 5, 98_990, bytes=10**9)
        export.call("cudaMemset_v3020", start * 1000, 99 * MS)
        export.work("MEMSET", start * 1000 + 5000, 98_990_000, bytes=10**9, memKind=1)
    exact_report(trace.save(tmp_path / "t.json"))
    exact_report(export.save(tmp_path / "t.sqlite"))


def test_a_rocm_trace_is_refused_by_name(tmp_path):
    trace = TorchTrace()
    trace.call("hipLaunchKernel", 0)
    trace.work("kernel", "scale", 10, 1000)
    assert "ROCm" in analyzer.run(trace.save(tmp_path / "t.json"), status=2).stderr


def test_nsights_return_values_name_failed_calls(tmp_path):
    export = NsightExport()
    export.launch("scale", 0, MS)
    export.call("cudaStreamQuery_v3020", 10_000, returnValue=600)
    export.call("cudaMalloc_v3020", 2 * MS, returnValue=2)
    failed = analyzer.data(export.save(tmp_path / "t.sqlite"))["failed_calls"]
    assert [(call["api"], call["error"]) for call in failed] == [
        ("cudaMalloc", "cudaErrorMemoryAllocation")
    ]


CALLS = "LaunchKernel GraphLaunch Memcpy MemcpyAsync Memset Free DeviceSynchronize".split()
CALLS += "StreamSynchronize EventSynchronize StreamWaitEvent EventRecord CtxRecordEvent".split()
COPIES = "HtoD (Pageable -> Device)", "DtoH (Device -> Pinned)", "HtoH", "PtoP"


def jumble(chance):
    """Calls and work in no sensible order; some of each lack the other."""
    trace = TorchTrace()
    for _ in range(chance.randrange(1, 80)):
        start, stream = chance.randrange(10_000), chance.randrange(4)
        trace.call(f"cuda{chance.choice(CALLS)}", start, chance.randrange(500), tid=stream % 2)
        if chance.random() < 0.2:
            trace.events.pop()
        for _ in range(chance.randrange(3)):
            category = chance.choice(["kernel", "gpu_memcpy", "gpu_memset", "cuda_sync"])
            times = start + chance.randrange(-100, 2000), chance.randrange(1000)
            trace.work(category, f"Memcpy {chance.choice(COPIES)}", *times, stream, bytes=start)
            trace.events[-1]["args"]["device"] = chance.randrange(2)
    return trace


@pytest.mark.parametrize("seed", range(10))
def test_any_order_of_events_is_replayed(tmp_path, seed):
    path = jumble(random.Random(seed)).save(tmp_path / "t.json")
    assert analyzer.data(path)["replay"]["wall_ns"] > 0
