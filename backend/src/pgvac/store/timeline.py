"""Reads the runs of a period from their index alone, since there may be hundreds of thousands."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, func, select

from pgvac.domain.history import Period
from pgvac.domain.timeline import Slices, slices_of
from pgvac.store import runs as run_rows
from pgvac.store.runs import Filter
from pgvac.store.schema import runs


def extent(conn: Connection, server_id: str) -> tuple[datetime | None, datetime | None]:
    """The start of the run that ended first, and the last end."""
    ended = runs.c.server_id == server_id, runs.c.ended_at.is_not(None)
    first = conn.scalar(select(runs.c.started_at).where(*ended).order_by(runs.c.ended_at).limit(1))
    return first, conn.scalar(select(func.max(runs.c.ended_at)).where(*ended))


def _ended(conn: Connection, server_id: str, wanted: Filter, shown: Period) -> Sequence[tuple[float, bool, str | None]]:
    within = replace(wanted, since=shown.started_at, until=shown.ended_at).conditions(server_id)
    return conn.execute(select(runs.c.ended_s, runs.c.automatic, runs.c.outcome).where(*within)).all()


def of_table(conn: Connection, server_id: str, table_id: str, shown: Period, count: int) -> Slices:
    return slices_of(_ended(conn, server_id, Filter(table_id=table_id), shown), [], shown, count)


def read(conn: Connection, server_id: str, wanted: Filter, shown: Period, count: int) -> Slices:
    workers = Filter(("vacuum", "analyze"), automatic=True, since=shown.started_at, until=shown.ended_at)
    query = select(*runs.c["ended_s", "seconds"]).where(*workers.conditions(server_id), runs.c.seconds > 0)
    busy = [(ended_s, seconds) for ended_s, seconds in conn.execute(query).all()]
    for run in run_rows.running(conn, server_id):
        if run.automatic and run.started_at < shown.ended_at and run.observed_at > shown.started_at:
            busy.append((run.observed_at.timestamp(), run.seconds))
    return slices_of(_ended(conn, server_id, wanted, shown), busy, shown, count)
