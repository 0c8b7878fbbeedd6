"""The latest state of every table. A sweep writes only the rows that changed."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, delete, select, update

from pgvac.domain.problems import NotFound
from pgvac.domain.tables import Database, Difference, Reading, Table, TableKey, TableKind, searchable
from pgvac.store.databases import DATABASE
from pgvac.store.engine import batches, count, upsert
from pgvac.store.schema import databases, tables

Sort = Literal["trigger", "name", "size", "rows", "dead_rows", "xid_age", "last_vacuum"]

_ORDER = {
    "trigger": tables.c.trigger_share,
    "name": tables.c.search_name,
    "size": tables.c.size_bytes,
    "rows": tables.c.row_count,
    "dead_rows": tables.c.dead_rows,
    "xid_age": -tables.c.frozen_xid,
    "last_vacuum": tables.c.last_vacuum_at,
}
_WITH_DATABASE = select(tables.c.document, *DATABASE).join_from(tables, databases)


@dataclass(frozen=True)
class Filter:
    database: str | None = None
    search: str = ""
    kind: TableKind | None = None
    parent_id: str | None = None
    system: bool | None = None
    due: bool | None = None


def _row(server_id: str, table: Table, digest: str, due_since: datetime | None) -> dict[str, Any]:
    ages = table.kind != "partitioned" and table.persistence != "temporary"
    return {
        "server_id": server_id,
        "database_oid": table.key.database_oid,
        "oid": table.key.oid,
        "parent_id": table.parent and table.parent.id,
        "search_name": searchable(f"{table.schema}.{table.name}"),
        "kind": table.kind,
        "system": table.system,
        "due": table.due,
        "trigger_share": table.triggers.nearest_share,
        "size_bytes": table.size_bytes,
        "row_count": table.rows,
        "dead_rows": table.dead_rows,
        "frozen_xid": table.frozen_xid,
        "last_vacuum_at": table.vacuums and table.vacuums.last_at,
        "due_since": due_since if table.due else None,
        "needs_vacuum": table.needs_vacuum,
        "forced": table.forced,
        "neglected": table.kind == "partitioned" or table.statistics == "reset" or table.triggers.analyze.due,
        "forced_xid": table.frozen_xid + table.freeze_max_age
        if ages and table.frozen_xid and table.freeze_max_age
        else None,
        "min_multixact": table.min_multixact,
        "digest": digest,
        "document": table,
    }


def digested(found: Sequence[Table]) -> list[tuple[Table, str]]:
    """Apart from save_sweep(), since it is slow enough to keep SQLite's one writer from live samples."""
    return [(table, hashlib.blake2b(repr(table).encode(), digest_size=12).hexdigest()) for table in found]


def save_sweep(
    conn: Connection, server_id: str, database_oid: int, reading: Reading, swept: Sequence[tuple[Table, str]]
) -> Difference | None:
    """Any console may sweep, so the later reading wins, and an earlier one gives None."""
    this_database = databases.c.server_id == server_id, databases.c.oid == database_oid
    stored = conn.execute(select(*DATABASE).where(*this_database).with_for_update(key_share=True)).first()
    # A reading far older than the stored one means that the server's clock was set back.
    if stored is None or (stored.reading and 0 < (stored.reading.at - reading.at).total_seconds() < 60):
        return None
    found = [table for table, _ in swept]
    ages = [age for table in found if (age := reading.xid_age(table)) is not None]
    summary = {
        "table_count": sum(not table.system for table in found),
        "due_count": sum(table.due and not table.system for table in found),
        "oldest_xid_age": max(ages, default=None),
    }
    conn.execute(update(databases).where(*this_database).values(reading=reading, error=None, **summary))

    these_tables = tables.c.server_id == server_id, tables.c.database_oid == database_oid
    digests = {row.oid: row.digest for row in conn.execute(select(tables.c.oid, tables.c.digest).where(*these_tables))}
    changed = [(table, digest) for table, digest in swept if digests.pop(table.key.oid, None) != digest]
    before = by_key(conn, server_id, [table.key for table, _ in changed]) if stored.reading else {}
    due = {
        row.oid: row.due_since
        for row in conn.execute(select(*tables.c["oid", "due_since"]).where(*these_tables, tables.c.due))
    }

    def due_since(table: Table) -> datetime:
        was = before.get(table.key)
        unserved = was and (was.vacuums, was.analyzes) == (table.vacuums, table.analyzes)
        return (unserved and due.get(table.key.oid)) or reading.at

    upsert(conn, tables, [_row(server_id, table, digest, due_since(table)) for table, digest in changed])
    for batch in batches(digests):
        conn.execute(delete(tables).where(*these_tables, tables.c.oid.in_(batch)))
    return Difference(Database(*stored), reading, [(before.get(table.key), table) for table, _ in changed])


def find(conn: Connection, server_id: str, key: TableKey) -> tuple[Table, Database] | None:
    this = tables.c.server_id == server_id, tables.c.database_oid == key.database_oid, tables.c.oid == key.oid
    row = conn.execute(_WITH_DATABASE.where(*this)).first()
    return None if row is None else (row[0], Database(*row[1:]))


def by_key(conn: Connection, server_id: str, keys: Collection[TableKey]) -> dict[TableKey, Table]:
    found: dict[TableKey, Table] = {}
    for batch in batches(keys):
        wanted = tables.c.database_oid.in_({k.database_oid for k in batch}), tables.c.oid.in_({k.oid for k in batch})
        found |= {
            t.key: t for t in conn.scalars(select(tables.c.document).where(tables.c.server_id == server_id, *wanted))
        }
    return found


def names(conn: Connection, server_id: str) -> list[tuple[str, TableKey]]:
    """Every table's searchable schema.name."""
    query = select(*tables.c["search_name", "database_oid", "oid"]).where(tables.c.server_id == server_id)
    return [(name, TableKey(*key)) for name, *key in conn.execute(query)]


def get(conn: Connection, server_id: str, table_id: str) -> tuple[Table, Database]:
    if found := find(conn, server_id, TableKey.parse(table_id)):
        return found
    raise NotFound(f"There is no table with id {table_id}.", "It may have been dropped. Take ids from the table list.")


def page(
    conn: Connection, server_id: str, wanted: Filter, sort: Sort, descending: bool, limit: int, offset: int
) -> tuple[list[tuple[Table, Database]], int]:
    query = _WITH_DATABASE.where(tables.c.server_id == server_id)
    if wanted.database:
        query = query.where(databases.c.name == wanted.database)
    if wanted.search:
        query = query.where(tables.c.search_name.contains(searchable(wanted.search), autoescape=True))
    for name in ("kind", "parent_id", "system", "due"):
        if (value := getattr(wanted, name)) is not None:
            query = query.where(tables.c[name] == value)
    order = (_ORDER[sort].desc() if descending else _ORDER[sort].asc()).nulls_last()
    ordered = query.order_by(order, tables.c.search_name, tables.c.database_oid, tables.c.oid)
    rows = conn.execute(ordered.limit(limit).offset(offset))
    return [(row[0], Database(*row[1:])) for row in rows], count(conn, query)
