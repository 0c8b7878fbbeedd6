import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from pgvac.domain.alerts.alert_routes import AlertRoute, DeliveryAttempt, RouteFailure
from pgvac.domain.alerts.alerts import ALERT_RULES, AlertCondition, Silence
from pgvac.domain.problems import NotFound, Reason
from pgvac.store.alerts import alert_routes, alerts, outbox, silences
from pgvac.store.db import leases, schema
from pgvac.store.servers import servers

NOW = datetime(2027, 1, 1, tzinfo=UTC)
HELD = AlertCondition(key="k", rule="held_horizon", severity="warning", title="t", details=(), path="/")
REFUSED = DeliveryAttempt(Reason("refused", None))


def after(seconds):
    return NOW + timedelta(seconds=seconds)


@pytest.fixture
def evaluate(do, lease):
    do(alert_routes.add, AlertRoute("r", "r", "webhook", "host", ALERT_RULES, "warning", ()), "sealed")
    do(alert_routes.add, AlertRoute("other", "o", "webhook", "host", ALERT_RULES, "warning", ("another",)), "sealed")
    server = do(servers.get, "s")
    return lambda *firing, ended=(): do(alerts.apply, lease, server, firing, ended, NOW)


def test_a_route_gets_each_event_once_and_in_order(do, evaluate):
    evaluate(replace(HELD, snoozed=True))
    assert not do(outbox.routes_with_due_messages, NOW)
    for severity in ("warning", "warning", "critical", "warning", "critical"):
        evaluate(replace(HELD, severity=severity))
    evaluate(ended={"k"})
    evaluate(ended={"k"})
    assert do(outbox.routes_with_due_messages, NOW) == {"r"}
    do(outbox.record_attempt, do(outbox.claim_next, "r", NOW), REFUSED, NOW)
    assert do(outbox.claim_next, "r", after(1)) is None
    events = []
    while claim := do(outbox.claim_next, "r", after(2)):
        events.append(claim.message.event)
        do(outbox.record_attempt, claim, DeliveryAttempt(), after(2))
    assert events == ["warning", "critical", "resolved"]
    do(alerts.expire, after(1))
    assert do(alerts.page, None, None, 10, 0) == ([], 0)


def test_an_alert_ends_and_comes_back_on_a_critical_route_as_its_severity_changes(do, evaluate):
    do(alert_routes.add, AlertRoute("pager", "p", "webhook", "host", ALERT_RULES, "critical", ()), "sealed")
    for severity in ("warning", "critical", "warning", "warning", "critical", "warning"):
        evaluate(replace(HELD, severity=severity))
    evaluate(ended={"k"})
    messages = []
    while claim := do(outbox.claim_next, "pager", NOW):
        messages.append(claim.message)
        do(outbox.record_attempt, claim, DeliveryAttempt(), NOW)
    assert [message.event for message in messages] == ["critical", "resolved"] * 2
    assert (len({message.id for message in messages}), messages[1].alert.ended_at) == (4, NOW)
    assert [event for route, event, _ in delivery_states(do) if route == "r"] == ["warning", "critical", "resolved"]


def test_a_silence_postpones_retries_and_loses_none(do, evaluate, lease):
    evaluate(HELD)
    do(outbox.record_attempt, do(outbox.claim_next, "r", NOW), REFUSED, NOW)
    do(silences.add, Silence("q", None, None, "why", after(300), "someone"), NOW)
    due = []
    for second in range(1, 400, 30):
        do(alerts.apply, lease, do(servers.get, "s"), [HELD], (), after(second))
        due += [second] * len(do(outbox.routes_with_due_messages, after(second)))
    assert due == [331, 361, 391]


def test_one_console_gets_a_message_until_its_claim_lapses(store, do, evaluate):
    async def race():
        return await asyncio.gather(*(store.write(outbox.claim_next, "r", NOW) for _ in range(8)))

    evaluate(HELD)
    [first] = filter(None, asyncio.run(race()))
    do(outbox.retry_now, "r", NOW)
    assert do(outbox.claim_next, "r", after(59)) is None
    second = do(outbox.claim_next, "r", after(60))
    do(outbox.record_attempt, first, REFUSED, after(61))
    assert (second.message, do(outbox.claim_next, "r", after(100))) == (first.message, None)
    do(outbox.renew_claim, second, after(110))
    assert do(outbox.claim_next, "r", after(169)) is None


def delivery_states(do):
    [(_, deliveries)], _ = do(alerts.page, "s", None, 10, 0)
    return [(delivery.route_name, delivery.event, delivery.state) for delivery in deliveries]


def test_a_message_is_given_up_after_a_day_but_not_while_its_alert_fires(do, evaluate):
    evaluate(HELD)
    do(outbox.record_attempt, do(outbox.claim_next, "r", NOW), REFUSED, after(86_400))
    assert delivery_states(do) == [("r", "warning", "pending")]
    evaluate(ended={"k"})
    do(outbox.record_attempt, do(outbox.claim_next, "r", after(90_000)), REFUSED, after(90_000))
    assert delivery_states(do) == [("r", "warning", "failed"), ("r", "resolved", "pending")]


def test_a_receiver_that_asks_for_a_pause_gets_no_other_message_either(do, evaluate):
    evaluate(HELD)
    do(outbox.record_attempt, do(outbox.claim_next, "r", NOW), replace(REFUSED, wait_s=600), NOW)
    evaluate(HELD, replace(HELD, key="another"))
    assert (do(outbox.routes_with_due_messages, after(599)), do(outbox.routes_with_due_messages, after(600))) == (
        set(),
        {"r"},
    )


@pytest.mark.parametrize("ended_before", [False, True])
def test_a_removed_route_keeps_its_receiver_until_it_has_been_sent_the_end(do, evaluate, ended_before):
    evaluate(HELD)
    do(outbox.record_attempt, do(outbox.claim_next, "r", NOW), DeliveryAttempt(), NOW)
    evaluate(ended={"k"} if ended_before else ())
    do(alert_routes.remove, "r")
    do(alerts.expire, NOW)
    evaluate(ended={"k"})
    assert delivery_states(do) == [("r (removed)", "warning", "sent"), ("r (removed)", "resolved", "pending")]
    [retired_id] = do(outbox.routes_with_due_messages, NOW)
    assert (do(alert_routes.sealed_receiver, retired_id), [r.id for r in do(alert_routes.list_routes)]) == (
        "sealed",
        ["other"],
    )
    do(outbox.record_attempt, do(outbox.claim_next, retired_id, NOW), DeliveryAttempt(), NOW)
    do(alerts.expire, NOW)
    with pytest.raises(NotFound):
        do(alert_routes.sealed_receiver, retired_id)
    assert delivery_states(do) == [("r (removed)", "warning", "sent"), ("r (removed)", "resolved", "sent")]


def test_a_removed_route_that_got_no_alert_gets_no_end(do, evaluate):
    evaluate(HELD)
    do(alert_routes.remove, "r")
    evaluate(ended={"k"})
    assert delivery_states(do) == []


def test_neither_a_former_owner_nor_a_removed_server_raises_an_alert(do, evaluate, lease):
    server = do(servers.get, "s")
    with pytest.raises(leases.LeaseLost):
        do(alerts.apply, replace(lease, fence=lease.fence - 1), server, [HELD], (), NOW)
    do(servers.remove, "s", NOW)
    evaluate(HELD)
    assert do(alerts.firing_on, "s") == []


def send_all(do, attempt, at=NOW):
    while claim := do(outbox.claim_next, "r", at):
        do(outbox.record_attempt, claim, attempt, at)


def test_an_ended_alert_still_names_a_route_that_was_removed_later(do, evaluate):
    evaluate(HELD)
    evaluate(ended={"k"})
    send_all(do, DeliveryAttempt())
    do(alert_routes.remove, "r")
    assert delivery_states(do) == [("r (removed)", "warning", "sent"), ("r (removed)", "resolved", "sent")]
    assert do(alert_routes.reseal, lambda sealed: {"sealed": "resealed"}[sealed]) == 1
    do(alerts.expire, after(1))
    assert do(lambda conn: conn.scalars(select(schema.alert_routes.c.id)).all()) == ["other"]


def test_a_route_is_failing_while_it_is_retried(do, evaluate):
    evaluate(HELD, replace(HELD, key="another"))
    assert do(outbox.failures_by_route) == {}
    send_all(do, REFUSED)
    assert do(outbox.failures_by_route) == {"r": RouteFailure(2, True, NOW, REFUSED.error)}
    send_all(do, DeliveryAttempt(), after(2))
    assert do(outbox.failures_by_route) == {}


def test_a_route_that_was_given_up_is_failing_until_a_later_message_is_sent(do, evaluate, lease):
    evaluate(HELD)
    send_all(do, replace(REFUSED, final=True))
    assert do(outbox.failures_by_route) == {"r": RouteFailure(1, False, NOW, REFUSED.error)}
    do(alerts.apply, lease, do(servers.get, "s"), [replace(HELD, key="later")], (), after(1))
    send_all(do, DeliveryAttempt(), after(1))
    assert do(outbox.failures_by_route) == {}
