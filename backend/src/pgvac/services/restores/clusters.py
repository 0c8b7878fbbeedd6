"""Tells which cluster a server is, when it has restarted or is first read on another timeline."""

from collections.abc import Sequence

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import OtherServer
from pgvac.domain.restores.clusters import ClusterIdentity
from pgvac.domain.tables.sweep import Swept
from pgvac.services import audit
from pgvac.services.console import Console
from pgvac.store.db.leases import Lease
from pgvac.store.restores import clusters


def _row(server_id: str) -> Change:
    summary = "Follow the tables by name, since the server was restored, upgraded or replaced"
    return audit.entry(server_id, "console", "(restore)", summary)


def _announce(console: Console, server_id: str) -> None:
    for topic in ("config", "changes", "jobs"):
        console.hub.announce(topic, server_id)


async def recognise(console: Console, lease: Lease, found: ClusterIdentity) -> int | None:
    """Gives the cluster's number, or None for a new one, which has ended the lease."""
    number = await console.store.write(clusters.recognise, lease, found, _row(lease.server_id))
    if number is None:
        _announce(console, lease.server_id)
    return number


async def require_same_tables(console: Console, server_id: str, swept: Sequence[Swept]) -> None:
    if await console.store.write(clusters.recognise_by_tables, server_id, [one[0] for one in swept], _row(server_id)):
        _announce(console, server_id)
        raise OtherServer("The server was restored to an earlier time.", "pgvac reads it anew.")
