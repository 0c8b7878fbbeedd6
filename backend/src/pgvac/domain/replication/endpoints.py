"""A server's ends of its replication connections. Two servers' endpoints show whether one replicates from the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pgvac.domain.replication.replication import ReplicationSample, StandbyStatus

# Two servers are read at different moments, and no more than 12 s apart, so their positions must cover more than that.
_POSITIONS_KEPT, _POSITIONS_GAP = timedelta(seconds=30), timedelta(seconds=5)
_READING_TIME_ERROR = timedelta(seconds=2)


@dataclass(frozen=True)
class PositionReading:
    """At this time, by pgvac's clock, the receiving end had got to a WAL position between these two."""

    at: datetime
    lowest: int
    highest: int


@dataclass(frozen=True)
class Sender:
    pid: int
    application: str
    logical: bool
    slot_name: str | None
    started_at: datetime | None
    positions: tuple[PositionReading, ...]


@dataclass(frozen=True)
class Receiver:
    """A standby or a subscription, whether or not it is connected."""

    subscription_oid: int | None
    subscription: str | None
    slot_name: str | None
    application: str | None
    started_at: datetime | None
    """None while it is not connected."""
    positions: tuple[PositionReading, ...]

    @property
    def logical(self) -> bool:
        return self.subscription_oid is not None


@dataclass(frozen=True)
class Endpoints:
    at: datetime
    """Like the start times, this is by the server's own clock."""
    in_recovery: bool
    standby: StandbyStatus | None
    logical_slots: frozenset[str]
    physical_slots: frozenset[str]
    senders: tuple[Sender, ...]
    receivers: tuple[Receiver, ...]


def positions_conflict(ours: Sequence[PositionReading], theirs: Sequence[PositionReading]) -> bool:
    """A connection's position never goes back, so two ends that would need it to are not of one connection."""
    pairs = [(latest, other) for latest in ours[-1:] for other in theirs]
    pairs += [(latest, other) for latest in theirs[-1:] for other in ours]
    ordered = (sorted(pair, key=lambda reading: reading.at) for pair in pairs)
    return any(
        later.at - earlier.at > _READING_TIME_ERROR and earlier.lowest > later.highest for earlier, later in ordered
    )


def _appended(
    earlier: Sequence[PositionReading], at: datetime, lowest: int | None, highest: int | None
) -> tuple[PositionReading, ...]:
    kept = [reading for reading in earlier if timedelta(0) < at - reading.at < _POSITIONS_KEPT]
    if lowest is None or highest is None:
        return tuple(kept)
    if len(kept) > 1 and kept[-1].at - kept[-2].at < _POSITIONS_GAP:
        kept.pop()
    return (*kept, PositionReading(at, lowest, highest))


def _senders(previous: Endpoints | None, sample: ReplicationSample, read_at: datetime) -> Iterator[Sender]:
    earlier = {(sender.pid, sender.started_at): sender.positions for sender in previous.senders} if previous else {}
    slot_names = {slot.active_pid: slot.name for slot in sample.slots}
    for sender in sample.senders:
        highest = max(filter(None, (sender.sent, sample.wal_position)), default=None)
        positions = _appended(earlier.get((sender.pid, sender.started_at), ()), read_at, sender.flushed, highest)
        slot_name = slot_names.get(sender.pid)
        yield Sender(sender.pid, sender.application, sender.logical, slot_name, sender.started_at, positions)


def _receivers(previous: Endpoints | None, sample: ReplicationSample, read_at: datetime) -> Iterator[Receiver]:
    earlier = {(r.subscription_oid, r.started_at): r.positions for r in previous.receivers} if previous else {}

    def positions(oid: int | None, started_at: datetime | None, received: int | None) -> tuple[PositionReading, ...]:
        return _appended(earlier.get((oid, started_at), ()), read_at, received, received)

    if standby := sample.standby:
        readings = positions(None, standby.connected_at, standby.received)
        yield Receiver(None, None, standby.slot_name, standby.application, standby.connected_at, readings)
    elif sample.in_recovery:
        yield Receiver(None, None, sample.primary_slot_name, None, None, ())
    for subscription in sample.subscriptions:
        if subscription.slot_name:
            # An apply worker that has received nothing may still be trying to connect.
            started_at = subscription.worker_started_at if subscription.received else None
            readings = positions(subscription.oid, started_at, subscription.received)
            yield Receiver(subscription.oid, subscription.name, subscription.slot_name, None, started_at, readings)


def next_endpoints(previous: Endpoints | None, sample: ReplicationSample, read_at: datetime) -> Endpoints:
    """`read_at` is by pgvac's clock, which unlike the servers' clocks puts two servers' samples in order."""
    own_slots = [slot for slot in sample.slots if not slot.synced]
    return Endpoints(
        at=sample.at,
        in_recovery=sample.in_recovery,
        standby=sample.standby,
        logical_slots=frozenset(slot.name for slot in own_slots if slot.logical),
        physical_slots=frozenset(slot.name for slot in own_slots if not slot.logical),
        senders=tuple(_senders(previous, sample, read_at)),
        receivers=tuple(_receivers(previous, sample, read_at)),
    )
