from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.findings.tuning import slots_saturated
from tests.support.diagnosis_facts import PERSISTENT_S, activity, autovacuum_worker, server, severities, table
from tests.support.plan_facts import TIGHT, active, plan, running_autovacuum

WAITING = {"waiting_count": 1}


def saturated(busy_s=PERSISTENT_S, workers=(), version=18, **table_changes):
    waiting = table(**{"dead_rows": 101, "dead_threshold": 100, "due_for_s": PERSISTENT_S} | table_changes)
    return server(waiting, activity=activity(*workers, saturated_s=busy_s), version=version)


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"busy_s": 60}, True),
        ({"busy_s": 59}, False),
        ({"busy_s": PERSISTENT_S - 1, "due_for_s": 0, "dead_rows": 200}, False),
        ({"busy_s": None}, False),
        ({"due_for_s": PERSISTENT_S - 1}, False),
        ({"due_for_s": 0, "dead_rows": 200}, True),
        ({"due_for_s": 0, "dead_rows": 199}, False),
        ({"workers": [autovacuum_worker()]}, False),
    ],
)
def test_every_worker_must_stay_busy_while_a_table_waits_as_long_or_doubles_its_threshold(changes, fires):
    assert bool(severities(slots_saturated, saturated(**changes))) == fires


def finding_under(tuning_plan):
    [finding] = slots_saturated.find(replace(saturated(), plan=tuning_plan))
    return finding


def test_workers_that_sleep_get_the_plans_budget_and_no_restart():
    busy = active(table(oid=2), running=running_autovacuum(left_s=10**6))
    tuning_plan = plan(busy, settings=TIGHT, symptoms=WAITING, version=17)
    assert [step.id for step in tuning_plan.steps] == ["cost_budget", "workers"]
    finding = finding_under(tuning_plan)
    assert (finding.plan_steps, finding.settings) == (("cost_budget",), tuning_plan.steps[0].settings)


@pytest.mark.parametrize("version", [17, 18])
def test_workers_that_are_awake_get_one_more_which_needs_a_restart_before_18(version):
    busy = active(table(oid=2), running=running_autovacuum(asleep_fraction=0))
    finding = finding_under(plan(busy, symptoms=WAITING, version=version))
    assert (finding.settings, "restart" in finding.fix) == ({"autovacuum_max_workers": "4"}, version == 17)


def test_nothing_is_offered_before_the_plan_has_a_step():
    assert (finding_under(None).sql, finding_under(None).plan_steps) == (None, ())
