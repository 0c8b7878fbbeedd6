"""The replication state: a server's latest replication sample, and what pgvac remembers from earlier ones."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pgvac.domain.problems import Reason
from pgvac.domain.replication.apply_lanes import ApplyLane, next_lanes
from pgvac.domain.replication.replication import (
    PoolSample,
    ReplicationSample,
    ReplicationSlot,
    SubscribedTables,
    Subscription,
)
from pgvac.domain.replication.slot_lag import WalReading, append_wal_reading, lag_of
from pgvac.domain.replication.subscription_errors import (
    SubscriptionHistory,
    SubscriptionTrouble,
    next_history,
    trouble_of,
)

_RECENT_DISCONNECT = timedelta(minutes=5)


@dataclass(frozen=True)
class SubscriptionDetails:
    """What needs the pgvac extension, or a connection to the subscription's database. Keys are subscription OIDs."""

    pools: dict[int, PoolSample]
    pools_unknown: Reason | None
    tables: dict[int, SubscribedTables]


@dataclass(frozen=True)
class SubscriptionFailure:
    """A subscription's error count has risen, and no apply worker has survived two samples since."""

    conflicts: tuple[str, ...]
    """The kinds of key conflict whose counts rose too."""


@dataclass(frozen=True)
class ReplicationState:
    sample: ReplicationSample
    details: SubscriptionDetails
    wal_readings: tuple[WalReading, ...]
    first_seen_inactive: dict[str, datetime]
    """When pgvac first found each slot inactive at its present position. The key is the slot's name."""
    lanes: dict[int, tuple[ApplyLane, ...]]
    """The key is the subscription's OID, as in `failures`."""
    error: Reason | None = None
    failures: dict[int, SubscriptionFailure] = field(default_factory=dict)
    disconnects_without_progress: dict[str, int] = field(default_factory=dict)
    """By slot name: how often a consumer has released the slot since it last moved. Needs PostgreSQL 17 or later."""
    histories: dict[int, SubscriptionHistory] = field(default_factory=dict)
    """By subscription OID."""

    def trouble_of(self, subscription: Subscription) -> SubscriptionTrouble | None:
        return trouble_of(subscription, self.histories.get(subscription.oid, SubscriptionHistory()), self.sample.at)

    def inactive_since(self, slot: ReplicationSlot) -> datetime | None:
        """The server reports this only from PostgreSQL 17 on, and forgets it in a restart."""
        first_seen_at = None if slot.active_pid else self.first_seen_inactive.get(slot.name)
        return min(filter(None, (slot.inactive_since, first_seen_at)), default=None)

    def is_retried(self, slot: ReplicationSlot) -> bool:
        """Whether a consumer keeps connecting and confirms nothing. A server restart looks like one disconnect."""
        is_recent = slot.inactive_since is not None and self.sample.at - slot.inactive_since < _RECENT_DISCONNECT
        return is_recent and self.disconnects_without_progress.get(slot.name, 0) > 1

    @property
    def is_busy(self) -> bool:
        """Whether a connected consumer is behind, or an apply process has done any work in the last minute."""
        lags = (lag_of(slot, self.wal_readings) for slot in self.sample.slots if slot.active_pid)
        slices = (time_slice for lanes in self.lanes.values() for lane in lanes for time_slice in lane.slices)
        is_behind = any(lag and lag.trend != "caught_up" for lag in lags)
        return is_behind or any(state != "idle" for time_slice in slices for state in time_slice.shares)


def _unmoved_slots(
    previous: ReplicationState, sample: ReplicationSample
) -> list[tuple[ReplicationSlot, ReplicationSlot]]:
    """Pairs each slot whose position has not changed with its previous row."""
    earlier = {slot.name: slot for slot in previous.sample.slots}
    pairs = ((earlier[slot.name], slot) for slot in sample.slots if slot.name in earlier)
    return [(before, after) for before, after in pairs if before.position == after.position]


def _first_seen_inactive(previous: ReplicationState, sample: ReplicationSample) -> dict[str, datetime]:
    # Only progress resets the time. A polling consumer is seldom found connected, and a failing one sometimes is.
    times = {slot.name: sample.at for slot in sample.slots if not slot.active_pid}
    for _, slot in _unmoved_slots(previous, sample):
        if slot.name in previous.first_seen_inactive:
            times[slot.name] = previous.first_seen_inactive[slot.name]
    return times


def _disconnects_without_progress(previous: ReplicationState, sample: ReplicationSample) -> dict[str, int]:
    counts = {}
    for before, slot in _unmoved_slots(previous, sample):
        counts[slot.name] = previous.disconnects_without_progress.get(slot.name, 0)
        if slot.inactive_since not in (None, before.inactive_since):
            counts[slot.name] += 1
    return counts


def _failures(previous: ReplicationState, sample: ReplicationSample) -> dict[int, SubscriptionFailure]:
    earlier = {subscription.oid: subscription for subscription in previous.sample.subscriptions}
    failures = {}
    for after in sample.subscriptions:
        if (before := earlier.get(after.oid)) is None:
            continue
        failure = previous.failures.get(after.oid)
        risen = [kind for kind, count in after.key_conflicts.items() if count > before.key_conflicts.get(kind, count)]
        worker_survived = after.leader_pid is not None and after.leader_pid == before.leader_pid
        if risen:
            failures[after.oid] = SubscriptionFailure(tuple(risen))
        elif after.errors > before.errors or (failure and not worker_survived):
            failures[after.oid] = failure or SubscriptionFailure(())
    return failures


def _histories(previous: ReplicationState, sample: ReplicationSample) -> dict[int, SubscriptionHistory]:
    earlier = {subscription.oid: subscription for subscription in previous.sample.subscriptions}
    return {
        after.oid: next_history(
            previous.histories.get(after.oid, SubscriptionHistory()), earlier.get(after.oid, after), after, sample
        )
        for after in sample.subscriptions
    }


def next_replication_state(
    previous: ReplicationState | None, sample: ReplicationSample, details: SubscriptionDetails
) -> ReplicationState:
    # A first sample is compared with itself, so nothing counts as having changed.
    previous = previous or ReplicationState(sample, details, (), {}, {})
    lanes = {
        subscription.oid: next_lanes(
            previous.lanes.get(subscription.oid, ()), subscription, sample.at, details.pools.get(subscription.oid)
        )
        for subscription in sample.subscriptions
    }
    return ReplicationState(
        sample,
        details,
        append_wal_reading(previous.wal_readings, sample),
        _first_seen_inactive(previous, sample),
        lanes,
        failures=_failures(previous, sample),
        disconnects_without_progress=_disconnects_without_progress(previous, sample),
        histories=_histories(previous, sample),
    )
