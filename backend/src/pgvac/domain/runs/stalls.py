"""Tells when a run has stalled. A stalled run has no time left, since nothing says when it will go on.

A run is stalled when its counters have stood still, and one of these holds:

- Every process that has work has been waiting for a lock or a buffer pin for `BLOCKED_STALL_S`.
- It is in a phase that counts every block, and has counted none for `SILENT_STALL_S`, as on a hung disk.

In other phases, counters that stand still prove nothing: a stock server reports no progress within an index.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.runs.progress import WAITING, Progress, VacuumProcess
from pgvac.domain.runs.waits import Blocker, blocker_of

BLOCKED_STALL_S = 5.0
SILENT_STALL_S = 60.0
_PHASES_THAT_COUNT_BLOCKS = ("scanning heap", "vacuuming heap", "seq scanning heap", "acquiring sample rows")
# Truncation gives up this wait by itself, after five seconds.
_TRUNCATION_WAIT = "timeout:vacuumtruncate"


@dataclass(frozen=True)
class Standstill:
    """What the samples have shown since a run's counters last moved."""

    since: datetime
    blocked_since: datetime | None
    """Every sample from this one on has shown it waiting for a lock or a buffer pin."""

    def shifted(self, clock_step: timedelta) -> "Standstill":
        return Standstill(self.since + clock_step, self.blocked_since and self.blocked_since + clock_step)


@dataclass(frozen=True)
class Stall:
    since: datetime
    """The first sample that showed it. The stall is older if pgvac was not sampling just before."""
    seconds: float
    """It has lasted this long, as of the latest sample."""
    blocked_by: Blocker | None
    """This is null if the run is waiting for neither a lock nor a buffer pin."""
    pid: int
    """The process that is stuck, which may be a parallel worker."""
    wait_event: str | None


def _working(progress: Progress) -> list[VacuumProcess]:
    return [process for process in (progress.leader, *progress.workers) if process.phase != WAITING] or [
        progress.leader
    ]


def _is_blocked(process: VacuumProcess) -> bool:
    return blocker_of(process.wait_event) is not None and (process.wait_event or "").lower() != _TRUNCATION_WAIT


def _work_done(progress: Progress) -> object:
    """Sleep counts as work, since a vacuum sleeps only for pages that it has processed."""
    processes = {replace(process, wait_event=None, phase="") for process in (progress.leader, *progress.workers)}
    return progress.phase, progress.counters, processes


def next_standstill(previous: Standstill | None, before: Progress | None, now: Progress, at: datetime) -> Standstill:
    """`before` is the run's previous sample, and `previous` its standstill as of then."""
    if previous is None or before is None or _work_done(before) != _work_done(now):
        previous = Standstill(at, None)
    blocked = all(map(_is_blocked, _working(now)))
    return Standstill(previous.since, (previous.blocked_since or at) if blocked else None)


def stall_of(standstill: Standstill, progress: Progress, at: datetime) -> Stall | None:
    """`progress` is the latest sample, which was taken `at` that time."""
    process = _working(progress)[0]
    if since := standstill.blocked_since:
        min_s, blocker = BLOCKED_STALL_S, blocker_of(process.wait_event)
    elif progress.phase in _PHASES_THAT_COUNT_BLOCKS:
        since, min_s, blocker = standstill.since, SILENT_STALL_S, None
    else:
        return None
    seconds = (at - since).total_seconds()
    return Stall(since, seconds, blocker, process.pid, process.wait_event) if seconds >= min_s else None
