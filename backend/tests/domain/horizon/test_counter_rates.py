import pytest

from pgvac.domain.horizon.counter_rates import (
    CounterRate,
    CounterReading,
    append_counter_reading,
    assigned_between,
    rate_of,
)
from tests.support.values import at

HOUR = 3600


def reading(seconds, xid=0, multixact=0, members=None):
    return CounterReading(at(seconds), xid, multixact, members)


@pytest.mark.parametrize(("seconds", "rate"), [(0.9, None), (1, CounterRate(50, 1))])
def test_a_rate_needs_a_second_of_readings(seconds, rate):
    assert rate_of([reading(0), reading(seconds, xid=50)], "xid") == rate


def test_a_new_load_gives_the_rate_of_the_last_hour():
    readings = [reading(0), reading(9 * HOUR), reading(10 * HOUR, xid=100 * HOUR)]
    assert rate_of(readings, "xid") == CounterRate(100, HOUR)


def test_a_quiet_hour_gives_the_rate_of_the_last_day_and_nothing_older():
    readings = [reading(0), reading(HOUR, xid=10**9), *(reading(h * HOUR, xid=10**9 + 48 * HOUR) for h in (24, 25))]
    assert rate_of(readings, "xid") == CounterRate(2, 24 * HOUR)


def test_the_multixact_counter_may_wrap_around():
    assert rate_of([reading(0, multixact=2**32 - 10), reading(10, multixact=10)], "multixact").per_second == 2


def test_removed_members_do_not_lower_the_rate_and_unknown_ones_are_skipped():
    readings = [reading(0), reading(10, members=100), reading(20, members=300), reading(30, members=0)]
    assert rate_of(readings, "members") == CounterRate(10, 20)


@pytest.mark.parametrize(
    ("latest", "count"), [(reading(11, xid=100), 2), (reading(10, xid=101), 1), (reading(11, xid=99), 1)]
)
def test_earlier_readings_are_dropped_when_the_clock_or_the_counter_goes_back(latest, count):
    readings = append_counter_reading([reading(10, xid=100)], latest)
    assert (len(readings), readings[-1]) == (count, latest)


@pytest.mark.parametrize(("xid", "earliest", "latest"), [(99, None, 10), (100, 10, 20), (199, 10, 20), (200, 20, 20)])
def test_an_xid_was_assigned_between_the_readings_that_surround_it(xid, earliest, latest):
    readings = [reading(10, xid=100), reading(20, xid=200)]
    assert assigned_between(readings, xid) == (earliest and at(earliest), at(latest))
