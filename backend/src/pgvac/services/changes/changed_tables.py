"""Where is the table of an earlier change now? Its database may have been renamed, closed, dropped or restored."""

from collections.abc import Sequence

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Replaced
from pgvac.domain.tables.tables import Database, TableKey
from pgvac.services.console import Console
from pgvac.store.tables import former_tables

_HINT = "pgvac goes on once the table is back. Keep the change if it will not be."


def _out_of_reach(change: Change) -> Replaced:
    cause = f'database "{change.database}" was closed or dropped, or lost its tables as in a restore'
    return Replaced(f"The table is out of reach: {cause}.", _HINT)


def own_database(table_id: str, known: Sequence[Database]) -> Database | None:
    key = TableKey.parse(table_id)
    return next((database for database in known if database.key(key.oid) == key), None)


async def require_not_awaited(console: Console, change: Change) -> None:
    assert change.server_id
    assert change.table
    awaited = await console.store.read(former_tables.is_awaited, change.server_id, change.table.id)
    if awaited:
        raise _out_of_reach(change)


async def database_of(console: Console, change: Change, known: Sequence[Database]) -> Database:
    """For a table that was dropped before its database was replaced, this is the new database of that name."""
    assert change.table
    if database := own_database(change.table.id, known):
        return database
    await require_not_awaited(console, change)
    if database := next((database for database in known if database.name == change.database), None):
        return database
    raise _out_of_reach(change)
