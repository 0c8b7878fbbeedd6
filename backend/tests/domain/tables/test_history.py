from pgvac.domain.tables.history import CHART_INTERVALS, Figures, Period, chart_points, figures_of
from pgvac.domain.tables.triggers import Trigger, Triggers
from tests.support.values import START, at, table

PERIOD = Period(at(0), at(100))


def figures(dead_rows, inserted_rows=0, peak=None, **others):
    return Figures(dead_rows, dead_rows if peak is None else peak, inserted_rows, inserted_rows, **others)


def timed(points, field="dead_rows"):
    return [((point.at - START).total_seconds(), getattr(point, field)) for point in points]


def test_the_value_from_before_the_period_holds_until_the_next_change():
    history = [(at(-50), figures(1)), (at(40), figures(2))]
    assert timed(chart_points(history, [], [], PERIOD)) == [(0, 1), (40, 2), (100, 2)]


def test_nothing_is_drawn_before_the_table_was_first_read():
    assert timed(chart_points([(at(40), figures(2))], [(at(0), Figures(xid=5))], [], PERIOD)) == [(40, 2), (100, 2)]


def test_an_unchanged_table_ages_with_its_database():
    database_history = [(at(10), Figures(xid=150)), (at(50), Figures(xid=400))]
    points = chart_points([(at(0), figures(0, xid=100))], database_history, [], PERIOD)
    assert timed(points, "xid_age") == [(0, None), (10, 50), (50, 300), (100, 300)]


def test_the_peak_of_a_rolled_up_row_is_drawn_once_just_before_it():
    history = [(at(0), figures(1)), (at(60), figures(5, peak=900))]
    first, peak, *rest = timed(chart_points(history, [], [], PERIOD))
    assert (first, peak[1], rest) == ((0, 1), 900, [(60, 5), (100, 5)])
    assert 59 < peak[0] < 60


def test_a_dense_history_is_thinned_but_keeps_its_peaks_and_the_edges_of_a_blackout():
    history = [(at(second), figures(second % 7, second % 5)) for second in range(20_000)]
    history[12_345] = at(12_345), figures(999)
    history[12_346] = at(12_346), figures(0, 888)
    blackout = Period(at(5000.5), at(5001.5))
    points = chart_points(history, [], [blackout], Period(at(0), at(20_000)))
    assert CHART_INTERVALS <= len(points) <= 3 * CHART_INTERVALS + 4
    assert (max(point.dead_rows for point in points), max(point.inserted_rows for point in points)) == (999, 888)
    assert {blackout.started_at, blackout.ended_at} <= {point.at for point in points}


def test_an_empty_period_has_one_point():
    assert timed(chart_points([(at(0), figures(1, peak=9))], [], [], Period(at(0), at(0)))) == [(0, 1)]


def test_inserted_rows_are_unknown_while_the_counters_are_lost():
    triggers = Triggers(*[Trigger(7, 50.5)] * 3)
    counted, reset = (figures_of(table(1, "t", triggers=triggers, statistics=state)) for state in ("counted", "reset"))
    assert (counted.inserted_rows, reset.inserted_rows, reset.insert_threshold) == (7, None, 50)
