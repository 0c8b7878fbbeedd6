"""Reads the values that tell one cluster from another."""

from pgvac.domain.restores.clusters import ClusterIdentity
from pgvac.monitored.connection import Session

_XID_AND_PRIVILEGES = (
    "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::int8 AS next_xid,"
    " has_function_privilege('pg_control_system()', 'EXECUTE') AS system,"
    " has_function_privilege('pg_control_checkpoint()', 'EXECUTE') AS checkpoint"
)
_SYSTEM_IDENTIFIER = "SELECT system_identifier::text AS value FROM pg_control_system()"
_CHECKPOINT = "SELECT next_oid::int8, timeline_id FROM pg_control_checkpoint()"


async def read_identity(session: Session) -> ClusterIdentity:
    """Checks its privileges first, because a refused call would leave an error in the server's log."""
    [row] = await session.fetch(_XID_AND_PRIVILEGES)
    identifier = (await session.fetch(_SYSTEM_IDENTIFIER))[0]["value"] if row["system"] else None
    checkpoint = (await session.fetch(_CHECKPOINT))[0] if row["checkpoint"] else {}
    return ClusterIdentity(identifier, row["next_xid"], checkpoint.get("next_oid"), checkpoint.get("timeline_id"))
