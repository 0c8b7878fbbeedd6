"""Reads the tables that an ANALYZE of the whole database covers, and what the planner knows about each."""

from dataclasses import replace

from psycopg.rows import DictRow

from pgvac.domain.jobs.analyze_stages import AnalyzableTable
from pgvac.domain.tables.affected_tables import has_only_keyword
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.hypertables import hypertable_oids
from pgvac.monitored.probes.tables.sizes import read_sizes

_QUERY = query("jobs/analyzable_tables")
_WITH_STATISTICS = (
    "SELECT textsend(schemaname::text) AS schema, textsend(tablename::text) AS name"
    " FROM (SELECT DISTINCT schemaname, tablename FROM pg_stats) analyzed"
)
_STORED_ENTRIES = (
    "(SELECT max(greatest(0, cardinality(most_common_freqs), array_length(histogram_bounds, 1) - 1))"
    " FROM pg_stats WHERE schemaname = n.nspname AND tablename = c.relname)"
)
_FULL_TARGET = "SELECT current_setting('default_statistics_target')::int AS target"
_TIMEOUT_S = 120.0
# Measuring opens each table, which stays in the backend's cache.
_MAX_MEASURED = 10_000


def _table(session: Session, in_database: TableKey, row: DictRow, has_statistics: bool) -> AnalyzableTable:
    schema, name = (row[part].decode(session.codec, "replace") for part in ("schema", "name"))
    return AnalyzableTable(
        oid=row["oid"],
        ref=TableRef(str(in_database.beside(row["oid"])), schema, name),
        raw_name=(row["schema"], row["name"]),
        system=row["system"],
        partitioned=row["partitioned"],
        parent_oid=row["parent_oid"],
        reaches_children=row["hypertable"] or (row["partitioned"] and not has_only_keyword(session.version_num)),
        # A privilege is null for a table that is being dropped.
        permitted=bool(row["permitted"]),
        statistics_visible=bool(row["statistics_visible"]),
        has_statistics=has_statistics,
        has_extended_statistics=row["has_extended_statistics"],
        size_bytes=row["size_bytes"],
    )


async def read_full_target(session: Session) -> int:
    [row] = await session.fetch(_FULL_TARGET)
    return int(row["target"])


async def read_all_tables(session: Session, in_database: TableKey, timescaledb: bool) -> list[AnalyzableTable]:
    """pg_stats is read in one pass, since after an upgrade the server could pick any plan for a join with it."""
    sql = _QUERY.format(
        hypertables=hypertable_oids(timescaledb), stored_entries="NULL", only_extended="true", only_table="true"
    )
    rows = await session.fetch(sql, timeout_s=_TIMEOUT_S)
    analyzed = {(row["schema"], row["name"]) for row in await session.fetch(_WITH_STATISTICS, timeout_s=_TIMEOUT_S)}
    tables = [_table(session, in_database, row, (row["schema"], row["name"]) in analyzed) for row in rows]
    # Without statistics, relpages says little.
    unmeasured = [table.oid for table in tables if table.permitted and not (table.has_statistics or table.partitioned)]
    sizes = dict.fromkeys(unmeasured) | await read_sizes(session, unmeasured[:_MAX_MEASURED])
    return [replace(table, size_bytes=sizes[table.oid]) if table.oid in sizes else table for table in tables]


async def read_table(session: Session, key: TableKey, timescaledb: bool) -> tuple[AnalyzableTable, int | None] | None:
    """Also returns the most common values or histogram buckets that any column has. None means that it is gone."""
    sql = _QUERY.format(
        hypertables=hypertable_oids(timescaledb),
        stored_entries=_STORED_ENTRIES,
        only_extended="stxrelid = %(oid)s::int8::oid",
        only_table="c.oid = %(oid)s::int8::oid",
    )
    for row in await session.fetch(sql, {"oid": key.oid}):
        return _table(session, key, row, row["stored_entries"] is not None), row["stored_entries"]
    return None
