"""Tables that went with their database or their cluster, and may come back from a dump under other OIDs.

A restore can take hours, so each is awaited by name. Its id then leads to its successor.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from pgvac.domain.tables.tables import Database, Table, searchable
from pgvac.store.db.engine import batches, count, upsert
from pgvac.store.db.schema import changes, databases, former_tables, tables

_SWAP = timedelta(days=1)
"""A database that takes a name later than this is no copy of the one that had it."""
WHOLE_DATABASE = ""
"""The name of the row that stands for the database itself, whose history is its XIDs and the gaps in watching it."""


def remember(
    conn: Connection, server_id: str, database: Database, gone: Iterable[Table], renamed: bool = False
) -> None:
    """A TOAST relation is named after an OID, so it goes by its table's name."""
    if database.reading is None:
        return
    named = [(database.key(0), WHOLE_DATABASE, WHOLE_DATABASE, False)]
    for table in gone:
        if table.persistence != "temporary" and table.kind != "toast":
            named.append((table.key, table.schema, table.name, False))
            named += [(database.key(table.toast_oid), table.schema, table.name, True)] if table.toast_oid else []
    common = {"server_id": server_id, "database": database.name, "seen_at": database.reading.at}
    common |= {"successor_id": None, "history_moved": False, "renamed": renamed, "handed_over": False}
    rows = [
        {"id": str(key), "schema": schema, "name": name, "search_name": searchable(f"{schema}.{name}"), "toast": toast}
        for key, schema, name, toast in named
    ]
    upsert(conn, former_tables, [common | row for row in rows])


def note_database(conn: Connection, server_id: str, database: Database, names: Mapping[int, str]) -> None:
    """It has gone or has been renamed. If another has taken a name that it had earlier, that one is its successor."""
    renamed = former_tables.c.server_id == server_id, former_tables.c.renamed
    earlier = conn.scalar(select(former_tables.c.database).where(*renamed, former_tables.c.id == str(database.key(0))))
    if earlier not in (name for oid, name in names.items() if oid != database.oid):
        own = tables.c.server_id == server_id, tables.c.database_oid == database.oid, tables.c.kind != "toast"
        remember(conn, server_id, database, conn.scalars(select(tables.c.document).where(*own)), database.oid in names)
    elif database.oid not in names:
        its = former_tables.c.id.startswith(f"{database.oid}-")
        conn.execute(update(former_tables).where(*renamed, its).values(renamed=False))


def forget(conn: Connection, server_id: str, table_ids: Iterable[str]) -> None:
    for batch in batches(table_ids):
        conn.execute(delete(former_tables).where(former_tables.c.server_id == server_id, former_tables.c.id.in_(batch)))


def successor(server_id: str | ColumnElement[str], table_id: str | ColumnElement[str]) -> ColumnElement[str]:
    query = select(former_tables.c.successor_id)
    return query.where(former_tables.c.server_id == server_id, former_tables.c.id == table_id).scalar_subquery()


def present_id(server_id: str, table_id: str) -> ColumnElement[str]:
    """So that an id from before a restore still finds its own table."""
    return func.coalesce(successor(server_id, table_id), table_id)


def present_ids(conn: Connection, server_id: str, table_ids: Collection[str]) -> list[str]:
    query = select(*former_tables.c["id", "successor_id"]).where(former_tables.c.server_id == server_id)
    successors = {
        table_id: successor_id
        for batch in batches(table_ids)
        for table_id, successor_id in conn.execute(query.where(former_tables.c.id.in_(batch)))
    }
    return [successors.get(table_id) or table_id for table_id in table_ids]


def is_awaited(conn: Connection, server_id: str, table_id: str) -> bool:
    """Its database is closed, dropped or replaced, and no table has taken its place yet."""
    this = former_tables.c.server_id == server_id, former_tables.c.id == table_id, ~former_tables.c.renamed
    return bool(count(conn, select(former_tables.c.id).where(*this, former_tables.c.successor_id.is_(None))))


def expire(conn: Connection, before: datetime, now: datetime) -> None:
    """One that has a successor stays, since a script may still use its id. So does one with a change to undo."""
    expiring = select(changes.c.table_id).where(changes.c.expires_at.is_not(None), changes.c.table_id.is_not(None))
    unwanted = former_tables.c.successor_id.is_(None), former_tables.c.id.not_in(expiring)
    conn.execute(delete(former_tables).where(*unwanted, former_tables.c.seen_at < before))
    taken = exists().where(
        databases.c.server_id == former_tables.c.server_id, databases.c.name == former_tables.c.database
    )
    conn.execute(delete(former_tables).where(former_tables.c.renamed, former_tables.c.seen_at < now - _SWAP, ~taken))
