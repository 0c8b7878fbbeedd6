"""Runs, in progress and finished. Live state is kept here so that any console can serve it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, or_, select

from pgvac.domain.problems import NotFound
from pgvac.domain.progress import RunKind
from pgvac.domain.records import Outcome
from pgvac.domain.runs import Run
from pgvac.store import leases
from pgvac.store.engine import count, upsert
from pgvac.store.schema import runs, servers

MAX_KEPT = 500_000
"""Of one server's ended runs, whatever their age: about 2 GB."""
_EXPIRED_A_BATCH = 2000


@dataclass(frozen=True)
class Filter:
    kinds: Sequence[RunKind] = ("vacuum", "vacuum_full")
    table_id: str | None = None
    job_id: str | None = None
    outcome: Outcome | None = None


def save(conn: Connection, lease: leases.Lease, changed: Sequence[Run]) -> None:
    leases.require(conn, lease)
    rows = [
        {
            "id": run.id,
            "server_id": lease.server_id,
            "table_id": str(run.progress.table),
            "kind": run.progress.kind,
            "job_id": run.job_id,
            "outcome": run.record and run.record.outcome,
            "started_at": run.started_at,
            "ended_at": run.ended_at,
            "document": run,
        }
        for run in changed
    ]
    # The server's record is final: a sample taken just before it was written must not replace it.
    upsert(conn, runs, rows, only=runs.c.outcome.is_(None))


def running(conn: Connection, server_id: str) -> list[Run]:
    query = select(runs.c.document).where(runs.c.server_id == server_id, runs.c.ended_at.is_(None))
    return list(conn.scalars(query.order_by(runs.c.started_at, runs.c.id)))


def get(conn: Connection, server_id: str, run_id: str) -> Run:
    run: Run | None = conn.scalar(select(runs.c.document).where(runs.c.server_id == server_id, runs.c.id == run_id))
    if run is None:
        raise NotFound("There is no such run.", "Finished runs are deleted after the retention period.")
    return run


def by_id(conn: Connection, run_ids: Sequence[str]) -> dict[str, Run]:
    return {run.id: run for run in conn.scalars(select(runs.c.document).where(runs.c.id.in_(run_ids)))}


def rewrites_since(conn: Connection, server_id: str, table_id: str, since: datetime) -> list[Run]:
    these = runs.c.server_id == server_id, runs.c.table_id == table_id, runs.c.kind == "vacuum_full"
    return list(
        conn.scalars(select(runs.c.document).where(*these, or_(runs.c.ended_at.is_(None), runs.c.ended_at >= since)))
    )


def finished(conn: Connection, server_id: str, wanted: Filter, limit: int, offset: int) -> tuple[list[Run], int]:
    query = select(runs.c.document).where(
        runs.c.server_id == server_id, runs.c.ended_at.is_not(None), runs.c.kind.in_(wanted.kinds)
    )
    for name in ("table_id", "job_id", "outcome"):
        if value := getattr(wanted, name):
            query = query.where(runs.c[name] == value)
    newest = query.order_by(runs.c.ended_at.desc(), runs.c.id).limit(limit).offset(offset)
    return list(conn.scalars(newest)), count(conn, query)


def expire(conn: Connection, before: datetime) -> bool:
    """Deletes a batch, so that SQLite's one writer is soon free. True if there may be more."""
    for server_id in conn.scalars(select(servers.c.id)).all():
        ended = runs.c.server_id == server_id, runs.c.ended_at.is_not(None)
        newest = select(runs.c.ended_at).where(*ended).order_by(runs.c.ended_at.desc())
        last_kept = conn.scalar(newest.offset(MAX_KEPT - 1).limit(1))
        old = select(runs.c.id).where(*ended, runs.c.ended_at < max(before, last_kept or before))
        if conn.execute(delete(runs).where(runs.c.id.in_(old.limit(_EXPIRED_A_BATCH)))).rowcount:
            return True
    return False
