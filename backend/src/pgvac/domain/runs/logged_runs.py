"""What a server's log says of a vacuum, and what reading a log came to."""

from dataclasses import dataclass, field
from datetime import datetime

from pgvac.domain.problems import Reason
from pgvac.domain.runs.records import RunRecord


@dataclass(frozen=True)
class LoggedIndex:
    name: str
    pages: int


@dataclass(frozen=True)
class LoggedRun:
    relation: str
    """As logged, without quoting: database.schema.table, or its last parts where the message has no more."""
    parts: int
    ended_at: datetime | None
    resolution_s: float
    """The log cuts off the rest of the time."""
    elapsed_seconds: float | None
    pid: int | None
    started_by: str | None
    mode: str | None
    record: RunRecord
    indexes: tuple[LoggedIndex, ...] = ()
    unknown_lines: tuple[str, ...] = ()


@dataclass
class Trouble:
    """One kind of thing that was not understood."""

    reason: Reason
    count: int
    first_line: int
    example: str


@dataclass
class LogReport:
    bytes: int = 0
    """Of text, after decompression."""
    lines: int = 0
    vacuums: int = 0
    troubles: list[Trouble] = field(default_factory=list)


@dataclass
class Imported:
    """What became of a log's vacuums. Those with no usable time are in none of these."""

    added: int = 0
    merged: int = 0
    """Known from samples, the counters or the server's record, and now with the log's details."""
    known: int = 0
    """Imported before."""
    in_future: int = 0
    """Left out: they are dated more than a day ahead, and would head every list until then."""
    without_table: int = 0
    """Of those added: no table has that name now, or several could."""


@dataclass(frozen=True)
class Following:
    """The state of a followed log folder."""

    folder: str
    checked_at: datetime
    files: int
    error: Reason | None
    troubles: list[Trouble]
    """The latest of each kind since the console started."""
