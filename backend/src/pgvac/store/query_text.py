"""Encrypts all stored query text: anew when the key changes, and for the first time what 0.1.0 kept in clear."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Row, delete, insert, select, tuple_, update

from pgvac.domain.problems import Unavailable
from pgvac.store.db.engine import Store
from pgvac.store.db.schema import alert_routes, holds, servers, upgrade_steps, watches
from pgvac.store.db.sealing import seal, unseal
from pgvac.store.horizon.activity import hold_columns, watch_columns

log = logging.getLogger(__name__)
_TO_SEAL, _TO_ERASE = "seal query text", "erase old pages"
_ROWS_A_BATCH = 500
_Row = Row[*tuple[Any, ...]]


def _batch_after(conn: Connection, column: Column[Any], last: _Row | None) -> Sequence[_Row]:
    """The next rows that have a value in that column: each one's primary key, and then the value."""
    key = list(column.table.primary_key)
    query = select(*key, column).where(column.is_not(None)).order_by(*key).limit(_ROWS_A_BATCH)
    return conn.execute(query if last is None else query.where(tuple_(*key) > tuple(last[:-1]))).all()


def _this(column: Column[Any], row: _Row) -> list[ColumnElement[bool]]:
    return [part == value for part, value in zip(column.table.primary_key, row[:-1], strict=True)]


def _reseal_batch(conn: Connection, column: Column[Any], last: _Row | None, counts: Counter[bool]) -> _Row | None:
    rows = _batch_after(conn, column, last)
    for row in rows:
        text = unseal(conn, row[-1])
        counts[text is not None] += 1
        if text is not None:
            unchanged = update(column.table).where(*_this(column, row), column == row[-1])
            conn.execute(unchanged.values({column: seal(conn, text)}))
    return rows[-1] if rows else None


async def reseal(store: Store) -> tuple[int, int]:
    """Gives the rows that it encrypted with the first key, and those that no key opens.

    Each transaction is short, since a console may be running.
    """
    counts = Counter[bool]()
    for column in (watches.c.sealed_queries, holds.c.sealed_query):
        last: _Row | None = None
        while last := await store.write(_reseal_batch, column, last, counts):
            pass
    return counts[True], counts[False]


def _pending(conn: Connection, step: str) -> bool:
    return conn.execute(select(upgrade_steps).where(upgrade_steps.c.name == step)).first() is not None


def _take(conn: Connection, step: str) -> bool:
    """Of two consoles that start together, the second waits here, and then has nothing to do."""
    return conn.execute(delete(upgrade_steps).where(upgrade_steps.c.name == step)).rowcount > 0


def any_in_clear(conn: Connection) -> bool:
    return _pending(conn, _TO_SEAL) and any(
        conn.execute(select(table.c.server_id).limit(1)).first() for table in (watches, holds)
    )


def _secrets(conn: Connection) -> list[str]:
    columns = servers.c.sealed_dsn, alert_routes.c.sealed_receiver
    return [sealed for column in columns for sealed in conn.scalars(select(column)) if sealed]


def key_fits(conn: Connection) -> bool:
    """Whether the key opens a stored secret, and so is the console's own."""
    return any(unseal(conn, sealed) for sealed in _secrets(conn))


def _seal_clear_text(conn: Connection) -> None:
    # Under a key that is about to be replaced with the right one, the text would be lost.
    if (_secrets(conn) and not key_fits(conn)) or not _take(conn, _TO_SEAL):
        return
    for table, columns_of in ((watches, watch_columns), (holds, hold_columns)):
        last = None
        while rows := _batch_after(conn, table.c.document, last):
            for last in rows:
                sealed = columns_of(conn, last.document)
                if sealed["document"] != last.document:
                    conn.execute(update(table).where(*_this(table.c.document, last)).values(sealed))
        if conn.dialect.name == "postgresql":
            # VACUUM FULL would keep the old row versions for as long as any snapshot is older.
            conn.exec_driver_sql(f"CREATE TEMP TABLE sealed AS TABLE {table.name}")
            conn.exec_driver_sql(f"TRUNCATE {table.name}")
            conn.exec_driver_sql(f"INSERT INTO {table.name} TABLE pg_temp.sealed")
            conn.exec_driver_sql("DROP TABLE pg_temp.sealed")
    # Its examples were raw lines of a server's log. The next look at the folder writes it anew.
    conn.execute(update(servers).values(log_following=None))
    conn.execute(insert(upgrade_steps).values(name=_TO_ERASE))


async def finish_upgrade(store: Store) -> None:
    """Does nothing in a store that has never held query text in clear."""
    await store.write(_seal_clear_text)
    if not await store.read(_pending, _TO_ERASE):
        return
    try:
        await store.erase_old_pages(watches, holds, servers)
    except Unavailable as problem:
        # It takes free disk space, and the lack of that must not keep the console from starting.
        log.warning("Old query text is still in the store's free pages; the next start tries again. %s", problem)
    else:
        await store.write(_take, _TO_ERASE)
