"""All that is known of each server now, as of one moment."""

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
class Present:
    server: Server
    databases: list[Database]
    running: int
    watch: ActivityState | None
    diagnosis: Diagnosis | None
    snoozes: list[Snooze]
    jobs: dict[str, int]
    """By state."""
    late_expiries: int


def of_fleet(conn: Connection, now: datetime) -> list[Present]:
    found = []
    for server, databases, running in servers.fleet(conn):
        counted = select(jobs.c.state, func.count()).where(jobs.c.server_id == server.id).group_by(jobs.c.state)
        known = activity.find(conn, server.id), diagnoses.find(conn, server.id), diagnoses.snoozed(conn, server.id, now)
        late = len(changes.late(conn, server.id, now))
        found.append(Present(server, databases, running, *known, dict(conn.execute(counted).all()), late))
    return found
