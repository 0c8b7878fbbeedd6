"""Measures one table's space. Unlike a sweep, this locks the table as a SELECT would, so it runs only on request."""

from dataclasses import dataclass, replace
from datetime import datetime

from psycopg.rows import DictRow

from pgvac.domain.problems import Conflict, NotFound, Reason
from pgvac.domain.quoting import quoted, sql_name
from pgvac.domain.settings.option_text import parse_int
from pgvac.domain.space import space
from pgvac.domain.space.remedies import remedies_for
from pgvac.domain.space.space import MEASURE_EXACTLY, ColumnStatistics, Heap, IndexSpace, Space
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.tables.tables import DatabaseReading, Table
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.tables import options_of
from pgvac.monitored.same_server import require_same_database

SCAN_TIMEOUT_S = 300
_RELATIONS, _COLUMNS, _EXTENSION = query("space/space"), query("space/columns"), query("space/pgstattuple")
_DATABASE = (
    "SELECT oid, pg_postmaster_start_time() AS server_started_at, current_user::varchar AS role, now() AS at"
    " FROM pg_database WHERE datname = current_database()"
)
_MAX_FULL_SCAN_BYTES = 10 << 30
_HEAP_FILLFACTOR, _BTREE_FILLFACTOR = 100, 90
_ANALYZE_OR_MEASURE = "Run ANALYZE, or measure it exactly."


def _fillfactor(relation: DictRow, default: int) -> int:
    return parse_int(options_of(relation["options"]).get("fillfactor", "")) or default


@dataclass(frozen=True)
class _Estimator:
    """Estimates the space of a table and of its indexes from the table's column statistics."""

    table: Table
    block_size: int
    columns: dict[int, ColumnStatistics]
    why_no_statistics: Reason | None

    def _why_no_heap_estimate(self, relation: DictRow) -> Reason | None:
        if relation["relkind"] == "t":
            return Reason("ANALYZE keeps no statistics for TOAST tables.", MEASURE_EXACTLY)
        if not self.why_no_statistics and relation["method"] != "heap":
            return Reason(f"pgvac estimates only heap tables, and this one uses {relation['method']}.", None)
        return self.why_no_statistics

    def _why_no_index_estimate(self, relation: DictRow) -> Reason | None:
        if relation["method"] != "btree":
            return Reason(f"pgvac measures only B-tree indexes, and this one uses {relation['method']}.", None)
        if 0 in relation["keys"]:
            return Reason("pgvac cannot estimate an index on an expression.", MEASURE_EXACTLY)
        return self.why_no_statistics

    def heap(self, relation: DictRow) -> Heap:
        size_bytes = relation["size_bytes"]
        if reason := self._why_no_heap_estimate(relation):
            return Heap(relation["relkind"] == "t", size_bytes, None, None, exact=False, doubt=reason)
        table, columns, doubt = self.table, list(self.columns.values()), None
        live_rows = table.counts.live_rows if table.counts else relation["rows"]
        if table.statistics != "counted" or (table.triggers.analyze.value or 0) > 50 + relation["rows"] / 5:
            doubt = Reason("Many rows may have changed since the last ANALYZE.", _ANALYZE_OR_MEASURE)
        elif any(column.width is None for column in columns):
            doubt = Reason("Dropped columns may still take space in older rows.", MEASURE_EXACTLY)
        fillfactor = _fillfactor(relation, _HEAP_FILLFACTOR)
        return space.estimate_heap(size_bytes, live_rows, table.dead_rows, columns, fillfactor, self.block_size, doubt)

    def index(self, relation: DictRow, table_reltuples: float) -> IndexSpace:
        name, size_bytes = relation["name"], relation["size_bytes"]
        if reason := self._why_no_index_estimate(relation):
            return IndexSpace(name, relation["method"], size_bytes, None, exact=False, doubt=reason)
        live_rows = self.table.counts.live_rows if self.table.counts else table_reltuples
        indexed_fraction = min(max(relation["rows"], 0) / table_reltuples, 1) if table_reltuples > 0 else 1
        keys = [self.columns[attnum] for attnum in relation["keys"]]
        if relation["partial"]:
            # A partial index often exists to leave out the nulls.
            keys = [replace(key, null_fraction=0) for key in keys]
        fillfactor = _fillfactor(relation, _BTREE_FILLFACTOR)
        estimate = space.estimate_btree(
            name, size_bytes, live_rows * indexed_fraction, keys, relation["unique"], fillfactor, self.block_size
        )
        if relation["partial"]:
            doubt = Reason("The index is partial, but the column statistics describe all rows.", MEASURE_EXACTLY)
            return replace(estimate, doubt=doubt)
        return estimate


async def _read_estimator(session: Session, table: Table, block_size: int, role: str) -> _Estimator:
    rows = await session.fetch(_COLUMNS, {"oid": table.key.oid})
    existing, reason = [row for row in rows if not row["dropped"]], None
    if not all(row["readable"] for row in existing):
        grant = f"GRANT SELECT ON {sql_name(table.schema, table.name)} TO {quoted(role)};"
        reason = Reason(f'Role "{role}" may not see the column statistics.', f"Measure it exactly, or run: {grant}")
    elif any(row["width"] is None for row in existing):
        reason = Reason("The table has no column statistics.", _ANALYZE_OR_MEASURE)
    columns = {
        row["attnum"]: ColumnStatistics(
            width=row["width"],
            null_fraction=1.0 if row["dropped"] else row["null_frac"] or 0,
            n_distinct=row["n_distinct"] or 0,
            align=row["align"],
            variable_length=row["variable"],
        )
        for row in rows
    }
    return _Estimator(table, block_size, columns, reason)


async def _call_pgstattuple(session: Session, schema: str, function: str, relation: DictRow) -> DictRow:
    statement = f"SELECT * FROM {schema.replace('%', '%%')}.{function}(%(oid)s::int8::oid::regclass)"
    [result] = await session.fetch(statement, {"oid": relation["oid"]}, timeout_s=SCAN_TIMEOUT_S + 5)
    return result


async def _scan_heap(session: Session, schema: str, relation: DictRow) -> Heap:
    approximate = relation["size_bytes"] > _MAX_FULL_SCAN_BYTES
    result = await _call_pgstattuple(session, schema, "pgstattuple_approx" if approximate else "pgstattuple", relation)
    return space.measured_heap(
        toast=relation["relkind"] == "t",
        size_bytes=result["table_len"],
        dead_bytes=result["dead_tuple_len"],
        free_bytes=result["approx_free_space" if approximate else "free_space"],
        fillfactor=_fillfactor(relation, _HEAP_FILLFACTOR),
        approximate=approximate,
    )


async def _scan_btree(session: Session, schema: str, relation: DictRow, block_size: int) -> IndexSpace:
    result = await _call_pgstattuple(session, schema, "pgstatindex", relation)
    figures = result["index_size"], result["leaf_pages"], result["avg_leaf_density"]
    return space.measured_btree(relation["name"], *figures, _fillfactor(relation, _BTREE_FILLFACTOR), block_size)


def _why_no_pgstattuple(extension: DictRow | None, role: str) -> Reason | None:
    if extension is None:
        return Reason("The pgstattuple extension is not installed in this database.", "CREATE EXTENSION pgstattuple;")
    if not extension["allowed"]:
        grant = f"GRANT pg_stat_scan_tables TO {quoted(role)};"
        return Reason(f'Role "{role}" may not run pgstattuple, or may not use its schema.', grant)
    return None


async def read_space(
    session: Session, table: Table, reading: DatabaseReading, server_started_at: datetime, exact: bool
) -> Space:
    [database] = await session.fetch(_DATABASE)
    require_same_database(database, table.key.database_oid, server_started_at)
    rows = await session.fetch(_RELATIONS, {"oid": table.key.oid})
    relations = {row["oid"]: row for row in rows if row["size_bytes"] is not None}
    if table.key.oid not in relations:
        raise NotFound("The table no longer exists.", "If it was created again, choose it again from the table list.")
    extension = next(iter(await session.fetch(_EXTENSION)), None)
    why_no_exact = _why_no_pgstattuple(extension, database["role"])
    if exact and why_no_exact:
        raise Conflict(why_no_exact.detail, why_no_exact.hint)
    scan_schema = extension["schema"] if extension and exact else None
    estimator = await _read_estimator(session, table, reading.block_size, database["role"])
    heaps, indexes = [], []
    for relation in relations.values():
        if relation["relkind"] == "t" and not relation["size_bytes"]:
            continue
        if relation["relkind"] != "i":
            heaps.append(await _scan_heap(session, scan_schema, relation) if scan_schema else estimator.heap(relation))
        elif scan_schema and relation["method"] == "btree" and relation["valid"]:
            indexes.append(await _scan_btree(session, scan_schema, relation, reading.block_size))
        else:
            indexes.append(estimator.index(relation, relations[table.key.oid]["rows"]))
    heaps.sort(key=lambda heap: heap.toast)
    # REINDEX CONCURRENTLY refuses the indexes of catalogs and of exclusion constraints.
    non_concurrent = {relation["name"] for relation in relations.values() if table.system or relation["exclusion"]}
    only = needs_only(table, session.version_num)
    remedies = remedies_for(table.schema, table.name, heaps, indexes, non_concurrent, only)
    return Space(database["at"], tuple(heaps), tuple(indexes), tuple(remedies), why_no_exact)
