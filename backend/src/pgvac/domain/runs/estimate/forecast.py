"""The estimator: a pure function of the last forecast and the next sample."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist

from pgvac.domain.runs.estimate import effort
from pgvac.domain.runs.estimate.effort import Effort
from pgvac.domain.runs.estimate.pace import Evidence, Pace, Precedent, Time, paces
from pgvac.domain.runs.estimate.position import STAGES, Position, Stage, position_of
from pgvac.domain.runs.estimate.shape import Shape, Throttle
from pgvac.domain.runs.lanes import Lane
from pgvac.domain.runs.progress import Progress
from pgvac.domain.runs.waits import Interval

RANGE_DEVIATIONS = 1.4
AWAKE_DRIFT, DRIFT = 0.25, 0.1
"""How much the machine's speed may change, and a throttled pace, as standard deviations."""
MOST_KEPT = 60
_NAP_OVERRUN_MS = 0.1
_NOMINAL_PRICE_S = 1e-5
_LEAST_DOUBT_S = 0.3
_TOO_EARLY_S = 0.15
_IDLE_SCAN_S = 0.2
_TELLING_SLEEP_S = 10
_TELLING_SHARE = 0.1
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Remaining:
    low: float
    likely: float
    high: float


@dataclass(frozen=True)
class Estimate:
    elapsed_seconds: float
    remaining_seconds: Remaining
    share: float


@dataclass(frozen=True)
class Outlook:
    remaining: Remaining
    stage_seconds: dict[Stage, float]
    """Still to come in each."""
    passes: int
    last_index_oid: int | None


@dataclass(frozen=True)
class Forecast:
    position: Position = field(default_factory=Position)
    evidence: dict[Stage, Evidence] = field(default_factory=dict)
    priced: bool = True
    """The throttle was known all along."""
    elapsed_s: float = 0.0
    slept_at_s: float | None = None
    unslept_s: float = 0.0
    """The sleep that the work since then should have cost."""
    outlook: Outlook | None = None
    share: float = 0.0
    """Of the whole run. It never falls, and stays under 1."""
    workers: dict[Stage, int] = field(default_factory=dict)
    earlier_runs: int = 0
    kept: tuple[Estimate, ...] = ()
    """Evenly spaced over the run so far."""
    outdated: bool = False
    """The last sweep showed no page to read, and yet the scan takes time."""

    @property
    def lesson(self) -> dict[Stage, Evidence]:
        """For later runs. Sleep at an unknown price says nothing of theirs."""
        if self.priced:
            return self.evidence
        return {stage: replace(seen, throttled_units=0) for stage, seen in self.evidence.items()}


def _price(throttle: Throttle) -> float:
    """Seconds of sleep for each unit of cost."""
    return (throttle.delay_ms + _NAP_OVERRUN_MS) / 1000 / throttle.limit if throttle.delay_ms else 0.0


def _price_now(shape: Shape, progress: Progress, autovacuums: int) -> float | None:
    if progress.cost:
        return (
            0.0 if progress.cost.source == "failsafe" else _price(Throttle(progress.cost.delay_ms, progress.cost.limit))
        )
    return _price(shape.throttle) * (max(autovacuums, 1) if shape.shares_budget else 1) if shape.throttle else None


def _dead_ahead(shape: Shape, at: Position) -> tuple[float, float]:
    """Likely, and otherwise. The counters know how many rows are dead, but may be old; the scan knows only its past."""
    found = effort.found_so_far(shape, at)
    if not (pages_ahead := max(shape.pages - at.scanned, 0)):
        return 0, 0
    counted = None if shape.dead_rows is None else shape.dead_rows - found
    if not at.scanned or not shape.indexes:
        dead = shape.rows / 5 if shape.dead_rows is None else shape.dead_rows
        return (dead * pages_ahead / shape.pages,) * 2
    projected = found * pages_ahead / at.scanned
    if counted is None or counted < -0.02 * found:
        return projected, projected
    read_share = effort.read_share(shape, at)
    if read_share > _TELLING_SHARE and found < 0.02 * read_share * (counted + found):
        # The rows that were counted cannot be removed yet.
        return projected, counted
    return max(counted, 0), projected


def _after(median_s: float, spread: float, passed_s: float) -> float:
    """What is likely left of a step that has shown no progress for a while."""
    if passed_s <= 0 or median_s <= 0:
        return median_s
    beyond = 1 - _NORMAL.cdf(math.log(passed_s / median_s) / spread)
    if beyond < 0.05:
        return passed_s * spread / 3
    return median_s * math.exp(spread * _NORMAL.inv_cdf(1 - beyond / 2)) - passed_s


def _stage_time(work: Effort, pace: Pace, price: float, pending_s: float) -> tuple[float, float]:
    """The likely seconds, and their standard deviation."""
    awake_s, asleep_s = work.seconds * math.exp(pace.seconds.log), work.units * price * math.exp(pace.units.log)
    if awake_s + asleep_s <= 0:
        return 0.0, 0.0
    doubt_s = math.hypot(awake_s * pace.seconds.spread, awake_s * AWAKE_DRIFT, asleep_s * pace.units.spread)
    return _after(awake_s + asleep_s, max(doubt_s / (awake_s + asleep_s), DRIFT), pending_s), doubt_s


def _outlook(
    shape: Shape, at: Position, evidence: Mapping[Stage, Evidence], precedent: Precedent, price: float | None
) -> Outlook:
    dead_ahead, otherwise = _dead_ahead(shape, at)
    work, passes = effort.left(shape, at, dead_ahead)
    pace = paces(evidence, work, precedent, price is not None)
    if price is None:
        price = _NOMINAL_PRICE_S * any(seen.time.asleep_s > 0 for seen in evidence.values())
    pending_s = {stage: seen.pending.seconds for stage, seen in evidence.items() if stage == at.stage}

    def times(efforts: Mapping[Stage, Effort]) -> dict[Stage, tuple[float, float]]:
        return {stage: _stage_time(efforts[stage], pace[stage], price, pending_s.get(stage, 0)) for stage in STAGES}

    stages = times(work)
    likely = sum(seconds for seconds, _ in stages.values())
    doubted = [effort.left(shape, at, otherwise)[0]]
    if not evidence.get("indexes", Evidence()).effort.seconds:
        doubted.append(effort.left(replace(shape, dead_density=0), at, dead_ahead)[0])
    others = [sum(seconds for seconds, _ in times(efforts).values()) for efforts in doubted]
    doubt_s = math.hypot(*(doubt for _, doubt in stages.values()), DRIFT * likely, _LEAST_DOUBT_S)
    factor = math.exp(RANGE_DEVIATIONS * math.asinh(doubt_s / max(likely, _LEAST_DOUBT_S)))
    low, high = min(likely / factor, *others), max(max(likely, _LEAST_DOUBT_S) * factor, *others)
    last = effort.last_index(shape, at, at.found + dead_ahead) if stages["indexes"][0] else None
    return Outlook(Remaining(low, likely, high), {s: seconds for s, (seconds, _) in stages.items()}, passes, last)


def predict(shape: Shape, precedent: Precedent) -> Outlook:
    """Before the vacuum starts."""
    price = _price(shape.throttle) if shape.throttle else 0.0
    return _outlook(effort.with_density(shape, Position()), Position(), {}, precedent, price)


def _believed(price: float | None, seen: Forecast) -> float | None:
    """A stock server's settings need not be those of the run: the failsafe drops them, and a reload may pass it by."""
    if seen.unslept_s > _TELLING_SLEEP_S:
        return 0.0
    sleeps = seen.slept_at_s is not None and seen.elapsed_s - seen.slept_at_s < _TELLING_SLEEP_S
    return None if sleeps and not price else price


def _unwatched(before: Forecast, at: Position, seconds: float) -> dict[Stage, Evidence]:
    """A step that has outlasted the gap has spent it like its time before."""
    evidence = {stage: replace(seen, pending=Time(), blind=False) for stage, seen in before.evidence.items()}
    seen = before.evidence.get(at.stage, Evidence())
    if at == before.position and seen.pending.seconds > 0:
        evidence[at.stage] = replace(seen, pending=seen.pending * (1 + seconds / seen.pending.seconds))
    elif at.stage in ("indexes", "cleanup"):
        evidence[at.stage] = replace(seen, pending=Time(), blind=True)
    return evidence


def _learn(
    before: Forecast, at: Position, gained: Mapping[Stage, Effort], interval: Interval, price: float | None
) -> dict[Stage, Evidence]:
    """Sets the time since the last sample against the work that was done in it."""
    paid = _NOMINAL_PRICE_S if price is None else price
    spent = Time(interval.awake_s, interval.asleep_s, interval.asleep_s / paid if paid else 0)
    crossed = (before.position.stage, before.position.rounds) != (at.stage, at.rounds)
    shares: dict[Stage, float] = {at.stage: 1.0}
    if crossed:
        # Part of the step that has just ended may have been paid for already.
        owed = {stage: max(gained[stage].seconds + gained[stage].units * paid, 0) for stage in STAGES}
        if (ended := before.evidence.get(before.position.stage)) and ended.pending.seconds:
            owed[before.position.stage] = min(owed[before.position.stage], spent.seconds / 2)
        owed[at.stage] = owed[at.stage] or spent.seconds / 2
        shares = {stage: part / sum(owed.values()) for stage, part in owed.items() if part}
    evidence = dict(before.evidence)
    for stage, share in shares.items():
        seen = evidence.get(stage, Evidence())
        pending = seen.pending + spent * share
        if gained[stage].seconds <= 0 and stage == at.stage:
            evidence[stage] = replace(seen, pending=pending)
        elif seen.blind:
            evidence[stage] = replace(seen, pending=Time(), blind=False)
        else:
            throttled = seen.throttled_units + gained[stage].units * bool(paid)
            evidence[stage] = Evidence(seen.effort + gained[stage], seen.time + pending, throttled)
    return evidence


def _keep(kept: tuple[Estimate, ...], latest: Estimate) -> tuple[Estimate, ...]:
    spacing_s = 2 ** math.ceil(math.log2(max(latest.elapsed_seconds / MOST_KEPT, 0.5)))
    slots = {estimate.elapsed_seconds // spacing_s: estimate for estimate in reversed((*kept, latest))}
    return tuple(reversed(slots.values()))


def advance(
    before: Forecast | None,
    shape: Shape,
    precedent: Precedent,
    progress: Progress,
    lanes: Sequence[Lane],
    elapsed_s: float,
    interval: Interval | None,
    autovacuums: int,
) -> Forecast:
    """`interval` is the time since `before`, or None if that was not watched."""
    last = before or Forecast()
    passed_s = max(elapsed_s - last.elapsed_s, 0)
    scan = last.evidence.get("scan", Evidence())
    if not last.outdated and not scan.effort.seconds and scan.pending.seconds > _IDLE_SCAN_S and last.position.scanned:
        last = replace(last, outdated=True, position=Position())
    if last.outdated:
        shape = replace(shape, changed_rows=None, dead_rows=None, skippable_share=0)
    at = position_of(progress, lanes, last.position, shape.visible_pages, passed_s)
    if not before and elapsed_s < _TOO_EARLY_S:
        # After so short a first step, the next would look like a jump over skipped pages.
        at = Position()
    workers = last.workers | ({at.stage: at.workers} if interval and last.position.stage == at.stage else {})
    shape = replace(
        effort.with_density(shape, at),
        index_workers=workers.get("indexes", shape.index_workers),
        heap_workers=workers.get("scan", shape.heap_workers),
        index_cleanup="off" if progress.mode == "failsafe" else shape.index_cleanup,
    )
    price = _price_now(shape, progress, autovacuums)
    seen = replace(last, elapsed_s=elapsed_s, position=at, workers=workers, earlier_runs=precedent.runs)
    if interval and before:
        was, now = effort.done(shape, last.position, at), effort.done(shape, at, at)
        gained = {stage: now[stage] - was[stage] for stage in STAGES}
        if interval.asleep_s:
            seen = replace(seen, slept_at_s=elapsed_s, unslept_s=0)
        else:
            seen = replace(seen, unslept_s=last.unslept_s + sum(gained.values(), Effort()).units * (price or 0))
    price = price if progress.cost else _believed(price, seen)
    evidence = _learn(last, at, gained, interval, price) if interval and before else _unwatched(last, at, passed_s)
    outlook = _outlook(shape, at, evidence, precedent, price)
    likely_s = max(outlook.remaining.likely, _LEAST_DOUBT_S)
    if interval and before:
        # What is left of the bar is spread over what is left of the time, so a longer estimate only slows it.
        worked_s = interval.awake_s + interval.asleep_s
        share = last.share + (1 - last.share) * worked_s / (worked_s + likely_s)
    else:
        # Time that was not watched may have been spent blocked.
        share = effort.share_done(shape, at, _dead_ahead(shape, at)[0])
    share = max(min(share, 0.99), last.share)
    kept = _keep(last.kept, Estimate(elapsed_s, outlook.remaining, share))
    priced = last.priced and price is not None
    return replace(seen, evidence=evidence, priced=priced, outlook=outlook, share=share, kept=kept)
