"""Finds the database of a table that was changed earlier. It may have been renamed, closed, dropped or restored."""

from collections.abc import Sequence

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import ClusterReplaced
from pgvac.domain.tables.tables import Database, TableKey
from pgvac.services.console import Console
from pgvac.store.tables import former_tables


def _out_of_reach(change: Change) -> ClusterReplaced:
    return ClusterReplaced(
        f'The table is out of reach: database "{change.database}" was closed or dropped, or is being restored.',
        "pgvac continues once the table is back. If it will not come back, keep the change.",
    )


def database_containing(table_id: str, databases: Sequence[Database]) -> Database | None:
    key = TableKey.parse(table_id)
    return next((database for database in databases if database.key(key.oid) == key), None)


async def require_not_awaiting_restore(console: Console, change: Change) -> None:
    assert change.server_id
    assert change.table
    if await console.store.read(former_tables.is_awaited, change.server_id, change.table.id):
        raise _out_of_reach(change)


async def database_of(console: Console, change: Change, databases: Sequence[Database]) -> Database:
    """If the table was dropped and its database was then replaced, this returns the new database of that name."""
    assert change.table
    if database := database_containing(change.table.id, databases):
        return database
    await require_not_awaiting_restore(console, change)
    for database in databases:
        if database.name == change.database:
            return database
    raise _out_of_reach(change)
