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


def notes(trace, timings):
    return " ".join(analyzer.data("offload", "--cpu", timings, trace)["notes"])


def measured(trace, timings, name="n"):
    points = analyzer.data("offload", "--cpu", timings, trace)["measured"]["cpu"]
    return [(point["params"][name], point["wall_ns"]) for point in points]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.split("\n", 1)[1].replace(",", "   ").replace("\n", "\r").encode("utf-8-sig"),
        "sep=;\nGröße;Dauer\n1.000;0,125\n20.000;2,5\n3.000.000;1.234,5\n".encode("cp1252"),
        "n;s\n1\u202f000;0,125\n20\u00a0000;2,5\n3 000 000;1 234,5\n",
        '"n","Time (s)"\n"1,000",0.125\n"20,000",2.5\n"3,000,000","1,234.5"\n',
        "Runs of 3 May, 2024,,\n,,\n,Time [ms],Size (K)\n,125,1\n,,\n,2500,20\n,1234500,3000\n,,\n",
        "pc,threads,n,cpu_us,gpu_us\na,4,1e3,125000,1\nb,4,2E+04,2.5e6,1\n#\nc,4,3M,1234500000,1",
        "n,time\uff08ms\uff09\n1000,\uff11\uff12\uff15\n20000,2500\n3000000,1234500\n",
        "1K,125 ms\n20K,2.5s\n3M,20.575 min\n20K,1s\n20K,9s\n5M,\n",
        HYPERFINE + rows("./app {n},7,0.1,{s},6,0.2,0.1,9,{n}"),
        (HYPERFINE + rows("./app {n},7,0.1,{s},6,0.2,0.1,9,{n}")).replace(",", ";"),
        "n,mean,min,max\n" + rows("{n},{s},0.1,9999"),
        "n,time (min),time (max)\n" + rows("{n},{s},9999"),
        "n,min_ms,median_ms,stddev_ms\n" + rows("{n},1,{ms},2"),
        "n,mean,seconds\n" + rows("{n},7,{s}"),
        "n,time (min of 5)\n" + rows("{n},{s}"),
        "n,seconds (min of 5)\n" + rows("{n},{s}"),
        "n,time (min)\n" + rows("{n},{minutes}"),
        "| n | time (ms) |\n|---|--:|\n" + rows("| {n} | {ms} |"),
        "Run time by input size\nn ms\n----- -----\n" + rows("{n} {ms}") + "----- -----\n",
        "n,time (ms)\nXeon 6338,gcc -O2\n" + rows("{n},{ms}"),
        "Run time, May\nGröße,Dauer\n" + rows("{n},{s}"),
        "n,time\n,ms\n" + rows("{n},{ms}"),
        "n,cpu,gpu\n(elements),(ms),(us)\n" + rows("{n},{ms},1"),
        "n,cpu,cuda time\n" + rows("{n},{s},0.001"),
        "size,ns/element,ms per run,MB/s\n" + rows("{n},3,{ms},4"),
        "n,time w/o I/O (ms)\n" + rows("{n},{ms}"),
        "n,timeMs\n" + rows("{n},{ms}"),
        "inputSize,ElapsedMillis\n" + rows("{n},{ms}"),
        "n,real_time,time_unit\n1000,125,ms\n20000,2.5000,s\n3000000,1234500000,us\n",
        "All times in ms\nn,time (ms)\n" + rows("{n},{ms}"),
        CLEAN * 2,
        ("# made by run.sh\nXeon\n1 thread,\n" + CLEAN) * 3,
        "1 thread\n" + CLEAN + "5000,\n" + CLEAN,
        "Small\nn,s\n1000,0.125\n20000,2.5\nLarge\nn,s\n3000000,1234.5\n",
    ],
)
def test_tables_as_people_save_them(trace, content):
    assert measured(trace, table(trace, content)) == TRUTH


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("n;s\n1000;1.234\n2000;2.468\n", "line 2: is the '.' of 1.234 a decimal mark"),
        ('n,ms\n1000,"1,234"\n', "line 2: is the ',' of 1,234 a decimal mark"),
        ("n,s\n1000,0,125\n", "needs quotes"),
        ("1,000,0.125\n", "cannot tell which columns"),
        ("0.125,1000\n2.5,20000\n", "looks like the time"),
        ("n,time 1,time 2\n1000,1,2\n", "both 'time 1' and 'time 2'"),
        ("n,time (cycles)\n1000,1\n", "names no unit of time"),
        ("n,items/s\n1000,1\n", "'items/s' is not"),
        ("n,ns/element\n1000,1\n", "'ns/element' is not the time of a whole run"),
        ("n,ns per element\n1000,1\n", "'ns per element' is not the time of a whole run"),
        ("n,time_per_item\n1000,1\n", "'time_per_item' is not the time of a whole run"),
        ("n,GFLOPS\n1000,1\n", "'GFLOPS' is not the time of a whole run"),
        ("All times in ms\nn,time\n1000,1\n", "line 1: is 'All times in ms' the unit"),
        ("n,time,unit\n1000,1,ms\n2000,1,\n", "line 3: '' is no unit of time"),
        ("n,OpenCL time\n1000,1\n", "'OpenCL time' is not the CPU's"),
        ("n,cuda time\n1000,1\n", "'cuda time' is not the CPU's"),
        ("n,cpu,H100 time\n1000,2,1\n", "both 'cpu' and 'H100 time'"),
        ("n,time_min\n1000,1\n", "minutes or the minimum?"),
        ("n,min\n1000,1\n", "minutes or the minimum?"),
        ("n,time (ms)\nXeon,best time\n1000,1\n", "both line 1 and line 2 could be the header"),
        ("n,device,seconds\n1000,cpu,2\n1000,gpu,1\n", "differ in 'device' (cpu and gpu)"),
        ("n,on,seconds\n1000,cpu,2\n1000,cuda,1\n", "differ in 'on' (cpu and cuda)"),
        ("n,cores,seconds\n1000,1,8\n2000,1,16\n1000,8,1\n", "differ in 'cores' (1 and 8)"),
        (HYPERFINE + "a,1,1,1,1,1,1,1,8\nb,2,2,2,2,2,2,2,8\n", "differ in 'command' (a and b)"),
        (f"1 thread,\n{CLEAN},\n16 threads,\n{CLEAN}", "line 7: the runs under '16 threads' have"),
        (f"CPU\n{CLEAN}\nGPU\n{CLEAN}", "line 7: the runs under 'GPU' have sizes that came"),
        (f"-O0\nXeon\n{CLEAN}-O3\nXeon\n{CLEAN}", "line 7: the runs under '-O3 Xeon'"),
        (CLEAN + "OpenMP\n20000,0.5\n", "line 5: the runs under 'OpenMP'"),
        ("name,n,s\na,1,1\nb,2,2\nTotal,3,3\n", "line 4: 'Total' is not a run"),
        ("n,threads,s\n1000,8,1\n", "4 in every GPU run"),
        ("n,s\n1000,1\n2000,-2\n", "line 3: '-2' is not a time"),
        ("n,s\n1000,0:01:05\n", "'0:01:05' is not a time"),
        ("n,s\n1000,1\nTotal,1\n", "line 3: 'Total' is not a size"),
        ('n,s\n1000,1\n"2000,2\n', "line 3: a quote is never closed"),
        ("n,s\n", "no row with a size and a time"),
        ("", "it is empty"),
        pytest.param("1,1\n" * 300_000, "over 1 MiB", id="large"),
    ],
)
def test_tables_that_are_refused(trace, content, message):
    assert message in analyzer.refusal("offload", table(trace, content), trace)


@pytest.mark.parametrize(
    "heading",
    [
        *(f"time ({unit} s)" for unit in ["1e-3", "10^-3", "10⁻³", "1/1000", "0.001", "x10**-3"]),
        *["time (100 ns)", "time [4 us]", "time_100ns", "seconds x1000", "ms (\u00d71000)"],
        *["time (ms x 1000)", "time (ms) * 1000", "time x 1000 (s)"],
        "time (hundredths of a second)",
        *(f"size ({unit})" for unit in ["x1000", "1000s", "'000", "10^6 elements", "2^20", "4 KB"]),
        *["size in 1,000s", "n/1024"],
    ],
)
def test_a_multiplier_in_a_heading_is_refused(trace, heading):
    header = f"{heading};seconds" if heading.startswith(("size", "n/")) else f"n;{heading}"
    timings = table(trace, header + "\n1000;125\n2000;250\n")
    assert f"'{heading}' has a multiplier" in analyzer.refusal("offload", timings, trace)


@pytest.mark.parametrize(
    "header", ["log2(n);seconds", "logn;seconds", "size (log10);seconds", "n;log(seconds)"]
)
def test_a_logarithm_in_a_heading_is_refused(trace, header):
    timings = table(trace, header + "\n10;1\n11;2\n")
    assert "is a logarithm" in analyzer.refusal("offload", timings, trace)


@pytest.mark.parametrize(
    "header",
    [
        "n;time (1 s)",
        "n;Ryzen 7900 seconds",
        "n;gcc-10 seconds",
        "n;time (s) from log",
        "n (float32);seconds (mean of 10)",
        "n (k=100);time (s, 100 runs)",
        "n (10 runs);Xeon 6338 seconds",
        "n (64 bit words);seconds (x86) gcc 10",
    ],
)
def test_other_numbers_in_a_heading_are_no_multipliers(trace, header):
    assert measured(trace, table(trace, header + "\n" + rows("{n};{s}"))) == TRUTH


@pytest.mark.parametrize("titles", [("Run 1", "Run 2"), ("2026-01-05", "2026-01-06")])
def test_tables_under_run_numbers_or_dates_are_repeats(trace, titles):
    content = "n,seconds\n" + "".join(f"{title}\n{rows('{n},{s}')}" for title in titles)
    assert measured(trace, table(trace, content)) == TRUTH


def test_columns_that_differ_between_repeats_raise_no_doubt(trace):
    header = ",n,run,timestamp,seconds,stddev,user,items/s,host\n"
    repeats = rows("0,{n},1,10:00,{s},0.1,1,5,a") + rows("1,{n},2,10:05,{s},0.2,2,6,a")
    clean = notes(trace, table(trace, CLEAN))
    timings = table(trace, header + repeats)
    assert measured(trace, timings) == TRUTH
    assert notes(trace, timings) == clean


def test_a_total_over_iterations_gets_a_note(trace):
    timings = table(trace, "n,iterations,total time (s)\n" + rows("{n},10,{s}"))
    assert "a sum over 'iterations'" in notes(trace, timings)


def test_times_that_fall_get_a_note(trace):
    assert "times fall" in notes(trace, table(trace, "n,seconds\n2M,0.4\n4M,0.2\n8M,0.1\n"))
    level = "n,seconds\n2M,0.41\n2M,3\n2M,0.42\n8M,0.4\n"
    assert "times fall" not in notes(trace, table(trace, level))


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
        trace_with(tmp_path, traced), cpu_sweep(tmp_path, *swept), traced.split("=")[0]
    )
    assert [size for size, _ in points] == [2, 4]


def test_a_sweep_of_a_parameter_that_the_traces_lack_gets_a_note(tmp_path, trace):
    assert "differ in 't' (1 and 8)" in notes(trace, cpu_sweep(tmp_path, "n=2,4", "t=1,8"))


def test_a_cpu_sweep_needs_no_recorder_and_resumes(tmp_path, trace):
    script = "echo {n} >> runs; sleep 0.0{n}; test {n} != 2 -o -e mended"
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
