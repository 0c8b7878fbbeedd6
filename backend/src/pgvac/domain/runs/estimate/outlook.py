"""Turns the effort ahead and the pace into the time left, with a range around it."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.index_effort import bottleneck_index_oid
from pgvac.domain.runs.estimate.inputs import VacuumInputs
from pgvac.domain.runs.estimate.pace import Evidence, Pace, Precedent, StageEvidence, infer_paces
from pgvac.domain.runs.estimate.position import STAGES, Position, Stage
from pgvac.domain.runs.estimate.run_effort import StageEfforts, dead_rows_so_far, effort_ahead, fraction_read

ASSUMED_SLEEP_PER_UNIT_S = 1e-5
"""This stands in for an unknown cost-based delay. The pace then corrects it by the sleep that is observed."""
MIN_DEVIATION_S = 0.3
# The range reaches this many standard deviations to either side.
_RANGE_DEVIATIONS = 1.4
# During a run, the machine's speed and the overall pace may drift by these relative standard deviations.
_AWAKE_DRIFT, _OVERALL_DRIFT = 0.25, 0.1
# The scan can contradict the statistics once it has read this fraction of its pages.
_MIN_FRACTION_READ = 0.1
_NEGLIGIBLE_FRACTION = 0.02
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Remaining:
    """The most likely number of seconds, and the range that the true number is expected to lie in."""

    low: float
    likely: float
    high: float


@dataclass(frozen=True)
class Outlook:
    remaining: Remaining
    stage_seconds: dict[Stage, float]
    """Each stage will likely take this much longer."""
    passes: int
    """The whole run is expected to make this many index passes."""
    last_index_oid: int | None
    """This index is expected to outlast the others in a parallel pass."""


class DeadRowsAhead(NamedTuple):
    likely: float
    alternative: float


class _StageTime(NamedTuple):
    likely_s: float
    deviation_s: float


def dead_rows_ahead(inputs: VacuumInputs, position: Position) -> DeadRowsAhead:
    """Chooses between the table's statistics, which may be old, and a projection of what the scan has found."""
    if not (blocks_ahead := max(inputs.pages - position.scanned, 0)):
        return DeadRowsAhead(0, 0)
    if not position.scanned or not inputs.indexes:
        # Without statistics, assume the default autovacuum_vacuum_scale_factor of a fifth.
        total = inputs.rows / 5 if inputs.dead_rows is None else inputs.dead_rows
        evenly_spread = total * blocks_ahead / inputs.pages
        return DeadRowsAhead(evenly_spread, evenly_spread)
    so_far = dead_rows_so_far(inputs, position)
    by_projection = so_far * blocks_ahead / position.scanned
    by_statistics = None if inputs.dead_rows is None else inputs.dead_rows - so_far
    if by_statistics is None or by_statistics < -_NEGLIGIBLE_FRACTION * so_far:
        return DeadRowsAhead(by_projection, by_projection)
    read = fraction_read(inputs, position)
    if read > _MIN_FRACTION_READ and so_far < _NEGLIGIBLE_FRACTION * read * (by_statistics + so_far):
        # The scan finds almost none of them, so the xmin horizon is probably held back.
        return DeadRowsAhead(by_projection, by_statistics)
    return DeadRowsAhead(max(by_statistics, 0), by_projection)


def _median_time_left(median_s: float, spread: float, passed_s: float) -> float:
    """Returns the median rest of a log-normal duration that has already lasted `passed_s`."""
    if passed_s <= 0 or median_s <= 0:
        return median_s
    chance_of_longer = 1 - _NORMAL.cdf(math.log(passed_s / median_s) / spread)
    if chance_of_longer < 0.05:
        # The model was wrong, so only the time that has passed gives a scale.
        return passed_s * spread / 3
    return median_s * math.exp(spread * _NORMAL.inv_cdf(1 - chance_of_longer / 2)) - passed_s


def _stage_time(effort: Effort, pace: Pace, sleep_per_unit_s: float, pending_s: float) -> _StageTime:
    awake_s = effort.seconds * math.exp(pace.seconds.log)
    asleep_s = effort.units * sleep_per_unit_s * math.exp(pace.units.log)
    if (total_s := awake_s + asleep_s) <= 0:
        return _StageTime(0.0, 0.0)
    deviation_s = math.hypot(awake_s * pace.seconds.spread, awake_s * _AWAKE_DRIFT, asleep_s * pace.units.spread)
    return _StageTime(_median_time_left(total_s, max(deviation_s / total_s, _OVERALL_DRIFT), pending_s), deviation_s)


def outlook_at(
    inputs: VacuumInputs, position: Position, evidence: Evidence, precedent: Precedent, sleep_per_unit_s: float | None
) -> Outlook:
    """`sleep_per_unit_s` is None if the cost-based delay is unknown."""
    dead_rows = dead_rows_ahead(inputs, position)
    ahead, passes = effort_ahead(inputs, position, dead_rows.likely)
    paces = infer_paces(evidence, ahead, precedent, delay_known=sleep_per_unit_s is not None)
    if sleep_per_unit_s is None:
        has_slept = any(stage.time.asleep_s > 0 for stage in evidence.values())
        sleep_per_unit_s = ASSUMED_SLEEP_PER_UNIT_S if has_slept else 0.0
    pending_s = {position.stage: evidence.get(position.stage, StageEvidence()).pending.seconds}

    def stage_times(efforts: StageEfforts) -> list[_StageTime]:
        return [_stage_time(efforts[s], paces[s], sleep_per_unit_s, pending_s.get(s, 0)) for s in STAGES]

    times = stage_times(ahead)
    stage_seconds = {stage: time.likely_s for stage, time in zip(STAGES, times, strict=True)}
    likely_s = sum(stage_seconds.values())
    deviation_s = math.hypot(*(time.deviation_s for time in times), _OVERALL_DRIFT * likely_s, MIN_DEVIATION_S)
    range_factor = math.exp(_RANGE_DEVIATIONS * math.asinh(deviation_s / max(likely_s, MIN_DEVIATION_S)))

    # The range also covers the other count of dead rows and, until an index pass is measured, their being spread out.
    alternatives = [effort_ahead(inputs, position, dead_rows.alternative)[0]]
    if not evidence.get("indexes", StageEvidence()).effort.seconds:
        alternatives.append(effort_ahead(replace(inputs, dead_density=0), position, dead_rows.likely)[0])
    alternatives_s = [sum(time.likely_s for time in stage_times(efforts)) for efforts in alternatives]
    low_s = min(likely_s / range_factor, *alternatives_s)
    high_s = max(max(likely_s, MIN_DEVIATION_S) * range_factor, *alternatives_s)

    rows_for_pass = position.found + dead_rows.likely
    bottleneck = bottleneck_index_oid(inputs, position, rows_for_pass) if stage_seconds["indexes"] else None
    return Outlook(Remaining(low_s, likely_s, high_s), stage_seconds, passes, bottleneck)
