"""PyTorch profiler traces, made here. test_import_samples.py reads real ones."""

import gzip
import json
import random

import pytest

from support import analyzer
from support.foreign import PID, TorchTrace

GPU = dict(id=0, name="Test GPU", numSms=100, maxThreadsPerMultiprocessor=2048)
UPLOAD = "HtoD (Pageable -> Device)"


def training():
    trace = TorchTrace(
        deviceProperties=[GPU, GPU | dict(id=1, name="Idle GPU")], distributedInfo=dict(rank=3)
    )
    for step in range(3):
        start = 10_000 * step
        trace.event("user_annotation", f"ProfilerStep#{step}", start, 10_000)
        trace.event("cpu_op", "aten::to", start, 1100, **{"Input Dims": [[8, 8], [], [[1]]]})
        trace.copy(UPLOAD, 8_000_000, start + 10, 1000)
        trace.launch("void scale<float>(float*)", start + 2000, 4000)
        trace.launch("ncclDevKernel_AllReduce_Sum_f32", start + 2100, 4400, stream=20)
        trace.copy("DtoH (Device -> Pinned)", 4, start + 7000, 2)
        trace.call("cudaMemsetAsync", start + 8000)
        trace.work("gpu_memset", "Memset (Device)", start + 8005, 3, bytes=512)
    return trace


def report_of(trace, tmp_path):
    return analyzer.data(trace.save(tmp_path / "trace.json"))


def notes_of(report):
    return " ".join(report["notes"])


def test_totals_classes_and_identity(tmp_path):
    report = report_of(training(), tmp_path)
    expected = dict(kernels=6, kernel_ns=25_200_000, copies=6, copy_ns=3_006_000, memsets=3)
    expected |= dict(upload_bytes=24_000_000, download_bytes=12, calls=15)
    assert report["totals"].items() >= expected.items()
    assert report["complete"] and report["wall_ns"] == sum(report["classes"].values()) == 30_000_000
    assert report["parts"]["communication_ns"] == 1_500_000
    assert {(c["direction"], c["memory"]) for c in report["copies"]} == {
        ("upload", "pageable"),
        ("download", "pinned"),
    }
    assert report["device"] == "Test GPU"
    assert (report["processes"][0]["pid"], report["processes"][0]["rank"]) == (PID, 3)


def test_what_the_file_lacks_is_stated(tmp_path):
    trace = training()
    notes = notes_of(report_of(trace, tmp_path))
    assert "no content hashes" in notes and "no stacks" in notes and "device limits" not in notes
    del trace.document["deviceProperties"]
    assert "no device limits" in notes_of(report_of(trace, tmp_path))


def reordered(trace):
    events = [dict(reversed(event.items())) for event in trace.events]
    random.Random(1).shuffle(events)
    return json.dumps({"traceEvents": events} | trace.document).encode()


def as_pytorch_1(trace):
    old = dict(cpu_op="Operator", cuda_runtime="Runtime", kernel="Kernel", gpu_memcpy="Memcpy")
    for event in trace.events:
        event["tid"] = f"stream {event['tid']}" if event["pid"] == 0 else str(event["tid"])
        event["cat"] = old.get(event["cat"], event["cat"])
    return trace.encoded()


SAVED_AS = {
    "gzip": lambda trace: gzip.compress(trace.encoded()),
    "gzip members": lambda trace: b"".join(
        map(gzip.compress, [b"", trace.encoded()[:999], trace.encoded()[999:]])
    ),
    "padded gzip": lambda trace: gzip.compress(trace.encoded()) + bytes(512),
    "byte order mark": lambda trace: b"\xef\xbb\xbf" + trace.encoded(),
    "mark inside gzip": lambda trace: gzip.compress(b"\xef\xbb\xbf\n" + trace.encoded()),
    "indented, CRLF": lambda trace: b"\r\n" + trace.encoded(indent=2).replace(b"\n", b"\r\n"),
    "several pieces long": lambda trace: trace.encoded(indent=" " * 3000),
    "reordered": reordered,
    "PyTorch 1": as_pytorch_1,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_however_it_was_saved_the_report_is_the_same(tmp_path, form):
    path = tmp_path / "no-telling-name"
    clean = analyzer.data(training().save(path))
    path.write_bytes(SAVED_AS[form](training()))
    assert analyzer.data(path) == clean


def test_a_bare_array_of_events(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps(training().events))
    assert analyzer.data(tmp_path / "t.json")["totals"] == report_of(training(), tmp_path)["totals"]


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


WHOLE = training().encoded()
PACKED = gzip.compress(WHOLE)
REFUSED = {
    "cut": (WHOLE[:-40], "JSON is cut short"),
    "cut gzip": (PACKED[:-40], "gzip file is cut short"),
    "gzip without its checksum": (PACKED[:-4], "gzip file is cut short"),
    "gzip header alone": (PACKED[:10], "gzip file is cut short"),
    "wrong checksum": (flipped(PACKED, len(PACKED) - 6), "gzip file is damaged"),
    "damaged gzip": (flipped(PACKED, len(PACKED) // 2), "gzip file is"),
    "two documents": (WHOLE + WHOLE, f"not valid JSON near byte {len(WHOLE) + 1}"),
    "NaN": (WHOLE.replace(b'"dur": 1000', b'"dur": NaN'), "not valid JSON near byte"),
    "UTF-16": (WHOLE.decode().encode("utf-16"), "iconv -f UTF-16"),
    "other JSON": (b'{"schema": 1, "wall_ns": 5}', "not a trace of PyTorch's profiler"),
    "a browser's trace": (
        b'{"traceEvents": [{"ph": "X", "cat": "v8", "name": "gc", "ts": 1, "dur": 2}]}',
        "not a trace of PyTorch's profiler",
    ),
    "deep nesting": (b"[" * 200_000 + b"]" * 200_000, "not a trace of PyTorch's profiler"),
    "endless value": (gzip.compress(b'{"a": ' + b" " * 20_000_000, 1), "limit of 16 MiB"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_cause(tmp_path, case):
    content, cause = REFUSED[case]
    (tmp_path / "t.json").write_bytes(content)
    message = analyzer.refusal(tmp_path / "t.json")
    assert cause in message and "t.json" in message and message.count("\n") == 1


def test_merged_ranks_are_refused(tmp_path):
    trace = training()
    trace.events += [event | dict(pid=event["pid"] and PID + 1) for event in trace.events]
    assert "several processes are merged" in analyzer.refusal(trace.save(tmp_path / "t.json"))


def test_values_of_the_wrong_type_do_no_harm(tmp_path):
    chance = random.Random(7)
    odd = [
        None,
        True,
        -1,
        0,
        1e300,
        -(2**63),
        2**63 - 1,
        4.5e15,
        "",
        "7",
        [],
        {},
        [1, 2, 3, 4],
        [{}],
    ]
    for _ in range(12):
        trace = training()
        for event in chance.sample(trace.events, 8):
            fields = chance.choice([event, event["args"] or event])
            fields[chance.choice(list(fields))] = chance.choice(odd)
        report = report_of(trace, tmp_path)
        assert report["wall_ns"] == sum(report["classes"].values())


def test_times_since_1970_keep_their_nanoseconds(tmp_path):
    kernel = '{"ph": "X", "cat": "kernel", "name": "k", "ts": %s, "dur": %s}'
    events = [kernel % ("1700000000000000.001", "1.5"), kernel % ("1700000000000002.0031", "2e-3")]
    (tmp_path / "t.json").write_text(f"[{','.join(events)}]")
    report = analyzer.data(tmp_path / "t.json")
    assert report["totals"]["kernel_ns"] == 1502 and abs(report["wall_ns"] - 2004) <= 1


def test_names_that_are_not_utf8_stay_text(tmp_path):
    path = tmp_path / "t.json"
    path.write_bytes(WHOLE.replace(b"scale", b"gr\xf6\xdfe\\u001b[2J\\ud800"))
    assert any("gr\\xf6\\xdfe\\x1b[2J" in k["name"] for k in analyzer.data(path)["kernels"])
    assert "\x1b" not in analyzer.text(path)


def test_the_site_is_the_users_innermost_python_function(tmp_path):
    trace = TorchTrace()
    for name, start, duration in [
        ("train.py(1): <module>", 0, 1000),
        ("models/net (v2).py(42): forward", 10, 500),
        ("torch/nn/modules/linear.py(113): forward", 20, 400),
        ("<built-in function linear>", 30, 300),
    ]:
        trace.event("python_function", name, start, duration)
    trace.event("python_function", "loader.py(9): other_thread", 35, 900, tid=PID + 1)
    trace.event("cpu_op", "aten::linear", 40, 200)
    trace.launch("inside", 50, 20)
    trace.launch("after", 600, 10)
    report = report_of(trace, tmp_path)
    assert [(k["file"], k["line"], k["function"]) for k in report["kernels"]] == [
        ("models/net (v2).py", 42, "forward"),
        ("train.py", 1, "<module>"),
    ]
    assert "where its function begins" in notes_of(report)


def test_driver_calls_count_only_where_they_are_outermost(tmp_path):
    trace = TorchTrace()
    trace.launch("from_runtime", 0, 10, call_us=20)
    trace.event("cuda_driver", "cuLaunchKernel", 5, 10, correlation=trace.correlation)
    trace.call("cudaStreamIsCapturing", 50)
    trace.call("cuLaunchKernel", 100, category="cuda_driver")
    trace.work("kernel", "from_triton", 105, 5)
    report = report_of(trace, tmp_path)
    assert report["totals"]["calls"] == 2
    assert [k["api"] for k in report["kernels"]] == ["cudaLaunchKernel", "cuLaunchKernel"]


def test_start_up_is_found_inside_unrelated_calls(tmp_path):
    trace = TorchTrace()
    trace.call("cudaDeviceGetStreamPriorityRange", 0, 300_000)
    trace.call("cudaFree", 300_000, 200_000)
    trace.launch("loaded_lazily", 500_000, 10, call_us=50_000)
    report = report_of(trace, tmp_path)
    assert report["parts"]["start_up_ns"] == 550_000_000
    assert "Start-up is inferred: 550 ms in 3 calls" in notes_of(report)


def test_calls_that_are_slow_for_another_reason_are_not_start_up(tmp_path):
    trace = TorchTrace()
    trace.call("cudaHostAlloc", 0, 400_000)
    trace.launch("long", 400_000, 600_000)
    trace.launch("held_by_a_full_queue", 400_010, 10, call_us=300_000, stream=8)
    trace.call("cudaFree", 700_100, 300_000)
    trace.launch("long", 1_100_000, 10, call_us=5000)
    report = report_of(trace, tmp_path)
    assert report["parts"]["start_up_ns"] == 0 and "inferred" not in notes_of(report)


def replay_error(report):
    return abs(report["replay"]["wall_ns"] / report["wall_ns"] - 1)


@pytest.mark.parametrize("wait", ["cudaStreamSynchronize", "cudaEventSynchronize"])
def test_a_wait_that_names_nothing_is_for_the_latest_work(tmp_path, wait):
    trace = TorchTrace()
    for start in range(0, 500_000, 100_000):
        trace.launch("long", start, 50_000)
        trace.call("cudaEventRecord", start + 10)
        trace.call(wait, start + 20, 49_990)
    report = report_of(trace, tmp_path)
    assert replay_error(report) < 0.01 and "inferred from their timing" in notes_of(report)


def test_synchronization_records_order_the_streams(tmp_path):
    trace = TorchTrace()
    trace.launch("first", 0, 50_000, stream=20)
    trace.launch("unrelated", 10, 10, stream=30)
    trace.call("cudaEventRecord", 20)
    awaited = dict(wait_on_stream=20, wait_on_cuda_event_record_corr_id=trace.correlation)
    trace.call("cudaStreamWaitEvent", 30)
    trace.work("cuda_sync", "Stream Wait Event", 30, 1, stream=24, **awaited)
    trace.call("cudaStreamSynchronize", 40, 49_970)
    trace.work("cuda_sync", "Stream Sync", 40, 49_970, stream=24)
    trace.call("cudaEventRecord", 100_000)
    report = report_of(trace, tmp_path)
    assert replay_error(report) < 0.01 and "latest" not in notes_of(report)


def test_full_buffers_make_the_trace_incomplete(tmp_path):
    trace = training()
    trace.document["WARNING"] = ["WARNING: Exceeded max GPU buffer count (33) - terminating"]
    assert not report_of(trace, tmp_path)["complete"]


def test_findings_work_on_an_imported_trace(tmp_path):
    trace = TorchTrace()
    for start in range(0, 60_000, 20):
        trace.copy(UPLOAD, 64, start, 1)
        trace.call("cudaStreamSynchronize", start + 6, 12)
    path = trace.save(tmp_path / "t.json")
    findings = analyzer.data(path)["findings"]
    assert findings and analyzer.data("explain", path, 1)["id"] == findings[0]["id"]


def test_an_annotation_is_a_range_to_narrow_to(tmp_path):
    path = training().save(tmp_path / "t.json")
    report = analyzer.data("--range", "ProfilerStep#1", path)
    assert report["wall_ns"] == 10_000_000 and report["totals"]["kernels"] == 2
