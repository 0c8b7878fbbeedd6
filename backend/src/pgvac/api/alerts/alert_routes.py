"""Where alerts go. A receiver is never given back, since it holds secrets."""

from typing import Annotated, Literal, Self

from fastapi import APIRouter
from pydantic import Field, HttpUrl, StringConstraints, model_validator

from pgvac.api.http.callers import Admin, TheConsole
from pgvac.api.http.shapes import Body, Name, Page, Word
from pgvac.domain.alerts.alert_routes import AlertRoute, Mail, PagerDuty, Receiver, Slack, Webhook, shown
from pgvac.domain.alerts.alerts import RULES, AlertRule, AlertSeverity
from pgvac.domain.configuration import require_editable
from pgvac.services import audit
from pgvac.services.alerts.alert_routes import is_elsewhere, seal, send_test
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.store.alerts import alert_routes
from pgvac.store.servers import servers

router = APIRouter(prefix="/alerts/routes", tags=["alerts"])
Address = Annotated[str, StringConstraints(max_length=254, pattern=r"^[A-Za-z0-9._+'=-]+@[A-Za-z0-9.-]+$")]
Secret = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f]*$")]


class SlackBody(Body):
    kind: Literal["slack"]
    url: HttpUrl
    """Of an incoming webhook."""

    def chosen(self) -> Receiver:
        return Slack(self.kind, str(self.url))


class PagerDutyBody(Body):
    kind: Literal["pagerduty"]
    routing_key: Secret
    """Of an Events API v2 integration."""
    url: HttpUrl = HttpUrl("https://events.pagerduty.com/v2/enqueue")

    def chosen(self) -> Receiver:
        return PagerDuty(self.kind, str(self.url), self.routing_key)


class WebhookBody(Body):
    kind: Literal["webhook"]
    url: HttpUrl
    secret: Annotated[Secret, StringConstraints(min_length=16)]
    """Signs each request."""

    def chosen(self) -> Receiver:
        return Webhook(self.kind, str(self.url), self.secret)


class MailBody(Body):
    kind: Literal["mail"]
    host: Annotated[str, StringConstraints(max_length=253, pattern=r"^[A-Za-z0-9._:-]+$")]
    port: Annotated[int, Field(ge=1, le=65535)] = 587
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: Secret | None = None
    password: Secret | None = None
    sender: Address
    recipients: Annotated[tuple[Address, ...], Field(min_length=1, max_length=50)]

    @model_validator(mode="after")
    def _login_is_safe(self) -> Self:
        if (self.user is None) != (self.password is None):
            raise ValueError("give both user and password, or neither")
        if self.password and self.security == "none":
            raise ValueError("a password needs security starttls or tls")
        return self

    def chosen(self) -> Receiver:
        return Mail(**dict(self))


ReceiverBody = Annotated[SlackBody | PagerDutyBody | WebhookBody | MailBody, Field(discriminator="kind")]


class RouteChoice(Body):
    name: Name
    rules: Annotated[tuple[AlertRule, ...], Field(min_length=1, max_length=len(RULES))] = RULES
    least_severity: AlertSeverity = "warning"

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if {*self.rules} == {"failed_job"} and self.least_severity == "critical":
            raise ValueError("a failed job is only a warning, so this route would get nothing")
        return self


class _Choice(RouteChoice):
    server_ids: Annotated[tuple[Word, ...], Field(max_length=1000)] = ()
    """Empty for every server."""


class NewAlertRoute(_Choice):
    receiver: ReceiverBody


class EditedAlertRoute(_Choice):
    receiver: ReceiverBody | None = None
    """Null keeps the one that it has."""


async def _check_servers(console: Console, server_ids: set[str]) -> None:
    for server_id in server_ids:
        await console.store.read(servers.get, server_id)


@router.get("")
async def list_alert_routes(_: Admin, console: TheConsole) -> Page[AlertRoute]:
    found = await console.store.read(alert_routes.listed)
    return Page(items=found, total=len(found))


@router.post("", status_code=201)
async def add_alert_route(caller: Admin, console: TheConsole, body: NewAlertRoute) -> AlertRoute:
    """It also gets the alerts that are firing now."""
    await _check_servers(console, set(body.server_ids))
    to = body.receiver.chosen()
    route = AlertRoute(new_id(), body.name, to.kind, shown(to), body.rules, body.least_severity, body.server_ids)
    await audit.stored(console, None, caller.name, f"Add {route.label}", alert_routes.add, route, seal(console, to))
    return route


@router.put("/{route_id}")
async def edit_alert_route(caller: Admin, console: TheConsole, route_id: Word, body: EditedAlertRoute) -> AlertRoute:
    """Its messages that wait for another attempt, or were refused, get one now."""
    before, was_sealed = await console.store.read(alert_routes.get, route_id)
    require_editable(before.configured, "route")
    await _check_servers(console, {*body.server_ids} - {*before.server_ids})
    to = body.receiver.chosen() if body.receiver else None
    where = (to.kind, shown(to)) if to else (before.kind, before.to)
    route = AlertRoute(route_id, body.name, *where, body.rules, body.least_severity, body.server_ids)
    sealed = seal(console, to) if to else None
    elsewhere = sealed is not None and is_elsewhere(console, was_sealed, sealed)
    summary = f"Edit {route.label}"
    await audit.stored(console, None, caller.name, summary, alert_routes.edit, route, sealed, now(), elsewhere)
    return route


@router.delete("/{route_id}", status_code=204)
async def remove_alert_route(caller: Admin, console: TheConsole, route_id: Word) -> None:
    """It gets nothing more but the end of each alert that it has heard of."""
    route, _ = await console.store.read(alert_routes.get, route_id)
    require_editable(route.configured, "route")
    await audit.stored(console, None, caller.name, f"Remove {route.label}", alert_routes.remove, route_id)


@router.post("/{route_id}/test", status_code=204)
async def test_alert_route(caller: Admin, console: TheConsole, route_id: Word) -> None:
    """Sends a message now, once. 503 says why the receiver did not take it."""
    route, _ = await console.store.read(alert_routes.get, route_id)
    await send_test(console, route_id, caller.name)
    await audit.note(console, None, caller.name, f"Test {route.label}")
