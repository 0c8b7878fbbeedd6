"""Checks that a connection reached the server and the database that it was meant for."""

from datetime import datetime

from psycopg.rows import DictRow

from pgvac.domain.problems import Conflict, OtherServer


def require_same_server(reached_started_at: datetime, server_started_at: datetime) -> None:
    """A pooler or a host list can lead to another server."""
    if reached_started_at != server_started_at:
        raise OtherServer(
            "This connection reached a different server from the one that pgvac monitors, or it has just restarted.",
            "Make sure that every connection string of this server leads to the same instance.",
        )


def require_same_database(row: DictRow, database_oid: int, server_started_at: datetime) -> None:
    require_same_server(row["server_started_at"], server_started_at)
    if row["oid"] != database_oid:
        raise Conflict("The database was dropped or renamed, and another has its name.", "Reload the table list.")
