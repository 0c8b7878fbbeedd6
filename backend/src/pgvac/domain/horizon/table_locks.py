"""The locks that keep vacuum from a table. Autovacuum skips a locked table, so no lock wait shows them."""

from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.tables.tables import TableKey

MAX_TABLE_LOCKS = 200
"""A snapshot has only this many of the oldest."""
# These conflict with the SHARE UPDATE EXCLUSIVE lock that vacuum and ANALYZE take.
MODES_THAT_BLOCK_VACUUM = {
    "ShareUpdateExclusiveLock": "SHARE UPDATE EXCLUSIVE",
    "ShareLock": "SHARE",
    "ShareRowExclusiveLock": "SHARE ROW EXCLUSIVE",
    "ExclusiveLock": "EXCLUSIVE",
    "AccessExclusiveLock": "ACCESS EXCLUSIVE",
}


@dataclass(frozen=True, kw_only=True)
class TableLock:
    """The locks of one mode that a session or a prepared transaction has, or waits for, in one database."""

    pid: int | None
    prepared: str | None
    """The name of the prepared transaction, which has no pid."""
    role: str | None
    application: str | None
    state: str | None
    started_at: datetime | None
    transaction_at: datetime | None
    query_at: datetime | None
    since: datetime | None
    """When its latest statement began or, if it is idle, ended. No view says when a lock was taken."""
    vacuuming: bool
    """The session is itself running VACUUM, ANALYZE or CLUSTER."""
    mode: str
    granted: bool
    database_oid: int
    """It is 0 for shared catalogs."""
    relation_oids: tuple[int, ...]

    @property
    def blocks_vacuum(self) -> bool:
        return self.mode in MODES_THAT_BLOCK_VACUUM

    def is_on(self, table: TableKey) -> bool:
        return self.database_oid in (0, table.database_oid) and table.oid in self.relation_oids

    @property
    def label(self) -> str:
        if self.pid is None:
            return f"prepared transaction {self.prepared}"
        return f"pid {self.pid}" + (f" ({self.application})" if self.application else "")

    @property
    def description(self) -> str:
        """Such as "pid 12 (psql) holds a lock in SHARE mode"."""
        verb = "holds" if self.granted else "is queued for"
        return f"{self.label} {verb} a lock in {MODES_THAT_BLOCK_VACUUM.get(self.mode, self.mode)} mode"
