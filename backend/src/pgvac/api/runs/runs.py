"""Vacuums and ANALYZEs: those in progress, and those that have ended."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Limit, Offset, Page
from pgvac.api.runs.run_filter import RunFilter
from pgvac.api.runs.run_view import RunView, view_of, with_known_names
from pgvac.domain.problems import Reason
from pgvac.domain.runs.estimate.accuracy import Accuracy, accuracy_of
from pgvac.domain.runs.estimate.forecast import Estimate
from pgvac.domain.runs.history_buffer import Gap
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.slowness import IndexCost, index_costs
from pgvac.domain.servers.servers import Server, state_of, why_incomplete
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.runs import gaps, runs

router = APIRouter(prefix="/servers/{server_id}", tags=["vacuums"])
_RUNS_TO_JUDGE = 200


class Vacuums(Page[RunView]):
    stale: bool
    """The items are as last seen; the server is not answering."""
    hidden: int
    incomplete: Reason | None


class Runs(Page[RunView]):
    gaps: list[Gap]
    """Where runs were lost, within the time that this page covers."""


async def running_on(console: Console, server: Server) -> Vacuums:
    views = [view_of(run) for run in await console.store.read(runs.running, server.id)]
    return Vacuums(
        items=views,
        total=len(views),
        stale=state_of(server.status, now()) != "up",
        hidden=server.status.hidden_vacuums if server.status else 0,
        incomplete=why_incomplete(server, now()),
    )


@router.get("/vacuums")
async def list_vacuums(_: Viewer, console: TheConsole, server: TheServer) -> Vacuums:
    """Running now, oldest first. An empty list means none only when `incomplete` is null."""
    return await running_on(console, server)


async def _views(console: Console, server: Server, found: list[Run]) -> list[RunView]:
    named = await with_known_names(console, server, found)
    return await asyncio.to_thread(lambda: [view_of(run) for run in named])


@router.get("/runs")
async def list_runs(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    wanted: RunFilter,
    sort: Literal["ended", "duration"] = "ended",
    limit: Limit = 50,
    offset: Offset = 0,
) -> Runs:
    """Ended, newest or longest first. `sources` tells how much is known of each."""
    if sort == "duration":
        found, total = await console.store.read(runs.finished, server.id, wanted, limit, offset, longest_first=True)
        return Runs(items=await _views(console, server, found), total=total, gaps=[])
    # The last run of the page before marks where this one's time begins.
    earlier = min(offset, 1)
    found, total = await console.store.read(runs.finished, server.id, wanted, limit + earlier, offset - earlier)
    before, found = (found[0].ended_at if earlier and found else None), found[earlier:]
    since = found[-1].ended_at if offset + len(found) < total else wanted.since
    lost = (
        [] if offset and not found else await console.store.read(gaps.between, server.id, since, before or wanted.until)
    )
    return Runs(items=await _views(console, server, found), total=total, gaps=lost)


@router.get("/runs/{run_id}")
async def read_run(_: Viewer, console: TheConsole, server: TheServer, run_id: str) -> RunView:
    [run] = await with_known_names(console, server, [await console.store.read(runs.get, server.id, run_id)])
    return view_of(run)


@dataclass(frozen=True)
class RunAnalysis:
    estimates: tuple[Estimate, ...]
    """As they were made, evenly spaced over the run."""
    indexes: list[IndexCost]


@router.get("/runs/{run_id}/analysis")
async def read_run_analysis(_: Viewer, console: TheConsole, server: TheServer, run_id: str) -> RunAnalysis:
    [run] = await with_known_names(console, server, [await console.store.read(runs.get, server.id, run_id)])
    costs = index_costs(run.relation.indexes if run.relation else (), [run])
    return RunAnalysis(run.forecast.kept if run.forecast else (), costs)


@router.get("/accuracy")
async def read_accuracy(_: Viewer, console: TheConsole, server: TheServer) -> Accuracy:
    """How near the estimates came, over the last 200 vacuums that took 10 seconds or more and succeeded."""
    return accuracy_of(await console.store.read(runs.scores, server.id, _RUNS_TO_JUDGE))
