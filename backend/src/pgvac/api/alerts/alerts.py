"""Alerts, and the silences that keep them from being sent."""

from dataclasses import dataclass
from datetime import timedelta

from fastapi import APIRouter

from pgvac.api.http.callers import Operator, TheConsole, Viewer
from pgvac.api.http.shapes import Body, Instant, Limit, Offset, Page, Private, Sentence, Word
from pgvac.domain.alerts.alert_routes import Delivery, delivery_per_route
from pgvac.domain.alerts.alerts import ALERT_RULES, DEFAULT_RULES, Alert, AlertRule, Silence
from pgvac.domain.problems import Invalid
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import new_id
from pgvac.store.alerts import alert_routes, alerts, silences
from pgvac.store.servers import servers

router = APIRouter(prefix="/alerts", tags=["alerts"])
_MAX_SILENCE = timedelta(days=366)


@dataclass(frozen=True, kw_only=True)
class AlertView(Alert):
    seen_despite: Private[tuple[str, ...]]
    downgrades: Private[int]
    deliveries: list[Delivery]
    """Every message about this alert."""
    routes: list[Delivery]
    """One message for each route: its latest with an error, else its first unsent, else its last."""


class Alerts(Page[AlertView]):
    route_count: int
    """If there are no routes, alerts are recorded but sent to nobody."""


@dataclass(frozen=True)
class AlertRuleView:
    id: AlertRule
    default: bool
    """Whether it is among the `rules` of a route that names none."""


class NewSilence(Body):
    server_id: Word | None = None
    """Null means every server."""
    rule: AlertRule | None = None
    """Null means every rule."""
    reason: Sentence
    until: Instant


def _describe_scope(silence: Silence) -> str:
    alerts_named = f"{(silence.rule or 'all').replace('_', ' ')} alerts"
    return alerts_named if silence.server_id else f"{alerts_named} on every server"


@router.get("")
async def list_alerts(
    _: Viewer,
    console: TheConsole,
    server_id: Word | None = None,
    firing: bool | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Alerts:
    """Lists alerts, newest first."""
    page, total = await console.store.read(alerts.page, server_id, firing, limit, offset)
    items = [
        AlertView(**vars(alert), deliveries=deliveries, routes=delivery_per_route(deliveries))
        for alert, deliveries in page
    ]
    return Alerts(items=items, total=total, route_count=len(await console.store.read(alert_routes.list_routes)))


@router.get("/rules")
async def list_alert_rules(_: Viewer) -> Page[AlertRuleView]:
    """Lists the rules that a route or a silence can name."""
    return Page(items=[AlertRuleView(rule, rule in DEFAULT_RULES) for rule in ALERT_RULES], total=len(ALERT_RULES))


@router.get("/silences")
async def list_silences(_: Viewer, console: TheConsole) -> Page[Silence]:
    active = await console.store.read(silences.active, now())
    return Page(items=active, total=len(active))


@router.post("/silences", status_code=201)
async def add_silence(caller: Operator, console: TheConsole, body: NewSilence) -> Silence:
    """An alert that is still firing when the silence ends is sent then."""
    if not now() < body.until <= now() + _MAX_SILENCE:
        raise Invalid("A silence must end in the future, and within a year.", "Choose another time.", field="until")
    if body.server_id is not None:
        await console.store.read(servers.get, body.server_id)
    silence = Silence(id=new_id(), created_by=caller.name, **dict(body))
    summary = f"Silence {_describe_scope(silence)} until {silence.until:%Y-%m-%d %H:%M %z}: {silence.reason}"
    await audit.write(console, silence.server_id, caller.name, summary, silences.add, silence, now())
    return silence


@router.delete("/silences/{silence_id}", status_code=204)
async def end_silence(caller: Operator, console: TheConsole, silence_id: Word) -> None:
    silence = await console.store.read(silences.get, silence_id)
    summary = f"End the silence of {_describe_scope(silence)}"
    await audit.write(console, silence.server_id, caller.name, summary, silences.remove, silence.id)
