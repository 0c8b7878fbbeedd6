"""What an expiry asks before it tries a table again, and before it gives one up."""

from pgvac.domain.tables.tables import TableRef
from pgvac.monitored.connection import Session

_LOCKED = (
    "SELECT relation FROM pg_locks l JOIN pg_database d ON d.oid = l.database"
    " WHERE d.datname = current_database() AND locktype = 'relation' AND granted"
    " AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock', 'SIReadLock')"
)
_NAMED = (
    "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'm')"
    " AND n.nspname = convert_from(%(schema)s, getdatabaseencoding())::name"
    " AND c.relname = convert_from(%(name)s, getdatabaseencoding())::name"
)


async def read_locked(session: Session) -> set[int]:
    """The OIDs of this database's relations for which a change of reloptions would have to wait."""
    return {row["relation"] for row in await session.fetch(_LOCKED)}


async def read_oid_by_name(session: Session, table: TableRef) -> int | None:
    names = {part: getattr(table, part).encode(session.codec, "replace") for part in ("schema", "name")}
    return next((row["oid"] for row in await session.fetch(_NAMED, names)), None)
