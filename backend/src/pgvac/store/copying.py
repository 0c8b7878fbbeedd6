"""Copies a whole store into an empty one, of either kind."""

from datetime import datetime

from sqlalchemy import Connection, Text, insert, select, sql

from pgvac.domain.problems import Conflict, Reason
from pgvac.store.access import credentials
from pgvac.store.db import leases
from pgvac.store.db.columns import Document
from pgvac.store.db.engine import count
from pgvac.store.db.schema import consoles, metadata, servers
from pgvac.store.jobs import jobs

_ROWS_PER_BATCH = 500


def any_rows(conn: Connection) -> bool:
    return any(count(conn, select(table).limit(1)) for table in metadata.sorted_tables)


def copy_all(target: Connection, source: Connection) -> int:
    """Returns the number of rows. One snapshot goes into one transaction, so the copy is complete or absent."""
    if any_rows(target):
        raise Conflict("The store to copy into is not empty.", "Give an empty one. Nothing was copied.")
    copied = 0
    for table in metadata.sorted_tables:
        if table is consoles:  # The consoles that are running now do not run on the copy.
            continue
        # Documents are copied as text, without being parsed.
        columns = (sql.column(c.name, Text if isinstance(c.type, Document) else c.type) for c in table.columns)
        raw = sql.table(table.name, *columns)
        for rows in source.execute(select(raw).execution_options(yield_per=_ROWS_PER_BATCH)).mappings().partitions():
            target.execute(insert(raw), [dict(row) for row in rows])
            copied += len(rows)
    leases.release(target, None)
    return copied


def restore_all(target: Connection, source: Connection, now: datetime) -> int:
    """Also ends jobs and credentials: since the backup, any unfinished job may have run, and any token been revoked."""
    copied = copy_all(target, source)
    credentials.end_all(target, now)
    for server_id in target.scalars(select(servers.c.id)).all():
        jobs.abandon(target, server_id, Reason("The store was restored from a backup.", "It may have run since."), now)
    return copied
