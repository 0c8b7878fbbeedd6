"""The tables that an ANALYZE in stages has given coarse statistics, until they are analyzed again."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, select

from pgvac.domain.tables.tables import Table
from pgvac.store.db.engine import batches, count, upsert
from pgvac.store.db.schema import coarse_tables, databases


def _in_database(server_id: str, database_oid: int) -> ColumnElement[bool]:
    return (coarse_tables.c.server_id == server_id) & (coarse_tables.c.database_oid == database_oid)


def add(conn: Connection, server_id: str, database_oid: int, oids: Iterable[int], analyzed_by: datetime) -> None:
    if conn.scalar(select(databases.c.oid).where(databases.c.server_id == server_id, databases.c.oid == database_oid)):
        key = {"server_id": server_id, "database_oid": database_oid}
        upsert(conn, coarse_tables, [key | {"oid": oid, "analyzed_by": analyzed_by} for oid in oids])


def remove(conn: Connection, server_id: str, database_oid: int, oids: Iterable[int]) -> None:
    for batch in batches(oids):
        conn.execute(delete(coarse_tables).where(_in_database(server_id, database_oid), coarse_tables.c.oid.in_(batch)))


def of_database(conn: Connection, server_id: str, database_oid: int) -> dict[int, datetime]:
    """Returns, by OID, the time by which each table's coarse ANALYZE had ended."""
    query = select(*coarse_tables.c["oid", "analyzed_by"]).where(_in_database(server_id, database_oid))
    return {row.oid: row.analyzed_by for row in conn.execute(query)}


def count_in(conn: Connection, server_id: str, database_oid: int) -> int:
    return count(conn, select(coarse_tables.c.oid).where(_in_database(server_id, database_oid)))


def follow_sweep(
    conn: Connection, server_id: str, database_oid: int, swept: Iterable[Table], dropped_oids: Collection[int] = ()
) -> None:
    """Forgets the tables that have been dropped, or that anyone has analyzed since."""
    if coarse := of_database(conn, server_id, database_oid):
        analyzed_at = {table.key.oid: table.analyzes.last_at for table in swept if table.analyzes}
        analyzed = (oid for oid, at in analyzed_at.items() if at and oid in coarse and at > coarse[oid])
        remove(conn, server_id, database_oid, [*analyzed, *coarse.keys() & dropped_oids])
