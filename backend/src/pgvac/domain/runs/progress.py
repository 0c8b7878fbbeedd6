"""One sample of everything that is being vacuumed or analyzed on a server."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal

from pgvac.domain.tables.tables import TableKey

RunKind = Literal["vacuum", "vacuum_full", "repack", "analyze"]
REWRITING_KINDS: tuple[RunKind, ...] = ("vacuum_full", "repack")
WAITING = "waiting for workers"
"""The phase of a leader that has finished its own part of a parallel phase."""
UNKNOWN_PID = 0
"""A run has this pid if it is known only from a table's counters, or from a log without pids."""


@dataclass(frozen=True)
class VacuumProcess:
    """What the leader or one parallel worker is doing. Fields that the server does not report are None."""

    pid: int
    phase: str
    since: datetime | None = None
    index_oid: int | None = None
    blocks_done: int | None = None
    blocks_total: int | None = None
    """This is null while processes share the heap, and `blocks_done` then counts only this process's blocks."""
    delay_ms: float | None = None
    wait_event: str | None = None


@dataclass(frozen=True)
class Counters:
    """The totals of the whole run, from its progress view. For ANALYZE, the heap blocks are those of its sample."""

    heap_blocks_total: int | None
    heap_blocks_scanned: int | None
    heap_blocks_vacuumed: int | None
    index_passes: int | None
    """This many passes over the indexes are complete."""
    indexes_total: int | None
    indexes_processed: int | None
    dead_items: int | None
    memory_share: float | None
    """The fraction of the dead-row memory in use. Each time that it fills up, the indexes need another pass."""
    delay_ms: float | None
    """The time spent asleep for the cost-based delay."""
    workers_planned: int | None
    workers_launched: int | None


NO_COUNTERS = Counters(*[None] * len(fields(Counters)))


CostSource = Literal["settings", "override", "failsafe", "adaptive"]
CostReason = Literal["room", "sessions_running", "sessions_waiting", "vacuum_waiting", "standby_lag"]
"""Why an adaptive cost limit is what it is. It rises while the server has room, and falls for each other reason."""


@dataclass(frozen=True)
class Cost:
    """The cost-based delay in force: the vacuum sleeps for `delay_ms` each time that it has spent `limit` units."""

    delay_ms: float
    limit: int
    source: CostSource
    """`override` was set for this run alone, with pgvac.set_vacuum_cost(). `adaptive` follows the server's load."""
    reason: CostReason | None = None
    """Only an adaptive limit has one. It goes on adapting under an override of the delay alone."""

    @property
    def ignores_settings(self) -> bool:
        return self.source in ("override", "failsafe")


@dataclass(frozen=True)
class Progress:
    """One run, as one sample shows it."""

    kind: RunKind
    table: TableKey
    database: str
    backend_started_at: datetime
    statement_started_at: datetime
    server_run_id: int | None
    """Only a patched server reports this, and the run's own start time."""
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
    """This is by the server's clock, like every time in a run."""
    running: tuple[Progress, ...]
    hidden: int
    """This many more vacuums are running, whose details the monitoring role may not read."""
