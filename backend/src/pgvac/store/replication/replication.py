"""Stores each server's latest replication state, and its endpoints.

The column `slot_names` lets one server find another by slot name. It lists " NAME " for each slot that the server
has, and " reads:NAME " for each slot that it reads on another server.
"""

from sqlalchemy import ColumnElement, Connection, or_, select, true

from pgvac.domain.problems import Unavailable
from pgvac.domain.replication.endpoints import Endpoints
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.servers.servers import Server
from pgvac.store.db import leases
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import replications, servers
from pgvac.store.servers.servers import ACTIVE_SERVERS


def save(conn: Connection, lease: leases.Lease, state: ReplicationState, endpoints: Endpoints | None = None) -> None:
    """Without `endpoints`, the stored ones stay."""
    leases.require(conn, lease)
    sample = state.sample
    read_names = [sample.primary_slot_name, *(subscription.slot_name for subscription in sample.subscriptions)]
    entries = [f" {slot.name} " for slot in sample.slots] + [f" reads:{name} " for name in read_names if name]
    row = {"server_id": lease.server_id, "slot_names": "".join(entries), "document": state}
    upsert(conn, replications, [row | ({"endpoints": endpoints} if endpoints else {})])


def find(conn: Connection, server_id: str) -> ReplicationState | None:
    query = select(replications.c.document).where(replications.c.server_id == server_id)
    state: ReplicationState | None = conn.scalar(query)
    return state


def get(conn: Connection, server_id: str) -> ReplicationState:
    if (state := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not read this server yet.", "Check its status on the Fleet screen.")
    return state


def _related_to(conn: Connection, server_id: str) -> ColumnElement[bool]:
    """Matches at least the servers that a link of this server can involve, or that could rival one of its ends."""
    query = select(servers.c.system_identifier, replications.c.slot_names).outerjoin_from(servers, replications)
    identifier, entries = conn.execute(query.where(servers.c.id == server_id)).one()
    if identifier is None:
        return true()
    names = {entry.removeprefix("reads:") for entry in (entries or "").split()}
    return or_(
        servers.c.system_identifier == identifier,
        servers.c.system_identifier.is_(None),
        *(replications.c.slot_names.contains(f"{name} ", autoescape=True) for name in sorted(names)),
    )


def monitored_endpoints(conn: Connection, related_to: str | None = None) -> list[tuple[Server, str | None, Endpoints]]:
    """Lists servers with their system identifiers and endpoints: all of them, or those that may be related to one."""
    query = ACTIVE_SERVERS.add_columns(servers.c.system_identifier, replications.c.endpoints)
    query = query.join_from(servers, replications).where(replications.c.endpoints.is_not(None))
    rows = conn.execute(query.where(_related_to(conn, related_to)) if related_to else query)
    return [(Server(*server), identifier, endpoints) for *server, identifier, endpoints in rows]
