"""The history of each table's figures: changes only, rolled up as they age."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, tuple_, update

from pgvac.domain.servers.clock_steps import moved_before
from pgvac.domain.tables.history import Figures, Period, figures_of
from pgvac.domain.tables.tables import Database, DatabaseReading, Difference, TableKey
from pgvac.store.db.engine import take_turn, upsert
from pgvac.store.db.schema import blackouts, points, tables

# From which step, to which, at what age.
TIERS = ((0, 60, timedelta(hours=1)), (60, 3600, timedelta(days=1)), (3600, 86_400, timedelta(days=7)))
_STEPS = 0, *(coarse_s for _, coarse_s, _ in TIERS)
_POINTS_A_BATCH = 5000
_ROLLING = -1
"""The step of a batch's points, within its transaction."""
_DATABASE = 0
_OIDS = 2**32
_FIGURES = [points.c[name] for name in Figures._fields]
_KEY = points.c.server_id, points.c.database_oid, points.c.oid
_PERIOD = blackouts.c["started_at", "ended_at"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _ms(at: datetime) -> int:
    return (at - _EPOCH) // timedelta(milliseconds=1)


def _time(at_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=at_ms)


def as_stored(at: datetime) -> datetime:
    return _time(_ms(at))


def _database(key: TableKey) -> int:
    return key.cluster * _OIDS + key.database_oid


def _add(conn: Connection, server_id: str, database: Database, at: datetime, changed: Mapping[int, Figures]) -> None:
    where = {"server_id": server_id, "database_oid": _database(database.key(_DATABASE)), "at_ms": _ms(at), "step_s": 0}
    upsert(conn, points, [{**where, "oid": oid, **figures._asdict()} for oid, figures in changed.items()])


def add(conn: Connection, server_id: str, difference: Difference) -> None:
    changed = {
        table.key.oid: figures
        for before, table in difference.changed
        if (figures := figures_of(table)) != (before and figures_of(before))
    }
    _add(conn, server_id, difference.database, difference.reading.at, changed)


def add_reading(
    conn: Connection, server_id: str, before: Database, reading: DatabaseReading, watched_since: datetime | None
) -> None:
    if not before.reading or before.reading.next_xid != reading.next_xid:
        _add(conn, server_id, before, reading.at, {_DATABASE: Figures(xid=reading.next_xid)})
    since = before.reading and before.reading.at
    if since and since < reading.at and (before.error or not watched_since or since < watched_since <= reading.at):
        add_blackout(conn, server_id, before.key(_DATABASE), Period(since, reading.at))


def add_blackout(conn: Connection, server_id: str, key: TableKey, period: Period) -> None:
    times = {name: as_stored(at) for name, at in vars(period).items()}
    upsert(conn, blackouts, [{"server_id": server_id, "database_oid": _database(key)} | times])


def _of(server_id: str, key: TableKey) -> tuple[ColumnElement[bool], ...]:
    return points.c.server_id == server_id, points.c.database_oid == _database(key), points.c.oid == key.oid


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
    return _changes(conn, server_id, key, shown), _changes(conn, server_id, key.beside(_DATABASE), shown)


def first_at(conn: Connection, server_id: str, key: TableKey) -> datetime | None:
    at_ms = conn.scalar(select(func.min(points.c.at_ms)).where(*_of(server_id, key)))
    return None if at_ms is None else _time(at_ms)


def move(conn: Connection, server_id: str, old: TableKey, new: TableKey) -> int:
    """Where the two lived side by side, the new table's own figures stay. Gives the number of points."""
    if first := first_at(conn, server_id, new):
        conn.execute(delete(points).where(*_of(server_id, old), points.c.at_ms >= _ms(first)))
    if old.oid == _DATABASE:
        former = blackouts.c.server_id == server_id, blackouts.c.database_oid == _database(old)
        for period in conn.execute(delete(blackouts).where(*former).returning(*_PERIOD)).all():
            add_blackout(conn, server_id, new, Period(*period))
    moved = update(points).where(*_of(server_id, old)).values(database_oid=_database(new), oid=new.oid)
    return conn.execute(moved).rowcount


def move_before(conn: Connection, server_id: str, database: Database, repeated: Period) -> None:
    """The server's clock was set back, and will show that period again. The history is made to end before it."""
    key, present = database.key(_DATABASE), as_stored(repeated.started_at)
    reach = Period(present - (repeated.ended_at - present) - timedelta(minutes=1), repeated.ended_at)
    own = points.c.step_s.in_(_STEPS), points.c.server_id == server_id, points.c.database_oid == _database(key)
    swept = conn.scalars(select(points.c.at_ms).where(*own, points.c.at_ms >= _ms(reach.started_at)).distinct())
    times, unwatched = set(map(_time, swept)), blackouts_in(conn, server_id, database, reach)
    newest = sorted(times.union(*(vars(period).values() for period in unwatched)), reverse=True)
    moved = dict(zip(newest, moved_before(newest, present), strict=False))
    for was, at in reversed(moved.items()):
        conn.execute(update(points).where(*own, points.c.at_ms == _ms(was)).values(at_ms=_ms(at)))
    here = blackouts.c.server_id == server_id, blackouts.c.database_oid == _database(key)
    conn.execute(delete(blackouts).where(*here, blackouts.c.started_at.in_([one.started_at for one in unwatched])))
    for period in unwatched:
        add_blackout(conn, server_id, key, Period(*(moved.get(at, at) for at in vars(period).values())))


def blackouts_in(conn: Connection, server_id: str, database: Database, shown: Period) -> list[Period]:
    own = blackouts.c.server_id == server_id, blackouts.c.database_oid == _database(database.key(_DATABASE))
    query = select(*_PERIOD).order_by(blackouts.c.started_at)
    query = query.where(*own, blackouts.c.ended_at > shown.started_at, blackouts.c.started_at < shown.ended_at)
    return [Period(*row) for row in conn.execute(query)]


def _roll_up(conn: Connection, fine_s: int, coarse_s: int, oldest_ms: int) -> None:
    """Each point takes the place of its table's earlier ones in that minute, hour or day, and keeps their peaks."""
    start_ms = oldest_ms // (coarse_s * 1000) * coarse_s * 1000
    fine = points.c.step_s == fine_s, points.c.at_ms.between(start_ms, start_ms + coarse_s * 1000 - 1)
    key = *_KEY, points.c.at_ms
    batch = select(*key).where(*fine).order_by(points.c.at_ms).limit(_POINTS_A_BATCH).correlate(None)
    other = points.alias()
    same_table = [other.c[column.name] == column for column in _KEY]
    peaks = {
        name: select(func.max(other.c[name]))
        .where(*same_table, other.c.at_ms.between(start_ms, points.c.at_ms))
        .scalar_subquery()
        for name in ("most_dead_rows", "most_inserted_rows")
    }
    conn.execute(update(points).where(tuple_(*key).in_(batch)).values(step_s=_ROLLING, **peaks))
    replaced = select(*other.c["server_id", "database_oid", "oid", "at_ms"]).where(
        points.c.step_s == _ROLLING, *same_table, other.c.at_ms >= start_ms, other.c.at_ms < points.c.at_ms
    )
    conn.execute(delete(points).where(tuple_(*key).in_(replaced.correlate(None))))
    conn.execute(update(points).where(points.c.step_s == _ROLLING).values(step_s=coarse_s))


def roll_up(conn: Connection, now: datetime) -> bool:
    """Makes some of the oldest fine points into coarser ones. True if there may be more."""
    if not take_turn(conn, "rolling up"):
        return False
    for tier in reversed(range(len(TIERS))):
        fine_s = TIERS[tier][0]
        if (oldest_ms := conn.scalar(select(func.min(points.c.at_ms)).where(points.c.step_s == fine_s))) is None:
            continue
        for _, coarse_s, age in reversed(TIERS[tier:]):
            if oldest_ms // (coarse_s * 1000) < _ms(now - age) // (coarse_s * 1000):
                _roll_up(conn, fine_s, coarse_s, oldest_ms)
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
    same_table = tables.c.database_oid == points.c.database_oid % _OIDS, tables.c.oid == points.c.oid
    alive = exists().where(tables.c.server_id == points.c.server_id, *same_table) | (points.c.oid == _DATABASE)
    steps = points.c.step_s.in_(_STEPS)
    conn.execute(delete(points).where(steps, points.c.at_ms < _ms(before), superseded | ~alive))
    conn.execute(delete(blackouts).where(blackouts.c.ended_at < before))
