"""Starts and ends a server's alerts. It reads only the store, so it also works while the server is down."""

import asyncio
from collections.abc import Collection
from datetime import datetime, timedelta

from pgvac.domain.alerts.alerts import (
    AlertCondition,
    AlertRule,
    debounce,
    failed_job_condition,
    finding_conditions,
    late_expiry_conditions,
    lost_monitoring_condition,
    unobservable_rules,
)
from pgvac.domain.servers.servers import Server
from pgvac.loops.pacing import fleet_period
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.alerts import alerts
from pgvac.store.changes import changes
from pgvac.store.db.engine import Store
from pgvac.store.db.leases import Lease
from pgvac.store.diagnosis import diagnoses
from pgvac.store.jobs import jobs, steps
from pgvac.store.servers import servers

_MIN_PERIOD_S, _PERIOD_PER_SERVER_S = 5.0, 0.15


async def _present_conditions(
    store: Store, server: Server, unobservable: Collection[AlertRule], at: datetime
) -> list[AlertCondition]:
    conditions = [lost_monitoring_condition(server, at)] if unobservable else []
    snoozes = await store.read(diagnoses.active_snoozes, server.id, at)
    conditions += late_expiry_conditions(server.id, await store.read(changes.late_expiries, server.id, at), snoozes)
    if diagnosis := await store.read(diagnoses.find, server.id):
        from_findings = finding_conditions(server.id, diagnosis, snoozes)
        conditions += (condition for condition in from_findings if condition.rule not in unobservable)
    return conditions


async def _failed_job_conditions(store: Store, server_id: str) -> list[AlertCondition]:
    conditions = []
    for job_id in await store.read(alerts.unreported_failed_jobs, server_id, now()):
        job = await store.read(jobs.get, job_id)
        conditions.append(failed_job_condition(job, await store.read(steps.first, job.id, job.state)))
    return conditions


async def evaluate_alerts(console: Console, lease: Lease, delay_s: float) -> None:
    store, delay = console.store, timedelta(seconds=delay_s)
    changing_since: dict[str, datetime] = {}
    while True:
        period_s = fleet_period(console, per_server_s=_PERIOD_PER_SERVER_S, min_s=_MIN_PERIOD_S, max_s=delay_s / 2)
        await asyncio.sleep(period_s)
        server, at = await store.read(servers.get, lease.server_id), now()
        unobservable = unobservable_rules(server, at)
        conditions = await _present_conditions(store, server, unobservable, at)
        firing_alerts = await store.read(alerts.firing_on, server.id)
        debounced = debounce(conditions, unobservable, firing_alerts, changing_since, at, delay)
        changing_since = debounced.changing_since
        firing = debounced.firing + await _failed_job_conditions(store, server.id)
        if firing or debounced.ended_keys:
            await store.write(alerts.apply, lease, server, firing, debounced.ended_keys, now())
            console.hub.announce("alerts", server.id)
