"""Delivery from a real store to real receivers on loopback. The tests set the time, so no retry is waited for."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter

from pgvac.api.alerts.alert_routes import ReceiverBody
from pgvac.domain.alerts.alert_routes import AlertRoute
from pgvac.domain.alerts.alerts import ALERT_RULES, AlertCondition
from pgvac.domain.problems import Unavailable
from pgvac.domain.servers.servers import Server
from pgvac.integrations import clients
from pgvac.integrations.secrets import Vault
from pgvac.loops.alerts import delivery
from pgvac.services.alerts import alert_routes as route_service
from pgvac.store.alerts import alert_routes, alerts
from pgvac.store.db import leases
from pgvac.store.db.engine import Store
from pgvac.store.servers import servers
from tests.support.receivers import SECRET, Mailbox
from tests.support.values import at

SERVER = Server("s", "s", "here", "added", "sealed", None, False, None)
ROUTE = AlertRoute("r", "r", "webhook", "host", ALERT_RULES, "warning", ())
HELD = AlertCondition(key="k", rule="held_horizon", severity="warning", title="t", details=(), path="/")


class FiringAlert:
    """One alert that started at second 0, and one route for it."""

    def __init__(self, store, monkeypatch, receiver_body):
        self.console = SimpleNamespace(store=store, vault=Vault(["A" * 43 + "="]), public_url=None)
        self._monkeypatch = monkeypatch
        receiver = TypeAdapter(ReceiverBody).validate_python(receiver_body).to_receiver()
        self.write(servers.add, SERVER)
        self.write(alert_routes.add, ROUTE, route_service.seal_receiver(self.console, receiver))
        [self._lease] = self.write(leases.renew, "console", 600)
        self.write(alerts.apply, self._lease, SERVER, [HELD], (), at(0))

    def write(self, action, *arguments):
        return asyncio.run(self.console.store.write(action, *arguments))

    def end(self, seconds):
        self.write(alerts.apply, self._lease, SERVER, [], {HELD.key}, at(seconds))

    def deliver(self, seconds):
        """Sends what is due at that time, and returns the alert's deliveries."""
        self._monkeypatch.setattr(delivery, "now", lambda: at(seconds))
        asyncio.run(delivery.deliver_due_messages(self.console, ROUTE.id))
        [(_, deliveries)], _ = self.write(alerts.page, None, None, 1, 0)
        return deliveries

    def send_test_message(self):
        asyncio.run(route_service.send_test_message(self.console, ROUTE.id, "ada"))


@pytest.fixture
def alert_for(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.closing(Store(f"sqlite:///{tmp_path}/store.db")) as store:
        yield lambda receiver_body: FiringAlert(store, monkeypatch, receiver_body)


@pytest.fixture
def mailbox(tmp_path, monkeypatch):
    with contextlib.closing(Mailbox(tmp_path)) as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        clients._default_context.cache_clear()
        yield server
        clients._default_context.cache_clear()


def progress(deliveries):
    return [(message.state, message.attempts) for message in deliveries]


@pytest.mark.parametrize("status", [307, 408, 429, 500])
def test_a_webhook_is_retried_with_the_same_id_until_it_is_accepted(alert_for, web, status):
    web.status["/hook"] = status
    alert = alert_for(web.webhook())
    assert [progress(alert.deliver(second)) for second in (0, 1, 2)] == [[("pending", n)] for n in (1, 1, 2)]
    web.status.clear()
    assert [progress(alert.deliver(second)) for second in (6, 999)] == [[("sent", 3)]] * 2
    assert [(request.path, request.body["id"]) for request in web.requests] == [
        ("/hook", web.requests[0].body["id"])
    ] * 3


def test_retry_after_is_honoured(alert_for, web):
    web.status["/hook"], web.headers["Retry-After"] = 403, "9"
    alert = alert_for(web.webhook())
    alert.deliver(0)
    web.status.clear()
    assert [progress(alert.deliver(second)) for second in (8, 9)] == [[("pending", 1)], [("sent", 2)]]


def test_a_permanent_refusal_is_retried_only_when_the_route_is_saved(alert_for, web):
    web.status["/hook"] = 404
    alert = alert_for(web.webhook())
    alert.deliver(0)
    web.status.clear()
    assert progress(alert.deliver(999)) == [("failed", 1)]
    alert.write(alert_routes.edit, ROUTE, None, at(1000))
    assert progress(alert.deliver(1000)) == [("sent", 2)]


def test_mail_is_retried_only_for_deferred_recipients_who_delay_nobody_else(alert_for, mailbox):
    _, slow, gone = everyone = ["quick@a.test", "slow@a.test", "gone@a.test"]
    mailbox.refusals = {slow: "451 Try later", gone: "550 No such user"}
    alert = alert_for(mailbox.receiver | {"recipients": everyone})
    [first] = alert.deliver(0)
    assert (first.state, f'"451 Try later" for {slow}' in first.error.detail) == ("pending", True)

    alert.end(1)
    alert.deliver(1)
    assert [mailbox.events(recipient) for recipient in everyone] == [["Warning", "Resolved"], [], []]

    del mailbox.refusals[slow]
    both = alert.deliver(999)
    assert [mailbox.events(recipient) for recipient in everyone] == [["Warning", "Resolved"]] * 2 + [[]]
    assert mailbox.attempted.count(gone) == 2
    for message in both:
        assert (message.state, f'"550 No such user" for {gone}' in message.error.detail) == ("failed", True)


def test_a_test_message_leaves_no_pagerduty_incident_open(alert_for, web):
    alert_for({"kind": "pagerduty", "url": f"{web.url}/pd", "routing_key": "k"}).send_test_message()
    assert [request.body["event_action"] for request in web.requests] == ["trigger", "resolve"]


@pytest.mark.parametrize(("status", "words"), [(404, "status 404"), (307, "no redirect"), (None, "did not answer")])
def test_a_failed_test_message_gives_the_cause_but_not_the_secret(alert_for, web, monkeypatch, status, words):
    if status is None:
        monkeypatch.setattr(route_service, "_TEST_TIMEOUT_S", 0.1)
    web.status[f"/{SECRET}"] = status
    with pytest.raises(Unavailable) as raised:
        alert_for(web.webhook(f"/{SECRET}")).send_test_message()
    assert (words in str(raised.value.reason), SECRET in str(raised.value.reason)) == (True, False)
