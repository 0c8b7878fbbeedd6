"""Checks for, or waits for, other sessions' locks on a job's table."""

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
