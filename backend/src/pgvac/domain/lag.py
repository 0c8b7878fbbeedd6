"""Keeping a job from outrunning the standbys."""

from dataclasses import dataclass

from pgvac.domain.tables import Reading
from pgvac.domain.throttle import Override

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

    def lets_start(self, lag_bytes: int) -> bool:
        return lag_bytes <= self.max_bytes / 2


def bytes_for_each_cost(reading: Reading) -> float:
    """At worst, each page that a vacuum dirties goes into the WAL whole."""
    return reading.block_size / max(float(reading.settings["vacuum_cost_page_dirty"].text), 1)


def throttle_for(limit: LagLimit, lag_bytes: int, bytes_a_cost: float, own: Override) -> Override:
    """So slow that the room left lasts until the next look, even if the standby stops. Never faster than `own`."""
    cost_a_second = (limit.max_bytes * _AIM - lag_bytes) / bytes_a_cost / _REACTION_S
    if own.delay_ms and own.limit and own.limit / own.delay_ms * 1000 <= cost_a_second:
        return own
    cost_limit = min(int(cost_a_second * _DELAY_MS / 1000), _MOST_LIMIT)
    return Override(_DELAY_MS, cost_limit) if cost_limit >= 1 else _SLOWEST
