"""That the parts of offload's answer agree with each other, and say what they rest on."""

import math
import re

import pytest
from test_offload import SIZES, offload, started, stepping, streaming, sweep, timings, wall_ns

from support import analyzer
from support.paths import TRACES
from support.simulate import MB, MS, US
from support.tracefile import pb


def words(*arguments):
    screen = analyzer.text("offload", *arguments)
    assert max(map(len, screen.splitlines())) <= 100
    return " ".join(screen.split())


def words_of_last(folder, *options):
    return words(folder / "cpu.csv", folder / "gpu", *options)


def break_even(result):
    return result["break_even"]["recorded"]["with_start_up"]


@pytest.mark.parametrize(("name", "size"), [("options", "n=200M"), ("editdistance", "n=30000")])
def test_table_ladder_and_predict_save_the_same(tmp_path, name, size):
    traces = TRACES / "validation" / name / "train"
    result = analyzer.data("offload", timings(tmp_path, lambda n: n), traces, "--at", size)
    rungs = {rung["id"]: rung for rung in result["ladder"]}
    pinning_ns = wall_ns(result, "recorded") - wall_ns(result, "pinned")
    assert rungs["pageable-transfer"]["saving_ns"] == pytest.approx(pinning_ns, rel=0.01)
    assert not any(map(str.isdigit, rungs["pageable-transfer"]["advice"]))
    assert rungs["first-touch"]["saving_ns"] < pinning_ns  # pinning touches the pages too
    (prediction,) = analyzer.data("predict", "--at", size, traces)["predictions"]
    for finding in prediction["findings"]:
        assert finding["saving_at_size_ns"] == rungs[finding["id"]]["saving_ns"]


def test_pinning_is_paid_for_at_the_size_asked(tmp_path):
    n = 160 * MB
    registering_ns = 0.06 * 20 * n  # the nominal price
    truth = streaming(n).wall_ns - streaming(n, pb.PINNED).wall_ns - registering_ns
    truth += 2 * 20 * n * (1 / 50 - 1 / 53)  # the nominal link is faster than the simulated one
    traces = sweep(tmp_path, streaming)
    (prediction,) = analyzer.data("predict", "--at", f"n={n}", traces)["predictions"]
    (pinning,) = (item for item in prediction["findings"] if item["id"] == "pageable-transfer")
    assert pinning["saving_at_size_ns"] == pytest.approx(truth, rel=0.02)


def test_the_curve_reaches_every_size_asked(tmp_path):
    traces = [f"{streaming(n * MB).save(tmp_path / f'{n}.pb')}:n={n}" for n in (1, 2, 4)]
    cpu = timings(tmp_path, lambda n: 1000 * MS * n, [1, 2, 4])
    screen = words(cpu, *traces)
    assert "CPU: always, down to n=1." in screen and "the GPU wins at this size" in screen
    result = analyzer.data("offload", cpu, *traces, "--at", "n=2", "--at", "n=0.1")
    assert break_even(result)["value"] == pytest.approx(0.203, rel=0.02)


def test_full_traces_are_checked(tmp_path):
    given = [timings(tmp_path, lambda n: 30 * n), sweep(tmp_path / "gpu", streaming), "--full"]
    for shape, message in [
        (dict(name=b"Other GPU"), "ran on Other GPU, but the rest on Simulated GPU"),
        (dict(params="rows=5"), "vary in rows, but the rest in n"),
    ]:
        full = streaming(MB, **shape).save(tmp_path / "full.pb")
        assert message in analyzer.refusal("offload", *given, full)
    full = streaming(2 * MB, command=["./other"]).save(tmp_path / "full.pb")
    screen = words(*given, full)
    assert "the full form at 2M;" in screen and "full form ran at one size" in screen
    assert "another program (other)" in screen
    (measured,) = analyzer.data("offload", *given, full)["measured"]["full"]
    assert measured["params"] == {"n": 2 * MB}
    assert "--full traces are far from" in words(*given, f"{full}:n=2")


@pytest.mark.parametrize("sizes", [SIZES, SIZES[:3]])
@pytest.mark.parametrize(
    "cpu_ns", [lambda n: 300 * MS + 3 * n, lambda n: 300 * MS + n * n / 1e7, lambda n: 300 * MS]
)
def test_an_exact_law_is_followed(tmp_path, cpu_ns, sizes):
    result = offload(tmp_path, streaming, cpu_ns, "--at", "n=100G", sizes=sizes)
    assert result["comparisons"][0]["cpu_ns"]["value"] == pytest.approx(cpu_ns(100e9), rel=0.001)


def test_a_far_upper_crossing_is_rough_and_noted(tmp_path):
    until = break_even(offload(tmp_path, streaming, lambda n: 6340 * MS + n))["until"]
    assert until == pytest.approx(6138 * MS / 5, rel=0.03)
    screen = words_of_last(tmp_path)
    assert "only below about n=1.2G." in screen
    assert f"CPU wins is {until / SIZES[-1]:.0f} times beyond" in screen


def test_a_range_is_not_closed_by_wins_elsewhere(tmp_path):
    """The GPU surely wins at small sizes, loses at 32M, and wins narrowly until it is full."""
    cpu_ms = {MB: 300, 16 * MB: 310, 32 * MB: 330, 64 * MB: 600}
    result = offload(
        tmp_path, streaming, lambda n: cpu_ms[n] * MS, sizes=cpu_ms, memory_bytes=20 * 65 * MB
    )
    found = break_even(result)
    assert 32 * MB < found["value"] < 64 * MB and found["high"] is None


def test_a_device_that_is_a_cpu(tmp_path):
    result = offload(tmp_path, streaming, lambda n: 30 * n, is_cpu=True, name=b"Simulated")
    assert result["device_is_cpu"]
    for form in ("pageable", "pinned", "mapped"):
        assert wall_ns(result, form) == wall_ns(result, "recorded")
    screen = words_of_last(tmp_path, "--html", tmp_path / "page.html")
    for text in (screen, (tmp_path / "page.html").read_text()):
        assert "The device, itself a CPU, beats" in text and "pinned memory" not in text
        assert text.count("GPU") == text.count("a CPU, not a GPU") == 1


def test_a_profile_without_timings_is_not_asked_for_again(tmp_path):
    offload(tmp_path, streaming, lambda n: 30 * n)
    assert "--machine takes measured ones" in words_of_last(tmp_path)
    screen = words_of_last(tmp_path, "--machine", "l4")
    assert "--machine profile has no timings" in screen and "--machine takes" not in screen


def test_wording(tmp_path):
    offload(tmp_path, streaming, lambda n: 30 * n, sizes=[8 * MB], memory_bytes=0)
    screen = words_of_last(tmp_path, "--at", "n=80G")
    for expected in [
        "1 GPU run and 1 CPU run",
        "the GPU at 8M; the CPU at 8M,",
        "hot-spot offload ceiling",
        "only while that code stays on the host",
        "1 launch of",
        "and 2 copies",
    ]:
        assert expected in screen
    margin = (
        80e9 / break_even(analyzer.data("offload", tmp_path / "cpu.csv", tmp_path / "gpu"))["value"]
    )
    assert f"{math.floor(margin / 1000)},{round(margin) % 1000:03}x the break-even" in screen
    assert "Compared up to" not in screen
    offload(tmp_path, streaming, lambda n: 200 * MS + 6 * n, sizes=SIZES)
    assert "never, but too close to be sure" in words_of_last(tmp_path)


def test_both_parameters_of_a_verdict_are_written_alike(tmp_path):
    rows = ["n,m,seconds"]
    for n in SIZES[2:]:
        for m in (10 * MB, 20 * MB, 40 * MB):
            program = started(n, params=f"n={n},m={m}")
            program.launch("scan", US + n * m / 1e7, n // 256, line=1)
            program.synchronize(line=2)
            program.save(tmp_path / f"{n}-{m}.pb")
            rows.append(f"{n},{m},{n * m / 1e14}")
    (tmp_path / "cpu.txt").write_text("\n".join(rows))
    assert ", at m=40M." in words(tmp_path / "cpu.txt", tmp_path)


@pytest.mark.parametrize("size", ["n=300K", "n=64M"])
def test_porting_is_offered_only_where_the_host_changes_the_data(tmp_path, size):
    def advice(form):
        result = offload(tmp_path, stepping, lambda n: 545 * n, "--at", size, form=form)
        return {rung["id"]: rung["advice"] for rung in result["ladder"]}

    assert not any("Port" in text for text in advice("unchanged").values())
    assert "Port the host code" in advice("changed")["keep-on-device"]


def test_a_faster_full_form_does_not_invent_host_code(tmp_path):
    full = sweep(tmp_path / "full", streaming, memory=pb.PINNED)
    result = offload(tmp_path, streaming, lambda n: 30 * n, "--full", full)
    (rung,) = (rung for rung in result["ladder"] if rung["id"] == "keep-on-device")
    assert "Port" not in rung["advice"]


@pytest.mark.parametrize(
    ("device", "evidence"),
    [
        (dict(api=pb.OPENCL), "launches of 102,400 threads fill 50% of the GPU"),
        (dict(api=pb.OPENCL, threads_per_multiprocessor=0), "how many threads the device holds"),
        ({}, "lacks the sizes of the launches"),
    ],
)
def test_launches_without_a_group_size(tmp_path, device, evidence):
    def items(n):
        program = started(n, **device)
        program.launch("each", US + 10 * n, blocks=n, threads=0)
        program.synchronize()
        return program

    result = offload(tmp_path, items, lambda n: 900 * n, sizes=[25_600, 51_200, 102_400])
    assert evidence in result["difficulty"]["attributes"][1]["evidence"]


def test_sizes_far_below_the_break_even_read_well(tmp_path):
    result = offload(tmp_path, streaming, lambda n: 30 * n)
    screen = analyzer.text("offload", tmp_path / "cpu.csv", tmp_path / "gpu", "--at", "n=50")
    assert re.search(
        r"recorded +20\d ms +over 100,000x slower +\S+ ms +about 1,\d00x slower", screen
    )
    assert re.search(r"host code keeps \S+ ms, 1,3\d\dx the CPU's time", screen)
    assert f"1/{int(break_even(result)['value'] / 50_000)}," in screen
    assert not re.search(r"\de-\d", screen)
