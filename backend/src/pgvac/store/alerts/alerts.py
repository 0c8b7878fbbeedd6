"""Alerts, open and ended. Every change to one leaves its messages in the outbox."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, exists, select

from pgvac.domain.alerts.alert_routes import Delivery
from pgvac.domain.alerts.alerts import Alert, AlertCondition
from pgvac.domain.servers.servers import Server
from pgvac.store.alerts import alert_routes, outbox, silences
from pgvac.store.db import leases
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import alerts, jobs, servers

# Shorter than the least retention, so that a job cannot outlive its alert and raise another.
_JOBS_ARE_NEWS_FOR = timedelta(hours=12)
_JOBS_AT_ONCE = 20


def open_on(conn: Connection, server_id: str) -> list[Alert]:
    return list(
        conn.scalars(select(alerts.c.document).where(alerts.c.server_id == server_id, alerts.c.ended_at.is_(None)))
    )


def unreported_jobs(conn: Connection, server_id: str, now: datetime) -> list[str]:
    reported = exists().where(alerts.c.server_id == server_id, alerts.c.key == jobs.c.id)
    failed = jobs.c.state.in_(("failed", "interrupted")), jobs.c.ended_at > now - _JOBS_ARE_NEWS_FOR
    query = select(jobs.c.id).where(jobs.c.server_id == server_id, *failed, ~reported)
    return list(conn.scalars(query.order_by(jobs.c.ended_at).limit(_JOBS_AT_ONCE)))


def _save(conn: Connection, alert: Alert) -> None:
    row = {name: getattr(alert, name) for name in ("id", "server_id", "key", "started_at", "ended_at")}
    upsert(conn, alerts, [row | {"document": alert}])


def _end(conn: Connection, alert: Alert, now: datetime) -> None:
    """Whoever heard of it hears of its end, silence or not: an incident would otherwise stay open."""
    _save(conn, alert := replace(alert, ended_at=now))
    for route_id in outbox.told(conn, alert.id):
        outbox.add(conn, alert, route_id, "resolved", now)


def apply(
    conn: Connection,
    lease: leases.Lease,
    server: Server,
    firing: Sequence[AlertCondition],
    ended: Collection[str],
    now: datetime,
) -> None:
    """Doing this twice sends nothing twice."""
    leases.require(conn, lease)
    # Its alerts ended with its removal, and nobody would end a new one.
    if not conn.scalar(select(servers.c.active).where(servers.c.id == server.id)):
        return
    routes, quiet = alert_routes.listed(conn, hold=True), silences.in_force(conn, now)
    open_ = {alert.key: alert for alert in open_on(conn, server.id)}
    news = unreported_jobs(conn, server.id, now)
    for key in open_.keys() & ended:
        _end(conn, open_[key], now)
    for condition in firing:
        before, once = open_.get(condition.key), condition.rule == "failed_job"
        if once and condition.key not in news:
            continue
        alert = Alert(
            **vars(condition),
            id=before.id if before else secrets.token_hex(8),
            server_id=server.id,
            server_name=server.name,
            started_at=before.started_at if before else now,
            ended_at=now if once else None,
            silenced=any(silence.covers(server.id, condition.rule) for silence in quiet),
        )
        if alert != before:
            _save(conn, alert)
        if alert.silenced or alert.snoozed:
            outbox.hold(conn, alert.id, now)
            continue
        told = outbox.told(conn, alert.id)
        for route in routes:
            if route.wants(alert) and told.get(route.id) not in (alert.severity, "critical"):
                outbox.add(conn, alert, route.id, alert.severity, now)


def end_all(conn: Connection, server_id: str, why: str, now: datetime) -> None:
    alert_routes.listed(conn, hold=True)
    for alert in open_on(conn, server_id):
        _end(conn, replace(alert, details=(why,)), now)


def page(
    conn: Connection, server_id: str | None, is_open: bool | None, limit: int, offset: int
) -> tuple[list[tuple[Alert, list[Delivery]]], int]:
    query = select(alerts.c.document)
    if server_id:
        query = query.where(alerts.c.server_id == server_id)
    if is_open is not None:
        query = query.where(alerts.c.ended_at.is_(None) if is_open else alerts.c.ended_at.is_not(None))
    newest = query.order_by(alerts.c.started_at.desc(), alerts.c.id)
    found: Sequence[Alert] = conn.scalars(newest.limit(limit).offset(offset)).all()
    deliveries = outbox.of_alerts(conn, [alert.id for alert in found])
    return [(alert, deliveries.get(alert.id, [])) for alert in found], count(conn, query)


def expire(conn: Connection, oldest: datetime) -> None:
    conn.execute(delete(alerts).where(alerts.c.ended_at < oldest))
    alert_routes.forget_removed(conn)
