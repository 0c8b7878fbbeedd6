"""Each server's latest vitals, and the past holders of its horizon."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, or_, select

from pgvac.domain.history import Period
from pgvac.domain.horizon import Hold, holders_of, lasting
from pgvac.domain.problems import Unavailable
from pgvac.domain.watch import Watch
from pgvac.store import leases
from pgvac.store.engine import count, upsert
from pgvac.store.schema import holds, watches

_MOST_KEPT_AT_ONCE = 20
_SAME_HOLD = timedelta(minutes=1)


def save(conn: Connection, lease: leases.Lease, watch: Watch) -> None:
    leases.require(conn, lease)
    upsert(conn, watches, [{"server_id": lease.server_id, "document": watch}])
    if not (holders := lasting(holders_of(watch), watch.vitals)[:_MOST_KEPT_AT_ONCE]):
        return
    at, own = watch.vitals.at, holds.c.server_id == lease.server_id
    # A slot holds again and again, and each time is a row.
    recent = select(*holds.c["holder_id", "first_seen_at", "seconds", "document"]).where(
        own, holds.c.seen_at >= at - _SAME_HOLD
    )
    going_on = {row.holder_id: row for row in conn.execute(recent)}
    rows = []
    for holder in holders:
        before, seconds = going_on.get(holder.id), (at - holder.since).total_seconds()
        rows.append(
            {
                "server_id": lease.server_id,
                "holder_id": holder.id,
                "first_seen_at": before.first_seen_at if before else at,
                "database_oid": holder.database_oid,
                "since": holder.since,
                "seen_at": at,
                "seconds": max(seconds, before.seconds if before else 0),
                "document": Hold(before.document.holder if before and before.seconds > seconds else holder, at),
            }
        )
    upsert(conn, holds, rows, keep=["since"])


def find(conn: Connection, server_id: str) -> Watch | None:
    watch: Watch | None = conn.scalar(select(watches.c.document).where(watches.c.server_id == server_id))
    return watch


def get(conn: Connection, server_id: str) -> Watch:
    if (watch := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not looked at this server yet.", "Check its status on the Fleet screen.")
    return watch


def past_holds(
    conn: Connection, server_id: str, database_oid: int | None, shown: Period, limit: int, offset: int
) -> tuple[list[Hold], int]:
    """Longest first."""
    query = select(holds.c.document).where(
        holds.c.server_id == server_id, holds.c.seen_at >= shown.started_at, holds.c.since <= shown.ended_at
    )
    if database_oid is not None:
        query = query.where(or_(holds.c.database_oid.is_(None), holds.c.database_oid == database_oid))
    ordered = query.order_by(holds.c.seconds.desc(), holds.c.holder_id, holds.c.first_seen_at)
    return list(conn.scalars(ordered.limit(limit).offset(offset))), count(conn, query)


def expire(conn: Connection, before: datetime) -> None:
    conn.execute(delete(holds).where(holds.c.seen_at < before))
