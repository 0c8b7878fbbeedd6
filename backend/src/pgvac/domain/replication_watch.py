"""The latest look at a server's replication, with what has to be remembered from earlier ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.apply_lanes import Lane, advance_lanes
from pgvac.domain.problems import Reason
from pgvac.domain.replication import PoolSample, Sample, Slot, SubscribedTables
from pgvac.domain.slot_lag import Mark, lag_of, with_mark


@dataclass(frozen=True)
class Details:
    """What the views that every server has do not show, by subscription."""

    pools: dict[int, PoolSample]
    pools_unknown: Reason | None
    tables: dict[int, SubscribedTables]


@dataclass(frozen=True)
class Replication:
    sample: Sample
    details: Details
    trail: tuple[Mark, ...]
    first_seen_inactive: dict[str, datetime]
    lanes: dict[int, tuple[Lane, ...]]
    error: Reason | None = None

    def inactive_since(self, slot: Slot) -> datetime | None:
        """The server says so only from 17 on, and forgets it in a restart."""
        return min(filter(None, (slot.inactive_since, self.first_seen_inactive.get(slot.name))), default=None)

    @property
    def lively(self) -> bool:
        """Worth a look every second."""
        lags = (lag_of(slot, self.trail) for slot in self.sample.slots if slot.active_pid)
        slices = (one for lanes in self.lanes.values() for lane in lanes for one in lane.slices)
        return any(lag and lag.trend != "caught_up" for lag in lags) or any(
            set(one.shares) - {"idle"} for one in slices
        )


def _inactive(before: Replication | None, sample: Sample) -> Mapping[str, datetime]:
    known = before.first_seen_inactive if before else {}
    positions = {slot.name: slot.position for slot in before.sample.slots} if before else {}
    # A consumer that polls is seldom found connected, but moves its slot.
    return {
        slot.name: known.get(slot.name, sample.at) if positions.get(slot.name) == slot.position else sample.at
        for slot in sample.slots
        if not slot.active_pid
    }


def advance(before: Replication | None, sample: Sample, details: Details) -> Replication:
    lanes = {
        one.oid: advance_lanes(
            before.lanes.get(one.oid, ()) if before else (), one, sample.at, details.pools.get(one.oid)
        )
        for one in sample.subscriptions
    }
    trail = with_mark(before.trail if before else (), sample)
    return Replication(sample, details, trail, dict(_inactive(before, sample)), lanes)
