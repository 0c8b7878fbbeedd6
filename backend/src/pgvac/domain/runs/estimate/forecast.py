"""The estimator's entry points. Each forecast is a pure function of the one before it and the next sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pgvac.domain.runs.estimate.cache import kept_fraction
from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.evidence import StageEvidence, evidence_after_gap, evidence_after_interval
from pgvac.domain.runs.estimate.inputs import NO_DELAY, CostDelay, VacuumInputs
from pgvac.domain.runs.estimate.outlook import Outlook, Remaining, Sleep, infer
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.estimate.position import STAGES, Position, Stage, next_position
from pgvac.domain.runs.estimate.run_effort import (
    dead_rows_so_far,
    effort_behind,
    expects_reading,
    fraction_done_by_cost,
    with_dead_density,
)
from pgvac.domain.runs.lanes import Lane
from pgvac.domain.runs.progress import Progress
from pgvac.domain.runs.waits import SampleInterval

MAX_KEPT_ESTIMATES = 60
# A sample is up to a quarter of a second old, however little is left.
_MIN_DEVIATION_S = 0.3
# After a shorter first step of the scan, the next would look like a jump over skipped pages.
_MIN_FIRST_STEP_S = 0.15
# A scan that takes this long while the statistics say that it has nothing to read shows that they are out of date.
_UNEXPLAINED_SCAN_S = 0.2
# The observed sleep overrules the settings when they disagree for this long.
_SLEEP_WINDOW_S = 10
# While other workers share the cost limit, their number is uncertain by up to this spread.
_SHARING_SPREAD = 0.5
# An adaptive limit follows a load that nobody can foresee, and may differ from its past by this spread.
_ADAPTING_SPREAD = 0.6


@dataclass(frozen=True)
class Estimate:
    """What pgvac estimated at one moment of a run."""

    elapsed_seconds: float
    remaining_seconds: Remaining
    share: float
    """The fraction of the whole run that was done."""


@dataclass(frozen=True)
class Forecast:
    """The estimator's state for one run, with its latest result."""

    position: Position = field(default_factory=Position)
    evidence: dict[Stage, StageEvidence] = field(default_factory=dict)
    priced: bool = True
    """The cost-based delay was known throughout the run."""
    elapsed_s: float = 0.0
    slept_at_s: float | None = None
    """The vacuum was last observed to sleep at this elapsed time."""
    unslept_s: float = 0.0
    """By its settings, it should have slept this long since then."""
    outlook: Outlook | None = None
    share: float = 0.0
    """The fraction of the whole run that is done. It never falls, and stays below 1."""
    workers: dict[Stage, int] = field(default_factory=dict)
    """The parallel workers that each stage was observed to have, which replace the planned number."""
    earlier_runs: int = 0
    kept: tuple[Estimate, ...] = ()
    """Earlier estimates, evenly spaced over the run so far."""
    outdated: bool = False
    """The scan has shown the table's statistics to be out of date, so they are ignored."""
    cached_fraction: float = 0.0
    kept_fraction: float = 0.0
    cache_chances: dict[str, float] = field(default_factory=dict)
    """The chance of each cache state, by its name."""
    rest_of_stage: Effort | None = None
    """The effort that the current stage has left. If the run ends now, that was done in the time pending."""
    extension_method: str | None = None
    found_per_counted: float | None = None
    """The finished scan found this many dead rows for each one that the statistics had counted."""
    mean_autovacuums: float = 1.0
    """This many autovacuum workers have shared the cost limit, on average over about as long as the run has left."""
    mean_limit: float | None = None
    """The same average of an adaptive cost limit."""


def _delay_in_force(inputs: VacuumInputs, progress: Progress, autovacuums: int) -> CostDelay | None:
    """A patched server reports it. For a stock server it comes from the settings, if pgvac has them."""
    if cost := progress.cost:
        return NO_DELAY if cost.source == "failsafe" else CostDelay(cost.delay_ms, cost.limit)
    if inputs.throttle and autovacuums > 1:
        return replace(inputs.throttle, limit=max(inputs.throttle.limit // autovacuums, 1))
    return inputs.throttle


def _max_pages_read_in(seconds: float, inputs: VacuumInputs) -> float:
    """No page is free, so the cost-based delay bounds how many a scan can read."""
    cheapest = min(inputs.page_costs.hit, inputs.page_costs.miss)
    if not inputs.throttle or not inputs.throttle.delay_ms or not cheapest or seconds > _SLEEP_WINDOW_S:
        return math.inf
    return (seconds / inputs.throttle.sleep_per_unit_s + inputs.throttle.limit) / cheapest


def _workers_of_stage(position: Position, inputs: VacuumInputs, expected_on_indexes: int) -> int:
    """A worker exits when no index is left to begin, so one that had only a quick index may never have been sampled."""
    done = position.indexes_done or 0
    if position.stage != "indexes" or len(inputs.indexes) - done > position.workers + 1:
        return position.workers
    return max(position.workers, min(expected_on_indexes, position.workers + done))


def _recent_mean(previous: Forecast, mean: float, value: float, passed_s: float) -> float:
    left_s = previous.outlook.remaining.likely if previous.outlook else 0
    memory_s = min(previous.elapsed_s, left_s)
    weight = passed_s / (passed_s + memory_s) if memory_s else 1
    return mean + weight * (value - mean)


def _adaptive_sleep_ahead(delay: CostDelay, mean_limit: float) -> Sleep:
    spread = math.hypot(math.log(mean_limit / delay.limit) / 2, _ADAPTING_SPREAD)
    return Sleep(replace(delay, limit=mean_limit).sleep_per_unit_s, spread)


def _sleep_ahead(sleep_per_unit_s: float | None, autovacuums: int, mean_autovacuums: float) -> Sleep:
    """Other workers come and go, so the moment's part of the cost limit is no guide to a long run's."""
    if not sleep_per_unit_s:
        return Sleep(sleep_per_unit_s)
    ratio = mean_autovacuums / autovacuums
    spread = math.hypot(math.log(ratio) / 2, _SHARING_SPREAD * (1 - 1 / mean_autovacuums))
    return Sleep(sleep_per_unit_s * ratio, spread)


def _checked_against_sleep(sleep_per_unit_s: float | None, forecast: Forecast) -> float | None:
    """A stock server's settings may not apply to the run: the failsafe drops them, and a reload may not reach it."""
    if forecast.unslept_s > _SLEEP_WINDOW_S:
        return 0.0
    sleeps = forecast.slept_at_s is not None and forecast.elapsed_s - forecast.slept_at_s < _SLEEP_WINDOW_S
    return None if sleeps and not sleep_per_unit_s else sleep_per_unit_s


def _evenly_spaced(estimates: Sequence[Estimate]) -> tuple[Estimate, ...]:
    """Keeps the first estimate in each interval. The intervals double as the run grows."""
    spacing_s = 2 ** math.ceil(math.log2(max(estimates[-1].elapsed_seconds / MAX_KEPT_ESTIMATES, 0.5)))
    by_interval = {estimate.elapsed_seconds // spacing_s: estimate for estimate in reversed(estimates)}
    return tuple(reversed(by_interval.values()))


def _contradicts_statistics(forecast: Forecast) -> bool:
    scan = forecast.evidence.get("scan", StageEvidence())
    return not scan.effort.seconds and scan.pending.seconds > _UNEXPLAINED_SCAN_S and forecast.position.scanned > 0


def _with_min_range(left: Remaining) -> Remaining:
    low_s = max(min(left.low, left.likely - _MIN_DEVIATION_S), 0)
    return Remaining(low_s, left.likely, max(left.high, left.likely + _MIN_DEVIATION_S))


def _with_expected_dead_rows(inputs: VacuumInputs, precedent: Precedent) -> VacuumInputs:
    if inputs.dead_rows is None or precedent.found_per_counted is None:
        return inputs
    return replace(inputs, dead_rows=inputs.dead_rows * precedent.found_per_counted)


def predict(inputs: VacuumInputs, precedent: Precedent) -> Outlook:
    """Estimates a vacuum that has not started."""
    inputs = with_dead_density(_with_expected_dead_rows(inputs, precedent), Position(), precedent.dead_density)
    return infer(inputs, Position(), {}, precedent, Sleep((inputs.throttle or NO_DELAY).sleep_per_unit_s)).outlook


def update_forecast(
    previous: Forecast | None,
    inputs: VacuumInputs,
    precedent: Precedent,
    progress: Progress,
    lanes: Sequence[Lane],
    elapsed_s: float,
    interval: SampleInterval | None,
    autovacuums: int,
) -> Forecast:
    """`interval` is None after a gap in the samples. `autovacuums` is the number that share the cost limit."""
    too_early = previous is None and elapsed_s < _MIN_FIRST_STEP_S
    measured = interval if previous else None
    previous = previous or Forecast()
    passed_s = max(elapsed_s - previous.elapsed_s, 0)
    shares_limit = inputs.shares_budget and (not progress.cost or progress.cost.source == "settings")
    autovacuums = max(autovacuums, 1) if shares_limit else 1
    counted_dead_rows = inputs.dead_rows
    adaptive_limit = progress.cost.limit if progress.cost and progress.cost.reason else None

    # First find the position, and correct the inputs by what the run has shown.
    inputs = _with_expected_dead_rows(inputs, precedent)
    inputs = replace(inputs, throttle=_delay_in_force(inputs, progress, autovacuums))
    if not previous.outdated and _contradicts_statistics(previous) and not expects_reading(inputs):
        previous = replace(previous, outdated=True, position=Position())
    if previous.outdated:
        inputs = replace(inputs, changed_rows=None, dead_rows=None, skippable_fraction=0)
    position = Position()
    if not too_early:
        since_position_s = passed_s if previous.position.scanned else elapsed_s
        sleeps = progress.cost or (interval and interval.asleep_s)
        # An adaptive limit may have been far higher between two samples.
        max_read = _max_pages_read_in(since_position_s, inputs) if sleeps and not adaptive_limit else math.inf
        position = next_position(previous.position, progress, lanes, inputs.visible_pages, max_read, passed_s)
    workers = dict(previous.workers)
    if interval and previous.position.stage == position.stage:
        workers[position.stage] = _workers_of_stage(position, inputs, workers.get("indexes", inputs.index_workers))
    scan_time = previous.evidence.get("scan", StageEvidence()).time
    inputs = replace(
        with_dead_density(inputs, position, precedent.dead_density),
        index_workers=workers.get("indexes", inputs.index_workers),
        mostly_asleep=scan_time.asleep_s > scan_time.awake_s,
        heap_workers=workers.get("scan", inputs.heap_workers),
        index_cleanup="off" if progress.mode == "failsafe" else inputs.index_cleanup,
    )
    scan_is_over = position.scanned >= inputs.pages and bool(inputs.indexes)
    forecast = replace(
        previous,
        elapsed_s=elapsed_s,
        position=position,
        workers=workers,
        earlier_runs=precedent.runs,
        extension_method=inputs.extension_method,
        found_per_counted=dead_rows_so_far(inputs, position) / counted_dead_rows
        if scan_is_over and counted_dead_rows
        else None,
        mean_autovacuums=_recent_mean(previous, previous.mean_autovacuums, autovacuums, passed_s)
        if shares_limit
        else 1.0,
        mean_limit=adaptive_limit
        and _recent_mean(previous, previous.mean_limit or adaptive_limit, adaptive_limit, passed_s),
    )

    # Then compare the effort gained since the last sample with the time that it took.
    sleep_per_unit_s = inputs.throttle.sleep_per_unit_s if inputs.throttle else None
    if measured:
        before, after = effort_behind(inputs, previous.position, position), effort_behind(inputs, position, position)
        gained = {stage: after[stage] - before[stage] for stage in STAGES}
        if measured.asleep_s:
            forecast = replace(forecast, slept_at_s=elapsed_s, unslept_s=0)
        else:
            missing_sleep_s = sum(gained.values(), Effort()).units * (sleep_per_unit_s or 0)
            forecast = replace(forecast, unslept_s=previous.unslept_s + missing_sleep_s)
    if not progress.cost:
        sleep_per_unit_s = _checked_against_sleep(sleep_per_unit_s, forecast)
    if measured:
        evidence = evidence_after_interval(
            previous.evidence, previous.position, position, gained, measured, sleep_per_unit_s
        )
    else:
        evidence = evidence_after_gap(previous.evidence, previous.position, position, passed_s)

    # Last, estimate the time left and the fraction done.
    if inputs.throttle and forecast.mean_limit:
        sleep = _adaptive_sleep_ahead(inputs.throttle, forecast.mean_limit)
    else:
        sleep = _sleep_ahead(sleep_per_unit_s, autovacuums, forecast.mean_autovacuums)
    outlook, cache_chances, ahead = infer(inputs, position, evidence, precedent, sleep)
    outlook = replace(outlook, remaining=_with_min_range(outlook.remaining))
    if measured:
        # The rest of the progress bar is spread over the time left, so a longer estimate slows the bar down.
        worked_s, left_s = measured.awake_s + measured.asleep_s, max(outlook.remaining.likely, _MIN_DEVIATION_S)
        done = previous.share + (1 - previous.share) * worked_s / (worked_s + left_s)
    else:
        # The run may have been blocked during the gap, so only its position can be trusted.
        done = fraction_done_by_cost(inputs, position, ahead)
    done = max(min(done, 0.99), previous.share)
    return replace(
        forecast,
        evidence=evidence,
        priced=previous.priced and sleep_per_unit_s is not None,
        outlook=outlook,
        cached_fraction=inputs.cached_fraction,
        kept_fraction=kept_fraction(inputs),
        cache_chances={name: round(chance, 3) for name, chance in cache_chances.items()},
        rest_of_stage=ahead.efforts[position.stage],
        share=done,
        kept=_evenly_spaced([*previous.kept, Estimate(elapsed_s, outlook.remaining, done)]),
    )
