"""Reads all that a server's health depends on, in one snapshot of the store."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from pgvac.domain.diagnosis.diagnosis import Diagnosis, Snooze, summarize
from pgvac.domain.diagnosis.health.health import Health, health_of
from pgvac.domain.servers.servers import Server
from pgvac.domain.tables.tables import Database
from pgvac.store.diagnosis import diagnoses
from pgvac.store.tables import databases


@dataclass(frozen=True)
class DiagnosedHealth:
    health: Health
    diagnosis: Diagnosis | None
    snoozes: list[Snooze]


def with_databases(conn: Connection, server: Server, its_databases: list[Database], now: datetime) -> DiagnosedHealth:
    diagnosis, snoozes = diagnoses.find(conn, server.id), diagnoses.active_snoozes(conn, server.id, now)
    summary = summarize(diagnosis, snoozes) if diagnosis else None
    return DiagnosedHealth(health_of(server, its_databases, summary, now), diagnosis, snoozes)


def of_server(conn: Connection, server: Server, now: datetime) -> DiagnosedHealth:
    return with_databases(conn, server, databases.of_server(conn, server.id), now)
