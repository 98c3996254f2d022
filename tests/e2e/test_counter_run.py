"""`record --counters` and a sweep's counter runs, with the real library on the stand-in.

There a kernel's count of instructions is its number among all launches, from 1."""

import math
import shlex

import pytest

from support import analyzer, recording, standin, tracefile
from support.tracefile import pb

pytestmark = pytest.mark.skipif(
    not recording.SHIM.with_name("libgpuprof-counters.so").exists() or not standin.LIBRARY.exists(),
    reason="counters are built only with the CUDA Toolkit, 12.6 or later",
)

PROGRAM = standin.FOLDER / "counted_program"
LOOP = "plain:_Z5scalePf:100:1000:30"


def run(folder, *arguments, **options):
    return standin.run_record(folder, *arguments, LD_LIBRARY_PATH=str(standin.FOLDER), **options)


def record(folder, *command, **options):
    return run(folder, "record", "--counters", "-o", "t.pb", "--", *command, **options)


def script(before, *launches):
    """Notes each run in `runs`, so that `before` can tell the second by its two lines."""
    second = '[ "$(wc -l <runs)" = 2 ]'
    start = f"echo >>runs; {before.format(second=second)}"
    return "sh", "-c", f"{start}; exec {shlex.quote(str(PROGRAM))} {' '.join(launches)}"


def run_count(folder):
    return len((folder / "runs").read_text())


def launches_read(folder):
    """For each kernel, the numbers of the launches that were read."""
    numbers = {}
    for reading in tracefile.read(folder / "t.pb").counters.readings:
        if reading.values:
            numbers.setdefault(reading.kernel.decode(), []).append(
                reading.values[pb.WARP_INSTRUCTIONS]
            )
    return {kernel: sorted(found) for kernel, found in numbers.items()}


def kernels(folder):
    return {row["name"]: row for row in analyzer.data(folder / "t.pb")["counters"]["kernels"]}


def test_a_few_launches_of_each_large_kernel_are_read(tmp_path):
    done = record(tmp_path, PROGRAM, "plain:tiny:1:1:2", LOOP, "plain:once:7:5000:1")
    assert done.stdout == "done\n"
    assert "will run twice" in done.stderr.splitlines()[0]
    assert "read the counters of 2 of 2 chosen launches" in done.stderr
    read = launches_read(tmp_path)
    assert read["_Z5scalePf"] == pytest.approx([7.5], abs=0.5)
    assert read["once"] == [33] and "tiny" not in read
    scale = kernels(tmp_path)["scale(float*)"]
    assert (scale["bound"], scale["busy_share"], scale["readings"]) == ("dram", 0.8, 1)
    assert scale["most_gain_ns"] == pytest.approx(0.2 * 30e6, rel=0.01)


def test_the_second_runs_times_stay_out_of_the_trace(tmp_path):
    record(tmp_path, *script("! {second} || sleep 1", LOOP))
    report = analyzer.data(tmp_path / "t.pb")
    assert report["totals"]["kernels"] == 30
    assert report["totals"]["kernel_ns"] == pytest.approx(30e6, rel=0.01)
    assert tracefile.read(tmp_path / "t.pb").end and run_count(tmp_path) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["runs", "t.pb"]


def test_a_kernel_of_many_shapes_is_read_across_them(tmp_path):
    shapes = [f"plain:shrink:{blocks}:200:1" for blocks in range(1, 161)]
    record(tmp_path, PROGRAM, *shapes)
    readings = tracefile.read(tmp_path / "t.pb").counters.readings
    assert sorted(r.blocks for r in readings) == pytest.approx([20, 60, 100, 140], abs=1)
    assert sum(r.stands_for_ns for r in readings) == pytest.approx(32e6, rel=0.01)


def test_collectives_cooperative_kernels_and_graphs_are_left_out(tmp_path):
    left = ["plain:ncclDevKernel_AllReduce:2:0:10", "cooperative:together:4:0:10"]
    job = "env", "PMI_SIZE=1", "PMI_RANK=0"
    record(tmp_path, *job, PROGRAM, *left, "graph:node:4:0:10", "plain:alone:4:0:10")
    assert list(launches_read(tmp_path)) == ["alone"]
    assert {name: row["left_out"] for name, row in kernels(tmp_path).items()} == {
        "ncclDevKernel_AllReduce": "collective",
        "together": "cooperative",
        "node": "in-graph",
        "alone": None,
    }


def test_a_graphs_kernel_is_read_where_it_is_also_launched_alone(tmp_path):
    record(tmp_path, PROGRAM, "graph:step:4:0:10", "plain:step:4:0:1")
    assert launches_read(tmp_path) == {"step": [1]}


def test_other_threads_launch_nothing_during_a_reading(tmp_path):
    done = record(tmp_path, PROGRAM, "threads:shared:4:200:50")
    assert "1 of 1" in done.stderr and "missing" not in done.stderr


def test_launches_of_one_shape_that_differ_in_time_are_read_apart(tmp_path):
    record(tmp_path, PROGRAM, "plain:solve:4:1000:12", "plain:solve:4:3000:8")
    assert launches_read(tmp_path) == {"solve": pytest.approx([6.5, 14.5], abs=0.5)}


def test_what_one_launch_has_no_room_for_is_read_from_the_next_like_it(tmp_path):
    times = [20000, 100, 22000]
    record(tmp_path, PROGRAM, *(f"plain:twice:4:{us}:1" for us in times), "plain:once:4:9000:1")
    twice, once = tracefile.read(tmp_path / "t.pb").counters.readings
    assert (twice.values[pb.WARP_INSTRUCTIONS], twice.values[pb.FP64_INSTRUCTIONS]) == (1, 3)
    assert once.values[pb.BUSY_DRAM] == 0.8 and math.isnan(once.values[pb.BUSY_FP64])


def test_forbidden_counters_cost_one_line_and_no_second_run(tmp_path):
    done = record(tmp_path, *script(":", LOOP), STANDIN_QUIRKS="forbidden-counters")
    (line,) = [line for line in done.stderr.splitlines() if "no counters" in line]
    assert "NVreg_RestrictProfilingToAdminUsers=0" in line
    assert run_count(tmp_path) == 1
    assert analyzer.data(tmp_path / "t.pb")["counters"] is None


def test_doctor_says_how_to_allow_them(tmp_path):
    assert "can be read, in full from 2 launches" in run(tmp_path, "doctor").stdout
    screen = run(tmp_path, "doctor", STANDIN_QUIRKS="forbidden-counters").stdout
    assert "can record CUDA" in screen and "NVreg_RestrictProfilingToAdminUsers=0" in screen


def test_a_run_that_hangs_is_stopped_with_all_its_processes(tmp_path):
    command = f"{shlex.quote(str(PROGRAM))} {LOOP} & echo $! >pid; wait"
    done = record(
        tmp_path, "sh", "-c", command, STANDIN_QUIRKS="hanging-reading", TMPDIR=str(tmp_path)
    )
    assert "stopped at its limit" in done.stderr
    state = tmp_path / "/proc" / (tmp_path / "pid").read_text().strip() / "stat"
    assert not state.exists() or state.read_text().split()[2] == "Z"
    assert "stopped at its limit" in analyzer.prose(tmp_path / "t.pb")
    assert kernels(tmp_path)["scale(float*)"]["left_out"] == "not-read"


def test_a_second_run_that_fails_leaves_the_trace_and_the_status(tmp_path):
    command = script("! {second} || {{ echo exists already; exit 3; }}", LOOP)
    done = record(tmp_path, *command, TMPDIR=str(tmp_path))
    assert "the second run ended with status 3" in done.stderr
    assert (tmp_path / done.stderr.split()[-1]).read_text() == "exists already\n"
    assert analyzer.data(tmp_path / "t.pb")["totals"]["kernels"] == 30


def test_a_first_run_that_fails_is_not_repeated(tmp_path):
    command = f"echo >>runs; {shlex.quote(str(PROGRAM))} {LOOP}; exit 5"
    done = record(tmp_path, "sh", "-c", command, status=5)
    assert "the first run did not end well" in done.stderr and run_count(tmp_path) == 1


@pytest.mark.parametrize("removal", ["rm out/t.pb", "rm -r out"])
def test_the_trace_survives_a_program_that_clears_its_folder(tmp_path, removal):
    (tmp_path / "out").mkdir()
    command = script("! {second} || " + removal, LOOP)
    run(tmp_path, "record", "--counters", "-o", "out/t.pb", "--", *command)
    (trace,) = tmp_path.rglob("*.pb")
    assert analyzer.data(trace)["counters"]["kernels"][0]["readings"] == 1


def test_a_script_that_loads_the_recorder_itself_spares_the_trace(tmp_path):
    record(tmp_path, *script(f"export LD_PRELOAD={shlex.quote(str(recording.SHIM))}", LOOP))
    assert [path.name for path in tmp_path.rglob("*.pb*")] == ["t.pb"]
    assert len(launches_read(tmp_path)["_Z5scalePf"]) == 1


def test_input_from_a_file_is_read_twice(tmp_path):
    (tmp_path / "input").write_text(LOOP)
    variables = standin.RECORD_VARIABLES | {"LD_LIBRARY_PATH": str(standin.FOLDER)}
    with open(tmp_path / "input") as file:
        arguments = ["record", "--counters", "-o", "t.pb", "--", "xargs", PROGRAM]
        analyzer.run(*arguments, cwd=tmp_path, env=variables, stdin=file)
    assert len(launches_read(tmp_path)["_Z5scalePf"]) == 1


def test_each_rank_gets_its_own_readings(tmp_path):
    rank = f"WORLD_SIZE=2 RANK=$r {shlex.quote(str(PROGRAM))} plain:a:1:1:$r plain:b:4:9000:1"
    run(
        tmp_path,
        "record",
        "--counters",
        "-o",
        "job/",
        "--",
        "sh",
        "-c",
        f"for r in 0 1; do {rank}; done",
    )
    traces = [tracefile.read(path) for path in (tmp_path / "job").glob("*.pb")]
    numbers = {t.header.rank: t.counters.readings[0].values[pb.WARP_INSTRUCTIONS] for t in traces}
    assert numbers == {0: 1, 1: 2}


def test_so_do_processes_that_follow_each_other(tmp_path):
    each = f"{shlex.quote(str(PROGRAM))} plain:a:1:1:$r plain:b:4:9000:1"
    command = "sh", "-c", f"for r in 0 1 2; do {each}; done"
    run(tmp_path, "record", "--counters", "-o", "all/", "--", *command)
    traces = [tracefile.read(path) for path in (tmp_path / "all").glob("*.pb")]
    numbers = {len(t.work): t.counters.readings[0].values[pb.WARP_INSTRUCTIONS] for t in traces}
    assert numbers == {1: 1, 2: 2, 3: 3}


def test_a_launch_that_does_other_work_the_second_time_does_not_count(tmp_path):
    done = record(tmp_path, *script("us=9000; ! {second} || us=100", "plain:solve:4:$us:1"))
    assert "did not make the same launches" in done.stderr
    assert kernels(tmp_path)["solve"]["left_out"] == "not-read"


@pytest.mark.parametrize("option", ["--delay=1s", "--duration=1s", "--window=profiler"])
def test_a_part_of_a_run_is_refused(tmp_path, option):
    done = run(tmp_path, "record", "--counters", option, "--", *script(":", LOOP), status=2)
    assert "needs a whole run" in done.stderr and not (tmp_path / "runs").exists()


def sweep(folder, *options, **variables):
    command = script(":", "plain:scale:{n}:1000:5")
    return run(folder, "sweep", "--repeats=2", *options, "n=8,16", "--", *command, **variables)


def counted_names(folder):
    return sorted(
        p.name for p in folder.glob("sweep/*.pb") if hasattr(tracefile.read(p), "counters")
    )


def test_a_sweep_reads_counters_once_at_each_size(tmp_path):
    assert sweep(tmp_path).stderr.count("to read the counters of 1 launch") == 2
    assert counted_names(tmp_path) == ["n-16.1.pb", "n-8.1.pb"] and run_count(tmp_path) == 6
    answer = analyzer.data("predict", "--target=l4", "--at=n=16", tmp_path / "sweep")
    assert answer["predictions"][0]["kernels"][0]["from_counters"]


def test_a_sweep_goes_on_where_they_are_forbidden(tmp_path):
    done = sweep(tmp_path, STANDIN_QUIRKS="forbidden-counters")
    assert done.stderr.count("NVreg_RestrictProfilingToAdminUsers") == 1
    assert "4 recorded" in done.stderr and run_count(tmp_path) == 4


def test_a_sweep_can_do_without_them(tmp_path):
    assert "counters" not in sweep(tmp_path, "--no-counters").stderr
    assert not counted_names(tmp_path) and run_count(tmp_path) == 4
