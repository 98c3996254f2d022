"""What the recorder puts in a trace, on the stand-in."""

import os
import platform
import subprocess
from collections import Counter

import pytest

from support import claims, standin
from support.paths import ROOT
from support.recording import SCENARIOS, phases
from support.standin import launch_counts, record, run_steps
from support.tracefile import ABSENT, pb

pytestmark = standin.needs_recorder

RUNTIME_PROGRAM = standin.FOLDER / "runtime_program"
COPY_BYTES = 4 << 20  # of the upload step


@pytest.mark.parametrize("quirks", ["", "cupti-12"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_runtime_api_is_recorded_exactly(tmp_path, scenario, quirks):
    claims.check(record(tmp_path, [RUNTIME_PROGRAM, scenario], STANDIN_QUIRKS=quirks))


def test_driver_api_is_recorded_exactly(tmp_path):
    claims.check(record(tmp_path, [standin.FOLDER / "driver_program"]))


def test_protoc_decodes_a_trace(tmp_path):
    run_steps(tmp_path, "launch 3")
    command = ["protoc", f"-I{ROOT}/proto", "--decode=gpuprof.Trace", "trace.proto"]
    text = subprocess.check_output(command, input=(tmp_path / "trace.pb").read_bytes()).decode()
    assert 'magic: "gpuprof trace"' in text and "batch:" in text and "end_ns:" in text


def test_header_describes_the_run_and_holds_no_environment(tmp_path):
    job = {"RANK": 3, "WORLD_SIZE": 8, "TORCHELASTIC_RUN_ID": "run7", "SLURM_PROCID": 0}
    variables = {"GPUPROF_PARAMS": "n=4096,m=3", "GPUPROF_OUTPUT": "trace.pb", "KEY": "hush"}
    trace = run_steps(tmp_path, "launch 1", **variables | job).trace
    header = trace.header
    assert header.command == [bytes(standin.PROCESS_PROGRAM), b"launch", b"1"]
    assert header.executable == bytes(standin.PROCESS_PROGRAM.resolve())
    assert (header.rank, header.world_size, header.job_id) == (3, 8, b"run7")
    assert (header.host.decode(), header.parent_pid) == (platform.node(), os.getpid())
    assert (header.params, header.hashing) == (b"n=4096,m=3", pb.HASHING_SAMPLED)
    assert (header.driver_version, header.cupti_version) == (13000, 130001)
    assert b"hush" not in (tmp_path / "trace.pb").read_bytes()


def test_start_up_is_covered_by_phases(tmp_path):
    trace = run_steps(tmp_path, "launch 1").trace
    first = {phase.kind: phase for phase in sorted(trace.phases, key=lambda p: -p.start_ns)}
    loading, driver, context = first[pb.RECORDER], first[pb.DRIVER_START], first[pb.CONTEXT_START]
    call = trace.calls[0]
    assert trace.header.start_ns < loading.start_ns
    assert loading.start_ns + loading.duration_ns == driver.start_ns
    assert driver.start_ns + driver.duration_ns <= context.start_ns == call.start_ns
    assert 2e6 <= context.duration_ns < call.duration_ns and driver.duration_ns >= 2e6
    assert first[pb.MODULE_LOAD].thread_id == call.thread_id == trace.header.pid
    assert [p.kind for p in trace.phases if p.start_ns == trace.end.end_ns] == [pb.RECORDER]


def test_visible_devices_and_peer_copies(tmp_path):
    trace = run_steps(tmp_path, "peer 1").trace
    assert {device.id for device in trace.devices} == {0, 1}
    assert trace.devices[0].threads_per_multiprocessor == 48 * 32
    assert trace.devices[0].memory_bytes_per_second == 900e9
    (copy,) = trace.work
    assert (copy.direction, copy.device_id, copy.peer_device_id) == (pb.PEER, 0, 1)


def test_work_on_two_gpus_is_kept_apart(tmp_path):
    trace = run_steps(
        tmp_path, "launch 3 device 1 launch 5 upload 0 peer 0 device 0 launch 1"
    ).trace
    found = Counter((work.device_id, work.operation, work.bytes) for work in trace.work)
    assert found == {
        (0, pb.LAUNCH, ABSENT): 4,
        (1, pb.LAUNCH, ABSENT): 5,
        (1, pb.COPY, COPY_BYTES): 1,
        (1, pb.COPY, 1000): 1,
    }
    assert [work.peer_device_id for work in trace.work if work.direction == pb.PEER] == [0]
    defaults = [phase.stream_id for phase in phases(trace, pb.CONTEXT_START)]
    assert {(work.device_id, work.stream_id) for work in trace.work} == set(enumerate(defaults))


def test_link_is_read_only_under_load(tmp_path):
    idle = run_steps(tmp_path, "upload 0 sleep 450").trace
    assert not any(device.HasField("link_generation_loaded") for device in idle.devices)
    link = run_steps(tmp_path, "launch 1 sleep 250" + " upload 0" * 16 + " sleep 450").trace
    link = link.devices[-1]
    assert (link.id, link.link_generation_max, link.link_width_max) == (0, 5, 16)
    assert (link.link_generation_loaded, link.link_width_loaded) == (3, 8)
    assert link.HasField("process_numa_node") and not link.HasField("numa_node")


def upload_hashes(folder, offsets, **variables):
    trace = run_steps(folder, " ".join(f"upload {at}" for at in offsets), **variables).trace
    return [call.content_hash for call in trace.calls if call.operation == pb.COPY]


def test_sampled_hash_sees_both_ends_and_full_hash_every_byte(tmp_path):
    offsets = [-1, -1, 0, COPY_BYTES - 1, 1000]
    zeros, again, first, last, between = upload_hashes(tmp_path, offsets)
    assert zeros == again == between and len({ABSENT, zeros, first, last}) == 4
    full = upload_hashes(tmp_path, offsets, GPUPROF_HASH="full")
    assert full[0] == full[1] and len(set(full)) == 4
    assert upload_hashes(tmp_path, [0], GPUPROF_HASH="off") == [ABSENT]


@pytest.mark.parametrize("quirk", ["untimed", "reversed"])
def test_untimed_and_dropped_work_is_admitted(tmp_path, quirk):
    run = run_steps(tmp_path, "launch 2", STANDIN_QUIRKS=f"{quirk} dropping")
    assert [(work.start_ns, work.duration_ns) for work in run.trace.work] == [(ABSENT, ABSENT)] * 2
    assert run.trace.losses.device_work == 7 and "lacks 7 records" in run.stderr


def test_a_kernel_that_outlasts_several_flushes_keeps_its_time(tmp_path):
    trace = run_steps(tmp_path, "spin 500 launch 1").trace
    assert max(work.duration_ns for work in trace.work) >= 500e6


def test_a_long_run_loses_nothing_and_stays_small(tmp_path):
    trace = run_steps(tmp_path, "launch 60000").trace
    assert launch_counts(trace) == (60000, 60000) and not trace.losses
    assert (tmp_path / "trace.pb").stat().st_size < 12 * 60000


def test_many_threads_lose_nothing(tmp_path):
    trace = run_steps(tmp_path, "launch 1 threads 100").trace
    assert launch_counts(trace) == (30001, 30001) and not trace.losses
    assert len({call.thread_id for call in trace.calls}) == 101


def test_recognised_stacks_equal_unwound_ones(tmp_path):
    run = record(tmp_path, [standin.FOLDER / "stacks_program"])
    trace, lines = run.trace, run.stdout.splitlines()
    launches = [call for call in trace.calls if call.operation == pb.LAUNCH]
    assert len(launches) == len(lines) > 1000
    biases = {}
    for call, line in zip(launches, lines, strict=True):
        frames = claims.frames_of(trace, call.stack_id)
        paths = [trace.modules[frame.module_id].path for frame in frames]
        assert b"libgpuprof" not in paths[0] and len(frames) <= 256
        callers = frames[paths.index(trace.header.executable) + 1 :]
        addresses = [int(word) for word in line.split()]
        assert len(callers) == len(addresses) or len(addresses) > len(callers) > 240
        for frame, address in zip(callers, addresses, strict=False):
            bias = address - frame.offset
            assert biases.setdefault(frame.module_id, bias) == bias and bias % 4096 == 0
    assert claims.functions_of(trace, launches[0].stack_id)[:2] == ["launch", "right"]


def test_modules_have_their_build_ids(tmp_path):
    trace = run_steps(tmp_path, "launch 1").trace
    (module,) = [m for m in trace.modules.values() if m.path == trace.header.executable]
    notes = subprocess.check_output(["readelf", "-n", standin.PROCESS_PROGRAM], text=True)
    assert f"Build ID: {module.build_id.hex()}\n" in notes


def test_each_card_has_an_id_that_every_process_agrees_on(machine):
    def cards():
        return {d.id: d.card_id for d in machine.run("launch 1").trace.devices if d.name}

    first = cards()
    assert first == cards() and len(set(first.values())) == len(first) > 1
