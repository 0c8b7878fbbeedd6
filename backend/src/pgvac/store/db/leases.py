"""Each server has one owning console, by a lease that expires on the store's clock.

Every new owner raises the fencing number, and every write that an owner makes checks it, so a
console that was paused or cut off cannot overwrite its successor. No console keeps more than its share.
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
    pass


def _now_s(conn: Connection) -> ColumnElement[float]:
    if conn.dialect.name == "sqlite":
        return cast((func.julianday("now") - 2440587.5) * 86400, Double)
    return cast(extract("epoch", func.clock_timestamp()), Double)


def expired(conn: Connection) -> ColumnElement[bool]:
    return servers.c.lease_expires_s < _now_s(conn)


def _share(conn: Connection, owner: str, seconds: float) -> int:
    now = _now_s(conn)
    if not conn.execute(update(consoles).where(consoles.c.id == owner).values(expires_s=now + seconds)).rowcount:
        conn.execute(insert(consoles).values(id=owner, expires_s=now + seconds))
        dead = select(consoles.c.id).where(consoles.c.expires_s < now).with_for_update(skip_locked=True)
        conn.execute(delete(consoles).where(consoles.c.id.in_(dead)))
    others = count(conn, select(consoles.c.id).where(consoles.c.id != owner, consoles.c.expires_s >= now))
    return math.ceil(count(conn, select(servers.c.id).where(servers.c.active)) / (others + 1))


def _shed(conn: Connection, held: list[Lease], share: int, busy: Collection[str]) -> list[Lease]:
    """Their rows are locked, so no job can start on them now. Gives those that are kept."""
    busy = {*busy, *conn.scalars(select(jobs.c.server_id).where(jobs.c.state == "running"))}
    spare = [lease.server_id for lease in held if lease.server_id not in busy][: len(held) - share]
    freed = {"lease_owner": None, "lease_expires_s": 0, "lease_fence": servers.c.lease_fence + 1}
    conn.execute(update(servers).where(servers.c.id.in_(spare)).values(freed))
    return [lease for lease in held if lease.server_id not in spare]


def renew(conn: Connection, owner: str, seconds: float, busy: Collection[str] = ()) -> list[Lease]:
    """Extends the owner's leases, takes or gives up others to reach its share, and gives all that it now holds.

    It gives up no server that is `busy`, or has a running job.
    """
    now, share = _now_s(conn), _share(conn, owner, seconds)
    active = update(servers).where(servers.c.active).returning(servers.c.id, servers.c.lease_fence)
    own = select(servers.c.id).where(servers.c.lease_owner == owner).order_by(servers.c.id)
    renewed = active.where(servers.c.id.in_(conn.scalars(own.with_for_update(key_share=True)).all()))
    held = [Lease(*row) for row in conn.execute(renewed.values(lease_expires_s=now + seconds))]
    if len(held) >= share:
        return _shed(conn, held, share, busy) if len(held) > share else held
    # A frozen owner may hold its server's row until the store drops its session. That must not hold up the rest.
    wanted = select(servers.c.id).where(servers.c.active, expired(conn)).limit(share - len(held))
    free = conn.scalars(wanted.with_for_update(key_share=True, skip_locked=True)).all()
    taken = {"lease_owner": owner, "lease_fence": servers.c.lease_fence + 1, "lease_expires_s": now + seconds}
    return held + [Lease(*row) for row in conn.execute(active.where(servers.c.id.in_(free)).values(taken))]


def any_console(conn: Connection) -> bool:
    return conn.execute(select(consoles.c.id).where(consoles.c.expires_s > _now_s(conn))).first() is not None


def touch(conn: Connection) -> None:
    """A write that changes nothing."""
    conn.execute(update(servers).where(false()).values(lease_owner=None))


def release(conn: Connection, owner: str | None) -> None:
    """With no owner named, releases every lease."""
    freed = update(servers).values(lease_owner=None, lease_expires_s=0)
    conn.execute(freed if owner is None else freed.where(servers.c.lease_owner == owner))
    conn.execute(delete(consoles) if owner is None else delete(consoles).where(consoles.c.id == owner))


def require(conn: Connection, lease: Lease) -> None:
    """Holds off a takeover until this transaction ends."""
    held = select(servers.c.id).where(servers.c.id == lease.server_id, servers.c.lease_fence == lease.fence)
    if conn.execute(held.with_for_update(key_share=True)).first() is None:
        raise LeaseLost
