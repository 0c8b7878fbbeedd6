"""Reads what an expiry must know before it retries a table, or gives up on one that was dropped."""

from pgvac.domain.tables.tables import TableRef
from pgvac.monitored.connection import Session

_LOCKED_RELATIONS = (
    "SELECT relation FROM pg_locks l JOIN pg_database d ON d.oid = l.database"
    " WHERE d.datname = current_database() AND locktype = 'relation' AND granted"
    " AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock', 'SIReadLock')"
)
_OID_BY_NAME = (
    "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'm')"
    " AND n.nspname = convert_from(%(schema)s, getdatabaseencoding())::name"
    " AND c.relname = convert_from(%(name)s, getdatabaseencoding())::name"
)


async def read_locked_oids(session: Session) -> set[int]:
    """Returns the relations of this database on which a change of reloptions would have to wait for a lock."""
    return {row["relation"] for row in await session.fetch(_LOCKED_RELATIONS)}


async def read_oid_by_name(session: Session, table: TableRef) -> int | None:
    schema, name = (part.encode(session.codec, "replace") for part in (table.schema, table.name))
    return next((row["oid"] for row in await session.fetch(_OID_BY_NAME, {"schema": schema, "name": name})), None)
