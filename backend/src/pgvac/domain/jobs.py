"""A job vacuums tables one after another, on a connection of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import Reason
from pgvac.domain.tables import TableRef
from pgvac.domain.vacuum_options import VacuumOptions

JobState = Literal["queued", "running", "succeeded", "skipped", "failed", "cancelled", "interrupted"]
_WORST_FIRST: tuple[JobState, ...] = ("interrupted", "cancelled", "failed", "skipped")


@dataclass(frozen=True)
class Workers:
    asked: int | None
    planned: int
    launched: int
    shortfall: Reason | None


@dataclass(frozen=True)
class Step:
    """One table of a job."""

    table: TableRef
    database: str
    sql: str
    state: JobState
    reason: Reason | None
    """Why it ended as it did, or while it runs, what it waits for."""
    workers: Workers | None
    rows_not_removable: int | None
    """Dead, but kept for an older snapshot. None unless the server said so, in English."""
    started_at: datetime | None
    ended_at: datetime | None


@dataclass(frozen=True)
class Job:
    id: str
    server_id: str
    kind: Literal["vacuum"]
    state: JobState
    options: VacuumOptions
    steps: tuple[Step, ...]
    created_by: str
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    cancelled_by: str | None


@dataclass(frozen=True)
class OutputLine:
    at: datetime
    severity: str
    text: str


def overall_state(steps: Sequence[Step]) -> JobState:
    """A job has succeeded only if every one of its tables has."""
    states = {step.state for step in steps}
    return next((state for state in _WORST_FIRST if state in states), "succeeded")


def unfinished_as(steps: Sequence[Step], state: JobState, reason: Reason | None, now: datetime) -> tuple[Step, ...]:
    return tuple(
        replace(step, state=state, reason=reason, ended_at=step.started_at and now)
        if step.state in ("queued", "running")
        else step
        for step in steps
    )
