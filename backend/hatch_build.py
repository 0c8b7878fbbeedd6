"""Refuses to build a wheel without the UI, which would install cleanly and then serve nothing."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RequireUi(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable" and not Path(self.root, "src/pgvac/ui/index.html").exists():
            raise RuntimeError("The UI has not been built. Run `make setup` first.")
