"""Sums up the runs of a period from an index alone, since there may be hundreds of thousands."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, ColumnElement, Connection, Text, cast, func, select

from pgvac.domain.runs.timeline import Slices, WorkerTimes, slice_seconds, sum_into_slices
from pgvac.domain.tables.history import Period
from pgvac.store.db.schema import runs
from pgvac.store.runs import runs as run_rows
from pgvac.store.runs.runs import RunCriteria


def extent(conn: Connection, server_id: str) -> tuple[datetime | None, datetime | None]:
    """Returns the start of the run that ended first, and the end of the run that ended last."""
    ended = runs.c.server_id == server_id, runs.c.ended_at.is_not(None)
    first = conn.scalar(select(runs.c.started_at).where(*ended).order_by(runs.c.ended_at).limit(1))
    return first, conn.scalar(select(func.max(runs.c.ended_at)).where(*ended))


def _floor(conn: Connection, number: ColumnElement[float]) -> ColumnElement[int]:
    """Rounds a positive number down. SQLite's cast does that, and its floor() would call back into Python."""
    return cast(number if conn.dialect.name == "sqlite" else func.floor(number), BigInteger)


def _counts_by_slice(
    conn: Connection, server_id: str, filters: RunCriteria, period: Period, count: int
) -> Sequence[Sequence[int]]:
    within = replace(filters, since=period.started_at, until=None).conditions(server_id)
    number = _floor(conn, (runs.c.ended_s - period.started_at.timestamp()) / slice_seconds(period, count))
    unfinished = runs.c.outcome != "succeeded"
    sums = func.count(), func.count().filter(unfinished), func.count().filter(runs.c.automatic, unfinished.is_not(True))
    query = select(number.label("number"), *sums).where(*within, runs.c.ended_at <= period.ended_at)
    return conn.execute(query.group_by("number")).all()


def _worker_times(conn: Connection, server_id: str, period: Period) -> tuple[WorkerTimes, WorkerTimes]:
    """Returns the runs with exact times, and those that a log gave in whole seconds."""
    autovacuums = RunCriteria(("vacuum", "analyze"), automatic=True, since=period.started_at, until=period.ended_at)
    end_s = runs.c.ended_s - period.started_at.timestamp()
    on_a_second = runs.c.ended_s == _floor(conn, runs.c.ended_s)
    # The times come as text in one row, since the driver takes several times as long to return a row for each.
    lists = (
        func.aggregate_strings(cast(cast(at * 1e6, BigInteger), Text), ",").filter(kind)
        for kind in (~on_a_second, on_a_second)
        for at in (end_s - runs.c.seconds, end_s)
    )
    texts = conn.execute(select(*lists).where(*autovacuums.conditions(server_id), runs.c.seconds > 0)).one()
    numbers = [json.loads(f"[{text or ''}]") for text in texts]
    times, truncated = WorkerTimes(*numbers[:2]), WorkerTimes(*numbers[2:])
    for run in run_rows.running(conn, server_id):
        if run.automatic and run.seconds > 0:
            times.starts.append((run.started_at - period.started_at) // timedelta.resolution)
            times.ends.append((run.observed_at - period.started_at) // timedelta.resolution)
    return times, truncated


def of_table(conn: Connection, server_id: str, table_id: str, period: Period, count: int) -> Slices:
    ended = _counts_by_slice(conn, server_id, RunCriteria(table_id=table_id), period, count)
    return sum_into_slices(ended, WorkerTimes([], []), WorkerTimes([], []), period, count)


def read(conn: Connection, server_id: str, filters: RunCriteria, period: Period, count: int) -> Slices:
    ended = _counts_by_slice(conn, server_id, filters, period, count)
    return sum_into_slices(ended, *_worker_times(conn, server_id, period), period, count)
