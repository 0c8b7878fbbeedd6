"""Hands what is stored about a former table to the restored table of the same database, schema and name."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, delete, false, select, update

from pgvac.domain.tables.history import Period
from pgvac.domain.tables.selections import Selection
from pgvac.domain.tables.tables import TABLE_ID, Database, TableKey
from pgvac.store.changes import policies
from pgvac.store.db.engine import batches, upsert
from pgvac.store.db.schema import changes, former_tables, snoozes, tables
from pgvac.store.jobs import windows
from pgvac.store.restores import restored_changes
from pgvac.store.runs import merging, runs
from pgvac.store.tables import databases, history
from pgvac.store.tables import former_tables as former
from pgvac.store.tables import tables as table_rows

_ROWS_A_BATCH = 2000


def note_dropped(conn: Connection, server_id: str, database: Database, oids: Collection[int]) -> None:
    """`pg_restore --clean` keeps the database, and drops all but its newest tables. Other dropped tables stay gone."""
    if len(oids) < 2:
        return
    own = tables.c.server_id == server_id, tables.c.database_oid == database.oid, ~tables.c.system
    names: dict[int, str] = dict(
        conn.execute(select(*tables.c["oid", "search_name"]).where(*own, tables.c.kind != "toast")).all()
    )
    dropped = {oid: names.pop(oid) for oid in oids if oid in names}
    # The sweep may have stored some of the restored tables already.
    if len(dropped) > max(len(set(names.values()) - set(dropped.values())), 1):
        documents = conn.scalars(select(tables.c.document).where(*own))
        former.remember(conn, server_id, database, (table for table in documents if table.key.oid in dropped))
        former.forget(conn, server_id, [str(database.key(0))])


def note_reopened(conn: Connection, server_id: str, database: Database) -> None:
    """A database that only refused connections for a while has kept its OIDs."""
    alike = former_tables.c.server_id == server_id, former_tables.c.id.startswith(f"{database.oid}-")
    table_ids = conn.scalars(select(former_tables.c.id).where(*alike)).all()
    former.forget(conn, server_id, (i for i in table_ids if TableKey.parse(i).cluster == database.cluster))


def _successors_in(conn: Connection, server_id: str, database: Database) -> Iterator[tuple[Row[Any], str]]:
    here = former_tables.c.server_id == server_id, former_tables.c.database == database.name
    open_ = former_tables.c.successor_id.is_(None), ~(former_tables.c.renamed & former_tables.c.handed_over)
    awaited = conn.execute(select(former_tables).where(*here, *open_)).all()
    if not awaited:
        return
    names = {row.search_name for row in awaited}
    own = tables.c.server_id == server_id, tables.c.database_oid == database.oid
    alike = [
        database.key(oid)
        for oid, name in conn.execute(select(*tables.c["oid", "search_name"]).where(*own))
        if name in names
    ]
    oids: dict[tuple[str, str, bool], int | None] = {(former.WHOLE_DATABASE, former.WHOLE_DATABASE, False): 0}
    for table in table_rows.by_key(conn, server_id, alike).values():
        oids |= {(table.schema, table.name, False): table.key.oid, (table.schema, table.name, True): table.toast_oid}
    for row in awaited:
        if (oid := oids.get((row.schema, row.name, row.toast))) is not None and row.id != str(database.key(oid)):
            yield row, str(database.key(oid))


def successors(conn: Connection, server_id: str) -> tuple[dict[str, str], dict[str, str]]:
    """By former id: the tables that have arrived for those that are gone, and the copies of those that are not."""
    read = (database for database in databases.of_server(conn, server_id) if database.reading)
    pairs = [pair for database in read for pair in _successors_in(conn, server_id, database)]
    return {row.id: new for row, new in pairs if not row.renamed}, {row.id: new for row, new in pairs if row.renamed}


def _followed(selection: Selection, successors: Mapping[str, str]) -> Selection:
    return replace(selection, tables=tuple(successors.get(table_id, table_id) for table_id in selection.tables))


def _follow_snoozes(conn: Connection, server_id: str, successors: Mapping[str, str]) -> None:
    for row in conn.execute(select(snoozes).where(snoozes.c.server_id == server_id)).mappings().all():
        finding_id = re.sub(TABLE_ID, lambda match: successors.get(match[0], match[0]), row["finding_id"], count=1)
        if finding_id != row["finding_id"]:
            conn.execute(delete(snoozes).filter_by(server_id=server_id, finding_id=row["finding_id"]))
            upsert(conn, snoozes, [{**row, "finding_id": finding_id}])


def follow(conn: Connection, server_id: str, successors: Mapping[str, str]) -> None:
    """Changes, policies, windows and snoozes follow at once. The history is large, and is left to `move_history`."""
    own = update(former_tables).where(former_tables.c.server_id == server_id)
    pairs = [{"old": old, "new": new} for old, new in successors.items()]
    conn.execute(own.where(former_tables.c.id == bindparam("old")).values(successor_id=bindparam("new")), pairs)
    later = former_tables.alias()
    latest = select(later.c.successor_id).where(
        later.c.server_id == server_id, later.c.id == former_tables.c.successor_id
    )
    conn.execute(own.where(former_tables.c.successor_id.in_(successors)).values(successor_id=latest.scalar_subquery()))
    handed_over = select(former_tables.c.id).where(former_tables.c.server_id == server_id, former_tables.c.handed_over)
    new_id = former.successor(changes.c.server_id, changes.c.table_id)
    conn.execute(
        update(changes)
        .where(changes.c.server_id == server_id, changes.c.table_id.in_(successors), new_id.is_not(None))
        # The successor has its own copy of such a change, which someone may have kept.
        .where(changes.c.expires_at.is_(None) | changes.c.table_id.not_in(handed_over))
        .values(table_id=new_id)
    )
    _follow_choices(conn, server_id, successors)


def hand_over(conn: Connection, server_id: str, copies: Mapping[str, str], entry: restored_changes.Entry) -> None:
    """A database has taken the name of one that still exists. The history follows only if that one is dropped."""
    for batch in batches(copies):
        these = former_tables.c.server_id == server_id, former_tables.c.id.in_(batch)
        conn.execute(update(former_tables).where(*these).values(handed_over=True))
    restored_changes.copy_pending(conn, server_id, copies, entry)
    _follow_choices(conn, server_id, copies)


def _follow_choices(conn: Connection, server_id: str, successors: Mapping[str, str]) -> None:
    for policy in policies.of_server(conn, server_id):
        if (selection := _followed(policy.selection, successors)) != policy.selection:
            policies.save(conn, replace(policy, selection=selection))
    for window in windows.of_server(conn, server_id):
        if (selection := _followed(window.selection, successors)) != window.selection:
            windows.save(conn, replace(window, selection=selection))
    _follow_snoozes(conn, server_id, successors)


def _unmoved(server_id: str) -> Select[str, str, datetime]:
    followed = former_tables.c.history_moved == false(), former_tables.c.successor_id.is_not(None)
    return select(*former_tables.c["id", "successor_id", "seen_at"]).where(
        former_tables.c.server_id == server_id, *followed
    )


def history_to_move(conn: Connection, server_id: str) -> bool:
    return conn.execute(_unmoved(server_id).limit(1)).first() is not None


def move_history(conn: Connection, server_id: str) -> None:
    """Moves a batch of runs and figures, so that SQLite's one writer is soon free."""
    merging.take_turns(conn, server_id)
    # Latest first, since a table takes only the figures from before its own.
    rows = conn.execute(_unmoved(server_id).order_by(former_tables.c.seen_at.desc()).limit(_ROWS_A_BATCH // 10)).all()
    room, moved = _ROWS_A_BATCH, []
    for row in rows:
        old, new = TableKey.parse(row.id), TableKey.parse(row.successor_id)
        if old.oid == 0 and (first_at := history.first_at(conn, server_id, new)) and row.seen_at < first_at:
            history.add_blackout(conn, server_id, new, Period(row.seen_at, first_at))
        room -= runs.move(conn, server_id, old, new, room)
        if room <= 0:
            break
        moved.append(row.id)
        if (room := room - history.move(conn, server_id, old, new)) <= 0:
            break
    these = former_tables.c.server_id == server_id, former_tables.c.id.in_(moved)
    conn.execute(update(former_tables).where(*these).values(history_moved=True))
