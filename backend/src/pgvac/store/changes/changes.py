"""The audit trail."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import ColumnElement, Connection, RowMapping, Select, delete, func, insert, select, tuple_, update

from pgvac.domain.changes import expiry
from pgvac.domain.changes.changes import ANONYMOUS, LONGEST_SENDING, Change, ChangeKind, ChangeState
from pgvac.domain.problems import Conflict, NotFound, Reason
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.history import Period
from pgvac.domain.tables.tables import TableRef, searchable
from pgvac.store.db.engine import batches, count
from pgvac.store.db.schema import changes
from pgvac.store.tables import former_tables

P = ParamSpec("P")
T = TypeVar("T")
StoreFunction = Callable[Concatenate[Connection, P], T]
_MOST_MARKED = 200
_PLAIN = [field.name for field in fields(Change) if field.name != "table"]
_NEWEST_FIRST = changes.c.created_at.desc(), changes.c.id.desc()
# The same order. Given the plain one, SQLite walks a server's whole trail, and not the index of the few that expire.
_NEWEST_FIRST_UNINDEXED = func.coalesce(changes.c.created_at, changes.c.expires_at).desc(), changes.c.id.desc()


@dataclass(frozen=True)
class Filter:
    server_id: str | None = None
    table_id: str | None = None
    batch_id: str | None = None
    kinds: Sequence[ChangeKind] = ()
    states: Sequence[ChangeState] = ()
    search: str = ""
    since: datetime | None = None
    until: datetime | None = None
    expiring: bool = False

    def query(self) -> Select[*tuple[object, ...]]:
        exact = {name: getattr(self, name) for name in ("server_id", "batch_id")}
        where: list[ColumnElement[bool]] = [changes.c[name] == value for name, value in exact.items() if value]
        if self.table_id:
            where.append(changes.c.table_id == former_tables.present_id(self.server_id or "", self.table_id))
        where += [changes.c.kind.in_(self.kinds)] if self.kinds else []
        where += [changes.c.state.in_(self.states)] if self.states else []
        where += [changes.c.created_at >= self.since] if self.since else []
        where += [changes.c.created_at <= self.until] if self.until else []
        where += [changes.c.expires_at.is_not(None)] if self.expiring else []
        where += [changes.c.search_text.contains(word, autoescape=True) for word in searchable(self.search).split()]
        return select(changes).where(*where).order_by(*(_NEWEST_FIRST_UNINDEXED if self.expiring else _NEWEST_FIRST))


def _change(row: RowMapping) -> Change:
    table = TableRef(row["table_id"], row["table_schema"], row["table_name"]) if row["table_id"] else None
    # A null leaves the field its default.
    return Change(
        table=table,
        server_id=row["server_id"],
        **{n: row[n] for n in _PLAIN if n != "server_id" and row[n] is not None},
    )


def selected(conn: Connection, query: Select[*tuple[object, ...]]) -> list[Change]:
    return [_change(row) for row in conn.execute(query).mappings()]


def _search_text(change: Change) -> str:
    table = f"{change.table.schema}.{change.table.name}" if change.table else None
    parts = (
        change.state,
        change.actor,
        change.summary,
        change.database,
        table,
        change.sql,
        change.error.detail if change.error else None,
    )
    return searchable(" ".join(filter(None, parts)))


def _held(conn: Connection, query: Select[*tuple[object, ...]]) -> list[Change]:
    return selected(conn, query.with_for_update(key_share=True))


def _hold(conn: Connection, change_id: str) -> Change:
    [change] = _held(conn, select(changes).where(changes.c.id == change_id))
    return change


def _save_expiry(conn: Connection, *altered: Change) -> None:
    for change in altered:
        values = {name: getattr(change, name) for name in ("expires_at", "expiry_progress", "undone_by")}
        conn.execute(update(changes).where(changes.c.id == change.id).values(values))


def _same_target(change: Change) -> ColumnElement[bool]:
    return changes.c.table_id == change.table.id if change.table else changes.c.kind == "settings"


def _expiring_under(conn: Connection, change: Change) -> list[Change]:
    """The earlier temporary changes that it may have overwritten, newest first."""
    place = _same_target(change)
    if change.chunks and not change.undoes:
        place |= changes.c.table_id.in_([chunk.table.id for chunk in change.chunks])
    query = Filter(change.server_id, expiring=True).query().where(place)
    others = (other for other in _held(conn, query) if other.id not in (change.id, change.undoes))
    return [other for other in others if other.created_at <= change.created_at]


def _require_no_undo_under_way(conn: Connection, altered: Sequence[Change], now: datetime) -> None:
    for change in altered:
        undos = Filter(change.server_id, states=["unconfirmed"], since=now - LONGEST_SENDING).query()
        if count(conn, undos.where(changes.c.undoes == change.id, changes.c.error.is_(None))):
            raise Conflict("pgvac is undoing that change right now.", "Look at the value again in a moment.")


def _require_as_read(conn: Connection, read: Change) -> None:
    """Someone may have kept, prolonged or undone a change while the server was being asked about it."""

    def terms(change: Change) -> object:
        return change.expires_at, change.expiring, change.undone_by, change.table

    if terms(_hold(conn, read.id)) != terms(read):
        raise Conflict("That change has just been kept, undone or replaced.", "Look at it again.")


def _follow_up(conn: Connection, made: Change, asked: Collection[str] | None) -> None:
    """What a change that took effect means for earlier ones. `asked` also has the values that were already so."""
    if made.kind not in ("reloptions", "settings") or made.state not in ("applied", "unchanged"):
        return
    # A temporary change that is confirmed late may have ended meanwhile, which does not make it permanent.
    names = set(made.after if asked is None else asked) - set(made.expiry_progress.ended)
    undone = _hold(conn, made.undoes) if made.undoes else None
    if undone:
        rest = expiry.ended(undone, names)
        _save_expiry(conn, rest if rest.expires_at else replace(rest, undone_by=rest.undone_by or made.id))
    if not made.expires_at:
        altered = expiry.made_permanent(_expiring_under(conn, made), names, undone)
    elif again := names - made.after.keys():
        altered = [
            replace(expiry.without_expiry(other), expires_at=made.expires_at)
            for other in expiry.prolonged(_expiring_under(conn, made), again)
        ]
    else:
        return
    if made.state == "unchanged":
        _require_no_undo_under_way(conn, altered, made.created_at)
    _save_expiry(conn, *altered)


def add(conn: Connection, change: Change, asked: Collection[str] | None = None, undone: Change | None = None) -> Change:
    """`undone` is the change that this one undoes, as it was read."""
    if undone:
        _require_as_read(conn, undone)
    stored = replace(change, expires_at=None) if change.state == "unchanged" else change
    row = {name: getattr(stored, name) for name in _PLAIN}
    table = {f"table_{part}": value for part, value in vars(change.table).items()} if change.table else {}
    conn.execute(insert(changes).values(row | table | {"search_text": _search_text(change)}))
    _follow_up(conn, change, asked)
    return stored


def along_with(conn: Connection, row: Change | Callable[[T], Change | None], action: Callable[[Connection], T]) -> T:
    """Runs `action` and adds its audit row, which may be a function of the action's result."""
    result = action(conn)
    if change := row(result) if callable(row) else row:
        add(conn, change)
    return result


def settle(
    conn: Connection,
    change_id: str,
    state: ChangeState,
    error: Reason | None,
    note: str | None = None,
    asked: Collection[str] | None = None,
) -> Change:
    this = update(changes).where(changes.c.id == change_id)
    conn.execute(this.values(state=state, error=error, note=note, **{"expires_at": None} if state == "failed" else {}))
    change = get(conn, change_id)
    conn.execute(this.values(search_text=_search_text(change)))
    _follow_up(conn, change, asked)
    return change


def settle_job(conn: Connection, job_id: str, state: ChangeState, error: Reason | None, note: str) -> None:
    pending = select(changes.c.id).where(changes.c.job_id == job_id, changes.c.state == "pending")
    for change_id in conn.scalars(pending).all():
        settle(conn, change_id, state, error, note)


def settle_tidying(conn: Connection, job_id: str, table_id: str, note: str) -> None:
    these = changes.c.job_id == job_id, changes.c.table_id == table_id, changes.c.state == "unconfirmed"
    for change_id in conn.scalars(select(changes.c.id).where(*these)).all():
        settle(conn, change_id, "applied", None, note)


def _keep(conn: Connection, query: Select[*tuple[object, ...]], now: datetime) -> list[Change]:
    kept = _held(conn, query.where(changes.c.expires_at.is_not(None)))
    if not kept:
        raise Conflict("That change is not set to expire.", "It may have expired or been undone already.")
    _require_no_undo_under_way(conn, kept, now)
    for change in kept:
        if change.state == "applied":
            _save_expiry(conn, *expiry.made_permanent(_expiring_under(conn, change), change.expiring, None))
    _save_expiry(conn, *(kept := [expiry.without_expiry(change) for change in kept]))
    return kept


def keep(conn: Connection, change_id: str, now: datetime) -> Change:
    return _keep(conn, select(changes).where(changes.c.id == change_id), now)[0]


def keep_batch(conn: Connection, server_id: str, batch_id: str, now: datetime) -> list[Change]:
    return _keep(conn, Filter(server_id, batch_id=batch_id).query(), now)


def drop_expiry(conn: Connection, change: Change, refusal: Change) -> None:
    """Its table is gone."""
    add(conn, refusal, undone=change)
    _save_expiry(conn, expiry.ended(change, change.expiring))


def leave_edited(conn: Connection, change_id: str, names: Sequence[str], refusal: Change) -> None:
    change = _hold(conn, change_id)
    if change.expires_at:
        edited = tuple(dict.fromkeys((*change.expiry_progress.edited, *names)))
        _save_expiry(conn, replace(change, expiry_progress=replace(change.expiry_progress, edited=edited)))
        add(conn, refusal)


def set_expiry_errors(conn: Connection, errors: Mapping[str, Reason | None]) -> None:
    for change_id, error in errors.items():
        if (change := _hold(conn, change_id)).expires_at:
            _save_expiry(conn, replace(change, expiry_progress=replace(change.expiry_progress, error=error)))


def get(conn: Connection, change_id: str) -> Change:
    if found := selected(conn, select(changes).where(changes.c.id == change_id)):
        return found[0]
    raise NotFound("There is no such change.", "Take ids from the server's list of changes.")


def page(conn: Connection, wanted: Filter, limit: int, offset: int) -> tuple[list[Change], int]:
    return selected(conn, wanted.query().limit(limit).offset(offset)), count(conn, wanted.query())


def older(conn: Connection, wanted: Filter, last: Change | None, limit: int) -> list[Change]:
    """Goes on from `last`, whatever has been added meanwhile."""
    query = wanted.query().limit(limit)
    return selected(
        conn, query.where(tuple_(*changes.c["created_at", "id"]) < (last.created_at, last.id)) if last else query
    )


def unconfirmed(conn: Connection, server_id: str, since: datetime) -> list[Change]:
    return selected(conn, Filter(server_id, states=["unconfirmed"], since=since).query())


def expiring(conn: Connection, server_id: str) -> list[Change]:
    """The temporary changes that have not ended, applied or unconfirmed, newest first."""
    return selected(conn, Filter(server_id, expiring=True).query())


def expiring_on(conn: Connection, server_id: str, table_ids: Collection[str] | None) -> list[Change]:
    """Those to these tables, or with None to the server's settings."""
    query = Filter(server_id, expiring=True).query()
    if table_ids is None:
        return selected(conn, query.where(changes.c.kind == "settings"))
    return [
        change for batch in batches(table_ids) for change in selected(conn, query.where(changes.c.table_id.in_(batch)))
    ]


def late(conn: Connection, server_id: str, now: datetime) -> list[expiry.Due]:
    soonest = next_expiry(conn, server_id)
    return expiry.late(expiring(conn, server_id), now) if soonest and soonest <= now else []


def found_by_later(conn: Connection, change: Change) -> Edits:
    """Those of its values that pgvac has changed again, as the next change found them."""
    later = Filter(change.server_id, states=["applied", "unconfirmed"], since=change.created_at).query()
    rows = selected(conn, later.where(_same_target(change), changes.c.kind == change.kind, changes.c.id != change.id))
    same_cluster = (row for row in rows if row.cluster == change.cluster)
    return {name: text for row in same_cluster for name, text in row.before.items() if name in change.after}


def next_expiry(conn: Connection, server_id: str) -> datetime | None:
    query = select(func.min(changes.c.expires_at)).where(changes.c.server_id == server_id)
    soonest: datetime | None = conn.scalar(query.where(changes.c.expires_at.is_not(None)))
    return soonest


def affecting(conn: Connection, server_id: str, table_id: str, shown: Period) -> list[Change]:
    """The latest that took effect on its settings in that time, or may have."""
    its = ((changes.c.kind == "reloptions") & (changes.c.table_id == table_id)) | (changes.c.kind == "settings")
    wanted = Filter(server_id, states=["applied", "unconfirmed"], since=shown.started_at, until=shown.ended_at)
    return selected(conn, wanted.query().where(its).limit(_MOST_MARKED))


def expire(conn: Connection, oldest: datetime) -> None:
    """Only the refusals of callers who were not signed in, since anyone can cause those."""
    these = changes.c.kind == "request", changes.c.actor == ANONYMOUS, changes.c.created_at < oldest
    conn.execute(delete(changes).where(*these))
