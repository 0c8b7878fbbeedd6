"""Reads how far the standbys are behind."""

from pgvac.domain.jobs.lag_limit import LagLimit, Replica, highest_lag
from pgvac.domain.problems import Forbidden
from pgvac.monitored.connection import Session

# A subscription makes a slot of this name for each table that it copies, and drops it afterwards.
_TABLE_SYNC_SLOT = "'^pg_[0-9]+_sync_[0-9]+'"
_SENDERS = (
    "SELECT application_name, state, (pg_current_wal_insert_lsn() - replay_lsn)::int8 AS lag_bytes,"
    " pid IN (SELECT active_pid FROM pg_replication_slots WHERE active AND NOT temporary) AS has_slot"
    " FROM pg_stat_replication"
)
# A slot that was never used, or that the server has invalidated, has no consumer that could come back.
_IDLE_SLOTS = (
    "SELECT slot_name FROM pg_replication_slots s LEFT JOIN pg_stat_replication r ON r.pid = s.active_pid"
    " WHERE (NOT active OR r.state = 'startup') AND NOT temporary AND restart_lsn IS NOT NULL AND wal_status <> 'lost'"
    f" AND slot_name !~ {_TABLE_SYNC_SLOT} ORDER BY 1"
)


async def read_replicas(session: Session) -> list[Replica]:
    """A backup or a WAL archiver replays nothing, and does not count."""
    rows = await session.fetch(_SENDERS)
    if any(row["state"] is None for row in rows):
        raise Forbidden("The standbys' positions are hidden from the monitoring role.", "Grant it pg_monitor.")
    replaying = (row for row in rows if row["lag_bytes"] is not None)
    return [Replica(row["application_name"], row["has_slot"], row["lag_bytes"]) for row in replaying]


async def read_lag(session: Session, limit: LagLimit) -> int:
    """Returns the lag in bytes. Raises Conflict while a standby that counts is disconnected."""
    # The slots are read twice, so that a standby that connects or disconnects meanwhile is in one of the lists.
    idle_slots = await session.fetch(_IDLE_SLOTS)
    connected = await read_replicas(session)
    idle_slots = idle_slots or await session.fetch(_IDLE_SLOTS)
    return highest_lag(limit, connected, [row["slot_name"] for row in idle_slots])
