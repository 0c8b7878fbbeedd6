"""The steps of jobs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, cast

from sqlalchemy import Connection, Select, func, select

from pgvac.domain.jobs.jobs import UNFINISHED, JobState, Step, StepOutcome
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import job_steps, jobs

_RECENT, _FEW = 20, 20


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


def next_queued(conn: Connection, job_id: str, after: int, not_in: Collection[str]) -> Step | None:
    """The first one past that position that is in none of those databases."""
    query = _of_job(job_id, ["queued"])
    while found := conn.scalars(query.where(job_steps.c.position > after).limit(_FEW if not_in else 1)).all():
        if step := next((step for step in found if step.database not in not_in), None):
            return cast(Step, step)
        after = found[-1].position
    return None


def page(conn: Connection, job_id: str, states: Sequence[JobState], limit: int, offset: int) -> tuple[list[Step], int]:
    query = _of_job(job_id, states)
    return list(conn.scalars(query.limit(limit).offset(offset))), count(conn, query)


def tally(conn: Connection, job_id: str) -> dict[JobState, tuple[int, float]]:
    """How many are in each state, and their predicted seconds."""
    query = select(job_steps.c.state, func.count(), func.sum(job_steps.c.weight)).where(job_steps.c.job_id == job_id)
    return {state: (number, weight) for state, number, weight in conn.execute(query.group_by(job_steps.c.state))}


def end_rest(conn: Connection, job_id: str, outcome: StepOutcome, now: datetime, database: str | None = None) -> None:
    state, reason = outcome
    rest = [step for step in conn.scalars(_of_job(job_id, UNFINISHED)) if database in (None, step.database)]
    save(conn, job_id, [replace(s, state=state, reason=reason, ended_at=s.started_at and now) for s in rest])


def untidy(conn: Connection, server_id: str) -> list[tuple[str, Step]]:
    """With their jobs' ids."""
    query = select(*job_steps.c["job_id", "document"]).join(jobs).where(jobs.c.server_id == server_id)
    rows = conn.execute(query.where(job_steps.c.untidy, job_steps.c.state.not_in(UNFINISHED)))
    return [(job_id, step) for job_id, step in rows]


def last_seconds(conn: Connection, server_id: str, kind: str, table_id: str, index: str | None) -> float | None:
    """How long the statement of the last such step took."""
    query = select(job_steps.c.document).join(jobs).where(jobs.c.server_id == server_id, jobs.c.kind == kind)
    done = query.where(job_steps.c.table_id == table_id, job_steps.c.state == "succeeded")
    recent: Sequence[Step] = conn.scalars(done.order_by(jobs.c.created_at.desc()).limit(_RECENT)).all()
    for step in recent:
        if step.index == index and step.started_at and step.ended_at and not step.reason:
            return (step.ended_at - step.started_at).total_seconds()
    return None
