"""Readings of the server's XID and multixact counters. They give each counter's rate, and the time of an XID."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from pgvac.domain.tables.tables import xid_distance
from pgvac.domain.thinning import thin_by_age

WraparoundCounter = Literal["xid", "multixact", "members"]
# With this, a month takes about a hundred readings.
_GAP_FRACTION = 0.2
_RATE_WINDOWS = timedelta(hours=1), timedelta(days=1)
_MIN_MEASURED_S = 1.0


@dataclass(frozen=True)
class CounterReading:
    at: datetime
    xid: int
    multixact: int
    members: int | None
    """The multixact members in use. Unlike the counters, this falls when vacuum removes old ones."""


@dataclass(frozen=True)
class CounterRate:
    per_second: float
    measured_seconds: float


def append_counter_reading(readings: Sequence[CounterReading], latest: CounterReading) -> tuple[CounterReading, ...]:
    if readings and (latest.at <= readings[-1].at or latest.xid < readings[-1].xid):
        return (latest,)  # The clock was set back, or the cluster was restored.
    return thin_by_age([*readings, latest], _GAP_FRACTION)


def _consumed(counter: WraparoundCounter, before: CounterReading, after: CounterReading) -> int | None:
    if counter == "xid":
        return after.xid - before.xid
    if counter == "multixact":
        return max(xid_distance(after.multixact, before.multixact), 0)
    return None if after.members is None or before.members is None else max(after.members - before.members, 0)


def rate_of(readings: Sequence[CounterReading], counter: WraparoundCounter) -> CounterRate | None:
    """Returns the higher of the last hour's and the last day's rates, so a quiet night or a new load cannot mislead."""
    rates = []
    for window in _RATE_WINDOWS:
        total, seconds = 0, 0.0
        for before, after in pairwise(readings):
            if readings[-1].at - after.at < window and (consumed := _consumed(counter, before, after)) is not None:
                total += consumed
                seconds += (after.at - before.at).total_seconds()
        if seconds >= _MIN_MEASURED_S:
            rates.append(CounterRate(total / seconds, seconds))
    return max(rates, key=lambda rate: rate.per_second, default=None)


def assigned_between(readings: Sequence[CounterReading], xid: int) -> tuple[datetime | None, datetime]:
    """Returns the times between which the server assigned this XID. The first is None if no reading is that old."""
    earliest = None
    for reading in readings:
        if reading.xid > xid:
            return earliest, reading.at
        earliest = reading.at
    return earliest, readings[-1].at
