"""The latest look at each server's replication."""

from collections.abc import Iterable

from sqlalchemy import Connection, or_, select

from pgvac.domain.problems import Unavailable
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.store.db import leases
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import replications, servers


def _consumed(slot_name: str) -> str:
    """How `slot_names` lists a slot that the server reads elsewhere, beside those that it has."""
    return f" reads:{slot_name} "


def save(conn: Connection, lease: leases.Lease, replication: ReplicationState) -> None:
    leases.require(conn, lease)
    sample = replication.sample
    consumed = filter(None, (sample.primary_slot_name, *(one.slot_name for one in sample.subscriptions)))
    names = "".join([*(f" {slot.name} " for slot in sample.slots), *map(_consumed, consumed)])
    upsert(conn, replications, [{"server_id": lease.server_id, "slot_names": names, "document": replication}])


def find(conn: Connection, server_id: str) -> ReplicationState | None:
    found: ReplicationState | None = conn.scalar(
        select(replications.c.document).where(replications.c.server_id == server_id)
    )
    return found


def get(conn: Connection, server_id: str) -> ReplicationState:
    if (found := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not looked at this server yet.", "Check its status on the Fleet screen.")
    return found


def _listing(conn: Connection, entries: Iterable[str]) -> list[tuple[str, str, ReplicationState]]:
    query = select(servers.c.id, servers.c.name, replications.c.document).join_from(replications, servers)
    listed = or_(*(replications.c.slot_names.contains(entry, autoescape=True) for entry in entries))
    rows = conn.execute(query.where(servers.c.active, listed).order_by(servers.c.name))
    return [(server_id, server_name, document) for server_id, server_name, document in rows]


def with_slot(conn: Connection, name: str) -> list[tuple[str, str, ReplicationState]]:
    """The id, name and replication of every server that has a slot of this name."""
    return _listing(conn, [f" {name} "])


def consuming(conn: Connection, slot_names: Iterable[str]) -> list[tuple[str, str, ReplicationState]]:
    """The same, of every server that is set up to read a slot with one of these names."""
    return _listing(conn, map(_consumed, slot_names))


def same_cluster(conn: Connection, server_id: str, other_id: str) -> bool:
    """True too where a role may not read the system identifier."""
    query = select(servers.c.system_identifier).where(servers.c.id.in_((server_id, other_id)))
    return len(set(filter(None, conn.scalars(query)))) <= 1
