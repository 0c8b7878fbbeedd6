"""Keeps runs and history in order after a server's clock was set back, by moving them before its new present.

A run keeps the times that the server gave it, which the server's log has too. Only its place in lists and timelines
moves.
"""

from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, exists, select, update

from pgvac.domain.servers.clock_steps import times_moved_before
from pgvac.domain.tables.history import Period
from pgvac.domain.tables.tables import Database
from pgvac.store.db.schema import runs
from pgvac.store.runs import merging
from pgvac.store.tables import databases, history

# pgvac may notice a clock step this much later, and runs go on ending meanwhile.
_SLACK = timedelta(seconds=2)
_MAX_MOVED_RUNS = 50_000


def has_future_runs(conn: Connection, server_id: str, present: datetime) -> bool:
    return bool(conn.scalar(select(exists().where(runs.c.server_id == server_id, runs.c.ended_at > present + _SLACK))))


def move_runs_back(conn: Connection, server_id: str, present: datetime) -> None:
    merging.lock_run_history(conn, server_id)
    if not has_future_runs(conn, server_id, present):
        return
    ended = select(*runs.c["id", "ended_at"]).where(runs.c.server_id == server_id, runs.c.ended_at.is_not(None))
    rows = conn.execute(ended.order_by(runs.c.ended_at.desc(), runs.c.id).limit(_MAX_MOVED_RUNS)).all()
    new_times = zip(rows, times_moved_before((row.ended_at for row in rows), present - _SLACK), strict=False)
    moved = [{"run_id": row.id, "ended_at": at, "ended_s": at.timestamp()} for row, at in new_times]
    conn.execute(update(runs).where(runs.c.id == bindparam("run_id")), moved)


def move_history_back(
    conn: Connection, server_id: str, database: Database, swept_at: datetime, present: datetime
) -> None:
    """Handles a database whose last sweep, at `swept_at`, now lies in its server's future."""
    if databases.release_claim(conn, server_id, database.oid, swept_at):
        move_runs_back(conn, server_id, present)
        history.move_before(conn, server_id, database, Period(present, swept_at))
