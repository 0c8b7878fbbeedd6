from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from pgvac.domain.alerts.alerts import (
    Alert,
    AlertCondition,
    Silence,
    debounce,
    finding_conditions,
    lost_monitoring_condition,
    unobservable_rules,
)
from pgvac.domain.diagnosis.diagnosis import Snooze
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.problems import Reason
from pgvac.domain.servers.servers import Capabilities, Server, ServerStatus
from tests.support.values import at

HELD = AlertCondition(key="k", rule="held_horizon", severity="warning", title="t", details=(), path="/")
HELD_ALERT = Alert(
    **vars(HELD), id="a", server_id="s", server_name="s", started_at=at(0), ended_at=None, silenced=False
)
ERROR = Reason("It failed.", "Fix it.")
FINDING_RULES = ("wraparound", "held_horizon", "lock_chain")


def firing_over_time(timeline):
    """Each character is a second in which the condition is present (x), absent (.) or unobservable (?)."""
    changing_since, firing, result = {}, False, ""
    for second, character in enumerate(timeline):
        conditions = [HELD] if character == "x" else []
        unobservable = ["held_horizon"] if character == "?" else []
        alerts = [HELD_ALERT] if firing else []
        debounced = debounce(conditions, unobservable, alerts, changing_since, at(second), timedelta(seconds=2))
        changing_since = debounced.changing_since
        firing = (firing or bool(debounced.firing)) and not debounced.ended_keys
        result += "F" if firing else "-"
    return result


def test_a_flicker_neither_starts_nor_ends_an_alert():
    assert firing_over_time("xx.xxx..x....") == "-----FFFFFF--"


def test_a_condition_that_cannot_be_observed_neither_starts_nor_ends_an_alert():
    assert firing_over_time("x???xxx????...") == "------FFFFFFF-"


def server(status_changes=None, **capability_changes):
    healthy = Capabilities(
        "18", 180000, (), at(0), "watcher", "app", False, False, False, True, True, True, True, 3, 1000
    )
    status = ServerStatus(at(0), None, replace(healthy, **capability_changes))
    return Server("s", "s", "here", "added", "sealed", None, False, replace(status, **status_changes or {}))


@pytest.mark.parametrize(
    ("monitored", "rules", "severity"),
    [
        (server({"error": ERROR}), FINDING_RULES, "critical"),
        (server({"checked_at": at(-3600)}), FINDING_RULES, "critical"),
        (replace(server(), status=None), FINDING_RULES, "critical"),
        (server({"activity_error": ERROR}), FINDING_RULES, "warning"),
        (server(sees_all_activity=False), ("held_horizon", "lock_chain"), "warning"),
    ],
)
def test_monitoring_is_lost_critically_only_when_the_server_is_not_up(monitored, rules, severity):
    condition = lost_monitoring_condition(monitored, at(0))
    assert (unobservable_rules(monitored, at(0)), condition.severity) == (rules, severity)
    assert condition.details


def test_a_healthy_server_and_a_standby_are_fully_observed():
    assert [unobservable_rules(server(standby=standby), at(0)) for standby in (False, True)] == [(), ()]


def conditions_of(rule, severity, snoozes=()):
    finding = Finding(
        id="f", rule=rule, severity=severity, title="t", evidence=("e",), consequence="c", fix="fix", sql=None
    )
    return list(finding_conditions("s", SimpleNamespace(findings=[finding]), snoozes))


@pytest.mark.parametrize(
    ("rule", "severity", "alerts"),
    [
        ("wraparound", "warning", [("warning", "/servers/s/wraparound")]),
        ("held_horizon", "critical", [("critical", "/servers/s/blockers")]),
        ("lock_chain", "critical", [("critical", "/servers/s/blockers")]),
        ("lock_chain", "warning", []),
        ("unused_index", "critical", []),
    ],
)
def test_only_some_findings_are_worth_an_alert(rule, severity, alerts):
    assert [(condition.severity, condition.path) for condition in conditions_of(rule, severity)] == alerts


@pytest.mark.parametrize(("severity", "snoozed"), [("warning", True), ("critical", False)])
def test_a_snoozed_finding_gives_a_snoozed_alert_until_it_gets_worse(severity, snoozed):
    [condition] = conditions_of("held_horizon", severity, [Snooze("f", "warning", "why", at(99), "ada")])
    assert condition.snoozed == snoozed


@pytest.mark.parametrize(
    ("server_id", "rule", "covers"),
    [(None, None, True), ("s", "lock_chain", True), ("other", None, False), (None, "wraparound", False)],
)
def test_a_silence_covers_its_server_and_its_rule(server_id, rule, covers):
    assert Silence("q", server_id, rule, "why", at(9), "ada").covers("s", "lock_chain") == covers
