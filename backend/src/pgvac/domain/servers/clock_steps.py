"""A server's clock can be set back or forward at any moment. Durations and order have to survive that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

# Less than this may be a clock that runs a little fast or slow.
_LEAST_STEP_S, _DRIFT = 0.5, 0.001
_TICK = timedelta(milliseconds=1)


@dataclass(frozen=True)
class ClockReading:
    """The server's time, with when it was asked for and given, by a clock that nobody sets."""

    at: datetime
    asked_s: float
    answered_s: float


def step_between(before: ClockReading, after: ClockReading) -> timedelta:
    """How far the clock was set forward. A slow answer cannot be mistaken for that."""
    shortest_s, longest_s = after.asked_s - before.answered_s, after.answered_s - before.asked_s
    shown_s, slack_s = (after.at - before.at).total_seconds(), _LEAST_STEP_S + longest_s * _DRIFT
    if shortest_s - slack_s <= shown_s <= longest_s + slack_s:
        return timedelta(0)
    return timedelta(seconds=shown_s - (shortest_s + longest_s) / 2)


def moved_before(newest_first: Iterable[datetime], present: datetime) -> Iterator[datetime]:
    """New times for what a clock that was set back has left in the future, so that all keep their order.

    The gaps between them are halved until there is room. It ends at the first time that can stay as it is.
    """
    later, later_was = present, None
    for at in newest_first:
        if at < later:
            return
        later -= _TICK * max((later_was - at) // (2 * _TICK), 1) if later_was else _TICK
        later_was = at
        yield later
