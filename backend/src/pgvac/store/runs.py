"""Runs, in progress and finished. Live state is kept here so that any console can serve it."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, select

from pgvac.domain.problems import NotFound
from pgvac.domain.progress import RunKind
from pgvac.domain.runs import Run
from pgvac.store import leases
from pgvac.store.engine import count, upsert
from pgvac.store.schema import runs


def save(conn: Connection, lease: leases.Lease, changed: Sequence[Run]) -> None:
    leases.require(conn, lease)
    rows = [
        {
            "id": run.id,
            "server_id": lease.server_id,
            "table_id": str(run.progress.table),
            "kind": run.progress.kind,
            "job_id": run.job_id,
            "started_at": run.started_at,
            "ended_at": run.ended_at,
            "document": run,
        }
        for run in changed
    ]
    upsert(conn, runs, rows)


def running(conn: Connection, server_id: str) -> list[Run]:
    query = select(runs.c.document).where(runs.c.server_id == server_id, runs.c.ended_at.is_(None))
    return list(conn.scalars(query.order_by(runs.c.started_at, runs.c.id)))


def get(conn: Connection, server_id: str, run_id: str) -> Run:
    run: Run | None = conn.scalar(select(runs.c.document).where(runs.c.server_id == server_id, runs.c.id == run_id))
    if run is None:
        raise NotFound("There is no such run.", "Finished runs are deleted after the retention period.")
    return run


def finished(
    conn: Connection,
    server_id: str,
    kinds: Sequence[RunKind],
    table_id: str | None,
    job_id: str | None,
    limit: int,
    offset: int,
) -> tuple[list[Run], int]:
    query = select(runs.c.document).where(
        runs.c.server_id == server_id, runs.c.ended_at.is_not(None), runs.c.kind.in_(kinds)
    )
    if table_id:
        query = query.where(runs.c.table_id == table_id)
    if job_id:
        query = query.where(runs.c.job_id == job_id)
    newest = query.order_by(runs.c.ended_at.desc(), runs.c.id).limit(limit).offset(offset)
    return list(conn.scalars(newest)), count(conn, query)


def expire(conn: Connection, before: datetime) -> None:
    conn.execute(delete(runs).where(runs.c.ended_at < before))
