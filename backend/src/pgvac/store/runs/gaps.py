"""Stores the gaps in the run history: periods whose runs were lost before pgvac could read them."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime

from sqlalchemy import Connection, delete, select

from pgvac.domain.runs.history_buffer import Gap
from pgvac.store.db.engine import upsert
from pgvac.store.db.schema import gaps

_MAX_LISTED = 1000


def add(conn: Connection, server_id: str, new_gaps: Sequence[Gap]) -> None:
    upsert(conn, gaps, [{"server_id": server_id, **asdict(gap)} for gap in new_gaps])


def accumulate(conn: Connection, server_id: str, new_gaps: Sequence[Gap]) -> None:
    """Adds each gap to a stored one with the same start, since every batch of a sweep may lose runs of that period."""
    for gap in new_gaps:
        same_gap = gaps.c.server_id == server_id, gaps.c.started_at == gap.started_at, gaps.c.cause == gap.cause
        stored = conn.execute(select(*gaps.c["ended_at", "lost_runs"]).where(*same_gap)).first()
        ended_at, lost_runs = stored or (gap.ended_at, 0)
        total = replace(gap, ended_at=max(ended_at, gap.ended_at), lost_runs=lost_runs + (gap.lost_runs or 0))
        add(conn, server_id, [total])


def between(conn: Connection, server_id: str, since: datetime | None, before: datetime | None) -> list[Gap]:
    """Returns the gaps that began in that period, newest first."""
    query = select(*gaps.c["cause", "started_at", "ended_at", "lost_runs"]).where(gaps.c.server_id == server_id)
    if since:
        query = query.where(gaps.c.started_at >= since)
    if before:
        query = query.where(gaps.c.started_at < before)
    return [Gap(*row) for row in conn.execute(query.order_by(gaps.c.started_at.desc()).limit(_MAX_LISTED))]


def expire(conn: Connection, before: datetime) -> None:
    conn.execute(delete(gaps).where(gaps.c.ended_at < before))
