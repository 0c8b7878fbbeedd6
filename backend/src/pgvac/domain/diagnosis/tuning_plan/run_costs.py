"""Works out what a table's vacuum costs: the time that it is awake, and the cost units that it sleeps for.

A duration holds only for the budget that the run had, and for the number of workers that it shared that with. Awake
time and cost units hold for any. Measured runs give their size, and the estimator how they grow between vacuums.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import fmean, median

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.tuning_plan.capacity import COST_DELAY, COST_LIMIT, Budget
from pgvac.domain.diagnosis.tuning_plan.facts import ActiveTable, WorkerTime
from pgvac.domain.runs.cost_limits import LimitPeriod
from pgvac.domain.runs.estimate import rough
from pgvac.domain.runs.estimate.forecast import predict
from pgvac.domain.runs.estimate.inputs import inputs_for
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities

_MIN_OBSERVED_S = 3
_UNTIMED_RUN_S = 0.15
"""The duration assumed for a run that began and ended between two samples."""
# Samples are a quarter of a second apart, so they do not show a shorter time awake than this.
_MIN_SAMPLED_AWAKE_S = 1.5
_ANALYZE_SAMPLE_PAGES = 30_000
_ROUNDS_TO_SETTLE = 12
# Under a lower limit, PostgreSQL would forgive part of the cost.
_SLOWEST = Budget(200, 100)


@dataclass(frozen=True)
class Work:
    awake_s: float
    units: float

    def seconds(self, sleep_per_unit_s: float) -> float:
        return self.awake_s + self.units * sleep_per_unit_s

    def times(self, factor: float) -> "Work":
        return Work(self.awake_s * factor, self.units * factor)


class Sharing:
    """Tells how many workers shared the budget at any time."""

    def __init__(self, worker_times: Iterable[WorkerTime], outside_budget: Container[str]) -> None:
        shared = [run for run in worker_times if run.seconds and run.table_id not in outside_budget]
        starts = ((run.ended_s - (run.seconds or 0), 1) for run in shared)
        self._times_s: list[float] = []
        self._workers: list[int] = []
        for at_s, change in sorted([*starts, *((run.ended_s, -1) for run in shared)]):
            self._times_s.append(at_s)
            self._workers.append(change + (self._workers[-1] if self._workers else 0))

    def workers_between(self, start_s: float, end_s: float) -> float:
        """Returns the harmonic mean, since a run gets on fastest while it shares with the fewest."""
        first, last = bisect_right(self._times_s, start_s), bisect_right(self._times_s, end_s)
        edges = [start_s, *self._times_s[first:last], end_s]
        workers = [self._workers[first - 1] if first else 0, *self._workers[first:last]]
        share_s = sum((end - start) / max(n, 1) for (start, end), n in zip(pairwise(edges), workers, strict=True))
        return (end_s - start_s) / share_s if share_s > 0 else 1.0


def _mean_sleep_per_unit_s(periods: Sequence[LimitPeriod], delay_ms: float, asleep_fraction: float) -> float:
    """Averages an adaptive limit's sleep over the cost units. Most of those are spent while the limit is high.

    How many each period has depends on the time awake for a unit, which follows from the average in turn.
    """
    sleeps_s = [Budget(period.limit, delay_ms).sleep_per_unit_s for period in periods]
    mean_s = min(sleeps_s)
    for _ in range(_ROUNDS_TO_SETTLE):
        awake_s = mean_s * (1 - asleep_fraction) / max(asleep_fraction, 0.001)
        units = [period.seconds / (awake_s + sleep_s) for period, sleep_s in zip(periods, sleeps_s, strict=True)]
        mean_s = fmean(sleeps_s, units) if any(units) else mean_s
    return mean_s


@dataclass(frozen=True)
class MeasuredRun:
    """An autovacuum, or a running automatic ANALYZE, that was sampled for long enough to show how much it sleeps."""

    run: Run
    seconds: float
    """For a running vacuum, this includes its estimated time left."""
    asleep_fraction: float
    budget: Budget
    sharing_workers: float

    @property
    def is_vacuum(self) -> bool:
        return self.run.progress.kind == "vacuum"

    @property
    def left_fraction(self) -> float:
        return 1 - self.run.seconds / self.seconds

    @cached_property
    def work(self) -> Work:
        sleep_per_unit_s = self.budget.sleep_per_unit_s * self.sharing_workers
        if self.run.cost_limits and sleep_per_unit_s:
            sleep_per_unit_s = _mean_sleep_per_unit_s(self.run.cost_limits, self.budget.delay_ms, self.asleep_fraction)
        units = self.seconds * self.asleep_fraction / sleep_per_unit_s if sleep_per_unit_s else 0
        return Work(self.seconds * (1 - self.asleep_fraction), units)

    @property
    def shows_awake_time(self) -> bool:
        return self.run.sleep_measured or self.run.seconds * (1 - self.asleep_fraction) >= _MIN_SAMPLED_AWAKE_S

    @property
    def disk_fraction(self) -> float:
        """The fraction of its samples that showed it waiting to read or write."""
        caught = self.run.spent.caught
        return (caught.get("io", 0) + caught.get("wal", 0)) / (sum(caught.values()) or 1)


def _budget_of(run: Run, present: Budget, changed_s: float | None) -> Budget | None:
    """Returns None if the run's speed changed on the way, so that its sleep does not tell its cost units.

    An adaptive limit does not count, since the run has its course.
    """
    cost, throttle = run.progress.cost, run.allowance.throttle if run.allowance else None
    if (cost and cost.ignores_settings) or (run.record and run.record.cost_overridden):
        return None
    at_start = Budget(throttle.limit, throttle.delay_ms) if throttle else None
    if changed_s is None or run.started_at.timestamp() > changed_s or at_start == present:
        return at_start or present
    return at_start if run.ended_at and run.ended_at.timestamp() < changed_s else None


def measured_runs(
    table: ActiveTable, budget: Budget, sharing: Sharing | None, changed_s: float | None
) -> list[MeasuredRun]:
    """Returns the table's running and last autovacuums, newest first. A table with its own budget has no `sharing`."""
    measured = []
    for run in filter(None, (table.running, *table.facts.runs)):
        usable = run.outcome == "succeeded" and run.timed if run.ended_at else run.seconds >= _MIN_OBSERVED_S
        if not (run.automatic and usable) or run.asleep_fraction is None or run.seconds <= 0:
            continue
        if (run_budget := _budget_of(run, budget, changed_s)) is None:
            continue
        outlook = run.forecast.outlook if run.forecast and not run.ended_at else None
        workers = sharing.workers_between(run.started_at.timestamp(), run.observed_at.timestamp()) if sharing else 1
        seconds = run.seconds + (outlook.remaining.likely if outlook else 0)
        measured.append(MeasuredRun(run, seconds, run.asleep_fraction, run_budget, workers))
    return measured


def mean_durations(worker_times: Iterable[WorkerTime], kind: str, since_s: float) -> dict[str, float]:
    """Returns the mean duration of each table's runs of that kind, by the table's id."""
    durations = defaultdict(list)
    for run in worker_times:
        if run.kind == kind and not run.running and run.ended_s - (run.seconds or 0) >= since_s:
            durations[run.table_id].append(max(run.seconds or 0, _UNTIMED_RUN_S))
    return {table_id: fmean(seconds) for table_id, seconds in durations.items()}


def _estimated_seconds(
    facts: TableFacts, capabilities: Capabilities, dead: float, inserted: float, budget: Budget
) -> float:
    table = facts.table
    due = replace(
        table,
        dead_rows=round(dead),
        visible_share=max(1 - inserted / max(table.rows or 0, 1), 0),
        triggers=replace(table.triggers, analyze=replace(table.triggers.analyze, value=round(dead + inserted))),
        reloptions=table.reloptions | {COST_LIMIT: f"{budget.limit:g}", COST_DELAY: f"{budget.delay_ms:g}"},
    )
    inputs = inputs_for(due, facts.reading, capabilities, automatic=True, aggressive=False)
    # Until runs show otherwise, the plan allows for pages that have to be read and dirtied.
    return predict(replace(inputs, buffer_pages=0), Precedent()).remaining.likely


def estimated_work(facts: TableFacts, capabilities: Capabilities, dead: float, inserted: float) -> tuple[Work, float]:
    """Returns the work of a vacuum that finds that many rows, and the power of their number that it grows with."""
    awake_s = _estimated_seconds(facts, capabilities, dead, inserted, Budget(1, 0))
    whole_s, quarter_s = (
        _estimated_seconds(facts, capabilities, dead * part, inserted * part, _SLOWEST) for part in (1, 0.25)
    )
    growth = min(max(math.log(whole_s / quarter_s, 4), 0), 1) if whole_s > 0 and quarter_s > 0 else 0.0
    return Work(awake_s, max(whole_s - awake_s, 0) / _SLOWEST.sleep_per_unit_s), growth


def estimated_analyze_work(facts: TableFacts) -> Work:
    pages = (facts.table.size_bytes or 0) / facts.reading.block_size
    cached = pages <= facts.setting("shared_buffers") / 2
    page_cost = facts.setting("vacuum_cost_page_hit" if cached else "vacuum_cost_page_miss")
    return Work(rough.analyze(facts.table, ()).likely, min(pages, _ANALYZE_SAMPLE_PAGES) * page_cost)


def work_of_run(measured: MeasuredRun, estimate: Work) -> Work:
    """The estimate supplies what the run cannot show: a short time awake, or the cost units where nothing slept."""
    work = measured.work
    awake_s = (
        work.awake_s if measured.shows_awake_time else min(max(estimate.awake_s, work.awake_s), measured.seconds / 2)
    )
    return Work(awake_s, work.units if measured.budget.delay_ms else estimate.units)


def work_of_runs(runs: Sequence[MeasuredRun], estimate: Work) -> Work:
    works = [work_of_run(run, estimate) for run in runs]
    return Work(median(work.awake_s for work in works), median(work.units for work in works))


def work_within(seconds: float, sleep_per_unit_s: float, estimate: Work) -> Work:
    """Fits an estimate to runs of which only the duration is known.

    Where it is too long, its cost units are cut first: it cannot know that pages in shared_buffers are dirty already.
    """
    estimated_s = estimate.seconds(sleep_per_unit_s)
    if seconds >= estimated_s:
        return estimate.times(seconds / estimated_s) if seconds > _UNTIMED_RUN_S and estimated_s else estimate
    if not sleep_per_unit_s:
        return Work(seconds, estimate.units)
    awake_s = min(estimate.awake_s, seconds / 2)
    return Work(awake_s, (seconds - awake_s) / sleep_per_unit_s)
