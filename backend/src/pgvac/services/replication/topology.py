"""Relates the monitored servers to each other. It reads only the store."""

from pgvac.domain.replication.topology import Instance, Link, ServerRef, find_links, merge_duplicates
from pgvac.domain.servers.servers import why_out_of_date
from pgvac.services.clock import now
from pgvac.store.db.engine import Store
from pgvac.store.replication import replication


async def read_instances(store: Store, related_to: str | None = None) -> list[Instance]:
    return merge_duplicates(
        Instance(
            servers=(ServerRef(server.id, server.name),),
            system_identifier=system_identifier,
            started_at=server.capabilities.started_at,
            clock_ahead_s=server.status.clock_ahead_s,
            readable=why_out_of_date(server, now()) is None,
            allows_actions=server.allow_actions,
            endpoints=endpoints,
        )
        for server, system_identifier, endpoints in await store.read(replication.monitored_endpoints, related_to)
        if server.status and server.capabilities
    )


async def read_links(store: Store, server_id: str) -> list[Link]:
    """Lists the links that have this server at either end."""
    links = find_links(await read_instances(store, related_to=server_id))
    return [link for link in links if any(end.is_monitored_as(server_id) for end in (link.upstream, link.downstream))]
