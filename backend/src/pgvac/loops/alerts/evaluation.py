"""Starts and ends a server's alerts. It reads only the store, so it also works while the server is down."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta

from pgvac.domain.alerts.alerts import Alert, AlertCondition
from pgvac.domain.alerts.conditions import (
    failed_job_condition,
    finding_conditions,
    hidden_keys,
    is_wanted,
    lost_monitoring_conditions,
)
from pgvac.domain.alerts.debounce import AlertLevel, debounce
from pgvac.domain.alerts.floods import limit_floods, shared_key
from pgvac.loops.pacing import fleet_period
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.alerts import alert_routes, alerts
from pgvac.store.changes import changes
from pgvac.store.db.engine import Store
from pgvac.store.db.leases import Lease
from pgvac.store.diagnosis import health
from pgvac.store.jobs import jobs, steps
from pgvac.store.servers import servers

_MIN_PERIOD_S, _PERIOD_PER_SERVER_S = 5.0, 0.15


async def _present_conditions(
    store: Store, server_id: str, current: health.DiagnosedHealth, firing: Sequence[Alert], at: datetime
) -> list[AlertCondition]:
    late, routes = await store.read(changes.late_expiries, server_id, at), await store.read(alert_routes.list_routes)
    conditions = [
        *lost_monitoring_conditions(server_id, current.health),
        *finding_conditions(server_id, current.health, current.diagnosis, late, current.snoozes),
    ]
    # An alert lasts as long as its condition, even if no route wants it any more.
    firing_keys = {alert.key for alert in firing}
    wanted = [
        condition
        for condition in conditions
        if firing_keys & {condition.key, shared_key(condition.rule)} or is_wanted(condition, server_id, routes)
    ]
    return limit_floods(server_id, wanted, firing, current.diagnosis.unlisted if current.diagnosis else ())


async def _failed_job_conditions(store: Store, server_id: str) -> list[AlertCondition]:
    conditions = []
    for job_id in await store.read(alerts.unreported_failed_jobs, server_id, now()):
        job = await store.read(jobs.get, job_id)
        conditions.append(failed_job_condition(job, await store.read(steps.first, job.id, job.state)))
    return conditions


async def evaluate_alerts(console: Console, lease: Lease, delay_s: float) -> None:
    store, delay = console.store, timedelta(seconds=delay_s)
    changing_since: dict[AlertLevel, datetime] = {}
    while True:
        period_s = fleet_period(console, per_server_s=_PERIOD_PER_SERVER_S, min_s=_MIN_PERIOD_S, max_s=delay_s / 2)
        await asyncio.sleep(period_s)
        server, at = await store.read(servers.get, lease.server_id), now()
        current = await store.read(health.of_server, server, at)
        firing_alerts = await store.read(alerts.firing_on, server.id)
        conditions = await _present_conditions(store, server.id, current, firing_alerts, at)
        hidden = hidden_keys(firing_alerts, current.health, current.diagnosis)
        debounced = debounce(conditions, hidden, firing_alerts, changing_since, at, delay)
        changing_since = debounced.changing_since
        firing = debounced.firing + await _failed_job_conditions(store, server.id)
        if firing or debounced.ended_keys:
            await store.write(alerts.apply, lease, server, firing, debounced.ended_keys, now())
            console.hub.announce("alerts", server.id)
