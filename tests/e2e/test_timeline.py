"""The page's timelines: of the run, of each fix and of the host's stacks."""

import json
import os
import re
import subprocess

import pytest

from browser import packed
from browser.explorer import SHIFT, Explorer
from support import analyzer
from support.paths import BUILD, TRACES
from support.simulate import MB, MS, US, Program
from support.tracefile import pb

CALLS, STREAM = "thread 0 calls", "GPU 0 default stream"
BLUE, ORANGE, NOTHING = [0, 114, 178, 255], [213, 94, 0, 255], [0, 0, 0, 0]
SLOW_STEP = 14


def training():
    """Steps of about 10 ms: an upload for 4, a kernel for 5, and one of 2 us among the rest."""
    program = Program()
    program.start_up(100 * MS)
    weights = program.allocate(300 * MB, line=3)
    for step in range(1, 21):
        with program.range("batch"):
            program.upload(40 * MB, line=10, source_address=1 << 30, data=step)
            program.launch("forward", (15 if step == SLOW_STEP else 5) * MS, line=11)
            program.launch("needle", 2 * US, blocks=step, line=12)
            program.launch("backward", MS, line=13)
            program.download(4, line=14)
    program.free(weights, line=20)
    program.host(50 * MS)
    return program


def page_of(folder, program, *options, **running):
    analyzer.run(program.save(folder / "t.pb"), "--html", folder / "page.html", *options, **running)
    return folder / "page.html"


def timeline_of(folder, program, *options):
    ((timeline,),) = packed.explorers(page_of(folder, program, *options), "run")
    return timeline


@pytest.fixture(scope="module")
def training_page(tmp_path_factory):
    return page_of(tmp_path_factory.mktemp("training"), training())


@pytest.fixture
def timeline(browser, training_page):
    browser.open(training_page)
    yield Explorer(browser, ".run")
    assert [said for said in browser.console() if "getImageData" not in str(said)] == []


def test_every_call_and_its_work_are_where_they_ran(training_page):
    program = training()
    ((timeline,),) = packed.explorers(training_page, "run")
    bars, origin_ns = timeline["bars"], program.header.start_ns
    for lane, rows in [(CALLS, program.calls), (STREAM, program.work)]:
        assert [(bar["start"], bar["ns"], bar["link"]) for bar in bars[lane]] == [
            (row["start_ns"] - origin_ns, row["duration_ns"], row["correlation_id"]) for row in rows
        ]
    assert [bar["amount"] for bar in bars["steps"]] == list(range(1, 21))
    assert [bar["name"] for bar in bars["thread 0 ranges"]] == ["batch"] * 20
    assert not timeline["summarised"]


def test_memory_follows_allocations_and_frees(tmp_path):
    program = Program()
    first, second = program.allocate(30 * MB), program.allocate(50 * MB)
    program.allocate(7 * MB, pb.ALLOCATE_PINNED)
    program.launch("use", MS)
    program.free(first)
    program.free(second)
    bars = timeline_of(tmp_path, program)["bars"]
    assert [bar["amount"] for bar in bars["device memory"]] == [30 * MB, 80 * MB, 50 * MB]
    assert [bar["amount"] for bar in bars["pinned memory"]] == [7 * MB]
    assert "device memory" not in timeline_of(tmp_path, program, "--from", "250us")["bars"]


def test_threads_and_streams_beyond_the_lanes_share_one(tmp_path):
    program = Program()
    for number in range(1, 101):
        program.thread = number
        program.launch("serve", 10 * US, stream=100 + number)
    program.synchronize()
    bars = timeline_of(tmp_path, program)["bars"]
    assert (len(bars["other calls"]), len(bars["other streams"])) == (101 - 12, 100 - 32)


def test_it_opens_on_a_typical_step(timeline):
    step = re.match(r"step (\d+)\n10\.0 ms", timeline.hover("steps", 0.1))
    assert step and timeline.hover("steps", 0.9).startswith(step[0])
    assert re.fullmatch(
        r"pageable upload\n4\.00 ms from .*, 40\.0 MB\napp\.c:10 main", timeline.hover(STREAM, 0.2)
    )
    assert [timeline.colour(STREAM, share) for share in (0.3, 0.75)] == [ORANGE, BLUE]
    assert timeline.hover("device memory", 0.5).startswith("300 MB in use")
    timeline.press("Slowest step")
    assert timeline.hover("steps", 0.5).startswith(f"step {SLOW_STEP}\n20.0 ms")


def test_it_zooms_from_the_whole_run_to_one_kernel_and_pans(timeline):
    program = training()
    timeline.press("Whole run")
    assert timeline.hover("set-up, recorder", 0.1).startswith("context start-up\n100 ms")
    assert timeline.colour(STREAM, 0.95) == NOTHING
    slow = max(program.work, key=lambda row: row["duration_ns"])
    share = (slow["start_ns"] + 14 * MS - program.header.start_ns) / program.wall_ns
    timeline.scroll(STREAM, share, -3)
    assert timeline.hover(STREAM, share - 0.2).startswith("forward\n15.0 ms")
    timeline.double_click(STREAM, share - 0.2)
    names = [timeline.hover(STREAM, share).split("\n")[0] for share in (0.2, 0.27, 0.73, 0.77)]
    assert names == ["pageable upload", "forward", "forward", "backward"]
    timeline.drag(STREAM, 0.8, 0.3)
    assert timeline.hover(STREAM, 0.27).startswith("backward")
    timeline.scroll(STREAM, 0.5, 6)
    assert timeline.hover("set-up, recorder", 0.1).startswith("context start-up")


def test_search_goes_from_one_match_to_the_next(timeline):
    timeline.press("Whole run")
    assert timeline.search("no such name") == "0 found"
    assert timeline.search("app.c:12").startswith("40 found")
    assert timeline.search("NEEDLE").startswith("20 found")
    blocks = [re.search(r"(\d+) block", timeline.enter(keys))[1] for keys in (0, 0, SHIFT, SHIFT)]
    assert blocks == ["1", "2", "1", "20"]
    for share in (0.3, 0.7):
        assert re.fullmatch(
            r"needle\n2\.00 us from .*\napp\.c:12 main", timeline.hover(STREAM, share)
        )
    assert timeline.colour(STREAM, 0.6) == BLUE
    timeline.press("Typical step")
    assert 0 < timeline.colour(STREAM, 0.75)[3] < 128


def test_far_out_a_pixel_shows_how_busy_it_is_and_what_was_found(browser, tmp_path):
    program = Program()
    program.host(2000 * MS)
    for number in range(4000):
        program.launch("needle" if number == 2020 else "hay", 10 * US, line=11)
        if number % 100 == 0:
            program.upload(MB, line=12)  # longer than any kernel, but less than they are together
    program.synchronize()
    program.host(6000 * MS)
    share = (program.work[2020 + 21]["start_ns"] - program.header.start_ns) / program.wall_ns
    browser.open(page_of(tmp_path, program))
    timeline, stream = Explorer(browser, ".run"), "GPU 0 stream 0"
    timeline.press("Whole run")
    assert timeline.colour(stream, share) == BLUE and timeline.colour(stream, 0.6) == NOTHING
    timeline.search("needle")
    opacities = [timeline.colour(stream, share + x / 800)[3] for x in range(-4, 5)]
    assert 255 in opacities and opacities[0] == 0 and 0 < sorted(opacities)[-3] < 128


def test_an_arrow_leads_from_a_call_to_its_work(browser, tmp_path):
    program = Program()
    program.launch("first", 100 * US)
    program.launch("second", 100 * US)
    program.synchronize()
    browser.open(page_of(tmp_path, program))
    browser.evaluate("""lines = [], pen = CanvasRenderingContext2D.prototype,
        pen.moveTo = x => lines.push([x]), pen.lineTo = x => lines.at(-1).push(x), 0""")
    timeline = Explorer(browser, ".run")
    assert timeline.hover("GPU 0 stream 0", 0.75).startswith("second")
    width = browser.box(timeline.part("canvas"))["width"]
    start, end = (x / width * program.wall_ns for x in browser.evaluate("lines.at(-1)")[:2])
    times = [
        rows[1]["start_ns"] - program.header.start_ns for rows in (program.calls, program.work)
    ]
    assert [start, end] == pytest.approx(times, abs=US)


def test_clicking_a_finding_shows_the_step_before_and_after(browser, timeline):
    fold = "document.querySelector('.finding details')"
    assert not browser.evaluate(f"{fold}.open")
    browser.click("document.querySelector('.finding > div')")
    assert "A typical step, before and after" in browser.evaluate(f"{fold}.innerText")
    fix = Explorer(browser, ".fix")
    assert fix.hover(STREAM, 0.3).startswith("pageable upload\n4.00 ms")
    assert re.match(r"pinned upload\n[78]\d\d us", fix.hover(STREAM, 0.04, which=1))
    assert fix.hover(STREAM, 0.3, which=1).startswith("forward\n5.00 ms")
    assert fix.hover(STREAM, 0.95).startswith("backward")
    assert fix.colour(STREAM, 0.95, which=1) == NOTHING
    fix.press("Find its operations in the timeline")
    assert timeline.text("output").startswith("40 found")
    assert timeline.colour(STREAM, 0.3) == ORANGE and timeline.colour(STREAM, 0.75)[3] < 128


@pytest.mark.parametrize(
    "name, heading, key, factor",
    [
        ("render", "A typical step", "step_saving_ns", 1),
        ("windows", "A typical step", "step_saving_ns", 1),
        ("archive", "From the first call", "saving_ns", 1),
        ("stages", "The fix changes only some steps", "step_saving_ns", 200 / 40),
    ],
)
def test_before_and_after_differ_by_the_findings_saving(tmp_path, name, heading, key, factor):
    page = tmp_path / "page.html"
    finding = analyzer.data(TRACES / f"savings/{name}-slow.pb", "--html", page)["findings"][-1]
    before, after = packed.explorers(page, "fix")[-1]
    assert f"<h3>{heading}" in page.read_text()
    saving_ns = factor * finding[key]["value"]
    assert before["lengthNs"] - after["lengthNs"] == pytest.approx(saving_ns, rel=0.05)
    assert any(label["findings"] for label in before["labels"])


def test_a_generic_kernel_has_the_name_that_the_tables_give_it(tmp_path):
    page = tmp_path / "page.html"
    analyzer.run(TRACES / "applications/torchrun", "--html", page)
    ((run,),) = packed.explorers(page, "run")
    assert "CUDAFunctorOnSelf_add" in {bar["name"] for bar in run["bars"][STREAM]}


def test_the_flame_graph_splits_the_gpus_idle_time_by_stack(browser, tmp_path):
    program = Program()
    for _ in range(50):
        program.host(24 * MS, stack=program.c_stack(("main", 9), ("load", 20), ("parse", 40)))
        program.host(8 * MS, stack=program.c_stack(("main", 9), ("load", 21), ("check", 60)))
        program.launch("solve", 8 * MS, line=11)
        program.synchronize(line=12)
    page = page_of(tmp_path, program)
    ((flame,),) = packed.explorers(page, "flame")
    start_ns, end_ns = flame["stops"]["The steps"]
    times = {b["name"]: b["ns"] for b in flame["bars"][""] if start_ns <= b["start"] < end_ns}
    assert times["main"] == pytest.approx(50 * 32 * MS, rel=0.05)
    assert times["parse"] / times["main"] == pytest.approx(0.75, abs=0.03)
    ((run,),) = packed.explorers(page, "run")
    assert {bar["name"] for bar in run["bars"]["thread 0 host code"]} == {"parse", "check"}
    browser.open(page)
    graph = Explorer(browser, ".flame")
    assert re.fullmatch(r"parse\n.*\napp\.c:40", graph.hover(None, 0.4, row=3))
    graph.double_click(None, 0.9, row=3)
    assert graph.hover(None, 0.1, row=3).startswith("check")


def long_page(folder, trace):
    """By the optimised build: with the sanitizers, this would take a minute."""
    command = [BUILD / "bin/gpuanalyze", "--json", "--html", folder / "page.html", trace]
    report = json.loads(subprocess.check_output(command))
    assert (folder / "page.html").stat().st_size < 10 * MB
    return folder / "page.html", report


def test_a_long_run_says_what_is_shown_in_full(browser, tmp_path):
    subprocess.run([BUILD / "tests/generate-trace", "1200000", tmp_path / "t.pb"], check=True)
    page, report = long_page(tmp_path, tmp_path / "t.pb")
    ((run,),) = packed.explorers(page, "run", with_bars=False)
    for (before, after), finding in zip(
        packed.explorers(page, "fix"), report["findings"], strict=True
    ):
        saving_ns = finding["step_saving_ns"]["value"]
        assert before["lengthNs"] - after["lengthNs"] == pytest.approx(saving_ns, rel=0.15)
    browser.open(page)
    timeline = Explorer(browser, ".run")
    assert f"of {run['allSlices']:,} bars" in timeline.text(".notice")
    assert timeline.hover("steps", 0.5).startswith("step ")
    timeline.press("Whole run")
    share = sum(max(run["summarised"], key=lambda span: span[1] - span[0])) / 2 / run["lengthNs"]
    assert timeline.hover(CALLS, share) == "" and timeline.colour(CALLS, share) == [
        123,
        131,
        142,
        255,
    ]


def listing(folder, file, function="main", line=10, host=None):
    """What a page shows of the file at which a trace has a finding."""
    program = Program()
    program.header.host = (host or os.uname().nodename).encode()
    stack = program.stack(("/home/user/app", (function, str(file), line)))
    for _ in range(10):
        program.upload(80 * MB, stack=stack, source_address=1 << 30)
    text = page_of(folder, program, cwd=folder / "project").read_text()
    assert "pageable-transfer" in text
    return re.findall(r"line (\d+) of main", text), text


@pytest.fixture
def source(tmp_path):
    def write(name, ending="\n"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        lines = (f"\tline {number} of main </pre><evil>{ending}" for number in range(1, 21))
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    (tmp_path / "project").mkdir()
    return write


def test_a_finding_shows_the_lines_around_its_own(tmp_path, source):
    for file in (source("project/src/app.cu", "\r\n"), "src/app.cu"):
        lines, page = listing(tmp_path, file)
        assert lines == ["8", "9", "10", "11", "12"]
        assert "&#62;   10      line 10 of main &#60;/pre&#62;&#60;evil&#62;\n" in page
    assert listing(tmp_path, "src/app.cu", line=20)[0] == ["18", "19", "20"]


def test_source_lines_lose_their_secrets(tmp_path, source):
    path = source("project/app.py")
    lines = [
        "def main(): login(api_key='hunter2', name='kept')",
        'settings = {"password": "hunter3", "max_tokens": 512}',
        'fetch("https://me:hunter4@example.com/data")',
        "token = 'hunter5",
    ]
    path.write_text("\n" * 7 + "\n".join(lines))
    page = listing(tmp_path, path)[1]
    assert "hunter" not in page
    assert all(text in page for text in ("kept&", ": 512}", "example.com/data", "token = "))


def test_a_trace_cannot_bring_other_files_into_the_page(tmp_path, source):
    project = tmp_path / "project"
    (project / "link.c").symlink_to(source("outside.c"))
    (project / "renamed.c").symlink_to(source("project/passwords.txt"))
    os.mkfifo(project / "pipe.c")
    names = ["../outside.c", source("project-other/app.c"), source("project/.private/keys.py")]
    for file in [*names, "link.c", "renamed.c", "passwords.txt", "pipe.c", "absent.c"]:
        assert listing(tmp_path, file)[0] == [], file
    assert listing(tmp_path, source("project/app.c"), function="upload")[0] == []
    assert listing(tmp_path, "app.c", line=21)[0] == []
    for function in ("<module>", "x."):
        assert listing(tmp_path, "app.c", function=function)[0] == []
    assert listing(tmp_path, "app.c", host="elsewhere")[0] == []
    assert listing(tmp_path, project / "app.c", host="elsewhere")[0]
