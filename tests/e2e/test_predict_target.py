"""Prediction for another GPU or link, between made-up machines whose ratios are known."""

import json

import pytest

from support import analyzer
from support.paths import ROOT, TRACES
from support.simulate import DEVICE, GB, MB, MS, US, Program
from support.tracefile import pb

RATES = dict(int32=30e12, fp16=120e12, fp32=60e12, fp64=30e12)
# One pass over 10 GB, at the 92% of its rated bandwidth that a card is taken to reach.
PASS_NS = round(10 * GB / (0.92 * DEVICE["memory_bytes_per_second"]) * 1e9)


def profile(path, memory=1, rates=(), **changes):
    """The simulated GPU, with its memory and each rate so many times as fast."""
    device = DEVICE | dict(name=path.stem, compute_major=9, clock_khz=2_000_000) | changes
    device["memory_bytes_per_second"] *= memory
    size = device["multiprocessors"] / DEVICE["multiprocessors"]
    factors = dict(rates)
    throughput = {f"{k}_ops_per_second": v * size * factors.get(k, 1) for k, v in RATES.items()}
    document = dict(schema=1, source="data sheet", device=device, throughput=throughput)
    path.write_text(json.dumps(document))
    return path


def kernel(folder, ns, footprint=10 * GB, launches=1, name="void ns::work<float>(float*)", **shape):
    program = Program(params="n=1000")
    program.allocate(footprint, line=1)
    for _ in range(launches):
        program.launch(name, ns, line=2, **dict(blocks=80_000) | shape)
    program.synchronize(line=3)
    return program.save(folder / "kernel.pb")


def predict(trace, target, *options):
    recorded = profile(trace.with_name("recorded.json"))
    result = analyzer.data("predict", "--machine", recorded, "--target", target, *options, trace)
    return result["predictions"][0]


def slowdown(prediction, end="value", key="kernel_ns"):
    return prediction[key][end] / prediction["on_recorded_machine"][key]


def test_the_range_spans_the_cases_and_a_bound_narrows_it(tmp_path):
    trace = kernel(tmp_path, 100 * MS)
    target = profile(tmp_path / "other.json", memory=2, rates=dict(int32=0.5, fp64=1 / 32))
    unknown = predict(trace, target)
    assert 0.45 < slowdown(unknown, "low") < 0.5 and 32 < slowdown(unknown, "high") < 35
    for bound, factor in [
        ("work=memory", 0.5),
        ("*=int32", 2),
        ("ns::w*=fp32", 1),
        ("wo*=fp64", 32),
    ]:
        known = predict(trace, target, "--bound", bound)
        assert slowdown(known) == pytest.approx(factor, rel=0.01)
        assert slowdown(known, key="wall_ns") == pytest.approx(factor, rel=0.02)
        assert known["kernel_ns"]["high"] < 1.15 * known["kernel_ns"]["low"]
    assert slowdown(predict(trace, target, "--bound", "work=fp32,int32"), "high") < 3
    larger = predict(trace, target, "--bound", "work=fp64", "--at", "n=4000")
    assert larger["kernel_ns"]["value"] == pytest.approx(4 * 32 * 100 * MS, rel=0.01)


def test_the_likely_value_follows_the_time_of_one_pass_over_memory(tmp_path):
    target = profile(tmp_path / "other.json", memory=1.5)
    for ns, factor in [(PASS_NS, 2 / 3), (2 * PASS_NS, 1)]:
        assert slowdown(predict(kernel(tmp_path, ns), target)) == pytest.approx(factor, rel=0.02)
    assert slowdown(predict(kernel(tmp_path, 400 * MS), target)) == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(("downloads", "factor"), [([10 * GB], 2 / 3), ([100 * MB] * 100, 1)])
def test_work_in_place_crosses_the_bus_twice(tmp_path, downloads, factor):
    program = Program()
    program.allocate(10 * GB, line=1)
    program.upload(10 * GB, line=2)
    program.launch("work", 2 * PASS_NS, line=3, blocks=80_000)
    for size in downloads:
        program.download(size, line=4)
    moved = predict(program.save(tmp_path / "a.pb"), profile(tmp_path / "b.json", memory=1.5))
    assert slowdown(moved) == pytest.approx(factor, rel=0.02)


@pytest.mark.parametrize(
    ("name", "factor"),
    [("ampere_sgemm_128x64_nn", 1), ("nvjet_tst_128x8_64x12", 2 / 3), ("blur_5x5", 2 / 3)],
)
def test_a_product_in_large_tiles_is_arithmetic(tmp_path, name, factor):
    moved = predict(kernel(tmp_path, PASS_NS, name=name), profile(tmp_path / "b.json", memory=1.5))
    assert slowdown(moved) == pytest.approx(factor, rel=0.02)


@pytest.mark.parametrize(("memory", "factor"), [(1.5, 1), (0.1, 10)])
def test_tiny_blocks_gain_nothing_from_faster_memory_but_lose_by_slower(tmp_path, memory, factor):
    trace = kernel(tmp_path, PASS_NS, blocks=4_700_000, threads=128)
    moved = predict(trace, profile(tmp_path / "other.json", memory=memory))
    assert slowdown(moved) == pytest.approx(factor, rel=0.02)


@pytest.mark.parametrize(
    ("name", "ns", "low", "high"),
    [
        ("scale(double*, int)", 400 * MS, 31, 33),
        ("void scale<double>(Array)", 400 * MS, 31, 33),
        ("void fill<float, normal(Tensor, double)::{lambda()#1}>(long)", 400 * MS, 0.99, 1.01),
        ("scale(double*, int)", PASS_NS / 10, 1, 5),
    ],
)
def test_slow_doubles_hold_up_only_kernels_that_compute_in_them(tmp_path, name, ns, low, high):
    target = profile(tmp_path / "other.json", rates=dict(fp64=1 / 32))
    assert low < slowdown(predict(kernel(tmp_path, ns, name=name), target)) < high


@pytest.mark.parametrize(("blocks", "factor"), [(80_000, 2), (50, 1), (201, 5 / 3)])
def test_waves_on_half_the_multiprocessors(tmp_path, blocks, factor):
    trace = kernel(tmp_path, 100 * MS, blocks=blocks, threads=1024)
    target = profile(tmp_path / "half.json", multiprocessors=50)
    moved = predict(trace, target, "--bound", "work=fp32")
    assert slowdown(moved) == pytest.approx(factor, rel=0.01)


def test_launch_bound_kernels_do_not_scale(tmp_path):
    target = profile(tmp_path / "fast.json", memory=4, multiprocessors=400)
    moved = predict(kernel(tmp_path, 1.6 * US, launches=500), target)
    assert moved["kernels"][0]["launch_bound"] and slowdown(moved) > 0.94


def test_data_that_leaves_or_stays_in_l2(tmp_path):
    trace, bound = kernel(tmp_path, MS, footprint=20 * MB), ["--bound", "work=memory"]
    stays = predict(trace, profile(tmp_path / "a.json", memory=0.1), *bound)
    leaves = predict(trace, profile(tmp_path / "b.json", memory=0.1, l2_bytes=4 * MB), *bound)
    assert slowdown(stays) == pytest.approx(1, rel=0.01) and slowdown(leaves) > 10


def test_a_card_that_is_too_small(tmp_path):
    trace, target = kernel(tmp_path, MS), profile(tmp_path / "small.json", memory_bytes=4 * GB)
    moved = predict(trace, target)
    assert (moved["fits_device"], moved["device_full_at"]) == (False, {"n": 340})
    screen = analyzer.on_a_terminal("predict", "--target", target, trace)
    assert "DOES NOT FIT" in screen and "No profile has the arithmetic rates" in screen
    assert max(map(len, screen.splitlines())) <= 100


@pytest.mark.parametrize(
    ("memory", "link", "low", "high"),
    [
        (pb.PINNED, "pcie5-x16", 0.999, 1.001),
        (pb.PINNED, "pcie3-x16", 3.7, 4),
        (pb.PAGEABLE, "pcie4-x16", 0.999, 1.02),
        (pb.PAGEABLE, "pcie3-x16", 1.02, 1.3),
    ],
)
def test_another_link(tmp_path, memory, link, low, high):
    program = Program()
    program.upload(GB, memory=memory)
    program.launch("work", 10 * MS)
    program.synchronize()
    moved = predict(program.save(tmp_path / "a.pb"), link)
    assert low < slowdown(moved, key="copy_ns") < high and slowdown(moved) == 1


@pytest.mark.parametrize("scale", ["1x", "10x"])
def test_copies_that_share_the_link_are_no_faster_on_the_same_one(scale):
    trace = TRACES / f"cards/duplex/{scale}.pb"
    (moved,) = analyzer.data("predict", "--target", "h100-sxm-measured", trace)["predictions"]
    assert slowdown(moved, key="copy_ns") == pytest.approx(1, rel=0.03)


def test_every_bundled_profile_on_a_real_recording():
    trace = next((TRACES / "validation/heat/target").glob("*.1.pb"))
    listing = analyzer.refusal("predict", "--target", "gtx1", trace)
    factors = {}
    for path in (ROOT / "analyzer/profiles").glob("*.json"):
        assert f" {path.stem} " in listing
        result = analyzer.data("predict", "--target", path.stem, trace)
        slow_doubles = path.stem in ("t4", "l4", "l40s", "rtx4090")
        assert [note[:16] for note in result["target"]["notes"]] == [
            "Double precision"
        ] * slow_doubles
        factors[path.stem] = slowdown(result["predictions"][0])
    assert factors["h200"] == pytest.approx(1, rel=0.02)
    assert factors["h200"] < factors["h100-sxm"] < factors["a100-sxm"] < factors["t4"]
    both = analyzer.prose("predict", "--target", "L4", "--target", "pcie3-x16", trace)
    assert "NVIDIA L4 (data sheet) on PCIe 3 x16" in both


def test_what_the_prediction_cannot_know_is_said(tmp_path):
    def screen(name, *options):
        return analyzer.prose("predict", "--target", "pcie3-x16", *options, TRACES / name)

    assert "traffic over the link a trace cannot see" in screen("seqscan/1g-mapped.pb")
    assert "Note" not in screen("seqscan/1g-pinned.pb")
    other = ROOT / "analyzer/profiles/t4.json"
    assert "of another GPU (Tesla T4)" in screen("seqscan/1g-pinned.pb", "--machine", other)


def test_library_kernels_can_be_told_apart():
    (trace,) = (TRACES / "cards/h100/transformer/1x").glob("*.pb")
    screen = analyzer.on_a_terminal("predict", "--target", "h200", trace)
    assert "  cutlass_80_simt_sgemm_256x128_8x4_nt_align1\n" in screen
    assert max(map(len, screen.splitlines())) <= 100


def test_tensor_cores_are_named_and_a_site_has_one_row():
    folder = TRACES / "cards/h100/convolution/1x"
    result = analyzer.data("predict", "--target", "a100-sxm", folder)
    assert any("tensor cores" in note for note in result["target"]["notes"])
    rows = [(kernel["name"], kernel["site"]) for kernel in result["predictions"][0]["kernels"]]
    assert len(rows) == len(set(rows)) > 3


def test_bad_targets(tmp_path):
    trace = kernel(tmp_path, MS)
    (tmp_path / "empty.json").write_text("{}")
    for arguments, message in [
        (["--bound", "work=fp32"], "name that with --target"),
        (["--target", "t4", "--bound", "work=fast"], "--bound takes KERNEL=CASE"),
        (["--target", "t4", "--bound", "play=fp32"], "The traces have:\ngpuanalyze:   work"),
        (["--target", "pcie4-x16", "--bound", "work=fp32"], "a link alone"),
        (["--target", tmp_path / "empty.json"], "neither a GPU"),
        (["--target", profile(tmp_path / "odd.json", l2_bytes=-1)], "device.l2_bytes must be"),
        (["--target", trace], "not JSON"),
    ]:
        assert message in analyzer.refusal("predict", *arguments, trace)


@pytest.mark.parametrize("name", ["adam", "embedding", "transformer"])
def test_an_h200_from_a_real_h100_recording(name):
    (trace,) = (TRACES / "cards/h100" / name / "1x").glob("*.pb")
    (truth,) = json.loads((TRACES / "cards/h200.json").read_text())["kernel_ns"][name]["1"]
    (moved,) = analyzer.data("predict", "--target", "h200-measured", trace)["predictions"]
    unchanged = moved["on_recorded_machine"]["kernel_ns"]
    assert abs(moved["kernel_ns"]["value"] - truth) < abs(unchanged - truth) / 2
    assert moved["kernel_ns"]["low"] < truth < moved["kernel_ns"]["high"]
