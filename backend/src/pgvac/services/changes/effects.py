"""Compares what autovacuum did before a change to its settings with what it has done since."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Conflict
from pgvac.domain.tables.churn import churn_of
from pgvac.domain.tables.history import Period
from pgvac.domain.tables.tables import TableKey
from pgvac.services.clock import now
from pgvac.store.changes import changes
from pgvac.store.db.engine import Store
from pgvac.store.runs import runs
from pgvac.store.tables import databases, history

_MAX_PERIOD = timedelta(days=7)
_MIN_PERIOD_BEFORE = timedelta(days=1)


@dataclass(frozen=True)
class AutovacuumActivity:
    since: datetime
    until: datetime
    autovacuums: int
    mean_seconds: float | None
    """The mean duration of the autovacuums whose duration is known."""
    most_dead_rows: int | None
    """The peak number of dead rows. Null for a change to the server's settings."""
    changed_rows: int | None
    """Null for a change to the server's settings."""


@dataclass(frozen=True)
class ChangeEffect:
    before: AutovacuumActivity | None
    """Null if pgvac was not monitoring the server yet."""
    after: AutovacuumActivity
    """Covers the time until the change was undone, and at most a week."""


async def _activity_in(store: Store, server_id: str, table_id: str | None, period: Period) -> AutovacuumActivity:
    wanted = runs.RunCriteria(["vacuum"], table_id, automatic=True, since=period.started_at, until=period.ended_at)
    run_count, mean_seconds = await store.read(runs.count_and_mean_seconds, server_id, wanted)
    peak_dead_rows = changed_rows = None
    if table_id:
        readings = await store.read(history.of_table, server_id, TableKey.parse(table_id), period)
        if churn := churn_of(*readings, period):
            peak_dead_rows, changed_rows = churn.most_dead_rows, round(churn.totals[-1].changes)
    return AutovacuumActivity(period.started_at, period.ended_at, run_count, mean_seconds, peak_dead_rows, changed_rows)


async def _monitored_since(store: Store, server_id: str, table_id: str | None) -> datetime | None:
    if table_id:
        keys = [TableKey.parse(table_id)]
    else:
        keys = [database.key(0) for database in await store.read(databases.of_server, server_id)]
    return min(filter(None, [await store.read(history.first_at, server_id, key) for key in keys]), default=None)


async def effect_of(store: Store, change: Change) -> ChangeEffect:
    if not (change.changed_settings and change.server_id):
        raise Conflict("Only a change to settings that was applied has an effect to show.", None)
    server_id, table_id, changed_at = change.server_id, change.table.id if change.table else None, change.created_at
    ended_at = (await store.read(changes.get, change.undone_by)).created_at if change.undone_by else now()
    ended_at = min(ended_at, changed_at + _MAX_PERIOD)
    monitored_since, before = await _monitored_since(store, server_id, table_id), None
    if monitored_since and monitored_since < changed_at:
        started_at = max(changed_at - max(ended_at - changed_at, _MIN_PERIOD_BEFORE), monitored_since)
        before = await _activity_in(store, server_id, table_id, Period(started_at, changed_at))
    return ChangeEffect(before, await _activity_in(store, server_id, table_id, Period(changed_at, ended_at)))
