"""Command-line flags that stay in force until given again, because the default might delete something."""

from sqlalchemy import Connection, select

from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import remembered_flags


def save(conn: Connection, name: str, value: int) -> None:
    upsert(conn, remembered_flags, [{"name": name, "value": value}])


def find(conn: Connection, name: str) -> int | None:
    value: int | None = conn.scalar(select(remembered_flags.c.value).where(remembered_flags.c.name == name))
    return value
