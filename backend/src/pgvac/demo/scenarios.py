"""Problems that a visitor can really cause, each on a table of its own, for up to 10 minutes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

import psycopg
from psycopg import AsyncConnection

from pgvac.demo.subscriber import READINGS, READINGS_INDEX, SUBSCRIBER
from pgvac.domain.problems import Reason
from pgvac.loops.supervision import stop

ScenarioName = Literal["held_horizon", "ddl_behind_vacuum", "bulk_delete", "insert_flood", "replication_backlog"]
ScenarioState = Literal["idle", "starting", "running"]


class Connect(Protocol):
    def __call__(self, application: str, *, database: str = ...) -> AbstractAsyncContextManager[AsyncConnection]: ...


# The scenarios use the second database, so that the shop's vacuums go on undisturbed.
DATABASE = "telemetry"
_DURATION_S = 600
_NO_COST_DELAY = "autovacuum_vacuum_cost_delay = 0"
_BURN_XIDS = """
DO $$ BEGIN FOR n IN 1..101000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$"""
_ANTI_WRAPAROUND_VACUUM = (
    "SELECT FROM pg_locks WHERE relation = 'ledger'::regclass AND mode = 'ShareUpdateExclusiveLock'"
)
_LOCK_WAIT = "SELECT FROM pg_locks WHERE relation = 'ledger'::regclass AND NOT granted"


async def _run(conn: AsyncConnection, *statements: str) -> None:
    for statement in statements:
        await conn.execute(statement.encode())
    await conn.execute("SELECT pg_stat_force_next_flush()")


async def _until(conn: AsyncConnection, query: str) -> None:
    while not await (await conn.execute(query.encode())).fetchall():  # noqa: ASYNC110
        await asyncio.sleep(0.2)


@contextlib.asynccontextmanager
async def _held_horizon(conn: AsyncConnection, connect: Connect) -> AsyncIterator[None]:
    await _run(
        conn,
        f"CREATE TABLE queue WITH ({_NO_COST_DELAY}) AS SELECT n AS id, 0 AS tries FROM generate_series(1, 40000) n",
    )
    async with connect("forgotten report") as report:
        await report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM queue")
        await _run(conn, "UPDATE queue SET tries = tries + 1", "UPDATE queue SET tries = tries + 1")
        yield


@contextlib.asynccontextmanager
async def _ddl_behind_vacuum(conn: AsyncConnection, connect: Connect) -> AsyncIterator[None]:
    async def send(application: str, statement: str) -> None:
        async with connect(application) as client:
            with contextlib.suppress(psycopg.OperationalError):
                await client.execute(statement.encode())

    slow = "autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1, autovacuum_enabled = false"
    await _run(
        conn,
        f"CREATE TABLE ledger WITH (autovacuum_freeze_max_age = 100000, fillfactor = 10, {slow})"
        " AS SELECT n AS id, n AS cents FROM generate_series(1, 40000) n",
        _BURN_XIDS,
    )
    await _until(conn, _ANTI_WRAPAROUND_VACUUM)
    clients = [asyncio.create_task(send("migration", "ALTER TABLE ledger ADD COLUMN note text"))]
    try:
        await _until(conn, _LOCK_WAIT)
        clients += [asyncio.create_task(send("web", f"SELECT cents FROM ledger WHERE id = {n}")) for n in range(1, 5)]
        yield
    finally:
        await stop(clients)


@contextlib.asynccontextmanager
async def _bulk_delete(conn: AsyncConnection, _connect: Connect) -> AsyncIterator[None]:
    await _run(
        conn,
        f"CREATE TABLE archive WITH (autovacuum_vacuum_scale_factor = 0.9, {_NO_COST_DELAY})"
        " AS SELECT n AS id, md5(n::text) AS body FROM generate_series(1, 300000) n",
        "ALTER TABLE archive ADD PRIMARY KEY (id), SET (autovacuum_analyze_scale_factor = 2)",
    )
    await _run(conn, "VACUUM ANALYZE archive", "DELETE FROM archive WHERE id % 4 <> 0")
    yield


@contextlib.asynccontextmanager
async def _insert_flood(conn: AsyncConnection, _connect: Connect) -> AsyncIterator[None]:
    def insert(rows: int) -> str:
        return f"INSERT INTO clicks SELECT now(), n FROM generate_series(1, {rows}) n"

    async def flood() -> None:
        while True:
            await asyncio.sleep(1)
            await _run(conn, insert(1500))

    await _run(
        conn,
        "CREATE TABLE clicks (at timestamptz, page int)"
        f" WITH (autovacuum_vacuum_insert_scale_factor = 2, {_NO_COST_DELAY})",
    )
    await _run(conn, insert(200_000))
    await _run(conn, "VACUUM (FREEZE false, ANALYZE) clicks", insert(200_000))
    flooding = asyncio.create_task(flood())
    try:
        yield
    finally:
        await stop([flooding])


@contextlib.asynccontextmanager
async def _replication_backlog(conn: AsyncConnection, connect: Connect) -> AsyncIterator[None]:
    # Each transaction updates rows from all over the table, so that the subscriber scans far for every one.
    update = f"""
    DO $$ BEGIN FOR n IN 0..399 LOOP
        UPDATE readings SET kilowatt_hours = kilowatt_hours + 1
        WHERE meter = ANY (ARRAY(SELECT generate_series(1 + n, {READINGS}, 400)));
        COMMIT;
    END LOOP; END $$"""
    async with connect("demo scenario", database=SUBSCRIBER) as subscriber:
        await _run(subscriber, "DROP INDEX IF EXISTS readings_meter")
        try:
            await _run(conn, update)
            yield
        finally:
            await _run(subscriber, READINGS_INDEX)


@dataclass(frozen=True)
class _Script:
    title: str
    description: str
    table: str | None
    """The table that the scenario creates, which is dropped afterwards."""
    play: Callable[[AsyncConnection, Connect], AbstractAsyncContextManager[None]]


_SCRIPTS: dict[ScenarioName, _Script] = {
    "held_horizon": _Script(
        "Hold back the xmin horizon",
        "A report stays idle in its transaction while a queue is updated.",
        "queue",
        _held_horizon,
    ),
    "ddl_behind_vacuum": _Script(
        "DDL behind an anti-wraparound vacuum",
        "ALTER TABLE waits for a vacuum that will not yield, and queries pile up.",
        "ledger",
        _ddl_behind_vacuum,
    ),
    "bulk_delete": _Script(
        "Bulk delete",
        "75% of a table is deleted, but its autovacuum threshold is set too high.",
        "archive",
        _bulk_delete,
    ),
    "insert_flood": _Script(
        "Insert flood", "Rows pour into a table whose insert threshold is set too high.", "clicks", _insert_flood
    ),
    "replication_backlog": _Script(
        "Replication backlog",
        "The subscriber loses an index, and the publisher updates every row.",
        None,
        _replication_backlog,
    ),
}


@dataclass(frozen=True)
class Scenario:
    name: ScenarioName
    title: str
    description: str
    state: ScenarioState
    error: Reason | None


class Scenarios:
    def __init__(self, owner_dsn: str, admin_dsn: str, on_change: Callable[[], None]) -> None:
        self._owner_dsn, self._admin_dsn = owner_dsn, admin_dsn
        self._on_change = on_change
        self._tasks: dict[ScenarioName, asyncio.Task[None]] = {}
        self._states: dict[ScenarioName, ScenarioState] = dict.fromkeys(_SCRIPTS, "idle")
        self._errors: dict[ScenarioName, Reason] = {}

    def list_all(self) -> list[Scenario]:
        return [
            Scenario(name, script.title, script.description, self._states[name], self._errors.get(name))
            for name, script in _SCRIPTS.items()
        ]

    @contextlib.asynccontextmanager
    async def _connect(
        self, application: str, dsn: str | None = None, *, database: str = DATABASE
    ) -> AsyncIterator[AsyncConnection]:
        options = {"dbname": database, "application_name": application, "options": "-c vacuum_cost_delay=0"}
        conninfo = psycopg.conninfo.make_conninfo(dsn or self._owner_dsn, **options)
        conn = await AsyncConnection.connect(conninfo, autocommit=True)
        try:
            yield conn
        finally:
            await conn.close()

    async def _drop(self, table: str | None) -> None:
        """Cancels and retries, because an anti-wraparound vacuum does not yield, and may start again at any moment."""
        if table is None:
            return None
        holders = f"SELECT pg_cancel_backend(pid) FROM pg_locks WHERE relation = to_regclass('{table}')"
        async with self._connect("demo scenario", self._admin_dsn) as admin:
            await admin.execute("SET lock_timeout = 500")
            while True:
                with contextlib.suppress(psycopg.errors.LockNotAvailable):
                    return await _run(admin, holders, f"DROP TABLE IF EXISTS {table}")

    async def _play(self, name: ScenarioName) -> None:
        script = _SCRIPTS[name]
        try:
            await self._drop(script.table)
            async with self._connect("demo scenario") as conn, script.play(conn, self._connect):
                self._states[name] = "running"
                self._on_change()
                await asyncio.sleep(_DURATION_S)
        except psycopg.Error as error:
            self._errors[name] = Reason(str(error).partition("\n")[0], "Start it again.")
        finally:
            with contextlib.suppress(psycopg.Error):
                await self._drop(script.table)
            self._states[name] = "idle"
            self._on_change()

    async def start(self, name: ScenarioName) -> None:
        if self._states[name] == "idle":
            self._states[name] = "starting"
            self._errors.pop(name, None)
            self._tasks[name] = asyncio.create_task(self._play(name))
            await asyncio.sleep(0)  # A task that is cancelled before it has begun would not clean up.

    async def stop(self, *names: ScenarioName) -> None:
        await stop([task for name in names or _SCRIPTS if (task := self._tasks.pop(name, None))])
