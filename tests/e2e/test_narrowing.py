"""--range, --from and --to, and time in which recording was paused."""

import pytest

from support import analyzer
from support.paths import TRACES
from support.simulate import MB, MS, SECOND, US, Program
from support.tracefile import pb

STEPS = 20


def narrowed(program, tmp_path, *options):
    report = analyzer.data(program.save(tmp_path / "trace.pb"), *options)
    assert sum(report["classes"].values()) == sum(report["parts"].values()) == report["wall_ns"]
    assert report["replay"]["wall_ns"] == pytest.approx(report["wall_ns"], rel=0.02)
    return report


def findings(report):
    return [finding["id"] for finding in report["findings"]]


def training(scale=1):
    """The host runs ahead: backward's kernel starts long after its range has closed."""
    program = Program(params=f"n={scale}")
    program.start_up()
    program.host(SECOND)
    program.allocate(500 * MB)
    for _ in range(STEPS):
        with program.range("step"):
            with program.range("forward"):
                program.host(MS)
                program.launch("forward", scale * 10 * MS, blocks=scale * 8000, line=5)
            with program.range("backward"):
                program.host(2 * MS)
                program.thread = 2
                program.launch("backward", scale * 20 * MS, blocks=scale * 8000, line=6)
                program.thread = 1
            program.synchronize(line=7)
        program.host(50 * MS)
    return program


def test_a_range_has_its_instances_and_nothing_between_them(tmp_path):
    report = narrowed(training(), tmp_path, "--range", "step")
    assert report["wall_ns"] == pytest.approx(STEPS * 31 * MS, rel=0.001)
    assert (report["verdict"], report["parts"]["start_up_ns"]) == ("compute-bound", 0)
    assert (report["totals"]["kernels"], report["totals"]["calls"]) == (2 * STEPS, 3 * STEPS)
    assert report["narrowed"].items() >= dict(range="step", instances=STEPS).items()
    assert report["peak_device_bytes"] == 500 * MB


def test_work_belongs_to_the_range_that_queued_it_and_ranges_add_up(tmp_path):
    forward = narrowed(training(), tmp_path, "--range=forward")
    backward = narrowed(training(), tmp_path, "--range", "backward")
    assert [kernel["name"] for kernel in forward["kernels"]] == ["forward"]
    assert [kernel["name"] for kernel in backward["kernels"]] == ["backward"]
    assert forward["wall_ns"] == pytest.approx(STEPS * 11 * MS, rel=0.001)
    assert backward["wall_ns"] == pytest.approx(STEPS * 20 * MS, rel=0.001)
    assert backward["narrowed"]["other_work_ns"] == pytest.approx(STEPS * 2 * MS, rel=0.01)
    assert findings(forward) == findings(backward) == []


def test_a_thread_with_ranges_of_its_own_is_left_out(tmp_path):
    program = Program()
    with program.range("decode"):
        program.launch("decode", MS, stream=1)
        program.host(2 * MS)
        opened = program.now
        program.thread = 2
        program.launch("encode", MS, stream=2)
        program.thread = 1
    encode = dict(start_ns=opened, duration_ns=5 * MS, name_id=program.string("encode"))
    program.phases.append(dict(kind=pb.RANGE, thread_id=2, **encode))
    report = narrowed(program, tmp_path, "--range", "decode")
    assert [kernel["name"] for kernel in report["kernels"]] == ["decode"]
    assert report["narrowed"]["other_calls"] == 1


def test_a_range_inside_itself_counts_once(tmp_path):
    program = Program()
    with program.range("solve"), program.range("solve"):
        program.launch("k", 10 * MS)
        program.synchronize()
    (solve,) = analyzer.data(program.save(tmp_path / "trace.pb"))["ranges"]
    assert (solve["instances"], solve["open_ns"], solve["kernel_ns"]) == (
        2,
        program.wall_ns,
        10 * MS,
    )


def test_the_report_lists_the_ranges(tmp_path):
    path = training().save(tmp_path / "trace.pb")
    screen = analyzer.prose(path)
    assert (
        "step 20 620 ms 600 ms 0 s backward 20 40.1 ms 400 ms 0 s forward 20 20.1 ms 200 ms"
        in screen
    )
    assert "Narrowed to the range 'step', which opens 20 times" in analyzer.prose(
        path, "--range=step"
    )


def test_a_copy_that_waits_for_outside_work_is_not_slow(tmp_path):
    program = Program()
    for _ in range(STEPS):
        program.launch("outside", 100 * MS)
        with program.range("fetch"):
            program.download(50 * MB, memory=pb.PINNED)
    report = narrowed(program, tmp_path, "--range", "fetch")
    assert report["wall_ns"] == pytest.approx(STEPS * MS, rel=0.02)
    assert findings(report) == []


def test_a_fault_is_found_in_its_range_with_the_same_saving(tmp_path):
    program = Program()
    for _ in range(STEPS):
        with program.range("load"):
            program.upload(100 * MB, source_address=1 << 30, address=1 << 40, data=7, line=3)
        with program.range("compute"):
            program.launch("k", 10 * MS, line=4)
            program.synchronize(line=5)
    whole, load = (narrowed(program, tmp_path, *options) for options in ([], ["--range", "load"]))
    assert findings(whole)[0] == findings(load)[0] == "repeated-upload"
    savings = [report["findings"][0]["saving_ns"]["value"] for report in (whole, load)]
    assert savings[1] == pytest.approx(savings[0], rel=0.01)
    assert findings(narrowed(program, tmp_path, "--range", "compute")) == []
    assert "app.c:3" in analyzer.text("explain", tmp_path / "trace.pb", "--range", "load", 1)


def test_launches_with_other_work_between_them_are_no_chain(tmp_path):
    program = Program()
    for _ in range(200):
        with program.range("tiny"):
            program.launch("tiny", US, line=3)
        program.download(MB, line=4)
    path = program.save(tmp_path / "trace.pb")
    assert "launch-bound" not in findings(analyzer.data(path, "--range", "tiny"))


def test_a_buffer_that_is_used_after_the_range_stays_pinned(tmp_path):
    program = Program()
    with program.range("set-up"):
        buffer = program.allocate(100 * MB, pb.ALLOCATE_PINNED, ns=200 * MS)
        program.upload(100 * MB, memory=pb.PINNED, source_address=buffer)
    for _ in range(100):
        program.upload(100 * MB, memory=pb.PINNED, source_address=buffer)
    assert findings(narrowed(program, tmp_path, "--range", "set-up")) == []


def test_a_download_that_code_outside_may_change_is_no_round_trip(tmp_path):
    program = Program()
    place = dict(memory=pb.PINNED, stream=1)
    for _ in range(STEPS):
        with program.range("gpu"):
            program.upload(100 * MB, source_address=1 << 30, address=1 << 40, **place)
            program.launch("k", 10 * US, stream=1)
            program.download(100 * MB, source_address=1 << 40, address=1 << 30, **place)
            program.synchronize(1)
        program.host(100 * MS)
    assert "round-trip" not in findings(narrowed(program, tmp_path, "--range", "gpu"))


def test_a_prediction_is_of_the_range(tmp_path):
    for scale in (1, 2, 4, 8):
        training(scale).save(tmp_path / f"{scale}.pb")
    (prediction,) = analyzer.data("predict", "--at", "n=80", "--range", "forward", tmp_path)[
        "predictions"
    ]
    assert prediction["wall_ns"]["value"] == pytest.approx(STEPS * 801 * MS, rel=0.02)
    assert prediction["kernel_ns"]["value"] == pytest.approx(STEPS * 800 * MS, rel=0.02)


def test_a_stretch_of_time_clips_kernels_that_were_queued_before_it(tmp_path):
    program = Program()
    for _ in range(10):
        program.launch("long", SECOND)
    program.synchronize()
    report = narrowed(program, tmp_path, "--from", "1.5s", "--to", "3700ms")
    assert (report["wall_ns"], report["totals"]["kernels"]) == (2200 * MS, 3)
    assert report["totals"]["kernel_ns"] == pytest.approx(2200 * MS, rel=0.001)


def test_a_copy_on_the_edge_is_kept_whole(tmp_path):
    program = Program()
    for _ in range(3):
        program.upload(1000 * MB)
    report = narrowed(program, tmp_path, "--from", "150ms", "--to", "160ms")
    assert report["totals"]["copies"] == 1
    assert report["copies"][0]["bytes_per_second"] == pytest.approx(10e9, rel=0.01)


def test_with_a_range_times_choose_its_instances(tmp_path):
    report = narrowed(training(), tmp_path, "--range", "step", "--from", "1.3s")
    assert report["narrowed"]["instances"] == report["totals"]["kernels"] / 2 == STEPS - 2


@pytest.mark.parametrize("name", ["seqscan-default", "camera-slow", "heat-slow", "stages-slow"])
def test_from_the_start_is_the_whole_of_a_real_run(name):
    path = TRACES / "savings" / f"{name}.pb"
    whole, same = analyzer.data(path), analyzer.data(path, "--from", "0")
    for key in ("wall_ns", "parts", "totals", "findings", "replay"):
        assert same[key] == whole[key]


def test_paused_time_is_left_out_but_not_the_work_that_ran_into_it(tmp_path):
    program = Program()
    program.phase(pb.PAUSED, 5 * SECOND)
    for _ in range(2):
        program.host(10 * MS)
        program.launch("k", 100 * MS)
        program.phase(pb.PAUSED, 5 * SECOND)
    report = narrowed(program, tmp_path)
    assert (report["verdict"], report["classes"]["host_ns"]) == ("compute-bound", 20 * MS)
    assert report["wall_ns"] + report["paused_ns"] == program.wall_ns
    assert "Left out: 14.8 s in which recording was paused" in " ".join(report["notes"])
    assert (report["narrowed"], report["totals"]["calls"]) == (None, 2)


def test_a_process_without_the_range_does_not_stop_its_job(tmp_path):
    helper = Program()
    helper.upload(MB)
    helper.save(tmp_path / "a.pb")
    training().save(tmp_path / "b.pb")
    report = analyzer.data(tmp_path, "--range", "step")
    assert (
        report["totals"]["copies"] == 0 and "a.pb, lacks the selected part" in report["notes"][-1]
    )


@pytest.mark.parametrize("command", [("report",), ("predict", "--scale", 2)])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--range", "stpe"), "no range 'stpe'. Its ranges: 'step', 'backward', 'forward'"),
        (("--range", "step", "--to", "1s"), "never opens between"),
        (("--from", "1min"), "past the end of the run, which lasts 2.82 s"),
        (("--from", "1.5"), "with its unit"),
        (("--from", "2s", "--to", "1s"), "--to 1s is not after --from 2s"),
        (("--range", "a", "--range", "b"), "given twice"),
        (("--range",), "needs a value"),
    ],
)
def test_bad_selections(tmp_path, command, options, message):
    assert message in analyzer.refusal(*command, training().save(tmp_path / "t.pb"), *options)


def test_commands_that_write_traces_do_not_narrow(tmp_path):
    path = training().save(tmp_path / "trace.pb")
    assert "unknown option --range" in analyzer.refusal("symbolize", path, "--range", "step")
