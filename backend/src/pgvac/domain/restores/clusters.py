"""Decides whether the cluster at a server's address is still the one that pgvac knows.

An OID means nothing in another cluster, and a restore gives the same OIDs to other tables. So pgvac numbers the
clusters that it finds at an address, and that number is part of every table's id.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClusterIdentity:
    """What a running server says of its cluster. A field is None if the monitoring role may not read it."""

    system_identifier: str | None
    next_xid: int
    next_oid: int | None
    """This and the timeline are as of the last checkpoint."""
    timeline: int | None = None


@dataclass(frozen=True)
class KnownCluster:
    """What the store holds about the cluster that its tables were read from."""

    number: int
    system_identifier: str | None
    next_xid: int = 0
    """The highest next XID that a sweep has read."""
    highest_oid: int = 0
    """The highest OID of any stored table."""
    timeline: int | None = None


def is_other_cluster(known: KnownCluster, identity: ClusterIdentity) -> bool:
    """Detects a dump and restore, or a pg_upgrade, by the system identifier. A standby has its primary's."""
    identifiers = known.system_identifier, identity.system_identifier
    return all(identifiers) and len(set(identifiers)) == 2


def was_rewound(known: KnownCluster, identity: ClusterIdentity) -> bool:
    """Detects a restored base backup, which keeps the system identifier but will use OIDs again.

    A crash can also set the next XID back, but never the next OID.
    """
    may_reuse_oids = identity.next_oid is None or identity.next_oid <= known.highest_oid
    return identity.next_xid < known.next_xid and may_reuse_oids
