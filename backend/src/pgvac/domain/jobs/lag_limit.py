"""Keeping a job from outrunning the standbys."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pgvac.domain.changes.throttle import Override
from pgvac.domain.problems import Conflict
from pgvac.domain.tables.tables import DatabaseReading

LEAST_LIMIT_BYTES = 1 << 20
_AIM = 0.75
_REACTION_S = 0.5
_DELAY_MS, _SLOWEST = 10.0, Override(100.0, 1)
_MOST_LIMIT = 10_000


@dataclass(frozen=True)
class LagLimit:
    max_bytes: int
    """Of WAL that a standby has not replayed."""
    standbys: tuple[str, ...] = ()
    """By application_name. Empty for all."""
    at_start: tuple[str, ...] | None = None
    """Where it names none: the standbys without a slot that were connected when the job started."""

    def lets_start(self, lag_bytes: int) -> bool:
        return lag_bytes <= self.max_bytes / 2


@dataclass(frozen=True)
class Replica:
    """A connected standby or logical subscriber."""

    name: str
    has_slot: bool
    lag_bytes: int


def without_slots(connected: Sequence[Replica]) -> tuple[str, ...]:
    """The server forgets these when they disconnect. It remembers the others, until someone drops their slots."""
    return tuple(sorted(one.name for one in connected if not one.has_slot))


def lag_of(limit: LagLimit, connected: Sequence[Replica], idle_slots: Sequence[str]) -> int:
    """Of the one that is furthest behind. One that is away may be any distance behind, so that is a Conflict."""
    # Names are counted, since standbys that were given none are all called walreceiver.
    expected = Counter(set(limit.standbys) or limit.at_start or ())
    if absent := sorted(expected - Counter(one.name for one in connected)):
        gone = "" if limit.standbys else " If it is gone for good, cancel this job and start another."
        raise Conflict(f"Standby {absent[0]} is not connected.", f"Its lag is unknown until it is back.{gone}")
    if idle_slots and not limit.standbys:
        raise Conflict(
            f"The standby or subscriber of slot {idle_slots[0]} is not connected.",
            "Its lag is unknown until it is back. If it is gone for good, drop the slot; or name the standbys.",
        )
    return max([0, *(one.lag_bytes for one in connected if not limit.standbys or one.name in limit.standbys)])


def bytes_for_each_cost(reading: DatabaseReading) -> float:
    """At worst, each page that a vacuum dirties goes into the WAL whole."""
    return reading.block_size / max(float(reading.settings["vacuum_cost_page_dirty"].text), 1)


def throttle_for(limit: LagLimit, lag_bytes: int, bytes_a_cost: float, own: Override) -> Override:
    """So slow that the room left lasts until the next look, even if the standby stops. Never faster than `own`."""
    cost_a_second = (limit.max_bytes * _AIM - lag_bytes) / bytes_a_cost / _REACTION_S
    if own.delay_ms and own.limit and own.limit / own.delay_ms * 1000 <= cost_a_second:
        return own
    cost_limit = min(int(cost_a_second * _DELAY_MS / 1000), _MOST_LIMIT)
    return Override(_DELAY_MS, cost_limit) if cost_limit >= 1 else _SLOWEST
