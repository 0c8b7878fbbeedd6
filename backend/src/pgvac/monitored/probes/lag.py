"""How far behind are the standbys?"""

from pgvac.domain.lag import LagLimit
from pgvac.domain.problems import Conflict, Forbidden
from pgvac.monitored.connection import Session

_QUERY = (
    "SELECT application_name, state, (pg_current_wal_insert_lsn() - replay_lsn)::int8 AS lag_bytes"
    " FROM pg_stat_replication"
)


async def read_lag(session: Session, limit: LagLimit) -> int:
    """In bytes, of the one that is furthest behind. A backup or a WAL archiver replays nothing, and does not count."""
    rows = await session.fetch(_QUERY)
    if any(row["state"] is None for row in rows):
        raise Forbidden("The standbys' positions are hidden from pgvac's role.", "Grant it pg_monitor.")
    rows = [row for row in rows if row["lag_bytes"] is not None]
    if absent := [name for name in limit.standbys if name not in {row["application_name"] for row in rows}]:
        raise Conflict(f"Standby {absent[0]} is not connected.", "Its lag is unknown until it is back.")
    watched = (row for row in rows if not limit.standbys or row["application_name"] in limit.standbys)
    return max([0, *(int(row["lag_bytes"]) for row in watched)])
