"""Lists the imported logs, and removes an import with its runs."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, exists, func, select, update

from pgvac.domain.problems import NotFound
from pgvac.domain.runs.logged_runs import LogImport
from pgvac.store.db.engine import count
from pgvac.store.db.schema import log_imports, runs
from pgvac.store.runs.merging import lock_run_history

_RUNS_PER_BATCH = 500
_COLUMNS = log_imports.c["id", "name", "imported_by", "imported_at"]
_ITS_RUNS = runs.c.server_id == log_imports.c.server_id, runs.c.import_id == log_imports.c.id


@dataclass(frozen=True)
class ListedImport(LogImport):
    run_count: int
    """How many stored runs it has added, or has added details to."""


def latest(conn: Connection, server_id: str, limit: int, offset: int) -> tuple[list[ListedImport], int]:
    query = select(*_COLUMNS).where(log_imports.c.server_id == server_id)
    run_count = select(func.count()).where(*_ITS_RUNS).scalar_subquery()
    page = query.add_columns(run_count).order_by(log_imports.c.imported_at.desc()).limit(limit).offset(offset)
    return [ListedImport(*row) for row in conn.execute(page)], count(conn, query)


def get(conn: Connection, server_id: str, import_id: str) -> LogImport:
    if (row := conn.execute(select(*_COLUMNS).filter_by(server_id=server_id, id=import_id)).first()) is None:
        raise NotFound("This server has no such import.", "A log that added no run is not listed.")
    return LogImport(*row)


def remove_runs(conn: Connection, server_id: str, import_id: str) -> tuple[int, int]:
    """Handles one batch, and returns how many runs it deleted and kept. It keeps those that another source has seen."""
    lock_run_history(conn, server_id)
    query = select(runs.c.document).filter_by(server_id=server_id, import_id=import_id).limit(_RUNS_PER_BATCH)
    batch = conn.scalars(query).all()
    kept_ids = [run.id for run in batch if run.sources != ("log",)]
    conn.execute(update(runs).where(runs.c.id.in_(kept_ids)).values(import_id=None))
    conn.execute(delete(runs).where(runs.c.id.in_([run.id for run in batch]), runs.c.import_id == import_id))
    return len(batch) - len(kept_ids), len(kept_ids)


def remove(conn: Connection, server_id: str, import_id: str) -> None:
    """An import that has meanwhile added more runs stays listed."""
    lock_run_history(conn, server_id)
    conn.execute(delete(log_imports).filter_by(server_id=server_id, id=import_id).where(~exists().where(*_ITS_RUNS)))


def expire(conn: Connection, before: datetime) -> None:
    conn.execute(delete(log_imports).where(log_imports.c.imported_at < before, ~exists().where(*_ITS_RUNS)))
