from dataclasses import replace

import pytest

from pgvac.domain.alerts.alert_routes import AlertRoute
from pgvac.domain.alerts.alerts import DEFAULT_RULES
from pgvac.domain.alerts.conditions import (
    failed_job_condition,
    finding_conditions,
    hidden_keys,
    is_wanted,
    lost_monitoring_conditions,
)
from pgvac.domain.diagnosis.diagnosis import Snooze, diagnose
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.findings import RULE_IDS
from pgvac.domain.jobs.jobs import AnalyzeBatch, Job
from pgvac.domain.vacuum_options import VacuumOptions
from tests.domain.alerts.test_alerts import HELD_ALERT, alert_of
from tests.support.diagnosis_facts import NOW, ago, server
from tests.support.health import FAILURE, database, health, monitored
from tests.support.values import STEP

NO_FINDINGS = diagnose(server(), None, [], 0)
DEFAULT_ROUTE = AlertRoute("r", "r", "webhook", "host", DEFAULT_RULES, "warning", (), other_rules="critical")
DOWN, WITHOUT_PG_MONITOR = health(monitored({"error": FAILURE})), health(monitored(sees_all_activity=False))
WITHOUT_REPLICATION = health(monitored({"replication_error": FAILURE}))
WITHOUT_B = health(databases=[database(), database("b", 2, error=FAILURE)])
SEEN = health()


@pytest.mark.parametrize(
    ("blind", "alerts"),
    [
        (SEEN, {}),
        (health(monitored(standby=True)), {}),
        (health(databases=[database(), database("b", 2, None, FAILURE)]), {}),
        (DOWN, {"lost_monitoring": "critical"}),
        (health(replace(monitored(), status=None)), {"lost_monitoring": "critical"}),
        (health(databases=[database(error=FAILURE)]), {"lost_monitoring": "critical"}),
        (health(age_s=61), {"lost_monitoring": "critical"}),
        (health(monitored({"activity_error": FAILURE})), {"lost_monitoring": "warning"}),
        (
            health(monitored({"replication_error": FAILURE}, sees_all_activity=False)),
            {"lost_monitoring": "warning", "lost_monitoring-replication": "warning"},
        ),
    ],
)
def test_monitoring_is_lost_critically_only_when_most_of_the_server_is_unseen(blind, alerts):
    assert {each.key: each.severity for each in lost_monitoring_conditions("s", blind) if each.details} == alerts


def conditions_of(rule, severity, snoozes=(), current=SEEN, **fields):
    finding = Finding(
        id="f", rule=rule, severity=severity, title="t", evidence=("e",), consequence="c", fix="fix", sql=None, **fields
    )
    return finding_conditions("s", current, replace(NO_FINDINGS, findings=(finding,)), (), snoozes)


# Late expiries come from the store, and not from the diagnosis.
@pytest.mark.parametrize("rule", [rule for rule in RULE_IDS if rule != "late_expiry"])
def test_any_finding_can_alert_and_a_critical_one_does_by_default(rule):
    [critical], [warning] = conditions_of(rule, "critical"), conditions_of(rule, "warning")
    assert (is_wanted(critical, "s", []), DEFAULT_ROUTE.matches("s", critical)) == (True, True)
    by_default = rule in ("wraparound", "held_horizon")
    assert (is_wanted(warning, "s", [DEFAULT_ROUTE]), DEFAULT_ROUTE.matches("s", warning)) == (by_default, by_default)
    assert is_wanted(warning, "s", [replace(DEFAULT_ROUTE, other_rules="warning")])


def test_advice_alerts_only_where_a_route_names_its_rule():
    [advice] = conditions_of("unused_index", "advice")
    assert not is_wanted(advice, "s", [replace(DEFAULT_ROUTE, other_rules="warning")])
    assert is_wanted(advice, "s", [replace(DEFAULT_ROUTE, rules=("unused_index",))])


@pytest.mark.parametrize(("screen", "path"), [("blockers", "blockers"), ("simulator", "overview"), (None, "overview")])
def test_an_alert_links_to_its_findings_screen(screen, path):
    assert conditions_of("held_horizon", "warning", screen=screen)[0].path == f"/servers/s/{path}"


@pytest.mark.parametrize(("severity", "snoozed"), [("warning", True), ("critical", False)])
def test_a_snoozed_finding_gives_a_snoozed_alert_until_it_gets_worse(severity, snoozed):
    [condition] = conditions_of("held_horizon", severity, [Snooze("f", "warning", "why", ago(-99), "ada")])
    assert condition.snoozed == snoozed


def test_an_outdated_diagnosis_starts_no_alert():
    assert conditions_of("wraparound", "critical", current=DOWN) == []
    assert conditions_of("abandoned_slot", "critical", current=WITHOUT_REPLICATION) == []


@pytest.mark.parametrize(
    ("changes", "current", "is_hidden"),
    [
        ({}, SEEN, False),
        ({}, DOWN, True),
        ({}, health(age_s=61), True),
        ({}, WITHOUT_PG_MONITOR, True),
        ({}, WITHOUT_REPLICATION, False),
        ({"rule": "abandoned_slot"}, WITHOUT_REPLICATION, True),
        ({"databases": ("app",)}, WITHOUT_B, False),
        ({"databases": ("app", "b")}, WITHOUT_B, True),
        ({"rule": "late_expiry"}, DOWN, False),
        ({"rule": "lost_monitoring", "key": "lost_monitoring-replication"}, DOWN, True),
        ({"rule": "lost_monitoring", "key": "lost_monitoring-replication"}, WITHOUT_B, False),
    ],
)
def test_an_alert_cannot_end_while_a_blind_spot_may_hide_its_finding(changes, current, is_hidden):
    assert bool(hidden_keys([replace(HELD_ALERT, **changes)], current, NO_FINDINGS)) == is_hidden


def test_a_blind_spot_through_which_a_finding_was_seen_does_not_keep_its_alert_open():
    [condition] = conditions_of("wraparound", "critical", current=WITHOUT_PG_MONITOR)
    assert hidden_keys([alert_of(condition)], WITHOUT_PG_MONITOR, NO_FINDINGS) == set()


def test_an_alert_cannot_end_while_its_finding_is_only_off_the_list():
    assert hidden_keys([HELD_ALERT], SEEN, replace(NO_FINDINGS, first_seen={"k": NOW})) == {"k"}


def test_a_failed_batch_is_not_blamed_on_its_first_table():
    job = Job(id="j", server_id="s", kind="analyze_in_stages", options=VacuumOptions(), created_by="me", created_at=NOW)
    step = replace(STEP, batch=AnalyzeBatch(stage=1, statistics_target=None, tables=(STEP.table,), table_count=1))
    assert failed_job_condition(replace(job, state="failed"), step).title == "ANALYZE IN STAGES failed in database d"
