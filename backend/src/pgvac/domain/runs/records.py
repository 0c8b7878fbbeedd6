"""What a server recorded or logged of a run when it ended. Unlike a sample, this is exact."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.runs.lanes import Span
from pgvac.domain.tables.tables import TableKey

RunOutcome = Literal["succeeded", "cancelled", "failed", "skipped"]


@dataclass(frozen=True)
class RunRecord:
    """A run that did not finish has the counts that it had reached. Buffers, WAL and sleep include its workers'."""

    outcome: RunOutcome
    sqlstate: str | None
    reason: str | None
    triggers: tuple[str, ...] | None
    """The thresholds that an autovacuum found exceeded."""
    pages_total: int | None
    pages_removed: int | None
    pages_scanned: int | None
    pages_frozen: int | None
    tuples_removed: int | None
    tuples_remaining: int | None
    tuples_frozen: int | None
    tuples_recently_dead: int | None
    """Dead, but not removable before the cutoff moves."""
    tuples_missed_dead: int | None
    """Dead, but on pages that another session had pinned."""
    oldest_xmin: str | None
    index_passes: int | None
    buffer_hits: int | None
    buffer_reads: int | None
    buffer_dirtied: int | None
    wal_records: int | None
    wal_fpi: int | None
    wal_bytes: int | None
    delay_ms: float | None
    workers_planned: int | None
    workers_launched: int | None
    cost_delay_ms: float | None
    cost_limit: int | None
    cost_overridden: bool | None
    io_ms: float | None = None
    """Time spent reading and writing. Only a log has this, with track_io_timing on."""


@dataclass(frozen=True)
class RecordedRun:
    seq: int
    server_run_id: int
    pid: int
    backend_started_at: datetime
    table: TableKey
    database: str
    schema: str | None
    name: str | None
    main_table_oid: int | None
    started_by: str
    mode: str | None
    started_at: datetime
    ended_at: datetime
    span_count: int
    record: RunRecord


@dataclass(frozen=True)
class RecordedSpan:
    seq: int
    server_run_id: int
    lane: int
    span: Span
