"""Reads what /metrics reports about each server, in one snapshot of the store."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from pgvac.domain.diagnosis.diagnosis import Diagnosis, Snooze
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.servers.servers import Server
from pgvac.domain.tables.tables import Database
from pgvac.store.changes import changes
from pgvac.store.db.schema import jobs
from pgvac.store.diagnosis import diagnoses
from pgvac.store.horizon import activity
from pgvac.store.servers import servers


@dataclass(frozen=True)
class ServerGauges:
    server: Server
    databases: list[Database]
    running_count: int
    activity_state: ActivityState | None
    diagnosis: Diagnosis | None
    snoozes: list[Snooze]
    jobs_by_state: dict[str, int]
    late_expiries: int


def read_gauges(conn: Connection, now: datetime) -> list[ServerGauges]:
    job_counts = select(jobs.c.state, func.count()).group_by(jobs.c.state)
    return [
        ServerGauges(
            server,
            databases,
            running_count,
            activity.find(conn, server.id),
            diagnoses.find(conn, server.id),
            diagnoses.active_snoozes(conn, server.id, now),
            jobs_by_state=dict(conn.execute(job_counts.where(jobs.c.server_id == server.id)).all()),
            late_expiries=len(changes.late_expiries(conn, server.id, now)),
        )
        for server, databases, running_count in servers.fleet(conn)
    ]
