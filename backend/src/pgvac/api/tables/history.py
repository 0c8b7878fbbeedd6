"""Routes for a table's past: its figures, its runs and the changes made to it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from fastapi import APIRouter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Instant, Page
from pgvac.domain.changes.changes import Change, for_display
from pgvac.domain.changes.outside_changes import CLOCK_SKEW, OutsideChange, outside_changes
from pgvac.domain.problems import Invalid
from pgvac.domain.runs.slowness import IndexCost, index_costs
from pgvac.domain.runs.timeline import Slices
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.history import Period, Point, chart_points
from pgvac.store.changes import changes
from pgvac.store.runs import runs, timeline
from pgvac.store.tables import history, tables

router = APIRouter(prefix="/servers/{server_id}/tables/{table_id}", tags=["tables"])
_RUN_SLICES = 400
_RUNS_FOR_INDEX_COSTS = 20


@dataclass(frozen=True, kw_only=True)
class HistoryChange(Change):
    display_before: Edits
    display_after: Edits
    """`before` and `after` as a DBA would write them, such as `1GB`."""


def _for_history(change: Change) -> HistoryChange:
    before, after = for_display(change.kind, change.before), for_display(change.kind, change.after)
    return HistoryChange(**vars(change), display_before=before, display_after=after)


@dataclass(frozen=True)
class TableHistory:
    since: datetime
    until: datetime
    """This is never later than the last reading of the table's statistics."""
    points: list[Point]
    """Each value holds until the next point, except across a blackout."""
    blackouts: list[Period]
    """The periods in which pgvac could not read the table's database."""
    runs: Slices
    changes: list[HistoryChange]
    """Changes that pgvac made to the table's storage parameters or to the server's settings."""
    outside_changes: list[OutsideChange]
    """Changes to its storage parameters that were not made through pgvac."""


@router.get("/history")
async def read_history(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    table_id: str,
    since: Instant | None = None,
    until: Instant | None = None,
) -> TableHistory:
    """Returns all of the table's history that is kept, unless `since` or `until` narrows it."""
    if since and until and until <= since:
        raise Invalid("until must be later than since.", "Swap them.")
    store = console.store
    table, database = await store.read(tables.get, server.id, table_id)
    assert database.reading
    swept_at = history.as_stored(database.reading.at)
    until = min(until or swept_at, swept_at)
    since = min(since or await store.read(history.first_at, server.id, table.key) or until, until)
    period = Period(since, until)
    blackouts = await store.read(history.blackouts_in, server.id, database, period)
    table_history, database_history = await store.read(history.of_table, server.id, table.key, period)
    skew = CLOCK_SKEW + timedelta(seconds=abs(server.status.clock_ahead_s) if server.status else 0)
    # A sweep within the period may be the first to see a change that pgvac made just before it.
    wider_period = Period(min(table_history[0][0], since) - skew, until + skew) if table_history else period
    audited = await store.read(changes.affecting, server.id, str(table.key), wider_period)
    applied = [change for change in audited if change.state == "applied" and since <= change.created_at <= until]
    return TableHistory(
        since=since,
        until=until,
        points=chart_points(table_history, database_history, blackouts, period),
        blackouts=blackouts,
        runs=await store.read(timeline.of_table, server.id, table_id, period, _RUN_SLICES),
        changes=[_for_history(change) for change in applied],
        outside_changes=outside_changes(table_history, audited, skew),
    )


@router.get("/index-costs")
async def list_index_costs(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> Page[IndexCost]:
    """Lists each index with its fraction of the time in the table's last 20 vacuums, and how often it is scanned."""
    table, _database = await console.store.read(tables.get, server.id, table_id)
    filters = runs.RunCriteria(["vacuum"], table_id, outcome="succeeded")
    latest_runs, _total = await console.store.read(runs.list_ended, server.id, filters, _RUNS_FOR_INDEX_COSTS, 0)
    return Page(items=index_costs(table.indexes, latest_runs), total=len(table.indexes))
