"""Reads what /metrics reports about each server, in one snapshot of the store."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from pgvac.domain.alerts.alerts import Alert
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.servers.servers import Server
from pgvac.store.alerts import alerts
from pgvac.store.changes import changes
from pgvac.store.db.schema import jobs
from pgvac.store.diagnosis import health
from pgvac.store.horizon import activity
from pgvac.store.servers import servers


@dataclass(frozen=True)
class ServerGauges:
    server: Server
    running_count: int
    activity_state: ActivityState | None
    diagnosed: health.DiagnosedHealth
    jobs_by_state: dict[str, int]
    late_expiries: int
    firing_alerts: list[Alert]


def read_gauges(conn: Connection, now: datetime) -> list[ServerGauges]:
    job_counts = select(jobs.c.state, func.count()).group_by(jobs.c.state)
    return [
        ServerGauges(
            server,
            running_count,
            activity.find(conn, server.id),
            health.with_databases(conn, server, databases, now),
            jobs_by_state=dict(conn.execute(job_counts.where(jobs.c.server_id == server.id)).all()),
            late_expiries=len(changes.late_expiries(conn, server.id, now)),
            firing_alerts=alerts.firing_on(conn, server.id),
        )
        for server, databases, running_count in servers.fleet(conn)
    ]
