from itertools import accumulate

import pytest

from pgvac.domain.diagnosis.tuning_plan.workload import CounterPoint, workload_of

SWEEP_S = 10


def point(at_s, **counters):
    return CounterPoint(*[0] * (len(CounterPoint._fields) - 1), None)._replace(at_s=1000 + at_s, **counters)


def measured(points, until_s, changed_s=None, due=True):
    sweeps_s = list(range(1000, 1001 + until_s, SWEEP_S))
    return workload_of(points, sweeps_s, 1000 + until_s, changed_s and 1000 + changed_s, due)


def with_deaths(*rows_per_sweep):
    """As in the store, a sweep that finds no change leaves no point."""
    totals = zip(accumulate(rows_per_sweep), rows_per_sweep, strict=True)
    changes = [point(SWEEP_S * n, dead_made=total) for n, (total, rows) in enumerate(totals, 1) if rows]
    return measured([point(0), *changes], SWEEP_S * len(rows_per_sweep))


def test_one_sweep_measures_nothing():
    assert measured([point(0)], 0) is None


@pytest.mark.parametrize(
    ("rows_per_sweep", "batch_rows"),
    [
        ((100, 100, 100), 0),
        ((100, 500, 100), 500),
        ((100, 499, 100), 0),
        ((0, 9000, 0), 9000),
        ((0, 0, 9000), 0),
        ((0, 0, 0, 0, 9000, 8000), 0),
        ((9000, 0, 0, 0, 9000, 0), 9000),
    ],
)
def test_a_batch_is_five_times_as_fast_as_what_comes_just_before_and_after(rows_per_sweep, batch_rows):
    workload = with_deaths(*rows_per_sweep)
    assert workload.batch_rows == batch_rows
    assert workload.dead_per_second == (sum(rows_per_sweep) - batch_rows) / (SWEEP_S * len(rows_per_sweep))


def test_rows_that_died_while_pgvac_was_not_watching_are_no_batch():
    points = [point(0), point(10, dead_made=100), point(1010, dead_made=10_100), point(1020, dead_made=10_200)]
    assert workload_of(points, [each.at_s for each in points], points[-1].at_s, None, False).batch_rows == 0


def test_a_reset_counter_adds_nothing():
    points = [point(10 * n, inserts=total) for n, total in enumerate((5000, 5100, 5200, 0, 100))]
    assert measured(points, 40).inserts_per_second == 300 / 40


def test_only_the_hot_updates_that_pruning_leaves_count_as_dead_rows():
    points = [point(10 * n, hot_updates=1000 * n, dead_rows=100 * n) for n in range(4)]
    workload = measured(points, 30)
    assert (workload.dead_per_second, workload.changes_per_second) == pytest.approx((10, 100))


@pytest.mark.parametrize("by_reloption", [False, True])
def test_after_a_change_the_peak_counts_from_the_first_vacuum(by_reloption):
    def peak(until_s, due=True):
        states = [(0, 800, 0), (10, 900, 0), (20, 950, 0), (30, 10, 1), (40, 70, 1), (50, 5, 2)]
        points = [
            point(
                at_s, dead_rows=rows, most_dead_rows=rows, vacuums=n, reloptions="x" if by_reloption and at_s else None
            )
            for at_s, rows, n in states
            if at_s <= until_s
        ]
        return measured(points, until_s, None if by_reloption else 10, due).peak_dead_rows

    assert (peak(20), peak(20, due=False), peak(50)) == (None, 950, 70)
