"""Stores alerts, firing and ended. Each change to one queues its messages in the same transaction."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, exists, select

from pgvac.domain.alerts.alert_routes import AlertRoute, Delivery
from pgvac.domain.alerts.alerts import Alert, AlertCondition
from pgvac.domain.servers.servers import Server
from pgvac.store.alerts import alert_routes, outbox, silences
from pgvac.store.db import leases
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import alerts, jobs, servers

# This is less than the shortest retention, so a job cannot outlive its alert and then raise another.
_MAX_FAILED_JOB_AGE = timedelta(hours=12)
_MAX_FAILED_JOBS_AT_ONCE = 20


def firing_on(conn: Connection, server_id: str) -> list[Alert]:
    return list(
        conn.scalars(select(alerts.c.document).where(alerts.c.server_id == server_id, alerts.c.ended_at.is_(None)))
    )


def unreported_failed_jobs(conn: Connection, server_id: str, now: datetime) -> list[str]:
    has_alert = exists().where(alerts.c.server_id == server_id, alerts.c.key == jobs.c.id)
    failed_recently = jobs.c.state.in_(("failed", "interrupted")), jobs.c.ended_at > now - _MAX_FAILED_JOB_AGE
    query = select(jobs.c.id).where(jobs.c.server_id == server_id, *failed_recently, ~has_alert)
    return list(conn.scalars(query.order_by(jobs.c.ended_at).limit(_MAX_FAILED_JOBS_AT_ONCE)))


def _save(conn: Connection, alert: Alert) -> None:
    row = {column: getattr(alert, column) for column in ("id", "server_id", "key", "started_at", "ended_at")}
    upsert(conn, alerts, [row | {"document": alert}])


def _routes_awaiting_end(conn: Connection, alert: Alert) -> list[str]:
    return [route_id for route_id, event in outbox.latest_event_by_route(conn, alert.id).items() if event != "resolved"]


def _end(conn: Connection, alert: Alert, now: datetime) -> None:
    """Every route that got the alert also gets its end, even during a silence, so that no incident stays open."""
    ended = replace(alert, ended_at=now)
    _save(conn, ended)
    for route_id in _routes_awaiting_end(conn, ended):
        outbox.add(conn, ended, route_id, "resolved", now)


def _downgrade(conn: Connection, before: Alert, after: Alert, routes: Sequence[AlertRoute], now: datetime) -> Alert:
    """An alert that goes from critical to a warning ends for the routes that do not take that warning."""
    ended = replace(before, ended_at=now, details=(*before.details, f"It is now only a warning: {after.title}."))
    awaiting_end = _routes_awaiting_end(conn, before)
    for route in routes:
        if route.id in awaiting_end and not route.matches(after.server_id, after):
            outbox.add(conn, ended, route.id, "resolved", now)
    return replace(after, downgrades=before.downgrades + 1)


def apply(
    conn: Connection,
    lease: leases.Lease,
    server: Server,
    firing: Sequence[AlertCondition],
    ended_keys: Collection[str],
    now: datetime,
) -> None:
    """Starts, updates and ends a server's alerts. Repeating a call queues no message twice."""
    leases.require(conn, lease)
    # A removed server's alerts have been ended, and nothing would ever end a new one.
    if not conn.scalar(select(servers.c.active).where(servers.c.id == server.id)):
        return
    routes, active_silences = alert_routes.list_routes(conn, lock=True), silences.active(conn, now)
    stored_alerts = {alert.key: alert for alert in firing_on(conn, server.id)}
    unreported_job_ids = unreported_failed_jobs(conn, server.id, now)
    for key in stored_alerts.keys() & ended_keys:
        _end(conn, stored_alerts[key], now)
    for condition in firing:
        stored, is_failed_job = stored_alerts.get(condition.key), condition.rule == "failed_job"
        if is_failed_job and condition.key not in unreported_job_ids:
            continue
        alert = Alert(
            **vars(condition),
            id=stored.id if stored else secrets.token_hex(8),
            server_id=server.id,
            server_name=server.name,
            started_at=stored.started_at if stored else now,
            ended_at=now if is_failed_job else None,
            silenced=any(silence.covers(server.id, condition.rule) for silence in active_silences),
        )
        if stored:
            alert = replace(alert, seen_despite=stored.seen_despite, downgrades=stored.downgrades)
            if (stored.severity, alert.severity) == ("critical", "warning"):
                alert = _downgrade(conn, stored, alert, routes, now)
        if alert != stored:
            _save(conn, alert)
        if alert.silenced or alert.snoozed:
            outbox.postpone_retries(conn, alert.id, now)
            continue
        latest_events = outbox.latest_event_by_route(conn, alert.id)
        for route in routes:
            if route.matches(server.id, alert) and latest_events.get(route.id) not in (alert.severity, "critical"):
                outbox.add(conn, alert, route.id, alert.severity, now)


def end_all(conn: Connection, server_id: str, explanation: str, now: datetime) -> None:
    alert_routes.list_routes(conn, lock=True)
    for alert in firing_on(conn, server_id):
        _end(conn, replace(alert, details=(explanation,)), now)


def page(
    conn: Connection, server_id: str | None, firing: bool | None, limit: int, offset: int
) -> tuple[list[tuple[Alert, list[Delivery]]], int]:
    """Returns one page of alerts with their deliveries, newest first, and the total."""
    query = select(alerts.c.document)
    if server_id:
        query = query.where(alerts.c.server_id == server_id)
    if firing is not None:
        query = query.where(alerts.c.ended_at.is_(None) if firing else alerts.c.ended_at.is_not(None))
    newest_first = query.order_by(alerts.c.started_at.desc(), alerts.c.id)
    on_page: Sequence[Alert] = conn.scalars(newest_first.limit(limit).offset(offset)).all()
    deliveries = outbox.deliveries_by_alert(conn, [alert.id for alert in on_page])
    return [(alert, deliveries.get(alert.id, [])) for alert in on_page], count(conn, query)


def expire(conn: Connection, oldest: datetime) -> None:
    conn.execute(delete(alerts).where(alerts.c.ended_at < oldest))
    alert_routes.clean_up_retired(conn)
