"""The estimator's entry points. Each forecast is a pure function of the one before it and the next sample."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.inputs import CostDelay, VacuumInputs
from pgvac.domain.runs.estimate.outlook import (
    ASSUMED_SLEEP_PER_UNIT_S,
    MIN_DEVIATION_S,
    Outlook,
    Remaining,
    dead_rows_ahead,
    outlook_at,
)
from pgvac.domain.runs.estimate.pace import Precedent, StageEvidence, TimeSpent
from pgvac.domain.runs.estimate.position import STAGES, Position, Stage, next_position
from pgvac.domain.runs.estimate.run_effort import effort_behind, fraction_done_by_cost, with_dead_density
from pgvac.domain.runs.lanes import Lane
from pgvac.domain.runs.progress import Progress
from pgvac.domain.runs.waits import SampleInterval

MAX_KEPT_ESTIMATES = 60
# Each sleep lasts about this much longer than the delay asks for.
_SLEEP_OVERRUN_MS = 0.1
# After a shorter first step of the scan, the next would look like a jump over skipped pages.
_MIN_FIRST_STEP_S = 0.15
# A scan that takes this long while the statistics say that it has nothing to read shows that they are out of date.
_UNEXPLAINED_SCAN_S = 0.2
# The observed sleep overrules the settings when they disagree for this long.
_SLEEP_WINDOW_S = 10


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

    @property
    def reusable_evidence(self) -> dict[Stage, StageEvidence]:
        """Sleep under an unknown delay is left out, since it says nothing of a later run's cost units."""
        if self.priced:
            return self.evidence
        return {stage: replace(evidence, throttled_units=0) for stage, evidence in self.evidence.items()}


def _sleep_per_unit_s(delay: CostDelay) -> float:
    return (delay.delay_ms + _SLEEP_OVERRUN_MS) / 1000 / delay.limit if delay.delay_ms else 0.0


def _configured_sleep_per_unit_s(inputs: VacuumInputs, progress: Progress, autovacuums: int) -> float | None:
    """A patched server reports the delay in force. For a stock server it comes from the settings, if pgvac has them."""
    if cost := progress.cost:
        return 0.0 if cost.source == "failsafe" else _sleep_per_unit_s(CostDelay(cost.delay_ms, cost.limit))
    if inputs.throttle is None:
        return None
    return _sleep_per_unit_s(inputs.throttle) * (max(autovacuums, 1) if inputs.shares_budget else 1)


def _checked_against_sleep(sleep_per_unit_s: float | None, forecast: Forecast) -> float | None:
    """A stock server's settings may not apply to the run: the failsafe drops them, and a reload may not reach it."""
    if forecast.unslept_s > _SLEEP_WINDOW_S:
        return 0.0
    sleeps = forecast.slept_at_s is not None and forecast.elapsed_s - forecast.slept_at_s < _SLEEP_WINDOW_S
    return None if sleeps and not sleep_per_unit_s else sleep_per_unit_s


def _evidence_after_gap(previous: Forecast, position: Position, gap_s: float) -> dict[Stage, StageEvidence]:
    """Time in which pgvac did not sample the run is no evidence of its pace."""
    evidence = {stage: replace(old, pending=TimeSpent(), blind=False) for stage, old in previous.evidence.items()}
    current = previous.evidence.get(position.stage, StageEvidence())
    if position == previous.position and current.pending.seconds > 0:
        # The same index is still under way, and is assumed to have spent the gap as it spent its time before.
        evidence[position.stage] = replace(current, pending=current.pending * (1 + gap_s / current.pending.seconds))
    elif position.stage in ("indexes", "cleanup"):
        evidence[position.stage] = replace(current, pending=TimeSpent(), blind=True)
    return evidence


def _interval_fractions(
    previous: Forecast, position: Position, gained: Mapping[Stage, Effort], seconds: float, sleep_per_unit_s: float
) -> dict[Stage, float]:
    """Divides an interval among the stages that it covers, in proportion to the effort that each has gained."""
    previous_stage = previous.position.stage
    if (previous_stage, previous.position.rounds) == (position.stage, position.rounds):
        return {position.stage: 1.0}
    weights = {stage: max(gained[stage].seconds + gained[stage].units * sleep_per_unit_s, 0) for stage in STAGES}
    if previous.evidence.get(previous_stage, StageEvidence()).pending.seconds:
        # Most of the time for that stage's gain has already been counted as pending.
        weights[previous_stage] = min(weights[previous_stage], seconds / 2)
    weights[position.stage] = weights[position.stage] or seconds / 2
    return {stage: weight / sum(weights.values()) for stage, weight in weights.items() if weight}


def _evidence_after_interval(
    previous: Forecast,
    position: Position,
    gained: Mapping[Stage, Effort],
    interval: SampleInterval,
    sleep_per_unit_s: float | None,
) -> dict[Stage, StageEvidence]:
    """Sets the time since the last sample against the effort that the position has gained."""
    if sleep_per_unit_s is None:
        sleep_per_unit_s = ASSUMED_SLEEP_PER_UNIT_S
    units_slept_for = interval.asleep_s / sleep_per_unit_s if sleep_per_unit_s else 0
    spent = TimeSpent(interval.awake_s, interval.asleep_s, units_slept_for)
    evidence = dict(previous.evidence)
    for stage, fraction in _interval_fractions(previous, position, gained, spent.seconds, sleep_per_unit_s).items():
        old = evidence.get(stage, StageEvidence())
        pending = old.pending + spent * fraction
        if gained[stage].seconds <= 0 and stage == position.stage:
            evidence[stage] = replace(old, pending=pending)
        elif old.blind:
            evidence[stage] = replace(old, pending=TimeSpent(), blind=False)
        else:
            throttled_units = old.throttled_units + (gained[stage].units if sleep_per_unit_s else 0)
            evidence[stage] = StageEvidence(old.effort + gained[stage], old.time + pending, throttled_units)
    return evidence


def _evenly_spaced(estimates: Sequence[Estimate]) -> tuple[Estimate, ...]:
    """Keeps the first estimate in each interval. The intervals double as the run grows."""
    spacing_s = 2 ** math.ceil(math.log2(max(estimates[-1].elapsed_seconds / MAX_KEPT_ESTIMATES, 0.5)))
    by_interval = {estimate.elapsed_seconds // spacing_s: estimate for estimate in reversed(estimates)}
    return tuple(reversed(by_interval.values()))


def _contradicts_statistics(forecast: Forecast) -> bool:
    scan = forecast.evidence.get("scan", StageEvidence())
    return not scan.effort.seconds and scan.pending.seconds > _UNEXPLAINED_SCAN_S and forecast.position.scanned > 0


def predict(inputs: VacuumInputs, precedent: Precedent) -> Outlook:
    """Estimates a vacuum that has not started."""
    sleep_per_unit_s = _sleep_per_unit_s(inputs.throttle) if inputs.throttle else 0.0
    return outlook_at(with_dead_density(inputs, Position()), Position(), {}, precedent, sleep_per_unit_s)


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

    # First find the position, and correct the inputs by what the run has shown.
    if not previous.outdated and _contradicts_statistics(previous):
        previous = replace(previous, outdated=True, position=Position())
    if previous.outdated:
        inputs = replace(inputs, changed_rows=None, dead_rows=None, skippable_fraction=0)
    position = Position()
    if not too_early:
        position = next_position(previous.position, progress, lanes, inputs.visible_pages, passed_s)
    workers = dict(previous.workers)
    if interval and previous.position.stage == position.stage:
        workers[position.stage] = position.workers
    inputs = replace(
        with_dead_density(inputs, position),
        index_workers=workers.get("indexes", inputs.index_workers),
        heap_workers=workers.get("scan", inputs.heap_workers),
        index_cleanup="off" if progress.mode == "failsafe" else inputs.index_cleanup,
    )
    forecast = replace(previous, elapsed_s=elapsed_s, position=position, workers=workers, earlier_runs=precedent.runs)

    # Then compare the effort gained since the last sample with the time that it took.
    sleep_per_unit_s = _configured_sleep_per_unit_s(inputs, progress, autovacuums)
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
        evidence = _evidence_after_interval(previous, position, gained, measured, sleep_per_unit_s)
    else:
        evidence = _evidence_after_gap(previous, position, passed_s)

    # Last, estimate the time left and the fraction done.
    outlook = outlook_at(inputs, position, evidence, precedent, sleep_per_unit_s)
    if measured:
        # The rest of the progress bar is spread over the time left, so a longer estimate slows the bar down.
        worked_s, left_s = measured.awake_s + measured.asleep_s, max(outlook.remaining.likely, MIN_DEVIATION_S)
        done = previous.share + (1 - previous.share) * worked_s / (worked_s + left_s)
    else:
        # The run may have been blocked during the gap, so only its position can be trusted.
        done = fraction_done_by_cost(inputs, position, dead_rows_ahead(inputs, position).likely)
    done = max(min(done, 0.99), previous.share)
    return replace(
        forecast,
        evidence=evidence,
        priced=previous.priced and sleep_per_unit_s is not None,
        outlook=outlook,
        share=done,
        kept=_evenly_spaced([*previous.kept, Estimate(elapsed_s, outlook.remaining, done)]),
    )
