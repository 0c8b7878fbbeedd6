"""Tracks which cluster each server's stored tables belong to, and starts a new one after a restore or an upgrade."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, func, select, update

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Reason
from pgvac.domain.restores.clusters import ClusterIdentity, KnownCluster, is_other_cluster, was_rewound
from pgvac.domain.tables.sweep import Sweep
from pgvac.domain.tables.tables import Table
from pgvac.store.changes import changes
from pgvac.store.db import leases, schema
from pgvac.store.jobs import jobs
from pgvac.store.servers import servers
from pgvac.store.tables import databases, tables

_CONFIRMED_FOR_FORMER_CLUSTER = Reason(
    "The server was restored, upgraded or replaced after this job was confirmed.",
    "Start a new job if it is still needed.",
)


def known_cluster(conn: Connection, server_id: str) -> KnownCluster:
    columns = schema.servers.c["cluster", "system_identifier", "timeline"]
    number, identifier, timeline = conn.execute(select(*columns).where(schema.servers.c.id == server_id)).one()
    next_xids = [database.reading.next_xid for database in databases.of_server(conn, server_id) if database.reading]
    highest_oid = conn.scalar(select(func.max(schema.tables.c.oid)).where(schema.tables.c.server_id == server_id))
    return KnownCluster(number, identifier, max(next_xids, default=0), highest_oid or 0, timeline)


def _start_new_cluster(conn: Connection, server_id: str, audit_row: Change, evidence: str) -> None:
    """This ends the lease, so that every loop starts again and none acts on what it remembers of the former cluster."""
    columns = schema.servers.c
    new_values = {"cluster": columns.cluster + 1, "status": None, "lease_fence": columns.lease_fence + 1}
    conn.execute(update(schema.servers).where(columns.id == server_id).values(new_values))
    jobs.abandon(conn, server_id, _CONFIRMED_FOR_FORMER_CLUSTER, audit_row.created_at)
    servers.forget_current_state(conn, server_id)
    changes.add(conn, replace(audit_row, note=evidence))


def identify(conn: Connection, lease: leases.Lease, identity: ClusterIdentity, audit_row: Change) -> int | None:
    """Returns the known cluster's number. If this is another cluster, it stores `audit_row` and returns None."""
    leases.require(conn, lease)
    stored, server_id = known_cluster(conn, lease.server_id), lease.server_id
    new_values = {
        "system_identifier": identity.system_identifier or stored.system_identifier,
        "timeline": identity.timeline,
    }
    conn.execute(update(schema.servers).where(schema.servers.c.id == server_id).values(new_values))
    if is_other_cluster(stored, identity):
        evidence = f"Its system identifier is {identity.system_identifier}, and was {stored.system_identifier}."
    elif was_rewound(stored, identity):
        evidence = f"Its next XID went back from {stored.next_xid} to {identity.next_xid}."
    else:
        if stored.timeline not in (None, identity.timeline):
            of_server = schema.databases.c.server_id == server_id
            conn.execute(update(schema.databases).where(of_server).values(new_timeline=True))
        return stored.number
    _start_new_cluster(conn, server_id, audit_row, evidence)
    return None


def start_new_if_oids_reused(
    conn: Connection, server_id: str, sweep: Sweep, swept: Sequence[Table], audit_row: Change
) -> bool:
    """Starts a new cluster, and returns True, if a known OID now has another name.

    This is only for the first sweep on a new timeline. At any other time, a new name means that the table was renamed.
    A sweep is no longer the first if another console's has overtaken it, or has completed since it began.
    """
    # The server's row is locked before the database's, as in `identify`, so that the two cannot deadlock.
    conn.execute(select(schema.servers.c.id).where(schema.servers.c.id == server_id).with_for_update(key_share=True))
    database = databases.claim(conn, server_id, sweep)
    state = database and databases.sweep_state(conn, server_id, database)
    if not (state and state.new_timeline):
        return False
    user_tables = {table.key: table for table in swept if not table.system and table.kind != "toast"}
    for key, stored in tables.by_key(conn, server_id, user_tables).items():
        if stored.ref != user_tables[key].ref and stored.persistence != "temporary":
            evidence = f"It is on another timeline, where {user_tables[key].name} has the OID that {stored.name} had."
            _start_new_cluster(conn, server_id, audit_row, evidence)
            return True
    return False
