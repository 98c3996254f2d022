"""CPU against GPU, on made-up programs whose true times are known, and on real recordings."""

import json
import math
import statistics

import pytest

from support import analyzer
from support.paths import TRACES
from support.simulate import GB, MB, MS, US, Program
from support.tracefile import pb

SIZES = [MB, 2 * MB, 4 * MB, 8 * MB, 16 * MB]
START_UP_NS = 200 * MS
HOST, DEVICE = 1 << 32, 1 << 44


def started(n, **options):
    program = Program(**dict(params=f"n={n}") | options)
    program.start_up(START_UP_NS)
    return program


def streaming(n, memory=pb.PAGEABLE, launches=1, **options):
    """1 ns of host code, 20 bytes each way and 1 ns of kernel for each item."""
    program = started(n, **options)
    program.host(2 * MS + n)
    program.allocate(20 * n, line=2)
    program.upload(20 * n, memory=memory, source_address=HOST, address=DEVICE, line=3)
    for _ in range(launches):
        program.launch("stream", US + n, max(n // 256, 1), line=4)
    program.download(20 * n, memory=memory, address=HOST, source_address=DEVICE, line=5)
    return program


def all_pairs(n):
    program = started(n)
    program.upload(16 * n, memory=pb.PINNED, line=1)
    program.launch("pairs", US + n * n / 1e7, max(n // 256, 1), line=2)
    program.synchronize(line=3)
    return program


def stepping(n, form="changed"):
    """Ten steps. Between them the data visits the host, unless the form is `full`."""
    program = started(n)
    for step in range(10):
        up = dict(source_address=HOST, address=DEVICE, data=100 + step)
        down = dict(address=HOST, source_address=DEVICE, data=500 + step)
        if form == "unchanged":
            down["data"] = 101 + step
        if form != "full" or step == 0:
            program.upload(20 * n, line=1, **up)
        program.launch("step", US + n, n // 256, line=2)
        if form != "full" or step == 9:
            program.download(20 * n, line=3, **down)
        if form == "changed" and step < 9:
            program.host(5 * n)
        elif form == "full" and step < 9:
            program.launch("between", US + n / 10, n // 256, line=4)
    return program


def batches(n):
    """Each result comes back into the buffer that the next batch leaves from."""
    program = started(n)
    for batch in range(n // 250_000):
        program.upload(5 * MB, source_address=HOST, address=DEVICE, data=batch + 1, line=1)
        program.launch("batch", 250 * US, line=2)
        program.download(5 * MB, address=HOST, source_address=DEVICE, data=-batch, line=3)
        program.host(MS)
    return program


def sweep(folder, model, sizes=SIZES, **options):
    folder.mkdir(exist_ok=True)
    for n in sizes:
        model(n, **options).save(folder / f"{n}.pb")
    return folder


def timings(folder, cpu_ns, sizes=SIZES, jitter=(1,)):
    rows = [f"{n},{cpu_ns(n) * factor / 1e9:.9f}\n" for n in sizes for factor in jitter]
    (folder / "cpu.csv").write_text("".join(rows))
    return folder / "cpu.csv"


def offload(folder, model, cpu_ns, *options, sizes=SIZES, **shape):
    gpu = sweep(folder / "gpu", model, sizes, **shape)
    return analyzer.data("offload", "--cpu", timings(folder, cpu_ns, sizes), gpu, *options)


def true_break_even(model, cpu_ns, less_ns=0):
    low, high = 100, 1e10
    while high > 1.001 * low:
        middle = math.sqrt(low * high)
        wins = model(int(middle)).wall_ns - less_ns < cpu_ns(middle)
        low, high = (low, middle) if wins else (middle, high)
    return high


def wall_ns(result, form, start_up="with_start_up"):
    return result["comparisons"][0]["forms"][form][start_up]["wall_ns"]["value"]


@pytest.mark.parametrize("side", ["below", "above"])
@pytest.mark.parametrize(
    ("model", "cpu_ns"),
    [
        (streaming, lambda n: 3 * MS + 30 * n),
        (streaming, lambda n: n * math.log2(n)),
        (streaming, lambda n: 30 * n * (n / MB) ** 0.2),
        (all_pairs, lambda n: 20 * n + n * n / 1e5),
    ],
)
def test_break_even_from_sizes_on_one_side(tmp_path, model, cpu_ns, side):
    truth = true_break_even(model, cpu_ns)
    sizes = sorted(int(truth * 2.0 ** (i if side == "above" else -i)) for i in range(1, 6))
    cpu = timings(tmp_path, cpu_ns, sizes, jitter=(0.99, 1, 1.3))
    result = analyzer.data("offload", cpu, sweep(tmp_path / "gpu", model, sizes))
    for key, less_ns in (("with_start_up", 0), ("without_start_up", START_UP_NS)):
        found, truth = (
            result["break_even"]["recorded"][key],
            true_break_even(model, cpu_ns, less_ns),
        )
        if not less_ns:
            assert found["value"] == pytest.approx(truth, rel=0.06)
        assert truth < 200 or (found["low"] or 0) <= truth <= found["high"], key


def test_speed_ups_ceiling_and_curves(tmp_path):
    result = offload(tmp_path, streaming, lambda n: 30 * n, "--at", "n=160M")
    forms, true_ns = result["comparisons"][0]["forms"], streaming(160 * MB).wall_ns
    for form, key, ns in [
        ("recorded", "with_start_up", true_ns),
        ("recorded", "without_start_up", true_ns - START_UP_NS),
        ("host-only", "with_start_up", 162 * MS + START_UP_NS),
        ("host-only", "without_start_up", 162 * MS),
    ]:
        assert forms[form][key]["speed_up"]["value"] == pytest.approx(4800 * MS / ns, rel=0.04)
    curves, size = result["curves"], result["break_even"]["recorded"]["with_start_up"]["value"]
    gpu = curves["wall_ns"]["recorded"]["with_start_up"]
    for n, cpu_ns, gpu_ns in zip(curves["sizes"], curves["cpu_ns"], gpu, strict=True):
        assert (gpu_ns["value"] < cpu_ns["value"]) == (n > size)
    assert curves["ends_at_device_memory"]
    assert curves["sizes"][-1] == pytest.approx(80 * GB / 20, rel=0.01)


@pytest.mark.parametrize(
    ("cpu_ns", "shape", "outcome", "words"),
    [
        (lambda n: 2 * n, {}, "never", "CPU: never"),
        (lambda n: 900 * MS + 30 * n, {}, "always", "CPU: always"),
        (lambda n: 250 * MS + n, {}, "below", "CPU only below"),
        (lambda n: 8 * n, dict(memory_bytes=GB), "never", "memory is full at n=20M"),
    ],
)
def test_other_outcomes(tmp_path, cpu_ns, shape, outcome, words):
    found = offload(tmp_path, streaming, cpu_ns, **shape)["break_even"]["recorded"]["with_start_up"]
    assert (found["outcome"], found["value"]) == (outcome, None)
    screen = analyzer.text("offload", tmp_path / "cpu.csv", tmp_path / "gpu")
    assert words in screen and max(map(len, screen.splitlines())) <= 100


def test_kinds_of_memory(tmp_path):
    def forms(**shape):
        return offload(tmp_path, streaming, lambda n: 30 * n, "--at", "n=64M", **shape)

    pageable, pinned = (streaming(64 * MB, kind).wall_ns for kind in (pb.PAGEABLE, pb.PINNED))
    registering_ns = 0.06 * 20 * 64 * MB  # the nominal price, once for the one buffer
    result = forms()
    assert wall_ns(result, "pageable") == wall_ns(result, "recorded")
    assert wall_ns(result, "pinned") == pytest.approx(pinned + registering_ns, rel=0.02)
    result = forms(memory=pb.PINNED)
    assert wall_ns(result, "pinned") == wall_ns(result, "recorded")
    assert wall_ns(result, "pageable") == pytest.approx(pageable, rel=0.06)
    assert pinned - 52 * MS < wall_ns(result, "mapped") < pinned
    evens = {
        form: result["break_even"][form]["with_start_up"]["value"] for form in result["break_even"]
    }
    assert evens["host-only"] < evens["mapped"] < evens["pinned"] < evens["pageable"]
    result = forms(memory=pb.PINNED, launches=30)  # each of which reads over the link again
    assert wall_ns(result, "mapped") > wall_ns(result, "pinned") + 300 * MS


def test_keeping_data_on_the_device(tmp_path):
    def gain(result):
        return result["comparisons"][0]["resident_gain"]["with_start_up"]

    def cpu_ns(n):
        return 545 * n  # kernels are 50 times as fast, as `between` is

    n = 64 * MB
    truth = stepping(n).wall_ns / stepping(n, "full").wall_ns
    modelled = offload(tmp_path, stepping, cpu_ns, "--at", f"n={n}")
    assert gain(modelled)["value"] == pytest.approx(truth, rel=0.03)
    assert gain(modelled)["low"] < 0.5 * truth
    assert [rung["site"] for rung in modelled["ladder"] if rung["id"] == "keep-on-device"] == [
        "app.c:3 main"
    ]
    full = sweep(tmp_path / "full", stepping, form="full")
    traced = offload(tmp_path, stepping, cpu_ns, "--at", f"n={n}", "--full", full)
    assert (modelled["resident_source"], traced["resident_source"]) == ("model", "traces")
    assert gain(traced)["value"] == pytest.approx(truth, rel=0.03)
    assert gain(traced)["low"] > 0.7 * truth

    unchanged = offload(tmp_path, stepping, cpu_ns, "--at", f"n={n}", form="unchanged")
    saved_ns = wall_ns(unchanged, "recorded") - wall_ns(unchanged, "resident")
    # Nine uploads go. The downloads stay, since the host may read them.
    assert saved_ns == pytest.approx(9 * 2 * n, rel=0.03)
    assert gain(offload(tmp_path, batches, cpu_ns)) == dict(value=1, low=1, high=1)


def test_a_hot_spot_that_is_called_for_each_query(tmp_path):
    def search(n, full=False):
        program = started(n)
        for query in range(20):
            if not full or query == 0:
                block = program.allocate(20 * n, ns=MS, line=1)
                program.upload(20 * n, source_address=HOST, address=DEVICE, data=7, line=2)
            program.launch("score", US + n, n // 256, line=3)
            if full:
                program.launch("summarise", US + n / 25, n // 256, line=4)
                continue
            program.download(4 * n, address=2 * HOST, source_address=2 * DEVICE, line=5)
            program.free(block, ns=MS, line=6)
            program.host(2 * n)
        program.download(64, line=7)
        return program

    n = 64 * MB
    result = offload(tmp_path, search, lambda n: 1040 * n, "--at", f"n={n}")
    gain = result["comparisons"][0]["resident_gain"]["with_start_up"]
    assert gain["value"] == pytest.approx(search(n).wall_ns / search(n, True).wall_ns, rel=0.12)


def test_a_real_round_trip(tmp_path):
    forms = json.loads((TRACES / "savings/stages.json").read_text())["forms"]
    slow, fixed = (
        statistics.median(run["work_ns"] for run in forms[form]["runs"])
        for form in ("slow", "fixed")
    )
    cpu = timings(tmp_path, lambda n: 2000 * MS, [1])
    result = analyzer.data("offload", cpu, f"{TRACES}/savings/stages-slow.pb:n=1")
    saved_ns = wall_ns(result, "recorded") - wall_ns(result, "resident")
    # The fixed form also pins its buffer only once.
    saved_ns += sum(r["saving_ns"] for r in result["ladder"] if r["id"] == "pinning-overhead")
    assert saved_ns == pytest.approx(slow - fixed, rel=0.25)
    assert "one size" in " ".join(result["notes"])


def test_real_recordings_predicted_downwards(tmp_path):
    """The CPU is made up so that it breaks even at the smallest size, which is then withheld."""
    folder = TRACES / "validation/options"
    measured = analyzer.data("predict", "--scale", 1, folder / "train")["size"]["measured"]
    n, ns = measured[0]["params"]["n"], measured[0]["wall_ns"]
    larger = [size["params"]["n"] for size in measured[1:]]
    cpu = timings(tmp_path, lambda size: ns * size / n, larger)
    traces = [path for size in larger for path in folder.glob(f"train/n-{size}.*")]
    found = analyzer.data("offload", cpu, *traces)["break_even"]["recorded"]["with_start_up"]
    assert found["value"] == pytest.approx(n, rel=0.1)


def test_two_parameters(tmp_path):
    def scan(n, m):
        program = started(n, params=f"n={n},m={m}")
        program.upload(10 * n, memory=pb.PINNED, line=1)
        program.launch("scan", US + n * m / 100, n // 256, line=2)
        program.synchronize(line=3)
        return program

    rows = ["m,n,seconds"]
    for n in SIZES[2:]:
        for m in (100, 200, 400):
            scan(n, m).save(tmp_path / f"{n}-{m}.pb")
            rows.append(f"{m},{n},{n * m / 1e9:.4f}")
    (tmp_path / "cpu.txt").write_text("\n".join(rows))
    result = analyzer.data("offload", tmp_path / "cpu.txt", tmp_path, "--at", "n=1M,m=50")
    truth = true_break_even(lambda n: scan(n, 50), lambda n: 50 * n)
    found = result["break_even"]["recorded"]["with_start_up"]
    assert found["value"] == pytest.approx(truth, rel=0.05)
    assert "headed n" in analyzer.refusal("offload", timings(tmp_path, lambda n: n), tmp_path)


def ratings_of(result):
    return {item["id"]: item["rating"] for item in result["difficulty"]["attributes"]}


def test_an_easy_and_a_hard_problem(tmp_path):
    def wavefront(n):
        program = started(n)
        program.host(8 * n)
        program.upload(100 * n, source_address=HOST, line=1)
        for _ in range(100):
            program.launch("diagonal", 10 * US, 20, line=2)
            program.work[-1]["shared_bytes"] = 4096
        program.synchronize(line=3)
        return program

    easy = offload(tmp_path, all_pairs, lambda n: n * n / 1e4)
    assert list(ratings_of(easy).values()) == ["easy"] * 5 + ["not measured"] * 2
    assert easy["difficulty"]["rating"] == "easy"
    assert [rung["id"] for rung in easy["ladder"]] == ["start-up"]

    options = ["--divergence", "high", "--access", "mixed"]
    hard = offload(tmp_path, wavefront, lambda n: 20 * n, *options)
    assert list(ratings_of(hard).values()) == ["hard"] * 6 + ["moderate"]
    assert hard["difficulty"]["rating"] == "hard"
    evidence = [item["evidence"] for item in hard["difficulty"]["attributes"]]
    assert "40% of the CPU's time" in evidence[0] and "5,120 threads" in evidence[1]
    tiers = [("basic", "intermediate", "advanced").index(rung["tier"]) for rung in hard["ladder"]]
    assert tiers == sorted(tiers) and set(tiers) == {0, 1, 2}
    rungs = {rung["id"]: rung for rung in hard["ladder"]}
    (finding,) = analyzer.data(tmp_path / f"gpu/{SIZES[-1]}.pb")["findings"]
    assert rungs[finding["id"]]["saving_ns"] == pytest.approx(
        finding["saving_ns"]["value"], rel=0.05
    )
    assert rungs["inherent-parallelism"]["saving_ns"] is None
    assert rungs["inherent-parallelism"]["at_most_ns"] == pytest.approx(128 * MS, rel=0.01)


def test_bad_questions(tmp_path):
    trace, cpu = streaming(MB).save(tmp_path / "a.pb"), timings(tmp_path, lambda n: n)
    unsized = streaming(MB, params=None).save(tmp_path / "b.pb")
    for arguments, message in [
        ([trace], "give the CPU's timings"),
        ([cpu], "name a trace"),
        ([cpu, unsized], "TRACE:n=SIZE"),
        (["--cpu", trace, trace], "not text"),
        (["--cpu", TRACES / "savings", trace], "no timings"),
        ([cpu, trace, "--access", "odd"], "regular, mixed or irregular"),
        ([cpu, trace, "--at", "rows=5"], "no size called rows"),
    ]:
        assert message in analyzer.refusal("offload", *arguments)


@pytest.mark.parametrize("app", ["blowfish", "viterbi", "seqscan"])
def test_break_even_of_a_real_app(app):
    folder = TRACES / "offload/h100" / app
    measured = json.loads((folder / "break-even.json").read_text())["break_even"]
    result = analyzer.data("offload", "--cpu", folder / "cpu", folder / "gpu")
    predicted = result["break_even"]["recorded"]["with_start_up"]
    assert predicted["outcome"] == "from" and predicted["value"] == pytest.approx(measured, rel=0.2)


def searching(n, **hashes):
    program = started(n)
    for _ in range(20):
        program.upload(20 * n, source_address=HOST, address=DEVICE, line=1, **hashes)
        program.launch("score", US + n, n // 256, line=2)
        program.synchronize(line=3)
    return program


def test_repeats_that_only_samples_show_are_never_dropped_outright(tmp_path):
    def result(**hashes):
        return offload(tmp_path, searching, lambda n: 1000 * n, "--at", "n=64M", **hashes)

    def gain(result):
        return result["comparisons"][0]["resident_gain"]["with_start_up"]

    compared, sampled = result(data=7), result(content_hash=7)
    assert gain(sampled)["value"] == pytest.approx(gain(compared)["value"], rel=0.05)
    assert gain(sampled)["low"] <= 1 < 2 < gain(compared)["low"]
    rungs = {rung["id"]: rung["advice"] for rung in sampled["ladder"]}
    assert "repeated-upload" not in rungs and "what the host changes" in rungs["keep-on-device"]
    assert ["samples" in " ".join(one["notes"]) for one in (compared, sampled)] == [False, True]
    crowded = offload(tmp_path, searching, lambda n: 1000 * n, "--at", "n=5G", content_hash=7)
    assert gain(crowded)["value"] == 1


def test_the_ladder_offers_pinning_beside_a_better_fix(tmp_path):
    result = offload(tmp_path, searching, lambda n: 1000 * n, "--at", "n=64M", data=7)
    assert {"repeated-upload", "pinned-memory"} <= {rung["id"] for rung in result["ladder"]}
