"""Makes the demo's dead rows. Rows are only updated, or truncated at a size limit, so the disk does not fill."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from functools import partial
from itertools import cycle

import psycopg

from pgvac.loops.supervision import log, stop, supervised

_ROTATION = {
    "customers": "points = (random() * 1000000)::int",
    "products": "price_cents = (random() * 1000000)::int",
    "shipments": "distance_m = (random() * 1000000)::int",
}


def _update_random_range(table: str, assignment: str, rows: int, table_rows: int, when: str = "true") -> bytes:
    return (
        f"WITH pick AS MATERIALIZED (SELECT (random() * {table_rows - rows})::int AS low)"
        f" UPDATE {table} SET {assignment}"
        f" WHERE id BETWEEN (SELECT low FROM pick) AND (SELECT low FROM pick) + {rows} AND {when}"
    ).encode()


# The table keeps enough dead rows to give a visitor's VACUUM work, and too few for autovacuum's default threshold.
_ORDERS_ARE_CLEAN = "(SELECT pg_stat_get_dead_tuples('orders'::regclass)) < 12000"
_CHURN = {
    "shop": (
        _update_random_range("orders", "total_cents = (random() * 50000)::int", 2000, 200_000, _ORDERS_ARE_CLEAN),
        _update_random_range("invoices", "due_cents = (random() * 1000000)::int", 700, 150_000),
        _update_random_range("sessions", "touched_at = now()", 900, 60_000),
        _update_random_range("documents", "body = repeat(md5(random()::text), 300)", 20, 2000),
        _update_random_range("payments", "amount_cents = (random() * 50000)::int", 800, 120_000),
    ),
    "telemetry": (
        b"INSERT INTO events (device, reading) SELECT n % 500, random() FROM generate_series(1, 1500) n",
        b"DO $$ BEGIN IF pg_relation_size('events') > 50e6 THEN TRUNCATE events; END IF; END $$",
        *[_update_random_range("meters", "watts = (random() * 5000)::int", 50, 20_000)] * 3,
        b"UPDATE alarms SET level = level + 1 WHERE meter = (SELECT (random() * 200)::int)",
    ),
}
_CHURN_PERIOD_S = 2
_FIRST_GUESS_S = 30.0


@contextlib.asynccontextmanager
async def _connect(dsn: str, database: str) -> AsyncIterator[psycopg.AsyncConnection]:
    """A visitor may cancel a statement or stop the server; whatever used the connection starts over."""
    try:
        async with await psycopg.AsyncConnection.connect(
            dsn, dbname=database, application_name="demo workload", autocommit=True
        ) as conn:
            yield conn
    except psycopg.OperationalError as error:
        log.warning("demo workload: %s", str(error).partition("\n")[0])


async def _churn(dsn: str, database: str) -> None:
    async with _connect(dsn, database) as conn:
        while True:
            for statement in _CHURN[database]:
                await conn.execute(statement)
            await asyncio.sleep(_CHURN_PERIOD_S)


async def _vacuum_in_rotation(dsn: str) -> None:
    """Spaces the vacuums evenly. Parallel workers are busy for about half of each, so with three, some always are."""
    running: dict[str, asyncio.Task[None]] = {}
    durations_s = dict.fromkeys(_ROTATION, _FIRST_GUESS_S)

    async def vacuum(table: str) -> None:
        async with _connect(dsn, "shop") as conn:
            started_at = time.monotonic()
            await conn.execute("SET vacuum_cost_limit = 2")
            await conn.execute(f"VACUUM (PARALLEL 3, INDEX_CLEANUP ON) {table}".encode())
            # Vacuums that read only the changed pages let the row count drift.
            await conn.execute(
                f"SET vacuum_cost_delay = 0; SET default_statistics_target = 10; ANALYZE {table}".encode()
            )
            durations_s[table] = time.monotonic() - started_at

    async with _connect(dsn, "shop") as conn:
        updates = {
            table: _update_random_range(table, assignment, 8000, 150_000) for table, assignment in _ROTATION.items()
        }
        try:
            for statement in updates.values():
                await conn.execute(statement)
            for table in cycle(_ROTATION):
                if table in running:
                    await running[table]
                running[table] = asyncio.create_task(vacuum(table))
                await asyncio.sleep(max(*durations_s.values(), _FIRST_GUESS_S / 2) / len(_ROTATION))
                # These dead rows are for its next vacuum. Made any later, an ANALYZE's snapshot might still hold them.
                await conn.execute(updates[table])
        finally:
            await stop(running.values())


async def run_workload(dsn: str) -> None:
    async with asyncio.TaskGroup() as loops:
        loops.create_task(supervised("demo vacuums", partial(_vacuum_in_rotation, dsn)))
        for database in _CHURN:
            loops.create_task(supervised("demo churn", partial(_churn, dsn, database)))
