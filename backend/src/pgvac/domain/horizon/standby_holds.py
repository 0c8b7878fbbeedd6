"""What pgvac found on a standby whose hot_standby_feedback holds back a server's xmin horizon."""

from dataclasses import dataclass

from pgvac.domain.horizon.clearances import Clearance
from pgvac.domain.replication.topology import ServerRef


@dataclass(frozen=True, kw_only=True)
class StandbyHold:
    """Where a hold that arrives by hot_standby_feedback comes from."""

    label: str
    """For example, "pid 77 (report) on standby second"."""
    servers: tuple[ServerRef, ...]
    """The standby. If `certain` is false, the monitored standbys that it may be."""
    certain: bool


@dataclass(frozen=True)
class NextHold:
    """The hold that the standby would report once the present one is released."""

    xid: int
    held_s: float


@dataclass(frozen=True, kw_only=True)
class TracedHold:
    """These fields replace those of the walsender or replication slot through which the hold arrives."""

    standby: StandbyHold
    fix: str
    sql: str | None = None
    clearances: tuple[Clearance, ...] = ()
    slot_has_consumer: bool = False
    role: str | None = None
    database: str | None = None
    application: str | None = None
    state: str | None = None
    query: str | None = None
    running_s: float | None = None
    """How long a session has run. It is a duration because the two servers' clocks may differ."""
    next_hold: NextHold | None = None


@dataclass(frozen=True)
class SentFeedback:
    """This server is a standby that passes, or may pass, its xmin horizon up with hot_standby_feedback."""

    upstream: ServerRef | None
    """The monitored server that surely receives it. None if there is none, or pgvac cannot read it."""
