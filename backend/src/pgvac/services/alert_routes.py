"""Keeps routes with their receivers encrypted, and sends by them."""

from dataclasses import replace

from pydantic import TypeAdapter

from pgvac.domain.alert_routes import Message, PagerDuty, Receiver
from pgvac.domain.alerts import Alert
from pgvac.integrations import receivers
from pgvac.services.console import Console, new_id, now
from pgvac.store import alert_routes

_RECEIVER: TypeAdapter[Receiver] = TypeAdapter(Receiver)


def seal(console: Console, receiver: Receiver) -> str:
    return console.vault.seal(_RECEIVER.dump_json(receiver).decode())


async def _receiver(console: Console, route_id: str) -> Receiver:
    _, sealed = await console.store.read(alert_routes.get, route_id)
    return _RECEIVER.validate_json(console.vault.open(sealed))


async def send(console: Console, route_id: str, message: Message) -> None:
    await receivers.send(await _receiver(console, route_id), message, console.public_url, now())


async def send_test(console: Console, route_id: str, actor: str) -> None:
    alert = Alert(
        id=f"test-{new_id()}",
        key="test",
        server_id="",
        server_name="pgvac",
        rule="lost_monitoring",
        severity="warning",
        title="This is a test, and nothing is wrong",
        details=(f"It was sent by {actor}.",),
        path="/alerts",
        started_at=now(),
        ended_at=None,
        silenced=False,
    )
    await send(console, route_id, Message(f"{alert.id}-warning", "warning", alert))
    # It would leave an incident open.
    if isinstance(await _receiver(console, route_id), PagerDuty):
        await send(console, route_id, Message(f"{alert.id}-resolved", "resolved", replace(alert, ended_at=now())))
