"""Secrets on a command line reach no file and no screen. tests/unit has the rules themselves."""

import pytest

from browser import packed
from support import analyzer, standin, tracefile
from support.foreign import NsightExport
from support.simulate import MS, Program

SECRET = "s3cr3t"
WORDS = [
    f"--token={SECRET}",
    "--password",
    SECRET,
    f"postgres://me:{SECRET}@db",
    f"cd /\napp\t--api-key\t{SECRET}",
]


def assert_no_file_leaks(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files and not [path for path in files if SECRET.encode() in path.read_bytes()]


def old_trace(path, tokens=512, params=f"n=5,token={SECRET}"):
    program = Program(["./app", *WORDS, "--max-tokens", str(tokens)], params=params)
    program.start_up(MS)
    program.launch("scale", tokens * MS, line=11)
    program.download(4, line=12)
    return program.save(path)


def nsight_export(path):
    export = NsightExport()
    export.launch("scale", 1000, 5000)
    export.row("META_DATA_CAPTURE", name="PROCESS_0:COMMAND", value="./app")
    for number, word in enumerate([*WORDS, "--max-tokens", "512"]):
        export.row("META_DATA_CAPTURE", name=f"PROCESS_0:ARGUMENT_{number}", value=word)
    return export.save(path)


@standin.needs_recorder
def test_the_recorder_writes_none_and_record_still_knows_its_program(tmp_path):
    steps = [word for secret in WORDS[::3] for word in ("push", secret)]
    standin.run_record(tmp_path, "record", standin.PROCESS_PROGRAM, "launch", 1, *steps)
    trace = tracefile.read(tmp_path / "trace.pb")
    assert trace.header.command[4::2] == [b"--token=***", b"postgres://me:***@db"]
    assert trace.process.HasField("spawn_ns")


@standin.needs_recorder
def test_nor_does_it_write_one_that_is_among_the_sizes(tmp_path):
    command = ["record", standin.PROCESS_PROGRAM, "launch", 1]
    standin.run_record(tmp_path, *command, GPUPROF_PARAMS=f"n=5,token={SECRET}")
    assert tracefile.read(tmp_path / "trace.pb").header.params == b"n=5,token=***"


@standin.needs_recorder
def test_a_sweep_writes_none_and_so_cannot_tell_that_they_are_the_same(tmp_path):
    script = f"TOKEN={SECRET} exec {standin.PROCESS_PROGRAM} launch {{n}}"
    command = ["sweep", "n=1,2", "--repeats", 1, "--", "sh", "-c", script, *WORDS]
    messages = standin.run_record(tmp_path, *command).stderr
    assert SECRET not in messages and "only with --keep" in messages
    assert "0 already there" in standin.run_record(tmp_path, *command).stderr
    assert "2 already there" in standin.run_record(tmp_path, "sweep", "--keep", *command[1:]).stderr
    assert_no_file_leaks(tmp_path)


@standin.needs_recorder
def test_an_assignment_in_the_programs_place_is_not_echoed(tmp_path):
    message = standin.run_record(tmp_path, "record", f"TOKEN={SECRET}", "./app", status=127).stderr
    assert "cannot run TOKEN=***" in message


def test_an_option_in_the_wrong_place_is_not_echoed():
    message = analyzer.run("record", f"--token={SECRET}", "./app", status=2).stderr
    assert "unknown option --token;" in message


@pytest.mark.parametrize("make", [old_trace, nsight_export])
def test_other_traces_are_shown_without_them(tmp_path, make):
    trace, out = make(tmp_path / "trace"), tmp_path / "out"
    out.mkdir()
    (out / "screen").write_text(analyzer.text("--html", out / "report.html", trace))
    (out / "json").write_text(analyzer.text("--json", trace))
    (out / "diff").write_text(analyzer.text("diff", "--html", out / "diff.html", trace, trace))
    for name in ("run.pftrace", "run.csv"):
        analyzer.run("export", "-o", out / name, trace)
    (out / "timeline").write_text(str(packed.explorers(out / "report.html", "run")))
    assert_no_file_leaks(out)
    assert '"--token=***"' in (out / "json").read_text() and '"512"' in (out / "json").read_text()


def test_predict_still_finds_the_size(tmp_path):
    for tokens in (100, 200, 400):
        old_trace(tmp_path / f"{tokens}.trace", tokens, params=None)
    result = analyzer.data("predict", "--scale", 2, *tmp_path.iterdir())
    sizes = [value for size in result["size"]["measured"] for value in size["params"].values()]
    assert sizes == [100, 200, 400]


def test_symbolize_takes_them_out_of_the_file(tmp_path):
    trace = old_trace(tmp_path / "trace.pb")
    before = analyzer.data(trace)
    assert "took the secrets out" in analyzer.run("symbolize", trace).stderr
    assert_no_file_leaks(tmp_path)
    assert analyzer.data(trace) == before
    assert "took the secrets out" not in analyzer.run("symbolize", trace).stderr
