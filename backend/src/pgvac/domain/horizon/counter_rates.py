"""When the server's counters stood where. It gives their rates, and turns an XID into a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from pgvac.domain.tables.tables import distance

Counter = Literal["xid", "multixact", "members"]
_KEPT = timedelta(days=30)
_COARSENESS = 0.2
_WINDOWS = timedelta(hours=1), timedelta(days=1)
_SHORTEST_S = 1.0


@dataclass(frozen=True)
class CounterReading:
    at: datetime
    xid: int
    multixact: int
    members: int | None
    """In use, so this falls when old ones are removed."""


@dataclass(frozen=True)
class CounterRate:
    per_second: float
    measured_seconds: float


def with_mark(marks: Sequence[CounterReading], new: CounterReading) -> tuple[CounterReading, ...]:
    """Older marks lie further apart, so a month takes about a hundred."""
    if marks and (new.at <= marks[-1].at or new.xid < marks[-1].xid):
        return (new,)  # The clock was set back, or the cluster was restored.
    kept = list(marks[:1])
    for mark, following in pairwise([*marks[1:], new]):
        if new.at - mark.at > _KEPT:
            kept = [mark]
        elif following.at - kept[-1].at > (new.at - following.at) * _COARSENESS:
            kept.append(mark)
    return (*kept, new)


def _used(counter: Counter, before: CounterReading, after: CounterReading) -> int | None:
    if counter == "xid":
        return after.xid - before.xid
    if counter == "multixact":
        return max(distance(after.multixact, before.multixact), 0)
    return None if after.members is None or before.members is None else max(after.members - before.members, 0)


def rate_of(marks: Sequence[CounterReading], counter: Counter) -> CounterRate | None:
    """The higher of the last hour's and the last day's, so that neither a quiet night nor a new load misleads."""
    rates = []
    for window in _WINDOWS:
        steps = [
            (used, (after.at - before.at).total_seconds())
            for before, after in pairwise(marks)
            if marks[-1].at - after.at < window and (used := _used(counter, before, after)) is not None
        ]
        if (seconds := sum(seconds for _, seconds in steps)) >= _SHORTEST_S:
            rates.append(CounterRate(sum(used for used, _ in steps) / seconds, seconds))
    return max(rates, key=lambda rate: rate.per_second, default=None)


def passed(marks: Sequence[CounterReading], xid: int) -> tuple[datetime | None, datetime]:
    """The counter passed this XID between these times. The first is None if that was before the first mark."""
    before = None
    for mark in marks:
        if mark.xid > xid:
            return before, mark.at
        before = mark.at
    return before, marks[-1].at
