"""The CPU's timings for offload: tables as people save them, and sweeps of CPU commands."""

import pytest

from support import analyzer, standin
from support.recording import SHIM
from support.simulate import MS, Program
from support.standin import PROCESS_PROGRAM

TRUTH = [(1000, 125 * MS), (20_000, 2500 * MS), (3_000_000, 1_234_500 * MS)]
CLEAN = "size,seconds\n1000,0.125\n20000,2.5\n3000000,1234.5\n"
HYPERFINE = "command,mean,stddev,median,user,system,min,max,parameter_n\n"


def rows(form):
    """The true timings, a line for each."""
    return "".join(
        form.format(n=n, s=f"{ns / 1e9:.4f}", ms=ns // MS, minutes=f"{ns / 60e9:.14f}") + "\n"
        for n, ns in TRUTH
    )


def trace_with(folder, params):
    program = Program(params=params)
    program.launch("work", MS)
    program.synchronize()
    return program.save(folder / "gpu.pb")


@pytest.fixture
def trace(tmp_path):
    return trace_with(tmp_path, "n=1000,threads=4")


def table(trace, content):
    path = trace.with_name("cpu.csv")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def notes(trace, timings, *options):
    return " ".join(analyzer.data("offload", "--cpu", timings, trace, *options)["notes"])


def measured(trace, timings, *options, name="n"):
    points = analyzer.data("offload", "--cpu", timings, trace, *options)["measured"]["cpu"]
    return [(point["params"][name], point["wall_ns"]) for point in points]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-8-sig") * 2,
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.split("\n", 1)[1].replace(",", "   ").replace("\n", "\r").encode("utf-8-sig"),
        CLEAN.split("\n", 1)[1].replace(",", " ").replace(".", ","),
        "sep=;\nGrößen\nn;Time (µs)\n1000;125000\n20000;2,5e6\n3000000;1234500000\n".encode(
            "cp1252"
        ),
        "n;s\n1000;0,125\n20000;2,500\n3000000;1234,500\n",
        '"n","Time\r\n(s)"\r\n"1000","0,125"\r\n"20000","2,5"\r\n"3000000","1234,5"\r\n',
        "Runs of 3 May, 2024,,\n,,\n,Time [ms],Size (K)\n,125,1\n,,\n,2500,20\n,1234500,3000\n,,\n",
        "pc,threads,n,cpu_us,gpu_us\na,4,1e3,125000,1\nb,4,2E+04,2.5e6,1\n#\nc,4,3M,1234500000,1",
        "1K,125 ms\n20K,2.5s\n3M,20.575 min\n20K,1s\n20K,9s\n5M,\n",
        HYPERFINE + rows("./app {n},7,0.1,{s},6,0.2,0.1,9,{n}"),
        HYPERFINE + rows("cd /; gen {n} | ./app 1 2,7,0.1,{s},6,0.2,0.1,9,{n}"),
        (HYPERFINE + rows("./app {n},7,0.1,{s},6,0.2,0.1,9,{n}")).replace(",", ";"),
        "n,mean,min,max\n" + rows("{n},{s},0.1,9999"),
        "n,min_ms,median_ms,stddev_ms\n" + rows("{n},1,{ms},2"),
        "n,minutes\n" + rows("{n},{minutes}"),
        "| n | time (ms) |\n|---|--:|\n" + rows("| {n} | {ms} |"),
        "Run time by input size\nn time (ms)\n----- -----\n" + rows("{n} {ms}") + "----- -----\n",
        "# made by run.sh\n# ms n\n" + rows('{ms} {n}\n  # "size 1, 2'),
        "n,cpu,cuda time\n" + rows("{n},{s},0.001"),
        "size,ns/element,ms per run,MB/s\n" + rows("{n},3,{ms},4"),
        "inputSize,ElapsedMillis\n" + rows("{n},{ms}"),
        "All times in ms\nXeon, 64 GB\nn,time (ms)\n" + rows("{n},{ms}"),
        ("# made by run.sh\n" + CLEAN) * 3,
    ],
)
def test_tables_as_people_save_them(trace, content):
    assert measured(trace, table(trace, content)) == TRUTH


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("n;s\n1000;1.234\n2000;2.468\n", "line 2: '1.234' may have decimals or a separator"),
        ('n,ms\n1000,"1,234"\n2000,0.5\n', "line 2: '1,234' may have decimals or a separator"),
        ("n,s\n1.000,0.5\n", "line 2: '1.000' may have decimals or a separator"),
        ("n;s\n1000;1,5\n2000;1.234,5\n", "or 250 ms, with no separator of thousands"),
        ("1 000;1,5\n500;1\n", "line 1: '1 000' is not a size"),
        ("n,problem,s\n1,sparse,1\n1,dense,9\n", "have problem=dense and problem=sparse"),
        ("n;s\n1000;1,5\n1 000 000;2\n", "line 3: '1 000 000' is not a size"),
        ("n,s\n1000,0,125\n", "line 2: '125' is in no column"),
        ("n,s,\n1000,0,125\n", "line 2: '125' is in no column"),
        ("n time\n1000 125 ms\n", "line 2: 'ms' is in no column"),
        ("n cpu gpu\n1 2 3\n1000 125\n", "line 3: '1000' starts a row with fewer words"),
        ("1,000,0.125\n", "no header, and more than two columns"),
        ("0.125,1000\n2.5,20000\n", "line 1: '0.125' looks like a time"),
        ("n,real_time,cpu_time\n1000,1,2\n", "both 'real_time' and 'cpu_time'"),
        ("n,mean,seconds\n1000,1,2\n", "both 'mean' and 'seconds'"),
        ("All times in ms\nn,time\n1000,1\n", "'All times in ms' leaves the unit of the times"),
        ("# times in min\n1000,1\n", "'times in min' leaves the unit of the times"),
        ("Sizes in MB\nn,s\n1000,1\n", "'Sizes in MB' leaves the unit of the sizes"),
        ("n,time,unit\n1000,1,ms\n", "'ms' leaves the unit of the times"),
        ("n,time,unit\n1000,1,s\n2000,900,ms\n", "'ms' leaves the unit of the times"),
        ("n,unit,s\n1,MB,1\n", "'MB' leaves the unit of the sizes"),
        ("n,time\n1000,1\n2000,900 ms\n", "'900 ms' leaves the unit of the times"),
        ("n (x1000),s\n1,1\n", "'n (x1000)' leaves the unit of the sizes"),
        ("n,time\n,ms\n1000,1\n", "line 2: 'ms' is not a run"),
        ("n,device,seconds\n1000,cpu,2\n1000,gpu,1\n", "have device=cpu and device=gpu"),
        ("n,cores,seconds\n1000,1,8\n2000,1,16\n1000,8,1\n", "have cores=1 and cores=8"),
        (HYPERFINE + "a,1,1,1,1,1,1,1,8\nb,2,2,2,2,2,2,2,8\n", "have command=a and command=b"),
        (f"1 thread,\n{CLEAN},\n16 threads,\n{CLEAN}", "line 7: '16 threads' is not a run"),
        (CLEAN + "size,ms\n20000,500\n", "line 5: 'size' is not a run"),
        ("name,n,s\na,1,1\nb,2,2\nTotal,3,3\n", "line 4: 'Total' is not a run"),
        ("n,Threads,s\n1000,8,1\n", "4 in every GPU run"),
        ("n,s\n1000,1\n2000,-2\n", "line 3: '-2' is not a time"),
        ("n,s\n1000,0:01:05\n", "'0:01:05' is not a time"),
        ("n,s\n1000,5 MB\n", "'5 MB' is not a time"),
        ("n,s\n1000,1\nTotal,1\n", "line 3: 'Total' is not a size"),
        ('n,s\n1000,1\n"2000,2\n', "line 3: a quote is never closed"),
        ("n,s\n", "no row with a size and a time"),
        ("", "it is empty"),
        (CLEAN.encode("utf-16")[:-1], "it is not text"),
        pytest.param("1,1\n" * 300_000, "over 1 MiB", id="large"),
    ],
)
def test_tables_that_are_refused(trace, content, message):
    assert message in analyzer.refusal("offload", table(trace, content), trace)


@pytest.mark.parametrize(
    "heading",
    [
        *["items/s", "ns/element", "ns per element", "time_per_item", "GFLOPS", "time (cycles)"],
        *["OpenCL time", "cuda time", "time_min", "time (min)", "total time", "log(seconds)"],
        *["time (1e-3 s)", "time (100 ns)", "seconds x1000", "time_ms (s)", "h", "Dauer"],
    ],
)
def test_a_time_whose_heading_is_not_understood_needs_its_column_and_unit(trace, heading):
    timings = table(trace, f"n;{heading}\n" + rows("{n};{ms}"))
    assert "no column is plainly headed as the CPU's time" in analyzer.refusal(
        "offload", timings, trace
    )
    assert "leaves the unit" in analyzer.refusal("offload", timings, trace, "--columns", "1,2")
    assert measured(trace, timings, "--columns", f"n,{heading}:ms") == TRUTH


@pytest.mark.parametrize("heading", ["size (x1000)", "n/1024", "log2(n)", "logn", "threads"])
def test_a_size_whose_heading_is_not_understood_is_refused(trace, heading):
    timings = table(trace, f"{heading};seconds\n10;1\n11;2\n")
    assert "no column is plainly headed n; name the" in analyzer.refusal("offload", timings, trace)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Größe;Dauer\n" + rows("{n};{s}"), "Größe,dauer:s"),
        ("n,real_time,cpu_time\n" + rows("{n},{s},9"), "n,REAL_TIME"),
        ("rows,n,setup (s),time (ms)\n" + rows("{n},7,1,{ms}"), "rows,time"),
        (rows("{s},7,{n}"), "3,1"),
        ("n (x1000),time\n1,125\n20,2500\n3000,1234500\n", "1:K,2:ms"),
        ("All times in ms\nn,time\n" + rows("{n},{ms}"), "n,time:ms"),
    ],
)
def test_columns_by_name_or_number(trace, content, columns):
    assert measured(trace, table(trace, content), "--columns", columns) == TRUTH


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("size", "takes SIZE,TIME"),
        ("size,seconds,3", "takes SIZE,TIME"),
        ("size,wall", "no column is plainly headed wall"),
        ("1,1", "'1' is not one more of the columns 1 to 2"),
        ("0,2", "'0' is not one more"),
        ("1,3", "'3' is not one more"),
        (",", "'' is not one more"),
        ("1,2:MB", "'MB' is no unit"),
    ],
)
def test_columns_that_cannot_be_taken(trace, columns, message):
    assert message in analyzer.refusal("offload", table(trace, CLEAN), trace, "--columns", columns)


def test_a_size_is_in_the_unit_that_its_parameter_names(tmp_path):
    trace = trace_with(tmp_path, "size_mb=2")
    assert measured(trace, table(trace, "Size (MB),s\n2,1\n"), name="size_mb") == [(2, 1000 * MS)]
    assert "leaves the unit" in analyzer.refusal("offload", table(trace, "GB,s\n2,1\n"), trace)


def test_two_sizes_need_their_names_or_columns(tmp_path):
    traces = []
    for width, height in [(1, 1), (2, 1), (2, 4)]:
        folder = tmp_path / f"{width}-{height}"
        folder.mkdir()
        traces.append(trace_with(folder, f"w={width},h={height}"))

    def points(content, *options):
        result = analyzer.data("offload", table(traces[0], content), *traces, *options)
        return [(point["params"], point["wall_ns"]) for point in result["measured"]["cpu"]]

    truth = [({"w": 2, "h": 3}, 5 * MS)]
    assert points("ms,H,W\n5,3,2\n") == points("5,3,2\n", "--columns", "3,2,1:ms") == truth
    timings = table(traces[0], "size,h,s\n1,2,3\n")
    assert "no column is plainly headed w" in analyzer.refusal("offload", timings, *traces)


def test_columns_that_differ_between_repeats_raise_no_doubt(trace):
    header = ",n,run,timestamp,seconds,stddev,user,items/s,host\n"
    repeats = rows("0,{n},1,10:00,{s},0.1,1,5,a") + rows("1,{n},2,10:05,{s},0.2,2,6,a")
    clean = notes(trace, table(trace, CLEAN))
    timings = table(trace, header + repeats)
    assert measured(trace, timings) == TRUTH
    assert notes(trace, timings) == clean


def test_what_is_assumed_or_left_out_gets_a_note(trace):
    said = notes(trace, table(trace, "n,time\n1000,1\n2000,\n"))
    assert "under 'time' are read as seconds" in said and "that have no time" in said


def cpu_sweep(folder, *sizes):
    names = ["{" + size.split("=")[0] + "}" for size in sizes]
    analyzer.run("sweep", "--cpu", *sizes, "--repeats", 1, "--", "true", *names, cwd=folder)
    return folder / "sweep"


@pytest.mark.parametrize(
    ("traced", "swept"),
    [
        ("size_mb=2", ["size_mb=2,4"]),
        ("mb=2", ["mb=2,4"]),
        ("n_1000=2", ["n_1000=2,4"]),
        ("w=2", ["w=2,4", "h=512"]),
        ("w=2,duration=5", ["w=2,4", "duration=5"]),
        ("n=2", ["N=7", "n=2,4"]),
    ],
)
def test_a_sweep_is_read_back_whatever_its_parameters_are_called(tmp_path, traced, swept):
    points = measured(
        trace_with(tmp_path, traced), cpu_sweep(tmp_path, *swept), name=traced.split("=")[0]
    )
    assert [size for size, _ in points] == [2, 4]


def test_runs_that_differ_in_a_setting_are_repeats_only_when_asked(tmp_path, trace):
    sweep = cpu_sweep(tmp_path, "n=2,4", "t=1,8")
    assert "have t=1 and t=8" in analyzer.refusal("offload", "--cpu", sweep, trace)
    assert "t=1 and t=8 are taken as repeats" in notes(trace, sweep, "--columns", "n,seconds")


def test_a_cpu_sweep_needs_no_recorder_and_resumes(tmp_path, trace):
    script = "echo {n} >> runs; sleep 0.0{n}; test {n} != 2 || test -e mended"
    command = ["sweep", "--cpu", "n=1,2,4", "--repeats", 2, "--", "sh", "-c", script]
    options = dict(cwd=tmp_path, env={"GPUPROF_SHIM": "/missing"})
    assert "4 timed, 0 already there, 2 failed" in analyzer.refusal(*command, **options)
    (tmp_path / "mended").touch()
    assert "next: gpuanalyze offload --cpu sweep" in analyzer.run(*command, **options).stderr
    assert (tmp_path / "runs").read_text().split() == ["1", "2", "4"] * 2 + ["2"] * 2
    points = measured(trace, tmp_path / "sweep")
    assert [n for n, _ in points] == [1, 2, 4] and all(ns > n * 10 * MS for n, ns in points)
    assert "add --cpu" in analyzer.refusal(command[0], *command[2:], **options)


@standin.needs_recorder
def test_a_cpu_command_is_told_from_a_gpu_program_that_was_not_recorded(tmp_path):
    def sweep(folder, script, status, **variables):
        env = {"GPUPROF_SHIM": str(SHIM), "GPUPROF_CUPTI": str(standin.LIBRARY)} | variables
        command = ["sweep", "n=1,2", "--repeats", 1, "-o", folder, "--", "sh", "-c", script]
        return analyzer.run(*command, cwd=tmp_path, env=env, status=status).stderr

    assert "kept as those of a CPU command" in sweep("cpu", "true {n}", 0)
    assert "0 timed, 2 already there" in sweep("cpu", "true {n}", 0)
    gpu = f"exec {PROCESS_PROGRAM} launch {{n}}"
    assert "no trace was written" in sweep("broken", "GPUPROF_OUTPUT=/dev/null/x " + gpu, 2)
    assert list((tmp_path / "broken").glob("*.csv")) == []
    assert "1 of those runs wrote no trace" in sweep("mixed", f"test {{n}} = 1 || {gpu}", 2)
    assert "repeat 1 failed: no trace" in sweep("mixed", f"test {{n}} = 1 || {gpu}", 2)
