"""Alert routes. A route's receiver holds secrets, so the API never returns it."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from fastapi import APIRouter
from pydantic import Field, HttpUrl, StringConstraints, model_validator

from pgvac.api.http.callers import Admin, TheConsole
from pgvac.api.http.shapes import Body, Name, Page, Word
from pgvac.api.http.validation import HOST_NAME, MAIL_ADDRESS, NO_CONTROL_CHARACTERS, InvalidField
from pgvac.domain.alerts.alert_routes import AlertRoute, OtherRules, Receiver, RouteFailure, public_address
from pgvac.domain.alerts.alerts import ALERT_RULES, DEFAULT_RULES, AlertRule, AlertSeverity
from pgvac.domain.configuration import require_editable
from pgvac.services import audit
from pgvac.services.alerts.alert_routes import (
    RECEIVER_JSON,
    seal_receiver,
    sealed_receiver_reaches_other_people,
    send_test_message,
)
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.store.alerts import alert_routes, outbox
from pgvac.store.servers import servers

router = APIRouter(prefix="/alerts/routes", tags=["alerts"])
MailAddress = Annotated[str, StringConstraints(max_length=254, pattern=MAIL_ADDRESS)]
Secret = Annotated[str, StringConstraints(min_length=1, max_length=1000, pattern=NO_CONTROL_CHARACTERS)]


class _ReceiverBody(Body):
    def to_receiver(self) -> Receiver:
        return RECEIVER_JSON.validate_json(self.model_dump_json())


class SlackBody(_ReceiverBody):
    kind: Literal["slack"]
    url: HttpUrl
    """The URL of a Slack incoming webhook."""


class PagerDutyBody(_ReceiverBody):
    kind: Literal["pagerduty"]
    routing_key: Secret
    """The key of an Events API v2 integration."""
    url: HttpUrl = HttpUrl("https://events.pagerduty.com/v2/enqueue")


class WebhookBody(_ReceiverBody):
    kind: Literal["webhook"]
    url: HttpUrl
    secret: Annotated[Secret, StringConstraints(min_length=16)]
    """pgvac signs each request with this."""


class MailBody(_ReceiverBody):
    kind: Literal["mail"]
    host: Annotated[str, StringConstraints(max_length=253, pattern=HOST_NAME)]
    port: Annotated[int, Field(ge=1, le=65535)] = 587
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: Secret | None = None
    password: Secret | None = None
    sender: MailAddress
    recipients: Annotated[tuple[MailAddress, ...], Field(min_length=1, max_length=50)]

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if (self.user is None) != (self.password is None):
            missing = "user" if self.user is None else "password"
            raise InvalidField(missing, "Give both a user and a password, or neither.")
        if self.password and self.security == "none":
            raise InvalidField("security", "A password is only sent over an encrypted connection. Use STARTTLS or TLS.")
        return self


ReceiverBody = Annotated[SlackBody | PagerDutyBody | WebhookBody | MailBody, Field(discriminator="kind")]


class RouteFields(Body):
    """The fields that a route has both in the API and in the configuration file."""

    name: Name
    rules: Annotated[tuple[AlertRule, ...], Field(max_length=len(ALERT_RULES))] = DEFAULT_RULES
    other_rules: OtherRules | None = None
    """The least severity to send from any rule that is not in `rules`.

    Null means `critical` if `rules` is left out too, and else `none`. An edit that keeps `rules` keeps this as well.
    """
    least_severity: AlertSeverity = "warning"

    @property
    def other_rules_or_default(self) -> OtherRules:
        return self.other_rules or ("none" if "rules" in self.model_fields_set else "critical")

    @model_validator(mode="after")
    def _check_can_match(self) -> Self:
        if self.other_rules_or_default != "none":
            return self
        if not self.rules:
            raise InvalidField("rules", "Choose at least one rule, or this route would get nothing.")
        if set(self.rules) == {"failed_job"} and self.least_severity == "critical":
            raise InvalidField("least_severity", "A failed job is only a warning, so this route would get nothing.")
        return self


class _RouteBody(RouteFields):
    server_ids: Annotated[tuple[Word, ...], Field(max_length=1000)] = ()
    """Empty means every server."""


class NewAlertRoute(_RouteBody):
    receiver: ReceiverBody


class EditedAlertRoute(_RouteBody):
    receiver: ReceiverBody | None = None
    """Null keeps the route's present receiver."""


@dataclass(frozen=True, kw_only=True)
class AlertRouteView(AlertRoute):
    failure: RouteFailure | None
    """Null unless the route's latest messages could not be delivered."""


async def _require_servers(console: Console, server_ids: set[str]) -> None:
    for server_id in server_ids:
        await console.store.read(servers.get, server_id)


@router.get("")
async def list_alert_routes(_: Admin, console: TheConsole) -> Page[AlertRouteView]:
    routes = await console.store.read(alert_routes.list_routes)
    failures = await console.store.read(outbox.failures_by_route)
    items = [AlertRouteView(**vars(route), failure=failures.get(route.id)) for route in routes]
    return Page(items=items, total=len(items))


@router.post("", status_code=201)
async def add_alert_route(caller: Admin, console: TheConsole, body: NewAlertRoute) -> AlertRoute:
    """The new route also gets the alerts that are already firing."""
    await _require_servers(console, set(body.server_ids))
    receiver = body.receiver.to_receiver()
    terms = body.rules, body.least_severity, body.server_ids
    destination, other_rules = public_address(receiver), body.other_rules_or_default
    route = AlertRoute(new_id(), body.name, receiver.kind, destination, *terms, other_rules=other_rules)
    sealed = seal_receiver(console, receiver)
    await audit.write(console, None, caller.name, f"Add {route.label}", alert_routes.add, route, sealed)
    return route


@router.put("/{route_id}")
async def edit_alert_route(caller: Admin, console: TheConsole, route_id: Word, body: EditedAlertRoute) -> AlertRoute:
    """Saving a route also retries its waiting and refused messages at once."""
    before, sealed_before = await console.store.read(alert_routes.get, route_id)
    require_editable(before.configured, "route")
    await _require_servers(console, set(body.server_ids) - set(before.server_ids))
    kind, destination, sealed = before.kind, before.to, None
    if body.receiver:
        receiver = body.receiver.to_receiver()
        kind, destination, sealed = receiver.kind, public_address(receiver), seal_receiver(console, receiver)
    keeps_rules = body.other_rules is None and "rules" in body.model_fields_set and set(body.rules) == set(before.rules)
    other_rules = before.other_rules if keeps_rules else body.other_rules_or_default
    terms = body.rules, body.least_severity, body.server_ids
    route = AlertRoute(route_id, body.name, kind, destination, *terms, other_rules=other_rules)
    other_people = sealed is not None and sealed_receiver_reaches_other_people(console, sealed_before, sealed)
    summary = f"Edit {route.label}"
    await audit.write(console, None, caller.name, summary, alert_routes.edit, route, sealed, now(), other_people)
    return route


@router.delete("/{route_id}", status_code=204)
async def remove_alert_route(caller: Admin, console: TheConsole, route_id: Word) -> None:
    """The receiver gets no new alerts, but is still told when those that it has received end."""
    route, _ = await console.store.read(alert_routes.get, route_id)
    require_editable(route.configured, "route")
    await audit.write(console, None, caller.name, f"Remove {route.label}", alert_routes.remove, route_id)


@router.post("/{route_id}/test", status_code=204)
async def test_alert_route(caller: Admin, console: TheConsole, route_id: Word) -> None:
    """Sends a test message now, without retries. Status 503 says why the receiver did not accept it."""
    route, _ = await console.store.read(alert_routes.get, route_id)
    await send_test_message(console, route_id, caller.name)
    await audit.record(console, audit.new_row(None, "console", caller.name, f"Send a test message by {route.label}"))
