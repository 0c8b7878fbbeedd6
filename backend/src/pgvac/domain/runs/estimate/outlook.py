"""Turns the effort ahead and the pace into the time left, with a range around it.

Each pair of a scenario and a hypothesis gives one time left, with its own spread and chance. The likely time is the
middle of that mixture, and the range holds all but its two ends.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.evidence import ASSUMED_SLEEP_PER_UNIT_S, Evidence, StageEvidence
from pgvac.domain.runs.estimate.index_effort import bottleneck_index_oid
from pgvac.domain.runs.estimate.inputs import VacuumInputs
from pgvac.domain.runs.estimate.pace import Hypothesis, Precedent, infer_paces
from pgvac.domain.runs.estimate.position import STAGES, Position, Stage
from pgvac.domain.runs.estimate.run_effort import Ahead, effort_ahead
from pgvac.domain.runs.estimate.scenarios import scenarios

# The true time has this chance of lying below the range, and the same above it.
_TAIL = 0.05
# During a run, the machine's speed and the overall pace may drift by these relative standard deviations.
_AWAKE_DRIFT, _OVERALL_DRIFT = 0.2, 0.15
# Times are log-logistic, which is like log-normal but less surprised by an outlier. This scale has a spread of one.
_LOGISTIC_SCALE = math.sqrt(3) / math.pi
_NEGLIGIBLE_CHANCE = 0.002
_MIN_STEP_S = 0.25
_TINY_S = 1e-6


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


class Sleep(NamedTuple):
    """The sleep per cost unit that is expected for the rest of the run."""

    per_unit_s: float | None
    """This is None if the cost-based delay is unknown."""
    spread: float = 0.0


class Inference(NamedTuple):
    outlook: Outlook
    cache_chances: dict[str, float]
    ahead: Ahead
    """This is by the likeliest scenario."""


class _Time(NamedTuple):
    likely_s: float
    deviation_s: float


class _Outcome(NamedTuple):
    """The time left under one scenario and one hypothesis."""

    log_chance: float
    cache_name: str
    stage_seconds: list[float]
    log_seconds: float
    scale: float


def _time_for(effort: Effort, stage: Stage, pace: Hypothesis, per_unit_s: float, sleep_spread: float) -> _Time:
    if effort.seconds <= 0:
        return _Time(0.0, 0.0)
    seconds, units = pace.seconds[stage], pace.units[stage]
    awake_s = effort.seconds * math.exp(seconds.log)
    asleep_s = pace.cache.units(stage, effort) * per_unit_s * math.exp(units.log)
    deviations = awake_s * seconds.spread, awake_s * _AWAKE_DRIFT, asleep_s * units.spread, asleep_s * sleep_spread
    return _Time(awake_s + asleep_s, math.hypot(*deviations))


def _softplus(x: float) -> float:
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


def _after_pending(stage: _Time, step: _Time, spread: float, pending_s: float) -> tuple[_Time, float]:
    """Returns what is left of a stage whose first step has already lasted `pending_s`, and the log of that chance."""
    step_s = max(step.likely_s, _MIN_STEP_S)
    scale = _LOGISTIC_SCALE * math.hypot(step.deviation_s / step_s, spread, _MIN_STEP_S / step_s)
    log_chance = -_softplus(math.log(pending_s / step_s) / scale)

    def duration_s(chance_of_longer: float) -> float:
        log_odds = -log_chance - math.log(chance_of_longer)
        return step_s * math.exp(scale * (log_odds + math.log1p(-math.exp(-log_odds))))

    # A step that runs late says the same of the rest of its stage.
    rest_per_step = max(stage.likely_s - step.likely_s, 0) / step_s
    median_s, one_deviation_up_s = duration_s(0.5), duration_s(0.16)
    left = _Time(median_s * (1 + rest_per_step) - pending_s, (one_deviation_up_s - median_s) * (1 + rest_per_step))
    return left, log_chance


def _outcome(
    ahead: Ahead, log_chance: float, pace: Hypothesis, stage: Stage, pending_s: float, sleep: tuple[float, float]
) -> _Outcome:
    times = {each: _time_for(ahead.efforts[each], each, pace, *sleep) for each in STAGES}
    if pending_s > 0:
        step = _time_for(ahead.step, stage, pace, *sleep)
        times[stage], log_on_time = _after_pending(times[stage], step, pace.step_spreads.get(stage, 0), pending_s)
        log_chance += log_on_time
    likely_s = sum(time.likely_s for time in times.values())
    deviations = [time.deviation_s for time in times.values()]
    # The stages' errors are partly the same error, so they add up to more than independent ones would.
    deviation_s = math.hypot((math.hypot(*deviations) + sum(deviations)) / 2, _OVERALL_DRIFT * likely_s)
    scale = _LOGISTIC_SCALE * math.asinh(deviation_s / likely_s) if likely_s > 0 else _OVERALL_DRIFT
    stage_seconds = [time.likely_s for time in times.values()]
    return _Outcome(log_chance, pace.cache.name, stage_seconds, math.log(max(likely_s, _TINY_S)), scale)


def _with_chances(outcomes: Sequence[_Outcome]) -> list[tuple[_Outcome, float]]:
    best = max(outcome.log_chance for outcome in outcomes)
    odds = [(outcome, math.exp(outcome.log_chance - best)) for outcome in outcomes]
    kept = [(outcome, odd) for outcome, odd in odds if odd > _NEGLIGIBLE_CHANCE]
    total = sum(odd for _, odd in kept)
    return [(outcome, odd / total) for outcome, odd in kept]


def _quantile_s(mixture: Sequence[tuple[_Outcome, float]], fraction: float) -> float:
    """It lies between the outcomes' own quantiles, and is found by halving that interval."""
    parts = [(outcome.log_seconds, outcome.scale, chance) for outcome, chance in mixture]
    own = [log + scale * math.log(fraction / (1 - fraction)) for log, scale, _ in parts]
    low, high = min(own), max(own)
    while high - low > 0.01:
        middle = (low + high) / 2
        below = sum(chance * (1 + math.tanh((middle - log) / scale / 2)) for log, scale, chance in parts) / 2
        low, high = (middle, high) if below < fraction else (low, middle)
    return math.exp((low + high) / 2)


def _remaining(mixture: Sequence[tuple[_Outcome, float]]) -> Remaining:
    # Between two outcomes of about equal chance, the median alone would jump from one to the other.
    likely_s = math.sqrt(_quantile_s(mixture, 0.38) * _quantile_s(mixture, 0.62))
    return Remaining(_quantile_s(mixture, _TAIL), likely_s, _quantile_s(mixture, 1 - _TAIL))


def infer(
    inputs: VacuumInputs, position: Position, evidence: Evidence, precedent: Precedent, sleep: Sleep
) -> Inference:
    pass_measured = evidence.get("indexes", StageEvidence()).effort.seconds > 0
    possible = scenarios(inputs, position, precedent, pass_measured)
    aheads = [effort_ahead(scenario.inputs, scenario.position, scenario.dead_rows_ahead) for scenario in possible]
    hypotheses = infer_paces(inputs, evidence, aheads[0].efforts, precedent, sleep.per_unit_s)
    if (per_unit_s := sleep.per_unit_s) is None:
        has_slept = any(stage.time.asleep_s > 0 for stage in evidence.values())
        per_unit_s = ASSUMED_SLEEP_PER_UNIT_S if has_slept else 0.0
    # The step under way is timed at the present delay, so its sleep so far is converted to that too.
    pending = evidence.get(position.stage, StageEvidence()).pending
    pending_s = pending.awake_s + pending.units * per_unit_s
    mixture = _with_chances(
        [
            _outcome(
                ahead,
                math.log(scenario.chance) + pace.log_chance,
                pace,
                position.stage,
                pending_s,
                (per_unit_s, sleep.spread),
            )
            for scenario, ahead in zip(possible, aheads, strict=True)
            for pace in hypotheses
        ]
    )
    remaining = _remaining(mixture)

    fractions, cache_chances = dict.fromkeys(STAGES, 0.0), dict.fromkeys((o.cache_name for o, _ in mixture), 0.0)
    for outcome, chance in mixture:
        cache_chances[outcome.cache_name] += chance
        for stage, seconds in zip(STAGES, outcome.stage_seconds, strict=True):
            fractions[stage] += chance * seconds / math.exp(outcome.log_seconds)
    stage_seconds = {stage: remaining.likely * fraction for stage, fraction in fractions.items()}
    rows_for_pass = position.found + possible[0].dead_rows_ahead
    bottleneck = bottleneck_index_oid(inputs, position, rows_for_pass) if stage_seconds["indexes"] else None
    return Inference(Outlook(remaining, stage_seconds, aheads[0].passes, bottleneck), cache_chances, aheads[0])
