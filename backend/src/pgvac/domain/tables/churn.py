"""What was done to a table over time, from its recorded counters. Unlike its dead rows, those ignore vacuums."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from pgvac.domain.tables.history import Figures, Period

Changes = Sequence[tuple[datetime, Figures]]


@dataclass(frozen=True)
class Totals:
    """Since the start."""

    at_s: float
    live_rows: float
    inserts: float
    dead: float
    """As autovacuum would count them, if it never ran."""
    changes: float
    """As its ANALYZE trigger would."""


@dataclass(frozen=True)
class Churn:
    period: Period
    start: Figures
    totals: list[Totals]
    xids_per_second: float
    vacuums: int
    """That really ran."""
    most_dead_rows: int
    freezing_share: float
    """Of the pages added, as the real vacuums froze them."""

    @property
    def seconds(self) -> float:
        return self.totals[-1].at_s

    def at(self, at_s: float) -> Totals:
        place = bisect_right(self.totals, at_s, key=lambda totals: totals.at_s)
        if place >= len(self.totals):
            return self.totals[-1]
        before, after = self.totals[place - 1], self.totals[place]
        share = (at_s - before.at_s) / (after.at_s - before.at_s)
        return Totals(*(a + (b - a) * share for a, b in zip(vars(before).values(), vars(after).values(), strict=True)))


def _rise(before: int | None, after: int | None) -> int:
    """A counter that fell was reset."""
    return 0 if before is None or after is None else max(after - before, 0)


def _hot_share(own: Changes) -> float:
    """Most HOT updates' old rows are pruned without a vacuum. This many stayed, wherever no vacuum came between."""
    stayed = made = 0
    for (_, before), (_, after) in pairwise(own):
        if before.vacuums == after.vacuums and before.dead_rows is not None and after.dead_rows is not None:
            stayed += after.dead_rows - before.dead_rows - _rise(before.dead_made, after.dead_made)
            made += _rise(before.hot_updates, after.hot_updates)
    return min(max(stayed / made, 0), 1) if made else 0.0


def _freezing_share(first: Figures, last: Figures) -> float:
    added = (last.size_bytes or 0) - (first.size_bytes or 0)
    frozen = [(figures.frozen_share or 0) * (figures.size_bytes or 0) for figures in (first, last)]
    return min(max((frozen[1] - frozen[0]) / added, 0), 1) if added > 0 else 0.0


def churn_of(own: Changes, database: Changes, shown: Period) -> Churn | None:
    """Both lists start with the last change before the period. None if the table was not counted then."""
    own = [(max(at, shown.started_at), figures) for at, figures in own if figures.inserts is not None]
    if not own or own[0][0] >= shown.ended_at:
        return None
    start_at, first = own[0]
    swept = [at for at, _ in database]
    hot_share = _hot_share(own)
    totals = [Totals(0, first.live_rows or 0, 0, 0, 0)]

    def stands_until(at: datetime) -> None:
        if (at_s := (at - start_at).total_seconds()) > totals[-1].at_s:
            totals.append(Totals(at_s, *list(vars(totals[-1]).values())[1:]))

    for (_, before), (at, after) in pairwise(own):
        # Only changes are stored, so this one came after the database's sweep before it.
        if place := bisect_left(swept, at):
            stands_until(swept[place - 1])
        inserts, hot = _rise(before.inserts, after.inserts), _rise(before.hot_updates, after.hot_updates)
        made, last = _rise(before.dead_made, after.dead_made), totals[-1]
        sums = last.inserts + inserts, last.dead + made + hot * hot_share, last.changes + inserts + made + hot
        totals.append(Totals((at - start_at).total_seconds(), after.live_rows or 0, *sums))
    stands_until(shown.ended_at)
    xids = _rise(database[0][1].xid, database[-1][1].xid) if database else 0
    return Churn(
        period=Period(start_at, shown.ended_at),
        start=first,
        totals=totals,
        xids_per_second=xids / totals[-1].at_s,
        vacuums=sum(_rise(before.vacuums, after.vacuums) for (_, before), (_, after) in pairwise(own)),
        most_dead_rows=max([first.dead_rows or 0, *(figures.most_dead_rows or 0 for _, figures in own[1:])]),
        freezing_share=_freezing_share(first, own[-1][1]),
    )
