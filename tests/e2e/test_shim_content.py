"""Which copies the recorder hashes and compares. tests/gpu runs these again on a GPU."""

import subprocess

import pytest

from support import recording, standin, tracefile
from support.tracefile import ABSENT, pb

pytestmark = standin.needs_recorder

BYTES = 1 << 20
BLOCK_BYTES = 1024
BETWEEN_SAMPLES = 5000
PAUSE = "sleep 2000"


def record_steps(machine, steps, **variables):
    """Steps are those of content_program.c. Returns the trace's path."""
    subprocess.run(
        machine.command("", "content_program"),
        input=steps,
        text=True,
        cwd=machine.folder,
        env=recording.environment(**machine.variables | variables),
        check=True,
        timeout=120,
    )
    return machine.folder / "trace.pb"


def uploads(machine, steps, **variables):
    trace = tracefile.read(record_steps(machine, steps, **variables))
    uploading = {work.correlation_id for work in trace.work if work.direction == pb.UPLOAD}
    return [call for call in trace.calls if call.correlation_id in uploading]


def known(calls, column):
    return [getattr(call, column) for call in calls if getattr(call, column) != ABSENT]


@pytest.mark.parametrize(("edit", "changed"), [("", 0), (f"edit {BETWEEN_SAMPLES}", BLOCK_BYTES)])
def test_uploads_with_the_same_samples_are_compared_in_full(machine, edit, changed):
    calls = uploads(machine, f"pageable {BYTES} " + f"{edit} upload {PAUSE} " * 100)
    assert len({call.content_hash for call in calls}) == 1
    assert set(known(calls, "changed_bytes")) == {changed}


@pytest.mark.parametrize(("edit", "edited"), [("", 0), (f"edit {BETWEEN_SAMPLES}", BLOCK_BYTES)])
@pytest.mark.parametrize(
    ("memory", "download", "upload"),
    [
        ("pageable", "download", "upload"),
        ("pageable", "spin 1 launch download-async", "upload-async"),
        ("pinned", "spin 1 launch download-async wait", "upload-async"),
        ("pinned", "spin 1 launch download-async wait-event", "upload-async"),
        ("pinned", "spin 1 launch download-async wait-device", "upload"),
    ],
)
def test_uploads_are_compared_with_the_download_before(
    machine, memory, download, upload, edit, edited
):
    turn = f"{download} {edit} {upload} wait {PAUSE} "
    calls = uploads(machine, f"{memory} {BYTES} upload " + turn * 100)
    assert set(known(calls, "edited_bytes")) == {edited}


def test_new_data_is_never_hashed_in_full(machine):
    calls = uploads(machine, f"pageable {BYTES} " + f"fill upload {PAUSE} " * 50)
    assert len(set(known(calls, "content_hash"))) == 50 and not known(calls, "full_hash")


def test_comparisons_are_spread_over_the_run(machine):
    calls = uploads(machine, f"pinned {8 * BYTES} " + f"upload {PAUSE} " * 400)
    assert len(known(calls, "full_hash")) < len(calls) / 2
    assert known(calls[:200], "changed_bytes") and known(calls[200:], "changed_bytes")


@pytest.mark.parametrize(
    "write", ["download-async", "download-rows", "download-batch", "download-word", "set-async"]
)
def test_memory_that_queued_work_will_fill_is_not_hashed(machine, write):
    steps = f"pinned {BYTES} upload-async wait spin 5 {write} upload-async wait"
    before, after = uploads(machine, steps, GPUPROF_HASH="full")
    assert before.content_hash != ABSENT
    assert (after.content_hash, after.full_hash, after.edited_bytes) == (ABSENT,) * 3


def test_a_download_is_not_read_once_its_memory_has_gone(machine):
    steps = f"pinned {BYTES} download-async free wait"
    trace = tracefile.read(record_steps(machine, steps, GPUPROF_HASH="full"))
    (wait,) = [call for call in trace.calls if call.operation == pb.WAIT_STREAM]
    assert wait.recorder_ns == ABSENT


@pytest.mark.parametrize(
    ("buffer", "flags"),
    [
        (f"pageable {8 * BYTES}", [pb.WRITABLE_SOURCE]),
        (f"pageable {8 * BYTES} protect", [pb.READ_ONLY_SOURCE]),
        (f"pinned {8 * BYTES}", []),
    ],
)
def test_one_of_many_pageable_uploads_says_if_its_source_is_read_only(machine, buffer, flags):
    calls = uploads(machine, f"{buffer} " + "upload " * 9)
    assert [call.flags for call in calls if call.flags] == flags
