"""Shows all of a server's runs on one time axis."""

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
_MIN_PERIOD = timedelta(minutes=1)


@dataclass(frozen=True)
class Timeline:
    since: datetime
    until: datetime
    slices: Slices
    max_slots: int | None
    """The current value of autovacuum_max_workers."""
    blackouts: list[Period]
    """pgvac was not sampling in these periods, so their runs are known only from the other sources."""


@router.get("/timeline")
async def read_timeline(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    filters: RunFilter,
    slices: Annotated[int, Query(ge=1, le=2000)] = 200,
) -> Timeline:
    """The default period is from the first run that is kept until now."""
    store, capabilities = console.store, server.capabilities
    first_start, last_end = await store.read(timeline.extent, server.id)
    until = filters.until or max(now(), last_end or now())
    since = filters.since or min(first_start or until, until - _MIN_PERIOD)
    period = Period(since, until if until > since else since + _MIN_PERIOD)
    all_databases = await store.read(databases.of_server, server.id)
    connected = next((d for d in all_databases if capabilities and d.name == capabilities.database), None)
    return Timeline(
        since=period.started_at,
        until=period.ended_at,
        slices=await store.read(timeline.read, server.id, filters, period, slices),
        max_slots=capabilities.autovacuum_max_workers if capabilities else None,
        blackouts=await store.read(history.blackouts_in, server.id, connected, period) if connected else [],
    )
