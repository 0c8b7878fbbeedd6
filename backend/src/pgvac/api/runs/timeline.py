"""All of a server's runs on one axis of time."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.runs.run_filter import RunFilter
from pgvac.domain.runs.timeline import Slices
from pgvac.domain.tables.history import Period
from pgvac.services.clock import now
from pgvac.store.runs import timeline
from pgvac.store.tables import databases, history

router = APIRouter(prefix="/servers/{server_id}", tags=["vacuums"])
_SHORTEST = timedelta(minutes=1)


@dataclass(frozen=True)
class Timeline:
    since: datetime
    until: datetime
    slices: Slices
    max_slots: int | None
    """autovacuum_max_workers, as it is now."""
    blackouts: list[Period]
    """When pgvac did not watch. Runs from then are known only from the counters, a log or the server's record."""


@router.get("/timeline")
async def read_timeline(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    wanted: RunFilter,
    slices: Annotated[int, Query(ge=1, le=2000)] = 200,
) -> Timeline:
    """By default from the first run that is kept until now."""
    store, found = console.store, server.capabilities
    first_start, last_end = await store.read(timeline.extent, server.id)
    until = wanted.until or max(now(), last_end or now())
    since = wanted.since or min(first_start or until, until - _SHORTEST)
    shown = Period(since, until if until > since else since + _SHORTEST)
    home = next(
        (d for d in await store.read(databases.of_server, server.id) if found and d.name == found.database), None
    )
    return Timeline(
        since=shown.started_at,
        until=shown.ended_at,
        slices=await store.read(timeline.read, server.id, wanted, shown, slices),
        max_slots=found.autovacuum_max_workers if found else None,
        blackouts=await store.read(history.blackouts_in, server.id, home, shown) if home else [],
    )
