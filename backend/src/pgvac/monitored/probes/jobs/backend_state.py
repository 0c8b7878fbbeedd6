"""Checks whether the backend that was sent a step's statement is still working on it."""

from pgvac.domain.jobs.jobs import StepAttempt
from pgvac.monitored.connection import Session

RESTARTED = "The server has restarted, or another has taken its place."
_TIMEOUT_S = 5.0
_QUERY = (
    "SELECT pg_postmaster_start_time() AS server_started_at, a.pid, a.backend_start, a.wait_event_type"
    " FROM (SELECT) single_row LEFT JOIN pg_stat_get_activity(%(pid)s) a ON true"
)


async def why_lost(session: Session, attempt: StepAttempt) -> str | None:
    """Returns None if the backend is at work, or if this role cannot tell."""
    [row] = await session.fetch(_QUERY, {"pid": attempt.pid}, _TIMEOUT_S)
    if row["server_started_at"] != attempt.server_started_at:
        return RESTARTED
    if row["pid"] is None or row["backend_start"] not in (None, attempt.backend_started_at):
        return "The server no longer has the job's session."
    if row["wait_event_type"] == "Client":
        return "The connection no longer carries the server's answers."
    return None
