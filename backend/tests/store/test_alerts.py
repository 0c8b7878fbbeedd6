import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from pgvac.domain.alerts.alert_routes import AlertRoute, DeliveryAttempt
from pgvac.domain.alerts.alerts import RULES, AlertCondition, Silence, review
from pgvac.domain.problems import NotFound, Reason
from pgvac.store.alerts import alert_routes, alerts, outbox, silences
from pgvac.store.db import leases
from pgvac.store.servers import servers

NOW = datetime(2027, 1, 1, tzinfo=UTC)
HELD = AlertCondition(key="k", rule="held_horizon", severity="warning", title="t", details=(), path="/")
REFUSED = DeliveryAttempt(Reason("refused", None))


def after(seconds):
    return NOW + timedelta(seconds=seconds)


@pytest.fixture
def see(do, lease):
    do(alert_routes.add, AlertRoute("r", "r", "webhook", "host", RULES, "warning", ()), "sealed")
    do(alert_routes.add, AlertRoute("other", "o", "webhook", "host", RULES, "warning", ("another",)), "sealed")
    server = do(servers.get, "s")
    return lambda *firing, ended=(): do(alerts.apply, lease, server, firing, ended, NOW)


def test_a_route_hears_each_event_once_and_in_order(do, see):
    see(replace(HELD, snoozed=True))
    assert not do(outbox.waiting_routes, NOW)
    for severity in ("warning", "warning", "critical", "warning", "critical"):
        see(replace(HELD, severity=severity))
    see(ended={"k"})
    see(ended={"k"})
    assert do(outbox.waiting_routes, NOW) == {"r"}
    do(outbox.settle, do(outbox.claim, "r", NOW), REFUSED, NOW)
    assert do(outbox.claim, "r", after(1)) is None
    heard = []
    while claimed := do(outbox.claim, "r", after(2)):
        heard.append(claimed.message.event)
        do(outbox.settle, claimed, DeliveryAttempt(), after(2))
    assert heard == ["warning", "critical", "resolved"]
    do(alerts.expire, after(1))
    assert do(alerts.page, None, None, 10, 0) == ([], 0)


def test_a_silence_holds_back_retries_and_loses_none(do, see, lease):
    see(HELD)
    do(outbox.settle, do(outbox.claim, "r", NOW), REFUSED, NOW)
    do(silences.add, Silence("q", None, None, "why", after(300), "someone"), NOW)
    due = []
    for second in range(1, 400, 30):
        do(alerts.apply, lease, do(servers.get, "s"), [HELD], (), after(second))
        due += [second] * len(do(outbox.waiting_routes, after(second)))
    assert due == [331, 361, 391]


def test_one_console_gets_a_message_until_its_claim_lapses(store, do, see):
    async def race():
        return await asyncio.gather(*(store.write(outbox.claim, "r", NOW) for _ in range(8)))

    see(HELD)
    [first] = filter(None, asyncio.run(race()))
    do(outbox.hurry, "r", NOW)
    assert do(outbox.claim, "r", after(59)) is None
    second = do(outbox.claim, "r", after(60))
    do(outbox.settle, first, REFUSED, after(61))
    assert (second.message, do(outbox.claim, "r", after(100))) == (first.message, None)
    do(outbox.renew, second, after(110))
    assert do(outbox.claim, "r", after(169)) is None


def states(do):
    [(_, deliveries)], _ = do(alerts.page, "s", None, 10, 0)
    return [(delivery.route_name, delivery.event, delivery.state) for delivery in deliveries]


def test_a_message_is_given_up_after_a_day_but_not_while_its_alert_fires(do, see):
    see(HELD)
    do(outbox.settle, do(outbox.claim, "r", NOW), REFUSED, after(86_400))
    assert states(do) == [("r", "warning", "pending")]
    see(ended={"k"})
    do(outbox.settle, do(outbox.claim, "r", after(90_000)), REFUSED, after(90_000))
    assert states(do) == [("r", "warning", "failed"), ("r", "resolved", "pending")]


def test_a_receiver_that_asks_for_a_rest_gets_no_other_message_either(do, see):
    see(HELD)
    do(outbox.settle, do(outbox.claim, "r", NOW), replace(REFUSED, wait_s=600), NOW)
    see(HELD, replace(HELD, key="another"))
    assert (do(outbox.waiting_routes, after(599)), do(outbox.waiting_routes, after(600))) == (set(), {"r"})


@pytest.mark.parametrize("ended_before", [False, True])
def test_a_removed_route_is_kept_until_it_has_heard_the_end(do, see, ended_before):
    see(HELD)
    do(outbox.settle, do(outbox.claim, "r", NOW), DeliveryAttempt(), NOW)
    see(ended={"k"} if ended_before else ())
    do(alert_routes.remove, "r")
    do(alerts.expire, NOW)
    see(ended={"k"})
    assert states(do) == [("r (removed)", "warning", "sent"), ("r (removed)", "resolved", "pending")]
    [heir] = do(outbox.waiting_routes, NOW)
    assert (do(alert_routes.sealed_receiver, heir), [r.id for r in do(alert_routes.listed)]) == ("sealed", ["other"])
    do(outbox.settle, do(outbox.claim, heir, NOW), DeliveryAttempt(), NOW)
    do(alerts.expire, NOW)
    with pytest.raises(NotFound):
        do(alert_routes.sealed_receiver, heir)


def test_a_removed_route_that_has_heard_nothing_is_told_nothing(do, see):
    see(HELD)
    do(alert_routes.remove, "r")
    see(ended={"k"})
    assert states(do) == []


def test_neither_a_former_owner_nor_a_removed_server_raises_an_alert(do, see, lease):
    server = do(servers.get, "s")
    with pytest.raises(leases.LeaseLost):
        do(alerts.apply, replace(lease, fence=lease.fence - 1), server, [HELD], (), NOW)
    do(servers.remove, "s", NOW)
    see(HELD)
    assert do(alerts.open_on, "s") == []


def test_a_flicker_neither_raises_nor_ends_an_alert(do, see):
    doubts, open_at = {}, []
    for second, present in enumerate("xx.xxx..x...."):
        seen = [HELD] * (present == "x")
        found = review(seen, (), do(alerts.open_on, "s"), doubts, after(second), timedelta(seconds=2))
        see(*found.firing, ended=found.ended)
        doubts = found.doubts
        open_at.append(str(len(do(alerts.open_on, "s"))))
    assert "".join(open_at) == "0000011111100"
