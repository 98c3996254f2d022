"""One trace for each process of a job, and one job in a folder."""

import sys

import pytest

from support import analyzer, standin
from support.launchers import mpirun, script
from support.recording import SHIM
from support.standin import launch_counts

pytestmark = standin.needs_recorder


def ranks_of(traces):
    """Each trace's rank, world size and number of kernels. They must share a job id."""
    assert len({trace.header.job_id for trace in traces.values()}) == 1
    return {
        name: (trace.header.rank, trace.header.world_size, launch_counts(trace)[1])
        for name, trace in traces.items()
    }


@pytest.mark.parametrize(
    ("variables", "job_id"),
    [
        ("RANK=2 WORLD_SIZE=4 TORCHELASTIC_RUN_ID=7 SLURM_PROCID=0 SLURM_NTASKS=1", b"7"),
        ("RANK=2 WORLD_SIZE=4 LOCAL_WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none", b""),
        ("OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 PMIX_NAMESPACE=ns@1", b"ns@1"),
        ("PMI_RANK=2 PMI_SIZE=4 PMI_JOBID=81.0 RANK=private", b"81.0"),
        ("SLURM_PROCID=2 SLURM_NTASKS=4 SLURM_JOB_ID=81", b"81"),
        (
            "SLURM_PROCID=2 SLURM_NTASKS=4 SLURM_JOB_ID=81 SLURM_STEP_ID=3 ENVIRONMENT=BATCH",
            b"81.3",
        ),
    ],
)
def test_a_launchers_variables_give_the_rank(machine, variables, job_id):
    machine.run("launch 1", **dict(pair.split("=") for pair in variables.split()))
    traces = machine.traces()
    assert ranks_of(traces) == {"trace.rank2.pb": (2, 4, 1)}
    assert traces["trace.rank2.pb"].header.job_id == job_id


def test_a_batch_script_is_no_rank_and_a_lone_rank_keeps_the_plain_name(machine):
    trace = machine.run("launch 1", SLURM_PROCID=0, SLURM_NTASKS=4, ENVIRONMENT="BATCH").trace
    assert not trace.header.HasField("rank")
    assert machine.run("launch 1", RANK=0, WORLD_SIZE=1).trace.header.HasField("rank")


def test_a_launcher_that_only_starts_the_driver_leaves_no_trace(machine):
    run = machine.run("init 0")
    assert not machine.traces() and "started CUDA, but used no GPU" in run.stderr


def test_mpirun_gives_a_trace_for_each_rank(machine):
    machine.record(mpirun(3) + script(machine, "push step launch $((10 + PMI_RANK)) pop 1"))
    traces = machine.traces()
    assert ranks_of(traces) == {f"trace.rank{r}.pb": (r, 3, 10 + r) for r in range(3)}
    assert all(trace.end and trace.header.job_id for trace in traces.values())


@pytest.mark.parametrize("output", [None, "out/", "%r.pb", "one.pb"])
def test_a_second_job_moves_all_of_the_first_into_a_folder(machine, output):
    folder = "out/" if output == "out/" else ""
    machine.record(mpirun(5) + script(machine, "launch 1", "launch 2"), GPUPROF_OUTPUT=output)
    first = ranks_of(machine.traces(f"{folder}*.pb"))
    assert sorted(first.values()) == [(rank, 5, count) for rank in range(5) for count in (1, 2)]
    machine.record(mpirun(2) + script(machine, "launch 3"), GPUPROF_OUTPUT=output)
    assert sorted(ranks_of(machine.traces(f"{folder}*.pb")).values()) == [(0, 2, 3), (1, 2, 3)]
    moved = ranks_of(machine.traces(f"{folder}earlier-*/*.pb"))
    assert sorted(moved.values()) == sorted(first.values())


def test_jobs_without_an_id_are_kept_apart_too(machine):
    machine.run("launch 9", GPUPROF_OUTPUT="trace.rank0.baseline.pb")
    for count in (1, 2, 3):
        for rank in range(2):
            machine.run(f"launch {count}", RANK=rank, WORLD_SIZE=2)
    counts = {name: launch_counts(trace)[0] for name, trace in machine.traces("**/*.pb").items()}
    assert counts == {"trace.rank0.baseline.pb": 9} | {
        name.format(rank): count
        for rank in range(2)
        for count, name in enumerate(
            ["earlier/trace.rank{}.pb", "earlier/trace.rank{}.1.pb", "trace.rank{}.pb"], start=1
        )
    }


@pytest.mark.parametrize("is_outside", [True, False])
def test_record_works_outside_and_inside_mpirun(machine, is_outside):
    record = [analyzer.PROGRAM, "record", "-o", "job/", "--"]
    launcher = record + mpirun(2) if is_outside else mpirun(2) + record
    command = launcher + machine.command("launch 4 upload 0")
    run = machine.record(command, LD_PRELOAD=None, GPUPROF_SHIM=SHIM)
    traces = machine.traces("job/*.pb")
    assert ranks_of(traces) == {f"job/trace.rank{r}.pb": (r, 2, 4) for r in range(2)}
    assert all(trace.symbols and trace.end for trace in traces.values()), run.stderr
    assert analyzer.data(machine.folder / "job")["totals"]["kernels"] == 8


def test_record_finishes_the_traces_that_moved_aside(machine):
    command = [analyzer.PROGRAM, "record", *machine.command("upload 0 sleep 500 exec")]
    run = machine.record(command + machine.command("upload 0"), LD_PRELOAD=None, GPUPROF_SHIM=SHIM)
    before = machine.traces()["trace.1.pb"]
    assert before.symbols and run.trace.symbols and run.trace.process.HasField("exit_ns")
    assert not (before.process and before.process.HasField("exit_ns"))


def test_record_passes_its_limits_on(machine):
    options = "--window profiler --delay 1ms --duration 1h --max-size 1G --".split()
    steps = "launch 1 sleep 5 profiler start launch 2"
    command = [analyzer.PROGRAM, "record", *options, *machine.command(steps)]
    assert launch_counts(machine.record(command, LD_PRELOAD=None, GPUPROF_SHIM=SHIM).trace) == (
        2,
        2,
    )


WORKERS = """
import ctypes, multiprocessing, sys

def work(count):
    cuda = ctypes.CDLL(sys.argv[2])
    for _ in range(count):
        cuda.launch_increment(None, 1, None)
    cuda.cudaDeviceSynchronize()

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    workers = [context.Process(target=work, args=(count,)) for count in (1, 2, 3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_each_python_worker_has_all_its_launches(machine, method):
    (machine.folder / "workers.py").write_text(WORKERS)
    machine.record([sys.executable, "workers.py", method, standin.LIBRARY])
    traces = machine.traces().values()
    assert sorted(launch_counts(trace) for trace in traces) == [(1, 1), (2, 2), (3, 3)]
    assert all(bool(trace.end) == (method == "spawn") for trace in traces)  # the rest call _exit
