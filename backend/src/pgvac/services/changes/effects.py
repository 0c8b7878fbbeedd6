"""What autovacuum did before a change to its settings, and what it has done since."""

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

_LONGEST, _SHORTEST_BEFORE = timedelta(days=7), timedelta(days=1)


@dataclass(frozen=True)
class Side:
    since: datetime
    until: datetime
    autovacuums: int
    mean_seconds: float | None
    """Of those whose duration is known."""
    most_dead_rows: int | None
    """Null for a whole server, like the next."""
    changed_rows: int | None


@dataclass(frozen=True)
class Effect:
    before: Side | None
    """Null if pgvac was not watching yet."""
    after: Side
    """Until it was undone, and at most a week."""


async def _side(store: Store, server_id: str, table_id: str | None, shown: Period) -> Side:
    wanted = runs.Filter(["vacuum"], table_id, automatic=True, since=shown.started_at, until=shown.ended_at)
    number, mean_s = await store.read(runs.summed, server_id, wanted)
    churn = table_id and churn_of(
        *await store.read(history.of_table, server_id, TableKey.parse(table_id), shown), shown
    )
    rows = (churn.most_dead_rows, round(churn.totals[-1].changes)) if churn else (None, None)
    return Side(shown.started_at, shown.ended_at, number, mean_s, *rows)


async def effect_of(store: Store, change: Change) -> Effect:
    if change.kind not in ("reloptions", "settings") or change.state != "applied" or not change.server_id:
        raise Conflict("Only a change to settings that was applied has an effect to show.", None)
    at, table_id = change.created_at, change.table.id if change.table else None
    ended_at = (await store.read(changes.get, change.undone_by)).created_at if change.undone_by else now()
    ended_at = min(ended_at, at + _LONGEST)
    known = await store.read(databases.of_server, change.server_id)
    keys = [TableKey.parse(table_id)] if table_id else [database.key(0) for database in known]
    first_at = min(
        filter(None, [await store.read(history.first_at, change.server_id, key) for key in keys]), default=None
    )
    before = first_at and first_at < at and Period(max(at - max(ended_at - at, _SHORTEST_BEFORE), first_at), at)
    return Effect(
        await _side(store, change.server_id, table_id, before) if before else None,
        await _side(store, change.server_id, table_id, Period(at, ended_at)),
    )
