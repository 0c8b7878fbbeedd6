"""What a running cluster needs from its binaries and their system."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SettingUse:
    name: str
    """In lower case."""
    value: str
    place: str
    """Such as "in line 12 of postgresql.conf" or 'for role "app"'."""
    is_known: bool
    """Whether the running server has this setting."""
    is_choice: bool
    """Whether the value is one that the running server lists for an enum. Enums also have synonyms that none lists."""
    error: str | None = None
    needs_restart: bool = False


@dataclass(frozen=True)
class AuthenticationRule:
    place: str
    method: str | None
    error: str | None


@dataclass(frozen=True)
class CollationUse:
    user: str
    """Such as 'The default collation' or 'Collation public.german'."""
    provider: Literal["libc", "icu"]
    locale: str
    version: str | None
    """What the running server's library reports. None for a locale that does not sort, or has no version."""
    recorded_version: str | None


@dataclass(frozen=True)
class InstalledExtension:
    name: str
    version: str
    default_version: str | None


@dataclass(frozen=True)
class DatabaseNeeds:
    extensions: list[InstalledExtension]
    libraries: dict[str, str]
    """One function that needs each."""
    collations: list[CollationUse]
    text_search_files: dict[str, str]
    """One dictionary that needs each."""
    case_mapping: str | None
    """Set if the database uses the locale C.UTF-8. See `Binaries`."""


@dataclass(frozen=True)
class HugePages:
    page_bytes: int
    available: int
    """Those that no process holds or has reserved, and those that the kernel may add."""


@dataclass(frozen=True)
class HostFacts:
    """What only a superuser can read."""

    configure: str
    library_folder: str
    has_jit: bool
    shared_files: dict[str, str | None]
    authentication_rules: list[AuthenticationRule]
    huge_pages: HugePages | None


@dataclass(frozen=True)
class ClusterNeeds:
    version: str
    version_num: int
    architecture: str
    storage: dict[str, int | bool]
    values: dict[str, str]
    """Each setting's value in force, in its base unit, by the name in lower case."""
    settings: list[SettingUse]
    slot_plugins: dict[str, str]
    default_collations: dict[str, list[CollationUse]]
    """By database, template0 too."""
    host: HostFacts | None
