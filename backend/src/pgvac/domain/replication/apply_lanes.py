"""What each process of a subscription has spent the last minute on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.replication.replication import ApplyState, PoolSample, Subscription, SubscriptionWorker

SHOWN = timedelta(seconds=60)
_UNBROKEN = timedelta(seconds=15)
_ORDER = ("leader", "pool", "streaming", "sync")


@dataclass(frozen=True)
class ApplySlice:
    started_at: datetime
    ended_at: datetime
    shares: dict[ApplyState, float]
    """Measured for a pool's worker. For any other process, the state that it was found in at the end."""


@dataclass(frozen=True)
class ApplyLane:
    process: SubscriptionWorker
    seen_at: datetime
    slices: tuple[ApplySlice, ...]


def _shares(before: SubscriptionWorker, now: SubscriptionWorker) -> dict[ApplyState, float]:
    if before.spent_s is None or now.spent_s is None:
        return {now.state: 1.0} if now.state else {}
    spent_s = {state: seconds - before.spent_s[state] for state, seconds in now.spent_s.items()}
    return {state: round(seconds / sum(spent_s.values()), 3) for state, seconds in spent_s.items() if seconds > 0}


def _continued(before: ApplyLane | None, process: SubscriptionWorker, at: datetime) -> ApplyLane:
    if before is None:
        return ApplyLane(process, at, ())
    slices = [one for one in before.slices if at - one.ended_at < SHOWN]
    if before.seen_at < at < before.seen_at + _UNBROKEN:
        slices.append(ApplySlice(before.seen_at, at, _shares(before.process, process)))
    return ApplyLane(process, at, tuple(slices))


def advance_lanes(
    before: Sequence[ApplyLane], subscription: Subscription, at: datetime, pool: PoolSample | None
) -> tuple[ApplyLane, ...]:
    """Stock views cannot tell a pool's worker from a streaming one, nor whether a leader applies or dispatches."""
    earlier = {lane.process.pid: lane for lane in before}
    detailed = {process.pid: process for process in pool.processes} if pool else {}
    lanes = []
    for process in subscription.processes:
        detail = detailed.get(process.pid)
        if pool and detail and (detail.role == "pool" or process.state != "lock wait"):
            lanes.append(_continued(earlier.get(process.pid), _merged(process, detail), pool.at))
        else:
            lanes.append(_continued(earlier.get(process.pid), process, at))
    return tuple(sorted(lanes, key=lambda lane: (_ORDER.index(lane.process.role), lane.process.pid)))


def _merged(plain: SubscriptionWorker, detail: SubscriptionWorker) -> SubscriptionWorker:
    state = detail.state
    if state == "applying" and plain.state == "lock wait":
        state = "lock wait"
    elif detail.role == "leader" and state != "waiting for workers" and plain.state == "idle":
        state = "idle"
    return replace(detail, state=state)
