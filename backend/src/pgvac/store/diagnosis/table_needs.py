"""Selects the tables that need something, with their unfinished runs. It loads no table's document."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cache

from sqlalchemy import Connection, Text, func, select, type_coerce

from pgvac.domain.diagnosis.outcomes.evidence import TableInNeed, TablesInNeed
from pgvac.domain.runs.runs import Run
from pgvac.domain.tables.needs import TableNeeds
from pgvac.domain.tables.tables import Database
from pgvac.store.db.schema import runs, tables
from pgvac.store.diagnosis import damaged_tables
from pgvac.store.jobs import jobs
from pgvac.store.runs import runs as run_rows
from pgvac.store.tables import coarse_tables, databases

# Autovacuum tries again every autovacuum_naptime, so a table that keeps failing is among the latest of these.
_UNFINISHED_RUNS_SEARCHED, _TABLES_WITH_RUNS, _RUNS_PER_TABLE = 5000, 100, 3
# The first sweep may come long after a table's vacuums began to fail.
_RUNS_BEFORE_DUE = timedelta(hours=1)


def _with_coarse(
    conn: Connection, server_id: str, rows: list[TableInNeed], swept: Mapping[int, Database]
) -> list[TableInNeed]:
    """Adds the tables that an ANALYZE in stages left coarse, unless such a job is still at work on their database."""
    if not (coarse := coarse_tables.of_server(conn, server_id)):
        return rows
    unattended = swept.keys() - jobs.analyzing_in_stages(conn, server_id).keys()
    by_oids = {(row.database_oid, row.oid): row for row in rows}
    for database_oid, oid in coarse:
        if database_oid in unattended:
            table_id = str(swept[database_oid].key(oid))
            row = by_oids.get((database_oid, oid)) or TableInNeed(table_id, database_oid, oid, TableNeeds(), 0, None)
            by_oids[database_oid, oid] = row._replace(needs=replace(row.needs, statistics="coarse"))
    return list(by_oids.values())


def _tables(conn: Connection, server_id: str) -> TablesInNeed:
    swept = {database.oid: database for database in databases.of_server(conn, server_id) if database.reading}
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
    return TablesInNeed(_with_coarse(conn, server_id, rows, swept), swept, {})


def _unfinished_runs(conn: Connection, server_id: str, in_need: TablesInNeed) -> dict[str, list[Run]]:
    """Returns each due table's latest runs that are not known to have succeeded, and its latest that failed."""
    due_since = {table.id: since for table in in_need.tables if (since := table.needs.due_since)}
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
    in_need = _tables(conn, server_id)
    damaged, rows = damaged_tables.failed_vacuums(conn, server_id), list(in_need.tables)
    for table_id in sorted(damaged.keys() - (row.id for row in rows)) if damaged else ():
        if (key := damaged[table_id].progress.table).database_oid in in_need.databases:
            rows.append(TableInNeed(table_id, key.database_oid, key.oid, TableNeeds(), 0, None))
    return TablesInNeed(rows, in_need.databases, _unfinished_runs(conn, server_id, in_need), damaged)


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
