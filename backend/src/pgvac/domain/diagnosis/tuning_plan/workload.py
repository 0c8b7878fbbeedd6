"""Sums up a table's history: how fast its rows die, how many have gathered, and whether they die in batches.

`churn_of` keeps every point, for a replay of one table. This keeps only totals, so that it can cover a thousand.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

# Rows that die this many times as fast as just before and just after are a batch.
_BATCH_RATIO = 5


class CounterPoint(NamedTuple):
    """A table's counters from one sweep on. The time is in seconds since 1970."""

    at_s: float
    dead_rows: int
    most_dead_rows: int
    most_inserted_rows: int
    inserts: int
    dead_made: int
    hot_updates: int
    vacuums: int
    reloptions: str | None


@dataclass(frozen=True)
class Workload:
    seconds: float
    dead_per_second: float
    inserts_per_second: float
    changes_per_second: float
    """These three leave out the largest batch."""
    batch_rows: int
    """The most rows that died between two sweeps, if far fewer died before and after. Otherwise 0."""
    batch_inserts: int
    peak_dead_rows: int | None
    peak_inserted_rows: int | None
    vacuums_per_second: float | None
    """These three describe the present settings. They are None while a backlog from earlier ones awaits its vacuum."""


def _increases(points: Sequence[CounterPoint], counter: str) -> list[int]:
    """A counter that fell was reset, and counts as no increase."""
    return [max(after - before, 0) for before, after in pairwise(map(attrgetter(counter), points))]


def _unpruned_hot_fraction(points: Sequence[CounterPoint], dead: Sequence[int], hot: Sequence[int]) -> float:
    """Returns the fraction of HOT updates that left a dead row. Pruning removes the rest without a vacuum."""
    unpruned = hot_updates = 0
    for (before, after), dead_made, hot_made in zip(pairwise(points), dead, hot, strict=True):
        if before.vacuums == after.vacuums:
            unpruned += after.dead_rows - before.dead_rows - dead_made
            hot_updates += hot_made
    return min(max(unpruned / hot_updates, 0), 1) if hot_updates else 0.0


def _largest_batch(
    points: Sequence[CounterPoint], rows: Sequence[int], sweeps_s: Sequence[float], until_s: float
) -> int:
    def rate(step: int) -> float:
        # Only changes are stored, so the table was idle until the sweep before the one that saw this change.
        at_s, position = points[step + 1].at_s, bisect_left(sweeps_s, points[step + 1].at_s)
        return rows[step] / (at_s - max(points[step].at_s, sweeps_s[position - 1] if position else 0))

    if not any(rows):
        return 0
    largest = rows.index(max(rows))
    # Until a later sweep, the rows may be the start of a steady stream.
    if points[largest + 1].at_s >= until_s:
        return 0
    neighbours = [step for step in (largest - 1, largest + 1) if 0 <= step < len(rows)]
    # A neighbour as large as this one is an earlier or later run of the same batch, if the table was idle in between.
    adjacent = [step for step in neighbours if not _idle_between(points, min(step, largest), sweeps_s)]
    return rows[largest] if all(rate(step) * _BATCH_RATIO <= rate(largest) for step in adjacent) else 0


def _idle_between(points: Sequence[CounterPoint], step: int, sweeps_s: Sequence[float]) -> bool:
    """Whether at least two sweeps found no change between the end of this step and the end of the next."""
    return bisect_left(sweeps_s, points[step + 2].at_s) - bisect_left(sweeps_s, points[step + 1].at_s) > 2


def _under_present_settings(
    points: Sequence[CounterPoint], changed_s: float | None, due: bool
) -> Sequence[CounterPoint]:
    """After a change, the points count only from the end of the first vacuum, which clears an earlier backlog.

    A table that has had none, and is not due for one, had no backlog.
    """
    edits = [after.at_s for before, after in pairwise(points) if before.reloptions != after.reloptions]
    since_s = max([changed_s or 0, *edits])
    if since_s < points[0].at_s:
        return points
    then = [point for point in points if point.at_s <= since_s][-1]
    later = [point for point in points if point.at_s > since_s]
    cleared = [point for point in later if point.vacuums != then.vacuums]
    return cleared if cleared or due else [then._replace(at_s=since_s), *later]


def workload_of(
    points: Sequence[CounterPoint], sweeps_s: Sequence[float], until_s: float, changed_s: float | None, due: bool
) -> Workload | None:
    """Returns None until a second sweep. `sweeps_s` are the times of the database's sweeps, oldest first.

    `changed_s` is when the server's settings last changed. A change of the table's reloptions shows in its points.
    """
    if not points or (seconds := until_s - points[0].at_s) <= 0:
        return None
    dead, hot, inserts = (_increases(points, counter) for counter in ("dead_made", "hot_updates", "inserts"))
    batch_rows, batch_inserts = (_largest_batch(points, rows, sweeps_s, until_s) for rows in (dead, inserts))
    steady_dead, steady_inserts = sum(dead) - batch_rows, sum(inserts) - batch_inserts
    present = _under_present_settings(points, changed_s, due)
    present_s = until_s - present[0].at_s if present else 0
    # The peaks of a rolled-up point may be from before it, so those of the first one do not count.
    later = present[1:]
    return Workload(
        seconds=seconds,
        dead_per_second=(steady_dead + sum(hot) * _unpruned_hot_fraction(points, dead, hot)) / seconds,
        inserts_per_second=steady_inserts / seconds,
        changes_per_second=(steady_dead + sum(hot) + steady_inserts) / seconds,
        batch_rows=batch_rows,
        batch_inserts=batch_inserts,
        peak_dead_rows=max([present[0].dead_rows, *(point.most_dead_rows for point in later)])
        if present_s > 0
        else None,
        peak_inserted_rows=max(point.most_inserted_rows for point in later or present) if present_s > 0 else None,
        vacuums_per_second=sum(_increases(present, "vacuums")) / present_s if present_s > 0 else None,
    )
