"""Churn is what a workload did to a table over time. It comes from counters that no vacuum resets."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from pgvac.domain.tables.history import FigureHistory, Figures, Period


@dataclass(frozen=True)
class ChurnTotals:
    """What the workload had done `at_s` seconds into the period."""

    at_s: float
    live_rows: float
    inserts: float
    dead: float
    """The dead rows that autovacuum would count if it never ran."""
    changes: float
    """The changed rows that count towards the ANALYZE threshold."""


@dataclass(frozen=True)
class Churn:
    period: Period
    start: Figures
    totals: list[ChurnTotals]
    xids_per_second: float
    vacuums: int
    most_dead_rows: int
    freezing_fraction: float
    """The fraction of the added pages that those vacuums froze."""

    @property
    def seconds(self) -> float:
        return self.totals[-1].at_s

    def at(self, at_s: float) -> ChurnTotals:
        """Returns the totals at any moment, by linear interpolation."""
        position = bisect_right(self.totals, at_s, key=lambda totals: totals.at_s)
        if position >= len(self.totals):
            return self.totals[-1]
        before, after = self.totals[position - 1], self.totals[position]
        fraction = (at_s - before.at_s) / (after.at_s - before.at_s)
        pairs = zip(vars(before).values(), vars(after).values(), strict=True)
        return ChurnTotals(*(start + (end - start) * fraction for start, end in pairs))


def _increase(before: int | None, after: int | None) -> int:
    """A counter that fell was reset, and counts as no increase."""
    return 0 if before is None or after is None else max(after - before, 0)


def _unpruned_hot_fraction(history: FigureHistory) -> float:
    """Returns the fraction of HOT updates that left a dead row. Pruning removes the rest without a vacuum."""
    unpruned = hot_updates = 0
    for (_, before), (_, after) in pairwise(history):
        if before.vacuums == after.vacuums and before.dead_rows is not None and after.dead_rows is not None:
            unpruned += after.dead_rows - before.dead_rows - _increase(before.dead_made, after.dead_made)
            hot_updates += _increase(before.hot_updates, after.hot_updates)
    return min(max(unpruned / hot_updates, 0), 1) if hot_updates else 0.0


def _freezing_fraction(first: Figures, last: Figures) -> float:
    added_bytes = (last.size_bytes or 0) - (first.size_bytes or 0)
    frozen_before, frozen_after = ((figures.frozen_share or 0) * (figures.size_bytes or 0) for figures in (first, last))
    return min(max((frozen_after - frozen_before) / added_bytes, 0), 1) if added_bytes > 0 else 0.0


def churn_of(table_history: FigureHistory, database_history: FigureHistory, period: Period) -> Churn | None:
    """Returns None if the server kept no counters for the table in the period."""
    history = [(max(at, period.started_at), figures) for at, figures in table_history if figures.inserts is not None]
    if not history or history[0][0] >= period.ended_at:
        return None
    started_at, first = history[0]
    sweep_times = [at for at, _ in database_history]
    unpruned_fraction = _unpruned_hot_fraction(history)
    totals = [ChurnTotals(0, first.live_rows or 0, 0, 0, 0)]

    def hold_totals_until(at: datetime) -> None:
        if (at_s := (at - started_at).total_seconds()) > totals[-1].at_s:
            totals.append(replace(totals[-1], at_s=at_s))

    for (_, before), (at, after) in pairwise(history):
        # Only changes are stored, so the table was idle until the sweep before the one that saw this change.
        if position := bisect_left(sweep_times, at):
            hold_totals_until(sweep_times[position - 1])
        inserts = _increase(before.inserts, after.inserts)
        hot_updates = _increase(before.hot_updates, after.hot_updates)
        dead_rows = _increase(before.dead_made, after.dead_made)
        previous = totals[-1]
        totals.append(
            ChurnTotals(
                at_s=(at - started_at).total_seconds(),
                live_rows=after.live_rows or 0,
                inserts=previous.inserts + inserts,
                dead=previous.dead + dead_rows + hot_updates * unpruned_fraction,
                changes=previous.changes + inserts + dead_rows + hot_updates,
            )
        )
    hold_totals_until(period.ended_at)
    xids = _increase(database_history[0][1].xid, database_history[-1][1].xid) if database_history else 0
    return Churn(
        period=Period(started_at, period.ended_at),
        start=first,
        totals=totals,
        xids_per_second=xids / totals[-1].at_s,
        vacuums=sum(_increase(before.vacuums, after.vacuums) for (_, before), (_, after) in pairwise(history)),
        most_dead_rows=max([first.dead_rows or 0, *(figures.most_dead_rows or 0 for _, figures in history[1:])]),
        freezing_fraction=_freezing_fraction(first, history[-1][1]),
    )
