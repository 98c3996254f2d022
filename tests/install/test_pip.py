"""Each way to install with pip, into a new virtual environment outside the checkout."""

import json
import os
import re
import sys

import pytest

from support import installed, opencl, standin
from support.installed import Machine, run
from support.paths import ROOT

ROUTES = {"wheel": installed.wheel, "checkout": lambda: ROOT, "git": lambda: f"git+file://{ROOT}"}


@pytest.fixture
def prefix(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    return tmp_path / "env"


def pip(prefix, *arguments):
    variables = os.environ | {"CUDA_HOME": "/nonexistent"}
    run(prefix / "bin/pip", *arguments, cwd=prefix, env=variables)


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@opencl.needs_pocl
@pytest.mark.parametrize("route", ROUTES)
def test_it_records_analyses_and_leaves_nothing(route, prefix, tmp_path):
    before = files_in(prefix)
    pip(prefix, "install", ROUTES[route]())
    path = f"{prefix}/bin:{installed.SYSTEM_PATH}"
    machine = Machine(tmp_path, variables=opencl.VARIABLES | {"PATH": path})
    for way in ("gpuanalyze record --", "LD_PRELOAD=$(gpuanalyze --recorder-path)"):
        claims = machine.run("sh", "-c", f'{way} "$@"', "sh", *opencl.claimer("rounds")).stdout
        report = json.loads(machine.run("gpuanalyze", "--json", "trace.pb").stdout)
        assert claims and report["complete"] and report["totals"]["kernels"] > 0
        assert report["kernels"][0]["line"] > 0
        (tmp_path / "trace.pb").unlink()
    machine.use_prefix(prefix)
    machine.check_main_job()
    pip(prefix, "uninstall", "--yes", "gpuprof")
    assert files_in(prefix) == before


@pytest.mark.parametrize("major", [12, 13])
def test_the_extra_gives_any_program_a_cupti(major, prefix, tmp_path):
    pip(prefix, "install", f"{installed.wheel()}[cu{major}]")
    # These hide any CUPTI that the machine has on the loader's path.
    for hidden in (12, 13):
        (tmp_path / f"libcupti.so.{hidden}").write_text("not a library")
    variables = {"CUDA_HOME": "/nonexistent", "LD_LIBRARY_PATH": f"{tmp_path}:{standin.FOLDER}"}
    # NVIDIA's CUPTI loads on the stand-in, but cannot record there.
    doctor = run(prefix / "bin/gpuanalyze", "doctor", "--json", env=variables, status=1).stdout
    cupti = next(check for check in json.loads(doctor)["checks"] if check["id"] == "cupti")
    assert cupti["state"] == "ok" and f"{prefix}/lib/" in cupti["detail"]
    assert f"/libcupti.so.{major}" in cupti["detail"]


def test_auditwheel_agrees_with_the_tag(prefix):
    pip(prefix, "install", "auditwheel==6.8.2")
    verdict = " ".join(run(prefix / "bin/auditwheel", "show", installed.wheel()).stdout.split())
    minor = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', verdict)
    assert minor and int(minor[1]) <= 28, verdict
