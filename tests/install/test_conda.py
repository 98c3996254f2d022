"""The tarball, the wheel and `make WITH=conda install`, on a system with only glibc 2.28."""

import re
import shutil
import sys

import pytest

from support import installed
from support.installed import Machine
from support.paths import BUILD, ROOT
from support.recording import SHIM

CONDA = BUILD / "conda"


@pytest.fixture
def machine(tmp_path):
    root = tmp_path / "root"
    shutil.copytree(CONDA / "env/x86_64-conda-linux-gnu/sysroot/lib64", root / "lib64")
    assert (root / "lib64/libc-2.28.so").exists()
    (tmp_path / "work").mkdir()
    return Machine(tmp_path / "work", CONDA / "tests/standin", root)


def test_tarball_runs(machine):
    assert installed.unpack_tarball(BUILD, machine.root / "home/gpuprof").stat().st_size < 25 << 20
    installed.run(ROOT / "analyzer/packaging/glibc-needed", machine.root / "home/gpuprof", "2.28")
    machine.use_prefix("/home/gpuprof")
    machine.check_main_job()
    machine.run("/home/gpuprof/bin/seqscan", "--help")
    machine.run("/home/gpuprof/bin/gpuprof-calibrate", "--help")
    # It takes libgcc_s from the system, and this one lacks even that.
    bundled = "/home/gpuprof/lib/gpuprof"
    machine.run(f"{bundled}/blowfish", "--help", LD_LIBRARY_PATH=bundled)


def test_wheel_runs(machine):
    prefix = f"--prefix={machine.root}/home"
    installed.run(sys.executable, "-m", "pip", "install", "--no-index", prefix, installed.wheel())
    machine.use_prefix("/home")
    machine.check_main_job()
    program = [machine.gpu / "process_program", "launch", "{n}"]
    machine.run("gpuanalyze", "sweep", "--repeats=1", "n=2,4", "--", *program)


@pytest.mark.parametrize("name", ["libgpuprof.so", "libgpuprof-files.so", "libgpuprof-counters.so"])
def test_what_is_preloaded_brings_no_library_and_exports_none(name):
    needed = re.findall(
        r"NEEDED.*\[(.*)\]", installed.run("readelf", "-d", CONDA / "lib" / name).stdout
    )
    assert {library.split(".")[0] for library in needed} <= {
        "libc",
        "libdl",
        "libpthread",
        "ld-linux-x86-64",
    }
    exported = installed.run("nm", "-D", "--defined-only", CONDA / "lib" / name).stdout
    assert exported and not re.search("protobuf|ZSTD", exported)


def test_installation_does_not_need_the_build(machine):
    installed.make("WITH=conda", "install", f"DESTDIR={machine.root}", "PREFIX=/home", build=CONDA)
    for binary in ("bin/gpuanalyze", "lib/libgpuprof.so"):
        assert (
            str(CONDA) not in installed.run("readelf", "-d", machine.root / "home" / binary).stdout
        )
    machine.use_prefix("/home")
    machine.check_main_job()


def test_the_ordinary_recorder_would_stop_the_program(machine):
    shutil.copy(SHIM, machine.work)
    program = machine.gpu / "process_program"
    assert "GLIBC_2.3" in machine.run(program, LD_PRELOAD="./libgpuprof.so", status=1).stderr
