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
    earlier_alike: int = 0
    """How many entries before it in the same second have its name and outcome, and no figures."""

    @property
    def undecodable(self) -> bool:
        return "\N{REPLACEMENT CHARACTER}" in self.relation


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

    def count_again(self, reason: Reason) -> bool:
        """Returns False if this is the first problem of its kind."""
        if same := next((trouble for trouble in self.troubles if trouble.reason is reason), None):
            same.count += 1
        return same is not None


@dataclass
class ImportCounts:
    """What became of the vacuums in a log. Those without a usable time or name are in none of these counts."""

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
class LogImport:
    """An uploaded file, a piped log or a followed folder."""

    id: str
    name: str
    imported_by: str
    imported_at: datetime
    """When it last added a run."""


@dataclass(frozen=True)
class FollowedFolder:
    """The state of a log folder that pgvac follows."""

    folder: str
    checked_at: datetime
    files: int
    error: Reason | None
    troubles: list[LogProblem]
    """The latest problem of each kind since the console started."""
