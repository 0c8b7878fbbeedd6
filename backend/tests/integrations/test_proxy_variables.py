"""Alerts and single sign-on follow the proxy variables, and say so when one names a proxy that they cannot use."""

import asyncio
import os

import pytest

from pgvac.domain.access.access import GroupRoles
from pgvac.domain.alerts.alert_routes import AlertMessage, Slack
from pgvac.domain.alerts.alerts import Alert
from pgvac.domain.problems import Unavailable
from pgvac.integrations import receivers
from pgvac.integrations.oidc import Provider, SignInAttempt
from tests.support.values import START

ALERT = Alert(
    id="a",
    key="k",
    server_id="s",
    server_name="db1",
    rule="wraparound",
    severity="warning",
    title="A title",
    details=(),
    path="/",
    started_at=START,
    ended_at=None,
    silenced=False,
)


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)


def send_alert(url):
    return asyncio.run(receivers.send(Slack("slack", url), AlertMessage("m", "warning", ALERT), (), None, START))


def test_an_alert_goes_through_an_http_proxy(web, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", web.url)
    assert send_alert(f"{web.url}/hook").error is None
    # Only a request to a proxy has the whole URL as its path.
    assert [request.path for request in web.requests] == [f"{web.url}/hook"]


@pytest.mark.parametrize("scheme", ["socks4", "socks5"])
def test_a_socks_proxy_is_named_and_not_bypassed(web, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", web.url.replace("http", scheme))
    attempt = send_alert(f"{web.url}/hook")
    assert ("ALL_PROXY" in attempt.error.detail, attempt.final, web.requests) == (True, False, [])

    provider = Provider(web.url, "pgvac", None, "openid", "groups", GroupRoles(["dba"], [], []))
    with pytest.raises(Unavailable, match="ALL_PROXY"):
        asyncio.run(provider.authorization_url(SignInAttempt("secret", f"{web.url}/callback")))
