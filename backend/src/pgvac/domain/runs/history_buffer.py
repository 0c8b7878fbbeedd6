"""The patched server keeps its records in a ring in memory. A slow reader, or a restart, leaves a gap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from pgvac.domain.runs.records import RecordedRun


@dataclass(frozen=True)
class HistoryBuffer:
    at: datetime
    epoch: datetime
    """When its memory was made. Unlike the postmaster's start time, this changes after a crash too."""
    last_seq: int
    last_span_seq: int
    max_runs: int


@dataclass(frozen=True)
class HistoryCursor:
    """How far the ring has been read."""

    epoch: datetime
    seq: int
    span_seq: int
    complete_until: datetime
    """Every run that had ended by then has been stored, or is in a gap."""


@dataclass(frozen=True)
class Gap:
    """Runs that ended between these times may be missing."""

    cause: Literal["overwritten", "restart", "too_many"]
    started_at: datetime
    ended_at: datetime
    lost_runs: int | None
    """Unknown after a restart, and perhaps none."""


def resume(cursor: HistoryCursor | None, ring: HistoryBuffer) -> tuple[HistoryCursor, list[Gap]]:
    if cursor and cursor.epoch == ring.epoch:
        return cursor, []
    fresh = HistoryCursor(ring.epoch, 0, 0, ring.epoch)
    if cursor is None:
        return fresh, []
    # After a failover, the new server may have been up for longer than the old one was watched.
    until = ring.epoch if ring.epoch > cursor.complete_until else max(ring.at, cursor.complete_until)
    return fresh, [Gap("restart", cursor.complete_until, until, None)]


def read_past(cursor: HistoryCursor, runs: Sequence[RecordedRun]) -> tuple[HistoryCursor, list[Gap]]:
    """The runs are in the ring's order, which leaves no number out."""
    gaps = []
    for run in runs:
        if lost := run.seq - cursor.seq - 1:
            gaps.append(Gap("overwritten", min(cursor.complete_until, run.ended_at), run.ended_at, lost))
        cursor = replace(cursor, seq=run.seq, complete_until=max(cursor.complete_until, run.ended_at))
    return cursor, gaps
