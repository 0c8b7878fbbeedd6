"""Adds to a diagnosis what it did not see."""

from collections.abc import Sequence
from dataclasses import replace

from pgvac.domain.diagnosis.diagnosis import Diagnosis
from pgvac.domain.diagnosis.health.coverage import DiagnosisSources, coverage_of
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.servers.servers import Server
from pgvac.domain.tables.tables import Database
from pgvac.services.clock import now
from pgvac.store.db.engine import Store
from pgvac.store.diagnosis import diagnoses
from pgvac.store.replication import replication
from pgvac.store.runs import log_files


async def with_coverage(
    store: Store,
    server: Server,
    diagnosis: Diagnosis,
    snapshot: ActivitySnapshot,
    surveyed_databases: Sequence[Database],
    max_age_s: float,
) -> Diagnosis:
    log_folder = await store.read(log_files.following, server.id)
    sources = DiagnosisSources(
        server=server,
        databases=surveyed_databases,
        snapshot=snapshot,
        replication=await store.read(replication.find, server.id),
        log_error=log_folder.error if log_folder else None,
    )
    previous = await store.read(diagnoses.find_summary, server.id)
    coverage = coverage_of(diagnosis, sources, previous.coverage if previous else None, now(), max_age_s)
    return replace(diagnosis, coverage=coverage)
