"""What is advised for data that goes up again, and on what proof, on made-up traces."""

import pytest

from e2e.test_findings_rules import (
    DEVICE,
    DOWN,
    HOST,
    ON_DEVICE_NS,
    PINNED,
    UP,
    advice,
    explained,
    near,
    saving,
)
from support.simulate import GB, KB, MB, MS, US, Program

COPY_NS = 2 * MS  # of 100 MB


def repeats(hashes, turns=100, **options):
    """Uploads whose samples are equal. `hashes` gives each turn's further columns."""
    program = Program()
    for turn in range(turns):
        program.upload(100 * MB, line=10, content_hash=1, **hashes(turn), **UP, **PINNED, **options)
        program.launch("work", 10 * US)
    program.synchronize()
    return program


def every_tenth(changed_bytes):
    """As the recorder compares: one upload's full hash with the next one's."""
    return lambda turn: [
        dict(full_hash=2 * turn + 2),
        dict(full_hash=2 * turn + bool(changed_bytes(turn)), changed_bytes=changed_bytes(turn)),
        {},
    ][min(turn % 10, 2)]


def test_samples_alone_get_a_caveat_and_no_finding(report_of):
    report = report_of(repeats(lambda turn: {}))
    assert advice(report) == []
    assert any("app.c:10" in text and "GPUPROF_HASH=full" in text for text in report["caveats"])


def test_uploads_are_dropped_outright_only_if_all_were_compared(report_of):
    (finding,) = report_of(repeats(lambda turn: dict(full_hash=5)))["findings"]
    assert (finding["id"], finding["calls"], finding["compared"]) == ("repeated-upload", 99, 99)
    assert finding["fix"].startswith("Upload it once")
    (finding,) = report_of(repeats(every_tenth(lambda turn: 0)))["findings"]
    assert (finding["id"], finding["calls"], finding["compared"]) == ("repeated-upload", 99, 10)
    assert finding["fix"].startswith("Upload it only when the host's data has changed")
    assert "checked in full on 10 of them" in finding["evidence"]


@pytest.mark.parametrize(
    "program",
    [
        repeats(lambda turn: dict(full_hash=5 + (turn >= 70))),
        repeats(lambda turn: {} if turn == 70 else dict(full_hash=5)),
        repeats(lambda turn: dict(full_hash=5), stream=1),
    ],
    ids=["one change", "one not hashed", "hashed before they ran"],
)
def test_one_doubt_is_enough_to_keep_the_uploads(report_of, program):
    (finding,) = report_of(program)["findings"]
    assert finding["fix"].startswith("Upload it only when")


def test_a_part_of_a_run_proves_nothing_about_the_rest(report_of):
    report = report_of(repeats(lambda turn: dict(full_hash=5)), "--to", "100ms")
    assert report["findings"][0]["fix"].startswith("Upload it only when")


def test_a_repeat_is_copied_from_an_original_since_kernels_may_overwrite_it(report_of):
    report = report_of(repeats(lambda turn: dict(full_hash=5)))
    assert "keep the original on the device (100 MB more)" in report["findings"][0]["fix"]
    assert saving(report) == near(99 * (COPY_NS - ON_DEVICE_NS), 0.015)


def test_only_the_unchanged_share_is_priced(report_of):
    report = report_of(repeats(every_tenth(lambda turn: 100 * MB * (turn < 30))))
    assert "unchanged in 7 of the 10 uploads" in report["findings"][0]["evidence"]
    assert saving(report) == near(0.7 * 99 * COPY_NS, 0.1)


def test_data_that_changes_little_is_not_a_repeat(report_of):
    report = report_of(repeats(every_tenth(lambda turn: 100 * KB)))
    assert advice(report) == [("mostly-unchanged-upload", 10)]
    assert report["findings"][0]["fix"].startswith("Send only the changes")
    assert saving(report) == near(99 * (COPY_NS - ON_DEVICE_NS))


def test_sparing_an_upload_comes_before_pinning_it(report_of):
    program = Program()
    for turn in range(1, 21):
        program.launch("step", 10 * US)
        program.download(100 * MB, line=10, data=turn, **DOWN)
        program.upload(100 * MB, line=11, data=turn, **UP)
    report = report_of(program)
    assert [id for id, _ in advice(report)] == ["round-trip", "pageable-transfer"]
    assert saving(report) == near(20 * 10 * MS)


def test_an_upload_that_is_spared_is_not_overlapped_too(report_of):
    program = Program()
    for _ in range(100):
        program.upload(100 * MB, line=10, data=1, **UP, **PINNED)
        program.launch("work", MS)
    program.synchronize()
    assert advice(report_of(program)) == [("repeated-upload", 10)]


def test_data_that_changes_much_between_its_samples_gets_no_finding(report_of):
    assert advice(report_of(repeats(every_tenth(lambda turn: 90 * MB)))) == []


def returns(between=lambda program: None, up=UP, edited_bytes=0):
    program = Program()
    for turn in range(1, 21):
        program.launch("step", 10 * US)
        program.download(100 * MB, line=10, data=turn, **DOWN, **PINNED)
        between(program)
        hashes = dict(full_hash=1000 + turn, edited_bytes=edited_bytes) if edited_bytes else {}
        program.upload(100 * MB, line=11, data=turn, **hashes, **up, **PINNED)
    return program


@pytest.mark.parametrize("host_ns", [0, 20 * MS])
def test_a_round_trip_keeps_its_download(report_of, host_ns):
    report = report_of(returns(lambda program: program.host(host_ns)))
    assert advice(report) == [("round-trip", 11)]
    assert report["findings"][0]["fix"] == "Drop the upload; it is still on the device"
    assert saving(report) == near(20 * COPY_NS)


def overwriting(offset):
    ends = dict(source_address=HOST + GB, address=DEVICE + offset)
    return lambda program: program.upload(KB, line=20, **ends, **PINNED)


@pytest.mark.parametrize(
    ("between", "needs_copy"),
    [
        (lambda program: program.launch("other", 10 * US), True),
        (overwriting(-KB), False),
        (overwriting(1 - KB), True),
        (overwriting(100 * MB - 1), True),
        (overwriting(100 * MB), False),
    ],
)
def test_data_stays_only_if_nothing_can_have_overwritten_it(report_of, between, needs_copy):
    (finding,) = report_of(returns(between))["findings"]
    assert ("keep a copy on the device" in finding["fix"]) == needs_copy


def test_a_kernel_that_is_still_running_may_overwrite_it(report_of):
    program = Program()
    for turn in range(1, 21):
        program.launch("other", 3 * MS, stream=1)
        program.download(100 * MB, stream=2, line=10, data=turn, **DOWN, **PINNED)
        program.synchronize(2)
        program.upload(100 * MB, stream=2, line=11, data=turn, **UP, **PINNED)
        program.synchronize()
    assert "keep a copy on the device" in report_of(program)["findings"][0]["fix"]


def test_a_return_to_another_place_is_copied_there(report_of):
    (finding,) = report_of(returns(up=UP | dict(address=DEVICE + GB)))["findings"]
    assert finding["fix"] == "Drop the upload; copy it within the device instead"


def test_an_edited_return_is_not_a_round_trip(report_of):
    report = report_of(returns(edited_bytes=100 * KB))
    assert advice(report) == [("mostly-unchanged-upload", 11)]
    assert report["findings"][0]["fix"].startswith("Move the host's edit to a kernel")


def test_a_download_without_a_hash_proves_no_round_trip(report_of):
    program = Program()
    for turn in range(20):
        program.download(100 * MB, stream=1, line=10, **DOWN, **PINNED)
        program.synchronize(1)
        program.upload(100 * MB, stream=1, line=11, data=turn + 1, **UP, **PINNED)
        program.launch("step", 10 * US, stream=1)
    assert advice(report_of(program)) == []


def test_an_upload_from_other_memory_is_no_return(report_of):
    """It resets the buffer, which equals the download only as long as no kernel writes."""
    program = Program()
    for _ in range(50):
        program.upload(100 * MB, line=10, data=1, **UP, **PINNED)
        program.launch("seldom_writes", 10 * US)
        program.download(100 * MB, line=11, data=1, **DOWN | dict(address=HOST + GB), **PINNED)
    report = report_of(program)
    assert advice(report) == [("repeated-upload", 10)]
    assert "keep the original" in report["findings"][0]["fix"]


@pytest.mark.parametrize("edited_bytes", [0, 100 * KB])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_line_that_also_sends_other_data_goes_on_sending_it(tmp_path, restarts, edited_bytes):
    program = Program()
    for turn in range(1, 51):
        hashes = dict(data=turn, full_hash=turn + edited_bytes, edited_bytes=edited_bytes)
        if restarts and turn % 10 == 0:
            hashes = dict(source_address=HOST + GB)
        program.upload(100 * MB, line=10, **UP | hashes, **PINNED)
        program.launch("step", 10 * US)
        program.download(100 * MB, line=11, data=turn + 1, **DOWN, **PINNED)
    finding = explained(program, tmp_path)
    assert finding["id"] == ("mostly-unchanged-upload" if edited_bytes else "round-trip")
    assert ("other data" in finding["fix"]) == restarts
    assert ("other_source" in finding["sketch"]["after"]) == restarts


def test_a_line_that_moves_on_to_another_table_uploads_that(tmp_path):
    program = Program()
    for turn in range(100):
        table = dict(source_address=HOST + turn // 50 * GB, data=1 + turn // 50)
        program.upload(100 * MB, line=10, **UP | table, **PINNED)
        program.launch("step", 10 * US)
    finding = explained(program, tmp_path)
    assert "has changed or is another buffer's" in finding["fix"]
    assert "host_changed || other_source" in finding["sketch"]["after"]
