"""How the time that a vacuum takes compares with the model's effort.

Each stage's pace is a factor common to the run, times one of its own. Both are taken as log-normal,
so what one stage shows carries over to the others, as far as it deserves to.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.position import STAGES, Stage

# Standard deviations of logarithms.
MACHINE = 0.7
STAGE = 0.3
PRICED = 0.1
"""Of the cost units in all stages at once, when their price is known."""
UNPRICED = 10.0
SEEN_BEFORE = 0.5
"""What earlier runs of the table leave of each of those."""
UNEVEN = 0.15
"""How far the start of a stage may differ from its rest."""
_SAMPLE_S = 0.25
_ENOUGH_TO_REMEMBER_S = 1.0


@dataclass(frozen=True)
class Time:
    awake_s: float = 0.0
    asleep_s: float = 0.0
    units: float = 0.0
    """The cost that the sleep paid for, at the prices of the time."""

    def __add__(self, other: "Time") -> "Time":
        return Time(self.awake_s + other.awake_s, self.asleep_s + other.asleep_s, self.units + other.units)

    def __mul__(self, times: float) -> "Time":
        return Time(self.awake_s * times, self.asleep_s * times, self.units * times)

    @property
    def seconds(self) -> float:
        return self.awake_s + self.asleep_s


@dataclass(frozen=True)
class Evidence:
    """Of one stage: this much effort took that much time."""

    effort: Effort = field(default_factory=Effort)
    time: Time = field(default_factory=Time)
    throttled_units: float = 0.0
    """The part of the effort's units that had a price."""
    pending: Time = field(default_factory=Time)
    """Spent since the server last showed any progress."""
    blind: bool = False
    """The step under way began unwatched, so its time is not known."""


@dataclass(frozen=True)
class Factor:
    log: float
    spread: float


@dataclass(frozen=True)
class Pace:
    """Factors on an effort's seconds and on its units."""

    seconds: Factor
    units: Factor


@dataclass(frozen=True)
class Precedent:
    """The logarithms of the paces of earlier runs."""

    seconds: dict[Stage, float] = field(default_factory=dict)
    units: dict[Stage, float] = field(default_factory=dict)
    runs: int = 0
    unpriced: dict[Stage, float] = field(default_factory=dict)
    """Of the units of runs whose throttle was unknown. They tell how the stages compare."""


def precedent_of(earlier: Sequence[Mapping[Stage, Evidence]], same_table: bool) -> Precedent:
    """Other tables tell only how fast the server is."""
    seconds: dict[Stage, list[float]] = {}
    units: dict[Stage, list[float]] = {}
    for evidence in earlier:
        for stage, seen in evidence.items():
            if seen.time.awake_s >= _ENOUGH_TO_REMEMBER_S and seen.effort.seconds > 0:
                seconds.setdefault(stage, []).append(math.log(seen.time.awake_s / seen.effort.seconds))
            paid = min(seen.time.units, seen.throttled_units) > 0
            if seen.time.asleep_s >= _ENOUGH_TO_REMEMBER_S and paid and same_table:
                units.setdefault(stage, []).append(math.log(seen.time.units / seen.throttled_units))
    overall = median(log for logs in seconds.values() for log in logs) if seconds else 0.0
    return Precedent(
        {stage: median(seconds[stage]) if same_table and stage in seconds else overall for stage in STAGES},
        {stage: median(logs) for stage, logs in units.items()},
        len(earlier) if same_table and (seconds or units) else 0,
    )


def with_unpriced(precedent: Precedent, earlier: Sequence[Mapping[Stage, Evidence]]) -> Precedent:
    """Of the same table. A stage that was too short to tell is taken to be like the others."""
    logs = precedent_of(earlier, same_table=True).units
    return replace(precedent, unpriced={stage: logs.get(stage, median(logs.values())) for stage in STAGES if logs})


def _infer(
    prior: Mapping[Stage, float], common: float, own: float, seen: Mapping[Stage, Factor]
) -> dict[Stage, Factor]:
    residual = {stage: factor.log - prior.get(stage, 0) for stage, factor in seen.items()}
    weight = {stage: 1 / (own**2 + factor.spread**2) for stage, factor in seen.items()}
    variance = 1 / (common**-2 + sum(weight.values()))
    mean = variance * sum(weight[stage] * residual[stage] for stage in seen)
    factors = {}
    for stage in STAGES:
        trust = own**2 * weight.get(stage, 0)
        log = prior.get(stage, 0) + mean + trust * (residual.get(stage, 0) - mean)
        factors[stage] = Factor(log, math.sqrt((1 - trust) * own**2 + (1 - trust) ** 2 * variance))
    return factors


def paces(
    evidence: Mapping[Stage, Evidence], ahead: Mapping[Stage, Effort], precedent: Precedent, priced: bool
) -> dict[Stage, Pace]:
    seconds, units = {}, {}
    for stage, seen in evidence.items():
        if seen.effort.seconds <= 0 or seen.time.seconds <= 0:
            continue
        unseen = ahead[stage].seconds / (ahead[stage].seconds + seen.effort.seconds)
        noise = math.hypot(UNEVEN * unseen, _SAMPLE_S / seen.time.seconds)
        if seen.time.awake_s > 0:
            seconds[stage] = Factor(math.log(seen.time.awake_s / seen.effort.seconds), noise)
        if seen.time.units > 0 and seen.throttled_units > 0:
            units[stage] = Factor(math.log(seen.time.units / seen.throttled_units), noise)
    narrow = SEEN_BEFORE if precedent.runs else 1
    by_seconds = _infer(precedent.seconds, MACHINE * narrow, STAGE * narrow, seconds)
    prior = precedent.units if priced else precedent.unpriced
    by_units = _infer(prior, PRICED if priced else UNPRICED, STAGE * (narrow if prior else 1), units)
    return {stage: Pace(by_seconds[stage], by_units[stage]) for stage in STAGES}
