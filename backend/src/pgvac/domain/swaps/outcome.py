"""The result of the check before a swap."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import Reason

ObstacleKind = Literal[
    "version", "build_option", "authentication", "setting", "library", "extension", "locale", "collation", "huge_pages"
]


@dataclass(frozen=True)
class Obstacle:
    kind: ObstacleKind
    detail: str
    hint: str
    database: str | None = None


@dataclass(frozen=True)
class SwapCheck:
    checked_at: datetime
    running_version: str
    new_version: str
    new_is_patched: bool
    safe: bool
    """True only if nothing would break and everything was checked."""
    items: list[Obstacle]
    total: int
    unchecked: list[Reason]
