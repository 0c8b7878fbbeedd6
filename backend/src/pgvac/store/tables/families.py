"""Finds a table's partitions and inheritance children, as of the last sweep."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from pgvac.domain.tables.tables import Table, TableKey
from pgvac.store.db import schema
from pgvac.store.db.engine import batches
from pgvac.store.tables import tables


def partitions_of(conn: Connection, server_id: str, parents: Iterable[Table]) -> list[Table]:
    columns = schema.tables.c
    query = select(columns.document).where(columns.server_id == server_id)
    parent_ids = (str(parent.key) for parent in parents if parent.kind == "partitioned")
    return [table for batch in batches(parent_ids) for table in conn.scalars(query.where(columns.parent_id.in_(batch)))]


def partition_keys(conn: Connection, server_id: str, parents: Iterable[Table]) -> list[TableKey]:
    """Unlike `partitions_of`, this reads no document."""
    columns = schema.tables.c
    query = select(*tables.KEY_COLUMNS).where(columns.server_id == server_id)
    parent_ids = (str(parent.key) for parent in parents if parent.kind == "partitioned")
    queries = (query.where(columns.parent_id.in_(batch)) for batch in batches(parent_ids))
    return [TableKey(*row) for query in queries for row in conn.execute(query)]


def descendants(conn: Connection, server_id: str, table: Table) -> list[Table]:
    """Returns the descendants at every level, sorted by name. Temporary ones are left out, as VACUUM skips them."""
    by_key: dict[TableKey, Table] = {}
    level = [table]
    while level:
        child_keys = {parent.key.beside(oid) for parent in level for oid in parent.children}
        children = [*tables.by_key(conn, server_id, child_keys).values(), *partitions_of(conn, server_id, level)]
        # A table that inherits from several parents is reached more than once.
        level = [child for child in children if child.key not in by_key and child.persistence != "temporary"]
        by_key |= {child.key: child for child in level}
    return sorted(by_key.values(), key=lambda child: (child.schema, child.name))
