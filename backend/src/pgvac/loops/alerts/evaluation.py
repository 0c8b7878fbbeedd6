"""Raises and ends a server's alerts, from what the store has."""

import asyncio
from collections.abc import Collection
from datetime import datetime, timedelta

from pgvac.domain.alerts.alerts import (
    AlertCondition,
    AlertRule,
    failed_job,
    hidden_rules,
    lost_monitoring,
    of_findings,
    of_late_expiries,
    review,
)
from pgvac.domain.servers.servers import Server
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.alerts import alerts
from pgvac.store.changes import changes
from pgvac.store.db.engine import Store
from pgvac.store.db.leases import Lease
from pgvac.store.diagnosis import diagnoses
from pgvac.store.jobs import jobs, steps
from pgvac.store.servers import servers

_REST_S, _TURN_S = 5.0, 0.15


async def _seen(store: Store, server: Server, hidden: Collection[AlertRule], at: datetime) -> list[AlertCondition]:
    seen = [lost_monitoring(server, at)] if hidden else []
    snoozes = await store.read(diagnoses.snoozed, server.id, at)
    seen += of_late_expiries(server.id, await store.read(changes.late, server.id, at), snoozes)
    if diagnosis := await store.read(diagnoses.find, server.id):
        found = of_findings(server.id, diagnosis, snoozes)
        seen += (condition for condition in found if condition.rule not in hidden)
    return seen


async def _failures(store: Store, server_id: str) -> list[AlertCondition]:
    failed = [
        await store.read(jobs.get, job_id) for job_id in await store.read(alerts.unreported_jobs, server_id, now())
    ]
    return [failed_job(job, await store.read(steps.first, job.id, job.state)) for job in failed]


async def raise_alerts(console: Console, lease: Lease, wait_s: float) -> None:
    store, wait = console.store, timedelta(seconds=wait_s)
    doubts: dict[str, datetime] = {}
    while True:
        await asyncio.sleep(min(wait_s / 2, max(_REST_S, console.owned.in_turn(_TURN_S))))
        server, at = await store.read(servers.get, lease.server_id), now()
        hidden = hidden_rules(server, at)
        seen, open_ = await _seen(store, server, hidden, at), await store.read(alerts.open_on, server.id)
        found = review(seen, hidden, open_, doubts, at, wait)
        doubts, firing = found.doubts, found.firing + await _failures(store, server.id)
        if firing or found.ended:
            await store.write(alerts.apply, lease, server, firing, found.ended, now())
            console.hub.announce("alerts", server.id)
