"""Stores each server's latest replication state.

The column `slot_names` lets one server find another by slot name. It lists " NAME " for each slot that the server
has, and " reads:NAME " for each slot that it reads on another server.
"""

from collections.abc import Iterable

from sqlalchemy import Connection, or_, select

from pgvac.domain.problems import Unavailable
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.store.db import leases
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import replications, servers

ServerReplication = tuple[str, str, ReplicationState]
"""A server's id, its name and its state."""


def _has_entry(slot_name: str) -> str:
    return f" {slot_name} "


def _reads_entry(slot_name: str) -> str:
    return f" reads:{slot_name} "


def save(conn: Connection, lease: leases.Lease, state: ReplicationState) -> None:
    leases.require(conn, lease)
    sample = state.sample
    read_names = [sample.primary_slot_name, *(subscription.slot_name for subscription in sample.subscriptions)]
    entries = [_has_entry(slot.name) for slot in sample.slots] + [_reads_entry(name) for name in read_names if name]
    upsert(conn, replications, [{"server_id": lease.server_id, "slot_names": "".join(entries), "document": state}])


def find(conn: Connection, server_id: str) -> ReplicationState | None:
    query = select(replications.c.document).where(replications.c.server_id == server_id)
    state: ReplicationState | None = conn.scalar(query)
    return state


def get(conn: Connection, server_id: str) -> ReplicationState:
    if (state := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not read this server yet.", "Check its status on the Fleet screen.")
    return state


def _servers_listing(conn: Connection, entries: Iterable[str]) -> list[ServerReplication]:
    query = select(servers.c.id, servers.c.name, replications.c.document).join_from(replications, servers)
    is_listed = or_(*(replications.c.slot_names.contains(entry, autoescape=True) for entry in entries))
    rows = conn.execute(query.where(servers.c.active, is_listed).order_by(servers.c.name))
    return [(server_id, name, state) for server_id, name, state in rows]


def servers_with_slot(conn: Connection, slot_name: str) -> list[ServerReplication]:
    return _servers_listing(conn, [_has_entry(slot_name)])


def servers_reading(conn: Connection, slot_names: Iterable[str]) -> list[ServerReplication]:
    """Lists the servers whose subscriptions or primary_slot_name use a slot with one of these names."""
    return _servers_listing(conn, map(_reads_entry, slot_names))


def may_be_same_cluster(conn: Connection, server_id: str, other_id: str) -> bool:
    """False only if both system identifiers are known, and differ."""
    query = select(servers.c.system_identifier).where(servers.c.id.in_((server_id, other_id)))
    return len(set(filter(None, conn.scalars(query)))) <= 1
