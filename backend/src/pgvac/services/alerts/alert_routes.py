"""Encrypts a route's receiver for the store, and sends messages to it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from pgvac.domain.alerts.alert_routes import AlertMessage, DeliveryAttempt, PagerDuty, Receiver, reaches_other_people
from pgvac.domain.alerts.alerts import Alert
from pgvac.domain.problems import Problem, Unavailable
from pgvac.integrations import receivers
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.store.alerts import alert_routes

RECEIVER_JSON: TypeAdapter[Receiver] = TypeAdapter(Receiver)
# Someone is waiting for a test message, so a mail server does not get the minutes that it otherwise has.
_TEST_TIMEOUT_S = 25


def seal_receiver(console: Console, receiver: Receiver) -> str:
    return console.vault.seal(RECEIVER_JSON.dump_json(receiver).decode())


def _unseal(console: Console, sealed: str) -> Receiver:
    return RECEIVER_JSON.validate_json(console.vault.open(sealed))


def sealed_receiver_reaches_other_people(console: Console, sealed_before: str, sealed_after: str) -> bool:
    try:
        return reaches_other_people(_unseal(console, sealed_before), _unseal(console, sealed_after))
    except Problem:
        return False  # The old receiver's key is lost, so nothing more can be sent to it anyway.


async def _read_receiver(console: Console, route_id: str) -> Receiver:
    return _unseal(console, await console.store.read(alert_routes.sealed_receiver, route_id))


async def send(
    console: Console, route_id: str, message: AlertMessage, earlier: Sequence[AlertMessage] = ()
) -> DeliveryAttempt:
    return await receivers.send(await _read_receiver(console, route_id), message, earlier, console.public_url, now())


async def _send_or_raise(console: Console, route_id: str, message: AlertMessage) -> None:
    try:
        attempt = await asyncio.wait_for(send(console, route_id, message), _TEST_TIMEOUT_S)
    except TimeoutError:
        raise Unavailable(
            f"The receiver did not answer within {_TEST_TIMEOUT_S} seconds.", "Check it, and that pgvac can reach it."
        ) from None
    if attempt.error:
        raise Unavailable(attempt.error.detail, attempt.error.hint)


async def send_test_message(console: Console, route_id: str, actor: str) -> None:
    alert = Alert(
        id=f"test-{new_id()}",
        key="test",
        server_id="",
        server_name="pgvac",
        rule="lost_monitoring",
        severity="warning",
        title="This is a test, and nothing is wrong",
        details=(f"This message was sent by {actor}.",),
        path="/alerts",
        started_at=now(),
        ended_at=None,
        silenced=False,
    )
    await _send_or_raise(console, route_id, AlertMessage(f"{alert.id}-warning", "warning", alert))
    # PagerDuty would otherwise keep the test's incident open.
    if isinstance(await _read_receiver(console, route_id), PagerDuty):
        resolved = AlertMessage(f"{alert.id}-resolved", "resolved", replace(alert, ended_at=now()))
        await _send_or_raise(console, route_id, resolved)
