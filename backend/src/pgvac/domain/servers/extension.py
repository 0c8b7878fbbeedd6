"""Extension pgvac is the way to the patched server's record and throttle. One database serves the cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pgvac.domain.problems import Reason
from pgvac.domain.servers.servers import Capabilities, Server
from pgvac.domain.tables.tables import Database

SQL = "CREATE EXTENSION pgvac"


def home_of(found: Capabilities, databases: Sequence[Database]) -> str | None:
    """The database whose extension to use. The one that pgvac stays connected to costs least."""
    if found.has_extension:
        return found.database
    having = (d for d in databases if d.reading and d.reading.has_extension and d.name != found.database)
    best = min(having, key=lambda database: (database.error is not None, database.name), default=None)
    return best.name if best else None


@dataclass(frozen=True)
class Recording:
    """Whether the server's own record of every vacuum reaches the list of runs."""

    state: Literal["on", "unpatched", "no_extension", "hidden", "failed"]
    database: str | None
    reason: Reason | None


_SAMPLED = "Short vacuums are only counted, and one that fails unseen is missed."


def recording_of(server: Server, databases: Sequence[Database]) -> Recording | None:
    if server.status is None or (found := server.status.capabilities) is None:
        return None
    if not found.run_history:
        return Recording("unpatched", None, Reason(_SAMPLED, "Import the server's log for their details."))
    if (home := home_of(found, databases)) is None:
        return Recording("no_extension", None, Reason(_SAMPLED, "Create extension pgvac to record every one."))
    if not found.sees_all_activity:
        return Recording("hidden", home, Reason("The server's record is hidden from this role.", "Grant pg_monitor."))
    error = server.status.record_error
    return Recording("failed" if error else "on", home, error)
