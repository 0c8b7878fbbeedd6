"""Vacuums and ANALYZEs: those in progress, and those that have ended."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from pgvac.api.callers import TheConsole, TheServer, Viewer
from pgvac.api.shapes import Limit, Offset, Page
from pgvac.domain.lanes import Span
from pgvac.domain.problems import Reason
from pgvac.domain.progress import Cost, Counters, Process, RunKind
from pgvac.domain.records import Outcome, Record
from pgvac.domain.ring import Gap
from pgvac.domain.runs import Run, with_names
from pgvac.domain.servers import Server, state_of, why_incomplete
from pgvac.domain.tables import Index, TableRef
from pgvac.services.console import Console, now
from pgvac.store import gaps, runs, tables

router = APIRouter(prefix="/servers/{server_id}", tags=["vacuums"])


@dataclass(frozen=True)
class ProcessView:
    pid: int
    phase: str
    index: str | None
    index_oid: int | None
    blocks_done: int | None
    blocks_total: int | None
    delay_ms: float | None
    wait_event: str | None


@dataclass(frozen=True)
class LaneView:
    """A seat that successive workers take. The first is the leader's; `pid` is null while it is empty."""

    pid: int | None
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Sleep:
    share: float
    measured: bool


@dataclass(frozen=True)
class Remaining:
    low: float
    likely: float
    high: float


@dataclass(frozen=True)
class RunView:
    """Times are by the server's clock. Names are null while the table cannot be resolved."""

    id: str
    kind: RunKind
    pid: int
    database: str
    schema: str | None
    table: str | None
    table_id: str
    toast_of: TableRef | None
    indexes: tuple[Index, ...]
    job_id: str | None
    started_by: str | None
    mode: str | None
    phase: str
    started_at: datetime
    start_uncertain: bool
    observed_at: datetime
    ended_at: datetime | None
    outcome: Outcome | None
    """Null while it runs, and for a run that only samples saw."""
    record: Record | None
    per_process: bool
    lanes_exact: bool
    cost: Cost | None
    counters: Counters
    sleep: Sleep | None
    remaining_seconds: Remaining | None
    leader: ProcessView
    workers: list[ProcessView]
    lanes: list[LaneView]


class Vacuums(Page[RunView]):
    stale: bool
    """The items are as last seen; the server is not answering."""
    hidden: int
    incomplete: Reason | None


class Runs(Page[RunView]):
    gaps: list[Gap]
    """Where runs were lost, within the time that this page covers."""


def _view(run: Run) -> RunView:
    progress, relation = run.progress, run.relation
    indexes = relation.indexes if relation else ()
    names: dict[int | None, str] = {index.oid: index.name for index in indexes}

    def process(p: Process) -> ProcessView:
        index = names.get(p.index_oid)
        return ProcessView(p.pid, p.phase, index, p.index_oid, p.blocks_done, p.blocks_total, p.delay_ms, p.wait_event)

    share = run.asleep_share
    return RunView(
        id=run.id,
        kind=progress.kind,
        pid=progress.leader.pid,
        database=progress.database,
        schema=relation.schema if relation else None,
        table=relation.name if relation else None,
        table_id=str(progress.table),
        toast_of=relation.toast_of if relation else None,
        indexes=indexes,
        job_id=run.job_id,
        started_by=progress.started_by,
        mode=progress.mode,
        phase=progress.phase,
        started_at=run.started_at,
        start_uncertain=run.start_uncertain,
        observed_at=run.observed_at,
        ended_at=run.ended_at,
        outcome=run.record.outcome if run.record else None,
        record=run.record,
        lanes_exact=run.lanes_exact,
        cost=progress.cost,
        per_process=progress.server_run_id is not None,
        counters=progress.counters,
        sleep=None if share is None else Sleep(share, run.sleep_measured),
        remaining_seconds=None,
        leader=process(progress.leader),
        workers=[process(lane.process) for lane in run.lanes[1:] if lane.process],
        lanes=[LaneView(lane.process.pid if lane.process else None, lane.spans) for lane in run.lanes],
    )


async def _named(console: Console, server: Server, found: list[Run]) -> list[Run]:
    """A short vacuum of a new table can end before any sweep has seen the table or its indexes."""
    keys = {run.progress.table for run in found if run.needs_names}
    known = await console.store.read(tables.by_key, server.id, keys) if keys else {}
    return [with_names(run, table) if (table := known.get(run.progress.table)) else run for run in found]


async def running_on(console: Console, server: Server) -> Vacuums:
    views = [_view(run) for run in await console.store.read(runs.running, server.id)]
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


@router.get("/runs")
async def list_runs(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    kind: Annotated[list[RunKind] | None, Query(description="By default, both kinds of vacuum.")] = None,
    table_id: str | None = None,
    job_id: str | None = None,
    outcome: Outcome | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Runs:
    """Ended, newest first. All of them while the server's `recording` is on; otherwise those that a sample saw."""
    wanted = runs.Filter(kind or ("vacuum", "vacuum_full"), table_id, job_id, outcome)
    # The last run of the page before marks where this one's time begins.
    earlier = min(offset, 1)
    found, total = await console.store.read(runs.finished, server.id, wanted, limit + earlier, offset - earlier)
    before, found = (found[0].ended_at if earlier and found else None), found[earlier:]
    since = found[-1].ended_at if offset + len(found) < total else None
    lost = [] if offset and not found else await console.store.read(gaps.between, server.id, since, before)
    return Runs(items=[_view(run) for run in await _named(console, server, found)], total=total, gaps=lost)


@router.get("/runs/{run_id}")
async def read_run(_: Viewer, console: TheConsole, server: TheServer, run_id: str) -> RunView:
    [run] = await _named(console, server, [await console.store.read(runs.get, server.id, run_id)])
    return _view(run)
