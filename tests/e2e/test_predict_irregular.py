"""Prediction on made-up programs that round, cap and pad their work, or that change at one size."""

import math

import pytest
from test_predict import MB, MS, SIZES, TARGET, US, device_ns, notes_of, predict, started, sweep
from test_predict import wave_ns as wave

from support import analyzer
from support.simulate import Program
from support.tracefile import packet, pb


def scan(n, blocks=None, kernel_ns=None, **options):
    program = started(n, **options)
    program.allocate(100 * n, line=1)
    program.upload(100 * n, memory=pb.PINNED, line=2)
    program.launch("scan", kernel_ns or wave(n / 256, 400 * US), blocks or n // 256, line=3)
    program.synchronize(line=4)
    return program


def pool_grows_once(n):
    program = scan(n)
    if n > 10 * MB:
        program.allocate(64 * MB, ns=20 * MS, line=5)
    return program


def full_chunks_and_remainder(n, chunk=2**21):
    program = started(n)
    program.allocate(100 * chunk, line=1)
    for line, size in [(2, chunk)] * (n // chunk) + [(4, n % chunk)]:
        program.upload(100 * size, memory=pb.PINNED, line=line)
        program.launch("chunk", wave(size // 256, 4 * MS), size // 256, line=line + 1)
    program.synchronize(line=6)
    return program


def grid_capped_early(n):
    return scan(n, blocks=min(n // 256, 8192))


def grid_capped_at_the_last_size(n):
    return scan(n, blocks=min(n // 256, 32768))


def long_fixed_part(n):
    return scan(n, blocks=800, kernel_ns=20 * MS + 2 * n)


def padded_to_a_power_of_two(n):
    return scan(2 ** math.ceil(math.log2(n)), params=f"n={n}")


@pytest.mark.parametrize(
    "model",
    [
        full_chunks_and_remainder,
        grid_capped_early,
        grid_capped_at_the_last_size,
        long_fixed_part,
        padded_to_a_power_of_two,
    ],
)
def test_ten_times_the_data(tmp_path, model):
    (prediction,) = predict(sweep(model, tmp_path))["predictions"]
    truth = model(TARGET)
    assert prediction["wall_ns"]["value"] == pytest.approx(truth.wall_ns, rel=0.1)
    assert prediction["kernel_ns"]["value"] == pytest.approx(device_ns(truth, pb.LAUNCH), rel=0.1)


def test_a_call_that_only_the_largest_size_makes_grows_no_faster_than_the_data(tmp_path):
    (prediction,) = predict(sweep(pool_grows_once, tmp_path))["predictions"]
    extra_ns = prediction["wall_ns"]["value"] - scan(TARGET).wall_ns
    assert 0 < extra_ns < 10 * 20 * MS


def test_buffers_that_stop_growing_never_fill_the_device(tmp_path):
    def capped(n):
        program = started(n)
        program.allocate(100 * min(n, 7 * MB), line=1)
        program.launch("scan", wave(n // 256, 400 * US), n // 256, line=2)
        program.synchronize(line=3)
        return program

    (prediction,) = predict(sweep(capped, tmp_path))["predictions"]
    assert (prediction["peak_device_bytes"], prediction["device_full_at"]) == (700 * MB, None)


@pytest.mark.parametrize("sizes", [SIZES[-3:], [10**power for power in range(3, 8)]])
def test_the_time_limit_allows_for_quadratic_host_code(tmp_path, sizes):
    def quadratic(n):
        program = scan(n)
        program.host(n * n / 1e5 + 30 * n)
        return program

    (prediction,) = predict(sweep(quadratic, tmp_path, sizes))["predictions"]
    assert prediction["wall_ns"]["high"] > quadratic(TARGET).wall_ns


def test_parameters_that_grew_together_cannot_be_parted(tmp_path):
    for n in SIZES:
        scan(n, params=f"n={n},m={n // 1000}").save(tmp_path / f"{n}.pb")
    assert "Add a run at n=16000000,m=1000" in analyzer.refusal(
        "predict", "--at", "n=160M,m=1000", tmp_path
    )
    assert predict(tmp_path, at="n=160M,m=160K")["predictions"][0]["wall_ns"]["value"] > 0


def test_a_seed_is_doubted_as_the_size(tmp_path):
    for seed in "123":
        scan(MB, params=None, command=["./app", "--seed", seed]).save(tmp_path / f"{seed}.pb")
    assert "may not be the size" in notes_of(predict(tmp_path, at="n=30"))


def test_uploads_that_differ_a_little_are_one_size(tmp_path):
    for i in range(3):
        scan(16 * MB + 5000 * i, params=None).save(tmp_path / f"{i}.pb")
    result = analyzer.data("predict", "--scale", 10, tmp_path)
    assert [size["runs"] for size in result["size"]["measured"]] == [3]


def test_a_run_without_size_or_uploads_can_only_be_scaled(tmp_path):
    program = Program()
    program.allocate(80 * MB)
    program.launch("solve", MS)
    program.synchronize()
    assert "uploads nothing" in analyzer.refusal(
        "predict", "--at", "n=1e6", program.save(tmp_path / "a.pb")
    )
    screen = analyzer.prose("predict", "--scale", 10, tmp_path / "a.pb")
    assert "multiples of the recorded run" in screen and "bytes=" not in screen
    assert "At scale=10 " in screen and "run out at about scale=990" in screen
    assert analyzer.data("predict", "--scale", 10, tmp_path)["size"]["source"] == "unknown"


@pytest.mark.parametrize(
    ("tear_downs_ms", "bytes_for_each", "grows"),
    [
        ((43, 44, 94), 0, False),
        ((43, 44, 94), 100, True),
        ((50, 70, 110), 0, True),
        ((200, 357, 443, 900, 1700), 0, True),
        ((200, 1700), 0, True),
    ],
)
def test_tear_down_grows_unless_chance_explains_it(tmp_path, tear_downs_ms, bytes_for_each, grows):
    for n, tear_down_ms in zip(SIZES, tear_downs_ms, strict=False):
        for repeat in range(3):
            program = started(n)
            program.allocate(MB + bytes_for_each * n)
            program.launch("work", MS)
            program.synchronize()
            seen = pb.Process(exit_ns=program.now + (tear_down_ms + repeat) * MS, exit_status=0)
            *body, end = program.packets()
            (tmp_path / f"{n}.{repeat}.pb").write_bytes(
                b"".join([*body, packet(process=seen), end])
            )
    (prediction,) = predict(tmp_path)["predictions"]
    assert (prediction["wall_ns"]["value"] > program.wall_ns + 2 * tear_down_ms * MS) == grows
