"""Reads the relations of one database that are older than the given XID or multixact age, and measures them."""

from dataclasses import replace

from pgvac.domain.diagnosis.emergency.plan import AgedRelation
from pgvac.domain.horizon.activity import DatabaseAge
from pgvac.domain.horizon.ages import Ages
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.sizes import read_sizes
from pgvac.monitored.same_server import require_same_database

_QUERY = query("diagnosis/oldest")
_CURRENT_DATABASE = (
    "SELECT oid, pg_postmaster_start_time() AS server_started_at FROM pg_database WHERE datname = current_database()"
)


async def read_oldest_relations(
    session: Session, database: DatabaseAge, max_ages: Ages, capabilities: Capabilities
) -> list[AgedRelation]:
    require_same_database((await session.fetch(_CURRENT_DATABASE))[0], database.oid, capabilities.started_at)
    relations = []
    for row in await session.fetch(_QUERY, vars(max_ages)):
        table = TableRef(
            str(TableKey(database.oid, row.pop("oid"), capabilities.cluster)), row.pop("schema"), row.pop("name")
        )
        relations.append(AgedRelation(table=table, database=database.name, **row))
    sizes = await read_sizes(session, [key.oid for relation in relations for key in relation.keys])
    return [
        replace(relation, size_bytes=sum(sizes[key.oid] for key in relation.keys))
        if all(key.oid in sizes for key in relation.keys)
        else relation
        for relation in relations
    ]
