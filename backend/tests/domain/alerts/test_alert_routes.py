from dataclasses import replace

import pytest

from pgvac.domain.alerts.alert_routes import (
    AlertRoute,
    Delivery,
    Mail,
    PagerDuty,
    Slack,
    Webhook,
    delivery_per_route,
    next_attempt_at,
    public_address,
    reaches_other_people,
)
from tests.domain.alerts.test_alerts import ERROR, HELD_ALERT
from tests.support.values import at

DAY = 86_400
MAIL = Mail("mail", "smtp.test", 587, "starttls", "u", "hunter2", "pgvac@a.test", ("a@a.test", "b@a.test"))
WEBHOOK = Webhook("webhook", "https://u:hunter2@hooks.test/hunter2", "hunter2")
SLACK = Slack("slack", "https://slack.test/hunter2")
PAGERDUTY = PagerDuty("pagerduty", "https://events.test/", "hunter2")


@pytest.mark.parametrize(
    ("changes", "severity", "matches"),
    [
        ({}, "warning", True),
        ({}, "critical", True),
        ({"least_severity": "critical"}, "warning", False),
        ({"least_severity": "critical"}, "critical", True),
        ({"rules": ("wraparound",)}, "critical", False),
        ({"rules": (), "other_rules": "critical"}, "critical", True),
        ({"rules": (), "other_rules": "critical"}, "warning", False),
        ({"rules": (), "other_rules": "warning"}, "warning", True),
        ({"rules": (), "other_rules": "warning", "least_severity": "critical"}, "warning", False),
        ({"server_ids": ("s", "other")}, "warning", True),
        ({"server_ids": ("other",)}, "warning", False),
    ],
)
def test_a_route_matches_by_rule_severity_and_server(changes, severity, matches):
    route = replace(AlertRoute("r", "r", "webhook", "host", ("held_horizon",), "warning", ()), **changes)
    assert route.matches("s", replace(HELD_ALERT, severity=severity)) == matches


def test_a_receiver_is_shown_without_its_secrets():
    receivers = [MAIL, WEBHOOK, SLACK, PAGERDUTY]
    assert list(map(public_address, receivers)) == ["a@a.test, b@a.test", "hooks.test", "slack.test", "events.test"]
    assert "hunter2" not in repr(receivers)


@pytest.mark.parametrize(
    ("before", "after", "other_people"),
    [
        (MAIL, replace(MAIL, host="other.test", recipients=("b@a.test", "c@a.test")), False),
        (MAIL, replace(MAIL, recipients=("c@a.test",)), True),
        (WEBHOOK, replace(WEBHOOK, secret="new"), False),
        (WEBHOOK, replace(WEBHOOK, url="https://hooks.test/new"), True),
        (PAGERDUTY, replace(PAGERDUTY, routing_key="new"), True),
        (SLACK, SLACK, False),
        (SLACK, MAIL, True),
    ],
)
def test_which_edits_of_a_receiver_reach_other_people(before, after, other_people):
    assert reaches_other_people(before, after) == other_people


def test_the_pause_between_attempts_doubles_up_to_five_minutes():
    due = [next_attempt_at(attempts, at(0), True, at(0)) for attempts in (1, 2, 8, 9, 5000)]
    assert due == [at(2), at(4), at(256), at(300), at(300)]


@pytest.mark.parametrize(
    ("age_s", "firing", "gives_up"), [(DAY - 1, False, False), (DAY, False, True), (DAY, True, False)]
)
def test_a_message_is_given_up_after_a_day_unless_its_alert_is_firing(age_s, firing, gives_up):
    assert (next_attempt_at(1, at(0), firing, at(age_s)) is None) == gives_up


@pytest.mark.parametrize(
    ("outcomes", "event"),
    [
        ([("sent", None), ("sent", None), ("sent", None)], "resolved"),
        ([("sent", None), ("pending", None), ("pending", None)], "critical"),
        ([("failed", ERROR), ("sent", None), ("sent", None)], "warning"),
        ([("failed", ERROR), ("pending", ERROR), ("pending", None)], "critical"),
    ],
)
def test_a_route_is_summed_up_by_its_latest_error_or_else_by_what_is_unsent(outcomes, event):
    events = zip(("warning", "critical", "resolved"), outcomes, strict=True)
    deliveries = [Delivery("r", "r", name, state, 1, error) for name, (state, error) in events]
    other = Delivery("other", "other", "warning", "sent", 1, None)
    summary = delivery_per_route([*deliveries, other])
    assert [(delivery.route_id, delivery.event) for delivery in summary] == [("r", event), ("other", "warning")]
