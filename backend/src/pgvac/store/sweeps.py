"""Takes in a sweep: the tables as they are now, their history, and the vacuums that they have counted.

It comes in batches, each whole in itself, so that none keeps SQLite's one writer for long. The last moves the
database's reading on. After a crash, the next sweep finds the tables that are left by their fingerprints.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from pgvac.domain.runs.unsampled_runs import from_counters
from pgvac.domain.servers.extension import recording_of
from pgvac.domain.tables.partitions import rolled_up
from pgvac.domain.tables.sweep import Sweep, Swept
from pgvac.domain.tables.tables import Database, Difference
from pgvac.store.restores import restores
from pgvac.store.runs import gaps, merging
from pgvac.store.servers import servers
from pgvac.store.tables import databases, history, swept_tables


def _take_in(conn: Connection, server_id: str, database: Database, sweep: Sweep, swept: Sequence[Swept]) -> bool:
    if not (changed := swept_tables.save(conn, server_id, sweep, swept)):
        return False
    difference = Difference(database, sweep.reading, changed)
    history.add(conn, server_id, difference)
    found = databases.of_server(conn, server_id)
    recording = recording_of(servers.get(conn, server_id), found)
    if recording and recording.state == "on":
        return False
    # Every database shows the counters of the shared catalogs, so one speaks for all.
    first = not any(other.oid < database.oid and other.reading and not other.error for other in found)
    counted, lost = from_counters(server_id, difference, with_shared=first)
    merging.add(conn, server_id, counted)
    gaps.add_up(conn, server_id, lost)
    return bool(counted)


def save_batch(conn: Connection, server_id: str, sweep: Sweep, swept: Sequence[Swept]) -> bool:
    """True if it found runs."""
    database = databases.claim(conn, server_id, sweep)
    return database is not None and _take_in(conn, server_id, database, sweep, swept)


def save_last(conn: Connection, server_id: str, sweep: Sweep, swept: Sequence[Swept], gone: Collection[int]) -> bool:
    """This batch has every partitioned table. True if it found runs."""
    if (database := databases.claim(conn, server_id, sweep)) is None:
        return False
    restores.note_dropped(conn, server_id, database, gone)
    swept_tables.remove(conn, server_id, sweep, gone)
    counted = _take_in(conn, server_id, database, sweep, [one for one in swept if one[0].kind != "partitioned"])
    if partitioned := [one for one in swept if one[0].kind == "partitioned"]:
        own, fingerprints = zip(*partitioned, strict=True)
        whole = rolled_up(own, swept_tables.leaves(conn, server_id, sweep), sweep.reading)
        counted |= _take_in(conn, server_id, database, sweep, list(zip(whole, fingerprints, strict=True)))
    status = servers.get(conn, server_id).status
    history.add_reading(conn, server_id, database, sweep.reading, status.watched_since if status else None)
    databases.set_reading(conn, server_id, database.oid, sweep.reading, swept_tables.summary(conn, server_id, sweep))
    if database.reading is None:
        restores.note_reopened(conn, server_id, database)
    return counted
