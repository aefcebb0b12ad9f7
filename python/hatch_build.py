"""Builds the driver and the eider command with Go, and puts them in the wheel."""

import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GoBuild(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        clone = Path(self.root).parent
        if not shutil.which("go"):
            raise RuntimeError("building eider needs Go 1.26, and a C and C++ compiler; there is no go on the path")
        self.scratch = tempfile.TemporaryDirectory()
        command, driver = Path(self.scratch.name, "eider"), Path(self.scratch.name, "driver")
        subprocess.run(["go", "run", "./cmd/eider-adbc", driver], cwd=clone, check=True)
        # In this mode it is made of the same compiled packages as the library.
        build = ["go", "build", "-buildmode=pie", "-ldflags=-s -w", "-o", str(command), "./cmd/eider"]
        subprocess.run(build, cwd=clone, check=True)

        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}", shared_scripts={str(command): "eider"})
        build_data["extra_metadata"][str(clone / "LICENSE")] = "LICENSE"
        if version == "editable":
            shutil.copytree(driver, Path(self.root, "src", "eider"), dirs_exist_ok=True)
        else:
            build_data["force_include"][str(driver)] = "eider"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
