"""Follows runs from one sample of the progress views to the next: which continue, which are new and which ended."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pgvac.domain.runs.cost_limits import LimitPeriod, with_period
from pgvac.domain.runs.estimate.forecast import update_forecast
from pgvac.domain.runs.estimate.inputs import VacuumInputs
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.lanes import Lane, extend_lanes, shifted_lanes
from pgvac.domain.runs.progress import Progress, ProgressSample
from pgvac.domain.runs.runs import Run, RunSettings
from pgvac.domain.runs.stalls import next_standstill
from pgvac.domain.runs.waits import SampleInterval, add_interval, interval_between

# Nothing is assumed of the time between two samples that are further apart than this.
_MAX_SAMPLE_GAP = timedelta(seconds=1.5)


def _is_same_run(before: Progress, now: Progress) -> bool:
    if (before.kind, before.leader.pid, before.table) != (now.kind, now.leader.pid, now.table):
        return False
    if before.server_run_id is not None or now.server_run_id is not None:
        return before.server_run_id == now.server_run_id
    if before.statement_started_at != now.statement_started_at:
        return False
    # Only the scan starting over reveals the second run of `VACUUM t, t`. ANALYZE starts over for each child table.
    return now.kind != "vacuum" or (now.counters.heap_blocks_scanned or 0) >= (before.counters.heap_blocks_scanned or 0)


def _delay_was_overridden(before: Progress, now: Progress) -> bool:
    """Rebalancing or adapting autovacuum's cost limit does not count, since it happens too often."""
    if before.cost and now.cost and before.cost.reason and now.cost.reason:
        return before.cost.delay_ms != now.cost.delay_ms and "override" in (before.cost.source, now.cost.source)
    return before.cost != now.cost and any(p.cost and p.cost.ignores_settings for p in (before, now))


def _cost_limits(run: Run, progress: Progress, interval: SampleInterval | None) -> tuple[LimitPeriod, ...]:
    if not (interval and (cost := progress.cost) and cost.reason):
        return run.cost_limits
    latest = LimitPeriod(run.seconds, run.seconds + interval.seconds, cost.limit, cost.reason)
    return with_period(run.cost_limits, latest)


def _interval_since(run: Run, progress: Progress, at: datetime) -> SampleInterval | None:
    gap = at - run.observed_at
    if timedelta(0) <= gap <= _MAX_SAMPLE_GAP:
        return interval_between(run.progress, progress, gap.total_seconds())
    return None


def _continued(run: Run, progress: Progress, at: datetime) -> Run:
    interval = _interval_since(run, progress, at)
    working_s, asleep_s = run.working_s, run.asleep_s
    if _delay_was_overridden(run.progress, progress):
        working_s = asleep_s = 0.0
    elif interval:
        working_s += interval.seconds * interval.processes
        asleep_s += interval.asleep_s * interval.processes
    return replace(
        run,
        progress=progress,
        observed_at=at,
        lanes=extend_lanes(run.lanes, progress.leader, progress.workers, at, contiguous=interval is not None),
        working_s=working_s,
        asleep_s=asleep_s,
        spent=add_interval(run.spent, interval, progress) if interval else run.spent,
        standstill=next_standstill(run.standstill, run.progress, progress, at),
        cost_limits=_cost_limits(run, progress, interval),
    )


def _new_run(run_id: str, progress: Progress, at: datetime, absent_at: datetime | None) -> Run:
    """`absent_at` is the time of a sample just before, which did not show the run yet."""
    started_at, uncertain = progress.started_at, False
    if progress.kind == "analyze" and progress.started_by != "manual":
        # Its statement may have vacuumed the table first, and an earlier start would count the worker twice.
        started_at = at
    elif started_at is None:
        started_at = max(progress.statement_started_at, absent_at or progress.statement_started_at)
        # Autovacuum starts a statement for each table, whereas a manual statement may cover several.
        uncertain = absent_at is None and progress.started_by == "manual"
    lanes = extend_lanes((), progress.leader, progress.workers, at, contiguous=False)
    standstill = next_standstill(None, None, progress, at)
    return Run(run_id, progress, min(started_at, at), uncertain, at, None, lanes, 0.0, 0.0, standstill=standstill)


def _shifted(run: Run, clock_step: timedelta) -> Run:
    """The times in its progress stay as the server reports them, because they identify it in the next sample."""
    return replace(
        run,
        started_at=run.started_at + clock_step,
        observed_at=run.observed_at + clock_step,
        lanes=shifted_lanes(run.lanes, clock_step),
        clock_step_s=run.clock_step_s + clock_step.total_seconds(),
        standstill=run.standstill and run.standstill.shifted(clock_step),
    )


def _started(run_id: str, progress: Progress, at: datetime, absent_at: datetime | None, clock_step: timedelta) -> Run:
    """If the clock was just set, the run began on whichever side of that makes it the youngest."""
    age = at - (progress.started_at or progress.statement_started_at)
    if abs(age - clock_step) < abs(age):
        return _shifted(_new_run(run_id, progress, at - clock_step, absent_at and absent_at - clock_step), clock_step)
    return _new_run(run_id, progress, at, absent_at)


def ended_run(run: Run, absent_at: datetime) -> Run:
    """Samples tell only that it ended between the last one that showed it and the first that did not."""
    lanes = tuple(Lane(None, lane.spans) for lane in run.lanes)
    bounds = run.observed_at, max(absent_at, run.observed_at)
    return replace(run, ended_at=run.observed_at, lanes=lanes, ended_between=bounds, standstill=None)


def apply_sample(
    runs: Sequence[Run],
    sample: ProgressSample,
    previous_at: datetime | None,
    new_id: Callable[[Progress], str],
    step: timedelta = timedelta(0),
) -> tuple[list[Run], list[Run]]:
    """Returns the runs that are in progress after this sample, and those that have ended.

    `step` is how far the server's clock was set forward since the previous sample.
    """
    if step:
        runs, previous_at = [_shifted(run, step) for run in runs], previous_at and previous_at + step
    absent_at = previous_at if previous_at and sample.at - previous_at <= _MAX_SAMPLE_GAP else None
    unmatched = list(runs)
    running = []
    for progress in sample.running:
        if run := next((run for run in unmatched if _is_same_run(run.progress, progress)), None):
            unmatched.remove(run)
            running.append(_continued(run, progress, sample.at))
        else:
            running.append(_started(new_id(progress), progress, sample.at, absent_at, step))
    return running, [ended_run(run, sample.at) for run in unmatched]


def with_forecast(run: Run, previous: Run | None, inputs: VacuumInputs, precedent: Precedent, autovacuums: int) -> Run:
    """`previous` is the same run as of the sample before."""
    interval = _interval_since(previous, run.progress, run.observed_at) if previous else None
    forecast = update_forecast(
        run.forecast, inputs, precedent, run.progress, run.lanes, run.seconds, interval, autovacuums
    )
    return replace(run, forecast=forecast, allowance=run.allowance or RunSettings(inputs.memory_bytes, inputs.throttle))
