"""No report shows a figure that cannot be true, or that its replay cannot support."""

import re

import pytest

from support import analyzer
from support.paths import ROOT, TRACES
from support.simulate import GB, MB, MS, Program

CASES = ROOT.parent / "shared/cases"
UNITS = dict(B=1, kB=1e3, MB=1e6, GB=1e9, TB=1e12, ns=1, us=1e3, ms=1e6, s=1e9)
TIME = r"([\d.]+ [num]?s)\b"
LINK_BYTES_PER_SECOND = 63.1e9  # PCIe 5 x16, the fastest that any recording was made on
REFUSED = {"threads66k.pb"}


def amount(text):
    number, unit = text.split()
    return float(number) * UNITS[unit]


def times_in(value, key=""):
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from times_in(inner, key if key.endswith("_ns") else inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from times_in(inner, key)
    elif key.endswith("_ns") and isinstance(value, int | float):
        yield key, value


def check_rates(report, screen, page):
    for copy in report["copies"]:
        rate = copy["bytes_per_second"]
        assert rate is None or rate > 0
        if copy["direction"] in ("upload", "download") and not report["device_is_cpu"]:
            assert (rate or 0) < LINK_BYTES_PER_SECOND
    findings = report["findings"] + report["minor_findings"]
    texts = [finding["evidence"] for finding in findings] + re.findall(r"<title>.*?</title>", page)
    texts += [line for line in screen.splitlines() if "load" in line]
    for text in texts:
        for rate in re.findall(r"([\d.]+ [kMGT]?B)/s", text):
            assert 0 < amount(rate) < LINK_BYTES_PER_SECOND or report["device_is_cpu"], text


def check_headline(report, screen):
    """Each figure is rounded to three digits."""
    without_ns = report["replay"]["without_recorder_ns"]
    assert (without_ns or 0) <= report["wall_ns"]
    pattern = rf"the run takes about {TIME} \(([\d.]+)x faster(?: than its {TIME})?"
    words = " ".join(screen.split())
    step = re.search(pattern.replace("the run", "a step"), words)
    if step:
        before_ns = amount(step[3]) if step[3] else report["steps"]["mean_ns"]
        saving_ns = report["combined_step_saving_ns"]["value"]
        assert before_ns - amount(step[1]) == pytest.approx(saving_ns, abs=0.02 * before_ns)
        assert float(step[2]) == pytest.approx(before_ns / amount(step[1]), rel=0.05)
    found = re.search(pattern, words)
    if found:
        after_ns = amount(found[1])
        before_ns = amount(found[3]) if found[3] else report["wall_ns"]
        saving_ns = report["combined_saving_ns"]["value"]
        assert before_ns - after_ns == pytest.approx(saving_ns, abs=0.02 * before_ns)
        assert float(found[2]) == pytest.approx(before_ns / after_ns, rel=0.05)


def check(path, tmp_path):
    report = analyzer.data(path)
    screen = analyzer.text(path, "--top", 50, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    # A fix may gain in all and yet slow the steps, as not pinning a buffer does.
    assert [key for key, ns in times_in(report) if ns < 0 and "step_saving" not in key] == []
    for output in (screen, page):
        assert not re.search(rf"[\s(>]-{TIME}|\b(nan|inf) [num]?[sB]\b", output)
    assert sum(report["classes"].values()) == report["wall_ns"]
    check_rates(report, screen, page)
    check_headline(report, screen)
    return report, screen, page


def recordings(folder):
    """Of a sweep's repeats, the first."""
    paths = sorted([*folder.rglob("*.pb"), *folder.rglob("*.json.gz")])
    return [
        pytest.param(path, id=str(path.relative_to(folder)))
        for path in paths
        if path.name not in REFUSED and not re.search(r"\.[2-9]\.pb$", path.name)
    ]


NO_CASES = pytest.param(None, marks=pytest.mark.skip("the cases are not in ../shared/cases"))


@pytest.mark.parametrize("path", recordings(TRACES) + (recordings(CASES) or [NO_CASES]))
def test_a_recording_has_sane_figures_and_no_false_failure(path, tmp_path):
    report, _, _ = check(path, tmp_path)
    if path.name not in ("faulted-kernel.pb", "killed.pb") and "mishaps" not in path.parts:
        assert (report["failed_calls"], report["missing"]["calls_missing_work"]) == ([], 0)


def test_copies_that_cannot_have_been_timed_whole_are_left_out_of_rates(tmp_path):
    program = Program()
    program.upload(10 * MB, line=1)
    program.upload(GB, line=1, rate=2000)
    program.upload(10 * MB, line=2)
    program.work[-1]["duration_ns"] = 0
    program.upload(10 * MB, line=3)
    del program.work[-1]["bytes"]
    report, screen, page = check(program.save(tmp_path / "trace.pb"), tmp_path)
    rates = {copy["line"]: copy["bytes_per_second"] for copy in report["copies"]}
    assert rates == {1: pytest.approx(10 * GB, rel=0.01), 2: None, 3: None}
    assert screen.count(" unknown ") == page.count(">unknown<") == 2


def with_hidden_dependency(delay_ns):
    """A kernel starts late for no reason that the trace shows, so the replay ends early."""
    program = Program()
    for step in range(50):
        program.upload(20 * MB, line=3)
        program.done[7] = program.now + (delay_ns if step == 25 else 0)
        program.launch("use", MS, line=4)
        program.synchronize(line=5)
    return program


def test_a_replay_that_misses_a_little_is_not_taken_for_the_recorders_cost(tmp_path):
    report, screen, _ = check(with_hidden_dependency(10 * MS).save(tmp_path / "trace.pb"), tmp_path)
    assert report["replay"]["wall_ns"] < 0.95 * report["wall_ns"]
    assert report["replay"]["without_recorder_ns"] == pytest.approx(report["wall_ns"], rel=0.005)
    assert "faster)" in screen


def test_a_replay_that_misses_a_little_hides_no_slowdown(tmp_path):
    old, new = (with_hidden_dependency(ms * MS).save(tmp_path / f"{ms}.pb") for ms in (0, 12))
    result = analyzer.data("diff", old, new)
    assert result["verdict"] == "slower"
    assert result["achieved_ns"] == pytest.approx(-12 * MS, rel=0.01)
    analyzer.run("check", "--baseline", old, "--max", "working-time=+5%", new, status=1)


def test_a_run_without_transfers_has_no_price_for_them(tmp_path):
    program = Program()
    for _ in range(2000):
        program.launch("tiny", 1000, blocks=1)
    report, screen, page = check(program.save(tmp_path / "trace.pb"), tmp_path)
    assert report["findings"] and report["wall_ns_at_10x"] < report["wall_ns"]
    for output in (screen, page):
        assert "transfers would save" not in output
        assert re.search(rf"the data: about {TIME} without the recorder", output)


def test_a_replay_that_misses_by_much_supports_no_figure(tmp_path):
    report, *outputs = check(with_hidden_dependency(50 * MS).save(tmp_path / "trace.pb"), tmp_path)
    assert (report["findings"], report["replay"]["holds"]) == ([], False)
    figures = [report[key] for key in ("free_transfers_saving_ns", "wall_ns_at_10x")]
    assert [*figures, report["replay"]["without_recorder_ns"]] == [None] * 3
    for output in outputs:
        words = " ".join(output.split())
        assert "misses its time by 25%" in words
        assert not re.search("would save|without the recorder|the run takes|x the data", words)
