"""The tables that a selection covers now."""

from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, Connection, select

from pgvac.domain.tables.selections import Selection
from pgvac.domain.tables.tables import Database, Table, TableKey, TableKind, searchable
from pgvac.store.db.engine import batches
from pgvac.store.db.schema import tables
from pgvac.store.tables import databases, former_tables
from pgvac.store.tables import tables as table_rows


def with_partitions(conn: Connection, server_id: str, table_ids: Collection[str]) -> Iterator[Table]:
    keys = set(map(TableKey.parse, former_tables.present_ids(conn, server_id, table_ids)))
    level = [table for key, table in table_rows.by_key(conn, server_id, keys).items() if key in keys]
    while level:
        yield from level
        parents = [str(table.key) for table in level if table.kind == "partitioned"]
        query = select(tables.c.document).where(tables.c.server_id == server_id)
        level = [
            table for batch in batches(parents) for table in conn.scalars(query.where(tables.c.parent_id.in_(batch)))
        ]


def resolve(
    conn: Connection,
    server_id: str,
    selection: Selection,
    kinds: Collection[TableKind] = ("table", "materialized_view"),
) -> list[tuple[Table, Database]]:
    """By database and name, without system and temporary tables."""
    known = {
        d.oid: d for d in databases.of_server(conn, server_id) if d.reading and selection.database in (None, d.name)
    }
    if selection.tables:
        found = {table.key: table for table in with_partitions(conn, server_id, selection.tables)}
    else:
        where: list[ColumnElement[bool]] = [
            tables.c.database_oid.in_(known),
            tables.c.kind.in_(kinds),
            ~tables.c.system,
        ]
        # These only spare the reading of documents that cannot match.
        parts = [selection.schema or "", *(selection.pattern or "").replace("?", "*").split("*")]
        where += [tables.c.search_name.contains(searchable(part), autoescape=True) for part in parts if part]
        query = select(tables.c.document).where(tables.c.server_id == server_id, *where)
        found = {table.key: table for table in conn.scalars(query)}
    chosen = [
        (table, known[key.database_oid])
        for key, table in found.items()
        if key.database_oid in known and table.kind in kinds and selection.admits(table)
        if not table.system and table.persistence != "temporary"
    ]
    return sorted(chosen, key=lambda pair: (pair[1].name, pair[0].schema, pair[0].name))
