"""Hands what is stored about a former table to the restored table with the same database, schema and name.

That table is a successor if the former table is gone. It is a copy if the former table still exists, in a database
that has been renamed.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, delete, false, select, update

from pgvac.domain.tables.history import Period
from pgvac.domain.tables.selections import Selection
from pgvac.domain.tables.tables import TABLE_ID_PATTERN, Database, TableKey
from pgvac.store.changes import policies
from pgvac.store.db import schema
from pgvac.store.db.engine import batches, upsert
from pgvac.store.jobs import windows
from pgvac.store.restores import restored_changes
from pgvac.store.runs import merging, runs
from pgvac.store.tables import databases, former_tables, history, tables

_ROWS_PER_BATCH = 2000
_FORMER = schema.former_tables.c
_TABLES = schema.tables.c


def note_dropped(conn: Connection, server_id: str, database: Database, oids: Collection[int]) -> None:
    """Awaits dropped tables if most of the database's tables went at once, as they do in `pg_restore --clean`.

    Any other dropped table is gone for good, and a new table with its name is another table.
    """
    if len(oids) < 2:
        return
    user_tables = _TABLES.server_id == server_id, _TABLES.database_oid == database.oid, ~_TABLES.system
    remaining: dict[int, str] = dict(
        conn.execute(select(_TABLES.oid, _TABLES.search_name).where(*user_tables, _TABLES.kind != "toast")).all()
    )
    dropped = {oid: remaining.pop(oid) for oid in oids if oid in remaining}
    # Earlier batches of this sweep may have stored restored tables already. Those are not survivors.
    survivors = set(remaining.values()) - set(dropped.values())
    if len(dropped) > max(len(survivors), 1):
        stored = conn.scalars(select(_TABLES.document).where(*user_tables))
        former_tables.remember(conn, server_id, database, (table for table in stored if table.key.oid in dropped))
        # The database itself has not gone.
        former_tables.forget(conn, server_id, [str(database.key(0))])


def note_reopened(conn: Connection, server_id: str, database: Database) -> None:
    """Stops awaiting the tables of a database that only refused connections for a while, and so has kept its OIDs."""
    same_oid = _FORMER.server_id == server_id, _FORMER.id.startswith(f"{database.oid}-")
    table_ids = conn.scalars(select(_FORMER.id).where(*same_oid)).all()
    same_cluster = (table_id for table_id in table_ids if TableKey.parse(table_id).cluster == database.cluster)
    former_tables.forget(conn, server_id, same_cluster)


def _arrivals_in(conn: Connection, server_id: str, database: Database) -> Iterator[tuple[Row[Any], str]]:
    """Yields each awaited former table with the id of the table that now has its name in this database."""
    same_database_name = _FORMER.server_id == server_id, _FORMER.database == database.name
    unresolved = _FORMER.successor_id.is_(None), ~(_FORMER.renamed & _FORMER.handed_over)
    awaited = conn.execute(select(schema.former_tables).where(*same_database_name, *unresolved)).all()
    if not awaited:
        return
    awaited_names = {former.search_name for former in awaited}
    in_database = _TABLES.server_id == server_id, _TABLES.database_oid == database.oid
    candidates = [
        database.key(oid)
        for oid, name in conn.execute(select(_TABLES.oid, _TABLES.search_name).where(*in_database))
        if name in awaited_names
    ]
    # Search names ignore case, so the match is made on the exact schema and name, and on whether it is the TOAST table.
    whole_database = former_tables.WHOLE_DATABASE, former_tables.WHOLE_DATABASE, False
    oids: dict[tuple[str, str, bool], int | None] = {whole_database: 0}
    for table in tables.by_key(conn, server_id, candidates).values():
        oids |= {(table.schema, table.name, False): table.key.oid, (table.schema, table.name, True): table.toast_oid}
    for former in awaited:
        oid = oids.get((former.schema, former.name, former.toast))
        if oid is not None and former.id != str(database.key(oid)):
            yield former, str(database.key(oid))


def find_successors_and_copies(conn: Connection, server_id: str) -> tuple[dict[str, str], dict[str, str]]:
    """Both mappings lead from a former table's id to the new table's id."""
    swept = (database for database in databases.of_server(conn, server_id) if database.reading)
    arrivals = [arrival for database in swept for arrival in _arrivals_in(conn, server_id, database)]
    successors = {former.id: new_id for former, new_id in arrivals if not former.renamed}
    copies = {former.id: new_id for former, new_id in arrivals if former.renamed}
    return successors, copies


def _with_new_ids(selection: Selection, new_ids: Mapping[str, str]) -> Selection:
    return replace(selection, tables=tuple(new_ids.get(table_id, table_id) for table_id in selection.tables))


def _move_policies_windows_and_snoozes(conn: Connection, server_id: str, new_ids: Mapping[str, str]) -> None:
    for policy in policies.of_server(conn, server_id):
        if (selection := _with_new_ids(policy.selection, new_ids)) != policy.selection:
            policies.save(conn, replace(policy, selection=selection))
    for window in windows.of_server(conn, server_id):
        if (selection := _with_new_ids(window.selection, new_ids)) != window.selection:
            windows.save(conn, replace(window, selection=selection))
    snoozes = schema.snoozes
    for row in conn.execute(select(snoozes).where(snoozes.c.server_id == server_id)).mappings().all():
        # The id of a finding about a table contains the table's id.
        finding_id = re.sub(TABLE_ID_PATTERN, lambda match: new_ids.get(match[0], match[0]), row["finding_id"], count=1)
        if finding_id != row["finding_id"]:
            conn.execute(delete(snoozes).filter_by(server_id=server_id, finding_id=row["finding_id"]))
            upsert(conn, snoozes, [{**row, "finding_id": finding_id}])


def hand_to_successors(conn: Connection, server_id: str, successors: Mapping[str, str]) -> None:
    """Moves changes, policies, windows and snoozes at once. The history is large, so `move_history_batch` moves it."""
    update_former = update(schema.former_tables).where(_FORMER.server_id == server_id)
    pairs = [{"old": old, "new": new} for old, new in successors.items()]
    conn.execute(update_former.where(_FORMER.id == bindparam("old")).values(successor_id=bindparam("new")), pairs)
    # An id from an earlier restore skips its former successor, and leads straight to the newest table.
    later = schema.former_tables.alias()
    newest_id = select(later.c.successor_id).where(later.c.server_id == server_id, later.c.id == _FORMER.successor_id)
    conn.execute(
        update_former.where(_FORMER.successor_id.in_(successors)).values(successor_id=newest_id.scalar_subquery())
    )
    changes = schema.changes
    handed_to_copy = select(_FORMER.id).where(_FORMER.server_id == server_id, _FORMER.handed_over)
    new_id = former_tables.successor_id_of(changes.c.server_id, changes.c.table_id)
    conn.execute(
        update(changes)
        .where(changes.c.server_id == server_id, changes.c.table_id.in_(successors), new_id.is_not(None))
        # A successor that began as a copy has its own row for each temporary change, which someone may have kept.
        .where(changes.c.expires_at.is_(None) | changes.c.table_id.not_in(handed_to_copy))
        .values(table_id=new_id)
    )
    _move_policies_windows_and_snoozes(conn, server_id, successors)


def hand_to_copies(
    conn: Connection, server_id: str, copies: Mapping[str, str], new_row: restored_changes.NewAuditRow
) -> None:
    """Moves policies, windows and snoozes, and repeats temporary changes. History moves once the original is gone."""
    for batch in batches(copies):
        originals = _FORMER.server_id == server_id, _FORMER.id.in_(batch)
        conn.execute(update(schema.former_tables).where(*originals).values(handed_over=True))
    restored_changes.copy_pending(conn, server_id, copies, new_row)
    _move_policies_windows_and_snoozes(conn, server_id, copies)


def _with_unmoved_history(server_id: str) -> Select[str, str, datetime]:
    unmoved = _FORMER.history_moved == false(), _FORMER.successor_id.is_not(None)
    return select(*_FORMER["id", "successor_id", "seen_at"]).where(_FORMER.server_id == server_id, *unmoved)


def has_history_to_move(conn: Connection, server_id: str) -> bool:
    return conn.execute(_with_unmoved_history(server_id).limit(1)).first() is not None


def move_history_batch(conn: Connection, server_id: str) -> None:
    """Moves a limited number of runs and history points to successors, so that SQLite's only writer is soon free."""
    merging.lock_run_history(conn, server_id)
    # The latest former table goes first, because a successor takes only the points from before its own first one.
    latest_first = _with_unmoved_history(server_id).order_by(_FORMER.seen_at.desc())
    rows_left, finished_ids = _ROWS_PER_BATCH, []
    for former in conn.execute(latest_first.limit(_ROWS_PER_BATCH // 10)).all():
        old, new = TableKey.parse(former.id), TableKey.parse(former.successor_id)
        # OID 0 stands for the database, which pgvac could not read during the restore.
        if old.oid == 0 and (first_at := history.first_at(conn, server_id, new)) and former.seen_at < first_at:
            history.add_blackout(conn, server_id, new, Period(former.seen_at, first_at))
        rows_left -= runs.move(conn, server_id, old, new, rows_left)
        if rows_left <= 0:
            break
        finished_ids.append(former.id)
        rows_left -= history.move_to_successor(conn, server_id, old, new)
        if rows_left <= 0:
            break
    finished = _FORMER.server_id == server_id, _FORMER.id.in_(finished_ids)
    conn.execute(update(schema.former_tables).where(*finished).values(history_moved=True))
