"""Measures the size of 90 days of history, and the time that a chart of it takes.

Made-up points go into a real console's store, and the real rollup runs on an injected clock. The last 26 hours come
minute by minute. An older hour or day comes as one sweep of all the tables that it would have changed, which leaves
the rows that its minutes would have left.
"""

import asyncio
import contextlib
import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Connection, func, select

from bench.console import console
from bench.many_tables import CHANGING_FRACTION
from bench.measures import p95, say
from pgvac.domain.tables.tables import TableKey
from pgvac.store.db import schema
from pgvac.store.db.engine import Store
from pgvac.store.tables import history

_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)
_BY_MINUTE = timedelta(hours=26)
_COLUMNS = [column.name for column in schema.points.c]
_INSERT = f"INSERT INTO points ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


def _sweeps(end: datetime) -> Iterator[tuple[datetime, int]]:
    """Yields the time of each sweep, with the number of minutes that it stands for."""
    at = end - 90 * _DAY
    while at < end:
        minutes = 1440 if end - at > 8 * _DAY else 60 if end - at > _BY_MINUTE else 1
        yield at, minutes
        at += minutes * _MINUTE


def _add(conn: Connection, server_id: str, at: datetime, keys: list[TableKey], n: int) -> None:
    """The figures are those of a table with millions of rows, because larger numbers take more bytes."""
    figures = n, n, n, n, 4 * n, 4 * n, 2000 * n, 900 * n, 9712, 6134, None, 20 * n, 30 * n, 90 * n, 70 * n, n // 500
    at_ms = int(at.timestamp() * 1000)
    conn.exec_driver_sql(_INSERT, [(server_id, key.database_oid, key.oid, at_ms, 0, *figures) for key in keys])


async def _fill(store: Store, server_id: str) -> list[TableKey]:
    user_tables = select(*schema.tables.c["database_oid", "oid"]).where(~schema.tables.c.system)
    keys = await store.read(
        lambda conn: [TableKey(*row) for row in conn.execute(user_tables.order_by(schema.tables.c.oid))]
    )
    rng, end, longest_s = random.Random(0), datetime.now(UTC) - timedelta(hours=1), 0.0
    for number, (at, minutes) in enumerate(_sweeps(end)):
        changed = sorted(rng.sample(range(len(keys)), round(len(keys) * (1 - (1 - CHANGING_FRACTION) ** minutes))))
        database = TableKey(keys[0].database_oid, 0)
        await store.write(_add, server_id, at, [database, *(keys[n] for n in changed)], 100_000 + number)
        more = minutes > 1 or number % 10 == 0
        while more:
            began = time.monotonic()
            more = await store.write(history.roll_up, max(at, end - _BY_MINUTE))
            longest_s = max(longest_s, time.monotonic() - began)
    rows = await store.read(lambda conn: conn.scalar(select(func.count()).select_from(schema.points)))
    say("history", f"{rows:,} points; the longest step of the rollup took {longest_s:.2f} s")
    return rng.sample(keys, 50)


def measure(folder: Path, base: str) -> None:
    with contextlib.closing(Store.of_file(folder / "pgvac.db")) as store:
        charted = asyncio.run(_fill(store, base.rpartition("/")[2]))
    say("store", f"{sum(file.stat().st_size for file in folder.glob('pgvac.db*')) / 1e9:.2f} GB")
    with console(folder=folder) as (_, api):
        times = []
        for key in charted:
            began = time.monotonic()
            assert len(api.get(f"{base}/tables/{key}/history").json()["points"]) > 90
            times.append(time.monotonic() - began)
        say("chart of 90 days", f"p95 {p95(times) * 1000:.0f} ms, longest {max(times) * 1000:.0f} ms")
