"""gpuanalyze doctor, with the real shim on the stand-in."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import analyzer, installed, standin
from support.paths import BUILD, ROOT
from support.recording import SHIM

# Not the one with ASan, whose runtime must be preloaded before the recorder.
PROGRAM = BUILD / "bin/gpuanalyze"
LIBRARY_PATH = f"{SHIM.parent}:{standin.FOLDER}"


@pytest.fixture
def variables(tmp_path):
    """A machine with the stand-in and no OpenCL platform, whose folders are all in tmp_path."""
    for name in ("work", "home", "100%"):
        (tmp_path / name).mkdir()
    return {
        "HOME": tmp_path / "home",
        "TMPDIR": tmp_path / "100%",
        "OCL_ICD_VENDORS": tmp_path / "home",
        **standin.VARIABLES,
        "LD_LIBRARY_PATH": LIBRARY_PATH,
    }


@pytest.fixture
def doctor(tmp_path, variables):
    def examine(status, **changes):
        environment = {name: str(value) for name, value in (variables | changes).items() if value}
        before = sorted(tmp_path.rglob("*"))
        done = installed.run(
            PROGRAM, "doctor", "--json", status=status, env=environment, cwd=tmp_path / "work"
        )
        assert sorted(tmp_path.rglob("*")) == before and done.stderr == ""
        result = json.loads(done.stdout)
        assert result["healthy"] == (status == 0)
        return result | {check["id"]: check for check in result["checks"]}

    return examine


def troubles(result):
    states = {check["id"]: check["state"] for check in result["checks"]}
    return {name: state for name, state in states.items() if state in ("failed", "warning")}


@standin.needs_recorder
def test_a_healthy_machine_and_its_trace_are_left_alone(doctor, tmp_path):
    (tmp_path / "work/trace.pb").write_text("an earlier trace")
    result = doctor(0)
    assert result["records_cuda"] and not result["records_opencl"] and troubles(result) == {}
    assert result["recorder"]["detail"] == str(SHIM.resolve())
    assert result["driver"]["detail"] == "for CUDA 13.0, with Stand-in GPU 0"
    assert str(standin.LIBRARY) in result["cupti"]["detail"]
    assert result["output"]["detail"] == f"{tmp_path}/work/trace.pb"
    assert (tmp_path / "work/trace.pb").read_text() == "an earlier trace"


@standin.needs_recorder
@pytest.mark.parametrize(
    ("changes", "check", "cause"),
    [
        ({"GPUPROF_SHIM": "/missing.so"}, "recorder", "cannot find the recorder at /missing.so"),
        ({"GPUPROF_SHIM": ROOT / "LICENSE"}, "recorder", "invalid ELF header"),
        ({"GPUPROF_HASH": "fast"}, "settings", "must be sampled, full or off"),
        ({"GPUPROF_OUTPUT": "%z.pb"}, "settings", "%z is none of"),
        ({"GPUPROF_OUTPUT": "no/folder/a.pb"}, "output", "a.pb: No such file"),
        ({"GPUPROF_OUTPUT": "/dev/null"}, "output", "not a regular file"),
        ({"CUDA_INJECTION64_PATH": "/nsys\x1b.so"}, "other_tools", r"/nsys\x1b.so"),
        ({"STANDIN_QUIRKS": "no-device", "CUDA_VISIBLE_DEVICES": "9"}, "driver", 'DEVICES is "9"'),
        ({"GPUPROF_CUPTI": "/missing.so"}, "cupti", "cannot load GPUPROF_CUPTI"),
        ({"GPUPROF_CUPTI": "libm.so.6"}, "cupti", "this is not CUPTI"),
        ({"STANDIN_QUIRKS": "taken"}, "cuda_trial", "profiler"),
    ],
)
def test_each_fault_is_named_once(doctor, changes, check, cause):
    result = doctor(1, **changes)
    assert troubles(result) == {check: "failed"} and not result["records_cuda"]
    assert cause in result[check]["detail"]


@standin.needs_recorder
@pytest.mark.parametrize(
    ("changes", "check", "cause"),
    [
        ({"GPUPROF_OUPUT": "a.pb"}, "settings", "GPUPROF_OUPUT=a.pb has no effect"),
        ({"GPUPROF_PARAMS": "4096"}, "settings", "GPUPROF_PARAMS=4096"),
        ({"NVTX_INJECTION64_PATH": "/tool.so"}, "other_tools", "/tool.so"),
    ],
)
def test_warnings_do_not_fail(doctor, changes, check, cause):
    result = doctor(0, **changes)
    assert troubles(result) == {check: "warning"} and cause in result[check]["detail"]


@standin.needs_recorder
def test_settings_neither_spoil_the_trial_nor_create_a_folder(doctor):
    result = doctor(0, GPUPROF_OUTPUT="new/", GPUPROF_DELAY="1h", GPUPROF_WINDOW="profiler")
    assert troubles(result) == {} and result["output"]["detail"].endswith("/work/new/trace.pb")


@standin.needs_recorder
def test_opencl_is_enough_unless_cuda_is_broken(doctor, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    with_pocl = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "PATH": os.defpath}
    result = doctor(0, LD_LIBRARY_PATH=tmp_path, **with_pocl)
    assert result["records_opencl"] and result["driver"]["state"] == "absent"
    assert "Portable Computing Language" in result["opencl"]["detail"]
    assert doctor(1, GPUPROF_CUPTI="/missing.so", **with_pocl)["records_opencl"]


@standin.needs_recorder
def test_a_libunwind_that_is_of_no_use(doctor, tmp_path):
    (tmp_path / "libunwind.so.8").symlink_to(standin.LIBRARY)
    result = doctor(0, LD_LIBRARY_PATH=f"{tmp_path}:{LIBRARY_PATH}")
    assert troubles(result) == {"stacks": "warning"}


@standin.needs_recorder
def test_the_bare_name_and_a_stale_copy(doctor, tmp_path):
    result = doctor(0, LD_PRELOAD=SHIM.name)
    assert result["preload"]["detail"] == "LD_PRELOAD=libgpuprof.so works"
    stale = shutil.copy(SHIM, tmp_path)
    result = doctor(0, LD_LIBRARY_PATH=f"{tmp_path}:{standin.FOLDER}")
    assert troubles(result) == {"preload": "warning"} and stale in result["preload"]["detail"]


@standin.needs_recorder
def test_a_bare_name_that_would_be_ignored_has_a_remedy_that_works(doctor, tmp_path):
    machine = installed.Machine(tmp_path, variables={"PATH": f"{PROGRAM.parent}:{os.defpath}"})
    if "ignored" not in machine.run("true", LD_PRELOAD=SHIM.name).stderr:
        pytest.skip("the loader finds an installed recorder on this machine")
    result = doctor(0, LD_LIBRARY_PATH=standin.FOLDER)
    assert troubles(result) == {"preload": "warning"}
    assert "would be ignored" in result["preload"]["detail"]
    setting = re.search(r"LD_PRELOAD=.*\)", result["preload"]["remedy"])[0]
    machine.run("sh", "-c", f'{setting} "$0" launch 3', standin.PROCESS_PROGRAM)
    assert analyzer.data(tmp_path / "trace.pb")["totals"]["kernels"] == 3


def test_no_path_is_printed_for_a_recorder_that_does_not_load():
    done = analyzer.run("--recorder-path", status=2, env={"GPUPROF_SHIM": str(ROOT / "LICENSE")})
    assert done.stdout == "" and "does not load" in done.stderr


@standin.needs_recorder
def test_cupti_that_only_python_programs_find(doctor, tmp_path):
    installed.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    wheels = next(tmp_path.glob("venv/lib/*/site-packages")) / "nvidia/cu13/lib"
    wheels.mkdir(parents=True)
    installed.run("cc", "-shared", "-xc", "/dev/null", "-o", wheels / "libcudart.so.13")
    (wheels / "libcupti.so.13").symlink_to(standin.LIBRARY)
    # This hides any CUPTI that the machine has on the loader's path.
    for major in (12, 13):
        (tmp_path / f"libcupti.so.{major}").write_text("not a library")
    changes = {"GPUPROF_CUPTI": None, "CUDA_HOME": "/nonexistent"}
    changes["LD_LIBRARY_PATH"] = f"{tmp_path}:{LIBRARY_PATH}"
    assert "Tried libcupti.so.13" in doctor(1, PATH="/nonexistent", **changes)["cupti"]["detail"]
    result = doctor(0, PATH=tmp_path / "venv/bin", **changes)
    assert troubles(result) == {"cupti": "warning"} and result["records_cuda"]


@standin.needs_recorder
def test_an_interruption_leaves_nothing(variables, tmp_path):
    # Opening a pipe that has no writer holds up the check of CUPTI.
    os.mkfifo(tmp_path / "pipe")
    environment = variables | {"GPUPROF_CUPTI": tmp_path / "pipe"}
    process = subprocess.Popen([PROGRAM, "doctor"], env=environment, cwd=tmp_path / "work")
    while subprocess.run(["grep", "-qs", "cupti", *probes_of(process)], input=b"").returncode:
        assert process.poll() is None
        time.sleep(0.02)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert list(variables["TMPDIR"].iterdir()) == []


def probes_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [f"/proc/{pid}/cmdline" for pid in children]


def test_the_remedy_does_not_follow_words_in_the_recorders_name(tmp_path):
    broken = tmp_path / "cannot find.so"
    broken.touch()
    variables = {"GPUPROF_SHIM": str(broken), "OCL_ICD_VENDORS": str(tmp_path)}
    recorder = analyzer.data("doctor", status=1, env=variables)["checks"][0]
    assert (recorder["id"], recorder["state"], recorder["remedy"]) == ("recorder", "failed", None)


def test_text_without_a_recorder_or_a_driver(tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    variables = {"GPUPROF_SHIM": "/missing.so", "LD_LIBRARY_PATH": str(tmp_path)}
    text = analyzer.text("doctor", status=1, env=variables | {"OCL_ICD_VENDORS": str(tmp_path)})
    assert text.startswith("This machine cannot record.\n")
    assert re.search(r"failed +recorder .*WITH=wheels.*absent +CUDA driver.*nvidia-smi", text, re.S)
    assert max(map(len, text.splitlines())) <= 100


def test_arguments_are_refused():
    assert "takes no arguments" in analyzer.refusal("doctor", "trace.pb")


def test_every_setting_that_is_read_is_known():
    sources = [path for folder in ("shim", "analyzer") for path in (ROOT / folder).rglob("*.c")]
    read = {name for path in sources for name in re.findall(r'"(GPUPROF_\w+)"', path.read_text())}
    known = re.findall(
        r'"(GPUPROF_\w+)="', (ROOT / "analyzer/commands/doctor/checks.c").read_text()
    )
    assert read <= set(known)
