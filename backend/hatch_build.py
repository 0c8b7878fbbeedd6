"""Builds the UI for a wheel that lacks it, which would otherwise install cleanly and then serve nothing."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildUi(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).parent
        if version == "editable" or Path(self.root, "src/pgvac/ui/index.html").exists():
            return
        if not (checkout / "frontend").is_dir() or not shutil.which("npm"):
            raise RuntimeError("Building pgvac's UI needs the whole repository, and Node 20.19 or later with npm.")
        subprocess.run(["npm", "ci", "--loglevel=error"], cwd=checkout, check=True)
        subprocess.run(["npx", "vite", "build", "--logLevel", "warn"], cwd=checkout / "frontend", check=True)
