"""Stores the last measurement of each table's space."""

from sqlalchemy import Connection, select

from pgvac.domain.space.space import Space
from pgvac.domain.tables.tables import TableKey
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import spaces
from pgvac.store.tables import tables


def save(conn: Connection, server_id: str, key: TableKey, space: Space) -> None:
    """Does nothing if the table has gone while it was being measured."""
    if tables.find(conn, server_id, key):
        row = {"server_id": server_id, "database_oid": key.database_oid, "oid": key.oid, "document": space}
        upsert(conn, spaces, [row])


def find(conn: Connection, server_id: str, key: TableKey) -> Space | None:
    this_table = spaces.c.server_id == server_id, spaces.c.database_oid == key.database_oid, spaces.c.oid == key.oid
    space: Space | None = conn.scalar(select(spaces.c.document).where(*this_table))
    return space
