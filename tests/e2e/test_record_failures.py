"""A record that did not record says so in its status, and leaves no earlier trace in its place."""

import pytest

from support import analyzer, standin
from support.jobs import check
from support.launchers import mpirun
from support.standin import PROCESS_PROGRAM, run_record

pytestmark = standin.needs_recorder

APP = [PROCESS_PROGRAM, "launch", 1]
LOOSE = "--max=wall=100s"
NO_CUPTI = dict(GPUPROF_CUPTI="/none/libcupti.so")


def names(folder, pattern="*.pb"):
    return sorted(path.name for path in folder.glob(pattern))


@pytest.mark.parametrize(
    ("arguments", "variables", "status"),
    [
        (APP, NO_CUPTI, 2),
        ([*APP, "end", 3], NO_CUPTI, 3),
        (APP, dict(GPUPROF_HASH="banana"), 2),
        (APP, dict(CUDA_INJECTION64_PATH="/none/libtool.so"), 2),
        (APP, dict(GPUPROF_SHIM="none.so"), 2),
        (APP, dict(TMPDIR="/none"), 2),
        (["--delay", "banana", *APP], {}, 2),
        (["--dealy", "1s", *APP], {}, 2),
        (["--"], {}, 2),
        (["./none"], {}, 127),
        (["false"], {}, 1),
        (["true"], {}, 0),
    ],
)
def test_with_nothing_recorded_the_earlier_trace_moves(tmp_path, arguments, variables, status):
    run_record(tmp_path, "record", *APP)
    earlier = (tmp_path / "trace.pb").read_bytes()
    for _ in range(2):
        run_record(tmp_path, "record", *arguments, status=status, **variables)
        assert names(tmp_path, "*") == ["trace.1.pb"]
    assert (tmp_path / "trace.1.pb").read_bytes() == earlier


@pytest.mark.parametrize(
    "variables",
    [NO_CUPTI, dict(GPUPROF_HASH="banana"), dict(CUDA_INJECTION64_PATH="/none/libtool.so")],
)
def test_a_preloaded_recorder_that_refuses_moves_it_too(tmp_path, variables):
    standin.run_steps(tmp_path, "launch 1")
    standin.run_steps(tmp_path, "launch 1", **variables)
    assert names(tmp_path, "*") == ["trace.1.pb"]


def test_one_process_that_was_refused_fails_the_run_and_the_others_traces_stay(tmp_path):
    script = f"{PROCESS_PROGRAM} launch 1; GPUPROF_HASH=banana {PROCESS_PROGRAM} launch 1"
    assert "in part" in run_record(tmp_path, "record", "sh", "-c", script, status=2).stderr
    assert names(tmp_path) == ["trace.pb"]
    (problem,) = check(LOOSE, tmp_path, passes=False)["problems"]
    assert "could not be recorded in full" in problem


@pytest.mark.parametrize(("end", "status"), [("exit 0", 0), ("exit 1", 1), ("kill -9 $$", 137)])
def test_a_command_that_fails_after_its_gpu_work_passes_no_gate(tmp_path, end, status):
    run_record(tmp_path, "record", "sh", "-c", f"{PROCESS_PROGRAM} launch 1; {end}", status=status)
    problems = check(LOOSE, tmp_path / "trace.pb", passes=not status)["problems"]
    for text in (str(problems), analyzer.prose(tmp_path / "trace.pb")):
        assert (f"failed, with exit status {status}" in text) == bool(status)


def test_an_output_that_cannot_be_written_fails_the_run(tmp_path):
    run_record(tmp_path, "record", "-o", "none/out.pb", *APP, status=2)


@pytest.mark.parametrize("output", ["", "job/", "r[%r].pb", "%q{PMI_RANK}.pb", "%p.pb", "one.pb"])
@pytest.mark.parametrize("is_in_front", [True, False])
def test_an_earlier_jobs_ranks_all_move(tmp_path, output, is_in_front):
    record = ["record", "-o", output, "--"]
    standin.record(tmp_path, [*mpirun(3), *map(str, APP)], GPUPROF_OUTPUT=output)
    folder = tmp_path / "job" if output == "job/" else tmp_path
    earlier = names(folder)
    (folder / "0-baseline.pb").write_bytes((folder / earlier[0]).read_bytes())
    if is_in_front:
        run_record(tmp_path, *record, *mpirun(2), *APP, status=2, **NO_CUPTI)
    else:
        command = [*mpirun(2), analyzer.PROGRAM, *record, "true"]
        standin.record(tmp_path, command, LD_PRELOAD=None, **standin.RECORD_VARIABLES)
    assert names(folder) == ["0-baseline.pb"]
    assert len(earlier) == 3 and names(folder, "earlier-*/*.pb") == earlier


@pytest.mark.parametrize("output", [["-o", "a.pb"], ["-oa.pb"], ["--out=a.pb"]])
def test_a_wrong_option_moves_the_trace_that_is_named_after_it_and_no_other_file(tmp_path, output):
    for name in ("a.pb", "trace.pb"):
        run_record(tmp_path, "record", "-o", name, *APP)
    (tmp_path / "model.pb").write_text("weights")
    run_record(tmp_path, "record", "--dealy", "1s", *output, *APP, "-o", "model.pb", status=2)
    assert names(tmp_path) == ["a.1.pb", "model.pb", "trace.pb"]


def test_names_with_pids_leave_the_folder(tmp_path):
    for _ in range(2):
        run_record(tmp_path, "record", "-o", "%p.pb", *APP)
    earlier = names(tmp_path)
    run_record(tmp_path, "record", "-o", "%p.pb", *APP, status=2, **NO_CUPTI)
    assert names(tmp_path) == [] and names(tmp_path, "earlier/*") == earlier


@pytest.mark.parametrize("output", ["./", "r%r.pb"])
def test_jobs_of_one_rank_and_of_several_move_each_other(tmp_path, output):
    for ranks in (3, 1, 2):
        run_record(tmp_path, "record", "-o", output, "--", *mpirun(ranks), *APP)
        current = [name for name in names(tmp_path) if name != "r0.1.pb"]
        assert len(current) == ranks
    assert len(names(tmp_path, "**/*.pb")) == 6


@pytest.mark.parametrize("first", ["mishaps_program ignored-fault", "process_program launch 1"])
def test_a_later_process_does_not_hide_an_earlier_one(tmp_path, first):
    script = f"{standin.FOLDER}/{first}; {PROCESS_PROGRAM} launch 3"
    run_record(tmp_path, "record", "sh", "-c", script)
    trace, has_fault = tmp_path / "trace.pb", "fault" in first
    result = check(LOOSE, trace, passes=not has_fault)
    assert ("trace.1.pb. A fault killed" in str(result["problems"])) == has_fault
    assert "same command" in str(result["notes"]) and "trace.1.pb" in analyzer.run(trace).stderr
    assert "same command" not in analyzer.run(tmp_path).stderr
    run_record(tmp_path, "record", *APP)
    assert check(LOOSE, trace, passes=True)["notes"] == []


def test_a_rank_that_uses_no_gpu_leaves_the_others_traces(tmp_path):
    late = 'test "$PMI_RANK" = 0 || until test -s job/trace.rank0.pb; do sleep 0.05; done; '
    record = f'sleep "$PMI_RANK"; {analyzer.PROGRAM} record -o job/ -- sh -c "$0"'
    program = f'test "$PMI_RANK" = 1 || {PROCESS_PROGRAM} launch 1'
    command = [*mpirun(2), "sh", "-c", late + record, program]
    standin.record(tmp_path, command, LD_PRELOAD=None, **standin.RECORD_VARIABLES)
    assert names(tmp_path / "job") == ["trace.rank0.pb"]


@pytest.mark.parametrize(("output", "left"), [("out/", []), ("out/trace.pb", ["trace.1.pb"])])
def test_childrens_traces_move_too(tmp_path, output, left):
    (tmp_path / "out").mkdir()
    app = f"{PROCESS_PROGRAM} launch 1"
    script = f"{app}; mv out/trace.pb out/trace.pid7.pb; {app}"
    standin.record(tmp_path, ["sh", "-c", script], GPUPROF_OUTPUT=output)
    run_record(tmp_path, "record", "-o", output, "true")
    assert names(tmp_path / "out") == left and len(names(tmp_path, "**/*.pb")) == 2


def test_a_trace_that_is_being_written_stays(tmp_path):
    other = standin.start_steps(tmp_path, "launch 1 pause ready")
    other.stdout.readline()
    run_record(tmp_path, "record", "true")
    other.communicate()
    assert names(tmp_path) == ["trace.pb"]
