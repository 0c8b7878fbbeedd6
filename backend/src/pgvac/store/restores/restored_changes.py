"""Finds the values of temporary changes that a restore or a switchover has brought back, or copied to another table.

Each such value gets a new audit row with an expiry. If its change had already ended, pgvac only reports the value and
does not undo it, since someone may have set it again on purpose.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from pgvac.domain.changes.changes import Change, ExpiryProgress, for_display, summary_of
from pgvac.domain.tables.tables import Database, Table, TableKey
from pgvac.store.changes import changes
from pgvac.store.db import schema
from pgvac.store.tables import tables

NewAuditRow = Callable[[], Change]
"""Builds an audit row that has its id, actor and time."""
_LOOKBACK = timedelta(days=90)
_MAX_UNDOS = 100_000


def _copy_of_change(
    new_row: NewAuditRow, change: Change, names: Sequence[str], target: tuple[Table, Database] | None
) -> Change:
    """`names` are the settings to copy. `target` is None for a change to the server's settings."""
    after = {name: change.after[name] for name in names}
    return replace(
        new_row(),
        kind=change.kind,
        summary=summary_of(for_display(change.kind, after)),
        table=target[0].ref if target else None,
        database=target[1].name if target else None,
        before={name: change.before[name] for name in names},
        after=after,
        expires_at=change.expires_at,
        note=f"pgvac found the temporary values of change {change.id} here after a restore or a change of server.",
    )


def copy_pending(conn: Connection, server_id: str, copies: Mapping[str, str], new_row: NewAuditRow) -> None:
    """Repeats each pending temporary change on its table's copy, so that the change ends on both tables."""
    newest_first, settings_to_undo = [], set[tuple[str, str]]()
    for change in changes.expiring(conn, server_id):
        copy_id = change.table and copies.get(change.table.id)
        if copy_id and (target := tables.find(conn, server_id, TableKey.parse(copy_id))):
            # When the copy has one change's value, the older changes to that setting have to be undone on it too.
            options = target[0].reloptions
            settings_to_undo |= {(copy_id, name) for name in change.expiring if options.get(name) == change.after[name]}
            names = [name for name in change.expiring if (copy_id, name) in settings_to_undo]
            newest_first.append((change, names, target))
    for change, names, target in reversed(newest_first):
        if names:
            changes.add(conn, _copy_of_change(new_row, change, names, target))


def _ended_changes(
    conn: Connection, server_id: str, since: datetime, until: datetime
) -> Iterator[tuple[Change, Change]]:
    """Yields each temporary change together with an undo that ended it, newest first."""
    columns = schema.changes.c
    undos = changes.Filter(server_id, states=["applied", "unchanged"], since=since, until=until).query()
    undos = undos.where(columns.undoes.is_not(None))
    undone = select(schema.changes).where(columns.id.in_(undos.with_only_columns(columns.undoes).order_by(None)))
    temporary = {change.id: change for change in changes.fetch_all(conn, undone) if change.expiry_progress.ended}
    for undo in changes.fetch_all(conn, undos.limit(_MAX_UNDOS)):
        if undo.undoes in temporary:
            yield temporary[undo.undoes], undo


def _was_set_again(conn: Connection, change: Change, table_id: str | None, name: str) -> bool:
    """Tells whether a later change through pgvac asked for the same value."""
    query = changes.Filter(change.server_id, table_id, kinds=[change.kind], since=change.created_at).query()
    later = changes.fetch_all(conn, query.where(schema.changes.c.state.in_(["applied", "unconfirmed"])))
    return any(row.id != change.id and name in row.after and row.after[name] == change.after[name] for row in later)


def find_returned_values(
    conn: Connection,
    server_id: str,
    databases: Sequence[Database],
    ended_by: datetime,
    copies: Mapping[str, str],
    new_row: NewAuditRow,
) -> list[Change]:
    """Returns an audit row for each temporary change that ended by `ended_by` and whose values are in force again.

    Every one of `databases` must have been swept since that time.
    """
    readings = [database.reading for database in databases if database.reading]
    settings = max(readings, key=lambda reading: reading.at).settings
    database_oids = {database.oid for database in databases}
    rows, reported = [], set[tuple[str | None, str]]()
    for change, undo in _ended_changes(conn, server_id, ended_by - _LOOKBACK, ended_by):
        table_id = copies.get(change.table.id, change.table.id) if change.table else None
        target = tables.find(conn, server_id, TableKey.parse(table_id)) if table_id else None
        if table_id and not (target and target[1].oid in database_oids):
            continue
        values = target[0].reloptions if target else {name: setting.altered for name, setting in settings.items()}
        names = [
            name
            for name in undo.after or change.expiry_progress.ended
            if (table_id, name) not in reported and values.get(name) == change.after[name]
            # An unset server setting proves nothing, since the configuration may simply not have been restored.
            if target or values.get(name)
            if not _was_set_again(conn, change, table_id, name)
        ]
        if names:
            reported |= {(table_id, name) for name in names}
            row = _copy_of_change(new_row, change, names, target)
            rows.append(replace(row, expires_at=undo.created_at, expiry_progress=ExpiryProgress(returned=True)))
    return rows
