"""The history of each table's figures: changes only, rolled up as they age."""

from dataclasses import fields
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, literal, select

from pgvac.domain.history import Figures, Period, figures_of
from pgvac.domain.tables import Difference, TableKey
from pgvac.store.engine import upsert
from pgvac.store.schema import blackouts, points, tables

# From which step, to which, at what age.
TIERS = ((0, 60, timedelta(hours=1)), (60, 3600, timedelta(days=1)), (3600, 86_400, timedelta(days=7)))
_LEAST_BATCH_S = 600
_DATABASE = 0
_FIGURES = [points.c[field.name] for field in fields(Figures)]
_KEY = points.c.server_id, points.c.database_oid, points.c.oid
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _ms(at: datetime) -> int:
    return (at - _EPOCH) // timedelta(milliseconds=1)


def _time(at_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=at_ms)


def as_stored(at: datetime) -> datetime:
    return _time(_ms(at))


def add(conn: Connection, server_id: str, difference: Difference, watched_since: datetime | None) -> None:
    database, reading = difference.database, difference.reading
    changed = {
        table.key.oid: figures
        for before, table in difference.changed
        if (figures := figures_of(table)) != (before and figures_of(before))
    }
    if not database.reading or database.reading.next_xid != reading.next_xid:
        changed[_DATABASE] = Figures(xid=reading.next_xid)
    where = {"server_id": server_id, "database_oid": database.oid}
    when = {"at_ms": _ms(reading.at), "step_s": 0}
    upsert(conn, points, [where | when | {"oid": oid} | vars(figures) for oid, figures in changed.items()])
    if database.reading and (database.error or not watched_since or database.reading.at < watched_since):
        period = Period(as_stored(database.reading.at), as_stored(reading.at))
        upsert(conn, blackouts, [where | vars(period)])


def _of(server_id: str, key: TableKey) -> tuple[ColumnElement[bool], ...]:
    return points.c.server_id == server_id, points.c.database_oid == key.database_oid, points.c.oid == key.oid


def _changes(conn: Connection, server_id: str, key: TableKey, shown: Period) -> list[tuple[datetime, Figures]]:
    own = _of(server_id, key)
    first = conn.scalar(select(func.max(points.c.at_ms)).where(*own, points.c.at_ms <= _ms(shown.started_at)))
    query = select(points.c.at_ms, *_FIGURES).where(*own, points.c.at_ms.between(first or 0, _ms(shown.ended_at)))
    rows = conn.execute(query.order_by(points.c.at_ms))
    return [(_time(at_ms), Figures(*figures)) for at_ms, *figures in rows]


def of_table(
    conn: Connection, server_id: str, key: TableKey, shown: Period
) -> tuple[list[tuple[datetime, Figures]], list[tuple[datetime, Figures]]]:
    """Its changes and its database's, from the last before the period."""
    return _changes(conn, server_id, key, shown), _changes(
        conn, server_id, TableKey(key.database_oid, _DATABASE), shown
    )


def first_at(conn: Connection, server_id: str, key: TableKey) -> datetime | None:
    at_ms = conn.scalar(select(func.min(points.c.at_ms)).where(*_of(server_id, key)))
    return None if at_ms is None else _time(at_ms)


def blackouts_in(conn: Connection, server_id: str, database_oid: int, shown: Period) -> list[Period]:
    own = blackouts.c.server_id == server_id, blackouts.c.database_oid == database_oid
    query = select(*blackouts.c["started_at", "ended_at"]).order_by(blackouts.c.started_at)
    query = query.where(*own, blackouts.c.ended_at > shown.started_at, blackouts.c.started_at < shown.ended_at)
    return [Period(*row) for row in conn.execute(query)]


def roll_up(conn: Connection, now: datetime) -> bool:
    """Makes one database's oldest stretch of fine points into coarser ones. True if there may be more."""
    for fine_s, coarse_s, age in TIERS:
        batch_ms = max(coarse_s, _LEAST_BATCH_S) * 1000
        ripe = points.c.step_s == fine_s, points.c.at_ms < _ms(now - age) // batch_ms * batch_ms
        oldest = conn.execute(select(*_KEY, points.c.at_ms).where(*ripe).order_by(points.c.at_ms).limit(1)).first()
        if oldest is None:
            continue
        start_ms = oldest.at_ms // batch_ms * batch_ms
        # The sums keep SQLite on the index by time: it would take the key's, and read the database's whole history.
        batch = (
            points.c.step_s == fine_s,
            points.c.at_ms.between(start_ms, start_ms + batch_ms - 1),
            points.c.server_id + "" == oldest.server_id,
            points.c.database_oid + 0 == oldest.database_oid,
        )
        step = points.c.oid, points.c.at_ms // (coarse_s * 1000)
        values = [
            func.max(c).over(partition_by=step).label(c.name) if c.name.startswith("most_") else c for c in _FIGURES
        ]
        place = func.row_number().over(partition_by=step, order_by=points.c.at_ms.desc()).label("place")
        ranked = select(*_KEY, points.c.at_ms, *values, place).where(*batch).subquery()
        kept = [column for column in ranked.c if column.name != "place"]
        last_of_each = select(*kept, literal(coarse_s)).where(ranked.c.place == 1)
        conn.execute(insert(points).from_select([*(column.name for column in kept), "step_s"], last_of_each))
        conn.execute(delete(points).where(*batch))
        return True
    return False


def expire(conn: Connection, before: datetime) -> None:
    """An old point stays for as long as it is the last of its table before that time: its values still held then."""
    later = points.alias()
    superseded = exists().where(
        *(later.c[column.name] == column for column in _KEY),
        later.c.at_ms > points.c.at_ms,
        later.c.at_ms <= _ms(before),
    )
    alive = exists().where(*(tables.c[column.name] == column for column in _KEY)) | (points.c.oid == _DATABASE)
    steps = points.c.step_s.in_([0, *(coarse_s for _, coarse_s, _ in TIERS)])
    conn.execute(delete(points).where(steps, points.c.at_ms < _ms(before), superseded | ~alive))
    conn.execute(delete(blackouts).where(blackouts.c.ended_at < before))
