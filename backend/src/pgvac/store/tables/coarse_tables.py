"""The tables that an ANALYZE in stages has given coarse statistics, until they are analyzed again."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, select

from pgvac.domain.tables.tables import Table, TableKey
from pgvac.store.db import schema
from pgvac.store.db.engine import batches, count, upsert
from pgvac.store.db.schema import coarse_tables, databases
from pgvac.store.tables import tables


def _in_database(server_id: str, database_oid: int) -> ColumnElement[bool]:
    return (coarse_tables.c.server_id == server_id) & (coarse_tables.c.database_oid == database_oid)


def among(conn: Connection, server_id: str, database_oid: int, oids: Iterable[int]) -> dict[int, datetime]:
    """Returns, by OID, the time by which each of these tables' coarse ANALYZE had ended."""
    query = select(*coarse_tables.c["oid", "analyzed_by"]).where(_in_database(server_id, database_oid))
    queries = (query.where(coarse_tables.c.oid.in_(batch)) for batch in batches(oids))
    return {row.oid: row.analyzed_by for query in queries for row in conn.execute(query)}


def oids_in(conn: Connection, server_id: str, database_oid: int) -> set[int]:
    return set(conn.scalars(select(coarse_tables.c.oid).where(_in_database(server_id, database_oid))))


def replace(
    conn: Connection, server_id: str, database_oid: int, oids: Iterable[int], coarse: Mapping[int, datetime]
) -> None:
    """Of the tables in `oids`, only those in `coarse` are coarse from now on."""
    for batch in batches(oids):
        conn.execute(delete(coarse_tables).where(_in_database(server_id, database_oid), coarse_tables.c.oid.in_(batch)))
    same_database = databases.c.server_id == server_id, databases.c.oid == database_oid
    if coarse and conn.scalar(select(databases.c.oid).where(*same_database)):
        key = {"server_id": server_id, "database_oid": database_oid}
        upsert(conn, coarse_tables, [key | {"oid": oid, "analyzed_by": at} for oid, at in coarse.items()])


def settle(
    conn: Connection, server_id: str, in_database: TableKey, oids: Iterable[int], coarse: Mapping[int, datetime]
) -> None:
    """Like `replace`, at the end of a step. A sweep may meanwhile have seen someone else analyze one of its tables."""
    replace(conn, server_id, in_database.database_oid, oids, coarse)
    swept = tables.by_key(conn, server_id, [in_database.beside(oid) for oid in coarse])
    follow_sweep(conn, server_id, in_database.database_oid, swept.values())


def of_server(conn: Connection, server_id: str) -> list[tuple[int, int]]:
    """Returns the database's OID and the OID of each that a sweep has read, with the largest first."""
    columns = schema.tables.c
    same_table = (columns[name] == coarse_tables.c[name] for name in ("server_id", "database_oid", "oid"))
    query = select(*coarse_tables.c["database_oid", "oid"]).where(coarse_tables.c.server_id == server_id, *same_table)
    return list(conn.execute(query.order_by(columns.row_count.desc().nulls_last(), columns.oid)))


def count_in(conn: Connection, server_id: str, database_oid: int) -> int:
    return count(conn, select(coarse_tables.c.oid).where(_in_database(server_id, database_oid)))


def follow_sweep(
    conn: Connection, server_id: str, database_oid: int, swept: Iterable[Table], dropped_oids: Collection[int] = ()
) -> None:
    """Forgets the tables that have been dropped, or that anyone has analyzed since."""
    if conn.scalar(select(coarse_tables.c.oid).where(_in_database(server_id, database_oid)).limit(1)):
        analyzed_at = {table.key.oid: at for table in swept if table.analyzes and (at := table.analyzes.last_at)}
        coarse = among(conn, server_id, database_oid, analyzed_at)
        analyzed_since = (oid for oid, coarse_by in coarse.items() if analyzed_at[oid] > coarse_by)
        replace(conn, server_id, database_oid, [*analyzed_since, *dropped_oids], {})
