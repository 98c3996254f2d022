"""The sketches that tests/gpu/test_sketches.py runs are those that `explain` prints."""

import os
import re
import subprocess

import pytest

from support import analyzer, opencl, sketches
from support.paths import ROOT, TRACES


@opencl.needs_pocl
def test_opencl_sketches_run_and_keep_the_checksum(tmp_path):
    (tmp_path / "all.c").write_text(sketches.c_program("opencl", "opencl_world.h"))
    flags = ["-Werror=implicit", "-Werror=incompatible-pointer-types", "-pthread", "-lOpenCL"]
    subprocess.run(["cc", f"-I{ROOT}", "all.c", *flags], cwd=tmp_path, check=True)
    output = subprocess.check_output(
        tmp_path / "a.out", text=True, env=os.environ | opencl.VARIABLES
    )
    assert sketches.faults("opencl", output) == {}
    spoiled = re.sub(r"(?m)^(stay after \d+)", r"\g<1>0", output)
    assert list(sketches.faults("opencl", spoiled)) == ["stay"]


@pytest.mark.parametrize("name", ["camera", "heat", "probes", "solver", "windows", "textures"])
def test_explain_prints_a_sketch_that_is_run(name):
    printed = analyzer.data("explain", TRACES / f"savings/{name}-slow.pb", 1)
    numbers = {0, *map(int, re.findall(r"\d+", printed["fix"]))}
    known = [
        {"before": sketch.before, "after": sketch.after}
        for number in numbers
        for sketch in sketches.sketches("cuda", number)
    ]
    assert printed["sketch"] in known


def test_every_sketch_is_some_findings_and_changes_something():
    code = "".join(path.read_text() for path in sketches.FOLDER.parent.glob("*.c"))
    for sketch in sketches.sketches():
        assert all(f'"{name}"' in code for name in sketch.names), sketch.names
        assert sketch.before != sketch.after, sketch.label
        if sketch.language not in ("cuda", "opencl", "shell"):
            compile(f"{sketch.before}\n{sketch.after}", sketch.label, "exec")
