"""One look at everything that is being vacuumed or analyzed on a server."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.tables.tables import TableKey

RunKind = Literal["vacuum", "vacuum_full", "analyze"]
WAITING = "waiting for workers"
UNKNOWN_PID = 0
"""Of a run that only a counter or a log without pids has seen."""


@dataclass(frozen=True)
class VacuumProcess:
    """What one process is doing. Fields that the server does not report are None."""

    pid: int
    phase: str
    since: datetime | None = None
    index_oid: int | None = None
    blocks_done: int | None = None
    blocks_total: int | None = None
    """Also None while it shares the heap with other processes; `blocks_done` are then its own."""
    delay_ms: float | None = None
    wait_event: str | None = None


@dataclass(frozen=True)
class Counters:
    """The leader's totals. For ANALYZE the heap blocks are those of its sample."""

    heap_blocks_total: int | None
    heap_blocks_scanned: int | None
    heap_blocks_vacuumed: int | None
    index_passes: int | None
    indexes_total: int | None
    indexes_processed: int | None
    dead_items: int | None
    memory_share: float | None
    """How full the store of dead rows is; a full one costs another pass over the indexes."""
    delay_ms: float | None
    workers_planned: int | None
    workers_launched: int | None


@dataclass(frozen=True)
class Cost:
    """The throttle in force: a sleep of `delay_ms` after each `limit` units of work."""

    delay_ms: float
    limit: int
    source: Literal["settings", "override", "failsafe"]


@dataclass(frozen=True)
class Progress:
    kind: RunKind
    table: TableKey
    database: str
    backend_started_at: datetime
    statement_started_at: datetime
    server_run_id: int | None
    started_at: datetime | None
    started_by: str | None
    mode: str | None
    phase: str
    counters: Counters
    leader: VacuumProcess
    workers: tuple[VacuumProcess, ...]
    cost: Cost | None


@dataclass(frozen=True)
class ProgressSample:
    at: datetime
    """By the server's clock, like every time in a run."""
    running: tuple[Progress, ...]
    hidden: int
    """Vacuums that the role can tell exist but may not look at."""
