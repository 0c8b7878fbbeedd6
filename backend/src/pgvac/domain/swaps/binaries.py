"""What a set of PostgreSQL binaries offers on its system, as pgvac-describe-binaries prints it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class AvailableExtension:
    default_version: str | None
    versions: list[str]
    """Those that its scripts can create or update from."""


@dataclass(frozen=True)
class AvailableSetting:
    type: str
    choices: list[str] | None
    minimum: float | None
    maximum: float | None
    unit: str | None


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
    settings: dict[str, AvailableSetting]
    """By the name in lower case."""
    library_folder: str
    libraries: dict[str, str | None]
    """The error on loading each, if any, by its path in that folder without the suffix."""
    extensions: dict[str, AvailableExtension]
    shared_files: dict[str, str | None]
    """The MD5 of each file in tsearch_data and timezonesets, by its path from the folder above."""
    libc_locales: dict[str, str | None]
    """The collation version of each."""
    case_mapping: str | None
    """The MD5 of what lower() and upper() give in the C library's locale C.UTF-8, which has no version."""
    icu_locales: dict[str, str | None]
    time_zones: list[str]

    @property
    def patched(self) -> bool:
        return "pgvac.features" in self.settings
