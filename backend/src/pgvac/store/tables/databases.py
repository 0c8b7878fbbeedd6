"""The databases of each server, with the outcome of their last sweep."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, select, update

from pgvac.domain.problems import Reason
from pgvac.domain.tables.sweep import Sweep
from pgvac.domain.tables.tables import Database, DatabaseReading
from pgvac.store.db import leases
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import databases, servers
from pgvac.store.tables import former_tables

DATABASE = databases.c["oid", "name", "reading", "error", "table_count", "due_count", "oldest_xid_age", "cluster"]


def of_server(conn: Connection, server_id: str) -> list[Database]:
    rows = conn.execute(select(*DATABASE).where(databases.c.server_id == server_id).order_by(databases.c.name))
    return [Database(*row) for row in rows]


def keep_only(conn: Connection, server_id: str, names: Mapping[int, str]) -> None:
    for database in of_server(conn, server_id):
        if names.get(database.oid) != database.name:
            former_tables.note_database(conn, server_id, database, names)
        if database.oid not in names:
            conn.execute(delete(databases).where(_this(server_id, database.oid)))


def replace(conn: Connection, lease: leases.Lease, names: Mapping[int, str]) -> None:
    leases.require(conn, lease)
    keep_only(conn, lease.server_id, names)
    cluster = conn.scalar(select(servers.c.cluster).where(servers.c.id == lease.server_id))
    fresh = {"server_id": lease.server_id, "cluster": cluster, "table_count": 0, "due_count": 0}
    upsert(conn, databases, [fresh | {"oid": oid, "name": name} for oid, name in names.items()], keep=list(fresh))


def _this(server_id: str, oid: int) -> ColumnElement[bool]:
    return (databases.c.server_id == server_id) & (databases.c.oid == oid)


def claim(conn: Connection, server_id: str, sweep: Sweep) -> Database | None:
    """Any console may sweep, so the later sweep wins, and an earlier one gets None."""
    oid, swept_at = sweep.database_oid, sweep.reading.at
    query = select(databases.c.claimed_at, *DATABASE).where(_this(server_id, oid), databases.c.cluster == sweep.cluster)
    row = conn.execute(query.with_for_update(key_share=True)).first()
    if row is None or (row.claimed_at and row.claimed_at > swept_at):
        return None
    conn.execute(update(databases).where(_this(server_id, oid)).values(claimed_at=swept_at))
    return Database(*row[1:])


def claimed_at(conn: Connection, server_id: str, oid: int) -> datetime | None:
    """The server's time at the latest sweep."""
    at: datetime | None = conn.scalar(select(databases.c.claimed_at).where(_this(server_id, oid)))
    return at


def unclaim(conn: Connection, server_id: str, oid: int, at: datetime) -> bool:
    """Lets any sweep follow the one of that time. False if another has already."""
    latest = update(databases).where(_this(server_id, oid), databases.c.claimed_at == at)
    return bool(conn.execute(latest.values(claimed_at=None)).rowcount)


def set_reading(
    conn: Connection, server_id: str, oid: int, reading: DatabaseReading, summary: Mapping[str, int | None]
) -> None:
    conn.execute(
        update(databases)
        .where(_this(server_id, oid))
        .values(reading=reading, error=None, new_timeline=False, **summary)
    )


def on_new_timeline(conn: Connection, server_id: str, oid: int) -> bool:
    return bool(conn.scalar(select(databases.c.new_timeline).where(_this(server_id, oid))))


def set_error(conn: Connection, server_id: str, oid: int, error: Reason) -> None:
    conn.execute(update(databases).where(_this(server_id, oid)).values(error=error))
