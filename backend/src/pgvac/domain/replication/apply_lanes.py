"""A lane shows what one of a subscription's processes has been doing for the last minute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import get_args

from pgvac.domain.replication.replication import ApplyRole, ApplyState, PoolSample, Subscription, SubscriptionWorker

_LANE_LENGTH = timedelta(seconds=60)
# A longer time between two samples is left as a gap in the lane.
_MAX_SAMPLE_GAP = timedelta(seconds=15)


@dataclass(frozen=True)
class ApplySlice:
    """The time between two samples."""

    started_at: datetime
    ended_at: datetime
    shares: dict[ApplyState, float]
    """The fraction of the time in each state. Only pool workers measure it: others get 1 for the state at the end."""


@dataclass(frozen=True)
class ApplyLane:
    process: SubscriptionWorker
    seen_at: datetime
    slices: tuple[ApplySlice, ...]

    @property
    def busy_fraction(self) -> float | None:
        """The fraction of the lane that was spent applying. None unless the process has measured it."""
        applying_s = total_s = 0.0
        for time_slice in self.slices:
            seconds = (time_slice.ended_at - time_slice.started_at).total_seconds()
            applying_s += seconds * time_slice.shares.get("applying", 0)
            total_s += seconds
        return applying_s / total_s if total_s and self.process.spent_s is not None else None


def _state_fractions(before: SubscriptionWorker, after: SubscriptionWorker) -> dict[ApplyState, float]:
    if before.spent_s is None or after.spent_s is None:
        return {after.state: 1.0} if after.state else {}
    spent_s = {state: seconds - before.spent_s[state] for state, seconds in after.spent_s.items()}
    return {state: round(seconds / sum(spent_s.values()), 3) for state, seconds in spent_s.items() if seconds > 0}


def _extend_lane(previous: ApplyLane | None, process: SubscriptionWorker, at: datetime) -> ApplyLane:
    if previous is None:
        return ApplyLane(process, at, ())
    slices = [time_slice for time_slice in previous.slices if at - time_slice.ended_at < _LANE_LENGTH]
    if previous.seen_at < at < previous.seen_at + _MAX_SAMPLE_GAP:
        slices.append(ApplySlice(previous.seen_at, at, _state_fractions(previous.process, process)))
    return ApplyLane(process, at, tuple(slices))


def _merge_views(stock: SubscriptionWorker, pooled: SubscriptionWorker) -> SubscriptionWorker:
    """The pool's view has more detail, but only the wait event shows a lock wait or an idle leader."""
    if pooled.state == "applying" and stock.state == "lock wait":
        return replace(pooled, state="lock wait")
    if pooled.role == "leader" and pooled.state != "waiting for workers" and stock.state == "idle":
        return replace(pooled, state="idle")
    return pooled


def next_lanes(
    previous: Sequence[ApplyLane], subscription: Subscription, at: datetime, pool: PoolSample | None
) -> tuple[ApplyLane, ...]:
    """Without `pool`, a pool worker looks like a streaming one, and a dispatching leader like an applying one."""
    previous_lanes = {lane.process.pid: lane for lane in previous}
    pool_processes = {process.pid: process for process in pool.processes} if pool else {}
    lanes = []
    for process in subscription.processes:
        lane, pooled = previous_lanes.get(process.pid), pool_processes.get(process.pid)
        if pool and pooled and (pooled.role == "pool" or process.state != "lock wait"):
            lanes.append(_extend_lane(lane, _merge_views(process, pooled), pool.at))
        else:
            lanes.append(_extend_lane(lane, process, at))
    return tuple(sorted(lanes, key=lambda lane: (get_args(ApplyRole).index(lane.process.role), lane.process.pid)))
