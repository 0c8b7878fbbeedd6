"""Drops points from a time series: by age for one that is kept as it grows, and by peaks for one that is drawn."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from typing import Protocol, TypeVar

_MAX_AGE = timedelta(days=30)


class Timed(Protocol):
    @property
    def at(self) -> datetime: ...


Point = TypeVar("Point", bound=Timed)


def thin_by_age(points: Sequence[Point], gap_fraction: float) -> tuple[Point, ...]:
    """Leaves gaps of up to `gap_fraction` of their age, so that a month fits in about a hundred points.

    The points are in order of time, and the last is the present. Of those older than 30 days, only the latest stays.
    """
    if len(points) < 3:
        return tuple(points)
    now, kept = points[-1].at, [points[0]]
    for point, following in pairwise(points[1:]):
        if now - point.at > _MAX_AGE:
            kept = [point]
        elif following.at - kept[-1].at > (now - following.at) * gap_fraction:
            kept.append(point)
    return (*kept, points[-1])


def thin_to_peaks(
    points: Sequence[Point],
    width: timedelta,
    measures: Iterable[Callable[[Point], float]],
    always_keep: Callable[[Point], bool] = lambda _: False,
) -> list[Point]:
    """Keeps, of each interval of that width, the last point and the point that is highest in each measure."""
    measures = tuple(measures)
    kept: list[Point] = []
    for _, group in groupby(points, lambda point: (point.at - points[0].at) // max(width, timedelta.resolution)):
        interval = list(group)
        # Where several points are equally high, the last is taken, since it may be kept anyway.
        peaks = [interval[-1], *(max(reversed(interval), key=measure) for measure in measures)]
        kept += (point for point in interval if always_keep(point) or any(point is peak for peak in peaks))
    return kept
