"""How far a slot's consumer is behind, in bytes and in time, and when it will have caught up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from pgvac.domain.replication.replication import ReplicationSample, ReplicationSlot, Subscription

Trend = Literal["caught_up", "catching_up", "steady", "falling_behind", "stalled", "measuring"]
# Marks are thinned until the gaps between them are about this share of their age.
_RESOLUTION = 0.1
_KEPT = timedelta(days=30)
# A consumer confirms only every few seconds, and while its server is idle, every ten.
_CAUGHT_UP_S, _CAUGHT_UP_BYTES = 15.0, 1 << 20
_LEAST_WINDOW_S, _MOST_WINDOW_S = 10.0, 600.0
_NOTICEABLE_SHARE = 0.02
_SEGMENT_BYTES = 16 << 20


@dataclass(frozen=True)
class WalReading:
    at: datetime
    wal_position: int
    positions: dict[str, int]


@dataclass(frozen=True)
class Lag:
    bytes: int
    seconds: float
    """The age of the oldest WAL that it has not confirmed."""
    seconds_at_least: bool
    """That WAL was written before pgvac began to watch."""
    trend: Trend
    read_bytes_per_second: float | None
    written_bytes_per_second: float | None
    catch_up_seconds: float | None
    """If both rates hold."""


def with_mark(trail: Sequence[WalReading], sample: ReplicationSample) -> tuple[WalReading, ...]:
    if sample.wal_position is None or not sample.slots:
        return ()
    now = WalReading(
        sample.at, sample.wal_position, {s.name: s.position for s in sample.slots if s.position is not None}
    )
    # After a failover or a restore, it is another history.
    if not trail or trail[-1].wal_position > now.wal_position or trail[-1].at >= now.at:
        return (now,)
    marks = [*(mark for mark in trail if now.at - mark.at < _KEPT), now]
    kept = marks[:1]
    for mark, following in pairwise(marks[1:]):
        if following.at - kept[-1].at > (now.at - mark.at) * _RESOLUTION:
            kept.append(mark)
    return (*kept, now) if len(marks) > 1 else (now,)


def _back_from(trail: Sequence[WalReading], name: str, seconds: float) -> WalReading | None:
    """The slot's latest mark that is at least so old."""
    old_enough = (m for m in reversed(trail) if (trail[-1].at - m.at).total_seconds() >= seconds)
    return next((mark for mark in old_enough if name in mark.positions), None)


def lag_of(slot: ReplicationSlot, trail: Sequence[WalReading]) -> Lag | None:
    if slot.position is None or slot.invalidated or not trail:
        return None
    now = trail[-1]
    behind = max(now.wal_position - slot.position, 0)
    beyond = next((mark for mark in trail if mark.wal_position > slot.position), now)
    seconds, at_least = (now.at - beyond.at).total_seconds(), behind > 0 and beyond is trail[0]
    if at_least and slot.active_pid:
        seconds = max(seconds, slot.reported_lag_s or 0)

    window_s = min(max(seconds / 4, _LEAST_WINDOW_S), _MOST_WINDOW_S)
    then = _back_from(trail, slot.name, window_s) or _back_from(trail, slot.name, _LEAST_WINDOW_S)
    read = written = catch_up_s = None
    if then:
        elapsed_s = (now.at - then.at).total_seconds()
        read = max(slot.position - then.positions[slot.name], 0) / elapsed_s
        written = (now.wal_position - then.wal_position) / elapsed_s

    trend: Trend
    if slot.active_pid and seconds < _CAUGHT_UP_S and behind <= max(_CAUGHT_UP_BYTES, min(read or 0, written or 0) * 2):
        trend = "caught_up"
    elif not slot.active_pid or (read == 0 and seconds >= _LEAST_WINDOW_S):
        trend = "stalled"
    elif read is None or written is None:
        trend = "measuring"
    elif abs(read - written) <= _NOTICEABLE_SHARE * max(read, written):
        trend = "steady"
    elif read > written:
        trend, catch_up_s = "catching_up", behind / (read - written)
    else:
        trend = "falling_behind"
    return Lag(behind, seconds, at_least, trend, read, written, catch_up_s)


def retained_bytes(slot: ReplicationSlot, sample: ReplicationSample) -> int | None:
    if slot.restart_position is None or sample.wal_position is None:
        return None
    return max(sample.wal_position - slot.restart_position, 0)


def could_feed(slot: ReplicationSlot, trail: Sequence[WalReading], subscription: Subscription) -> bool:
    """A subscription's connection string is secret, so its publisher is known by the slot's name and position."""
    if not (slot.logical and slot.name == subscription.slot_name and trail):
        return False
    if subscription.received is None:
        return not slot.active_pid
    # The two servers are not read at the same moment.
    then, now = _back_from(trail, slot.name, 60) or trail[0], trail[-1]
    least = then.positions.get(slot.name, 0) - _SEGMENT_BYTES
    return least <= subscription.received <= 2 * now.wal_position - then.wal_position + _SEGMENT_BYTES
