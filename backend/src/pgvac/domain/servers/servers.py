"""A monitored server, and what it and its monitoring role can do."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pgvac.domain.problems import Reason, Unavailable
from pgvac.domain.quoting import quoted
from pgvac.domain.servers.blind_spots import BlindSpot

STALE_AFTER = timedelta(seconds=12)


@dataclass(frozen=True)
class Capabilities:
    version: str
    version_num: int
    features: tuple[str, ...]
    """The patches that the server has. Empty on a stock server."""
    started_at: datetime
    """When the postmaster started. Two connections with the same value reach the same instance."""
    role: str
    database: str
    """The database that pgvac stays connected to."""
    has_extension: bool
    """Whether that database has extension pgvac."""
    standby: bool
    pooled: bool
    """Whether the connection goes through a pooler."""
    sees_all_activity: bool
    """Whether the role has pg_read_all_stats, which pg_monitor includes."""
    tracks_activities: bool
    """The setting `track_activities`."""
    tracks_delay: bool
    """The setting `track_cost_delay_timing`."""
    autovacuum: bool
    autovacuum_max_workers: int
    deadlock_timeout_ms: int
    cluster: int = 0
    """How many times pgvac has found this server restored, upgraded or replaced. This is part of each table's id."""

    @property
    def worker_progress(self) -> bool:
        return "worker_progress" in self.features

    @property
    def run_history(self) -> bool:
        return "run_history" in self.features

    @property
    def live_throttle(self) -> bool:
        return "live_throttle" in self.features

    @property
    def parallel_heap(self) -> bool:
        return "parallel_heap" in self.features

    @property
    def parallel_apply(self) -> bool:
        return "parallel_apply" in self.features


@dataclass(frozen=True)
class ServerStatus:
    """What the owning console last saw. The capabilities outlive a lost connection."""

    checked_at: datetime
    error: Reason | None
    capabilities: Capabilities | None
    hidden_vacuums: int = 0
    """How many running vacuums the monitoring role may not see in detail."""
    history_error: Reason | None = None
    """Why the patched server's run history could not be read."""
    activity_error: Reason | None = None
    """Why the last activity snapshot could not be taken."""
    watched_since: datetime | None = None
    """When the present connection took its first sample, by the server's clock."""
    clock_ahead_s: float = 0.0
    """How far the server's clock is ahead of the console's."""
    replication_error: Reason | None = None
    """Why the replication slots, the subscriptions or their tables could not be read."""


@dataclass(frozen=True)
class Server:
    id: str
    name: str
    address: str
    source: Literal["configured", "added"]
    sealed_dsn: str
    sealed_action_dsn: str | None
    allow_actions: bool
    status: ServerStatus | None

    @property
    def capabilities(self) -> Capabilities | None:
        return self.status.capabilities if self.status else None


ServerState = Literal["connecting", "up", "down", "stale"]


def state_of(status: ServerStatus | None, now: datetime) -> ServerState:
    if status is None:
        return "connecting"
    if status.error:
        return "down"
    # A status from the future was stored before the clock was set back, so it is stale too.
    return "stale" if abs(now - status.checked_at) > STALE_AFTER else "up"


_NOT_REACHED = Reason("pgvac has not reached this server yet.", "Check its status on the Fleet screen.")


def require_capabilities(server: Server) -> Capabilities:
    if server.capabilities is None:
        raise Unavailable(_NOT_REACHED.detail, _NOT_REACHED.hint)
    return server.capabilities


def why_read_only(server: Server) -> Reason | None:
    if not server.allow_actions:
        return Reason(
            "This server is read-only in pgvac.",
            "An admin can allow actions on the Fleet screen, or start pgvac with --allow-actions.",
        )
    if server.capabilities is None:
        return _NOT_REACHED
    if server.capabilities.standby:
        return Reason("This server is a standby.", "Act on its primary; the standby replays the result.")
    return None


def why_out_of_date(server: Server, now: datetime) -> Reason | None:
    """Why what pgvac last read from the server may be out of date."""
    if server.status is None:
        return _NOT_REACHED
    if server.status.error:
        return server.status.error
    if state_of(server.status, now) == "stale":
        return Reason("This server has stopped answering.", "It may be hung. pgvac keeps trying.")
    return None


def activity_is_outdated(server: Server, now: datetime) -> bool:
    """Whether the stored activity snapshot is only the last known state."""
    return bool(why_out_of_date(server, now) or (server.status and server.status.activity_error))


def why_vacuums_incomplete(server: Server, now: datetime) -> Reason | None:
    """Why the list of running vacuums may be incomplete."""
    if reason := why_out_of_date(server, now):
        return reason
    spot = next(iter(blind_spots(require_capabilities(server))), None)
    return spot.reason if spot else None


def why_activity_incomplete(server: Server, now: datetime) -> Reason | None:
    """Why the holders of the xmin horizon and the lock chains may be incomplete."""
    if server.status and server.status.activity_error and not server.status.error:
        return server.status.activity_error
    return why_vacuums_incomplete(server, now)


def blind_spots(capabilities: Capabilities) -> list[BlindSpot]:
    """Lists what hides the server's running vacuums."""
    spots = []
    if not capabilities.sees_all_activity:
        spots.append(
            BlindSpot(
                id="pg_monitor",
                kind="lost",
                subject="other roles' sessions and vacuums",
                detail="Autovacuum and other roles' vacuums are hidden from the monitoring role.",
                sql=f"GRANT pg_monitor TO {quoted(capabilities.role)};",
            )
        )
    if not capabilities.tracks_activities:
        spots.append(
            BlindSpot(
                id="track_activities",
                kind="lost",
                subject="what sessions and vacuums are doing",
                detail="The server reports no progress, because track_activities is off.",
                sql="ALTER SYSTEM SET track_activities = on; SELECT pg_reload_conf();",
            )
        )
    if capabilities.standby:
        detail = "A standby runs no vacuums and counts no dead rows. Only its primary shows them."
        spots.append(BlindSpot(id="standby", kind="standby", subject="vacuums and dead rows", detail=detail, rules=()))
    return spots
