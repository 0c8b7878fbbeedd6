"""The activity state: a server's latest activity snapshot, and what pgvac remembers from earlier ones."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.counter_rates import CounterReading, append_counter_reading
from pgvac.domain.horizon.lock_chains import find_lock_chains, walk_chain
from pgvac.domain.horizon.standby_holds import SentFeedback, TracedHold
from pgvac.domain.tables.tables import TableKey

_TRUNCATION_RETENTION = timedelta(days=1)
_MAX_TRUNCATIONS = 50
# After a longer gap between two snapshots, an autovacuum worker may have been free in between.
_MAX_SNAPSHOT_GAP = timedelta(seconds=30)


@dataclass(frozen=True)
class Truncation:
    """A vacuum blocked other sessions while it truncated the empty pages at the end of this table."""

    table: TableKey
    at: datetime
    blocked_sessions: int
    """The highest number of sessions that it blocked at once."""


@dataclass(frozen=True)
class ActivityState:
    snapshot: ActivitySnapshot
    counter_readings: tuple[CounterReading, ...]
    saturated_since: datetime | None
    """Every autovacuum worker has been busy since this time."""
    truncations: tuple[Truncation, ...]
    traced_holds: dict[str, TracedHold] = field(default_factory=dict)
    """What monitored standbys showed of the holds that their feedback causes, by the holder's `trace_key`."""
    sent_feedback: SentFeedback | None = None


def _saturated_since(previous: ActivityState | None, snapshot: ActivitySnapshot) -> datetime | None:
    if len(workers := snapshot.autovacuum_workers) < snapshot.limits.max_workers:
        return None
    if previous and previous.saturated_since and snapshot.at - previous.snapshot.at < _MAX_SNAPSHOT_GAP:
        return previous.saturated_since
    return max((worker.started_at or snapshot.at for worker in workers), default=None)


def _truncations(previous: ActivityState | None, snapshot: ActivitySnapshot) -> tuple[Truncation, ...]:
    by_table = {
        truncation.table: truncation
        for truncation in (previous.truncations if previous else ())
        if snapshot.at - truncation.at < _TRUNCATION_RETENTION
    }
    for chain in find_lock_chains(snapshot):
        for session in walk_chain(chain.root):
            if session.truncating and session.victims and session.table_id:
                table = TableKey.parse(session.table_id)
                earlier = by_table.pop(table, None)
                blocked_sessions = max(session.victims, earlier.blocked_sessions if earlier else 0)
                by_table[table] = Truncation(table, snapshot.at, blocked_sessions)
    return tuple(by_table.values())[-_MAX_TRUNCATIONS:]


def next_activity_state(
    previous: ActivityState | None, snapshot: ActivitySnapshot, checkpoint: CounterReading | None = None
) -> ActivityState:
    """With the counters of the last `checkpoint`, even a server's first snapshot has a rate."""
    readings = previous.counter_readings if previous else ()
    if checkpoint and not readings:
        readings = (checkpoint,)
    latest = CounterReading(snapshot.at, snapshot.next_xid, snapshot.next_multixact, snapshot.members.used)
    return ActivityState(
        snapshot,
        append_counter_reading(readings, latest),
        _saturated_since(previous, snapshot),
        _truncations(previous, snapshot),
    )


def after_clock_step(activity: ActivityState, step: timedelta) -> ActivityState:
    """Moves every remembered time along with a step of the server's clock, so that durations and rates stay true."""
    return ActivityState(
        replace(activity.snapshot, at=activity.snapshot.at + step),
        tuple(replace(reading, at=reading.at + step) for reading in activity.counter_readings),
        activity.saturated_since and activity.saturated_since + step,
        tuple(replace(truncation, at=truncation.at + step) for truncation in activity.truncations),
    )
