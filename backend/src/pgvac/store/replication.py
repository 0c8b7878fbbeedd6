"""The latest look at each server's replication."""

from sqlalchemy import Connection, select

from pgvac.domain.problems import Unavailable
from pgvac.domain.replication_watch import Replication
from pgvac.store import leases
from pgvac.store.engine import upsert
from pgvac.store.schema import replications, servers


def save(conn: Connection, lease: leases.Lease, replication: Replication) -> None:
    leases.require(conn, lease)
    names = "".join(f" {slot.name} " for slot in replication.sample.slots)
    upsert(conn, replications, [{"server_id": lease.server_id, "slot_names": names, "document": replication}])


def find(conn: Connection, server_id: str) -> Replication | None:
    found: Replication | None = conn.scalar(
        select(replications.c.document).where(replications.c.server_id == server_id)
    )
    return found


def get(conn: Connection, server_id: str) -> Replication:
    if (found := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not looked at this server yet.", "Check its status on the Fleet screen.")
    return found


def with_slot(conn: Connection, name: str) -> list[tuple[str, str, Replication]]:
    """The id, name and replication of every server that has a slot of this name."""
    query = select(servers.c.id, servers.c.name, replications.c.document).join_from(replications, servers)
    having = query.where(servers.c.active, replications.c.slot_names.contains(f" {name} ", autoescape=True))
    return [(server_id, server_name, document) for server_id, server_name, document in conn.execute(having)]
