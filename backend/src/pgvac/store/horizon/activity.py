"""Each server's latest vitals, and the past holders of its horizon.

Query text may hold any literal, so it is taken out of each document and kept encrypted beside it.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, or_, select

from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.xmin_horizon import PastHolder, holders_of, lasting
from pgvac.domain.problems import Unavailable
from pgvac.domain.tables.history import Period
from pgvac.store.db import leases
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import holds, watches
from pgvac.store.db.sealing import seal, unseal

_MOST_KEPT_AT_ONCE = 20
_SAME_HOLD = timedelta(minutes=1)


def _with_queries(watch: ActivityState, queries: Sequence[str | None]) -> ActivityState:
    backends = (replace(one, query=query) for one, query in zip(watch.vitals.backends, queries, strict=True))
    return replace(watch, vitals=replace(watch.vitals, backends=tuple(backends)))


def _with_query(hold: PastHolder, query: str | None) -> PastHolder:
    return replace(hold, holder=replace(hold.holder, query=query))


def watch_columns(conn: Connection, watch: ActivityState) -> dict[str, Any]:
    queries = [backend.query for backend in watch.vitals.backends]
    sealed = seal(conn, json.dumps(queries)) if queries else None
    return {"document": _with_queries(watch, [None] * len(queries)), "sealed_queries": sealed}


def hold_columns(conn: Connection, hold: PastHolder) -> dict[str, Any]:
    return {"document": _with_query(hold, None), "sealed_query": seal(conn, hold.holder.query)}


def _opened(conn: Connection, document: PastHolder, sealed_query: str | None) -> PastHolder:
    return _with_query(document, unseal(conn, sealed_query))


def save(conn: Connection, lease: leases.Lease, watch: ActivityState) -> None:
    leases.require(conn, lease)
    upsert(conn, watches, [{"server_id": lease.server_id} | watch_columns(conn, watch)])
    if not (holders := lasting(holders_of(watch), watch.vitals)[:_MOST_KEPT_AT_ONCE]):
        return
    at, own = watch.vitals.at, holds.c.server_id == lease.server_id
    # A slot holds again and again, and each time is a row.
    recent = select(*holds.c["holder_id", "first_seen_at", "seconds", "document", "sealed_query"]).where(
        own, holds.c.seen_at >= at - _SAME_HOLD
    )
    going_on = {row.holder_id: row for row in conn.execute(recent)}
    rows = []
    for holder in holders:
        before, seconds = going_on.get(holder.id), (at - holder.since).total_seconds()
        kept = (
            _opened(conn, before.document, before.sealed_query).holder
            if before and before.seconds > seconds
            else holder
        )
        rows.append(
            {
                "server_id": lease.server_id,
                "holder_id": holder.id,
                "first_seen_at": before.first_seen_at if before else at,
                "database_oid": holder.database_oid,
                "since": holder.since,
                "seen_at": at,
                "seconds": max(seconds, before.seconds if before else 0),
                **hold_columns(conn, PastHolder(kept, at)),
            }
        )
    upsert(conn, holds, rows, keep=["since"])


def find(conn: Connection, server_id: str) -> ActivityState | None:
    row = conn.execute(select(watches).where(watches.c.server_id == server_id)).first()
    if row is None:
        return None
    watch: ActivityState = row.document
    return _with_queries(watch, json.loads(queries)) if (queries := unseal(conn, row.sealed_queries)) else watch


def get(conn: Connection, server_id: str) -> ActivityState:
    if (watch := find(conn, server_id)) is None:
        raise Unavailable("pgvac has not looked at this server yet.", "Check its status on the Fleet screen.")
    return watch


def past_holds(
    conn: Connection, server_id: str, database_oid: int | None, shown: Period, limit: int, offset: int
) -> tuple[list[PastHolder], int]:
    """Longest first."""
    query = select(*holds.c["document", "sealed_query"]).where(
        holds.c.server_id == server_id, holds.c.seen_at >= shown.started_at, holds.c.since <= shown.ended_at
    )
    if database_oid is not None:
        query = query.where(or_(holds.c.database_oid.is_(None), holds.c.database_oid == database_oid))
    ordered = query.order_by(holds.c.seconds.desc(), holds.c.holder_id, holds.c.first_seen_at)
    return [_opened(conn, *row) for row in conn.execute(ordered.limit(limit).offset(offset))], count(conn, query)


def expire(conn: Connection, before: datetime) -> None:
    conn.execute(delete(holds).where(holds.c.seen_at < before))
