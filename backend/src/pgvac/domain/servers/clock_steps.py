"""Keeps durations and order right when a server's clock is set back or forward, which can happen at any moment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

# A smaller difference may only be a clock that runs a little fast or slow.
_MIN_STEP_S, _MAX_DRIFT_FRACTION = 0.5, 0.001
_TICK = timedelta(milliseconds=1)


@dataclass(frozen=True)
class ClockReading:
    """The server's time, and when pgvac asked for it and got it, by pgvac's own monotonic clock."""

    at: datetime
    asked_s: float
    answered_s: float


def step_between(before: ClockReading, after: ClockReading) -> timedelta:
    """Returns how far the clock was set forward between two readings. A slow answer is never taken for a step."""
    shortest_s, longest_s = after.asked_s - before.answered_s, after.answered_s - before.asked_s
    server_elapsed_s, slack_s = (after.at - before.at).total_seconds(), _MIN_STEP_S + longest_s * _MAX_DRIFT_FRACTION
    if shortest_s - slack_s <= server_elapsed_s <= longest_s + slack_s:
        return timedelta(0)
    return timedelta(seconds=server_elapsed_s - (shortest_s + longest_s) / 2)


def times_moved_before(newest_first: Iterable[datetime], present: datetime) -> Iterator[datetime]:
    """Yields earlier times for those that lie in the future after a clock was set back. They keep their order.

    It halves the gaps between them until there is room, and stops at the first time that can stay as it is.
    """
    moved, previous = present, None
    for at in newest_first:
        if at < moved:
            return
        moved -= _TICK * max((previous - at) // (2 * _TICK), 1) if previous else _TICK
        previous = at
        yield moved
