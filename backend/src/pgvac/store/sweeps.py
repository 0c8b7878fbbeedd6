"""Takes in a sweep: the tables as they are now, their history, and the vacuums that they have counted."""

from collections.abc import Sequence

from sqlalchemy import Connection

from pgvac.domain.extension import recording_of
from pgvac.domain.tables import Reading, Table
from pgvac.domain.unsampled_runs import from_counters
from pgvac.store import databases, gaps, points, servers, sightings, tables


def save(
    conn: Connection, server_id: str, database_oid: int, reading: Reading, swept: Sequence[tuple[Table, str]]
) -> bool:
    """True if it found runs."""
    if (difference := tables.save_sweep(conn, server_id, database_oid, reading, swept)) is None:
        return False
    server = servers.get(conn, server_id)
    points.add(conn, server_id, difference, server.status.watched_since if server.status else None)
    found = databases.of_server(conn, server_id)
    recording = recording_of(server, found)
    if recording and recording.state == "on":
        return False
    # Every database shows the counters of the shared catalogs, so one speaks for all.
    first = min(database.oid for database in found if database.reading and not database.error)
    counted, lost = from_counters(server_id, difference, with_shared=database_oid == first)
    sightings.add(conn, server_id, counted)
    gaps.add(conn, server_id, lost)
    return bool(counted)
