from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.simulator import ReplayInput, calibrated, replay, suggest_options, vacuums_per_second
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.tables.churn import churn_of
from pgvac.domain.tables.history import Figures, Period
from tests.support.diagnosis_facts import DAY_S, NOW, ago, autovacuum, capabilities, table

ROWS = 1_000_000


def steady(seconds=3600, dead_per_s=0, inserts_per_s=0, dead_at_start=0, **table_changes):
    """Builds the input of a replay in which the table changes at a constant rate."""
    start = Figures(live_rows=ROWS, inserts=0, dead_made=0, dead_rows=dead_at_start)
    end = Figures(
        live_rows=ROWS + inserts_per_s * seconds, inserts=inserts_per_s * seconds, dead_made=dead_per_s * seconds
    )
    churn = churn_of([(ago(seconds), start), (NOW, end)], [], Period(ago(seconds), NOW))
    return ReplayInput(table(**table_changes), churn, capabilities(), Precedent(), naptime_s=60)


def fixed_threshold(rows):
    return {"autovacuum_vacuum_threshold": str(rows), "autovacuum_vacuum_scale_factor": "0"}


@pytest.mark.parametrize(("threshold", "fired_s_ago"), [(5999, [30]), (6000, [])])
def test_a_vacuum_starts_at_the_first_visit_that_finds_the_threshold_exceeded(threshold, fired_s_ago):
    result = replay(steady(90, dead_per_s=100), fixed_threshold(threshold))
    assert result.fired_at == [ago(seconds) for seconds in fired_s_ago]


def test_a_lower_threshold_gives_more_vacuums_and_a_lower_peak():
    default, eager = (replay(steady(dead_per_s=100), edits) for edits in ({}, fixed_threshold(57_000)))
    assert (default.vacuums, eager.vacuums) == (1, 6)
    assert default.most_dead_rows == pytest.approx(204_000, rel=0.02)
    assert eager.most_dead_rows == pytest.approx(60_000, rel=0.03)


def test_rows_that_die_after_the_last_visit_are_counted():
    result = replay(steady(110, dead_per_s=1), fixed_threshold(0) | {"autovacuum_enabled": "false"})
    assert ([point.dead_rows for point in result.steps], result.most_dead_rows) == ([0, 60, 110], 110)


def test_a_backlog_from_before_the_period_is_not_the_peak():
    result = replay(steady(dead_per_s=1, dead_at_start=900_000), {})
    assert result.vacuums == 1
    assert result.most_dead_rows == pytest.approx(3600, abs=60)


@pytest.mark.parametrize("dead_at_start", [0, 900_000])
def test_a_vacuum_of_an_earlier_backlog_is_not_extrapolated(dead_at_start):
    inputs = steady(3600, dead_per_s=100, dead_at_start=dead_at_start)
    assert vacuums_per_second(replay(inputs, {}), inputs.churn) == 1 / 3600


def test_a_vacuum_that_outlasts_the_naptime_delays_the_next():
    inputs = steady(dead_per_s=1000)
    fast, slow = (replay(inputs, fixed_threshold(0) | {"autovacuum_vacuum_cost_delay": ms}) for ms in ("0", "100"))
    assert (fast.vacuums, slow.vacuums < 30, slow.busy_share > 0.5) == (60, True, True)


@pytest.mark.parametrize("version", [17, 18])
def test_only_the_insert_formula_of_18_gains_from_freezing(version):
    inputs, edits = steady(inserts_per_s=2000, version=version), {"autovacuum_freeze_min_age": "0"}
    own, other = replay(inputs, edits), replay(inputs, edits, other_insert_formula=True)
    assert (own.vacuums > other.vacuums, own.vacuums < other.vacuums) == (version == 18, version == 17)
    assert (own.unfrozen_share is None) == (version == 17)


def test_a_long_replay_is_thinned_without_losing_its_peak():
    result = replay(steady(DAY_S, dead_per_s=100), {})
    assert len(result.steps) <= 410
    assert max(point.dead_rows for point in result.steps) == result.most_dead_rows


def test_durations_are_scaled_down_to_the_real_ones_but_never_up():
    quick, slow = (calibrated(steady(dead_per_s=100, runs=[autovacuum(seconds)])) for seconds in (0.1, 3000))
    assert replay(quick, {}).mean_seconds == pytest.approx(0.1)
    assert slow.duration_factor == 1


def test_durations_are_left_alone_once_the_estimator_has_learned_from_runs():
    inputs = replace(steady(dead_per_s=100, runs=[autovacuum(0.1)]), precedent=Precedent(runs=1))
    assert calibrated(inputs).duration_factor == 1


@pytest.mark.parametrize(
    ("changes", "option"),
    [
        ({"dead_per_s": 10}, "autovacuum_vacuum_scale_factor"),
        ({"dead_per_s": 10, "inserts_per_s": 100}, "autovacuum_vacuum_scale_factor"),
        ({"dead_per_s": 10, "inserts_per_s": 101}, "autovacuum_vacuum_insert_scale_factor"),
        ({"dead_per_s": 10, "dead_threshold": 76_501}, "autovacuum_vacuum_scale_factor"),
    ],
)
def test_the_suggestion_tunes_the_trigger_that_the_churn_moves(changes, option):
    assert suggest_options(steady(**changes))[option] == "0.05"


@pytest.mark.parametrize(
    "changes", [{"dead_per_s": 0}, {"dead_threshold": 76_500}, {"system": True}, {"kind": "toast"}]
)
def test_nothing_is_suggested_for_an_idle_or_well_tuned_or_unalterable_table(changes):
    assert suggest_options(steady(**{"dead_per_s": 10} | changes)) == {}


def test_the_suggestion_is_raised_until_vacuum_is_busy_a_quarter_of_the_time():
    inputs = steady(DAY_S, dead_per_s=100, dead_threshold=10**7, reloptions={"autovacuum_vacuum_cost_delay": "100"})
    suggestion = suggest_options(inputs)
    halved = {"autovacuum_vacuum_scale_factor": str(float(suggestion["autovacuum_vacuum_scale_factor"]) / 2)}
    assert replay(inputs, suggestion).busy_share <= 0.25 < replay(inputs, suggestion | halved).busy_share
