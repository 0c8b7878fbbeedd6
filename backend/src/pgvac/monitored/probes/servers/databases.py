"""Which databases does the server have?"""

from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.text import decode_shared

_QUERY = query("servers/databases")


async def read_databases(session: Session) -> dict[int, str]:
    return {row["oid"]: decode_shared(row["name"], session.codec) for row in await session.fetch(_QUERY)}
