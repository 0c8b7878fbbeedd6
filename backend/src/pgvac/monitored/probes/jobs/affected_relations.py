"""Reads which relations a VACUUM or ANALYZE of one table works on, and when each was last worked on."""

from collections import defaultdict
from collections.abc import Iterable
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
    toast_oid: int | None
    xid_age: int | None
    toast_xid_age: int | None
    filenode: int
    read_at: datetime
    analyzed_at: datetime | None
    vacuumed_at: datetime | None
    toast_vacuumed_at: datetime | None


def oids_by_name(relations: Iterable[AffectedRelation]) -> dict[str, int]:
    """Covers their TOAST relations too. A name is left out if two share it, as a."b.c" and "a.b".c do."""
    oids = defaultdict(list)
    for relation in relations:
        oids[relation.name].append(relation.oid)
        if relation.toast and relation.toast_oid:
            oids[relation.toast].append(relation.toast_oid)
    return {name: oid for name, (oid, *others) in oids.items() if not others}


async def read_affected_relations(session: Session, key: TableKey, only: bool) -> list[AffectedRelation]:
    sql = _QUERY.format(hypertables=hypertable_oids(await has_timescaledb(session)))
    return [AffectedRelation(**row) for row in await session.fetch(sql, {"oid": key.oid, "descend": not only})]
