"""A sweep keeps an earlier run only if all that it used is unchanged, and a job is one run."""

import os
import subprocess
import sys

import pytest

from support import analyzer, standin
from support.launchers import mpirun
from support.standin import PROCESS_PROGRAM, run_record

pytestmark = standin.needs_recorder

PYTHON_PROGRAM = f"""
import ctypes, os, sys, _ctypes
from package import helper
_ctypes.dlclose(ctypes.CDLL("./libclosed.so")._handle)
ctypes.CDLL("./libopen.so")
open("config.txt").read(), os.listdir("data"), os.path.exists("results.txt")
open("results.txt", "a").write("done")
if sys.argv[2] == "gpu":
    cuda = ctypes.CDLL("{standin.LIBRARY}")
    cuda.launch_increment(None, 1, None), cuda.cudaDeviceSynchronize()
"""

CAREFUL_PROGRAM = """
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void *open_files(void *unused)
{
    errno = EDOM;
    int first = open("app", O_RDONLY);
    assert(open(".", O_RDONLY) == first + 1 && errno == EDOM);
    assert(open("none", O_RDONLY) == -1 && errno == ENOENT);
    assert(open((char *)1, O_RDONLY) == -1 && errno == EFAULT);
    return unused;
}

int main(void)
{
    assert(!dlerror());
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    assert(!pthread_create(&thread, &small, open_files, 0) && !pthread_join(thread, 0));
    struct stat made;
    umask(0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
    assert(!fstat(open("made", O_WRONLY | O_CREAT, 0641), &made) && (made.st_mode & 0777) == 0641);
    return unlink("made");
}
"""


def sweep(folder, *command, sizes="n=1,2", options=(), **settings):
    arguments = ["sweep", sizes, "--repeats", 1, *options, "--", *command]
    return run_record(folder, *arguments, **settings).stderr


def compile_c(path, source, *flags):
    subprocess.run(
        ["cc", "-xc", "-", "-xnone", *flags, "-o", path], input=source.encode(), check=True
    )


def append(path):
    with open(path, "a") as file:
        file.write("\n")


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_an_edit_to_anything_that_python_used_has_the_runs_made_again(tmp_path, device):
    for folder in ("package", "data"):
        (tmp_path / folder).mkdir()
    (tmp_path / "main.py").write_text(PYTHON_PROGRAM)
    for name in ("package/helper.py", "config.txt"):
        append(tmp_path / name)
    for name in ("libclosed.so", "libopen.so"):
        compile_c(tmp_path / name, "int value;", "-shared")

    def again():
        options = ["--cpu"] if device == "cpu" else []
        command = [sys.executable, "-S", "main.py", "{n}", device]
        return sweep(tmp_path, *command, options=options, PYTHONDONTWRITEBYTECODE="")

    again()
    append(tmp_path / "notes.txt")
    messages = again()
    assert "2 already there" in messages and "notes.txt" in messages
    edited = [
        "package/helper.py",
        "libclosed.so",
        "libopen.so",
        "config.txt",
        "main.py",
        "data/new",
    ]
    for name in edited:
        append(tmp_path / name)
        messages = again()
        assert f"{name.removesuffix('/new')} has changed" in messages
        assert "0 already there" in messages
    assert "2 already there" in again()
    kind = "csv" if device == "cpu" else "pb"
    assert len(list(tmp_path.glob(f"sweep/earlier/*.{kind}"))) == 2 * len(edited)


def test_a_library_behind_a_link_counts_and_other_sizes_go_too(tmp_path):
    for name in ("one.so", "two.so"):
        compile_c(tmp_path / name, "int value;", "-shared")
    (tmp_path / "libwork.so").symlink_to("one.so")
    source = "extern int value; int main(void) { return value; }"
    compile_c(tmp_path / "app", source, f"-L{tmp_path}", "-lwork", "-Wl,-rpath,$ORIGIN")
    sweep(tmp_path, "./app", "{n}")
    os.remove(tmp_path / "libwork.so")
    (tmp_path / "libwork.so").symlink_to("two.so")
    assert "2 already there" in sweep(tmp_path, "./app", "{n}", options=["--keep"])
    assert "libwork.so has changed" in sweep(tmp_path, "./app", "{n}", sizes="n=4")
    assert [path.name for path in tmp_path.glob("sweep/*.csv")] == ["n-4.1.csv"]


@pytest.mark.parametrize("name", ["tuning.py", "tuning/__init__.py", "extra/tuning.py"])
def test_a_module_that_was_missing_counts(tmp_path, name):
    (tmp_path / "main.py").write_text("try: import tuning\nexcept ImportError: pass\n")
    command = [sys.executable, "-S", "main.py", "{n}"]
    sweep(tmp_path, *command, PYTHONPATH="extra")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    append(tmp_path / name)
    messages = sweep(tmp_path, *command, PYTHONPATH="extra")
    assert f"{name.split('/')[0]} has appeared" in messages and "0 already there" in messages
    assert "2 already there" in sweep(tmp_path, *command, PYTHONPATH="extra")


@pytest.mark.parametrize("look", ["test -f", "test -r", "test -L", "cat", "ls", "stat", "env"])
def test_a_file_that_was_missing_counts_however_it_was_looked_for(tmp_path, look):
    command = ["sh", "-c", f"{look} settings; true {{n}}"]
    (tmp_path / "bin").mkdir()
    path = f"{tmp_path}/bin:{os.environ['PATH']}"
    sweep(tmp_path, *command, PATH=path)
    assert "2 already there" in sweep(tmp_path, *command, PATH=path)
    append(tmp_path / ("bin/settings" if look == "env" else "settings"))
    assert "0 already there" in sweep(tmp_path, *command, PATH=path)


def test_what_a_later_run_makes_has_not_appeared(tmp_path):
    script = "ls . out out/last; test {n} = 1 || { mkdir -p out; echo {n} > out/last; }"
    sweep(tmp_path, "sh", "-c", script, sizes="n=1,2,3")
    messages = sweep(tmp_path, "sh", "-c", script, sizes="n=1,2,3")
    assert "3 already there" in messages and " out" not in messages


def test_any_variable_counts_when_it_is_set_changed_or_unset(tmp_path):
    sweep(tmp_path, "true", "{n}")
    for variables in ({"BATCH": "7"}, {"BATCH": "8"}, {}):
        messages = sweep(tmp_path, "true", "{n}", **variables)
        assert "BATCH has changed" in messages and "0 already there" in messages


def test_another_login_or_job_goes_on_and_names_what_it_cannot_judge(tmp_path):
    def again(value):
        variables = dict.fromkeys(["SSH_TTY", "SHLVL", "SLURM_JOB_NAME", "HF_TOKEN"], value)
        return sweep(tmp_path, "true", "{n}", options=["-o", "first"], **variables)

    again("1")
    first = (tmp_path / "first/n-1.1.csv.inputs").read_text()
    messages = again("2")
    assert "2 already there" in messages and "SSH_TTY" not in messages
    assert "SLURM_JOB_NAME" in messages and "HF_TOKEN" in messages
    sweep(tmp_path, "true", "{n}", HF_TOKEN="3")
    (line,) = [line for line in first.splitlines() if line.endswith(" HF_TOKEN")]
    assert line in (tmp_path / "sweep/n-1.1.csv.inputs").read_text()


def test_runs_whose_files_are_unknown_are_made_again(tmp_path):
    compile_c(tmp_path / "static", "int main(void) { return 0; }", "-static")
    sweep(tmp_path, "./static", "{n}", options=["-o", "unseen"])
    messages = sweep(tmp_path, "./static", "{n}", options=["-o", "unseen"])
    assert "statically linked" in messages and "0 already there" in messages

    sweep(tmp_path, PROCESS_PROGRAM, "launch", "{n}")
    os.remove(tmp_path / "sweep/n-1.1.pb.inputs")
    os.truncate(tmp_path / "sweep/n-2.1.pb.inputs", 200)
    messages = sweep(tmp_path, PROCESS_PROGRAM, "launch", "{n}")
    assert "missing or cut" in messages and "0 already there" in messages


def test_an_edit_while_a_run_is_under_way_fails_the_sweep(tmp_path):
    append(tmp_path / "config.txt")
    editor = "env -u LD_PRELOAD sh -c 'echo >> config.txt'"
    script = f"cat config.txt; sleep 0.05; test {{n}} = 1 || {editor}"
    assert "config.txt has changed since" in sweep(
        tmp_path, "sh", "-c", script, sizes="n=2", status=2
    )


def test_a_cache_that_the_runs_keep_for_themselves_is_no_change(tmp_path):
    append(tmp_path / "cache")
    script = "cat cache; test {n} = 1 || { echo {n} > new; mv new cache; }"
    sweep(tmp_path, "sh", "-c", script)
    assert "2 already there" in sweep(tmp_path, "sh", "-c", script)


def test_a_job_is_one_run(tmp_path):
    command = [*mpirun(2), PROCESS_PROGRAM, "launch", "{n}"]
    assert "3 recorded" in sweep(tmp_path, *command, sizes="n=100,200,400")
    assert sorted(path.name for path in tmp_path.glob("sweep/*.pb")) == [
        f"n-{size}.1.rank{rank}.pb" for size in (100, 200, 400) for rank in (0, 1)
    ]
    os.remove(tmp_path / "sweep/n-200.1.rank1.pb")
    assert "1 recorded, 2 already there" in sweep(tmp_path, *command, sizes="n=100,200,400")
    result = analyzer.data("predict", "--at", "n=4000", tmp_path / "sweep")
    assert [size["runs"] for size in result["size"]["measured"]] == [1, 1, 1]


@pytest.mark.parametrize("mishap", ["checked-fault", "ignored-fault", "unchecked-fault"])
def test_a_run_whose_context_was_killed_is_left_out(tmp_path, mishap):
    faulty = f"{standin.FOLDER}/mishaps_program {mishap}"
    script = f"if test {{n}} = 2; then {faulty}; else {PROCESS_PROGRAM} launch {{n}}; fi"
    messages = sweep(tmp_path, "sh", "-c", script, sizes="n=1,2,4", status=2)
    (line,) = [line for line in messages.splitlines() if " failed: " in line]
    assert "n=2" in line and "illegal" in line.lower()
    assert sorted(path.name for path in tmp_path.glob("sweep/*.pb")) == ["n-1.1.pb", "n-4.1.pb"]


def test_a_watched_program_sees_what_it_sees_alone(tmp_path):
    compile_c(tmp_path / "app", CAREFUL_PROGRAM, "-pthread")
    subprocess.run(["./app"], cwd=tmp_path, check=True)
    messages = sweep(tmp_path, "./app", "{n}", sizes="n=1", options=["--cpu"])
    assert "1 timed" in messages and "not all the files that were used could be noted" in messages


def test_processes_that_are_no_job_fail_the_run_and_their_traces_are_never_lost(tmp_path):
    script = f"{PROCESS_PROGRAM} launch {{n}}; {PROCESS_PROGRAM} launch {{n}}"
    for _ in range(2):
        assert "not the ranks of one job" in sweep(
            tmp_path, "sh", "-c", script, sizes="n=1", status=2
        )
    assert not list(tmp_path.glob("sweep/*.pb")) and len(list(tmp_path.rglob("*.pb"))) == 4
