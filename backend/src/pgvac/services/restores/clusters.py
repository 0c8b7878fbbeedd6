"""Checks that a server is still the known cluster, after it restarts and when it is first swept on a new timeline."""

from collections.abc import Sequence

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import OtherServer
from pgvac.domain.restores.clusters import ClusterIdentity
from pgvac.domain.tables.sweep import Sweep, SweptTable
from pgvac.services import audit
from pgvac.services.console import Console
from pgvac.store.db.leases import Lease
from pgvac.store.restores import clusters

RESTORE_ACTOR = "(restore)"


def _audit_row(server_id: str) -> Change:
    summary = "Follow the tables by name, since the server was restored, upgraded or replaced"
    return audit.new_row(server_id, "console", RESTORE_ACTOR, summary)


def _announce_new_cluster(console: Console, server_id: str) -> None:
    for topic in ("config", "changes", "jobs"):
        console.hub.announce(topic, server_id)


async def identify_cluster(console: Console, lease: Lease, identity: ClusterIdentity) -> int | None:
    """Returns the known cluster's number. For another cluster it returns None, and the lease has then ended."""
    number = await console.store.write(clusters.identify, lease, identity, _audit_row(lease.server_id))
    if number is None:
        _announce_new_cluster(console, lease.server_id)
    return number


async def require_same_tables(console: Console, server_id: str, sweep: Sweep, swept: Sequence[SweptTable]) -> None:
    tables = [table for table, _ in swept]
    if await console.store.write(clusters.start_new_if_oids_reused, server_id, sweep, tables, _audit_row(server_id)):
        _announce_new_cluster(console, server_id)
        raise OtherServer("The server was restored to an earlier time.", "pgvac will read all its tables again.")
