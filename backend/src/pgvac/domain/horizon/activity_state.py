"""The latest vitals of a server, with what has to be remembered from earlier ones."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.counter_rates import CounterReading, with_mark
from pgvac.domain.horizon.lock_chains import chains_of, walk
from pgvac.domain.tables.tables import TableKey

_REMEMBERED = timedelta(days=1)
_MOST_TRUNCATIONS = 50
_UNBROKEN = timedelta(seconds=30)


@dataclass(frozen=True)
class Truncation:
    """A vacuum was seen to hold up other sessions while it cut off a table's empty end."""

    table: TableKey
    at: datetime
    victims: int


@dataclass(frozen=True)
class ActivityState:
    vitals: ActivitySnapshot
    marks: tuple[CounterReading, ...]
    saturated_since: datetime | None
    """Every autovacuum slot has been taken since then."""
    truncations: tuple[Truncation, ...]


def _saturated_since(before: ActivityState | None, vitals: ActivitySnapshot) -> datetime | None:
    if len(workers := vitals.autovacuums) < vitals.limits.max_workers:
        return None
    if before and before.saturated_since and vitals.at - before.vitals.at < _UNBROKEN:
        return before.saturated_since
    return max((worker.started_at or vitals.at for worker in workers), default=None)


def _truncations(before: ActivityState | None, vitals: ActivitySnapshot) -> tuple[Truncation, ...]:
    seen = {one.table: one for one in (before.truncations if before else ()) if vitals.at - one.at < _REMEMBERED}
    for node in (node for chain in chains_of(vitals) for node in walk(chain.root)):
        if node.truncating and node.victims and node.table_id:
            key = TableKey.parse(node.table_id)
            earlier = seen.pop(key, None)
            seen[key] = Truncation(key, vitals.at, max(node.victims, earlier.victims if earlier else 0))
    return tuple(seen.values())[-_MOST_TRUNCATIONS:]


def shifted(watch: ActivityState, step: timedelta) -> ActivityState:
    """As if the server's clock had always been as it was just set."""
    return ActivityState(
        replace(watch.vitals, at=watch.vitals.at + step),
        tuple(replace(mark, at=mark.at + step) for mark in watch.marks),
        watch.saturated_since and watch.saturated_since + step,
        tuple(replace(one, at=one.at + step) for one in watch.truncations),
    )


def advance(
    before: ActivityState | None, vitals: ActivitySnapshot, checkpoint: CounterReading | None = None
) -> ActivityState:
    """The last checkpoint gives a first look a rate."""
    marks = before.marks if before else (checkpoint,) if checkpoint else ()
    now = CounterReading(vitals.at, vitals.next_xid, vitals.next_multixact, vitals.members.used)
    return ActivityState(vitals, with_mark(marks, now), _saturated_since(before, vitals), _truncations(before, vitals))
