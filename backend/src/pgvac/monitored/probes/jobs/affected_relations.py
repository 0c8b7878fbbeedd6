"""Reads which relations a VACUUM or ANALYZE of one table works on, and when each was last worked on."""

from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.tables.tables import TableKey
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.hypertables import has_timescaledb, hypertable_oids

_QUERY = query("jobs/affected_relations")


@dataclass(frozen=True, kw_only=True)
class AffectedRelation:
    """The table itself or one of its descendants. Partitioned and temporary tables are left out."""

    oid: int
    database: str
    name: str
    toast: str | None
    """The name of its TOAST relation. Both names include the schema."""
    filenode: int
    read_at: datetime
    analyzed_at: datetime | None
    vacuumed_at: datetime | None
    toast_vacuumed_at: datetime | None


async def read_affected_relations(session: Session, key: TableKey, only: bool) -> list[AffectedRelation]:
    sql = _QUERY.format(hypertables=hypertable_oids(await has_timescaledb(session)))
    return [AffectedRelation(**row) for row in await session.fetch(sql, {"oid": key.oid, "descend": not only})]
