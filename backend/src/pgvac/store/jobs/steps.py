"""The steps of jobs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, cast

from sqlalchemy import Connection, Select, func, select

from pgvac.domain.jobs.jobs import UNFINISHED, JobState, Step, StepOutcome
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import job_steps, jobs

_RECENT_STEPS, _BATCH_SIZE = 20, 20


@dataclass(frozen=True)
class StepTotal:
    count: int = 0
    predicted_seconds: float = 0
    """A step that has no prediction counts as one second."""


def _row(job_id: str, step: Step) -> dict[str, Any]:
    return {
        "job_id": job_id,
        "position": step.position,
        "table_id": step.table.id,
        "state": step.state,
        "weight": step.predicted_seconds or 1,
        "untidy": step.untidy,
        "document": step,
    }


def save(conn: Connection, job_id: str, steps: Sequence[Step]) -> None:
    upsert(conn, job_steps, [_row(job_id, step) for step in steps])


def _of_job(job_id: str, states: Sequence[JobState]) -> Select[Any]:
    query = select(job_steps.c.document).where(job_steps.c.job_id == job_id).order_by(job_steps.c.position)
    return query.where(job_steps.c.state.in_(states)) if states else query


def first(conn: Connection, job_id: str, *states: JobState) -> Step | None:
    step: Step | None = conn.scalar(_of_job(job_id, states).limit(1))
    return step


def next_queued(conn: Connection, job_id: str, after_position: int, except_databases: Collection[str]) -> Step | None:
    query = _of_job(job_id, ["queued"]).limit(_BATCH_SIZE if except_databases else 1)
    while batch := conn.scalars(query.where(job_steps.c.position > after_position)).all():
        if step := next((step for step in batch if step.database not in except_databases), None):
            return cast(Step, step)
        after_position = batch[-1].position
    return None


def page(conn: Connection, job_id: str, states: Sequence[JobState], limit: int, offset: int) -> tuple[list[Step], int]:
    query = _of_job(job_id, states)
    return list(conn.scalars(query.limit(limit).offset(offset))), count(conn, query)


def totals_by_state(conn: Connection, job_id: str) -> dict[JobState, StepTotal]:
    query = select(job_steps.c.state, func.count(), func.sum(job_steps.c.weight)).where(job_steps.c.job_id == job_id)
    return {
        state: StepTotal(number, seconds) for state, number, seconds in conn.execute(query.group_by(job_steps.c.state))
    }


def end_unfinished(
    conn: Connection, job_id: str, outcome: StepOutcome, now: datetime, database: str | None = None
) -> None:
    state, reason = outcome
    unfinished = [step for step in conn.scalars(_of_job(job_id, UNFINISHED)) if database in (None, step.database)]
    ended = [replace(step, state=state, reason=reason, ended_at=step.started_at and now) for step in unfinished]
    save(conn, job_id, ended)


def awaiting_index_cleanup(conn: Connection, server_id: str) -> list[tuple[str, Step]]:
    """Returns the ended steps that may have left an invalid index behind, each with its job's id."""
    query = select(*job_steps.c["job_id", "document"]).join(jobs).where(jobs.c.server_id == server_id)
    rows = conn.execute(query.where(job_steps.c.untidy, job_steps.c.state.not_in(UNFINISHED)))
    return [(job_id, step) for job_id, step in rows]


def last_seconds(conn: Connection, server_id: str, kind: str, table_id: str, index: str | None) -> float | None:
    """Returns how long the latest successful step of this kind took on this table or index."""
    query = select(job_steps.c.document).join(jobs).where(jobs.c.server_id == server_id, jobs.c.kind == kind)
    succeeded = query.where(job_steps.c.table_id == table_id, job_steps.c.state == "succeeded")
    recent: Sequence[Step] = conn.scalars(succeeded.order_by(jobs.c.created_at.desc()).limit(_RECENT_STEPS)).all()
    for step in recent:
        # A step that has a reason was settled by recovery, so its end time is not its statement's.
        if step.index == index and step.started_at and step.ended_at and not step.reason:
            return (step.ended_at - step.started_at).total_seconds()
    return None
