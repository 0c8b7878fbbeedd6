"""Stores each server's latest activity state (table `watches`) and the past holders of its xmin horizon (`holds`).

Query text can contain secrets, so it is taken out of each document and stored encrypted in a column beside it.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, or_, select

from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.xmin_horizon import PastHolder, find_holders, lasting_holders
from pgvac.domain.problems import Unavailable
from pgvac.domain.tables.history import Period
from pgvac.store.db import leases
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import holds, watches
from pgvac.store.db.sealing import seal, unseal

_MAX_HOLDERS_PER_SNAPSHOT = 20
# A holder that returns after this long gets a new row, since a slot keeps its id and may be a holder many times.
_MAX_GAP_IN_HOLD = timedelta(minutes=1)


def _with_queries(activity: ActivityState, queries: Sequence[str | None]) -> ActivityState:
    """`queries` are those of the backends, followed by those of the traced holds."""
    texts = iter(queries)
    backends = tuple(replace(backend, query=next(texts)) for backend in activity.snapshot.backends)
    traced = {key: replace(hold, query=next(texts)) for key, hold in activity.traced_holds.items()}
    return replace(activity, snapshot=replace(activity.snapshot, backends=backends), traced_holds=traced)


def _with_query(past: PastHolder, query: str | None) -> PastHolder:
    return replace(past, holder=replace(past.holder, query=query))


def sealed_activity_columns(conn: Connection, activity: ActivityState) -> dict[str, Any]:
    queries = [backend.query for backend in activity.snapshot.backends]
    queries += [hold.query for hold in activity.traced_holds.values()]
    sealed = seal(conn, json.dumps(queries)) if queries else None
    return {"document": _with_queries(activity, [None] * len(queries)), "sealed_queries": sealed}


def sealed_holder_columns(conn: Connection, past: PastHolder) -> dict[str, Any]:
    return {"document": _with_query(past, None), "sealed_query": seal(conn, past.holder.query)}


def _record_holders(conn: Connection, server_id: str, activity: ActivityState) -> None:
    if not (holders := lasting_holders(find_holders(activity), activity.snapshot)[:_MAX_HOLDERS_PER_SNAPSHOT]):
        return
    at = activity.snapshot.at
    recent = select(*holds.c["holder_id", "first_seen_at", "seconds", "document", "sealed_query"]).where(
        holds.c.server_id == server_id, holds.c.seen_at >= at - _MAX_GAP_IN_HOLD
    )
    ongoing = {row.holder_id: row for row in conn.execute(recent)}
    rows = []
    for holder in holders:
        stored = ongoing.get(holder.id)
        longest, seconds = holder, (at - holder.since).total_seconds()
        if stored and stored.seconds > seconds:
            longest, seconds = replace(stored.document.holder, query=unseal(conn, stored.sealed_query)), stored.seconds
        rows.append(
            {
                "server_id": server_id,
                "holder_id": holder.id,
                "first_seen_at": stored.first_seen_at if stored else at,
                "database_oid": holder.database_oid,
                "since": holder.since,
                "seen_at": at,
                "seconds": seconds,
                **sealed_holder_columns(conn, PastHolder(longest, at)),
            }
        )
    upsert(conn, holds, rows, keep=["since"])


def save(conn: Connection, lease: leases.Lease, activity: ActivityState) -> None:
    leases.require(conn, lease)
    upsert(conn, watches, [{"server_id": lease.server_id} | sealed_activity_columns(conn, activity)])
    _record_holders(conn, lease.server_id, activity)


def find(conn: Connection, server_id: str) -> ActivityState | None:
    row = conn.execute(select(watches).where(watches.c.server_id == server_id)).first()
    if row is None:
        return None
    activity: ActivityState = row.document
    queries = unseal(conn, row.sealed_queries)
    return _with_queries(activity, json.loads(queries)) if queries else activity


def get(conn: Connection, server_id: str) -> ActivityState:
    if (activity := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not read this server yet.", "Check its status on the Fleet screen.")
    return activity


def past_holders(
    conn: Connection, server_id: str, database_oid: int | None, period: Period, limit: int, offset: int
) -> tuple[list[PastHolder], int]:
    """Returns one page, longest hold first, and the total."""
    query = select(*holds.c["document", "sealed_query"]).where(
        holds.c.server_id == server_id, holds.c.seen_at >= period.started_at, holds.c.since <= period.ended_at
    )
    if database_oid is not None:
        query = query.where(or_(holds.c.database_oid.is_(None), holds.c.database_oid == database_oid))
    page = query.order_by(holds.c.seconds.desc(), holds.c.holder_id, holds.c.first_seen_at).limit(limit).offset(offset)
    return [_with_query(past, unseal(conn, sealed)) for past, sealed in conn.execute(page)], count(conn, query)


def expire(conn: Connection, before: datetime) -> None:
    conn.execute(delete(holds).where(holds.c.seen_at < before))
