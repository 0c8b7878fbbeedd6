"""The rules that keep a job from writing WAL faster than the standbys replay it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pgvac.domain.changes.throttle import CostOverride
from pgvac.domain.problems import Conflict
from pgvac.domain.tables.tables import DatabaseReading
from pgvac.domain.vacuum_options import MAX_COST_LIMIT

MIN_LAG_LIMIT_BYTES = 1 << 20
_TARGET_FRACTION = 0.75
_REACTION_S = 0.5
_DELAY_MS = 10.0
_SLOWEST = CostOverride(100.0, 1)


@dataclass(frozen=True)
class LagLimit:
    max_bytes: int
    """The most WAL that a standby may have left to replay."""
    standbys: tuple[str, ...] = ()
    """The application_name of each standby that counts. If it is empty, they all count."""
    at_start: tuple[str, ...] | None = None
    """The standbys without a slot that were connected when the job started. It is set only if `standbys` is empty."""

    def allows_start(self, lag_bytes: int) -> bool:
        return lag_bytes <= self.max_bytes / 2


@dataclass(frozen=True)
class Replica:
    """A connected standby or logical subscriber."""

    name: str
    has_slot: bool
    lag_bytes: int


def names_without_slots(connected: Sequence[Replica]) -> tuple[str, ...]:
    """The server forgets a standby without a slot when it disconnects, so the job has to remember it."""
    return tuple(sorted(replica.name for replica in connected if not replica.has_slot))


def highest_lag(limit: LagLimit, connected: Sequence[Replica], idle_slots: Sequence[str]) -> int:
    """Raises Conflict while a standby that counts is disconnected, since it may be any distance behind."""
    # Names are counted, because every standby that was given no name is called walreceiver.
    expected = Counter(set(limit.standbys) or limit.at_start or ())
    if absent := sorted(expected - Counter(replica.name for replica in connected)):
        hint = "Its lag is unknown until it is back."
        if not limit.standbys:
            hint += " If it is gone for good, cancel this job and start another."
        raise Conflict(f"Standby {absent[0]} is not connected.", hint)
    if idle_slots and not limit.standbys:
        raise Conflict(
            f"The standby or subscriber of slot {idle_slots[0]} is not connected.",
            "Its lag is unknown until it is back. If it is gone for good, drop the slot, or name the standbys.",
        )
    counted = (replica for replica in connected if not limit.standbys or replica.name in limit.standbys)
    return max([0, *(replica.lag_bytes for replica in counted)])


def wal_bytes_per_cost(reading: DatabaseReading) -> float:
    """At worst, each page that a vacuum dirties goes into the WAL as a full-page image."""
    return reading.block_size / max(float(reading.settings["vacuum_cost_page_dirty"].text), 1)


def throttle_for(limit: LagLimit, lag_bytes: int, bytes_per_cost: float, requested: CostOverride) -> CostOverride:
    """Slows the vacuum as lag rises, aiming below 75% of the limit. It is never faster than the job requested.

    At the speed returned, lag stays below that aim until pgvac has reacted again, even if the standby stops.
    """
    cost_per_second = (limit.max_bytes * _TARGET_FRACTION - lag_bytes) / bytes_per_cost / _REACTION_S
    if requested.delay_ms and requested.limit and requested.limit / requested.delay_ms * 1000 <= cost_per_second:
        return requested
    cost_limit = min(int(cost_per_second * _DELAY_MS / 1000), MAX_COST_LIMIT)
    return CostOverride(_DELAY_MS, cost_limit) if cost_limit >= 1 else _SLOWEST
