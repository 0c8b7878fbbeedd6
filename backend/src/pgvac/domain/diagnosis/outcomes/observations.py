"""What no single activity snapshot shows. Each diagnosis passes this on to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.table_locks import MODES_THAT_BLOCK_VACUUM
from pgvac.domain.horizon.xmin_horizon import Holder

# After a longer gap, the console or the server was down, or the server's clock was set.
_MAX_GAP = timedelta(minutes=2)
_BUSY_WINDOW_NAPTIMES = 2
_MAX_HOLDERS_NAMED, _MAX_LOCK_REQUESTS = 5, 100


@dataclass(frozen=True, kw_only=True)
class HorizonTrail:
    """A database's xmin horizon has been at least one autovacuum_naptime behind at every snapshot since `since`."""

    database_oid: int
    since: datetime
    from_start: bool
    """It was already so when pgvac began to watch."""
    min_lag_s: float
    max_lag_s: float
    earlier_holders_lag_s: float
    """The longest lag before the present holder became the oldest."""
    holder_id: str
    labels: tuple[str, ...]
    """The latest few holders that were the oldest, ending with the present one."""


@dataclass(frozen=True)
class LockRequest:
    """A session waited for an autovacuum's lock. The server cancels that autovacuum after deadlock_timeout."""

    table_id: str
    at: datetime
    description: str


@dataclass(frozen=True, kw_only=True)
class Observations:
    at: datetime
    since: datetime
    """pgvac has watched the server without a break since then, under the present autovacuum_naptime."""
    naptime_s: int
    busy_fraction: float
    """The fraction of the last few autovacuum_naptime intervals in which no autovacuum worker was free."""
    trails: tuple[HorizonTrail, ...]
    lock_requests: tuple[LockRequest, ...]


def lagging_holders(holders: Sequence[Holder], snapshot: ActivitySnapshot) -> list[Holder]:
    """Selects the holders that keep rows for at least one autovacuum_naptime."""
    return [
        holder
        for holder in holders
        if int(holder.xid) < snapshot.completed_xid
        and (snapshot.at - holder.since).total_seconds() >= snapshot.limits.naptime_s
    ]


def _trails(
    previous: Observations | None, activity: ActivityState, holders: Sequence[Holder]
) -> Iterator[HorizonTrail]:
    snapshot = activity.snapshot
    earlier_trails = {trail.database_oid: trail for trail in previous.trails} if previous else {}
    lagging = lagging_holders(holders, snapshot)
    for database in snapshot.databases:
        if not (
            of_database := lagging_holders(xmin_horizon.holders_of_database(lagging, activity, database.oid), snapshot)
        ):
            continue
        oldest = of_database[0]
        lag_s = (snapshot.at - oldest.since).total_seconds()
        trail = earlier_trails.get(database.oid)
        is_same_holder = trail is not None and trail.holder_id == oldest.id
        labels = [label for label in (trail.labels if trail else ()) if label != oldest.label]
        yield HorizonTrail(
            database_oid=database.oid,
            since=trail.since if trail else snapshot.at,
            from_start=trail.from_start if trail else previous is None,
            min_lag_s=min(trail.min_lag_s, lag_s) if trail else lag_s,
            max_lag_s=max(trail.max_lag_s, lag_s) if trail else lag_s,
            earlier_holders_lag_s=(trail.earlier_holders_lag_s if is_same_holder else trail.max_lag_s) if trail else 0,
            holder_id=oldest.id,
            labels=(*labels, oldest.label)[-_MAX_HOLDERS_NAMED:],
        )


def _lock_requests(earlier: Sequence[LockRequest], snapshot: ActivitySnapshot) -> tuple[LockRequest, ...]:
    by_table = {request.table_id: request for request in earlier}
    applications = {backend.pid: backend.application for backend in snapshot.backends}
    for worker in snapshot.autovacuum_workers:
        wait = next((wait for wait in snapshot.waits if worker.pid in wait.blockers), None)
        if wait and worker.table and worker.vacuum == "autovacuum":
            application = f" ({name})" if (name := applications.get(wait.pid)) else ""
            mode = MODES_THAT_BLOCK_VACUUM.get(wait.mode, wait.mode)
            description = f"pid {wait.pid}{application} asked for a lock in {mode} mode"
            by_table.pop(str(worker.table), None)
            by_table[str(worker.table)] = LockRequest(str(worker.table), snapshot.at, description)
    return tuple(by_table.values())[-_MAX_LOCK_REQUESTS:]


def observe(earlier: Observations | None, activity: ActivityState, holders: Sequence[Holder]) -> Observations:
    snapshot, naptime_s = activity.snapshot, activity.snapshot.limits.naptime_s
    is_unbroken = earlier and timedelta(0) <= snapshot.at - earlier.at <= _MAX_GAP and earlier.naptime_s == naptime_s
    previous = earlier if is_unbroken and not snapshot.standby else None
    busy_fraction = 0.0
    if previous:
        weight = min((snapshot.at - previous.at).total_seconds() / (_BUSY_WINDOW_NAPTIMES * naptime_s), 1)
        busy_fraction = previous.busy_fraction * (1 - weight) + (weight if activity.saturated_since else 0)
    return Observations(
        at=snapshot.at,
        since=previous.since if previous else snapshot.at,
        naptime_s=naptime_s,
        busy_fraction=busy_fraction,
        trails=tuple(_trails(previous, activity, holders)),
        lock_requests=_lock_requests(earlier.lock_requests if earlier else (), snapshot),
    )
