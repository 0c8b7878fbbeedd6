"""A run as the API shows it."""

from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.runs.estimate.forecast import Remaining
from pgvac.domain.runs.estimate.position import STAGES, Stage
from pgvac.domain.runs.lanes import Span
from pgvac.domain.runs.progress import UNKNOWN_PID, Cost, Counters, RunKind, VacuumProcess
from pgvac.domain.runs.records import RunOutcome, RunRecord
from pgvac.domain.runs.runs import Run, Source, with_names
from pgvac.domain.runs.slowness import Slowness, slowness_of
from pgvac.domain.servers.servers import Server
from pgvac.domain.tables.history import Period
from pgvac.domain.tables.tables import Index, TableRef
from pgvac.services.console import Console
from pgvac.store.tables import tables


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
class StageView:
    stage: Stage
    spent_seconds: float
    """As far as it was watched."""
    remaining_seconds: float


@dataclass(frozen=True)
class EstimateView:
    share: float
    """Of the whole run. It never falls."""
    index_passes: int
    """Expected in all."""
    stages: list[StageView]
    earlier_runs: int
    """Of this table, that it draws on."""


@dataclass(frozen=True)
class RunView:
    """Times are by the server's clock. Names are null while the table cannot be resolved."""

    id: str
    kind: RunKind
    sources: tuple[Source, ...]
    pid: int | None
    """Null only for an ended run that was counted, or logged without it."""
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
    ended_between: Period | None
    """Where `ended_at` is not exact."""
    seconds: float | None
    """So far, or in all. Null where only its end is known; `started_at` then repeats that."""
    outcome: RunOutcome | None
    """Null while it runs, and for a run that only samples saw."""
    record: RunRecord | None
    per_process: bool
    lanes_exact: bool
    cost: Cost | None
    counters: Counters
    sleep: Sleep | None
    remaining_seconds: Remaining | None
    estimate: EstimateView | None
    slowness: Slowness | None
    leader: ProcessView | None
    workers: list[ProcessView]
    lanes: list[LaneView]


def _estimate(run: Run) -> tuple[Remaining | None, EstimateView | None]:
    if run.ended_at or not run.forecast or not (outlook := run.forecast.outlook):
        return None, None
    spent = {stage: (seen.time + seen.pending).seconds for stage, seen in run.forecast.evidence.items()}
    stages = [StageView(stage, spent.get(stage, 0), outlook.stage_seconds[stage]) for stage in STAGES]
    return outlook.remaining, EstimateView(run.forecast.share, outlook.passes, stages, run.forecast.earlier_runs)


def view_of(run: Run) -> RunView:
    progress, relation = run.progress, run.relation
    indexes = relation.indexes if relation else ()
    names: dict[int | None, str] = {index.oid: index.name for index in indexes}

    def process(p: VacuumProcess) -> ProcessView:
        index = names.get(p.index_oid)
        return ProcessView(p.pid, p.phase, index, p.index_oid, p.blocks_done, p.blocks_total, p.delay_ms, p.wait_event)

    share = run.asleep_share
    remaining, estimate = _estimate(run)
    pid = None if progress.leader.pid == UNKNOWN_PID else progress.leader.pid
    return RunView(
        id=run.id,
        kind=progress.kind,
        sources=run.sources,
        pid=pid,
        database=progress.database,
        schema=(relation.schema or None) if relation else None,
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
        ended_between=Period(*run.ended_between) if run.ended_between else None,
        seconds=run.seconds if run.timed else None,
        outcome=run.outcome,
        record=run.record,
        lanes_exact=run.lanes_exact,
        cost=progress.cost,
        per_process=progress.server_run_id is not None,
        counters=progress.counters,
        sleep=None if share is None else Sleep(share, run.sleep_measured),
        remaining_seconds=remaining,
        estimate=estimate,
        slowness=slowness_of(run),
        leader=process(progress.leader) if pid else None,
        workers=[process(lane.process) for lane in run.lanes[1:] if lane.process],
        lanes=[LaneView(lane.process.pid if lane.process else None, lane.spans) for lane in run.lanes],
    )


async def with_known_names(console: Console, server: Server, found: list[Run]) -> list[Run]:
    """A short vacuum of a new table can end before any sweep has seen the table or its indexes."""
    keys = {run.progress.table for run in found if run.needs_names}
    known = await console.store.read(tables.by_key, server.id, keys) if keys else {}
    return [with_names(run, table) if (table := known.get(run.progress.table)) else run for run in found]
