"""A job works through its steps one after another, each a statement on a connection of its own."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.jobs.lag_limit import LagLimit
from pgvac.domain.problems import Conflict, Reason
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions
from pgvac.domain.tables.affected_tables import names_of
from pgvac.domain.tables.tables import TableRef

JobState = Literal["queued", "running", "succeeded", "skipped", "failed", "cancelled", "interrupted"]
StepOutcome = tuple[JobState, Reason | None]
AtDeadline = Literal["cancel", "finish"]
UNFINISHED: tuple[JobState, ...] = ("queued", "running")
EMERGENCY = 100
"""The priority that does not wait for a free place."""
MOST_STEPS = 10_000
_WORST_FIRST: tuple[JobState, ...] = ("interrupted", "cancelled", "failed", "skipped")


@dataclass(frozen=True)
class WorkerCounts:
    asked: int | None
    planned: int
    launched: int
    shortfall: Reason | None


@dataclass(frozen=True)
class StepAttempt:
    """Stored before a statement is sent: enough to find its backend, and to tell afterwards what it did."""

    pid: int
    backend_started_at: datetime
    server_started_at: datetime
    sent_at: datetime
    """By the server's clock."""
    files: tuple[int, ...] = ()
    """Those that a VACUUM FULL replaces."""
    index_oid: int | None = None
    other_indexes: tuple[int, ...] = ()
    terminated: bool = False
    """The server ended the session, because someone asked it to or because it was shutting down."""


@dataclass(frozen=True)
class IndexBuildProgress:
    phase: str
    share: float | None
    """Of that phase."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """One table of a job, or one index."""

    position: int
    table: TableRef
    database: str
    index: str | None = None
    sql: str
    children: tuple[int, ...] = ()
    """Of a VACUUM FULL: the OIDs of the other tables that it was confirmed for."""
    predicted_seconds: float | None = None
    state: JobState = "queued"
    reason: Reason | None = None
    """Why it ended as it did, or while it runs, what it waits for."""
    workers: WorkerCounts | None = None
    rows_not_removable: int | None = None
    """Dead, but kept for an older snapshot. None unless the server said so, in English."""
    building: IndexBuildProgress | None = None
    most_lag_bytes: int | None = None
    attempt: StepAttempt | None = None
    untidy: bool = False
    """A reindex may have left an invalid index, which pgvac drops as soon as it can."""
    started_at: datetime | None = None
    ended_at: datetime | None = None


@dataclass(frozen=True)
class Deadline:
    """No step starts that is not predicted to end by then."""

    at: datetime
    rule: AtDeadline
    """For a step that is running all the same."""


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str
    server_id: str
    kind: JobKind
    options: VacuumOptions
    created_by: str
    created_at: datetime
    state: JobState = "queued"
    priority: int = 0
    lag_limit: LagLimit | None = None
    deadline: Deadline | None = None
    after_job_id: str | None = None
    """It waits until that job has ended."""
    purpose: str | None = None
    """Of one that a window or the emergency plan made."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    cancelled_by: str | None = None


@dataclass(frozen=True)
class OutputLine:
    at: datetime
    severity: str
    text: str


def overall_state(states: Collection[JobState]) -> JobState:
    """A job has succeeded only if every one of its steps has."""
    return next((state for state in _WORST_FIRST if state in states), "succeeded")


def why_too_late(job: Job, step: Step, now: datetime) -> Reason | None:
    if job.deadline and (job.deadline.at - now).total_seconds() <= (step.predicted_seconds or 0):
        return Reason("Carried over: it would not have ended by the deadline.", None)
    return None


def require_confirmed(step: Step, children: Mapping[int, str]) -> None:
    """`children` are the other tables that its VACUUM FULL would rewrite now."""
    if unannounced := sorted(children[oid] for oid in children.keys() - step.children):
        raise Conflict(
            f"It would also rewrite {names_of(unannounced)}, which {step.table.schema}.{step.table.name} has gained"
            " since the job was confirmed. Nothing was rewritten.",
            "Start it again, to confirm it as it now is.",
        )


def cancelled(actor: str) -> Reason:
    return Reason(f"Cancelled by {actor}.", None)
