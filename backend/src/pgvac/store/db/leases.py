"""Each server has one owning console, by a lease that expires on the store's clock.

Every new owner raises the fencing number, and `require` checks it in each write to a run, a job or a server's status.
A console that was paused or cut off therefore cannot overwrite its successor. The consoles divide the servers evenly.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Double, cast, delete, extract, false, func, insert, select, update

from pgvac.store.db.engine import count
from pgvac.store.db.schema import consoles, jobs, servers


@dataclass(frozen=True)
class Lease:
    server_id: str
    fence: int


class LeaseLost(Exception):
    """The server has a new owner, or this console has given it up."""


def _now_s(conn: Connection) -> ColumnElement[float]:
    if conn.dialect.name == "sqlite":
        return cast((func.julianday("now") - 2440587.5) * 86400, Double)
    return cast(extract("epoch", func.clock_timestamp()), Double)


def expired(conn: Connection) -> ColumnElement[bool]:
    return servers.c.lease_expires_s < _now_s(conn)


def _register_and_get_quota(conn: Connection, owner: str, seconds: float) -> int:
    """Marks this console as alive, and returns how many servers it should own."""
    now = _now_s(conn)
    if not conn.execute(update(consoles).where(consoles.c.id == owner).values(expires_s=now + seconds)).rowcount:
        conn.execute(insert(consoles).values(id=owner, expires_s=now + seconds))
        dead_consoles = select(consoles.c.id).where(consoles.c.expires_s < now).with_for_update(skip_locked=True)
        conn.execute(delete(consoles).where(consoles.c.id.in_(dead_consoles)))
    others = count(conn, select(consoles.c.id).where(consoles.c.id != owner, consoles.c.expires_s >= now))
    return math.ceil(count(conn, select(servers.c.id).where(servers.c.active)) / (others + 1))


def _release_surplus(conn: Connection, held: list[Lease], quota: int, busy: Collection[str]) -> list[Lease]:
    """Returns the leases that are kept. The caller has locked the servers' rows, so no job can start on them now."""
    busy = {*busy, *conn.scalars(select(jobs.c.server_id).where(jobs.c.state == "running"))}
    surplus = [lease.server_id for lease in held if lease.server_id not in busy][: len(held) - quota]
    freed = {"lease_owner": None, "lease_expires_s": 0, "lease_fence": servers.c.lease_fence + 1}
    conn.execute(update(servers).where(servers.c.id.in_(surplus)).values(freed))
    return [lease for lease in held if lease.server_id not in surplus]


def renew(conn: Connection, owner: str, seconds: float, busy: Collection[str] = ()) -> list[Lease]:
    """Extends the owner's leases, takes or gives up others to reach its quota, and returns all that it now holds.

    It gives up no server that is `busy`, or has a running job.
    """
    now, quota = _now_s(conn), _register_and_get_quota(conn, owner, seconds)
    active = update(servers).where(servers.c.active).returning(servers.c.id, servers.c.lease_fence)
    owned_ids = select(servers.c.id).where(servers.c.lease_owner == owner).order_by(servers.c.id)
    renewed = active.where(servers.c.id.in_(conn.scalars(owned_ids.with_for_update(key_share=True)).all()))
    held = [Lease(*row) for row in conn.execute(renewed.values(lease_expires_s=now + seconds))]
    if len(held) >= quota:
        return _release_surplus(conn, held, quota, busy) if len(held) > quota else held
    # A frozen owner may hold its server's row until the store drops its session. That must not hold up the rest.
    expired_ids = select(servers.c.id).where(servers.c.active, expired(conn)).limit(quota - len(held))
    free_ids = conn.scalars(expired_ids.with_for_update(key_share=True, skip_locked=True)).all()
    taken = {"lease_owner": owner, "lease_fence": servers.c.lease_fence + 1, "lease_expires_s": now + seconds}
    return held + [Lease(*row) for row in conn.execute(active.where(servers.c.id.in_(free_ids)).values(taken))]


def any_console(conn: Connection) -> bool:
    return conn.execute(select(consoles.c.id).where(consoles.c.expires_s > _now_s(conn))).first() is not None


def touch(conn: Connection) -> None:
    """Makes a write that changes nothing, to prove that the store takes writes."""
    conn.execute(update(servers).where(false()).values(lease_owner=None))


def release(conn: Connection, owner: str | None) -> None:
    """Releases the owner's leases, or every lease if `owner` is None."""
    freed = update(servers).values(lease_owner=None, lease_expires_s=0)
    conn.execute(freed if owner is None else freed.where(servers.c.lease_owner == owner))
    conn.execute(delete(consoles) if owner is None else delete(consoles).where(consoles.c.id == owner))


def require(conn: Connection, lease: Lease) -> None:
    """Raises LeaseLost unless the lease is still held, and holds off a takeover until this transaction ends."""
    held = select(servers.c.id).where(servers.c.id == lease.server_id, servers.c.lease_fence == lease.fence)
    if conn.execute(held.with_for_update(key_share=True)).first() is None:
        raise LeaseLost
