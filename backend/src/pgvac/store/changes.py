"""The audit trail of changes."""

from sqlalchemy import Connection, RowMapping, insert, select, update

from pgvac.domain.changes import Change, ChangeState
from pgvac.domain.history import Period
from pgvac.domain.problems import NotFound, Reason
from pgvac.domain.tables import TableRef
from pgvac.store.engine import count
from pgvac.store.schema import changes

_MOST_MARKED = 200


def _change(mapping: RowMapping) -> Change:
    row = dict(mapping)
    table = [row.pop(f"table_{part}") for part in ("id", "schema", "name")]
    return Change(table=TableRef(*table) if table[0] else None, **row)


def add(conn: Connection, change: Change) -> None:
    row = {name: value for name, value in vars(change).items() if name != "table"}
    table = {f"table_{part}": value for part, value in vars(change.table).items()} if change.table else {}
    conn.execute(insert(changes).values(row | table))


def settle(conn: Connection, change_id: str, state: ChangeState, error: Reason | None) -> Change:
    conn.execute(update(changes).where(changes.c.id == change_id).values(state=state, error=error))
    return get(conn, change_id)


def get(conn: Connection, change_id: str) -> Change:
    row = conn.execute(select(changes).where(changes.c.id == change_id)).mappings().first()
    if row is None:
        raise NotFound("There is no such change.", "Take ids from the server's list of changes.")
    return _change(row)


def page(conn: Connection, server_id: str, table_id: str | None, limit: int, offset: int) -> tuple[list[Change], int]:
    query = select(changes).where(changes.c.server_id == server_id)
    if table_id:
        query = query.where(changes.c.table_id == table_id)
    rows = conn.execute(query.order_by(changes.c.created_at.desc(), changes.c.id).limit(limit).offset(offset))
    return [_change(row) for row in rows.mappings()], count(conn, query)


def affecting(conn: Connection, server_id: str, table_id: str, shown: Period) -> list[Change]:
    """The latest that took effect on its settings in that time, or may have."""
    its = ((changes.c.kind == "reloptions") & (changes.c.table_id == table_id)) | (changes.c.kind == "settings")
    query = select(changes).where(
        changes.c.server_id == server_id, its, changes.c.state.in_(["applied", "unconfirmed"])
    )
    query = query.where(changes.c.created_at.between(shown.started_at, shown.ended_at))
    return [
        _change(row) for row in conn.execute(query.order_by(changes.c.created_at.desc()).limit(_MOST_MARKED)).mappings()
    ]
