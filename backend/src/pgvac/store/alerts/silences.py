"""Stores silences. While one is active, the alerts that it covers are recorded but not sent."""

from dataclasses import fields
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from pgvac.domain.alerts.alerts import Silence
from pgvac.domain.problems import Conflict, NotFound
from pgvac.store.db.schema import silences

_MAX_SILENCES = 1000
_SELECT = select(*(silences.c[field.name] for field in fields(Silence)))


def active(conn: Connection, now: datetime) -> list[Silence]:
    return [Silence(*row) for row in conn.execute(_SELECT.where(silences.c.until > now).order_by(silences.c.until))]


def get(conn: Connection, silence_id: str) -> Silence:
    if (row := conn.execute(_SELECT.where(silences.c.id == silence_id)).first()) is None:
        raise NotFound("There is no such silence.", "It may have ended.")
    return Silence(*row)


def add(conn: Connection, silence: Silence, now: datetime) -> None:
    if len(active(conn, now)) >= _MAX_SILENCES:
        raise Conflict(f"{_MAX_SILENCES:,} silences are already active.", "End one first.")
    conn.execute(insert(silences).values(vars(silence)))


def remove(conn: Connection, silence_id: str) -> None:
    conn.execute(delete(silences).where(silences.c.id == silence_id))


def expire(conn: Connection, now: datetime) -> None:
    conn.execute(delete(silences).where(silences.c.until <= now))
