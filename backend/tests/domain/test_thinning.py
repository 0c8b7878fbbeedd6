from collections import namedtuple
from datetime import timedelta
from itertools import pairwise

from pgvac.domain.thinning import thin_by_age, thin_to_peaks
from tests.support.values import at

Point = namedtuple("Point", "at value")
HOUR, DAY = 3600, 86_400


def test_a_growing_series_stays_small_and_its_gaps_grow_with_their_age():
    series = ()
    for hour in range(60 * 24):
        series = thin_by_age([*series, Point(at(hour * HOUR), hour)], 0.2)
    now = series[-1].at
    assert len(series) < 60
    assert now - series[0].at > timedelta(days=30) >= now - series[1].at
    assert all(b.at - a.at <= max((now - b.at) * 0.2, timedelta(hours=1)) for a, b in pairwise(series))


def test_a_series_of_one_or_two_points_is_left_alone():
    points = Point(at(0), 0), Point(at(99 * DAY), 1)
    assert (thin_by_age(points[:1], 0.2), thin_by_age(points, 0.2)) == (points[:1], points)


def test_each_interval_keeps_its_peaks_and_its_last_point():
    points = [Point(at(second), value) for second, value in enumerate([3, 9, 4, 1, 5, 2, 2, 2, 2, 2])]

    def values(*measures, **options):
        return [point.value for point in thin_to_peaks(points, timedelta(seconds=5), measures, **options)]

    assert values(lambda point: point.value) == [9, 5, 2]
    assert values(lambda point: point.value, lambda point: -point.value) == [9, 1, 5, 2]
    assert values(always_keep=lambda point: point.at == at(0)) == [3, 5, 2]
