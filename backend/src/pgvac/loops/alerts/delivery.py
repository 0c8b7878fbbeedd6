"""Sends the messages in the outbox. Each route has a task of its own, so a receiver that hangs delays no other."""

import asyncio
from functools import partial

from pgvac.domain.alerts.alert_routes import DeliveryAttempt
from pgvac.domain.problems import Problem, Reason
from pgvac.loops.supervision import log, retry_on_store_failure, stop
from pgvac.services.alerts import alert_routes
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.alerts import outbox

_POLL_PERIOD_S = 2.0


async def _keep_renewing(console: Console, claim: outbox.Claim) -> None:
    while True:
        await asyncio.sleep(outbox.CLAIM_DURATION.total_seconds() / 3)
        await retry_on_store_failure(lambda: console.store.write(outbox.renew_claim, claim, now()))


async def _attempt_delivery(console: Console, claim: outbox.Claim) -> DeliveryAttempt:
    renewal = asyncio.create_task(_keep_renewing(console, claim))
    try:
        return await alert_routes.send(console, claim.route_id, claim.message, claim.earlier)
    except Problem as problem:
        return DeliveryAttempt(problem.reason)
    except Exception:
        log.exception("sending alert message %s failed", claim.message.id)
        return DeliveryAttempt(Reason("pgvac hit an internal error.", "The console's log has the details."))
    finally:
        await stop([renewal])


async def deliver_due_messages(console: Console, route_id: str) -> None:
    while claim := await retry_on_store_failure(lambda: console.store.write(outbox.claim_next, route_id, now())):
        attempt = await _attempt_delivery(console, claim)
        if attempt.error:
            log.warning("alert message %s was not delivered: %s", claim.message.id, attempt.error.detail)
        await retry_on_store_failure(partial(console.store.write, outbox.record_attempt, claim, attempt, now()))


async def deliver_alerts(console: Console) -> None:
    route_tasks: dict[str, asyncio.Task[None]] = {}
    try:
        with console.hub.listen("alerts") as listener:
            while True:
                for route_id in [route_id for route_id, task in route_tasks.items() if task.done()]:
                    route_tasks.pop(route_id).result()
                # A store failure here must not cancel an attempt, whose message would then be sent twice.
                for route_id in await retry_on_store_failure(
                    lambda: console.store.read(outbox.routes_with_due_messages, now())
                ):
                    if route_id not in route_tasks:
                        route_tasks[route_id] = asyncio.create_task(deliver_due_messages(console, route_id))
                await listener.wait(_POLL_PERIOD_S)
    finally:
        await stop(route_tasks.values())
