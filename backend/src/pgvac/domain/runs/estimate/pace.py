"""Infers a vacuum's pace: the factor by which its real time differs from the modelled effort.

A stage's pace is the product of a factor common to the whole run, such as the machine's speed, and a factor of its
own. Both are taken to be log-normal. What one stage shows therefore corrects the stages still to come, in part.
Processing time and cost units each have their own pace.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.position import STAGES, Stage

# Each spread is the standard deviation of a factor's logarithm, before the run has shown anything.
_MACHINE_SPREAD = 0.7
_STAGE_SPREAD = 0.3
_KNOWN_DELAY_SPREAD, _UNKNOWN_DELAY_SPREAD = 0.1, 10.0
# The start of a stage may differ from its rest by this spread.
_WITHIN_STAGE_SPREAD = 0.15
# Earlier runs of the same table shrink a spread to this fraction.
_SPREAD_LEFT_BY_PRECEDENT = 0.5
_SAMPLE_PERIOD_S = 0.25
_MIN_PRECEDENT_S = 1.0


@dataclass(frozen=True)
class TimeSpent:
    awake_s: float = 0.0
    asleep_s: float = 0.0
    units: float = 0.0
    """The sleep paid for this many cost units, at the delay and limit that were then in force."""

    def __add__(self, other: "TimeSpent") -> "TimeSpent":
        return TimeSpent(self.awake_s + other.awake_s, self.asleep_s + other.asleep_s, self.units + other.units)

    def __mul__(self, times: float) -> "TimeSpent":
        return TimeSpent(self.awake_s * times, self.asleep_s * times, self.units * times)

    @property
    def seconds(self) -> float:
        return self.awake_s + self.asleep_s


@dataclass(frozen=True)
class StageEvidence:
    """In one stage so far, this much modelled effort has taken that much real time."""

    effort: Effort = field(default_factory=Effort)
    time: TimeSpent = field(default_factory=TimeSpent)
    throttled_units: float = 0.0
    """This many of the effort's cost units were spent while the cost-based delay was on."""
    pending: TimeSpent = field(default_factory=TimeSpent)
    """This time has passed since the counters last moved. A stock server shows no progress within an index."""
    blind: bool = False
    """The index under way was begun while pgvac was not sampling, so its time will say nothing of the pace."""


Evidence = Mapping[Stage, StageEvidence]


@dataclass(frozen=True)
class LogNormal:
    log: float
    spread: float


@dataclass(frozen=True)
class Pace:
    """These factors multiply an effort's seconds and its cost units."""

    seconds: LogNormal
    units: LogNormal


@dataclass(frozen=True)
class Precedent:
    """The pace that earlier runs lead pgvac to expect, as a logarithm for each stage."""

    log_seconds: dict[Stage, float] = field(default_factory=dict)
    log_units: dict[Stage, float] = field(default_factory=dict)
    runs: int = 0
    """It draws on this many runs of the same table."""
    relative_log_units: dict[Stage, float] = field(default_factory=dict)
    """These come from runs whose cost-based delay was unknown, so only their differences mean anything."""


def precedent_from(earlier_runs: Sequence[Evidence], same_table: bool) -> Precedent:
    """Runs of other tables tell only how fast the server is overall."""
    seconds: dict[Stage, list[float]] = defaultdict(list)
    units: dict[Stage, list[float]] = defaultdict(list)
    for run in earlier_runs:
        for stage, evidence in run.items():
            time = evidence.time
            if time.awake_s >= _MIN_PRECEDENT_S and evidence.effort.seconds > 0:
                seconds[stage].append(math.log(time.awake_s / evidence.effort.seconds))
            if same_table and time.asleep_s >= _MIN_PRECEDENT_S and time.units > 0 and evidence.throttled_units > 0:
                units[stage].append(math.log(time.units / evidence.throttled_units))
    overall = median(log for logs in seconds.values() for log in logs) if seconds else 0.0
    return Precedent(
        {stage: median(seconds[stage]) if same_table and stage in seconds else overall for stage in STAGES},
        {stage: median(logs) for stage, logs in units.items()},
        len(earlier_runs) if same_table and (seconds or units) else 0,
    )


def with_relative_costs(precedent: Precedent, earlier_runs: Sequence[Evidence]) -> Precedent:
    """Adds the table's runs whose delay was unknown. A stage too short to measure is assumed to be like the others."""
    logs = precedent_from(earlier_runs, same_table=True).log_units
    relative = {stage: logs.get(stage, median(logs.values())) for stage in STAGES} if logs else {}
    return replace(precedent, relative_log_units=relative)


def _posterior(
    prior: Mapping[Stage, float], common_spread: float, stage_spread: float, measured: Mapping[Stage, LogNormal]
) -> dict[Stage, LogNormal]:
    """Updates the prior with the measured stages: first the factor common to all, then each stage's own."""
    residuals = {stage: factor.log - prior.get(stage, 0) for stage, factor in measured.items()}
    weights = {stage: 1 / (stage_spread**2 + factor.spread**2) for stage, factor in measured.items()}
    common_variance = 1 / (common_spread**-2 + sum(weights.values()))
    common_log = common_variance * sum(weights[stage] * residuals[stage] for stage in measured)
    factors = {}
    for stage in STAGES:
        own_weight = stage_spread**2 * weights.get(stage, 0)
        log = prior.get(stage, 0) + common_log + own_weight * (residuals.get(stage, 0) - common_log)
        variance = (1 - own_weight) * stage_spread**2 + (1 - own_weight) ** 2 * common_variance
        factors[stage] = LogNormal(log, math.sqrt(variance))
    return factors


def infer_paces(
    evidence_by_stage: Evidence, ahead: Mapping[Stage, Effort], precedent: Precedent, delay_known: bool
) -> dict[Stage, Pace]:
    measured_seconds, measured_units = {}, {}
    for stage, evidence in evidence_by_stage.items():
        effort, time = evidence.effort, evidence.time
        if effort.seconds <= 0 or time.seconds <= 0:
            continue
        # A measurement counts for less when much of its stage is still ahead, or when it spans few samples.
        fraction_ahead = ahead[stage].seconds / (ahead[stage].seconds + effort.seconds)
        noise = math.hypot(_WITHIN_STAGE_SPREAD * fraction_ahead, _SAMPLE_PERIOD_S / time.seconds)
        if time.awake_s > 0:
            measured_seconds[stage] = LogNormal(math.log(time.awake_s / effort.seconds), noise)
        if time.units > 0 and evidence.throttled_units > 0:
            measured_units[stage] = LogNormal(math.log(time.units / evidence.throttled_units), noise)
    shrink = _SPREAD_LEFT_BY_PRECEDENT if precedent.runs else 1
    seconds = _posterior(precedent.log_seconds, _MACHINE_SPREAD * shrink, _STAGE_SPREAD * shrink, measured_seconds)
    if delay_known:
        prior, common_spread = precedent.log_units, _KNOWN_DELAY_SPREAD
    else:
        prior, common_spread = precedent.relative_log_units, _UNKNOWN_DELAY_SPREAD
    units = _posterior(prior, common_spread, _STAGE_SPREAD * (shrink if prior else 1), measured_units)
    return {stage: Pace(seconds[stage], units[stage]) for stage in STAGES}
