"""Which traces `predict` and `offload` take for one run, and which runs they leave out."""

import pytest

from support import analyzer
from support.paths import TRACES
from support.simulate import DEFAULT_STREAM, GB, MB, MS, SECOND, US, Program
from support.tracefile import pb

SIZES = [25, 50, 100]


def process(n, rank=None, kernel_ns=None, size=MB, waits_ns=0, world_size=4, **options):
    program = Program(**dict(params=f"n={n}") | options)
    if rank is not None:
        header = type(program.header)(rank=rank, world_size=world_size, job_id=b"7")
        program.header.MergeFrom(header)
    program.start_up(MS)
    program.allocate(size, line=1)
    kernel_ns = kernel_ns or n * MS
    program.launch("step", kernel_ns, kernel_ns // US, line=2)
    if waits_ns:
        program.launch("ncclDevKernel_AllReduce", waits_ns, line=3)
    program.synchronize(line=4)
    return program


def save_jobs(folder, model, repeats=1):
    for n in SIZES:
        for repeat in range(repeats):
            for rank in range(4):
                model(n, rank).save(folder / f"n-{n}.{repeat}.rank{rank}.pb")
    return folder


def uneven(n, rank, **options):
    """Rank 2 takes longest, and rank 1 holds the most."""
    size = n * (10 * MB if rank == 1 else MB)
    return process(n, rank, n * (10 * MS if rank == 2 else MS), size, **options)


def predict(*traces, sizes=(1000,)):
    return analyzer.data("predict", *(f"--at=n={n}" for n in sizes), *traces)


def runs_of(result):
    return [size["runs"] for size in result["size"]["measured"]]


def test_a_job_takes_as_long_as_its_slowest_rank_and_holds_what_its_fullest_does(tmp_path):
    result = predict(save_jobs(tmp_path, uneven, repeats=2))
    (prediction,) = result["predictions"]
    assert runs_of(result) == [2, 2, 2]
    assert prediction["wall_ns"]["value"] == pytest.approx(10 * SECOND, rel=0.02)
    assert (prediction["rank"], prediction["peak_device_bytes"]) == (2, 10 * GB)
    assert prediction["device_full_at"] == {"n": 7900}


def test_one_job_is_one_run():
    result = analyzer.data("predict", "--scale", 2, TRACES / "applications/mpirun")
    assert runs_of(result) == [1]


def test_jobs_sized_by_their_command_lines_or_by_labels(tmp_path):
    def unnamed(n, rank):
        return uneven(n, rank, params=None, command=["./app", f"--rank={rank + 1}", str(n)])

    save_jobs(tmp_path, unnamed)
    labelled = [f"{tmp_path}/n-{n}.0.rank{rank}.pb:n={n}" for rank in range(4) for n in SIZES]
    for traces in [tmp_path], labelled:
        (prediction,) = predict(*traces)["predictions"]
        assert prediction["wall_ns"]["value"] == pytest.approx(10 * SECOND, rel=0.02)


def test_a_rank_that_overtakes_the_others_beyond_the_measured_sizes(tmp_path):
    def model(n, rank):
        if rank == 0:
            return process(n, rank, SECOND, 5 * GB)
        return process(n, rank, n * 2 * MS, n * 10 * MB)

    near, far = predict(save_jobs(tmp_path, model), sizes=(200, 5000))["predictions"]
    assert (near["rank"], near["peak_device_bytes"]) == (0, 5 * GB)
    assert near["wall_ns"]["value"] == pytest.approx(SECOND, rel=0.02)
    assert (far["rank"], far["peak_device_bytes"]) == (1, 50 * GB)
    assert far["wall_ns"]["value"] == pytest.approx(10 * SECOND, rel=0.02)


def test_of_ranks_that_end_together_the_one_that_they_wait_for_is_followed(tmp_path):
    def model(n, rank):
        own_ns = n * (9 * MS if rank == 3 else MS)
        return process(n, rank, own_ns, waits_ns=n * 10 * MS - own_ns - rank)

    assert predict(save_jobs(tmp_path, model))["predictions"][0]["rank"] == 3


def test_jobs_with_other_numbers_of_ranks_each_go_by_their_slowest(tmp_path):
    for count, n in enumerate(SIZES, 2):
        for rank in range(count):
            pace_ns = 10 * MS if rank == count - 1 else MS
            process(n, rank, n * pace_ns, world_size=count).save(tmp_path / f"{n}.{rank}.pb")
    (prediction,) = predict(tmp_path)["predictions"]
    assert prediction["wall_ns"]["value"] == pytest.approx(10 * SECOND, rel=0.02)


@pytest.mark.parametrize(
    "spoil, reason",
    [
        (lambda path: path.unlink(), "its job's rank 2 is missing"),
        (lambda path: uneven(50, 2).save(path, exit_status=1), "the program failed"),
        (
            lambda path: path.write_bytes(b"".join(uneven(50, 2).packets()[:-1])),
            "the trace is incomplete",
        ),
    ],
    ids=["missing", "failed", "incomplete"],
)
def test_one_bad_rank_leaves_its_whole_job_out(tmp_path, spoil, reason):
    spoil(save_jobs(tmp_path, uneven) / "n-50.0.rank2.pb")
    result = predict(tmp_path)
    assert [size["params"]["n"] for size in result["size"]["measured"]] == [25, 100]
    (note,) = [note for note in result["notes"] if note.startswith("Left out")]
    assert "n-50.0" in note and reason in note


def test_one_rank_is_not_the_job(tmp_path):
    trace = uneven(100, 0).save(tmp_path / "rank0.pb")
    assert "rank 1 is missing" in analyzer.refusal("predict", "--scale", 2, trace)


def faulted(n):
    program = process(n)
    illegal_address = 700
    for _ in range(3):
        program.call(
            "cudaDeviceSynchronize", pb.WAIT_DEVICE, flags=pb.FAILED, error=illegal_address
        )
    return program


def test_a_run_whose_context_was_killed_is_left_out(tmp_path):
    for n in SIZES:
        process(n).save(tmp_path / f"{n}.pb")
    trace = faulted(200).save(tmp_path / "200.pb")
    result = predict(tmp_path)
    assert runs_of(result) == [1, 1, 1]
    assert f"Left out {trace}: a fault killed the GPU context" in " ".join(result["notes"])
    assert "a fault killed the GPU context" in analyzer.refusal("predict", "--scale", 2, trace)


def unreplayable(n):
    """Half of its time goes to a kernel whose launch the trace lacks."""
    program = process(n)
    program.launch("unseen", n * MS)
    program.calls[-1]["correlation_id"] = 10**6
    program.calls[-1]["operation"] = pb.EVENT_RECORD
    program.synchronize(line=5)
    return program


@pytest.mark.parametrize("question", [["--scale", 10], ["--at", "n=1000"], ["--target", "l4"]])
def test_nothing_is_predicted_from_a_replay_that_misses(tmp_path, question):
    trace = unreplayable(100).save(tmp_path / "100.pb")
    assert "misses its own wall time by -49%" in analyzer.refusal("predict", *question, trace)


def test_smaller_sizes_do_not_stand_in_for_a_largest_that_cannot_be_replayed(tmp_path):
    traces = tmp_path / "gpu"
    traces.mkdir()
    for n in SIZES:
        process(n).save(traces / f"{n}.pb")
    unreplayable(200).save(traces / "200.pb")
    timings = tmp_path / "cpu.csv"
    timings.write_text("n,seconds\n25,1\n50,2\n100,4\n")
    for command in ["predict", "--scale", 10], ["offload", "--cpu", timings]:
        assert "none of those can be replayed" in analyzer.refusal(*command, traces)

    process(200).save(traces / "200-again.pb")
    result = predict(traces)
    assert runs_of(result) == [1, 1, 1, 1] and "200.pb: replayed" in " ".join(result["notes"])


def test_hashing_is_in_no_figure(tmp_path):
    def results(hashing_ns_per_byte):
        folder = tmp_path / str(hashing_ns_per_byte)
        folder.mkdir()
        for n in SIZES:
            program = process(n)
            for turn in range(5):
                program.upload(n * MB, content_hash=turn + 1, line=5)
                program.calls[-1]["recorder_ns"] = hashing_ns_per_byte * n * MB
                program.block_until(program.now + hashing_ns_per_byte * n * MB)
                program.launch("use", MS, line=6)
                program.synchronize(line=7)
            program.save(folder / f"{n}.pb")
        figures = []
        for question in [folder], [folder / "100.pb"], ["--target", "l4", folder]:
            (prediction,) = predict(*question)["predictions"]
            figures += [prediction["wall_ns"]["value"], *prediction["classes"].values()]
            figures += [finding["saving_at_size_ns"] for finding in prediction["findings"]]
        result = analyzer.data("offload", "--cpu", timings, "--at=n=1000", folder)
        forms = result["comparisons"][0]["forms"].values()
        return figures + [form["with_start_up"]["wall_ns"]["value"] for form in forms]

    timings = tmp_path / "cpu.csv"
    timings.write_text("n,seconds\n25,1\n50,2\n100,4\n")
    assert results(1) == pytest.approx(results(0), rel=0.01)


def test_staging_behind_a_kernel_grows_with_the_copy_and_goes_with_pinning(tmp_path):
    def staged(n):
        program = process(n, kernel_ns=MS)
        for _ in range(50):
            program.launch("step", 100 * US, line=5)
            program.done[DEFAULT_STREAM] += n * 10 * US
            program.upload(n * 20_000, source_address=1 << 40, line=6)
        return program

    for n in SIZES:
        staged(n).save(tmp_path / f"{n}.pb")
    (far,) = predict(tmp_path)["predictions"]
    (measured,) = predict(tmp_path / "100.pb", sizes=[100])["predictions"]
    assert far["wall_ns"]["value"] == pytest.approx(staged(1000).wall_ns, rel=0.03)
    (pinning,) = (item for item in measured["findings"] if item["id"] == "pageable-transfer")
    assert pinning["saving_at_size_ns"] == pytest.approx(pinning["saving_as_recorded_ns"], rel=0.05)
