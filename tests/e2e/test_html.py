"""--html: what the pages say and draw, where they may be written, and how a browser takes them."""

import json
import math
import re
import shutil
from html.parser import HTMLParser

import pytest

from browser import packed
from browser.explorer import Explorer
from support import analyzer
from support.paths import TRACES
from support.simulate import GB, MB, MS, US, Program
from support.tracefile import pb

SLOW, FIXED = TRACES / "savings/render-slow.pb", TRACES / "savings/render-fixed.pb"
BLOWFISH = TRACES / "offload/h200/blowfish"
HOSTILE = "\"'></title></text></svg><evil onload=1><img src=evil.png>&lt;<!--"
UNITS = {"ns": 1, "us": US, "ms": MS, "s": 1e9, "B": 1, "kB": 1e3, "MB": MB, "GB": GB}
UNITS |= {"": 1, "K": 1e3, "M": 1e6, "G": 1e9}


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.content = tag, dict(attributes), []

    def __getitem__(self, name):
        return self.attributes[name]

    def find(self, tag=None, style=""):
        found = []
        for child in self.content:
            if isinstance(child, Element):
                styles = child.attributes.get("class", "").split()
                if tag in (None, child.tag) and set(style.split()) <= set(styles):
                    found.append(child)
                found += child.find(tag, style)
        return found

    @property
    def text(self):
        parts = (part if isinstance(part, str) else part.text for part in self.content)
        return " ".join(" ".join(parts).split())


class StrictParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", [])]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, attributes)
        self.open[-1].content.append(element)
        if tag not in ("meta", "link"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, text):
        self.open[-1].content.append(text)


def parse(path):
    source = re.sub(r"(?s)<script.*?</script>", "", path.read_text(encoding="utf-8"))
    assert not re.search(r"\b(nan|inf)\b", source)
    parser = StrictParser()
    parser.feed(source)
    (root,) = parser.open
    return root.find("body")[0]


def page_of(folder, *arguments):
    """The page and the JSON of one command."""
    result = analyzer.data(*arguments, "--html", folder / "page.html")
    return parse(folder / "page.html"), result


def quantity(text):
    number, unit = re.match(r"([\d.,]+) ?([a-zA-Z]*)", text).groups()
    return float(number.replace(",", "")) * UNITS[unit]


def read_off(chart, coordinate, place):
    """The value at a place in a chart, as a reader gets it from the labels on a log axis."""
    ticks = [tick for tick in chart.find("text", "tick") if tick[coordinate].endswith("%")]
    (start, low), *_, (end, high) = [(float(t[coordinate][:-1]), quantity(t.text)) for t in ticks]
    return low * (high / low) ** ((float(place.rstrip("%")) - start) / (end - start))


def dots(chart, style):
    circles = [group.find("circle")[0] for group in chart.find("g", style)]
    return [(read_off(chart, "x", c["cx"]), read_off(chart, "y", c["cy"])) for c in circles]


def line(chart, style):
    points = [point.split(",") for point in chart.find("path", f"line {style}")[0]["d"][1:].split()]
    return [(read_off(chart, "x", x), read_off(chart, "y", y)) for x, y in points]


def near(value):
    return pytest.approx(value, rel=0.02)


def scaled(n, name="scale", command="./app"):
    program = Program([command, str(n)], params=f"n={n}")
    program.start_up()
    for _ in range(8):
        stack = program.stack(("/home/user/app", (name, f"src/{name[:5]}.c", 10)))
        with program.range(name):
            program.upload(8 * n, stack=stack)
            program.launch(name, n, blocks=n // 256, line=11)
            program.download(4, line=12)
    return program


def sweep(folder, **names):
    (folder / "sweep").mkdir()
    for n in (1 * MB, 2 * MB, 4 * MB, 8 * MB):
        scaled(n, **names).save(folder / f"sweep/{n}.pb")
    (folder / "cpu.csv").write_text("n,seconds\n1000000,0.1\n2000000,0.2\n4000000,0.4\n")
    return folder / "sweep"


def test_the_report_has_the_classes_and_findings_of_the_json(tmp_path):
    page, result = page_of(tmp_path, SLOW)
    assert result == analyzer.data(SLOW)
    order = ["data_linear_ns", "computation_ns", "data_constant_ns", "host_ns"]
    shares = [100 * result["classes"][key] / result["wall_ns"] for key in order]
    widths = [float(bar["style"][len("width:") : -1]) for bar in page.find("i")]
    assert widths[-4:] == pytest.approx(shares, abs=0.01)
    shares = [100 * result["steps"]["classes"][key] / result["steps"]["mean_ns"] for key in order]
    assert widths[:4] == pytest.approx(shares, abs=0.01)
    cards = page.find("div", "finding")
    assert len(cards) == len(result["findings"]) > 1
    for card, finding in zip(cards, result["findings"], strict=True):
        assert finding["id"] in card.text and finding["site"] in card.text
        assert quantity(card.text) == near(finding["saving_ns"]["value"])


@pytest.mark.parametrize(
    "command",
    [
        [SLOW],
        ["diff", SLOW, FIXED],
        ["predict", "--scale", 10, "--target", "h100-sxm", TRACES / "validation/sort/train"],
        ["offload", "--cpu", BLOWFISH / "cpu", BLOWFISH / "gpu"],
    ],
    ids=["report", "diff", "predict", "offload"],
)
def test_the_page_has_every_figure_of_the_screen(tmp_path, command):
    screen = analyzer.prose(*command, "--html", tmp_path / "page.html")
    screen = re.sub(r"and \d+ more( sites?)?, .*? in all", "", screen)  # a page has more rows
    page = parse(tmp_path / "page.html")
    figures = re.findall(r"[\d.]+(?: [num]?s\b| [kMG]?B\b|%|x\b)", screen)
    assert len(figures) > 20
    assert [figure for figure in figures if figure not in page.text] == []


def test_a_finding_over_several_lines_lists_them(tmp_path):
    program = Program()
    for _ in range(50):
        for number in range(1, 61):
            program.upload(8 * MB, line=number, source_address=number * GB)
    page, _ = page_of(tmp_path, program.save(tmp_path / "trace.pb"))
    (card,) = page.find("div", "finding")
    assert "and 59 more lines" in card.text and "and 10 more;" in card.text
    assert len(set(re.findall(r"app\.c:(\d+)", card.text))) == 50


def test_copies_lie_at_their_size_and_rate_beside_the_links_curve(tmp_path):
    program = Program()
    program.upload(80 * MB)
    program.upload(20 * MB, memory=pb.PINNED, rate=25)
    page, _ = page_of(tmp_path, program.save(tmp_path / "trace.pb"))
    (chart,) = page.find("div", "plot")
    assert dots(chart, "pageable") == [near((80 * MB, 10 * GB))]
    assert dots(chart, "pinned") == [near((20 * MB, 25 * GB))]
    assert line(chart, "pinned")[-1][1] == near(25 * GB)


def test_charts_with_nothing_to_say_are_left_out(tmp_path):
    program = Program()
    program.upload(80 * MB)
    program.launch("only", MS)
    program.download(1)
    page, _ = page_of(tmp_path, program.save(tmp_path / "trace.pb"))
    headings = [heading.text for heading in page.find("h2") + page.find("h3")]
    assert "Uploads" in headings and "Timeline" in headings
    assert not {"Downloads", "Step times", "What the host did while the GPU waited"} & {*headings}


def test_the_chart_of_step_times_shows_a_slow_step(tmp_path):
    program = Program()
    for step in range(1, 41):
        program.launch("solve", (30 if step == 25 else 3) * MS, line=11)
        program.download(4, line=12)
    page, _ = page_of(tmp_path, program.save(tmp_path / "trace.pb"))
    (chart,) = page.find("div", "plot")
    points = [point.split(",") for point in chart.find("path", "line")[0]["d"][1:].split()]
    times = [read_off(chart, "y", y) for _, y in points]
    assert times == [near(3 * MS)] * 24 + [near(30 * MS)] + [near(3 * MS)] * 15
    assert [title.text for title in chart.find("title")] == ["step 25: 30.0 ms"]
    assert chart.find("circle")[0]["cx"] == f"{points[24][0]}%" == "62.50%"


def test_a_report_on_a_sweep_draws_each_class_against_size(tmp_path):
    page, _ = page_of(tmp_path, sweep(tmp_path))
    chart = page.find("div", "plot")[-1]
    sizes = (1 * MB, 2 * MB, 4 * MB, 8 * MB)
    assert dots(chart, "wall") == [near((n, scaled(n).wall_ns)) for n in sizes]
    assert line(chart, "computation") == [near((n, 8 * n)) for n in sizes]


def test_the_predicted_curve_runs_through_the_measurements_to_the_answer(tmp_path):
    page, result = page_of(tmp_path, "predict", "--at", "n=400M", sweep(tmp_path))
    (chart,) = page.find("div", "plot")
    wall = result["predictions"][0]["wall_ns"]
    assert dots(chart, "hollow") == [near((400 * MB, wall["value"]))]
    assert line(chart, "wall")[0] == near(dots(chart, "wall")[0])
    assert line(chart, "wall")[-1] == near((400 * MB, wall["value"]))
    band = chart.find("path", "band wall")[0]["d"].split()
    assert max(read_off(chart, "y", point.split(",")[1]) for point in band) == near(wall["high"])


def test_offload_marks_the_break_even_where_the_lines_cross(tmp_path):
    page, _ = page_of(tmp_path, "offload", "--cpu", tmp_path / "cpu.csv", sweep(tmp_path))
    chart = page.find("div", "plot")[0]
    size = read_off(chart, "x", chart.find("line", "mark")[0]["x1"])
    assert 100 * size == near(scaled(round(size)).wall_ns)
    assert quantity(page.find("p", "verdict")[0].text.split("n=")[1]) == near(size)
    assert dots(chart, "cpu") == [near((n * MB, n * 100 * MS)) for n in (1, 2, 4)]


def test_diff_shows_old_beside_new_to_one_scale(tmp_path):
    page, _ = page_of(tmp_path, "diff", SLOW, FIXED)
    assert page.find("p", "verdict")[0].text in analyzer.prose("diff", SLOW, FIXED)
    assert "gone pageable-transfer" in page.text
    ((old, new),) = packed.explorers(tmp_path / "page.html", "run")
    assert [run["lengthNs"] for run in (old, new)] == [
        analyzer.data(t)["wall_ns"] for t in (SLOW, FIXED)
    ]


def test_pages_say_what_a_trace_lacks_or_leaves_out(tmp_path):
    idle = Program()
    idle.host(5 * MS)
    page, _ = page_of(tmp_path, idle.save(tmp_path / "idle.pb"))
    assert "No GPU work" in page.text and "No fix" not in page.text

    (tmp_path / "cut.pb").write_bytes(b"".join(scaled(MB).packets()[:-1]))
    page, _ = page_of(tmp_path, "--range", "scale", tmp_path / "cut.pb")
    assert "INCOMPLETE" in page.text and "Narrowed to" in page.text

    (tmp_path / "job").mkdir()
    for rank in (0, 1, 3):
        program = scaled(MB + rank)
        program.header.rank, program.header.world_size = rank, 4
        program.save(tmp_path / f"job/{rank}.pb")
    page, _ = page_of(tmp_path, tmp_path / "job")
    assert "3 of 4 ranks. MISSING: 2." in page.text and "slowest is rank 3" in page.text


def test_an_imported_trace_gets_a_page(tmp_path):
    arguments = {"device": 0, "stream": 7, "correlation": 1}
    kernel = dict(ph="X", cat="kernel", name="gemm", pid=0, tid=7, ts=50, dur=900, args=arguments)
    (tmp_path / "torch.json").write_text(json.dumps({"schemaVersion": 1, "traceEvents": [kernel]}))
    page, _ = page_of(tmp_path, tmp_path / "torch.json")
    assert page.find("h1")[0].text == "torch.json"
    assert "gemm 1 900 us" in page.text and "Notes" in page.text


def test_a_page_stays_small_with_many_sites_huge_names_and_copies_of_every_size(tmp_path):
    program = Program(["'" * 100_000] * 20)
    for i in range(2000):
        name = f"k{i}" + '"' * 3000
        stack = program.stack(("/home/user/app", (name, "app.c", i + 1)))
        with program.range(name):
            program.launch(name, US, stack=stack)
            copy = program.upload if i % 2 else program.download
            copy(math.ceil(1.012**i), memory=pb.PINNED if i % 3 else pb.PAGEABLE, stack=stack)
    trace = program.save(tmp_path / "trace.pb")
    analyzer.run("--top", 1_000_000, "--html", tmp_path / "page.html", trace)
    assert (tmp_path / "page.html").stat().st_size < 1 * MB
    assert "and 1,950 more" in parse(tmp_path / "page.html").text


def test_a_page_replaces_only_a_page(tmp_path):
    folder, timings = sweep(tmp_path), tmp_path / "cpu.csv"
    trace = shutil.copy(SLOW, tmp_path / "trace.pb")
    (tmp_path / "link.html").symlink_to(trace)
    for kept, arguments in [
        (trace, [trace]),
        (tmp_path / "link.html", ["diff", trace, trace]),
        (folder / "1000000.pb", ["predict", "--scale", 2, folder]),
        (timings, ["offload", "--cpu", timings, folder]),
    ]:
        before = kept.read_bytes()
        assert "is not a page of gpuanalyze's" in analyzer.refusal(*arguments, "--html", kept)
        assert kept.read_bytes() == before
    page = tmp_path / "page.html"
    page.write_text("<!DOCTYPE html>\n<p>mine</p>")
    analyzer.refusal("--html", page, trace)
    assert page.read_text().endswith("<p>mine</p>")
    page.unlink()
    analyzer.run("diff", "--html", page, trace, trace)
    old = page.read_text()
    analyzer.refusal("--html", page, tmp_path / "absent.pb")
    assert page.read_text() == old
    assert analyzer.text("--html", page, trace) == analyzer.text(trace)
    assert "Timeline" in parse(page).text


def test_a_page_that_cannot_be_written_is_an_error(tmp_path):
    for path, cause in [
        (tmp_path / "absent/page.html", "No such file or directory"),
        (tmp_path, "Is a directory"),
        ("/dev/full", "No space left on device"),
    ]:
        assert f"cannot write {path}: {cause}" in analyzer.refusal("--html", path, SLOW)
    assert "name of a file" in analyzer.refusal("--html", "--json", SLOW, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def hostile_pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    traces = sweep(folder, name=HOSTILE, command=HOSTILE.replace("/", ""))
    odd = scaled(MB, name=HOSTILE)
    odd.device.name = HOSTILE.encode() + b"\xff"
    odd = odd.save(folder / "<evil>\udcff.pb")
    commands = [
        [traces],
        ["predict", "--scale", 50, traces],
        ["offload", "--cpu", folder / "cpu.csv", traces],
        ["diff", odd, traces / "8000000.pb"],
    ]
    for number, command in enumerate(commands):
        analyzer.run(*command, "--html", folder / f"{number}.html")
    return sorted(folder.glob("*.html"))


def test_in_a_browser_pages_load_nothing_and_names_stay_text(browser, hostile_pages):
    for path in hostile_pages:
        browser.open(path)
        assert browser.evaluate("document.querySelectorAll('evil, img, [onload]').length") == 0
        assert "<evil onload=1><img src=evil.png>&lt;<!--" in browser.evaluate(
            "document.body.innerText"
        )
        assert browser.evaluate("document.body.lastElementChild.tagName") == "FOOTER"
        assert browser.requests() == [path.as_uri()]
        assert browser.console() == []
    browser.open(hostile_pages[0])
    timeline = Explorer(browser, ".run")
    assert "found" in timeline.search("<evil") and HOSTILE in timeline.enter()
    assert browser.evaluate("document.querySelectorAll('evil, img, [onload]').length") == 0


def test_in_a_browser_no_script_runs_but_the_pages_own(browser, hostile_pages, tmp_path):
    page = tmp_path / "page.html"
    page.write_text(
        hostile_pages[0].read_text().replace("<body>", "<body><script>ran = 1</script>")
    )
    browser.open(page)
    assert browser.evaluate("typeof ran") == "undefined"


def test_in_a_browser_pages_fit_a_phone_and_follow_the_colour_scheme(browser, hostile_pages):
    for path in hostile_pages:
        browser.open(path, width=380, scheme="dark")
        root = "document.documentElement"
        assert browser.evaluate(f"{root}.scrollWidth <= {root}.clientWidth")
    colours = "['color', 'backgroundColor'].map(name => getComputedStyle(document.body)[name])"
    for scheme, lighter in [("dark", 0), ("light", 1)]:
        browser.open(hostile_pages[0], scheme=scheme)
        sums = [sum(map(int, re.findall(r"\d+", rgb))) for rgb in browser.evaluate(colours)]
        assert sums[lighter] - sums[1 - lighter] > 500
