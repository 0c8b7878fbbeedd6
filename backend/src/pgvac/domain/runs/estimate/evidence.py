"""Sets the time between two samples against the effort that the vacuum has gained in each stage."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pgvac.domain.runs.estimate.cache import CacheState
from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.position import STAGES, Position, Stage
from pgvac.domain.runs.waits import SampleInterval

ASSUMED_SLEEP_PER_UNIT_S = 1e-4
"""This stands in for an unknown cost-based delay: 20 ms for 200 units. The observed sleep then corrects it."""
# A small heap is scanned before a run's first sample. After so short a gap, the index's start is still known well.
_MAX_SHORT_GAP_S = 1.0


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

    def with_step(self, effort: Effort, time: TimeSpent, throttled: bool) -> "StageEvidence":
        throttled_units = self.throttled_units + (effort.units if throttled else 0)
        return StageEvidence(self.effort + effort, self.time + time, throttled_units)

    def throttled_units_in(self, cache: CacheState, stage: Stage) -> float:
        return cache.units(stage, self.effort) * self.throttled_units / self.effort.units if self.effort.units else 0


Evidence = Mapping[Stage, StageEvidence]


def evidence_after_gap(old: Evidence, before: Position, position: Position, gap_s: float) -> dict[Stage, StageEvidence]:
    """Time in which pgvac did not sample the run is no evidence of its pace."""
    evidence = {stage: replace(each, pending=TimeSpent(), blind=False) for stage, each in old.items()}
    current = old.get(position.stage, StageEvidence())
    if position == before and current.pending.seconds > 0:
        # The same index is still under way, and is assumed to have spent the gap as it spent its time before.
        evidence[position.stage] = replace(current, pending=current.pending * (1 + gap_s / current.pending.seconds))
    elif position.stage in ("indexes", "cleanup"):
        is_short = gap_s <= _MAX_SHORT_GAP_S
        evidence[position.stage] = replace(current, pending=TimeSpent(gap_s / 2 if is_short else 0), blind=not is_short)
    return evidence


def _interval_fractions(
    old: Evidence, before: Position, position: Position, gained_s: Mapping[Stage, float], seconds: float
) -> dict[Stage, float]:
    """Divides an interval among the stages that it covers, in proportion to the effort that each has gained."""
    if (before.stage, before.rounds) == (position.stage, position.rounds):
        return {position.stage: 1.0}
    weights = dict(gained_s)
    if old.get(before.stage, StageEvidence()).pending.seconds:
        # Most of the time for that stage's gain has already been counted as pending.
        weights[before.stage] = min(weights[before.stage], seconds / 2) or seconds / 2
    weights[position.stage] = weights[position.stage] or seconds / 2
    return {stage: weight / sum(weights.values()) for stage, weight in weights.items() if weight}


def evidence_after_interval(
    old: Evidence,
    before: Position,
    position: Position,
    gained: Mapping[Stage, Effort],
    interval: SampleInterval,
    sleep_per_unit_s: float | None,
) -> dict[Stage, StageEvidence]:
    if sleep_per_unit_s is None:
        sleep_per_unit_s = ASSUMED_SLEEP_PER_UNIT_S
    units_slept_for = interval.asleep_s / sleep_per_unit_s if sleep_per_unit_s else 0
    spent = TimeSpent(interval.awake_s, interval.asleep_s, units_slept_for)
    gained_s = {stage: max(gained[stage].seconds + gained[stage].units * sleep_per_unit_s, 0) for stage in STAGES}
    evidence = dict(old)
    for stage, fraction in _interval_fractions(old, before, position, gained_s, spent.seconds).items():
        so_far = evidence.get(stage, StageEvidence())
        pending = so_far.pending + spent * fraction
        if gained[stage].seconds <= 0 and stage == position.stage:
            evidence[stage] = replace(so_far, pending=pending)
        elif so_far.blind or (stage == position.stage == "scan" and not before.scanned):
            # Only the second step of a scan shows how much of the first was a jump.
            evidence[stage] = replace(so_far, pending=TimeSpent(), blind=False)
        else:
            evidence[stage] = so_far.with_step(gained[stage], pending, throttled=sleep_per_unit_s > 0)
    return evidence
