"""Picks the tables that a diagnosis looks at, so that its cost does not grow with their number."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, or_, select

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.wraparound import CalendarDay, Unlisted
from pgvac.domain.tables.tables import TableKey
from pgvac.store.db.engine import batches
from pgvac.store.db.schema import runs, tables
from pgvac.store.runs import runs as run_rows
from pgvac.store.tables import databases
from pgvac.store.tables import tables as table_rows

_OF_EACH_KIND = 100
_WITH_RUNS = 40
_RUNS_OF_EACH = 4
_TELLING_RUNS = 500
_RECENT = timedelta(days=7)
_CALENDAR_DAYS = 28
_DAY_S = 86_400


def _keys(conn: Connection, server_id: str, order: ColumnElement[Any], *where: ColumnElement[bool]) -> list[TableKey]:
    query = select(*table_rows.KEY).where(tables.c.server_id == server_id, *where)
    return [TableKey(*row) for row in conn.execute(query.order_by(order).limit(_OF_EACH_KIND))]


def _with_telling_runs(conn: Connection, server_id: str, at: datetime) -> list[TableKey]:
    """Those whose recent autovacuums took a second, or did not finish."""
    recent = run_rows.Filter(["vacuum"], automatic=True, since=at - _RECENT).conditions(server_id)
    telling = or_(runs.c.seconds >= 1, runs.c.outcome.is_distinct_from("succeeded"))
    query = select(runs.c.table_id).where(*recent, telling).order_by(runs.c.ended_at.desc()).limit(_TELLING_RUNS)
    return [TableKey.parse(table_id) for table_id in dict.fromkeys(conn.scalars(query))][:_WITH_RUNS]


def _last_runs(server_id: str, key: TableKey) -> Select[Any]:
    query = select(runs.c.document).where(*run_rows.Filter(["vacuum"], str(key)).conditions(server_id))
    return query.order_by(runs.c.ended_at.desc()).limit(_RUNS_OF_EACH)


def load(
    conn: Connection, server_id: str, keys: Collection[TableKey], with_runs: Collection[TableKey]
) -> list[TableFacts]:
    found = {database.oid: database for database in databases.of_server(conn, server_id)}
    by_database = defaultdict(list)
    for key in dict.fromkeys(keys):
        by_database[key.database_oid].append(key.oid)
    rows = [
        row
        for database_oid, oids in by_database.items()
        for batch in batches(oids)
        for row in conn.execute(
            select(*tables.c["document", "due_since"]).where(
                tables.c.server_id == server_id, tables.c.database_oid == database_oid, tables.c.oid.in_(batch)
            )
        )
    ]
    owners = {t.key: TableKey.parse(t.parent.id) for t, _ in rows if t.kind == "toast" and t.parent}
    main_tables = table_rows.by_key(conn, server_id, set(owners.values()))
    subjects = []
    for table, due_since in rows:
        database, main = found[table.key.database_oid], main_tables.get(owners.get(table.key, TableKey(0, 0)))
        if not database.reading:
            continue
        last = tuple(conn.scalars(_last_runs(server_id, table.key))) if table.key in with_runs else ()
        subjects.append(
            TableFacts(table, database.name, database.reading, due_since, main.reloptions if main else None, last)
        )
    return subjects


def get(conn: Connection, server_id: str, table_id: str) -> TableFacts:
    key = table_rows.get(conn, server_id, table_id)[0].key
    return load(conn, server_id, [key], [key])[0]


def shortlist(conn: Connection, server_id: str, at: datetime, next_multixact: int) -> list[TableFacts]:
    users = tables.c.system.is_(False)
    # Multixact IDs have no epoch. One may be a little ahead of the figure given, so that much is allowed for.
    multixact_age = (next_multixact + 2**32 + 2**24 - tables.c.min_multixact) % 2**32
    largest = _keys(conn, server_id, tables.c.size_bytes.desc(), users, tables.c.size_bytes > 0)
    with_runs = {*_with_telling_runs(conn, server_id, at), *largest[: _WITH_RUNS // 4]}
    keys = [
        *largest,
        *with_runs,
        *_keys(conn, server_id, tables.c.dead_rows.desc(), tables.c.dead_rows > 0),
        *_keys(conn, server_id, tables.c.trigger_share.desc().nulls_last(), tables.c.needs_vacuum),
        *_keys(conn, server_id, tables.c.row_count.desc().nulls_last(), users, tables.c.neglected),
        *_keys(conn, server_id, tables.c.frozen_xid, tables.c.frozen_xid.is_not(None)),
        *_keys(conn, server_id, tables.c.frozen_xid, users, tables.c.frozen_xid.is_not(None)),
        *_keys(conn, server_id, tables.c.size_bytes.desc().nulls_last(), tables.c.forced),
        *_keys(conn, server_id, multixact_age.desc(), tables.c.min_multixact != next_multixact),
    ]
    return load(conn, server_id, keys, with_runs)


def needing_vacuum(conn: Connection, server_id: str) -> int:
    return conn.execute(select(func.count()).where(tables.c.server_id == server_id, tables.c.needs_vacuum)).scalar_one()


def unlisted(conn: Connection, server_id: str, listed: Collection[TableFacts]) -> Unlisted:
    query = select(func.count(), func.sum(tables.c.size_bytes)).where(tables.c.server_id == server_id, tables.c.forced)
    relations, size_bytes = conn.execute(query).one()
    sizes = [subject.table.size_bytes or 0 for subject in listed if subject.table.forced]
    return Unlisted(relations - len(sizes), int(size_bytes or 0) - sum(sizes))


def calendar(conn: Connection, server_id: str, at: datetime, next_xid: int, per_second: float) -> list[CalendarDay]:
    """In days of 24 hours from `at`. The first has those that are due already."""
    a_day = max(round(per_second * _DAY_S), 1)
    day = ((tables.c.forced_xid - next_xid) // a_day).label("day")
    query = select(day, func.count(), func.sum(tables.c.size_bytes)).where(
        tables.c.server_id == server_id, tables.c.forced_xid < next_xid + a_day * _CALENDAR_DAYS
    )
    sums = [[0, 0] for _ in range(_CALENDAR_DAYS)]
    for number, relations, size_bytes in conn.execute(query.group_by("day")):
        sums[max(number, 0)][0] += relations
        sums[max(number, 0)][1] += int(size_bytes or 0)
    return [CalendarDay(at + timedelta(days=number), *figures) for number, figures in enumerate(sums)]
