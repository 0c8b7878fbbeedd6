"""Takes in ended runs from any source, joining each with what another source has stored of it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, func, select

from pgvac.domain.logged import Imported
from pgvac.domain.runs import Run
from pgvac.domain.sightings import NO_TABLE, SLACK, Name, end_of, merged, name_of, same_run
from pgvac.store import leases
from pgvac.store import runs as run_rows
from pgvac.store.engine import batches, upsert
from pgvac.store.schema import runs

# A run is filed under one end of the time in which it ended: a sampled one under the first, a counted one the last.
_FILED_APART = timedelta(seconds=2)


def _take_turns(conn: Connection, server_id: str) -> None:
    """Two writers that missed each other's runs would store one run twice. SQLite has only one."""
    if conn.dialect.name == "postgresql":
        conn.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"runs of {server_id}"))))


def _about_then(ended: Sequence[Run]) -> tuple[datetime, datetime]:
    return min(end_of(run)[0] for run in ended) - _FILED_APART, max(end_of(run)[1] for run in ended) + SLACK


def _neighbours(conn: Connection, server_id: str, table_id: str, ended: Sequence[Run]) -> list[Run]:
    """Those that ended about then, and the nearest before and after, whose ends may be far less certain."""
    first, last = _about_then(ended)
    of_table = runs.c.server_id == server_id, runs.c.table_id == table_id
    before = select(func.max(runs.c.ended_at)).where(*of_table, runs.c.ended_at < first).scalar_subquery()
    counted = runs.c.ended_at > last, runs.c.seconds.is_(None)
    after = select(runs.c.ended_at).where(*of_table, *counted).order_by(runs.c.ended_at).limit(1).scalar_subquery()
    first, last = (
        bound or own for bound, own in zip(conn.execute(select(before, after)).one(), (first, last), strict=True)
    )
    # A log's entries never join each other.
    wanted = [runs.c.log_key.is_(None)] if all(run.log_key for run in ended) else []
    return list(conn.scalars(select(runs.c.document).where(*of_table, *wanted, runs.c.ended_at.between(first, last))))


def _namesakes(conn: Connection, server_id: str, ended: Sequence[Run]) -> dict[Name | None, list[Run]]:
    """A log names a table that may be dropped, or too new to be known. Such a run can be joined only by that name."""
    found: list[Run] = []
    if placed := [run for run in ended if not run.log_key]:
        strays = runs.c.server_id == server_id, runs.c.table_id == str(NO_TABLE)
        found += conn.scalars(select(runs.c.document).where(*strays, runs.c.ended_at.between(*_about_then(placed))))
    if unplaced := [run for run in ended if run.progress.table == NO_TABLE]:
        # A TOAST relation's name is followed by its table's.
        words = {run_rows.search_name(run).partition(" ")[0] for run in unplaced}
        unlogged = runs.c.server_id == server_id, runs.c.log_key.is_(None)
        rows = conn.execute(
            select(*runs.c["id", "search_name"]).where(*unlogged, runs.c.ended_at.between(*_about_then(unplaced)))
        )
        found += run_rows.by_id(conn, [run_id for run_id, name in rows if name.partition(" ")[0] in words]).values()
    by_name = defaultdict(list)
    for run in found:
        by_name[name_of(run)].append(run)
    return by_name


def _add(conn: Connection, server_id: str, ended: Sequence[Run], kept_from: datetime | None) -> list[Run]:
    """Gives them as they are stored."""
    by_table = defaultdict(list)
    for run in ended:
        by_table[run.progress.table].append(run)
    namesakes = _namesakes(conn, server_id, ended)
    written, replaced = {}, set()
    for key, of_table in by_table.items():
        near = [] if key == NO_TABLE else _neighbours(conn, server_id, str(key), of_table)
        for run in of_table:
            named = [one for one in namesakes.get(name_of(run), ()) if NO_TABLE in (key, one.progress.table)]
            if other := same_run(run, (one for one in (*near, *named) if one.id not in replaced)):
                run = merged(run, other)
                replaced.add(other.id)
            written[run.id] = run
    for batch in batches(replaced - written.keys()):
        conn.execute(delete(runs).where(runs.c.id.in_(batch)))
    upsert(conn, runs, [run_rows.row_of(server_id, run, kept_from) for run in written.values()])
    return list(written.values())


def add(conn: Connection, server_id: str, ended: Sequence[Run]) -> None:
    if ended:
        _take_turns(conn, server_id)
        _add(conn, server_id, ended, None)


def save_sample(conn: Connection, lease: leases.Lease, running: Sequence[Run], ended: Sequence[Run]) -> None:
    leases.require(conn, lease)
    # The server's record of a run may have come before the sample that misses it.
    stored = run_rows.by_id(conn, [run.id for run in ended])
    add(conn, lease.server_id, [run for run in ended if not (run.id in stored and stored[run.id].record)])
    run_rows.save(conn, lease, running)


def add_logged(conn: Connection, server_id: str, logged: Sequence[Run], now: datetime, imported: Imported) -> None:
    """They are kept for the whole retention period from now, however old they are."""
    _take_turns(conn, server_id)
    fresh = {run.log_key: run for run in logged}
    for batch in batches(list(fresh)):
        for key in conn.scalars(select(runs.c.log_key).where(runs.c.log_key.in_(batch))):
            fresh.pop(key, None)
    stored = _add(conn, server_id, list(fresh.values()), now)
    imported.known += len(logged) - len(fresh)
    imported.merged += sum(len(run.sources) > 1 for run in stored)
    imported.added += sum(len(run.sources) == 1 for run in stored)
    imported.without_table += sum(run.progress.table == NO_TABLE for run in stored)
