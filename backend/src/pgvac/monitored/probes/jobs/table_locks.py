"""Checks for, or waits for, other sessions' locks on a job's table."""

from pgvac.domain import statements
from pgvac.domain.tables.tables import TableKey
from pgvac.monitored.connection import Session

_CONFLICTING_LOCKS = (
    "SELECT FROM pg_locks WHERE locktype = 'relation' AND database = %(database)s::int8::oid"
    " AND relation = %(oid)s::int8::oid AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock') LIMIT 1"
)


async def is_locked(session: Session, key: TableKey) -> bool:
    """This stands in for SKIP_LOCKED, which REINDEX and DROP INDEX lack. Waiting would cancel an autovacuum."""
    return bool(await session.fetch(_CONFLICTING_LOCKS, {"database": key.database_oid, "oid": key.oid}))


async def wait_for_ddl(session: Session, key: TableKey, seconds: float) -> None:
    """Queues behind any exclusive lock on the table. pg_relation_size takes the weakest lock and needs no grant."""
    await session.execute(f"SET lock_timeout = {max(round(seconds * 1000), 1):d}".encode())
    await session.fetch("SELECT pg_relation_size(%(oid)s::int8::oid)", {"oid": key.oid}, timeout_s=seconds + 10)


async def read_toast_oid(session: Session, key: TableKey) -> int:
    """Returns 0 if the table has no TOAST relation, or no longer exists."""
    rows = await session.fetch("SELECT reltoastrelid FROM pg_class WHERE oid = %(oid)s::int8::oid", {"oid": key.oid})
    return int(rows[0]["reltoastrelid"]) if rows else 0


async def is_queued_behind(session: Session, waiter_pid: int, autovacuum_pid: int, relation_oid: int) -> bool:
    """Reading pg_locks is costly, so this first asks whether the session waits for any lock."""
    waits = "SELECT FROM pg_stat_get_activity(%(pid)s) WHERE wait_event_type = 'Lock'"
    blocker = f"SELECT {statements.blocking_autovacuum(autovacuum_pid, waiter_pid, relation_oid)}"
    return bool(await session.fetch(waits, {"pid": waiter_pid}) and await session.fetch(blocker))
