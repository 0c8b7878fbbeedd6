"""The latest look at a server's replication, with what has to be remembered from earlier ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pgvac.domain.problems import Reason
from pgvac.domain.replication.apply_lanes import ApplyLane, advance_lanes
from pgvac.domain.replication.replication import PoolSample, ReplicationSample, ReplicationSlot, SubscribedTables
from pgvac.domain.replication.slot_lag import WalReading, lag_of, with_mark

_LATELY = timedelta(minutes=5)


@dataclass(frozen=True)
class Details:
    """What the views that every server has do not show, by subscription."""

    pools: dict[int, PoolSample]
    pools_unknown: Reason | None
    tables: dict[int, SubscribedTables]


@dataclass(frozen=True)
class Failure:
    """A subscription's errors have grown, and no apply worker has lasted since."""

    conflicts: tuple[str, ...]
    """The kinds that grew with them."""


@dataclass(frozen=True)
class ReplicationState:
    sample: ReplicationSample
    details: Details
    trail: tuple[WalReading, ...]
    first_seen_inactive: dict[str, datetime]
    lanes: dict[int, tuple[ApplyLane, ...]]
    error: Reason | None = None
    failures: dict[int, Failure] = field(default_factory=dict)
    """By subscription."""
    fruitless_visits: dict[str, int] = field(default_factory=dict)
    """How often each slot has been let go since it last moved. The server tells from 17 on."""

    def inactive_since(self, slot: ReplicationSlot) -> datetime | None:
        """The server says so only from 17 on, and forgets it in a restart."""
        first_seen_at = None if slot.active_pid else self.first_seen_inactive.get(slot.name)
        return min(filter(None, (slot.inactive_since, first_seen_at)), default=None)

    def is_retried(self, slot: ReplicationSlot) -> bool:
        """Something keeps connecting to it and leaving again. One restart of the server looks like one such visit."""
        lately = slot.inactive_since is not None and self.sample.at - slot.inactive_since < _LATELY
        return lately and self.fruitless_visits.get(slot.name, 0) > 1

    @property
    def lively(self) -> bool:
        """Worth a look every second."""
        lags = (lag_of(slot, self.trail) for slot in self.sample.slots if slot.active_pid)
        slices = (one for lanes in self.lanes.values() for lane in lanes for one in lane.slices)
        return any(lag and lag.trend != "caught_up" for lag in lags) or any(
            set(one.shares) - {"idle"} for one in slices
        )


def _inactive(before: ReplicationState | None, sample: ReplicationSample) -> Mapping[str, datetime]:
    known = before.first_seen_inactive if before else {}
    positions = {slot.name: slot.position for slot in before.sample.slots} if before else {}
    # A consumer that polls is seldom found connected, but moves its slot. One that fails may be found, but does not.
    unmoved = {s.name: known[s.name] for s in sample.slots if s.name in known and positions.get(s.name) == s.position}
    return {slot.name: sample.at for slot in sample.slots if not slot.active_pid} | unmoved


def _fruitless_visits(before: ReplicationState, sample: ReplicationSample) -> Iterator[tuple[str, int]]:
    earlier = {slot.name: slot for slot in before.sample.slots}
    for slot in sample.slots:
        if (was := earlier.get(slot.name)) and was.position == slot.position:
            left = slot.inactive_since not in (None, was.inactive_since)
            yield slot.name, before.fruitless_visits.get(slot.name, 0) + left


def _failures(before: ReplicationState, sample: ReplicationSample) -> Iterator[tuple[int, Failure]]:
    earlier = {one.oid: one for one in before.sample.subscriptions}
    for one in sample.subscriptions:
        if (was := earlier.get(one.oid)) is None:
            continue
        known = before.failures.get(one.oid)
        grown = tuple(kind for kind, count in one.key_conflicts.items() if count > was.key_conflicts.get(kind, count))
        lasted = one.leader_pid is not None and one.leader_pid == was.leader_pid
        if grown:
            yield one.oid, Failure(grown)
        elif one.errors > was.errors or (known and not lasted):
            yield one.oid, known or Failure(())


def advance(before: ReplicationState | None, sample: ReplicationSample, details: Details) -> ReplicationState:
    lanes = {
        one.oid: advance_lanes(
            before.lanes.get(one.oid, ()) if before else (), one, sample.at, details.pools.get(one.oid)
        )
        for one in sample.subscriptions
    }
    trail = with_mark(before.trail if before else (), sample)
    return ReplicationState(
        sample,
        details,
        trail,
        dict(_inactive(before, sample)),
        lanes,
        failures=dict(_failures(before, sample)) if before else {},
        fruitless_visits=dict(_fruitless_visits(before, sample)) if before else {},
    )
