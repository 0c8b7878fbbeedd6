"""How is one table's space used? Unlike a sweep, this locks it as a SELECT would, so it runs only on request."""

from dataclasses import dataclass, replace
from datetime import datetime

from psycopg.rows import DictRow

from pgvac.domain.problems import Conflict, NotFound, Reason
from pgvac.domain.quoting import quoted, sql_name
from pgvac.domain.settings.option_text import parse_int
from pgvac.domain.space import space
from pgvac.domain.space.space import Column, Heap, IndexSpace, Space
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.tables.tables import DatabaseReading, Table
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.tables import options_of
from pgvac.monitored.same_server import require_same_database

SCAN_SECONDS = 300
_RELATIONS, _COLUMNS, _EXTENSION = query("space/space"), query("space/columns"), query("space/pgstattuple")
_DATABASE = (
    "SELECT oid, pg_postmaster_start_time() AS server_started_at, current_user::text AS role, now() AS at"
    " FROM pg_database WHERE datname = current_database()"
)
_MOST_SCANNED_BYTES = 10 << 30
_EXACTLY = "Measure it exactly."


def _fillfactor(row: DictRow, default: int) -> int:
    return parse_int(options_of(row["options"]).get("fillfactor", "")) or default


@dataclass(frozen=True)
class _Estimator:
    table: Table
    block_size: int
    columns: dict[int, Column]
    unknown: Reason | None

    def heap(self, row: DictRow) -> Heap:
        if row["relkind"] == "t":
            return Heap(
                True, row["size_bytes"], None, None, False, Reason("ANALYZE keeps no statistics of TOAST.", _EXACTLY)
            )
        if unknown := self.unknown or (row["method"] != "heap" and Reason("It is no heap table.", None)):
            return Heap(False, row["size_bytes"], None, None, False, unknown)
        table, doubt = self.table, None
        live = table.counts.live_rows if table.counts else row["rows"]
        if table.statistics != "counted" or (table.triggers.analyze.value or 0) > 50 + row["rows"] / 5:
            doubt = Reason("Much may have changed since its last ANALYZE.", "Analyze it, or measure it exactly.")
        elif any(column.width is None for column in self.columns.values()):
            doubt = Reason("Dropped columns may still take space in its older rows.", _EXACTLY)
        columns = list(self.columns.values())
        return space.estimate_heap(
            row["size_bytes"], live, table.dead_rows, columns, _fillfactor(row, 100), self.block_size, doubt
        )

    def index(self, row: DictRow, table_rows: float) -> IndexSpace:
        if row["method"] != "btree":
            unknown: Reason | None = Reason(f"pgvac judges B-tree indexes only, and this is {row['method']}.", None)
        else:
            unknown = Reason("It has an expression.", _EXACTLY) if 0 in row["keys"] else self.unknown
        if unknown:
            return IndexSpace(row["name"], row["method"], row["size_bytes"], None, False, unknown)
        live = self.table.counts.live_rows if self.table.counts else table_rows
        rows = live * min(max(row["rows"], 0) / table_rows, 1) if table_rows > 0 else live
        keys = [self.columns[number] for number in row["keys"]]
        if row["partial"]:
            # It is often made to leave the nulls out.
            keys = [replace(key, null_share=0) for key in keys]
        found = space.estimate_btree(
            row["name"], row["size_bytes"], rows, keys, row["unique"], _fillfactor(row, 90), self.block_size
        )
        partial = Reason("It is partial, and the statistics describe all the rows.", _EXACTLY)
        return replace(found, doubt=partial) if row["partial"] else found


async def _estimator(session: Session, table: Table, block_size: int, role: str) -> _Estimator:
    rows = await session.fetch(_COLUMNS, {"oid": table.key.oid})
    kept, unknown = [row for row in rows if not row["dropped"]], None
    if not all(row["readable"] for row in kept):
        grant = f"GRANT SELECT ON {sql_name(table.schema, table.name)} TO {quoted(role)};"
        unknown = Reason("Its column statistics are hidden from this role.", f"{_EXACTLY} Or: {grant}")
    elif any(row["width"] is None for row in kept):
        unknown = Reason("It has no column statistics.", "Analyze it, or measure it exactly.")
    columns = {
        row["attnum"]: Column(
            row["width"],
            1.0 if row["dropped"] else row["null_frac"] or 0,
            row["n_distinct"] or 0,
            row["align"],
            row["variable"],
        )
        for row in rows
    }
    return _Estimator(table, block_size, columns, unknown)


async def _scan(session: Session, schema: str, function: str, row: DictRow) -> DictRow:
    statement = f"SELECT * FROM {schema.replace('%', '%%')}.{function}(%(oid)s::int8::oid::regclass)"
    [found] = await session.fetch(statement, {"oid": row["oid"]}, timeout_s=SCAN_SECONDS + 5)
    return found


async def _scan_heap(session: Session, schema: str, row: DictRow) -> Heap:
    sampled = row["size_bytes"] > _MOST_SCANNED_BYTES
    found = await _scan(session, schema, "pgstattuple_approx" if sampled else "pgstattuple", row)
    free = found["approx_free_space" if sampled else "free_space"]
    toast = row["relkind"] == "t"
    return space.measured_heap(toast, found["table_len"], found["dead_tuple_len"], free, _fillfactor(row, 100), sampled)


async def _scan_btree(session: Session, schema: str, row: DictRow, block_size: int) -> IndexSpace:
    found = await _scan(session, schema, "pgstatindex", row)
    figures = found["index_size"], found["leaf_pages"], found["avg_leaf_density"]
    return space.measured_btree(row["name"], *figures, _fillfactor(row, 90), block_size)


async def read_space(
    session: Session, table: Table, reading: DatabaseReading, server_started_at: datetime, exact: bool
) -> Space:
    [database] = await session.fetch(_DATABASE)
    require_same_database(database, table.key.database_oid, server_started_at)
    rows = [row for row in await session.fetch(_RELATIONS, {"oid": table.key.oid}) if row["size_bytes"] is not None]
    if (own := next((row for row in rows if row["oid"] == table.key.oid), None)) is None:
        raise NotFound("The table no longer exists.", "If it was created again, choose it again from the table list.")
    extension, obstacle = next(iter(await session.fetch(_EXTENSION)), None), None
    if extension is None:
        obstacle = Reason("This database lacks extension pgstattuple.", "CREATE EXTENSION pgstattuple;")
    elif not extension["allowed"]:
        grant = f"GRANT pg_stat_scan_tables TO {quoted(database['role'])};"
        obstacle = Reason("This role may not run pgstattuple, or use its schema.", grant)
    if exact and obstacle:
        raise Conflict(obstacle.detail, obstacle.hint)
    schema = extension["schema"] if extension and exact else None
    estimate = await _estimator(session, table, reading.block_size, database["role"])
    heaps, indexes = [], []
    for row in rows:
        if row["relkind"] == "t" and not row["size_bytes"]:
            continue
        if row["relkind"] != "i":
            heaps.append(await _scan_heap(session, schema, row) if schema else estimate.heap(row))
        elif schema and row["method"] == "btree" and row["valid"]:
            indexes.append(await _scan_btree(session, schema, row, reading.block_size))
        else:
            indexes.append(estimate.index(row, own["rows"]))
    blocking = {row["name"] for row in rows if table.system or row["exclusion"]}
    remedies = space.remedies_for(
        table.schema, table.name, heaps, indexes, blocking, needs_only(table, session.version_num)
    )
    return Space(database["at"], tuple(sorted(heaps, key=lambda h: h.toast)), tuple(indexes), tuple(remedies), obstacle)
