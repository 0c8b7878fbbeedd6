"""A table's past: its figures, its runs and the changes made to it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from fastapi import APIRouter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Instant, Page
from pgvac.domain.changes.changes import Change
from pgvac.domain.changes.outside_changes import SKEW, OutsideChange, outside_changes
from pgvac.domain.problems import Invalid
from pgvac.domain.runs.slowness import IndexCost, index_costs
from pgvac.domain.runs.timeline import Slices
from pgvac.domain.tables.history import Period, Point, series
from pgvac.store.changes import changes
from pgvac.store.runs import runs, timeline
from pgvac.store.tables import history as points
from pgvac.store.tables import tables

router = APIRouter(prefix="/servers/{server_id}/tables/{table_id}", tags=["tables"])
_SLICES = 400
_RUNS_FOR_INDEX_COSTS = 20


@dataclass(frozen=True)
class History:
    since: datetime
    until: datetime
    """No later than the last sweep."""
    points: list[Point]
    """Each value holds until the next point, except across a blackout."""
    blackouts: list[Period]
    runs: Slices
    changes: list[Change]
    """To its reloptions and the server's settings, made through pgvac."""
    outside_changes: list[OutsideChange]


@router.get("/history")
async def read_history(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    table_id: str,
    since: Instant | None = None,
    until: Instant | None = None,
) -> History:
    """By default all that is kept."""
    if since and until and until <= since:
        raise Invalid("until must be later than since.", "Swap them.")
    store = console.store
    table, database = await store.read(tables.get, server.id, table_id)
    assert database.reading
    swept_at = points.as_stored(database.reading.at)
    until = min(until or swept_at, swept_at)
    shown = Period(min(since or await store.read(points.first_at, server.id, table.key) or until, until), until)
    blackouts = await store.read(points.blackouts_in, server.id, database, shown)
    own, of_database = await store.read(points.of_table, server.id, table.key, shown)
    skew = SKEW + timedelta(seconds=abs(server.status.clock_ahead_s) if server.status else 0)
    # A change made just before the period is first seen within it.
    reach = Period(min(own[0][0], shown.started_at) - skew, until + skew) if own else shown
    made = await store.read(changes.affecting, server.id, str(table.key), reach)
    return History(
        since=shown.started_at,
        until=shown.ended_at,
        points=series(own, of_database, blackouts, shown),
        blackouts=blackouts,
        runs=await store.read(timeline.of_table, server.id, table_id, shown, _SLICES),
        changes=[c for c in made if c.state == "applied" and shown.started_at <= c.created_at <= until],
        outside_changes=outside_changes(own, made, skew),
    )


@router.get("/index-costs")
async def list_index_costs(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> Page[IndexCost]:
    """Each index's share of the table's last 20 vacuums, beside how often it is scanned."""
    table, _database = await console.store.read(tables.get, server.id, table_id)
    wanted = runs.Filter(["vacuum"], table_id, outcome="succeeded")
    latest, _total = await console.store.read(runs.finished, server.id, wanted, _RUNS_FOR_INDEX_COSTS, 0)
    return Page(items=index_costs(table.indexes, latest), total=len(table.indexes))
