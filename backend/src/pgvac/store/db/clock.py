"""The time by a PostgreSQL store's own clock."""

from datetime import UTC, datetime

from sqlalchemy import Connection, func, select


def read(conn: Connection) -> datetime:
    at: datetime = conn.execute(select(func.clock_timestamp())).scalar_one()
    return at.astimezone(UTC)
