"""Keeps routes with their receivers encrypted, and sends by them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from pgvac.domain.alerts.alert_routes import DeliveryAttempt, Message, PagerDuty, Receiver, leads_elsewhere
from pgvac.domain.alerts.alerts import Alert
from pgvac.domain.problems import Problem, Unavailable
from pgvac.integrations import receivers
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.store.alerts import alert_routes

_RECEIVER: TypeAdapter[Receiver] = TypeAdapter(Receiver)
_TEST_S = 25


def seal(console: Console, receiver: Receiver) -> str:
    return console.vault.seal(_RECEIVER.dump_json(receiver).decode())


def _open(console: Console, sealed: str) -> Receiver:
    return _RECEIVER.validate_json(console.vault.open(sealed))


def is_elsewhere(console: Console, sealed_before: str, sealed_after: str) -> bool:
    try:
        return leads_elsewhere(_open(console, sealed_before), _open(console, sealed_after))
    except Problem:
        return False  # Its key is lost, so nothing can be sent to the one before.


async def _receiver(console: Console, route_id: str) -> Receiver:
    return _open(console, await console.store.read(alert_routes.sealed_receiver, route_id))


async def send(console: Console, route_id: str, message: Message, earlier: Sequence[Message] = ()) -> DeliveryAttempt:
    return await receivers.send(await _receiver(console, route_id), message, earlier, console.public_url, now())


async def _send_at_once(console: Console, route_id: str, message: Message) -> None:
    """Someone is waiting, so a mail server does not get the minutes that it otherwise has."""
    try:
        attempt = await asyncio.wait_for(send(console, route_id, message), _TEST_S)
    except TimeoutError:
        raise Unavailable(
            f"The receiver did not answer within {_TEST_S} seconds.", "Check it, and that the console can reach it."
        ) from None
    if attempt.error:
        raise Unavailable(attempt.error.detail, attempt.error.hint)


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
    await _send_at_once(console, route_id, Message(f"{alert.id}-warning", "warning", alert))
    # It would leave an incident open.
    if isinstance(await _receiver(console, route_id), PagerDuty):
        await _send_at_once(
            console, route_id, Message(f"{alert.id}-resolved", "resolved", replace(alert, ended_at=now()))
        )
