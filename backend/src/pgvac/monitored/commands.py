"""Sends the statements that change a server, and checks that they did what was meant."""

import contextlib
from collections.abc import AsyncIterator, Iterable
from datetime import datetime

from pgvac.domain.problems import Conflict, Forbidden
from pgvac.domain.servers import extension
from pgvac.monitored.connection import Refused, Session, connect
from pgvac.monitored.probes.servers.capabilities import read_capabilities
from pgvac.monitored.probes.servers.privileges import is_superuser, may_signal, read_settable
from pgvac.monitored.same_server import require_same_server

INSUFFICIENT_PRIVILEGE = "42501"
_WRITABLE = {"default_transaction_read_only": "off"}
_JOB_SETTINGS = {
    # Stops the vacuum when its console dies, rather than leaving it to run unwatched.
    "client_connection_check_interval": "1s",
    "lc_messages": "C",
    "track_cost_delay_timing": "on",
}


def connect_to_change(dsn: str, database: str) -> contextlib.AbstractAsyncContextManager[Session]:
    return connect(dsn, database=database, purpose="change", pins=_WRITABLE | {"statement_timeout": "0"})


async def create_extension(session: Session, server_started_at: datetime) -> None:
    require_same_server((await read_capabilities(session)).started_at, server_started_at)
    if not await is_superuser(session):
        hint = "Only a superuser can. Run the SQL yourself; pgvac notices within seconds."
        raise Forbidden("pgvac's action role may not create the extension.", hint)
    async with session.transaction():
        await session.execute(b"SET LOCAL transaction_read_only = off")
        await session.execute(extension.SQL.encode())


async def set_vacuum_cost(session: Session, statement: bytes, pid: int, manual: bool) -> None:
    if not await may_signal(session, pid):
        needed = (
            "pg_signal_backend; a superuser's vacuum needs a superuser" if manual else "pg_signal_autovacuum_worker"
        )
        raise Forbidden("pgvac's action role may not change the speed of this vacuum.", f"Grant it {needed}.")
    [row] = await session.fetch(statement.decode())
    if not row["set_vacuum_cost"]:
        raise Conflict("That vacuum has ended.", "Nothing was changed.")


@contextlib.asynccontextmanager
async def connect_to_vacuum(dsn: str, database: str) -> AsyncIterator[Session]:
    pins = _WRITABLE | {"statement_timeout": "0"}
    async with connect(dsn, database=database, purpose="job", pins=pins) as session:
        require_direct(session.pooled)
        for name in await read_settable(session, _JOB_SETTINGS):
            # A managed service may have rules of its own.
            with contextlib.suppress(Refused):
                await session.execute(f"SET {name} = '{_JOB_SETTINGS[name]}'".encode())
        yield session


def require_direct(pooled: bool) -> None:
    if pooled:
        raise Conflict(
            "Jobs cannot run through a connection pooler, which could hand their settings to other clients.",
            "Give this server a connection string for actions that reaches PostgreSQL directly.",
        )


async def backend_started_at(session: Session) -> datetime:
    [row] = await session.fetch("SELECT backend_start FROM pg_stat_get_activity(pg_backend_pid())")
    started_at: datetime = row["backend_start"]
    return started_at


async def run_script(session: Session, script: Iterable[bytes]) -> None:
    """A statement a call, since VACUUM refuses to share a string with another."""
    for statement in script:
        await session.execute(statement, timeout_s=None)


async def end_backend(session: Session, pid: int, started_at: datetime) -> None:
    """Returns once it is gone. The start time is checked in the statement that acts, so a reused pid is safe."""
    rows = await session.fetch(
        "SELECT pg_terminate_backend(pid, 3000) AS gone FROM pg_stat_get_activity(%(pid)s)"
        " WHERE backend_start = %(started_at)s",
        {"pid": pid, "started_at": started_at},
    )
    if not all(row["gone"] for row in rows):
        raise Conflict(f"Pid {pid} has not ended yet.", None)
