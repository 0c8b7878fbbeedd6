"""Selects the tables that need something, with their unfinished runs. It loads no table's document."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cache

from sqlalchemy import Connection, Text, func, select, type_coerce

from pgvac.domain.diagnosis.outcomes.evidence import TableInNeed, TablesInNeed
from pgvac.domain.runs.runs import Run
from pgvac.domain.tables.needs import TableNeeds
from pgvac.domain.tables.tables import Database, TableKey
from pgvac.store.db.schema import runs, tables
from pgvac.store.diagnosis import damaged_tables
from pgvac.store.jobs import jobs
from pgvac.store.runs import runs as run_rows
from pgvac.store.tables import coarse_tables, databases

# Autovacuum tries again every autovacuum_naptime, so a table that keeps failing is among the latest of these.
_UNFINISHED_RUNS_SEARCHED, _TABLES_WITH_RUNS, _RUNS_PER_TABLE = 5000, 100, 3
# The first sweep may come long after a table's vacuums began to fail.
_RUNS_BEFORE_DUE = timedelta(hours=1)


def _coarse_keys(conn: Connection, server_id: str, swept: Mapping[int, Database]) -> list[TableKey]:
    """Returns the tables that an ANALYZE in stages left coarse, unless one is still at work on their database."""
    if not (coarse := coarse_tables.of_server(conn, server_id)):
        return []
    unattended = swept.keys() - jobs.analyzing_in_stages(conn, server_id).keys()
    return [swept[database_oid].key(oid) for database_oid, oid in coarse if database_oid in unattended]


def _including(rows: list[TableInNeed], keys: Collection[TableKey]) -> list[TableInNeed]:
    """Adds the tables whose need a sweep cannot see."""
    listed_ids = {row.id for row in rows} if keys else set()
    added = (TableInNeed(str(key), key.database_oid, key.oid, TableNeeds(), 0, None) for key in keys)
    return [*rows, *(row for row in added if row.id not in listed_ids)]


def _tables(conn: Connection, server_id: str, swept: Mapping[int, Database]) -> list[TableInNeed]:
    columns = *tables.c["database_oid", "oid", "dead_rows", "last_vacuum_at"], type_coerce(tables.c.needs, Text)
    worst_first = tables.c.forced.desc(), tables.c.dead_rows.desc().nulls_last(), tables.c.row_count.desc().nulls_last()
    query = select(*columns).where(tables.c.server_id == server_id, tables.c.neglected, tables.c.needs.is_not(None))

    # Tables that became due in the same sweep mostly have the same needs, and then share one object.
    parse = cache(lambda text: tables.c.needs.type.process_result_value(text, conn.dialect))  # type: ignore[attr-defined]
    rows = [
        TableInNeed(str(swept[database_oid].key(oid)), database_oid, oid, parse(text), dead_rows or 0, vacuumed_at)
        for database_oid, oid, dead_rows, vacuumed_at, text in conn.execute(query.order_by(*worst_first, tables.c.oid))
        if database_oid in swept
    ]
    coarse = _coarse_keys(conn, server_id, swept)
    coarse_ids = set(map(str, coarse))
    return [
        row._replace(needs=replace(row.needs, statistics="coarse")) if row.id in coarse_ids else row
        for row in _including(rows, coarse)
    ]


def _unfinished_runs(conn: Connection, server_id: str, rows: list[TableInNeed]) -> dict[str, list[Run]]:
    """Returns each due table's latest runs that are not known to have succeeded, and its latest that failed."""
    due_since = {table.id: since for table in rows if (since := table.needs.due_since)}
    if not due_since:
        return {}
    recent = run_rows.RunCriteria(["vacuum", "analyze"], since=min(due_since.values()) - _RUNS_BEFORE_DUE)
    query = select(*runs.c["id", "table_id", "kind", "outcome"]).where(
        *recent.conditions(server_id), runs.c.outcome.is_distinct_from("succeeded")
    )
    run_ids: dict[str, dict[tuple[str, str | None], list[str]]] = {}
    for run in conn.execute(query.order_by(runs.c.ended_at.desc()).limit(_UNFINISHED_RUNS_SEARCHED)):
        if run.table_id in run_ids or (run.table_id in due_since and len(run_ids) < _TABLES_WITH_RUNS):
            alike = run_ids.setdefault(run.table_id, defaultdict(list))[run.kind, run.outcome]
            if len(alike) < _RUNS_PER_TABLE:
                alike.append(run.id)
    chosen = [run_id for of_table in run_ids.values() for alike in of_table.values() for run_id in alike]
    by_table = defaultdict(list)
    for loaded in sorted(run_rows.by_id(conn, chosen).values(), key=lambda run: run.observed_at, reverse=True):
        by_table[str(loaded.progress.table)].append(loaded)
    return by_table


def load(conn: Connection, server_id: str) -> TablesInNeed:
    swept = {database.oid: database for database in databases.of_server(conn, server_id) if database.reading}
    damaged = damaged_tables.failed_vacuums(conn, server_id)
    damaged_keys = [key for key in map(TableKey.parse, sorted(damaged)) if key.database_oid in swept]
    rows = _including(_tables(conn, server_id, swept), damaged_keys)
    return TablesInNeed(rows, swept, _unfinished_runs(conn, server_id, rows), damaged)


def any_due_for(conn: Connection, server_id: str, seconds: float) -> bool:
    """Tells whether a table had been due for that long at the last sweep of its database."""
    query = select(tables.c.database_oid, func.min(tables.c.due_since))
    query = query.where(tables.c.server_id == server_id, tables.c.due_since.is_not(None))
    if not (due_since := dict(conn.execute(query.group_by(tables.c.database_oid)).all())):
        return False
    return any(
        (database.reading.at - due_since[database.oid]).total_seconds() >= seconds
        for database in databases.of_server(conn, server_id)
        if database.reading and database.oid in due_since
    )
