"""Uses an installed gpuprof as its users do, here or inside another root file system."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from support.paths import BUILD, ROOT

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SOURCE = (ROOT / "tests/standin/process_program.c").read_text().splitlines()


def run(*command, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=1800, **options
    )
    assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def make(*arguments, build=BUILD, **options):
    """Runs make on what has been built, without building it again."""
    return run("make", "-s", "-C", ROOT, f"BUILD={build}", "-o", "all", *arguments, **options)


def unpack_tarball(build, folder):
    newest = max(build.glob("gpuprof-*.tar.gz"), key=os.path.getmtime)
    folder.mkdir(parents=True)
    run("tar", "-xzf", newest, "-C", folder, "--strip-components=1")
    return newest


def wheel():
    return max(BUILD.glob("gpuprof-*-manylinux*.whl"), key=os.path.getmtime)


@dataclass
class Machine:
    """Runs commands in `work`, with the stand-in as its GPU and nothing else in the environment.

    With a `root`, they see only that file system, the work folder and the stand-in."""

    work: Path
    standin: Path = BUILD / "tests/standin"
    root: Path | None = None
    variables: dict = field(default_factory=dict)

    def sandbox(self):
        words = ["bwrap", "--bind", self.root, "/", "--dev", "/dev", "--bind", "/proc", "/proc"]
        words += ["--perms", "1777", "--tmpfs", "/tmp", "--bind", self.work, "/work"]
        return [*words, "--chdir", "/work", "--ro-bind", self.standin, "/standin"]

    @property
    def gpu(self):
        return Path("/standin") if self.root else self.standin

    def run(self, *command, status=0, sandbox_options=(), **variables):
        merged = {"PATH": SYSTEM_PATH, "GPUPROF_CUPTI": self.gpu / "libcuda.so.1"}
        merged |= self.variables | variables
        if not self.root:
            environment = {name: str(value) for name, value in merged.items()}
            return run(*command, status=status, cwd=self.work, env=environment)
        settings = [word for pair in merged.items() for word in ("--setenv", *pair)]
        return run(
            *self.sandbox(), *sandbox_options, "--clearenv", *settings, *command, status=status
        )

    def use_prefix(self, prefix):
        self.variables |= {
            "PATH": f"{prefix}/bin:{SYSTEM_PATH}",
            "LD_LIBRARY_PATH": f"{prefix}/lib",
        }

    def driver_path(self):
        folders = filter(None, [self.variables.get("LD_LIBRARY_PATH"), str(self.gpu)])
        return {"LD_LIBRARY_PATH": ":".join(folders)}

    def check_main_job(self):
        """Asks doctor, records by the bare name and through `record`, and reads both reports."""
        doctor = self.run("gpuanalyze", "doctor", "--json", **self.driver_path()).stdout
        states = {check["id"]: check["state"] for check in json.loads(doctor)["checks"]}
        assert states["stacks"] == states["cuda_trial"] == "ok" and "libgpuprof.so works" in doctor
        program = [self.gpu / "process_program", "upload", 1, "launch", 5]
        self.run(*program, LD_PRELOAD="libgpuprof.so")
        self.run("gpuanalyze", "record", "-o", "recorded.pb", "--", *program)
        for trace in ("trace.pb", "recorded.pb"):
            report = json.loads(self.run("gpuanalyze", "--json", trace).stdout)
            assert report["complete"]
            assert (report["totals"]["kernels"], report["totals"]["copies"]) == (5, 1)
            assert "cudaMemcpy" in SOURCE[report["copies"][0]["line"] - 1]
            assert "process_program.c" in self.run("gpuanalyze", trace).stdout
