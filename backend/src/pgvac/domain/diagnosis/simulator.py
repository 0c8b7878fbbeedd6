"""Replays a table's recorded churn under other settings, with one visit of autovacuum each autovacuum_naptime.

A replay assumes that an autovacuum worker is always free, and that nothing holds back the xmin horizon.
"""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from statistics import fmean, median

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.runs.estimate.forecast import predict
from pgvac.domain.runs.estimate.inputs import inputs_for
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.churn import Churn, ChurnTotals
from pgvac.domain.tables.triggers import thresholds
from pgvac.domain.thinning import thin_to_peaks

MODELLED_OPTIONS = (
    "autovacuum_vacuum_threshold",
    "autovacuum_vacuum_scale_factor",
    "autovacuum_vacuum_max_threshold",
    "autovacuum_vacuum_insert_threshold",
    "autovacuum_vacuum_insert_scale_factor",
    "autovacuum_freeze_min_age",
    "autovacuum_vacuum_cost_delay",
    "autovacuum_vacuum_cost_limit",
)
_MAX_VISITS = 10_080
_MAX_CHART_POINTS = 400
_MAX_BUSY_FRACTION = 0.25
_UNTIMED_VACUUM_S = 0.25
"""The duration assumed for a vacuum that began and ended between two samples."""
_DEFAULT_ROWS_PER_PAGE = 60
_INSTANT = timedelta(milliseconds=2)
"""Separates points that belong to one moment, so that a chart can draw each of them."""


@dataclass(frozen=True)
class ReplayInput:
    facts: TableFacts
    churn: Churn
    capabilities: Capabilities
    precedent: Precedent
    naptime_s: float
    duration_factor: float = 1.0
    """Multiplies the estimator's durations: see `calibrated`."""


@dataclass(frozen=True)
class ReplayPoint:
    at: datetime
    dead_rows: int
    inserted_rows: int
    unfrozen_share: float | None


@dataclass(frozen=True)
class Replay:
    vacuums: int
    fired_at: list[datetime]
    """When the first 400 vacuums start."""
    mean_seconds: float | None
    busy_share: float
    """The fraction of the time for which the table is being vacuumed."""
    most_dead_rows: int
    most_inserted_rows: int
    unfrozen_share: float | None
    """The fraction that is not frozen at the end. It is null before PostgreSQL 18, which first counts frozen pages."""
    steps: list[ReplayPoint]


def longest_replay(naptime_s: float) -> timedelta:
    """A longer replay would have to skip visits, and would count too few vacuums."""
    return timedelta(seconds=naptime_s * _MAX_VISITS)


def _bucketed(rows: float) -> float:
    """Rounds to a power of 1.25, so that vacuums of about the same size share one cached estimate."""
    return 1.25 ** round(math.log(rows, 1.25)) if rows >= 1 else 0.0


def _thinned(points: list[ReplayPoint]) -> list[ReplayPoint]:
    """Keeps the highest, the lowest and the last point of each stretch, so that a chart still shows every peak."""
    if len(points) <= _MAX_CHART_POINTS:
        return points

    def rows(point: ReplayPoint) -> int:
        return point.dead_rows + point.inserted_rows

    width = (points[-1].at - points[0].at) / (_MAX_CHART_POINTS // 3)
    return thin_to_peaks(points, width, [rows, lambda point: -rows(point)])


class _SimulatedTable:
    """The statistics that the server would keep for the table, as they change during one replay."""

    def __init__(self, inputs: ReplayInput, options: dict[str, str], scale_by_unfrozen: bool) -> None:
        self.inputs, self.churn, self.scale_by_unfrozen = inputs, inputs.churn, scale_by_unfrozen
        self.table = table = replace(inputs.facts.table, reloptions=options)
        self.option = cache(replace(inputs.facts, table=table).option)
        self.vacuum_seconds = cache(self._estimate_vacuum_seconds)
        self.rows_per_page: float = _DEFAULT_ROWS_PER_PAGE
        if table.rows and table.size_bytes:
            self.rows_per_page = table.rows * inputs.facts.reading.block_size / table.size_bytes
        # The churn has running totals, which no vacuum resets. Each counter is its total minus its baseline.
        self.dead_baseline = -float(self.churn.start.dead_rows or 0)
        self.insert_baseline = -float(self.churn.start.inserted_rows or 0)
        self.change_baseline = 0.0
        self.reltuples = self.churn.totals[0].live_rows
        self.frozen_rows = (self.churn.start.frozen_share or 0) * self.reltuples
        self.rewritten_rows = self.last_vacuum_s = 0.0
        self.thresholds: tuple[float | None, ...] | None = None
        self.points: list[ReplayPoint] = []
        self.vacuum_starts: list[datetime] = []
        self.vacuum_durations: list[float] = []

    def visit(self, at_s: float) -> float:
        """Does what autovacuum would do at that time. Returns the duration of the vacuum, or 0 if none is due."""
        totals = self.churn.at(at_s)
        self._thaw(totals)
        unfrozen = None if self.table.frozen_share is None else 1 - self.frozen_rows / max(totals.live_rows, 1)
        self.add_point(self.churn.period.started_at + timedelta(seconds=at_s), totals, unfrozen)
        if self.thresholds is None:
            pages = round(self.reltuples / self.rows_per_page)
            frozen_pages = round(self.frozen_rows / self.rows_per_page) if self.scale_by_unfrozen else None
            self.thresholds = thresholds(self.option, self.reltuples, pages, frozen_pages)
        dead, inserted = totals.dead - self.dead_baseline, totals.inserts - self.insert_baseline
        counters = dead, inserted, totals.changes - self.change_baseline
        dead_due, inserts_due, analyze_due = (
            threshold is not None and value > threshold
            for value, threshold in zip(counters, self.thresholds, strict=True)
        )
        seconds = 0.0
        if self.option("autovacuum_enabled") and (dead_due or inserts_due):
            seconds = self._vacuum(at_s, totals, dead, inserted)
        if analyze_due:
            self.change_baseline = totals.changes
        # Only a vacuum or an ANALYZE updates reltuples, and with it the thresholds.
        if seconds or analyze_due:
            self.reltuples, self.thresholds = totals.live_rows, None
        return seconds

    def add_point(self, at: datetime, totals: ChurnTotals, unfrozen: float | None) -> None:
        dead, inserted = totals.dead - self.dead_baseline, totals.inserts - self.insert_baseline
        self.points.append(ReplayPoint(at, round(dead), round(inserted), unfrozen))

    def _untouched_fraction(self, changed_rows: float, live_rows: float) -> float:
        """Returns the fraction of pages that have none of the changed rows, if those lie all over the table."""
        return math.exp(-changed_rows * self.rows_per_page / max(live_rows, 1))

    def _thaw(self, totals: ChurnTotals) -> None:
        """A page stops being all-frozen when one of its rows is updated or deleted."""
        rewritten_rows = totals.changes - totals.inserts
        untouched = self._untouched_fraction(rewritten_rows - self.rewritten_rows, totals.live_rows)
        self.frozen_rows, self.rewritten_rows = min(self.frozen_rows * untouched, totals.live_rows), rewritten_rows

    def _freeze(self, at_s: float, live_rows: float, dead: float, inserted: float) -> None:
        """A vacuum freezes what is old enough among the new rows, and on the pages that it visits for dead rows."""
        xids_since_vacuum = self.churn.xids_per_second * (at_s - self.last_vacuum_s)
        min_age = self.option("autovacuum_freeze_min_age") or 0
        old_enough = max(1 - min_age / xids_since_vacuum, 0) if xids_since_vacuum else float(min_age == 0)
        visited_rows = inserted + (live_rows - self.frozen_rows) * (1 - self._untouched_fraction(dead, live_rows))
        self.frozen_rows = min(
            self.frozen_rows + visited_rows * max(old_enough, self.churn.freezing_fraction), live_rows
        )

    def _vacuum(self, at_s: float, totals: ChurnTotals, dead: float, inserted: float) -> float:
        seconds = self.vacuum_seconds(_bucketed(totals.live_rows), _bucketed(dead), _bucketed(inserted))
        start, totals_at_end = self.points[-1], self.churn.at(at_s + seconds)
        self._freeze(at_s, totals.live_rows, dead, inserted)
        ended_at = start.at + timedelta(seconds=seconds) + _INSTANT
        self.add_point(ended_at, totals_at_end, start.unfrozen_share)
        # A vacuum resets the counters when it ends. It has removed about half of the rows that died while it ran.
        self.dead_baseline, self.insert_baseline = (totals.dead + totals_at_end.dead) / 2, totals_at_end.inserts
        self.add_point(ended_at + _INSTANT, totals_at_end, start.unfrozen_share)
        self.last_vacuum_s = at_s
        self.vacuum_starts.append(start.at)
        self.vacuum_durations.append(seconds)
        return seconds

    def _estimate_vacuum_seconds(self, rows: float, dead: float, inserted: float) -> float:
        facts, table = self.inputs.facts, self.table
        growth = max(rows, 1) / max(table.rows or 0, 1)
        simulated = replace(
            table,
            rows=round(rows),
            dead_rows=round(dead),
            size_bytes=max(round(rows / self.rows_per_page), 1) * facts.reading.block_size,
            visible_share=max(1 - inserted / max(rows, 1), 0),
            triggers=replace(table.triggers, analyze=replace(table.triggers.analyze, value=round(dead + inserted))),
            indexes=tuple(
                replace(index, size_bytes=round((index.size_bytes or 0) * growth)) for index in table.indexes
            ),
        )
        estimator_inputs = inputs_for(
            simulated,
            facts.reading,
            self.inputs.capabilities,
            automatic=True,
            aggressive=False,
            main_table=facts.main_table_reloptions,
        )
        return predict(estimator_inputs, self.inputs.precedent).remaining.likely * self.inputs.duration_factor


def replay(inputs: ReplayInput, edits: Edits, *, other_insert_formula: bool = False) -> Replay:
    """Replays the churn under the table's reloptions, with `edits` applied to them.

    `other_insert_formula` uses PostgreSQL 18's insert threshold on an earlier server, and the earlier one on 18.
    """
    churn, options = inputs.churn, reloptions.with_edits(edits, inputs.facts.table.reloptions)
    table = _SimulatedTable(inputs, options, advice.scales_by_unfrozen(inputs.facts) != other_insert_formula)
    at_s = 0.0
    while at_s <= churn.seconds:
        vacuum_s = table.visit(at_s)
        at_s += inputs.naptime_s * (1 + vacuum_s // inputs.naptime_s)
    points, starts, durations = table.points, table.vacuum_starts, table.vacuum_durations
    # Rows go on dying between the last visit and the end of the period.
    if points[-1].at < churn.period.ended_at:
        table.add_point(churn.period.ended_at, churn.totals[-1], points[-1].unfrozen_share)
    # A vacuum at the very start clears a backlog that these settings did not cause, so its peak does not count.
    peak_points = points[2:] if starts[:1] == [churn.period.started_at] else points
    return Replay(
        vacuums=len(starts),
        fired_at=starts[:_MAX_CHART_POINTS],
        mean_seconds=fmean(durations) if durations else None,
        busy_share=min(sum(durations) / churn.seconds, 1),
        most_dead_rows=max(point.dead_rows for point in peak_points),
        most_inserted_rows=max(point.inserted_rows for point in peak_points),
        unfrozen_share=points[-1].unfrozen_share,
        steps=_thinned(points),
    )


def vacuums_per_second(result: Replay, churn: Churn) -> float:
    """Leaves out a vacuum at the very start, which clears an earlier backlog and would not be repeated."""
    return (result.vacuums - result.fired_at.count(churn.period.started_at)) / churn.seconds


def calibrated(inputs: ReplayInput) -> ReplayInput:
    """Scales the estimated durations down to those of the table's real autovacuums.

    The estimator learns only from long runs. Without any, it overestimates short vacuums of cached pages.
    """
    real_durations = [
        run.seconds if run.timed else _UNTIMED_VACUUM_S
        for run in inputs.facts.runs
        if run.automatic and run.outcome == "succeeded" and run.observed_at > inputs.churn.period.started_at
    ]
    if inputs.precedent.runs or not real_durations or not (estimated_s := replay(inputs, {}).mean_seconds):
        return inputs
    return replace(inputs, duration_factor=min(max(median(real_durations), 0.001) / estimated_s, 1))


def suggest_options(inputs: ReplayInput) -> Edits:
    """Returns thresholds that suit the table's size, raised until it is vacuumed at most a quarter of the time."""
    facts, table, totals = inputs.facts, inputs.facts.table, inputs.churn.totals[-1]
    if not facts.alterable or table.kind == "toast" or not (totals.dead or totals.inserts):
        return {}
    mostly_inserts = totals.dead < totals.inserts / 10
    threshold = (table.triggers.insert if mostly_inserts else table.triggers.vacuum).threshold
    base = advice.BASE_INSERTS if mostly_inserts else advice.BASE_DEAD_ROWS
    scale_factor = advice.scale_factor_for(facts)
    # A threshold that is already within 1.5 times the suggested one is left alone.
    while threshold is None or threshold > 1.5 * (base + scale_factor * (table.rows or 0)):
        edits = advice.insert_options(facts, scale_factor) if mostly_inserts else advice.dead_row_options(scale_factor)
        if replay(inputs, edits).busy_share <= _MAX_BUSY_FRACTION or scale_factor >= 1:
            return reloptions.differing_in_text(edits, table.reloptions)
        scale_factor *= 2
    return {}
