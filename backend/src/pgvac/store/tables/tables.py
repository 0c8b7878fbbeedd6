"""The latest state of every table."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from pgvac.domain.problems import NotFound
from pgvac.domain.tables.tables import Database, Table, TableKey, TableKind, searchable
from pgvac.store.db.engine import batches, count
from pgvac.store.db.schema import databases, servers, tables
from pgvac.store.tables import former_tables
from pgvac.store.tables.databases import DATABASE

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
# A database's first sweep stores its tables in batches, and its reading last.
_READ = databases.c.reading.is_not(None)
_CLUSTER = select(servers.c.cluster).where(servers.c.id == tables.c.server_id).scalar_subquery()
KEY = tables.c.database_oid, tables.c.oid, _CLUSTER


@dataclass(frozen=True)
class Filter:
    database: str | None = None
    search: str = ""
    kind: TableKind | None = None
    parent_id: str | None = None
    system: bool | None = None
    due: bool | None = None


def find(conn: Connection, server_id: str, key: TableKey) -> tuple[Table, Database] | None:
    this = tables.c.server_id == server_id, tables.c.database_oid == key.database_oid, tables.c.oid == key.oid
    row = conn.execute(select(tables.c.document, *DATABASE).join_from(tables, databases).where(*this, _READ)).first()
    return (row[0], Database(*row[1:])) if row and row[0].key == key else None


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
    query = select(tables.c.search_name, *KEY).where(tables.c.server_id == server_id)
    return [(name, TableKey(*key)) for name, *key in conn.execute(query)]


def get(conn: Connection, server_id: str, table_id: str) -> tuple[Table, Database]:
    """An id from before a restore gives the restored table."""
    if found := find(conn, server_id, TableKey.parse(table_id)):
        return found
    successor_id = conn.scalar(select(former_tables.successor(server_id, table_id)))
    if successor_id and (found := find(conn, server_id, TableKey.parse(successor_id))):
        return found
    raise NotFound(f"There is no table with id {table_id}.", "It may have been dropped. Take ids from the table list.")


def page(
    conn: Connection, server_id: str, wanted: Filter, sort: Sort, descending: bool, limit: int, offset: int
) -> tuple[list[tuple[Table, Database]], int]:
    of_server = select(*DATABASE).where(databases.c.server_id == server_id, _READ)
    of_server = of_server.where(databases.c.name == wanted.database) if wanted.database else of_server
    known = {row.oid: Database(*row) for row in conn.execute(of_server)}
    # Only keys are sorted: documents are large.
    query = select(*tables.c["database_oid", "oid"]).where(
        tables.c.server_id == server_id, tables.c.database_oid.in_(known)
    )
    if wanted.search:
        query = query.where(tables.c.search_name.contains(searchable(wanted.search), autoescape=True))
    for name in ("kind", "parent_id", "system", "due"):
        if (value := getattr(wanted, name)) is not None:
            query = query.where(tables.c[name] == value)
    order = (_ORDER[sort].desc() if descending else _ORDER[sort].asc()).nulls_last()
    ordered = query.order_by(order, tables.c.search_name, tables.c.database_oid, tables.c.oid)
    keys = [known[database_oid].key(oid) for database_oid, oid in conn.execute(ordered.limit(limit).offset(offset))]
    found = by_key(conn, server_id, keys)
    return [(found[key], known[key.database_oid]) for key in keys], count(conn, query)
