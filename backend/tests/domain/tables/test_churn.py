import pytest

from pgvac.domain.tables.churn import churn_of
from pgvac.domain.tables.history import Figures, Period
from tests.support.values import at

IDLE = Figures(dead_rows=0, most_dead_rows=0, live_rows=1000, inserts=0, dead_made=0, hot_updates=0, vacuums=0)


def churn(changes, sweeps=(), period=(0, 100)):
    """`changes` maps each second to the figures that differ from an idle table's. `sweeps` are (second, next XID)."""
    table_history = [(at(second), IDLE._replace(**figures)) for second, figures in changes.items()]
    database_history = [(at(second), Figures(xid=xid)) for second, xid in sweeps]
    return churn_of(table_history, database_history, Period(*map(at, period)))


def test_a_vacuum_does_not_reduce_the_dead_rows_that_the_workload_made():
    result = churn(
        {
            0: {},
            50: {"inserts": 5, "dead_made": 300, "dead_rows": 300, "most_dead_rows": 300},
            100: {"inserts": 9, "dead_made": 400, "dead_rows": 10, "most_dead_rows": 10, "vacuums": 1},
        },
        sweeps=[(0, 1000), (100, 1500)],
    )
    totals = result.totals[-1]
    assert (totals.inserts, totals.dead, totals.changes) == (9, 400, 409)
    assert (result.vacuums, result.most_dead_rows, result.xids_per_second) == (1, 300, 5)


def test_a_counter_that_was_reset_counts_on_from_its_new_value():
    assert churn({0: {"inserts": 500}, 50: {"inserts": 20}, 100: {"inserts": 30}}).totals[-1].inserts == 10


@pytest.mark.parametrize(("dead_rows", "expected"), [(0, 0), (250, 250), (5000, 1000)])
def test_hot_updates_count_as_dead_rows_only_as_far_as_pruning_left_them(dead_rows, expected):
    totals = churn({0: {}, 100: {"hot_updates": 1000, "dead_rows": dead_rows}}).totals[-1]
    assert (totals.dead, totals.changes) == (expected, 1000)


def test_a_change_is_spread_only_over_the_time_since_the_previous_sweep():
    result = churn({0: {}, 80: {"inserts": 100}}, sweeps=[(0, 1), (60, 2), (80, 3)])
    assert [result.at(second).inserts for second in (30, 60, 70, 80, 500)] == [0, 0, 50, 100, 100]


def test_the_churn_starts_with_the_period_or_with_the_first_counted_figures():
    assert churn({-500: {}}).period == Period(at(0), at(100))
    assert churn({0: {"inserts": None}, 40: {}}).period == Period(at(40), at(100))


@pytest.mark.parametrize("changes", [{}, {0: {"inserts": None}}, {100: {}}], ids=str)
def test_there_is_no_churn_without_counters_in_the_period(changes):
    assert churn(changes) is None


@pytest.mark.parametrize(("size_bytes", "frozen", "expected"), [(200, 0.75, 0.5), (100, 1.0, 0), (200, 0.0, 0)])
def test_the_freezing_fraction_counts_only_added_pages(size_bytes, frozen, expected):
    changes = {0: {"size_bytes": 100, "frozen_share": 1.0}, 100: {"size_bytes": size_bytes, "frozen_share": frozen}}
    assert churn(changes).freezing_fraction == expected
