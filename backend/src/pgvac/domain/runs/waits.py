"""What a run's time went into between two samples."""

from dataclasses import dataclass, field
from typing import Literal

from pgvac.domain.runs.progress import WAITING, Progress

Cause = Literal["work", "throttle", "io", "wal", "lock", "pin", "passes"]
_WAITS: tuple[tuple[tuple[str, ...], Cause], ...] = (
    (("timeout:vacuumdelay",), "throttle"),
    (("io:wal", "lwlock:wal"), "wal"),
    (("io:", "ipc:bufferio", "lwlock:aio"), "io"),
    (("lock:", "timeout:vacuumtruncate"), "lock"),
    (("bufferpin:", "buffer:buffercleanup"), "pin"),
)


def cause_of(wait_event: str | None) -> Cause:
    event = (wait_event or "").lower()
    return next((cause for prefixes, cause in _WAITS if event.startswith(prefixes)), "work")


@dataclass(frozen=True)
class Interval:
    """In seconds of the clock, to which each working process contributes an equal part."""

    processes: int
    asleep_s: float
    """A nap is counted when it ends, so this can exceed one interval."""
    caught: dict[Cause, float]
    """The whole interval, by what the sample at its end caught each process doing."""

    @property
    def seconds(self) -> float:
        return sum(self.caught.values())

    @property
    def awake_s(self) -> float:
        """Without the time that it was blocked, which says nothing of its pace."""
        return self.seconds - self.caught.get("lock", 0) - self.caught.get("pin", 0) - self.asleep_s


@dataclass(frozen=True)
class Spent:
    """The sum of a run's intervals."""

    caught: dict[Cause, float] = field(default_factory=dict)
    asleep_s: float = 0.0
    repeated_s: float = 0.0
    """In index passes after the first, asleep or not."""


def between(before: Progress, now: Progress, seconds: float) -> Interval:
    earlier = {process.pid: process for process in (before.leader, *before.workers)}
    working = [p for p in (now.leader, *now.workers) if p.pid in earlier and p.phase != WAITING] or [now.leader]
    caught: dict[Cause, float] = {}
    for process in working:
        cause = cause_of(process.wait_event)
        caught[cause] = caught.get(cause, 0) + seconds / len(working)
    if now.leader.delay_ms is not None:
        asleep_s = sum((p.delay_ms or 0) - (earlier[p.pid].delay_ms or 0) for p in working) / 1000 / len(working)
    elif now.counters.delay_ms is not None and before.counters.delay_ms is not None:
        asleep_s = (now.counters.delay_ms - before.counters.delay_ms) / 1000 / len(working)
    else:
        asleep_s = caught.get("throttle", 0)
    return Interval(len(working), max(asleep_s, 0), caught)


def add(spent: Spent, interval: Interval, now: Progress) -> Spent:
    repeated = now.phase == "vacuuming indexes" and bool(now.counters.index_passes)
    caught = dict(spent.caught)
    for cause, seconds in interval.caught.items():
        name: Cause = "passes" if repeated and cause in ("work", "io", "wal") else cause
        caught[name] = caught.get(name, 0) + seconds
    return Spent(caught, spent.asleep_s + interval.asleep_s, spent.repeated_s + interval.seconds * repeated)
