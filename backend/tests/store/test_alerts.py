import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from pgvac.domain.alert_routes import AlertRoute
from pgvac.domain.alerts import RULES, Condition, Silence, review
from pgvac.domain.problems import Reason
from pgvac.store import alert_routes, alerts, leases, outbox, servers, silences

NOW = datetime(2027, 1, 1, tzinfo=UTC)
HELD = Condition(key="k", rule="held_horizon", severity="warning", title="t", details=(), path="/")
REFUSED = Reason("refused", None)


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
        do(outbox.settle, claimed, None, after(2))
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
    do(outbox.settle, second, REFUSED, after(86_400))
    [(_, [delivery])], _ = do(alerts.page, "s", True, 10, 0)
    assert (delivery.state, delivery.attempts, delivery.error) == ("failed", 2, REFUSED)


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
