"""One look at what a whole server holds, waits for and has used up. XIDs have their epoch."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import Reason
from pgvac.domain.replication.consumers import Consumer
from pgvac.domain.tables.tables import TableKey

MEMBERS_SAFE, MEMBERS_DANGER = 2**31, 3 * 2**30
VacuumKind = Literal["autovacuum", "forced", "manual", "full"]
_VACUUM = re.compile(
    r"(?:\s|--[^\n]*\n|/\*[^*]*\*/)*vacuum\b(\s+full\b|\s*\([^)]*\bfull\s*(?:true|on|1)?\s*[,)])?", re.I
)


@dataclass(frozen=True)
class Backend:
    """Without pg_read_all_stats, another role's has only its names and XIDs."""

    pid: int
    leader_pid: int | None
    database_oid: int | None
    database: str | None
    role: str | None
    application: str
    type: str | None
    state: str | None
    started_at: datetime | None
    transaction_at: datetime | None
    query_at: datetime | None
    query: str | None
    xid: int | None
    xmin: int | None
    command: Literal["vacuum", "analyze", "rewrite"] | None
    """The progress view that shows it."""
    table: TableKey | None
    phase: str | None

    @property
    def vacuum(self) -> VacuumKind | None:
        """An automatic ANALYZE counts too: it takes the same lock. It gives way even after a forced vacuum."""
        if self.type == "autovacuum worker":
            forced = (self.query or "").endswith(" (to prevent wraparound)") and self.command != "analyze"
            return "forced" if forced else "autovacuum"
        if self.state == "active" and (statement := _VACUUM.match(self.query or "")):
            return "full" if statement[1] or self.command == "rewrite" else "manual"
        return "manual" if self.command == "vacuum" else None


@dataclass(frozen=True)
class PreparedTransaction:
    name: str
    xid: int
    prepared_at: datetime
    role: str | None
    database_oid: int | None
    database: str | None


@dataclass(frozen=True)
class Slot:
    name: str
    logical: bool
    database: str | None
    active_pid: int | None
    xmin: int | None
    catalog_xmin: int | None
    restart_lsn: str | None = None
    consumer: Consumer | None = None
    """Where pgvac watches its server too."""


@dataclass(frozen=True)
class DatabaseAge:
    oid: int
    name: str
    connectable: bool
    xid_age: int
    multixact_age: int


@dataclass(frozen=True)
class WaitingLock:
    pid: int
    mode: str
    table: TableKey | None
    since: datetime | None
    blockers: tuple[int, ...]
    """0 stands for a prepared transaction."""


@dataclass(frozen=True)
class Limits:
    freeze_max_age: int
    failsafe_age: int
    multixact_freeze_max_age: int
    multixact_failsafe_age: int
    defer_cleanup_age: int
    naptime_s: int
    max_workers: int


@dataclass(frozen=True)
class Members:
    """The space that multixacts' members take."""

    used: int | None
    unknown: Reason | None


@dataclass(frozen=True)
class ActivitySnapshot:
    at: datetime
    standby: bool
    next_xid: int
    completed_xid: int
    """The one after the last that ended: the horizon when nothing holds it."""
    next_multixact: int
    members: Members
    limits: Limits
    databases: tuple[DatabaseAge, ...]
    backends: tuple[Backend, ...]
    """Each database's oldest, the vacuums, and those in a lock chain."""
    prepared: tuple[PreparedTransaction, ...]
    slots: tuple[Slot, ...]
    waits: tuple[WaitingLock, ...]
    """Read only while a vacuum could be among them."""

    @property
    def autovacuums(self) -> list[Backend]:
        return [backend for backend in self.backends if backend.type == "autovacuum worker"]

    @property
    def multixact_ceiling(self) -> int | None:
        """The multixact age that forces a vacuum while members run short. See MultiXactMemberFreezeThreshold()."""
        if (used := self.members.used) is None or used <= MEMBERS_SAFE:
            return None
        pressure = min((used - MEMBERS_SAFE) / (MEMBERS_DANGER - MEMBERS_SAFE), 1)
        return int(max(database.multixact_age for database in self.databases) * (1 - pressure))

    @property
    def patience_s(self) -> float:
        """What has outlasted five rounds of autovacuum is no passing state."""
        return 5 * self.limits.naptime_s
