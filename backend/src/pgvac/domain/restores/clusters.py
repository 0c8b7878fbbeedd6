"""Which cluster answers at a server's address.

An OID means nothing in another cluster, and a restore hands out the same OIDs to other tables. So pgvac numbers the
clusters that it finds at an address, and that number is part of every table's id.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClusterIdentity:
    """What a running server says of its cluster. What the role may not read is None."""

    system_identifier: str | None
    next_xid: int
    next_oid: int | None
    """As of the last checkpoint, like the next."""
    timeline: int | None = None


@dataclass(frozen=True)
class KnownCluster:
    number: int
    system_identifier: str | None
    next_xid: int = 0
    """The highest that pgvac has seen in it, like the next."""
    highest_oid: int = 0
    timeline: int | None = None


def is_another(known: KnownCluster, found: ClusterIdentity) -> bool:
    """After a dump and restore, or pg_upgrade. A standby has its primary's identifier."""
    identifiers = known.system_identifier, found.system_identifier
    return all(identifiers) and len(set(identifiers)) == 2


def went_back(known: KnownCluster, found: ClusterIdentity) -> bool:
    """A restored base backup keeps the identifier, and will use OIDs again. A crash loses XIDs, but never OIDs."""
    return found.next_xid < known.next_xid and (found.next_oid is None or found.next_oid <= known.highest_oid)
