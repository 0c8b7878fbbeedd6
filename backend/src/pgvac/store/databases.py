"""The databases of each server, with the outcome of their last sweep."""

from collections.abc import Mapping

from sqlalchemy import Connection, delete, select, update

from pgvac.domain.problems import Reason
from pgvac.domain.tables import Database
from pgvac.store import leases
from pgvac.store.engine import upsert
from pgvac.store.schema import databases

DATABASE = databases.c["oid", "name", "reading", "error", "table_count", "due_count", "oldest_xid_age"]


def of_server(conn: Connection, server_id: str) -> list[Database]:
    rows = conn.execute(select(*DATABASE).where(databases.c.server_id == server_id).order_by(databases.c.name))
    return [Database(*row) for row in rows]


def replace(conn: Connection, lease: leases.Lease, names: Mapping[int, str]) -> None:
    leases.require(conn, lease)
    conn.execute(delete(databases).where(databases.c.server_id == lease.server_id, databases.c.oid.not_in(names)))
    fresh = {"server_id": lease.server_id, "table_count": 0, "due_count": 0}
    upsert(conn, databases, [fresh | {"oid": oid, "name": name} for oid, name in names.items()], keep=list(fresh))


def set_error(conn: Connection, server_id: str, oid: int, error: Reason) -> None:
    conn.execute(
        update(databases).where(databases.c.server_id == server_id, databases.c.oid == oid).values(error=error)
    )
