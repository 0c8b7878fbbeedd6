"""How far a replication slot's consumer is behind, in bytes and in time, and when it will have caught up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.replication.replication import ReplicationSample, ReplicationSlot
from pgvac.domain.thinning import thin_by_age

LagTrend = Literal["caught_up", "catching_up", "steady", "falling_behind", "stalled", "measuring"]
_GAP_FRACTION = 0.1
# A consumer confirms only every few seconds, or every ten while the server is idle, so this much lag is normal.
CAUGHT_UP_S, _CAUGHT_UP_BYTES = 15.0, 1 << 20
_MIN_RATE_WINDOW_S, _MAX_RATE_WINDOW_S = 10.0, 600.0
# Two rates that differ by less than this fraction count as equal.
_STEADY_FRACTION = 0.02


@dataclass(frozen=True)
class WalReading:
    at: datetime
    wal_position: int
    positions: dict[str, int]
    """The confirmed position of each slot, by name."""


@dataclass(frozen=True)
class SlotLag:
    bytes: int
    seconds: float
    """The age of the oldest WAL that the consumer has not confirmed."""
    seconds_at_least: bool
    """True if that WAL was written before pgvac's first reading, so that it may be older."""
    trend: LagTrend
    read_bytes_per_second: float | None
    written_bytes_per_second: float | None
    catch_up_seconds: float | None
    """The time until the lag is gone if both rates stay as they are. Null unless the trend is `catching_up`."""


def append_wal_reading(readings: Sequence[WalReading], sample: ReplicationSample) -> tuple[WalReading, ...]:
    if sample.wal_position is None or not sample.slots:
        return ()
    positions = {slot.name: slot.position for slot in sample.slots if slot.position is not None}
    latest = WalReading(sample.at, sample.wal_position, positions)
    if readings and (latest.at <= readings[-1].at or latest.wal_position < readings[-1].wal_position):
        return (latest,)  # The clock was set back, or the server failed over or was restored.
    return thin_by_age([*readings, latest], _GAP_FRACTION)


def _reading_before(readings: Sequence[WalReading], slot_name: str, seconds: float) -> WalReading | None:
    """Returns the slot's newest reading that is at least `seconds` old."""
    for reading in reversed(readings):
        if (readings[-1].at - reading.at).total_seconds() >= seconds and slot_name in reading.positions:
            return reading
    return None


def _trend(active: bool, lag_bytes: int, lag_s: float, read_rate: float | None, write_rate: float | None) -> LagTrend:
    if not active:
        return "stalled"
    two_seconds_of_wal = 2 * min(read_rate or 0, write_rate or 0)
    if lag_s < CAUGHT_UP_S and lag_bytes <= max(_CAUGHT_UP_BYTES, two_seconds_of_wal):
        return "caught_up"
    if read_rate is None or write_rate is None:
        return "measuring"
    if read_rate == 0 and lag_s >= _MIN_RATE_WINDOW_S:
        return "stalled"
    if abs(read_rate - write_rate) <= _STEADY_FRACTION * max(read_rate, write_rate):
        return "steady"
    return "catching_up" if read_rate > write_rate else "falling_behind"


def lag_of(slot: ReplicationSlot, readings: Sequence[WalReading]) -> SlotLag | None:
    if slot.position is None or slot.invalidated or not readings:
        return None
    latest = readings[-1]
    lag_bytes = max(latest.wal_position - slot.position, 0)
    first_unconfirmed = next((reading for reading in readings if reading.wal_position > slot.position), latest)
    lag_s = (latest.at - first_unconfirmed.at).total_seconds()
    predates_readings = lag_bytes > 0 and first_unconfirmed is readings[0]
    if predates_readings and slot.active_pid:
        lag_s = max(lag_s, slot.reported_lag_s or 0)

    window_s = min(max(lag_s / 4, _MIN_RATE_WINDOW_S), _MAX_RATE_WINDOW_S)
    start = _reading_before(readings, slot.name, window_s) or _reading_before(readings, slot.name, _MIN_RATE_WINDOW_S)
    read_rate = write_rate = None
    net_rate = 0.0
    if start:
        elapsed_s = (latest.at - start.at).total_seconds()
        read_rate = max(slot.position - start.positions[slot.name], 0) / elapsed_s
        write_rate = (latest.wal_position - start.wal_position) / elapsed_s
        net_rate = read_rate - write_rate

    trend = _trend(bool(slot.active_pid), lag_bytes, lag_s, read_rate, write_rate)
    catch_up_s = lag_bytes / net_rate if trend == "catching_up" else None
    return SlotLag(lag_bytes, lag_s, predates_readings, trend, read_rate, write_rate, catch_up_s)


def retained_bytes(slot: ReplicationSlot, sample: ReplicationSample) -> int | None:
    if slot.restart_position is None or sample.wal_position is None:
        return None
    return max(sample.wal_position - slot.restart_position, 0)
