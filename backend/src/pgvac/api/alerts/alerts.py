"""Alerts, and the silences that keep them from being sent."""

from dataclasses import dataclass
from datetime import timedelta

from fastapi import APIRouter

from pgvac.api.http.callers import Operator, TheConsole, Viewer
from pgvac.api.http.shapes import Body, Instant, Limit, Offset, Page, Sentence, Word
from pgvac.domain.alerts.alert_routes import Delivery
from pgvac.domain.alerts.alerts import Alert, AlertRule, Silence
from pgvac.domain.problems import Invalid
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import new_id
from pgvac.store.alerts import alert_routes, alerts, silences
from pgvac.store.servers import servers

router = APIRouter(prefix="/alerts", tags=["alerts"])
_LONGEST_SILENCE = timedelta(days=366)


@dataclass(frozen=True, kw_only=True)
class AlertView(Alert):
    deliveries: list[Delivery]


class Alerts(Page[AlertView]):
    route_count: int
    """With none, alerts reach nobody."""


class NewSilence(Body):
    server_id: Word | None = None
    """Null for every server."""
    rule: AlertRule | None = None
    """Null for every rule."""
    reason: Sentence
    until: Instant


def _scope(silence: Silence) -> str:
    return f"{silence.rule or 'all'} alerts{'' if silence.server_id else ' on every server'}"


@router.get("")
async def list_alerts(
    _: Viewer,
    console: TheConsole,
    server_id: Word | None = None,
    firing: bool | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Alerts:
    """Newest first."""
    found, total = await console.store.read(alerts.page, server_id, firing, limit, offset)
    items = [AlertView(**vars(alert), deliveries=deliveries) for alert, deliveries in found]
    return Alerts(items=items, total=total, route_count=len(await console.store.read(alert_routes.listed)))


@router.get("/silences")
async def list_silences(_: Viewer, console: TheConsole) -> Page[Silence]:
    found = await console.store.read(silences.in_force, now())
    return Page(items=found, total=len(found))


@router.post("/silences", status_code=201)
async def add_silence(caller: Operator, console: TheConsole, body: NewSilence) -> Silence:
    """An alert that still fires when the silence ends is sent then."""
    if not now() < body.until <= now() + _LONGEST_SILENCE:
        raise Invalid("A silence must end in the future, and within a year.", "Give another time as until.")
    if body.server_id is not None:
        await console.store.read(servers.get, body.server_id)
    made = Silence(id=new_id(), created_by=caller.name, **dict(body))
    summary = f"Silence {_scope(made)} until {made.until:%Y-%m-%d %H:%M %z}: {made.reason}"
    await audit.stored(console, made.server_id, caller.name, summary, silences.add, made, now())
    return made


@router.delete("/silences/{silence_id}", status_code=204)
async def end_silence(caller: Operator, console: TheConsole, silence_id: Word) -> None:
    found = await console.store.read(silences.get, silence_id)
    summary = f"End the silence of {_scope(found)}"
    await audit.stored(console, found.server_id, caller.name, summary, silences.remove, found.id)
