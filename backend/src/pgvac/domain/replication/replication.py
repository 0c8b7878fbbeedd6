"""One look at a server's replication slots and subscriptions. Positions in the WAL are plain numbers."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import Reason

ApplyRole = Literal["leader", "pool", "streaming", "sync"]
ApplyState = Literal[
    "idle", "applying", "dispatching", "dependency wait", "commit wait", "lock wait", "waiting for workers"
]


@dataclass(frozen=True)
class ReplicationSlot:
    name: str
    logical: bool
    database: str | None
    active_pid: int | None
    consumer: str | None
    position: int | None
    """What its consumer has confirmed."""
    restart_position: int | None
    """WAL is kept from here on."""
    safe_wal_bytes: int | None
    """How much more can be written before it is invalidated. Null if there is no limit."""
    invalidated: str | None
    inactive_since: datetime | None
    reported_lag_s: float | None
    xmin_age: int | None
    catalog_xmin_age: int | None
    restart_lsn: str | None = None
    """As the server shows it, of an invalidated slot too."""


@dataclass(frozen=True)
class Transaction:
    remote_xid: str
    committed_at: datetime
    """On the publisher, by its clock."""
    changes_done: int
    changes_total: int


@dataclass(frozen=True)
class SubscriptionWorker:
    pid: int
    role: ApplyRole
    state: ApplyState | None
    """Null where it is hidden from the role."""
    relid: int | None = None
    waiting_for_pid: int | None = None
    transaction: Transaction | None = None
    spent_s: dict[ApplyState, float] | None = None
    """Since it started. Only the workers of a pool measure this."""


@dataclass(frozen=True)
class Fallback:
    reason: str
    relid: int | None
    serial: bool
    transactions: int
    last_at: datetime


@dataclass(frozen=True)
class Pool:
    workers: int
    queued_transactions: int
    queued_bytes: int
    oldest_committed_at: datetime | None
    """When the oldest queued transaction committed on the publisher."""
    parallel_transactions: int
    dependent_transactions: int
    """Those of the parallel ones that had changed a row, or a table, after one that was still queued."""
    serial_transactions: int
    retries: int
    counted_since: datetime


@dataclass(frozen=True)
class PoolSample:
    """What extension pgvac shows of one subscription."""

    at: datetime
    pool: Pool
    processes: tuple[SubscriptionWorker, ...]
    fallbacks: tuple[Fallback, ...]


@dataclass(frozen=True)
class Subscription:
    oid: int
    name: str
    database_oid: int
    database: str
    enabled: bool
    slot_name: str | None
    received: int | None
    last_message_at: datetime | None
    applied: int | None
    apply_errors: int | None
    sync_errors: int | None
    conflicts: int | None
    processes: tuple[SubscriptionWorker, ...]
    key_conflicts: dict[str, int] = field(default_factory=dict)
    """The conflicts that stop it, by the server's names for them."""

    @property
    def errors(self) -> int:
        return (self.apply_errors or 0) + (self.sync_errors or 0)

    @property
    def leader_pid(self) -> int | None:
        return next((process.pid for process in self.processes if process.role == "leader"), None)


@dataclass(frozen=True)
class ScannedTable:
    """A subscribed table with no index that apply could find its rows by."""

    oid: int
    schema: str
    name: str
    changes: int
    """Updates and deletes since its counters began."""
    scans: int
    rows_read: int


@dataclass(frozen=True)
class SubscribedTables:
    count: int
    unready: int
    scanned: tuple[ScannedTable, ...]


@dataclass(frozen=True)
class ReplicationSample:
    at: datetime
    wal_position: int | None
    slots: tuple[ReplicationSlot, ...]
    subscriptions: tuple[Subscription, ...]
    applied_unknown: Reason | None
    max_apply_workers: int | None
    """Null without the patch."""
    primary_slot_name: str | None = None
    """The slot that a standby reads."""


def position_of(lsn: str | None) -> int | None:
    if lsn is None:
        return None
    high, low = lsn.split("/")
    return int(high, 16) << 32 | int(low, 16) or None


def lsn_of(position: int | None) -> str | None:
    return None if position is None else f"{position >> 32:X}/{position & 0xFFFFFFFF:X}"
