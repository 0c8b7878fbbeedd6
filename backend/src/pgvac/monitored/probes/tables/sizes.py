"""Measures relations on request, since relpages is 0 before the first vacuum or ANALYZE, and may be old afterwards."""

from collections.abc import Sequence

from pgvac.domain.jobs.verbose_output import LOCK_NOT_AVAILABLE
from pgvac.monitored.connection import ServerError, Session

# pg_relation_size takes the weakest lock, which waits only behind an exclusive one that is held or asked for.
_SIZES = (
    "SELECT oid, pg_relation_size(oid) AS size_bytes FROM unnest(%(oids)s::oid[]) oid WHERE oid NOT IN ("
    " SELECT relation FROM pg_locks WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock'"
    " AND database IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())))"
)
_BATCH_SIZE = 5000


async def read_sizes(session: Session, oids: Sequence[int]) -> dict[int, int]:
    """Leaves out a relation that is exclusively locked, or has been dropped."""
    sizes: dict[int, int] = {}
    for start in range(0, len(oids), _BATCH_SIZE):
        batch = "{" + ",".join(map(str, oids[start : start + _BATCH_SIZE])) + "}"
        try:
            rows = await session.fetch(_SIZES, {"oids": batch})
        except ServerError as error:
            # The session's lock_timeout ends the wait for a lock that was taken just after the check.
            if error.sqlstate != LOCK_NOT_AVAILABLE:
                raise
        else:
            sizes |= {row["oid"]: row["size_bytes"] for row in rows if row["size_bytes"] is not None}
    return sizes
