"""Each server's latest diagnosis, and the findings that someone has snoozed.

The column `standing` holds a summary, so that a list of servers need not load each whole diagnosis.
"""

from dataclasses import fields
from datetime import datetime

from sqlalchemy import Connection, delete, select, update

from pgvac.domain.diagnosis.diagnosis import Diagnosis, DiagnosisSummary, Snooze, summarize
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.problems import Unavailable
from pgvac.store.db import leases
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import diagnoses, snoozes


def save(conn: Connection, lease: leases.Lease, diagnosis: Diagnosis, now: datetime) -> None:
    leases.require(conn, lease)
    summary = summarize(diagnosis, active_snoozes(conn, lease.server_id, now))
    upsert(conn, diagnoses, [{"server_id": lease.server_id, "standing": summary, "document": diagnosis}])


def find(conn: Connection, server_id: str) -> Diagnosis | None:
    diagnosis: Diagnosis | None = conn.scalar(select(diagnoses.c.document).where(diagnoses.c.server_id == server_id))
    return diagnosis


def require(diagnosis: Diagnosis | None) -> Diagnosis:
    if diagnosis is None:
        raise Unavailable(
            "pgvac has not diagnosed this server yet.", "The first diagnosis takes a few seconds once it has connected."
        )
    return diagnosis


def get(conn: Connection, server_id: str) -> Diagnosis:
    return require(find(conn, server_id))


def find_finding(conn: Connection, server_id: str, finding_id: str) -> Finding | None:
    return next((finding for finding in get(conn, server_id).findings if finding.id == finding_id), None)


def find_summary(conn: Connection, server_id: str) -> DiagnosisSummary | None:
    query = select(diagnoses.c.standing).where(diagnoses.c.server_id == server_id)
    summary: DiagnosisSummary | None = conn.scalar(query)
    return summary


def summaries_by_server(conn: Connection) -> dict[str, DiagnosisSummary]:
    return {row.server_id: row.standing for row in conn.execute(select(*diagnoses.c["server_id", "standing"]))}


def active_snoozes(conn: Connection, server_id: str, now: datetime) -> list[Snooze]:
    query = select(*(snoozes.c[field.name] for field in fields(Snooze)))
    return [Snooze(*row) for row in conn.execute(query.where(snoozes.c.server_id == server_id, snoozes.c.until > now))]


def _recount(conn: Connection, server_id: str, now: datetime) -> None:
    summary = summarize(get(conn, server_id), active_snoozes(conn, server_id, now))
    conn.execute(update(diagnoses).where(diagnoses.c.server_id == server_id).values(standing=summary))


def add_snooze(conn: Connection, server_id: str, snooze: Snooze, now: datetime) -> None:
    upsert(conn, snoozes, [{"server_id": server_id} | vars(snooze)])
    _recount(conn, server_id, now)


def delete_snooze(conn: Connection, server_id: str, finding_id: str, now: datetime) -> bool:
    """Returns whether the finding was snoozed."""
    result = conn.execute(delete(snoozes).where(snoozes.c.server_id == server_id, snoozes.c.finding_id == finding_id))
    _recount(conn, server_id, now)
    return result.rowcount > 0


def delete_expired_snoozes(conn: Connection, now: datetime) -> None:
    conn.execute(delete(snoozes).where(snoozes.c.until <= now))
