"""Each server has one owning console, by a lease that expires on the store's clock.

Every new owner raises the fencing number, and every write that an owner makes checks it, so a
console that was paused or cut off cannot overwrite its successor.
"""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Double, cast, extract, false, func, select, update

from pgvac.store.schema import servers


@dataclass(frozen=True)
class Lease:
    server_id: str
    fence: int


class LeaseLost(Exception):
    pass


def _now_s(conn: Connection) -> ColumnElement[float]:
    if conn.dialect.name == "sqlite":
        return cast((func.julianday("now") - 2440587.5) * 86400, Double)
    return cast(extract("epoch", func.clock_timestamp()), Double)


def renew(conn: Connection, owner: str, seconds: float) -> list[Lease]:
    """Extends the owner's leases, takes any that have expired, and gives all that it now holds."""
    now = _now_s(conn)
    # A frozen owner may hold its server's row until the store drops its session. That must not hold up the rest.
    expired = select(servers.c.id).where(servers.c.active, servers.c.lease_expires_s < now)
    conn.execute(
        update(servers)
        .where(servers.c.id.in_(expired.with_for_update(key_share=True, skip_locked=True)))
        .values(lease_owner=owner, lease_fence=servers.c.lease_fence + 1, lease_expires_s=now + seconds)
    )
    held = conn.execute(
        update(servers)
        .where(servers.c.active, servers.c.lease_owner == owner)
        .values(lease_expires_s=now + seconds)
        .returning(servers.c.id, servers.c.lease_fence)
    )
    return [Lease(*row) for row in held]


def any_held(conn: Connection) -> bool:
    return conn.execute(select(servers.c.id).where(servers.c.lease_expires_s > _now_s(conn))).first() is not None


def touch(conn: Connection) -> None:
    """A write that changes nothing."""
    conn.execute(update(servers).where(false()).values(lease_owner=None))


def release(conn: Connection, owner: str | None) -> None:
    """With no owner named, releases every lease."""
    freed = update(servers).values(lease_owner=None, lease_expires_s=0)
    conn.execute(freed if owner is None else freed.where(servers.c.lease_owner == owner))


def require(conn: Connection, lease: Lease) -> None:
    """Holds off a takeover until this transaction ends."""
    held = select(servers.c.id).where(servers.c.id == lease.server_id, servers.c.lease_fence == lease.fence)
    if conn.execute(held.with_for_update(key_share=True)).first() is None:
        raise LeaseLost
