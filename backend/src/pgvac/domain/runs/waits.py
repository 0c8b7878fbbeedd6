"""Attributes the time between two samples of a run to work, sleep or a kind of wait, by the wait events sampled."""

from dataclasses import dataclass, field
from typing import Literal

from pgvac.domain.runs.progress import WAITING, Progress

Cause = Literal["work", "throttle", "io", "wal", "lock", "pin", "passes"]
"""`throttle` is sleep for the cost-based delay, `pin` a buffer pin wait, and `passes` any repeated index pass."""
Blocker = Literal["lock", "pin"]
"""These waits last until another session acts."""

# The first match counts. Wait events are compared in lower case, since their spelling varies between versions.
_CAUSE_BY_PREFIX: tuple[tuple[tuple[str, ...], Cause], ...] = (
    (("timeout:vacuumdelay",), "throttle"),
    (("io:wal", "lwlock:wal"), "wal"),
    (("io:", "ipc:bufferio", "lwlock:aio"), "io"),
    (("lock:", "timeout:vacuumtruncate"), "lock"),
    (("bufferpin:", "buffer:buffercleanup"), "pin"),
)


def cause_of(wait_event: str | None) -> Cause:
    """The wait event has the form `type:name`."""
    event = (wait_event or "").lower()
    return next((cause for prefixes, cause in _CAUSE_BY_PREFIX if event.startswith(prefixes)), "work")


def blocker_of(wait_event: str | None) -> Blocker | None:
    cause = cause_of(wait_event)
    return cause if cause == "lock" or cause == "pin" else None


@dataclass(frozen=True)
class SampleInterval:
    """The time between two samples. Its figures are elapsed seconds, averaged over the working processes."""

    processes: int
    asleep_s: float
    """The server counts a sleep when it ends, so this can exceed the interval."""
    seconds_by_cause: dict[Cause, float]
    """The whole interval is attributed to what the later sample shows each process doing."""

    @property
    def seconds(self) -> float:
        return sum(self.seconds_by_cause.values())

    @property
    def awake_s(self) -> float:
        """Blocked time is left out too, since it says nothing of the vacuum's pace."""
        return self.seconds - self.seconds_by_cause.get("lock", 0) - self.seconds_by_cause.get("pin", 0) - self.asleep_s


@dataclass(frozen=True)
class SampledTime:
    """The sum of all of a run's intervals."""

    caught: dict[Cause, float] = field(default_factory=dict)
    """The seconds for which the samples showed each cause."""
    asleep_s: float = 0.0
    repeated_s: float = 0.0
    """The seconds in index passes after the first, whether asleep or not."""


def interval_between(before: Progress, now: Progress, seconds: float) -> SampleInterval:
    earlier = {process.pid: process for process in (before.leader, *before.workers)}
    working = [p for p in (now.leader, *now.workers) if p.pid in earlier and p.phase != WAITING] or [now.leader]
    by_cause: dict[Cause, float] = {}
    for process in working:
        cause = cause_of(process.wait_event)
        by_cause[cause] = by_cause.get(cause, 0) + seconds / len(working)
    # A patched server times each process's sleep, and stock 18 can time the run's. Otherwise the samples have to do.
    if now.leader.delay_ms is not None:
        asleep_s = sum((p.delay_ms or 0) - (earlier[p.pid].delay_ms or 0) for p in working) / 1000 / len(working)
    elif now.counters.delay_ms is not None and before.counters.delay_ms is not None:
        asleep_s = (now.counters.delay_ms - before.counters.delay_ms) / 1000 / len(working)
    else:
        asleep_s = by_cause.get("throttle", 0)
    return SampleInterval(len(working), max(asleep_s, 0), by_cause)


def add_interval(total: SampledTime, interval: SampleInterval, now: Progress) -> SampledTime:
    in_repeated_pass = now.phase == "vacuuming indexes" and bool(now.counters.index_passes)
    by_cause = dict(total.caught)
    for cause, seconds in interval.seconds_by_cause.items():
        counted_as: Cause = "passes" if in_repeated_pass and cause in ("work", "io", "wal") else cause
        by_cause[counted_as] = by_cause.get(counted_as, 0) + seconds
    repeated_s = total.repeated_s + (interval.seconds if in_repeated_pass else 0)
    return SampledTime(by_cause, total.asleep_s + interval.asleep_s, repeated_s)
