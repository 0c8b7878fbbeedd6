import pytest

from pgvac.domain.diagnosis.findings.tuning import cost_limit
from pgvac.domain.runs.estimate.forecast import Forecast
from pgvac.domain.runs.estimate.inputs import CostDelay
from pgvac.domain.runs.estimate.outlook import Outlook, Remaining
from pgvac.domain.runs.runs import RunSettings
from tests.support.diagnosis_facts import MB, autovacuum, server, severities, table


def throttled(seconds=600, asleep_fraction=0.7, **reloptions):
    run = autovacuum(seconds, asleep_fraction=asleep_fraction, allowance=RunSettings(64 * MB, CostDelay(2, 200)))
    return server(table(runs=[run], reloptions=reloptions))


@pytest.mark.parametrize(("seconds", "asleep", "fires"), [(600, 0.7, True), (599, 0.7, False), (600, 0.69, False)])
def test_the_last_autovacuum_must_take_ten_minutes_and_sleep_for_70_percent(seconds, asleep, fires):
    assert bool(severities(cost_limit, throttled(seconds, asleep))) == fires


@pytest.mark.parametrize(("seconds", "remaining_s", "fires"), [(3, 597, True), (3, 596, False), (2.9, 9999, False)])
def test_a_running_autovacuum_is_judged_by_its_forecast_after_three_seconds(seconds, remaining_s, fires):
    forecast = Forecast(outlook=Outlook(Remaining(0, remaining_s, 10**6), {}, 1, None))
    run = autovacuum(seconds, ended_s_ago=None, asleep_fraction=0.9, forecast=forecast)
    assert bool(severities(cost_limit, server(table(), running=[run]))) == fires


@pytest.mark.parametrize(
    ("option", "value", "fires"), [("limit", "300", True), ("limit", "301", False), ("delay", "0", False)]
)
def test_the_finding_ends_once_the_table_may_go_over_half_as_fast_again(option, value, fires):
    assert bool(severities(cost_limit, throttled(**{f"autovacuum_vacuum_cost_{option}": value}))) == fires


@pytest.mark.parametrize(("asleep", "limit"), [(0.75, "600"), (0.9, "1800"), (1, "2000")])
def test_the_fix_balances_sleep_and_work_and_is_at_most_ten_times_as_fast(asleep, limit):
    [finding] = cost_limit.find(throttled(asleep_fraction=asleep))
    assert finding.reloptions == {"autovacuum_vacuum_cost_limit": limit, "autovacuum_vacuum_cost_delay": "2"}


def test_the_fix_shortens_the_delay_where_the_limit_would_be_out_of_range():
    facts = table(runs=[autovacuum(600, asleep_fraction=0.8)], reloptions={"autovacuum_vacuum_cost_limit": "5000"})
    [finding] = cost_limit.find(server(facts))
    assert finding.reloptions == {"autovacuum_vacuum_cost_limit": "10000", "autovacuum_vacuum_cost_delay": "1"}
