"""Reduces a table's time series to what a chart can draw, without losing its peaks."""

from collections.abc import Container, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Protocol, TypeVar


class ChartPoint(Protocol):
    @property
    def at(self) -> datetime: ...

    @property
    def dead_rows(self) -> int | None: ...

    @property
    def inserted_rows(self) -> int | None: ...


P = TypeVar("P", bound=ChartPoint)


def thin(points: Sequence[P], interval: timedelta, keep_at: Container[datetime] = ()) -> list[P]:
    """Keeps up to four points of each interval: its two peaks, its trough and its last point.

    `points` are in order of time. Those at the times in `keep_at` are always kept.
    """
    if not interval:
        return list(points)
    thinned = []
    for _, group in groupby(points, key=lambda point: (point.at - points[0].at) // interval):
        bucket = list(group)
        dead = [point.dead_rows or 0 for point in bucket]
        inserted = [point.inserted_rows or 0 for point in bucket]
        total = [sum(counts) for counts in zip(dead, inserted, strict=True)]
        kept = {dead.index(max(dead)), inserted.index(max(inserted)), total.index(min(total)), len(bucket) - 1}
        thinned += [point for position, point in enumerate(bucket) if position in kept or point.at in keep_at]
    return thinned
