"""What a set of PostgreSQL binaries offers on its system, as pgvac-describe-binaries prints it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class AvailableExtension:
    default_version: str | None
    versions: list[str]
    """Those that its scripts can create or update from."""


@dataclass(frozen=True)
class Binaries:
    format: Literal[1]
    version: str
    version_num: int
    architecture: str
    configure: str
    """The arguments of configure. A build by Meson reports none."""
    storage: dict[str, int | bool]
    """The values of pg_control that are fixed at compile time."""
    authentication_methods: list[str]
    """Only those that a build can lack."""
    settings: dict[str, list[str] | None]
    """The values of each enum setting, by the name in lower case."""
    library_folder: str
    libraries: dict[str, str | None]
    """The error on loading each, if any, by its path in that folder without the suffix."""
    extensions: dict[str, AvailableExtension]
    text_search_files: list[str]
    libc_locales: dict[str, str | None]
    """The collation version of each."""
    icu_locales: dict[str, str | None]
    time_zones: list[str]

    @property
    def patched(self) -> bool:
        return "pgvac.features" in self.settings
