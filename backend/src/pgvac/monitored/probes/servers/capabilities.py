"""Reads what a server, and the connected role on it, can do."""

from datetime import datetime

from pgvac.domain.problems import Conflict
from pgvac.domain.servers.servers import Capabilities
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.same_server import require_same_server

_QUERY = query("servers/capabilities")


async def read_capabilities(session: Session) -> Capabilities:
    [row] = await session.fetch(_QUERY)
    row["version"] = row["version"].split()[0]
    row["features"] = tuple((row["features"] or "").replace(",", " ").split())
    return Capabilities(pooled=session.pooled, **row)


async def require_extension(session: Session, server_started_at: datetime) -> None:
    """Without the extension, anyone could have created a schema pgvac with functions of the same names."""
    capabilities = await read_capabilities(session)
    require_same_server(capabilities.started_at, server_started_at)
    if not capabilities.has_extension:
        raise Conflict(f'Extension pgvac is gone from database "{capabilities.database}".', "Create it again.")
