"""The partitions and inheritance children of tables, as of the last sweep."""

from sqlalchemy import Connection, select

from pgvac.domain.tables.tables import Table, TableKey
from pgvac.store.db.engine import batches
from pgvac.store.db.schema import tables
from pgvac.store.tables import tables as table_rows


def descendants(conn: Connection, server_id: str, table: Table) -> list[Table]:
    """At every level, by name. A temporary child is its own session's business."""
    found: dict[TableKey, Table] = {}
    query, level = select(tables.c.document).where(tables.c.server_id == server_id), [table]
    while level:
        heirs = {one.key.beside(oid) for one in level for oid in one.children}
        below = list(table_rows.by_key(conn, server_id, heirs).values())
        for parents in batches(str(one.key) for one in level if one.kind == "partitioned"):
            below += conn.scalars(query.where(tables.c.parent_id.in_(parents)))
        # A table may inherit from several.
        level = [one for one in below if one.key not in found and one.persistence != "temporary"]
        found |= {one.key: one for one in level}
    return sorted(found.values(), key=lambda one: (one.schema, one.name))
