"""What can this server, and this role on it, do?"""

from datetime import datetime

from pgvac.domain.problems import Conflict
from pgvac.domain.servers.servers import Capabilities
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.same_server import require_same_server
from pgvac.monitored.text import decode_shared

_QUERY = query("servers/capabilities")


async def read_capabilities(session: Session) -> Capabilities:
    [row] = await session.fetch(_QUERY)
    row["version"] = row["version"].split()[0]
    row["features"] = tuple((row["features"] or "").replace(",", " ").split())
    for name in ("role", "database"):
        row[name] = decode_shared(row[name], session.codec)
    return Capabilities(pooled=session.pooled, **row)


async def require_extension(session: Session, server_started_at: datetime) -> None:
    """Without it, schema pgvac could be anyone's."""
    found = await read_capabilities(session)
    require_same_server(found.started_at, server_started_at)
    if not found.has_extension:
        raise Conflict(f'Extension pgvac is gone from database "{found.database}".', "Create it again.")
