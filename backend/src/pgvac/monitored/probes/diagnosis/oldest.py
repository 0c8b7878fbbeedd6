"""Which of this database's relations are past the age that forces a vacuum?"""

from pgvac.domain.diagnosis.emergency import AgedRelation, Ages
from pgvac.domain.horizon.activity import DatabaseAge
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.same_server import require_same_database

_QUERY = query("diagnosis/oldest")
_HERE = (
    "SELECT oid, pg_postmaster_start_time() AS server_started_at FROM pg_database WHERE datname = current_database()"
)


async def read_oldest(session: Session, database: DatabaseAge, past: Ages, server: Capabilities) -> list[AgedRelation]:
    require_same_database((await session.fetch(_HERE))[0], database.oid, server.started_at)
    found = []
    for row in await session.fetch(_QUERY, vars(past)):
        table = TableRef(
            str(TableKey(database.oid, row.pop("oid"), server.cluster)), row.pop("schema"), row.pop("name")
        )
        found.append(AgedRelation(table=table, database=database.name, **row))
    return found
