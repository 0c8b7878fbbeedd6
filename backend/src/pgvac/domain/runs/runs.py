"""A run is one vacuum or ANALYZE of one relation, followed from sample to sample."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from pgvac.domain.runs.estimate import forecast
from pgvac.domain.runs.estimate.forecast import Forecast
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.estimate.shape import Shape, Throttle
from pgvac.domain.runs.lanes import Lane, advance_lanes, shifted_lanes
from pgvac.domain.runs.progress import Progress, ProgressSample
from pgvac.domain.runs.records import RunOutcome, RunRecord
from pgvac.domain.runs.waits import Interval, Spent, add, between
from pgvac.domain.tables.tables import Index, Table, TableRef

MAX_SAMPLE_GAP = timedelta(seconds=1.5)
_ENOUGH_FOR_SLEEP_SHARE_S = 2.0

Source = Literal["record", "samples", "log", "counter"]
"""Where a run was seen, from the most detailed to the least."""


@dataclass(frozen=True)
class Relation:
    """Names as they were during the run, which outlives its table."""

    schema: str
    name: str
    toast_of: TableRef | None
    indexes: tuple[Index, ...]
    shared: bool = False


@dataclass(frozen=True)
class Allowance:
    """What the settings gave a vacuum when it was first seen."""

    memory_bytes: int
    throttle: Throttle | None


@dataclass(frozen=True)
class Run:
    id: str
    progress: Progress
    started_at: datetime
    start_uncertain: bool
    """The start is that of the statement, which may have worked on other tables first."""
    observed_at: datetime
    ended_at: datetime | None
    lanes: tuple[Lane, ...]
    working_s: float
    asleep_s: float
    relation: Relation | None = None
    job_id: str | None = None
    record: RunRecord | None = None
    lanes_exact: bool = False
    """The lanes are the server's own spans, and none is missing."""
    spent: Spent = field(default_factory=Spent)
    forecast: Forecast | None = None
    sources: tuple[Source, ...] = ("samples",)
    ended_between: tuple[datetime, datetime] | None = None
    """Where its end is not known to the millisecond."""
    timed: bool = True
    """False if only its end is known. It then starts there too."""
    counted_as_done: bool = False
    """The table's statistics name it as their last vacuum, which only one that succeeds becomes."""
    log_key: str | None = None
    allowance: Allowance | None = None
    clock_step_s: float = 0.0
    """How far the server's clock was set forward during the run. Its times are all by the clock as it was then set."""

    @property
    def outcome(self) -> RunOutcome | None:
        if self.record:
            return self.record.outcome
        return "succeeded" if self.counted_as_done or self.sources == ("counter",) else None

    @property
    def automatic(self) -> bool:
        return self.progress.started_by != "manual"

    @property
    def seconds(self) -> float:
        return (self.observed_at - self.started_at).total_seconds()

    @property
    def asleep_share(self) -> float | None:
        enough_s = 0 if self.record and self.sleep_measured else _ENOUGH_FOR_SLEEP_SHARE_S
        if self.working_s <= enough_s or self.progress.kind == "vacuum_full":
            return None
        return min(self.asleep_s / self.working_s, 1.0)

    @property
    def sleep_measured(self) -> bool:
        """False where the share comes from how often a sample caught a process asleep."""
        return self.progress.leader.delay_ms is not None or self.progress.counters.delay_ms is not None

    @property
    def needs_names(self) -> bool:
        if self.relation is None or (self.relation.schema == "pg_toast" and self.relation.toast_of is None):
            return True
        known = {None, *(index.oid for index in self.relation.indexes)}
        return any(span.index_oid not in known for lane in self.lanes for span in lane.spans)


def id_from_server(server_id: str, server_run_id: int) -> str:
    """The same for a run's samples and its record, whichever is stored first, and by whichever console."""
    return hashlib.blake2b(f"{server_id} {server_run_id}".encode(), digest_size=12).hexdigest()


def relation_of(table: Table) -> Relation:
    toast_of = table.parent if table.kind == "toast" else None
    return Relation(table.schema, table.name, toast_of, table.indexes, table.shared)


def with_names(run: Run, table: Table) -> Run:
    """Adds what the run lacks. Names that it has stay, since the table may have been renamed since."""
    now = relation_of(table)
    had = run.relation or now
    indexes = {index.oid: index for index in (*now.indexes, *had.indexes)}
    relation = replace(had, toast_of=had.toast_of or now.toast_of, indexes=tuple(indexes.values()), shared=now.shared)
    return replace(run, relation=relation)


def _same_run(before: Progress, now: Progress) -> bool:
    if (before.kind, before.leader.pid, before.table) != (now.kind, now.leader.pid, now.table):
        return False
    if before.server_run_id is not None or now.server_run_id is not None:
        return before.server_run_id == now.server_run_id
    if before.statement_started_at != now.statement_started_at:
        return False
    # `VACUUM t, t` shows its second run only by the scan starting over. ANALYZE does that for each child.
    return now.kind != "vacuum" or (now.counters.heap_blocks_scanned or 0) >= (before.counters.heap_blocks_scanned or 0)


def _throttle_moved(before: Progress, now: Progress) -> bool:
    """By someone's hand. A rebalance between autovacuums happens too often to count."""
    return before.cost != now.cost and any(p.cost and p.cost.source != "settings" for p in (before, now))


def _interval(run: Run, progress: Progress, at: datetime) -> Interval | None:
    gap = at - run.observed_at
    return between(run.progress, progress, gap.total_seconds()) if timedelta(0) <= gap <= MAX_SAMPLE_GAP else None


def _continued(run: Run, progress: Progress, at: datetime) -> Run:
    interval = _interval(run, progress, at)
    working_s, asleep_s = run.working_s, run.asleep_s
    if _throttle_moved(run.progress, progress):
        working_s = asleep_s = 0.0
    elif interval:
        working_s += interval.seconds * interval.processes
        asleep_s += interval.asleep_s * interval.processes
    return replace(
        run,
        progress=progress,
        observed_at=at,
        lanes=advance_lanes(run.lanes, progress.leader, progress.workers, at, interval is not None),
        working_s=working_s,
        asleep_s=asleep_s,
        spent=add(run.spent, interval, progress) if interval else run.spent,
    )


def with_forecast(run: Run, before: Run | None, shape: Shape, precedent: Precedent, autovacuums: int) -> Run:
    """`before` is the run as of the sample before this one."""
    interval = _interval(before, run.progress, run.observed_at) if before else None
    made = forecast.advance(run.forecast, shape, precedent, run.progress, run.lanes, run.seconds, interval, autovacuums)
    return replace(run, forecast=made, allowance=run.allowance or Allowance(shape.memory_bytes, shape.throttle))


def _begun(run_id: str, progress: Progress, at: datetime, absent_at: datetime | None) -> Run:
    started_at, uncertain = progress.started_at, False
    if started_at is None:
        started_at = max(progress.statement_started_at, absent_at or progress.statement_started_at)
        # Autovacuum starts a statement for each table, with its vacuum before its ANALYZE.
        uncertain = absent_at is None and (progress.started_by == "manual" or progress.kind == "analyze")
    lanes = advance_lanes((), progress.leader, progress.workers, at, unbroken=False)
    return Run(run_id, progress, min(started_at, at), uncertain, at, None, lanes, 0.0, 0.0)


def _shifted(run: Run, step: timedelta) -> Run:
    """Its progress keeps the server's own times, by which the next sample knows it."""
    return replace(
        run,
        started_at=run.started_at + step,
        observed_at=run.observed_at + step,
        lanes=shifted_lanes(run.lanes, step),
        clock_step_s=run.clock_step_s + step.total_seconds(),
    )


def _begun_at_step(run_id: str, progress: Progress, at: datetime, absent_at: datetime | None, step: timedelta) -> Run:
    """It may have begun on either side of the step."""
    age = at - (progress.started_at or progress.statement_started_at)
    if abs(age - step) < abs(age):
        return _shifted(_begun(run_id, progress, at - step, absent_at and absent_at - step), step)
    return _begun(run_id, progress, at, absent_at)


def _finished(run: Run, gone_at: datetime) -> Run:
    """It ended some time after it was last seen; that is all a sample can tell."""
    lanes = tuple(Lane(None, lane.spans) for lane in run.lanes)
    between = run.observed_at, max(gone_at, run.observed_at)
    return replace(run, ended_at=run.observed_at, lanes=lanes, ended_between=between)


def advance(
    runs: Sequence[Run],
    sample: ProgressSample,
    previous_at: datetime | None,
    new_id: Callable[[Progress], str],
    step: timedelta = timedelta(0),
) -> tuple[list[Run], list[Run]]:
    """The runs in progress after this sample, and those that have ended.

    `step` is how far the server's clock was set forward since the sample before.
    """
    if step:
        runs, previous_at = [_shifted(run, step) for run in runs], previous_at and previous_at + step
    absent_at = previous_at if previous_at and sample.at - previous_at <= MAX_SAMPLE_GAP else None
    unmatched = list(runs)
    running = []
    for progress in sample.running:
        if run := next((run for run in unmatched if _same_run(run.progress, progress)), None):
            unmatched.remove(run)
            running.append(_continued(run, progress, sample.at))
        else:
            running.append(_begun_at_step(new_id(progress), progress, sample.at, absent_at, step))
    return running, [_finished(run, sample.at) for run in unmatched]
