"""How to make the holder of a table lock release it."""

from typing import NamedTuple

from pgvac.domain import statements
from pgvac.domain.horizon import clearances
from pgvac.domain.horizon.clearances import Clearance
from pgvac.domain.horizon.table_locks import TableLock


class Release(NamedTuple):
    fix: str
    sql: str | None
    clearances: tuple[Clearance, ...]


def release_of(lock: TableLock) -> Release:
    if lock.pid is None:
        name = lock.prepared or ""
        return Release(clearances.END_PREPARED, clearances.prepared_sql(name), clearances.prepared_clearances(name))
    is_idle = (lock.state or "").startswith("idle")
    began_at = lock.transaction_at if is_idle else lock.query_at
    sql = None
    if lock.started_at and began_at:
        sql = statements.script([statements.signal(lock.pid, not is_idle, lock.started_at, began_at)])
    terminate = Clearance("terminate", lock.pid)
    if is_idle:
        return Release(clearances.END_IDLE_SESSION, sql, (terminate,))
    return Release(clearances.END_STATEMENT, sql, (Clearance("cancel", lock.pid), terminate))
