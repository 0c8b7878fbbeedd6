"""Empties the outbox. Each route has a task of its own, so a receiver that hangs delays no other."""

import asyncio
from functools import partial

from pgvac.domain.alerts.alert_routes import DeliveryAttempt
from pgvac.domain.problems import Problem, Reason
from pgvac.loops.supervision import log, patiently, stop
from pgvac.services.alerts import alert_routes
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.alerts import outbox

_LOOK_AGAIN_S = 2.0


async def _keep_claim(console: Console, claimed: outbox.Claim) -> None:
    while True:
        await asyncio.sleep(outbox.CLAIM.total_seconds() / 3)
        await patiently(lambda: console.store.write(outbox.renew, claimed, now()))


async def _attempt(console: Console, claimed: outbox.Claim) -> DeliveryAttempt:
    keeping = asyncio.create_task(_keep_claim(console, claimed))
    try:
        return await alert_routes.send(console, claimed.route_id, claimed.message, claimed.earlier)
    except Problem as problem:
        return DeliveryAttempt(problem.reason)
    except Exception:
        log.exception("sending alert message %s failed", claimed.message.id)
        return DeliveryAttempt(Reason("pgvac hit a fault of its own.", "The console's log has the details."))
    finally:
        await stop([keeping])


async def _serve(console: Console, route_id: str) -> None:
    while claimed := await patiently(lambda: console.store.write(outbox.claim, route_id, now())):
        attempt = await _attempt(console, claimed)
        if attempt.error:
            log.warning("alert message %s was not delivered: %s", claimed.message.id, attempt.error.detail)
        await patiently(partial(console.store.write, outbox.settle, claimed, attempt, now()))


async def deliver_alerts(console: Console) -> None:
    serving: dict[str, asyncio.Task[None]] = {}
    try:
        with console.hub.listen("alerts") as listener:
            while True:
                for route_id in [route_id for route_id, task in serving.items() if task.done()]:
                    serving.pop(route_id).result()
                # A failure here must not cancel an attempt, which would then be made twice.
                for route_id in await patiently(lambda: console.store.read(outbox.waiting_routes, now())):
                    if route_id not in serving:
                        serving[route_id] = asyncio.create_task(_serve(console, route_id))
                await listener.wait(_LOOK_AGAIN_S)
    finally:
        await stop(serving.values())
