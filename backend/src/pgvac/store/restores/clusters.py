"""The cluster that each server's stored tables belong to."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, func, select, update

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Reason
from pgvac.domain.restores.clusters import ClusterIdentity, KnownCluster, is_another, went_back
from pgvac.domain.tables.tables import Table
from pgvac.store.changes import changes
from pgvac.store.db import leases
from pgvac.store.db.schema import databases as database_rows
from pgvac.store.db.schema import servers, tables
from pgvac.store.jobs import jobs
from pgvac.store.servers import servers as server_rows
from pgvac.store.tables import databases
from pgvac.store.tables import tables as table_rows

_NOT_CONFIRMED = Reason(
    "The server was restored, upgraded or replaced after this job was confirmed.",
    "Start a new job if it is still needed.",
)


def known(conn: Connection, server_id: str) -> KnownCluster:
    number, identifier, timeline = conn.execute(
        select(*servers.c["cluster", "system_identifier", "timeline"]).where(servers.c.id == server_id)
    ).one()
    next_xids = [database.reading.next_xid for database in databases.of_server(conn, server_id) if database.reading]
    highest_oid = conn.scalar(select(func.max(tables.c.oid)).where(tables.c.server_id == server_id))
    return KnownCluster(number, identifier, max(next_xids, default=0), highest_oid or 0, timeline)


def _start_another(conn: Connection, server_id: str, row: Change, evidence: str) -> None:
    """It ends the lease, so every loop starts again and none goes on with what it remembers of the former cluster."""
    following = {"cluster": servers.c.cluster + 1, "status": None, "lease_fence": servers.c.lease_fence + 1}
    conn.execute(update(servers).where(servers.c.id == server_id).values(following))
    jobs.abandon(conn, server_id, _NOT_CONFIRMED, row.created_at)
    server_rows.forget_present(conn, server_id)
    changes.add(conn, replace(row, note=evidence))


def recognise(conn: Connection, lease: leases.Lease, found: ClusterIdentity, row: Change) -> int | None:
    """Gives the cluster's number, or None for a new cluster, for which it stores `row`."""
    leases.require(conn, lease)
    stored, server_id = known(conn, lease.server_id), lease.server_id
    seen = {"system_identifier": found.system_identifier or stored.system_identifier, "timeline": found.timeline}
    conn.execute(update(servers).where(servers.c.id == server_id).values(seen))
    if is_another(stored, found):
        evidence = f"Its system identifier is {found.system_identifier}, and was {stored.system_identifier}."
    elif went_back(stored, found):
        evidence = f"Its next XID went back from {stored.next_xid} to {found.next_xid}."
    else:
        if stored.timeline not in (None, found.timeline):
            conn.execute(update(database_rows).where(database_rows.c.server_id == server_id).values(new_timeline=True))
        return stored.number
    _start_another(conn, server_id, row, evidence)
    return None


def recognise_by_tables(conn: Connection, server_id: str, swept: Sequence[Table], row: Change) -> bool:
    """For the first sweep on another timeline, where a new name for a known OID is taken for another table.

    True if there is one, which makes this a new cluster.
    """
    own = {table.key: table for table in swept if not table.system and table.kind != "toast"}
    for key, was in table_rows.by_key(conn, server_id, own).items():
        if key in own and was.ref != own[key].ref and was.persistence != "temporary":
            evidence = f"It is on another timeline, where {own[key].name} has the OID that {was.name} had."
            _start_another(conn, server_id, row, evidence)
            return True
    return False
