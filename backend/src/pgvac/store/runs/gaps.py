"""Stretches of time whose runs the server's record lost before they were read."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime

from sqlalchemy import Connection, delete, select

from pgvac.domain.runs.history_buffer import Gap
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import gaps

_MOST = 1000


def add(conn: Connection, server_id: str, found: Sequence[Gap]) -> None:
    upsert(conn, gaps, [{"server_id": server_id, **asdict(gap)} for gap in found])


def add_up(conn: Connection, server_id: str, found: Sequence[Gap]) -> None:
    """Each batch of a sweep may lose runs of the same stretch."""
    for gap in found:
        same = gaps.c.server_id == server_id, gaps.c.started_at == gap.started_at, gaps.c.cause == gap.cause
        ended_at, lost = conn.execute(select(*gaps.c["ended_at", "lost_runs"]).where(*same)).first() or (
            gap.ended_at,
            0,
        )
        add(
            conn, server_id, [replace(gap, ended_at=max(ended_at, gap.ended_at), lost_runs=lost + (gap.lost_runs or 0))]
        )


def between(conn: Connection, server_id: str, since: datetime | None, before: datetime | None) -> list[Gap]:
    """By when they began, newest first."""
    query = select(*gaps.c["cause", "started_at", "ended_at", "lost_runs"]).where(gaps.c.server_id == server_id)
    if since:
        query = query.where(gaps.c.started_at >= since)
    if before:
        query = query.where(gaps.c.started_at < before)
    return [Gap(*row) for row in conn.execute(query.order_by(gaps.c.started_at.desc()).limit(_MOST))]


def expire(conn: Connection, before: datetime) -> None:
    conn.execute(delete(gaps).where(gaps.c.ended_at < before))
