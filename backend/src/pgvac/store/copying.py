"""Copies a whole store into an empty one, of either kind."""

from datetime import datetime

from sqlalchemy import Connection, Text, column, insert, select, table

from pgvac.domain.problems import Conflict, Reason
from pgvac.store.access import credentials
from pgvac.store.db import leases
from pgvac.store.db.columns import Document
from pgvac.store.db.engine import count
from pgvac.store.db.schema import consoles, metadata, servers
from pgvac.store.jobs import jobs

_ROWS_A_BATCH = 500


def any_rows(conn: Connection) -> bool:
    return any(count(conn, select(one).limit(1)) for one in metadata.sorted_tables)


def copy_all(target: Connection, source: Connection) -> int:
    """One snapshot goes into one transaction, so the copy is whole or absent. Gives the number of rows."""
    if any_rows(target):
        raise Conflict("The store to copy into is not empty.", "Give an empty one. Nothing was copied.")
    copied = 0
    for one in metadata.sorted_tables:
        if one is consoles:  # Those that run now do not run on the copy.
            continue
        # Documents travel as their text.
        raw = table(one.name, *(column(c.name, Text if isinstance(c.type, Document) else c.type) for c in one.columns))
        for rows in source.execute(select(raw).execution_options(yield_per=_ROWS_A_BATCH)).mappings().partitions():
            target.execute(insert(raw), [dict(row) for row in rows])
            copied += len(rows)
    leases.release(target, None)
    return copied


def restore_all(target: Connection, source: Connection, now: datetime) -> int:
    """Since the backup, any unfinished job may have run, and any session or token may have been revoked."""
    copied = copy_all(target, source)
    credentials.end_all(target, now)
    for server_id in target.scalars(select(servers.c.id)).all():
        jobs.abandon(target, server_id, Reason("The store was restored from a backup.", "It may have run since."), now)
    return copied
