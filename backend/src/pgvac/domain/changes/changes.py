"""A change, which is one row of the audit trail."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from pgvac.domain.problems import Reason
from pgvac.domain.settings.values import Edits, display_texts
from pgvac.domain.tables.tables import TableRef

ANONYMOUS = "(anonymous)"
ChangeKind = Literal["reloptions", "settings", "throttle", "extension", "clearance", "job", "console", "request"]
SETTING_KINDS: tuple[ChangeKind, ...] = ("reloptions", "settings")
"""Only changes of these kinds can be undone or can expire."""
ChangeState = Literal["pending", "unconfirmed", "applied", "unchanged", "incomplete", "failed", "refused"]
MAX_SEND_TIME = timedelta(minutes=3)
"""No console waits longer than this for a change's lock and the server's answer."""


@dataclass(frozen=True)
class ChunkChange:
    """The values of a TimescaleDB chunk that differed from its hypertable's, before the change or after it."""

    table: TableRef
    before: Edits
    after: Edits


@dataclass(frozen=True)
class ExpiryProgress:
    """How far a temporary change has come in ending. Each of its values ends separately."""

    ended: tuple[str, ...] = ()
    """The names of the values that are back as they were, or that a later change has made permanent."""
    edited: tuple[str, ...] = ()
    """The names of the values that someone changed outside pgvac. The expiry never overwrites them."""
    error: Reason | None = None
    """Why the last attempt did not end the change."""
    returned: bool = False
    """Whether a restore or a switchover brought the values back after they had ended. pgvac only reports those."""


@dataclass(frozen=True, kw_only=True)
class Change:
    """A row of the audit trail. A change to a server is stored before its SQL is sent."""

    id: str
    server_id: str | None
    kind: ChangeKind
    """`throttle` changes a running vacuum's speed. `clearance` cancels or ends a session, or removes a replication slot
    or a prepared transaction. `console` changes pgvac itself. A `request` was refused before anything was sent."""
    actor: str
    created_at: datetime
    state: ChangeState
    """A job is `pending` until it ends. A change is `unconfirmed` until pgvac knows whether it took effect."""
    summary: str
    database: str | None = None
    table: TableRef | None = None
    run_id: str | None = None
    job_id: str | None = None
    batch_id: str | None = None
    """The rows of all the tables that one request changed share this id."""
    sql: str | None = None
    before: Edits = field(default_factory=dict)
    after: Edits = field(default_factory=dict)
    """Null means unset. A server setting is in the form and the unit that pg_settings uses."""
    error: Reason | None = None
    note: str | None = None
    may_cancel_autovacuum: bool = False
    undoes: str | None = None
    undone_by: str | None = None
    expires_at: datetime | None = None
    """When pgvac will undo the change. It stays set while the expiry is late, and is null once the change has ended."""
    expiry_progress: ExpiryProgress = ExpiryProgress()
    chunks: tuple[ChunkChange, ...] = ()
    cluster: int = 0
    """Which cluster a change to settings was made in. The number rises when a restore replaces the server's cluster."""

    @property
    def expiring(self) -> list[str]:
        """The names of the values that have yet to expire."""
        return [name for name in self.after if self.expires_at and name not in self.expiry_progress.ended]

    @property
    def old_values(self) -> Edits:
        """The values that an undo puts back. For a temporary change, these are only the ones that have not ended."""
        return {name: self.before[name] for name in self.expiring or self.before}

    @property
    def changed_settings(self) -> bool:
        """Whether it is known to have changed reloptions or server settings."""
        return self.kind in SETTING_KINDS and self.state == "applied"


def for_display(kind: ChangeKind, edits: Edits) -> Edits:
    """Writes a change's values as a DBA would. Reloptions are stored that way already.

    A change of speed has no values to show, because its summary gives them in words.
    """
    if kind == "throttle":
        return {}
    return display_texts(edits) if kind == "settings" else edits


def summary_of(edits: Edits) -> str:
    clauses = (f"reset {name}" if text is None else f"set {name} to {text}" for name, text in edits.items())
    summary = ", ".join(clauses) or "change nothing"
    return summary[0].upper() + summary[1:]


def describe_values(edits: Edits) -> str:
    return ", ".join(f"{name} unset" if text is None else f"{name} = {text}" for name, text in edits.items())
