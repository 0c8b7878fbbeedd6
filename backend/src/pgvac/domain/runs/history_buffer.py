"""Tracks how far the patched server's history buffer has been read.

The buffer is a ring in shared memory. Runs are lost if they are overwritten before pgvac reads them, or if the server
restarts. Each loss is kept as a gap, so that the run history never looks complete when it is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from pgvac.domain.runs.records import RecordedRun


@dataclass(frozen=True)
class HistoryBuffer:
    """The state of the buffer at one moment. Runs and spans are each numbered from 1, without holes."""

    at: datetime
    epoch: datetime
    """Its memory was created at this time. Unlike the postmaster's start time, this also changes after a crash."""
    last_seq: int
    last_span_seq: int
    max_runs: int


@dataclass(frozen=True)
class HistoryCursor:
    """The numbers of the last run and the last span that were read."""

    epoch: datetime
    seq: int
    span_seq: int
    complete_until: datetime
    """Every run that had ended by then is stored, or lies in a gap."""


@dataclass(frozen=True)
class Gap:
    """Runs that ended between these times may be missing from the run history."""

    cause: Literal["overwritten", "restart", "too_many"]
    """`too_many` means that the tables' counters showed more vacuums than pgvac lists at once."""
    started_at: datetime
    ended_at: datetime
    lost_runs: int | None
    """This is null after a restart, which may have lost none."""


def resume_cursor(cursor: HistoryCursor | None, buffer: HistoryBuffer) -> tuple[HistoryCursor, list[Gap]]:
    """Returns the same cursor, unless the server has a new buffer, which is then read from its start."""
    if cursor and cursor.epoch == buffer.epoch:
        return cursor, []
    fresh = HistoryCursor(buffer.epoch, 0, 0, buffer.epoch)
    if cursor is None:
        return fresh, []
    # After a failover, the new server's buffer may be older than the last reading of the old one.
    until = buffer.epoch if buffer.epoch > cursor.complete_until else max(buffer.at, cursor.complete_until)
    return fresh, [Gap("restart", cursor.complete_until, until, None)]


def move_cursor(cursor: HistoryCursor, runs: Sequence[RecordedRun]) -> tuple[HistoryCursor, list[Gap]]:
    """Moves past runs that are in the buffer's order. A missing number is a run that was overwritten."""
    gaps = []
    for run in runs:
        if lost := run.seq - cursor.seq - 1:
            gaps.append(Gap("overwritten", min(cursor.complete_until, run.ended_at), run.ended_at, lost))
        cursor = replace(cursor, seq=run.seq, complete_until=max(cursor.complete_until, run.ended_at))
    return cursor, gaps
