"""Remembers tables that went away with their database or their cluster, since a restore may bring them back.

A restore can take hours and gives each table a new OID, so a former table is awaited by its name. The table that
arrives under that name is its successor, and the former id leads to it from then on.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from pgvac.domain.tables.tables import Database, Table, searchable
from pgvac.store.db.engine import batches, count, upsert
from pgvac.store.db.schema import changes, databases, former_tables, tables

_MAX_NAME_SWAP = timedelta(days=1)
"""A database that takes over another's name later than this is not treated as a copy of it."""
WHOLE_DATABASE = ""
"""The schema and name of the row that stands for the database itself, whose history is its XIDs and its blackouts."""


def remember(
    conn: Connection, server_id: str, database: Database, gone: Iterable[Table], renamed: bool = False
) -> None:
    """A TOAST table's name contains an OID, so it is remembered under its main table's name."""
    if database.reading is None:
        return
    entries = [(database.key(0), WHOLE_DATABASE, WHOLE_DATABASE, False)]
    for table in gone:
        if table.persistence != "temporary" and table.kind != "toast":
            entries.append((table.key, table.schema, table.name, False))
            if table.toast_oid:
                entries.append((database.key(table.toast_oid), table.schema, table.name, True))
    common = {"server_id": server_id, "database": database.name, "seen_at": database.reading.at}
    common |= {"successor_id": None, "history_moved": False, "renamed": renamed, "handed_over": False}
    rows = [
        {"id": str(key), "schema": schema, "name": name, "search_name": searchable(f"{schema}.{name}"), "toast": toast}
        for key, schema, name, toast in entries
    ]
    upsert(conn, former_tables, [common | row for row in rows])


def note_database_gone_or_renamed(
    conn: Connection, server_id: str, database: Database, names: Mapping[int, str]
) -> None:
    """Remembers the database's tables under the name that it had until now. `names` are the server's databases now.

    The exception is a database whose earlier name another database has taken. Its tables stay remembered under that
    earlier name, so that their successors are in the other database.
    """
    renamed_rows = former_tables.c.server_id == server_id, former_tables.c.renamed
    earlier_name = conn.scalar(
        select(former_tables.c.database).where(*renamed_rows, former_tables.c.id == str(database.key(0)))
    )
    still_exists = database.oid in names
    if earlier_name not in (name for oid, name in names.items() if oid != database.oid):
        in_database = tables.c.server_id == server_id, tables.c.database_oid == database.oid, tables.c.kind != "toast"
        remember(conn, server_id, database, conn.scalars(select(tables.c.document).where(*in_database)), still_exists)
    elif not still_exists:
        of_database = former_tables.c.id.startswith(f"{database.oid}-")
        conn.execute(update(former_tables).where(*renamed_rows, of_database).values(renamed=False))


def forget(conn: Connection, server_id: str, table_ids: Iterable[str]) -> None:
    for batch in batches(table_ids):
        conn.execute(delete(former_tables).where(former_tables.c.server_id == server_id, former_tables.c.id.in_(batch)))


def successor_id_of(server_id: str | ColumnElement[str], table_id: str | ColumnElement[str]) -> ColumnElement[str]:
    query = select(former_tables.c.successor_id)
    return query.where(former_tables.c.server_id == server_id, former_tables.c.id == table_id).scalar_subquery()


def current_id(server_id: str, table_id: str) -> ColumnElement[str]:
    """Returns an SQL expression for the table's id now, which differs from `table_id` after a restore."""
    return func.coalesce(successor_id_of(server_id, table_id), table_id)


def current_ids(conn: Connection, server_id: str, table_ids: Collection[str]) -> list[str]:
    """Replaces each id from before a restore with that of the restored table."""
    query = select(*former_tables.c["id", "successor_id"]).where(former_tables.c.server_id == server_id)
    successors = {
        table_id: successor_id
        for batch in batches(table_ids)
        for table_id, successor_id in conn.execute(query.where(former_tables.c.id.in_(batch)))
    }
    return [successors.get(table_id) or table_id for table_id in table_ids]


def is_awaited(conn: Connection, server_id: str, table_id: str) -> bool:
    """Tells whether the table's database was closed, dropped or replaced, and the table has no successor yet."""
    this_table = former_tables.c.server_id == server_id, former_tables.c.id == table_id, ~former_tables.c.renamed
    return bool(count(conn, select(former_tables.c.id).where(*this_table, former_tables.c.successor_id.is_(None))))


def expire(conn: Connection, before: datetime, now: datetime) -> None:
    """Forgets tables that never came back, and former database names that no other database took.

    A table with a successor stays, since a script may still use its id. So does one with a temporary change to undo.
    """
    to_undo = select(changes.c.table_id).where(changes.c.expires_at.is_not(None), changes.c.table_id.is_not(None))
    unneeded = former_tables.c.successor_id.is_(None), former_tables.c.id.not_in(to_undo)
    conn.execute(delete(former_tables).where(*unneeded, former_tables.c.seen_at < before))
    name_taken = exists().where(
        databases.c.server_id == former_tables.c.server_id, databases.c.name == former_tables.c.database
    )
    renamed_long_ago = former_tables.c.renamed, former_tables.c.seen_at < now - _MAX_NAME_SWAP
    conn.execute(delete(former_tables).where(*renamed_long_ago, ~name_taken))
