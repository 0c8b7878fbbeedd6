"""Temporary values that a restore or a switchover has brought back, or has copied to another table.

Each gets an audit row with an expiry. One whose change had ended is only reported, since someone may have set it again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from pgvac.domain.changes.changes import Change, ExpiryProgress, summary_of
from pgvac.domain.tables.tables import Database, Table, TableKey
from pgvac.store.changes import changes
from pgvac.store.db.schema import changes as change_rows
from pgvac.store.tables import tables

Entry = Callable[[], Change]
"""Makes an audit row with its id, actor and time."""
_LOOKED_BACK_OVER = timedelta(days=90)
_MOST_ROWS = 100_000


def _again(entry: Entry, change: Change, names: Sequence[str], at: tuple[Table, Database] | None) -> Change:
    after = {name: change.after[name] for name in names}
    return replace(
        entry(),
        kind=change.kind,
        summary=summary_of(after),
        table=at[0].ref if at else None,
        database=at[1].name if at else None,
        before={name: change.before[name] for name in names},
        after=after,
        expires_at=change.expires_at,
        note=f"pgvac found the temporary values of change {change.id} here after a restore or a change of server.",
    )


def copy_pending(conn: Connection, server_id: str, copies: Mapping[str, str], entry: Entry) -> None:
    """The table is still there, and a copy has taken its place. The change has to end on both."""
    found, needed = [], set[tuple[str, str]]()
    for change in changes.expiring(conn, server_id):
        copy_id = change.table and copies.get(change.table.id)
        if copy_id and (at := tables.find(conn, server_id, TableKey.parse(copy_id))):
            # An earlier change lies under each value that the copy has.
            needed |= {(copy_id, name) for name in change.expiring if at[0].reloptions.get(name) == change.after[name]}
            found.append((change, [name for name in change.expiring if (copy_id, name) in needed], at))
    for change, names, at in reversed(found):
        if names:
            changes.add(conn, _again(entry, change, names, at))


def _endings(conn: Connection, server_id: str, since: datetime, until: datetime) -> Iterator[tuple[Change, Change]]:
    """Each temporary change with a row that ended it, newest first."""
    undos = changes.Filter(server_id, states=["applied", "unchanged"], since=since, until=until).query()
    undos = undos.where(change_rows.c.undoes.is_not(None))
    undone = select(change_rows).where(
        change_rows.c.id.in_(undos.with_only_columns(change_rows.c.undoes).order_by(None))
    )
    temporary = {change.id: change for change in changes.selected(conn, undone) if change.expiry_progress.ended}
    for ending in changes.selected(conn, undos.limit(_MOST_ROWS)):
        if ending.undoes in temporary:
            yield temporary[ending.undoes], ending


def _asked_for_since(conn: Connection, change: Change, table_id: str | None, name: str) -> bool:
    wanted = changes.Filter(change.server_id, table_id, kinds=[change.kind], since=change.created_at)
    later = changes.selected(conn, wanted.query().where(change_rows.c.state.in_(["applied", "unconfirmed"])))
    return any(row.id != change.id and row.after.get(name, ...) == change.after[name] for row in later)


def returned(
    conn: Connection, server_id: str, read: Sequence[Database], until: datetime, copies: Mapping[str, str], entry: Entry
) -> Iterator[Change]:
    """Of changes that ended by `until`, in the databases that have been `read` since."""
    readings = [database.reading for database in read if database.reading]
    settings = max(readings, key=lambda reading: reading.at).settings
    seen = set[tuple[str | None, str]]()
    for change, ending in _endings(conn, server_id, until - _LOOKED_BACK_OVER, until):
        table_id = copies.get(change.table.id, change.table.id) if change.table else None
        at = tables.find(conn, server_id, TableKey.parse(table_id)) if table_id else None
        if table_id and not (at and at[1].oid in {database.oid for database in read}):
            continue
        values = at[0].reloptions if at else {name: setting.altered for name, setting in settings.items()}
        # A missing setting may only mean that the configuration was not restored.
        names = [
            name
            for name in ending.after or change.expiry_progress.ended
            if (table_id, name) not in seen and values.get(name) == change.after[name] and (at or values.get(name))
            if not _asked_for_since(conn, change, table_id, name)
        ]
        if names:
            seen |= {(table_id, name) for name in names}
            row = _again(entry, change, names, at)
            yield replace(row, expires_at=ending.created_at, expiry_progress=ExpiryProgress(returned=True))
