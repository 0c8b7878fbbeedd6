"""Stores each server's databases, with the outcome of their latest sweep."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, select, update

from pgvac.domain.problems import Reason
from pgvac.domain.tables.sweep import Sweep
from pgvac.domain.tables.tables import Database, DatabaseReading
from pgvac.store.db import leases
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import databases, servers
from pgvac.store.tables import former_tables

DATABASE_COLUMNS = databases.c[
    "oid", "name", "reading", "error", "table_count", "due_count", "oldest_xid_age", "cluster"
]


@dataclass(frozen=True)
class SweepState:
    reading: DatabaseReading | None
    claimed_at: datetime | None
    """The server's time at the latest sweep that stored anything, complete or not."""
    new_timeline: bool
    """No sweep has completed since the server moved to another timeline."""


def _matching(server_id: str, oid: int) -> ColumnElement[bool]:
    return (databases.c.server_id == server_id) & (databases.c.oid == oid)


def of_server(conn: Connection, server_id: str) -> list[Database]:
    rows = conn.execute(select(*DATABASE_COLUMNS).where(databases.c.server_id == server_id).order_by(databases.c.name))
    return [Database(*row) for row in rows]


def keep_only(conn: Connection, server_id: str, names: Mapping[int, str]) -> None:
    """Deletes the databases whose OID is not in `names`. Their tables are remembered, in case of a restore."""
    for database in of_server(conn, server_id):
        if names.get(database.oid) != database.name:
            former_tables.note_database_gone_or_renamed(conn, server_id, database, names)
        if database.oid not in names:
            conn.execute(delete(databases).where(_matching(server_id, database.oid)))


def replace(conn: Connection, lease: leases.Lease, names: Mapping[int, str]) -> None:
    leases.require(conn, lease)
    keep_only(conn, lease.server_id, names)
    cluster = conn.scalar(select(servers.c.cluster).where(servers.c.id == lease.server_id))
    initial = {"server_id": lease.server_id, "cluster": cluster, "table_count": 0, "due_count": 0}
    upsert(conn, databases, [initial | {"oid": oid, "name": name} for oid, name in names.items()], keep=list(initial))


def sweep_state(conn: Connection, server_id: str, database: Database) -> SweepState | None:
    """Returns None if the database, or its cluster, has gone since the caller read it."""
    query = select(*databases.c["reading", "claimed_at", "new_timeline"])
    query = query.where(_matching(server_id, database.oid), databases.c.cluster == database.cluster)
    row = conn.execute(query).first()
    return SweepState(*row) if row else None


def claim(conn: Connection, server_id: str, sweep: Sweep) -> Database | None:
    """Locks the database's row for this sweep, and returns the database as it was.

    Returns None if a later sweep has stored anything, or if this sweep read a former cluster.
    """
    this_database = _matching(server_id, sweep.database_oid)
    query = select(databases.c.claimed_at, *DATABASE_COLUMNS).where(this_database, databases.c.cluster == sweep.cluster)
    row = conn.execute(query.with_for_update(key_share=True)).first()
    if row is None or (row.claimed_at and row.claimed_at > sweep.reading.at):
        return None
    conn.execute(update(databases).where(this_database).values(claimed_at=sweep.reading.at))
    return Database(*row[1:])


def release_claim(conn: Connection, server_id: str, oid: int, claimed_at: datetime) -> bool:
    """Lets a sweep of any time follow the one at `claimed_at`. Returns False if another has followed it already."""
    unchanged = update(databases).where(_matching(server_id, oid), databases.c.claimed_at == claimed_at)
    return bool(conn.execute(unchanged.values(claimed_at=None)).rowcount)


def set_reading(conn: Connection, server_id: str, sweep: Sweep, summary: Mapping[str, int | None]) -> None:
    this_database = update(databases).where(_matching(server_id, sweep.database_oid))
    conn.execute(this_database.values(reading=sweep.reading, error=None, **summary))
    # A sweep that began on the former timeline may be stored this late, and has checked nothing on the new one.
    if sweep.new_timeline:
        conn.execute(this_database.values(new_timeline=False))


def set_error(conn: Connection, server_id: str, database: Database, before: SweepState, error: Reason) -> None:
    """Stores why a sweep failed, unless another sweep has completed or the cluster has changed since it began."""
    this_database = _matching(server_id, database.oid), databases.c.cluster == database.cluster
    row = conn.execute(select(databases.c.reading).where(*this_database).with_for_update(key_share=True)).first()
    if row is not None and row.reading == before.reading:
        conn.execute(update(databases).where(*this_database).values(error=error))
