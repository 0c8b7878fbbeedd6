"""A vacuum as a server log reports it, and the results of reading and importing a log."""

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
    """The name as logged, without quotes: database.schema.table, or only its last parts in some messages."""
    name_parts: int
    ended_at: datetime | None
    resolution_s: float
    """The logged time is truncated to this many seconds."""
    elapsed_seconds: float | None
    pid: int | None
    started_by: str | None
    mode: str | None
    record: RunRecord
    indexes: tuple[LoggedIndex, ...] = ()
    unknown_lines: tuple[str, ...] = ()


@dataclass
class LogProblem:
    """One kind of problem in a log, with how often it occurred and where it first did."""

    reason: Reason
    count: int
    first_line: int
    example: str


@dataclass
class LogReport:
    bytes: int = 0
    """The size of the text, after decompression."""
    lines: int = 0
    vacuums: int = 0
    troubles: list[LogProblem] = field(default_factory=list)


@dataclass
class ImportCounts:
    """What became of the vacuums in a log. Those without a usable time are in none of these counts."""

    added: int = 0
    merged: int = 0
    """These runs were already known from another source, and now have the log's details too."""
    known: int = 0
    """These had been imported before."""
    in_future: int = 0
    """These were left out: they are dated more than a day ahead, and would head every list until then."""
    without_table: int = 0
    """This many of the added runs have a name that fits no table now, or fits several."""


@dataclass(frozen=True)
class FollowedFolder:
    """The state of a log folder that pgvac follows."""

    folder: str
    checked_at: datetime
    files: int
    error: Reason | None
    troubles: list[LogProblem]
    """The latest problem of each kind since the console started."""
