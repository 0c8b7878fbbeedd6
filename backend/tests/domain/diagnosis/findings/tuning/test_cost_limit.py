from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.findings.tuning import cost_limit
from tests.support.diagnosis_facts import NOW, autovacuum, server, severities, table
from tests.support.plan_facts import TIGHT, active, planned_server, running_autovacuum, workload


def throttled(name="t", oid=1, seconds=600, asleep_fraction=0.7, **fields):
    return active(table(name, oid=oid, runs=[autovacuum(seconds, asleep_fraction=asleep_fraction)], **fields))


@pytest.mark.parametrize(("seconds", "asleep", "fires"), [(600, 0.7, True), (599, 0.7, False), (600, 0.69, False)])
def test_the_last_autovacuum_must_take_ten_minutes_and_sleep_for_70_percent(seconds, asleep, fires):
    assert bool(severities(cost_limit, planned_server(throttled(seconds=seconds, asleep_fraction=asleep)))) == fires


@pytest.mark.parametrize(("seconds", "left_s", "fires"), [(3, 597, True), (3, 596, False), (2.9, 9999, False)])
def test_a_running_autovacuum_is_judged_by_its_forecast_after_three_seconds(seconds, left_s, fires):
    assert bool(severities(cost_limit, planned_server(active(running=running_autovacuum(seconds, left_s))))) == fires


@pytest.mark.parametrize(
    ("dead_per_second", "peak", "watched_s", "fires"),
    [(2000, 100_000, 500, True), (2000, 99_999, 500, False), (2000, 100_000, 600, False), (20, 100_000, 500, False)],
)
def test_short_vacuums_count_if_they_need_more_than_the_budget_and_keep_a_worker_busy(
    dead_per_second, peak, watched_s, fires
):
    busy = replace(
        throttled(seconds=500, asleep_fraction=0.99), workload=workload(dead_per_second, peak_dead_rows=peak)
    )
    busy = replace(busy, facts=replace(busy.facts, runs=(autovacuum(500, asleep_fraction=0.99, ended_s_ago=0),)))
    facts = planned_server(busy, settings=TIGHT, worker_times_since_s=NOW.timestamp() - watched_s)
    assert bool(severities(cost_limit, facts)) == fires


def test_one_finding_lists_the_tables_and_fixes_the_servers_budget_as_the_plan_does():
    facts = planned_server(throttled(), throttled("longer", oid=2, seconds=900), settings=TIGHT)
    [finding] = cost_limit.find(facts)
    assert [each.table.name for each in finding.tables] == ["longer", "t"]
    assert (finding.id, finding.reloptions, finding.plan_steps) == ("cost_limit", None, ("cost_budget",))
    assert finding.settings == facts.plan.steps[0].settings
    assert "1% of the default" in finding.evidence[1]


def test_a_table_with_its_own_cost_settings_has_them_reset():
    [finding] = cost_limit.find(planned_server(throttled(reloptions={"autovacuum_vacuum_cost_delay": "50"})))
    assert (finding.settings, finding.reloptions) == (None, {"autovacuum_vacuum_cost_delay": None})


def test_a_table_that_was_snoozed_by_itself_keeps_its_finding_and_hides_no_other():
    snoozed_ids = {"cost_limit-5-1"}
    assert [each.id for each in cost_limit.find(planned_server(throttled(), snoozed_ids=snoozed_ids))] == [*snoozed_ids]
    other, _ = cost_limit.find(planned_server(throttled(), throttled("u", oid=2), snoozed_ids=snoozed_ids))
    assert (other.id, [each.table.name for each in other.tables]) == ("cost_limit", ["u"])


def test_there_is_no_finding_before_the_first_plan():
    assert severities(cost_limit, server(throttled().facts)) == []
