"""Each server's latest diagnosis, and the findings that someone has snoozed."""

from dataclasses import fields
from datetime import datetime

from sqlalchemy import Connection, delete, select, update

from pgvac.domain.diagnosis.diagnosis import Diagnosis, FindingCounts, Snooze, standing_of
from pgvac.domain.problems import NotFound, Unavailable
from pgvac.store.db import leases
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import diagnoses, snoozes


def save(conn: Connection, lease: leases.Lease, diagnosis: Diagnosis, now: datetime) -> None:
    leases.require(conn, lease)
    standing = standing_of(diagnosis, snoozed(conn, lease.server_id, now))
    upsert(conn, diagnoses, [{"server_id": lease.server_id, "standing": standing, "document": diagnosis}])


def find(conn: Connection, server_id: str) -> Diagnosis | None:
    found: Diagnosis | None = conn.scalar(select(diagnoses.c.document).where(diagnoses.c.server_id == server_id))
    return found


def get(conn: Connection, server_id: str) -> Diagnosis:
    if (found := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not diagnosed this server yet.", "That takes a few seconds once it is reached.")
    return found


def standings(conn: Connection) -> dict[str, FindingCounts]:
    return {row.server_id: row.standing for row in conn.execute(select(*diagnoses.c["server_id", "standing"]))}


def snoozed(conn: Connection, server_id: str, now: datetime) -> list[Snooze]:
    query = select(*(snoozes.c[field.name] for field in fields(Snooze)))
    return [Snooze(*row) for row in conn.execute(query.where(snoozes.c.server_id == server_id, snoozes.c.until > now))]


def _recount(conn: Connection, server_id: str, now: datetime) -> None:
    standing = standing_of(get(conn, server_id), snoozed(conn, server_id, now))
    conn.execute(update(diagnoses).where(diagnoses.c.server_id == server_id).values(standing=standing))


def snooze(
    conn: Connection, server_id: str, finding_id: str, reason: str, until: datetime, by: str, now: datetime
) -> Snooze:
    finding = next((one for one in get(conn, server_id).findings if one.id == finding_id), None)
    if finding is None:
        raise NotFound("There is no such finding.", "It may have gone away. Take ids from the list of findings.")
    made = Snooze(finding_id, finding.severity, reason, until, by)
    upsert(conn, snoozes, [{"server_id": server_id} | vars(made)])
    _recount(conn, server_id, now)
    return made


def wake(conn: Connection, server_id: str, finding_id: str, now: datetime) -> None:
    conn.execute(delete(snoozes).where(snoozes.c.server_id == server_id, snoozes.c.finding_id == finding_id))
    _recount(conn, server_id, now)


def expire(conn: Connection, now: datetime) -> None:
    conn.execute(delete(snoozes).where(snoozes.c.until <= now))
