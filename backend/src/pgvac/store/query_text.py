"""Encrypts stored query text in bulk: again when the key changes, and once for the clear text that 0.1.0 stored."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Row, delete, insert, select, tuple_, update

from pgvac.domain.problems import Unavailable
from pgvac.store.db.engine import Store
from pgvac.store.db.schema import alert_routes, holds, servers, upgrade_steps, watches
from pgvac.store.db.sealing import seal, unseal
from pgvac.store.horizon.activity import sealed_activity_columns, sealed_holder_columns

log = logging.getLogger(__name__)
_SEAL_STEP, _ERASE_STEP = "seal query text", "erase old pages"
_BATCH_ROWS = 500
_Row = Row[*tuple[Any, ...]]


def _batch_after(conn: Connection, column: Column[Any], last: _Row | None) -> Sequence[_Row]:
    """Reads the next rows in which the column is not null. A row has its primary key, followed by that column."""
    key = list(column.table.primary_key)
    query = select(*key, column).where(column.is_not(None)).order_by(*key).limit(_BATCH_ROWS)
    return conn.execute(query if last is None else query.where(tuple_(*key) > tuple(last[:-1]))).all()


def _match_row(column: Column[Any], row: _Row) -> list[ColumnElement[bool]]:
    return [part == value for part, value in zip(column.table.primary_key, row[:-1], strict=True)]


def _reseal_batch(conn: Connection, column: Column[Any], last: _Row | None, counts: Counter[str]) -> _Row | None:
    rows = _batch_after(conn, column, last)
    for row in rows:
        text = unseal(conn, row[-1])
        counts["unreadable" if text is None else "resealed"] += 1
        if text is not None:
            unchanged = update(column.table).where(*_match_row(column, row), column == row[-1])
            conn.execute(unchanged.values({column: seal(conn, text)}))
    return rows[-1] if rows else None


async def reseal(store: Store) -> tuple[int, int]:
    """Encrypts all query text with the first key. Returns how many rows it encrypted, and how many no key can open.

    It works in short transactions, since a console may be running.
    """
    counts = Counter[str]()
    for column in (watches.c.sealed_queries, holds.c.sealed_query):
        last: _Row | None = None
        while last := await store.write(_reseal_batch, column, last, counts):
            pass
    return counts["resealed"], counts["unreadable"]


def _is_pending(conn: Connection, step: str) -> bool:
    return conn.execute(select(upgrade_steps).where(upgrade_steps.c.name == step)).first() is not None


def _claim_step(conn: Connection, step: str) -> bool:
    """If two consoles start together, the second waits for the first one's row lock, and then gets False."""
    return conn.execute(delete(upgrade_steps).where(upgrade_steps.c.name == step)).rowcount > 0


def has_clear_text(conn: Connection) -> bool:
    return _is_pending(conn, _SEAL_STEP) and any(
        conn.execute(select(table.c.server_id).limit(1)).first() for table in (watches, holds)
    )


def _sealed_secrets(conn: Connection) -> list[str]:
    columns = servers.c.sealed_dsn, alert_routes.c.sealed_receiver
    return [sealed for column in columns for sealed in conn.scalars(select(column)) if sealed]


def key_fits(conn: Connection) -> bool:
    """A key that opens any stored secret is the one that this store was used with."""
    return any(unseal(conn, sealed) for sealed in _sealed_secrets(conn))


def _seal_clear_text(conn: Connection) -> None:
    # Text sealed with the wrong key would be lost once the right key is back, so wait for that.
    if (_sealed_secrets(conn) and not key_fits(conn)) or not _claim_step(conn, _SEAL_STEP):
        return
    for table, sealed_columns in ((watches, sealed_activity_columns), (holds, sealed_holder_columns)):
        last = None
        while rows := _batch_after(conn, table.c.document, last):
            for last in rows:
                sealed = sealed_columns(conn, last.document)
                if sealed["document"] != last.document:
                    conn.execute(update(table).where(*_match_row(table.c.document, last)).values(sealed))
        if conn.dialect.name == "postgresql":
            # TRUNCATE removes the old row versions, which VACUUM FULL would keep while any older snapshot exists.
            conn.exec_driver_sql(f"CREATE TEMP TABLE sealed AS TABLE {table.name}")
            conn.exec_driver_sql(f"TRUNCATE {table.name}")
            conn.exec_driver_sql(f"INSERT INTO {table.name} TABLE pg_temp.sealed")
            conn.exec_driver_sql("DROP TABLE pg_temp.sealed")
    # In 0.1.0 this column quoted raw lines of a server's log. The log tailer writes it again.
    conn.execute(update(servers).values(log_following=None))
    conn.execute(insert(upgrade_steps).values(name=_ERASE_STEP))


async def finish_upgrade(store: Store) -> None:
    """Does nothing in a store that has never held query text in clear."""
    await store.write(_seal_clear_text)
    if not await store.read(_is_pending, _ERASE_STEP):
        return
    try:
        await store.erase_old_pages(watches, holds, servers)
    except Unavailable as problem:
        # Erasing needs free disk space, and a full disk must not keep the console from starting.
        log.warning("Old query text is still in the store's free pages; the next start tries again. %s", problem)
    else:
        await store.write(_claim_step, _ERASE_STEP)
