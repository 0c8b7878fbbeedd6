"""Replays a table's recorded churn under other settings, visit by visit of autovacuum."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from statistics import fmean, median

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.runs.estimate.forecast import predict
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.estimate.shape import shape_of
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.churn import Churn
from pgvac.domain.tables.triggers import thresholds

OPTIONS = (
    "autovacuum_vacuum_threshold",
    "autovacuum_vacuum_scale_factor",
    "autovacuum_vacuum_max_threshold",
    "autovacuum_vacuum_insert_threshold",
    "autovacuum_vacuum_insert_scale_factor",
    "autovacuum_freeze_min_age",
    "autovacuum_vacuum_cost_delay",
    "autovacuum_vacuum_cost_limit",
)
"""Those that a replay answers to."""
_MOST_VISITS = 10_080
_MOST_DRAWN = 400
_BUSY_ENOUGH = 0.25
_UNSEEN_S = 0.25
"""For a vacuum that fell between two samples."""
_ROWS_A_PAGE = 60
_AT_ONCE = timedelta(milliseconds=2)


@dataclass(frozen=True)
class Setup:
    subject: TableFacts
    churn: Churn
    found: Capabilities
    precedent: Precedent
    naptime_s: float
    pace: float = 1.0
    """A factor on the estimator's durations."""


@dataclass(frozen=True)
class Visit:
    """What autovacuum would find then."""

    at: datetime
    dead_rows: int
    inserted_rows: int
    unfrozen_share: float | None


@dataclass(frozen=True)
class Replay:
    vacuums: int
    fired_at: list[datetime]
    """The first 400."""
    mean_seconds: float | None
    busy_share: float
    most_dead_rows: int
    most_inserted_rows: int
    unfrozen_share: float | None
    """At the end. Null before PostgreSQL 18, which does not count frozen pages."""
    steps: list[Visit]


def longest_replay(naptime_s: float) -> timedelta:
    """A longer one would have to skip visits, and would count too few vacuums."""
    return timedelta(seconds=naptime_s * _MOST_VISITS)


def _near(number: float) -> float:
    """Vacuums of about one size are priced once."""
    return 1.25 ** round(math.log(number, 1.25)) if number >= 1 else 0.0


def _thinned(steps: list[Visit]) -> list[Visit]:
    """Each stretch keeps its peak and its trough, in their order."""
    if (width := math.ceil(2 * len(steps) / _MOST_DRAWN)) <= 2:
        return steps
    kept = []
    for start in range(0, len(steps), width):
        part = sorted(steps[start : start + width], key=lambda step: step.dead_rows + step.inserted_rows)
        kept += sorted({part[0], part[-1]}, key=lambda step: step.at)
    return kept


def replay(setup: Setup, options: dict[str, str], scale_by_unfrozen: bool) -> Replay:
    """`options` are all of the table's reloptions. It takes a free slot and a moving horizon for granted."""
    subject, churn = replace(setup.subject, table=replace(setup.subject.table, reloptions=options)), setup.churn
    table, block_size = subject.table, subject.reading.block_size
    option = cache(subject.option)
    rows_a_page = table.rows * block_size / table.size_bytes if table.rows and table.size_bytes else _ROWS_A_PAGE

    @cache
    def seconds_for(rows: float, dead: float, inserted: float) -> float:
        grown = max(rows, 1) / max(table.rows or 0, 1)
        pages = max(round(rows / rows_a_page), 1)
        then = replace(
            table,
            rows=round(rows),
            dead_rows=round(dead),
            size_bytes=pages * block_size,
            visible_share=max(1 - inserted / max(rows, 1), 0),
            triggers=replace(table.triggers, analyze=replace(table.triggers.analyze, value=round(dead + inserted))),
            indexes=tuple(replace(index, size_bytes=round((index.size_bytes or 0) * grown)) for index in table.indexes),
        )
        shape = shape_of(
            then, subject.reading, setup.found, automatic=True, aggressive=False, main_table=subject.main_table
        )
        return predict(shape, setup.precedent).remaining.likely * setup.pace

    visit_s = setup.naptime_s
    # The totals at which each of the server's counters would stand at zero.
    no_dead, no_inserts, no_changes = -float(churn.start.dead_rows or 0), -float(churn.start.inserted_rows or 0), 0.0
    counted_rows = churn.totals[0].live_rows
    frozen_rows = (churn.start.frozen_share or 0) * counted_rows
    limits = None
    fired, took, steps = [], [], []
    at_s = last_s = changed = 0.0
    while at_s <= churn.seconds:
        now = churn.at(at_s)
        rewritten = now.changes - now.inserts
        # Rows are taken to change all over the table, and one is enough to thaw its page.
        frozen_rows *= math.exp(-(rewritten - changed) * rows_a_page / max(now.live_rows, 1))
        frozen_rows, changed = min(frozen_rows, now.live_rows), rewritten
        dead, inserted = now.dead - no_dead, now.inserts - no_inserts
        unfrozen = None if table.frozen_share is None else 1 - frozen_rows / max(now.live_rows, 1)
        steps.append(Visit(churn.period.started_at + timedelta(seconds=at_s), round(dead), round(inserted), unfrozen))
        if limits is None:
            frozen_pages = round(frozen_rows / rows_a_page) if scale_by_unfrozen else None
            limits = thresholds(option, counted_rows, round(counted_rows / rows_a_page), frozen_pages)
        by_dead, by_inserts, by_changes = (
            limit is not None and value > limit
            for value, limit in zip((dead, inserted, now.changes - no_changes), limits, strict=True)
        )
        seconds = 0.0
        if option("autovacuum_enabled") and (by_dead or by_inserts):
            seconds = seconds_for(_near(now.live_rows), _near(dead), _near(inserted))
            end = churn.at(at_s + seconds)
            xids = churn.xids_per_second * (at_s - last_s)
            min_age = option("autovacuum_freeze_min_age") or 0
            old_enough = max(1 - min_age / xids, 0) if xids else float(not min_age)
            touched = (now.live_rows - frozen_rows) * (1 - math.exp(-dead * rows_a_page / max(now.live_rows, 1)))
            frozen_rows = min(frozen_rows + (inserted + touched) * max(old_enough, churn.freezing_share), now.live_rows)
            # It overwrites the counters at its end, and has met about half of the rows that died meanwhile.
            no_dead, no_inserts, last_s = (now.dead + end.dead) / 2, end.inserts, at_s
            fired.append(steps[-1].at)
            took.append(seconds)
            ended = replace(steps[-1], at=steps[-1].at + timedelta(seconds=seconds) + _AT_ONCE)
            steps.append(
                replace(
                    ended,
                    dead_rows=round(dead + end.dead - now.dead),
                    inserted_rows=round(inserted + end.inserts - now.inserts),
                )
            )
            steps.append(replace(ended, at=ended.at + _AT_ONCE, dead_rows=round(end.dead - no_dead), inserted_rows=0))
        if by_changes:
            no_changes = now.changes
        if seconds or by_changes:
            counted_rows, limits = now.live_rows, None
        at_s += visit_s * (1 + seconds // visit_s)
    # Rows go on dying between the last visit and the end.
    if steps[-1].at < churn.period.ended_at:
        end = churn.totals[-1]
        left = round(end.dead - no_dead), round(end.inserts - no_inserts)
        steps.append(Visit(churn.period.ended_at, *left, steps[-1].unfrozen_share))
    # What was there at the start is not these settings' doing.
    own = steps[2:] if fired[:1] == [churn.period.started_at] else steps
    return Replay(
        vacuums=len(fired),
        fired_at=fired[:_MOST_DRAWN],
        mean_seconds=fmean(took) if took else None,
        busy_share=min(sum(took) / churn.seconds, 1),
        most_dead_rows=max(step.dead_rows for step in own),
        most_inserted_rows=max(step.inserted_rows for step in own),
        unfrozen_share=steps[-1].unfrozen_share,
        steps=_thinned(steps),
    )


def calibrated(setup: Setup) -> Setup:
    """The estimator learns from long runs only, and takes short ones on cached pages for several times too slow."""
    subject = setup.subject
    took = [
        run.seconds if run.timed else _UNSEEN_S
        for run in subject.runs
        if run.automatic and run.outcome == "succeeded" and run.observed_at > setup.churn.period.started_at
    ]
    if setup.precedent.runs or not took:
        return setup
    expected_s = replay(setup, subject.table.reloptions, advice.scales_by_unfrozen(subject)).mean_seconds
    return replace(setup, pace=min(max(median(took), 0.001) / expected_s, 1)) if expected_s else setup


def suggestion(setup: Setup) -> Edits:
    """The thresholds that suit its size, eased until vacuum is busy with it for at most a quarter of the time."""
    subject, totals = setup.subject, setup.churn.totals[-1]
    table, appended = subject.table, totals.dead < totals.inserts / 10
    if not subject.alterable or table.kind == "toast" or not (totals.dead or totals.inserts):
        return {}
    now = (table.triggers.insert if appended else table.triggers.vacuum).threshold
    share = advice.share_for(subject)
    # Settings that are about as eager already are left alone.
    while now is None or now > 1.5 * ((10_000 if appended else 1000) + share * (table.rows or 0)):
        edits = advice.for_inserts(subject, share) if appended else advice.for_dead_rows(share)
        tried = replay(setup, reloptions.applied(edits, table.reloptions), advice.scales_by_unfrozen(subject))
        if tried.busy_share <= _BUSY_ENOUGH or share >= 1:
            return reloptions.only_changes(edits, table.reloptions)
        share *= 2
    return {}
