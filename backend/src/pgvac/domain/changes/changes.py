"""A row of the audit trail. One that changes a server is stored before the change is sent."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from pgvac.domain.problems import Invalid, Reason
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.tables import TableRef

ANONYMOUS = "(anonymous)"
ChangeKind = Literal["reloptions", "settings", "throttle", "extension", "clearance", "job", "console", "request"]
"""`console` changes pgvac itself. A `request` was refused before anything was sent."""
ChangeState = Literal["pending", "unconfirmed", "applied", "unchanged", "incomplete", "failed", "refused"]
"""A job is `pending` until it ends. A change is `unconfirmed` until the server has answered, or was asked again."""
LONGEST_SENDING = timedelta(minutes=3)
"""No console waits longer than this for a change's lock and its answer."""
_LONGEST_EXPIRY = timedelta(days=366)


@dataclass(frozen=True)
class ChunkChange:
    """A chunk of a TimescaleDB hypertable that had, or was left with, other values than the hypertable."""

    table: TableRef
    before: Edits
    after: Edits


@dataclass(frozen=True)
class ExpiryProgress:
    """Each value of a temporary change ends by itself."""

    ended: tuple[str, ...] = ()
    """The values that are back as they were, or that a later change has made permanent."""
    edited: tuple[str, ...] = ()
    """Those that were found changed outside pgvac. The expiry never writes them."""
    error: Reason | None = None
    """Why the last attempt did not end the change."""
    returned: bool = False
    """A restore or a switchover has brought back values that had ended. They are reported, and never written."""


@dataclass(frozen=True, kw_only=True)
class Change:
    id: str
    server_id: str | None
    kind: ChangeKind
    actor: str
    created_at: datetime
    state: ChangeState
    summary: str
    database: str | None = None
    table: TableRef | None = None
    run_id: str | None = None
    job_id: str | None = None
    batch_id: str | None = None
    """The same for all the tables that one request changed."""
    sql: str | None = None
    before: Edits = field(default_factory=dict)
    after: Edits = field(default_factory=dict)
    error: Reason | None = None
    note: str | None = None
    may_cancel_autovacuum: bool = False
    undoes: str | None = None
    undone_by: str | None = None
    expires_at: datetime | None = None
    """When pgvac will undo it. It stays while the expiry is late, and is null again once the change has ended."""
    expiry_progress: ExpiryProgress = ExpiryProgress()
    chunks: tuple[ChunkChange, ...] = ()
    cluster: int = 0
    """For a change to settings: which of the clusters that pgvac has found at the server's address."""

    @property
    def expiring(self) -> list[str]:
        """The values whose expiry is still to come."""
        return [name for name in self.after if self.expires_at and name not in self.expiry_progress.ended]

    @property
    def old_values(self) -> Edits:
        """What an undo puts back. Of a temporary change, that is only what has not ended."""
        return {name: self.before[name] for name in self.expiring or self.before}


def check_expiry(expires_at: datetime | None, now: datetime) -> None:
    if expires_at and not now < expires_at <= now + _LONGEST_EXPIRY:
        raise Invalid("A change must expire in the future, and within a year.", "Give another time as expires_at.")


def summary_of(edits: Edits) -> str:
    parts = (f"reset {name}" if text is None else f"set {name} to {text}" for name, text in edits.items())
    words = ", ".join(parts) or "change nothing"
    return words[0].upper() + words[1:]
