"""What can this server, and this role on it, do?"""

from pgvac.domain.servers import Capabilities
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.text import decode_shared

_QUERY = query("capabilities")


async def read_capabilities(session: Session) -> Capabilities:
    [row] = await session.fetch(_QUERY)
    row["version"] = row["version"].split()[0]
    row["features"] = tuple((row["features"] or "").replace(",", " ").split())
    for name in ("role", "database"):
        row[name] = decode_shared(row[name], session.codec)
    return Capabilities(pooled=session.pooled, **row)
