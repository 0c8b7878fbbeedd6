"""Reads the runs of a period from their index alone, since there may be hundreds of thousands."""

import json
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, ColumnElement, Connection, Text, cast, func, select

from pgvac.domain.runs.timeline import Busy, Slices, Tally, slices_of, width_of
from pgvac.domain.tables.history import Period
from pgvac.store.db.schema import runs
from pgvac.store.runs import runs as run_rows
from pgvac.store.runs.runs import Filter


def extent(conn: Connection, server_id: str) -> tuple[datetime | None, datetime | None]:
    """The start of the run that ended first, and the last end."""
    ended = runs.c.server_id == server_id, runs.c.ended_at.is_not(None)
    first = conn.scalar(select(runs.c.started_at).where(*ended).order_by(runs.c.ended_at).limit(1))
    return first, conn.scalar(select(func.max(runs.c.ended_at)).where(*ended))


def _whole(conn: Connection, number: ColumnElement[float]) -> ColumnElement[int]:
    """Rounded down, if it is positive. SQLite's cast does that, and its floor() would call back into Python."""
    return cast(number if conn.dialect.name == "sqlite" else func.floor(number), BigInteger)


def _ended(conn: Connection, server_id: str, wanted: Filter, shown: Period, count: int) -> list[Tally]:
    within = replace(wanted, since=shown.started_at, until=None).conditions(server_id)
    number = _whole(conn, (runs.c.ended_s - shown.started_at.timestamp()) / width_of(shown, count)).label("number")
    unfinished = runs.c.outcome != "succeeded"
    sums = func.count(), func.count().filter(unfinished), func.count().filter(runs.c.automatic, unfinished.is_not(True))
    query = select(number, *sums).where(*within, runs.c.ended_at <= shown.ended_at).group_by("number")
    return [Tally(*row) for row in conn.execute(query)]


def _busy(conn: Connection, server_id: str, shown: Period) -> Busy:
    workers = Filter(("vacuum", "analyze"), automatic=True, since=shown.started_at, until=shown.ended_at)
    end_s = runs.c.ended_s - shown.started_at.timestamp()
    # In one row, as text: the driver takes several times as long to hand over a row for each.
    lists = (
        func.aggregate_strings(cast(cast(at * 1e6, BigInteger), Text), ",") for at in (end_s - runs.c.seconds, end_s)
    )
    texts = conn.execute(select(*lists).where(*workers.conditions(server_id), runs.c.seconds > 0)).one()
    busy = Busy(*(json.loads(f"[{text or ''}]") for text in texts))
    for run in run_rows.running(conn, server_id):
        if run.automatic and run.seconds > 0:
            busy.starts.append((run.started_at - shown.started_at) // timedelta.resolution)
            busy.ends.append((run.observed_at - shown.started_at) // timedelta.resolution)
    return busy


def of_table(conn: Connection, server_id: str, table_id: str, shown: Period, count: int) -> Slices:
    return slices_of(_ended(conn, server_id, Filter(table_id=table_id), shown, count), Busy([], []), shown, count)


def read(conn: Connection, server_id: str, wanted: Filter, shown: Period, count: int) -> Slices:
    return slices_of(_ended(conn, server_id, wanted, shown, count), _busy(conn, server_id, shown), shown, count)
