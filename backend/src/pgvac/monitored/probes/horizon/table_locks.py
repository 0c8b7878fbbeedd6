"""Reads who holds the locks that keep vacuum from a table."""

from collections.abc import Collection

from pgvac.domain.horizon.table_locks import MAX_TABLE_LOCKS, MODES_THAT_BLOCK_VACUUM, TableLock
from pgvac.domain.tables.tables import TableKey
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query

_QUERY = query("horizon/table_locks")
_LONG_TRANSACTION = (
    "SELECT FROM pg_stat_get_activity(NULL)"
    " WHERE usesysid IS NOT NULL AND xact_start < statement_timestamp() - make_interval(secs => %(seconds)s) LIMIT 1"
)


async def has_transaction_older_than(session: Session, seconds: float) -> bool:
    return bool(await session.fetch(_LONG_TRANSACTION, {"seconds": seconds}))


async def read_table_locks(session: Session, pinned_tables: Collection[TableKey]) -> tuple[TableLock, ...]:
    """Also reads the weaker locks on `pinned_tables`. Whoever pins a page of a table has a lock on that table."""
    parameters = {
        "modes": list(MODES_THAT_BLOCK_VACUUM),
        "oids": [table.oid for table in pinned_tables],
        "limit": MAX_TABLE_LOCKS,
    }
    rows = await session.fetch(_QUERY, parameters)
    return tuple(TableLock(relation_oids=tuple(row.pop("relation_oids")), **row) for row in rows)
