"""Gives hatchling the files of the wheel, which pip unpacks under the environment's prefix.

`make wheel` has built them for any system, and names their folder in PORTABLE_TREE. Without that,
as in `pip install .`, they are built here, for this system only."""

import os
import platform
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PORTABLE_TREE = os.environ.get("PORTABLE_TREE")


class WheelHook(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        """NVIDIA's headers, so that no Toolkit is needed."""
        lines = Path(self.root, "analyzer/packaging/with/wheels.txt").read_text().splitlines()
        return [] if PORTABLE_TREE else [line for line in lines if not line.startswith("#")]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tree = Path(PORTABLE_TREE) if PORTABLE_TREE else self.build_tree()
        system = os.environ["PORTABLE_SYSTEM"] if PORTABLE_TREE else "linux"
        build_data["tag"] = f"py3-none-{system}_{platform.machine()}"
        build_data["pure_python"] = False
        # One by one, since bypass-selection would exclude the contents of a folder.
        files = [path for path in tree.rglob("*") if path.is_file()]
        build_data["shared_data"] = {str(file): str(file.relative_to(tree)) for file in files}

    def build_tree(self) -> Path:
        # It is removed with this object, after the wheel has been written.
        self.scratch = tempfile.TemporaryDirectory(prefix="gpuprof-")
        headers = metadata.distribution("nvidia-cuda-cupti").locate_file("nvidia/cu13/include")
        command = ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0))}", "wheel-tree"]
        command += [f"BUILD={self.scratch.name}", "WITH=", "NVCC=", f"CUDA_HEADERS={headers}"]
        if subprocess.run(command, cwd=self.root).returncode:
            raise SystemExit(
                "gpuprof did not compile. On Debian and Ubuntu, `make packages` in a "
                "checkout installs what it needs; elsewhere it prints the list."
            )
        return Path(self.scratch.name, "wheel")
