"""Lists running and ended vacuums and ANALYZEs, and explains one of them."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Limit, Offset, Page
from pgvac.api.runs.run_filter import RunFilter
from pgvac.api.runs.run_view import RunView, run_view, with_known_names
from pgvac.domain.problems import Reason
from pgvac.domain.runs.estimate.accuracy import Accuracy, accuracy_of
from pgvac.domain.runs.estimate.forecast import Estimate
from pgvac.domain.runs.history_buffer import Gap
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.slowness import IndexCost, index_costs
from pgvac.domain.servers.servers import Server, state_of, why_vacuums_incomplete
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.runs import gaps, runs

router = APIRouter(prefix="/servers/{server_id}", tags=["vacuums"])
_RUNS_TO_SCORE = 200


class Vacuums(Page[RunView]):
    stale: bool
    """The server is not answering, so the items are as they were last seen."""
    hidden: int
    """This many more are running, whose details the monitoring role may not read."""
    incomplete: Reason | None
    """If the list may be missing something, this says why."""


class Runs(Page[RunView]):
    gaps: list[Gap]
    """The periods whose runs were lost, within the time that this page covers."""


async def running_on(console: Console, server: Server) -> Vacuums:
    views = [run_view(run) for run in await console.store.read(runs.running, server.id)]
    return Vacuums(
        items=views,
        total=len(views),
        stale=state_of(server.status, now()) != "up",
        hidden=server.status.hidden_vacuums if server.status else 0,
        incomplete=why_vacuums_incomplete(server, now()),
    )


@router.get("/vacuums")
async def list_vacuums(_: Viewer, console: TheConsole, server: TheServer) -> Vacuums:
    """Lists what is running now, oldest first. An empty list proves that nothing is only if `incomplete` is null."""
    return await running_on(console, server)


async def _views(console: Console, server: Server, page: list[Run]) -> list[RunView]:
    named = await with_known_names(console, server, page)
    return await asyncio.to_thread(lambda: [run_view(run) for run in named])


@router.get("/runs")
async def list_runs(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    filters: RunFilter,
    sort: Literal["ended", "duration"] = "ended",
    limit: Limit = 50,
    offset: Offset = 0,
) -> Runs:
    """Lists ended runs, newest or longest first. `sources` tells how much is known of each."""
    if sort == "duration":
        page, total = await console.store.read(runs.list_ended, server.id, filters, limit, offset, longest_first=True)
        return Runs(items=await _views(console, server, page), total=total, gaps=[])
    # This page's gaps end where the last run of the previous page does, so that run is read too.
    overlap = min(offset, 1)
    page, total = await console.store.read(runs.list_ended, server.id, filters, limit + overlap, offset - overlap)
    until = page[0].ended_at if overlap and page else filters.until
    page = page[overlap:]
    since = page[-1].ended_at if offset + len(page) < total else filters.since
    past_last_page = offset and not page
    lost = [] if past_last_page else await console.store.read(gaps.between, server.id, since, until)
    return Runs(items=await _views(console, server, page), total=total, gaps=lost)


@router.get("/runs/{run_id}")
async def read_run(_: Viewer, console: TheConsole, server: TheServer, run_id: str) -> RunView:
    [run] = await with_known_names(console, server, [await console.store.read(runs.get, server.id, run_id)])
    return run_view(run)


@dataclass(frozen=True)
class RunAnalysis:
    estimates: tuple[Estimate, ...]
    """The estimates as they were made, evenly spaced over the run."""
    indexes: list[IndexCost]


@router.get("/runs/{run_id}/analysis")
async def read_run_analysis(_: Viewer, console: TheConsole, server: TheServer, run_id: str) -> RunAnalysis:
    [run] = await with_known_names(console, server, [await console.store.read(runs.get, server.id, run_id)])
    costs = index_costs(run.indexes, [run])
    return RunAnalysis(run.forecast.kept if run.forecast else (), costs)


@router.get("/accuracy")
async def read_accuracy(_: Viewer, console: TheConsole, server: TheServer) -> Accuracy:
    """Scores the estimates of the last 200 vacuums that took 10 seconds or more and succeeded."""
    return accuracy_of(await console.store.read(runs.scores, server.id, _RUNS_TO_SCORE))
