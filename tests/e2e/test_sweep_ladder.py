"""`sweep --for` chooses its sizes. Simulated runs already in the folder stand for a GPU."""

import re

import pytest

from support import analyzer, standin
from support.simulate import MB, MS, SECOND, US, Program
from support.standin import PROCESS_PROGRAM, run_record
from support.tracefile import pb

pytestmark = standin.needs_recorder


def program(n, size, blocks, kernel_ns, batches=1):
    run = Program(params=f"n={n}")
    run.start_up()
    run.allocate(size, line=1)
    for _ in range(batches):
        run.upload(size, memory=pb.PINNED, line=2)
        run.launch("work", kernel_ns, max(blocks, 1), line=3)
    run.synchronize(line=4)
    return run


def stream(n):
    return program(n, 100 * n, n // 256, 2 * US + n // 10)


def matrix(n):
    return program(n, 12 * n * n, n * n // 256, 2 * US + n**3 // 5000)


def all_pairs(n):
    return program(n, 16 * n, n // 256, 30 * n)


def in_batches(n):
    return program(n, MB, 100, MS, batches=n // 2**14)


def slow(n):
    return program(n, 100 * n, n // 256, n * SECOND // 2**15)


def climb(folder, model, target, *options):
    """The sizes chosen, and what was said. A size that is missing fails, and is then supplied."""
    sizes = []
    while True:
        arguments = ["sweep", f"--for=n={target}", "--repeats=1", "--keep", "--no-counters"]
        said = run_record(folder, *arguments, *options, "--", "false", "{n}", status=(0, 2)).stderr
        wanted = re.search(r"n-(\d+)\.1\.log", said)
        if not wanted:
            assert f"predict --at n={target} sweep" in said
            return sizes, " ".join(said.split())
        sizes.append(int(wanted[1]))
        assert len(sizes) < 20
        model(sizes[-1]).save(folder / f"sweep/n-{sizes[-1]}.1.pb")


def test_it_stops_once_two_sizes_fill_the_gpu_from_beyond_l2(tmp_path):
    sizes, said = climb(tmp_path, stream, 2**24)
    assert sizes == [2**power for power in range(14, 22)] and "in the same way" in said
    answer = analyzer.data("predict", f"--at=n={2**24}", tmp_path / "sweep")["predictions"][0]
    assert answer["wall_ns"]["value"] == pytest.approx(stream(2**24).wall_ns, rel=0.01)
    assert answer["notes"] == []


def test_the_side_of_a_matrix_goes_up_in_round_steps_that_double_the_data(tmp_path):
    sizes, _ = climb(tmp_path, matrix, 16000, "n=1000")
    assert sizes == [1000, 2000, 2816, 4000, 5632]


def test_data_that_will_never_leave_l2_is_not_waited_for(tmp_path):
    sizes, said = climb(tmp_path, in_batches, 2**24)
    assert sizes[-1] == 2**20 and "in the same way" in said


def test_it_stays_below_the_size_asked_for_and_says_what_is_unsettled(tmp_path):
    sizes, said = climb(tmp_path, all_pairs, 2**16, "n=4096")
    assert sizes == [4096, 8192, 16384, 32768] and "The GPU is not full yet, and" in said


def test_the_budget_ends_it_before_a_size_that_would_not_fit(tmp_path):
    sizes, said = climb(tmp_path, slow, 2**24, "--budget=10s")
    assert sizes[-1] == 2**17 and "about 16.5 s, and --budget is 10.0 s" in said


def test_real_runs_are_repeated_and_then_kept(tmp_path):
    command = ["sweep", "--for", "n=8", "--repeats=2", "--no-counters", "--", PROCESS_PROGRAM]
    assert "6 recorded" in run_record(tmp_path, *command, "launch", "{n}").stderr
    names = sorted(path.name for path in tmp_path.glob("sweep/*.pb"))
    assert names == [f"n-{n}.{repeat}.pb" for n in (1, 2, 4) for repeat in (1, 2)]
    assert "0 recorded, 6 already there" in run_record(tmp_path, *command, "launch", "{n}").stderr


@pytest.mark.parametrize("command", ["true", "false"])
def test_a_first_size_that_shows_nothing_ends_it(tmp_path, command):
    said = run_record(tmp_path, "sweep", "--for=n=1M", "--", command, "{n}", status=2).stderr
    assert "give the one to start from" in said and len(list(tmp_path.glob("sweep/*.log"))) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--for=1M"], "--for takes"),
        (["--for=n=1M,m=2"], "--for takes"),
        (["--for=m=1M"], "no {m}"),
        (["--for=n=1M", "n=2M"], "must be smaller"),
        (["--for=n=1M", "n=1,2"], "at most the size to start from"),
        (["--for=n=1M", "--cpu"], "cannot go with --cpu"),
        (["--for=n=1M", "--budget=60"], "--budget takes"),
        (["n=1,2", "--budget=60s"], "--budget limits"),
    ],
)
def test_bad_requests(tmp_path, arguments, message):
    assert (
        message in run_record(tmp_path, "sweep", *arguments, "--", "true", "{n}", status=2).stderr
    )
    assert not list(tmp_path.iterdir())
