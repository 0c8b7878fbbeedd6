"""Lists the databases that pgvac monitors on a server."""

from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query

_QUERY = query("servers/databases")


async def read_databases(session: Session) -> dict[int, str]:
    return {row["oid"]: row["name"] for row in await session.fetch(_QUERY)}
