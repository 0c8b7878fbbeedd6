"""Takes in ended runs from any source, joining each with what another source has stored of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, func, select

from pgvac.domain.runs.logged_runs import Imported
from pgvac.domain.runs.merging import NO_TABLE, SLACK, end_of, merged, pairs, same_name
from pgvac.domain.runs.runs import Run
from pgvac.domain.tables.tables import TableKey, searchable
from pgvac.store.db import leases
from pgvac.store.db.engine import await_turn, batches, upsert
from pgvac.store.db.schema import runs
from pgvac.store.runs import runs as run_rows
from pgvac.store.tables import databases

# A run is filed under one end of the time in which it ended: a sampled one under the first, a counted one the last.
_FILED_APART = timedelta(seconds=2)
_UNLOGGED = runs.c.log_key.is_(None)
_WORD_ENDS = re.compile("[. ]")


def take_turns(conn: Connection, server_id: str) -> None:
    """Two writers that missed each other's runs would store one run twice."""
    await_turn(conn, f"runs of {server_id}")


def _about_then(ended: Sequence[Run]) -> tuple[datetime, datetime]:
    return min(end_of(run)[0] for run in ended) - _FILED_APART, max(end_of(run)[1] for run in ended) + SLACK


def _neighbours(conn: Connection, server_id: str, table_ids: Sequence[str], ended: Sequence[Run]) -> list[Run]:
    """Those that ended about then, and the nearest before and after, whose ends may be far less certain."""
    first, last = _about_then(ended)
    of_table = runs.c.server_id == server_id, runs.c.table_id.in_(table_ids)
    before = select(func.max(runs.c.ended_at)).where(*of_table, runs.c.ended_at < first)
    counted = select(runs.c.ended_at).where(*of_table, runs.c.ended_at > last, runs.c.seconds.is_(None), _UNLOGGED)
    after = (
        counted.where(runs.c.automatic == automatic).order_by(runs.c.ended_at).limit(1)
        for automatic in {run.automatic for run in ended}
    )
    bounds = conn.execute(select(*(query.scalar_subquery() for query in (before, *after)))).one()
    times = [first, last, *filter(None, bounds)]
    # A log's entries never join each other.
    wanted = [_UNLOGGED] if all(run.log_key for run in ended) else []
    query = select(runs.c.document).where(*of_table, *wanted, runs.c.ended_at.between(min(times), max(times)))
    return list(conn.scalars(query))


def _by_table(conn: Connection, server_id: str, ended: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
    by_table = defaultdict(list)
    for run in ended:
        key = run.progress.table
        by_table[key.oid if run.relation and run.relation.shared else key].append(run)
    by_table.pop(NO_TABLE, None)
    for table, of_table in by_table.items():
        if isinstance(table, TableKey):
            keys = [table]
        else:
            keys = [database.key(table) for database in databases.of_server(conn, server_id)]
        yield from pairs(of_table, _neighbours(conn, server_id, [str(key) for key in keys], of_table))


def _namesakes(conn: Connection, server_id: str, ended: Sequence[Run]) -> list[Run]:
    """A log names a table that may be dropped, made anew, or too new to be known. Only that name can join its runs."""
    found: list[Run] = []
    if placed := [run for run in ended if not run.log_key]:
        strays = runs.c.server_id == server_id, runs.c.table_id == str(NO_TABLE)
        found += conn.scalars(select(runs.c.document).where(*strays, runs.c.ended_at.between(*_about_then(placed))))
    if logged := [run for run in ended if run.log_key]:
        words = {_WORD_ENDS.split(searchable(run.relation.name))[-1] for run in logged if run.relation}
        unlogged = runs.c.server_id == server_id, _UNLOGGED, runs.c.ended_at.between(*_about_then(logged))
        rows = conn.execute(select(*runs.c["id", "search_name"]).where(*unlogged))
        named = [run_id for run_id, name in rows if not words.isdisjoint(_WORD_ENDS.split(name))]
        found += run_rows.by_id(conn, named).values()
    return found


def _add(conn: Connection, server_id: str, ended: Sequence[Run], kept_from: datetime | None) -> list[Run]:
    """Gives them as they are stored."""
    others = {run.id: other for run, other in _by_table(conn, server_id, ended)}
    replaced = {other.id for other in others.values()}
    alone = [run for run in ended if run.id not in others]
    namesakes = [run for run in _namesakes(conn, server_id, alone) if run.id not in replaced]
    for run, other in pairs(alone, namesakes, same_name):
        others[run.id] = other
        replaced.add(other.id)
    filed, written, rows = run_rows.filed_at(conn, replaced), {}, {}
    for new in ended:
        stored = others.get(new.id)
        run = merged(new, stored) if stored else new
        written[run.id], rows[run.id] = run, run_rows.row_of(server_id, run, kept_from)
        # One that was refiled keeps its place.
        if stored and (at := filed.get(stored.id)) and at != stored.ended_at:
            rows[run.id] |= {"ended_at": at, "ended_s": at.timestamp()}
    for batch in batches(replaced - written.keys()):
        conn.execute(delete(runs).where(runs.c.id.in_(batch)))
    upsert(conn, runs, list(rows.values()))
    return list(written.values())


def add(conn: Connection, server_id: str, ended: Sequence[Run]) -> None:
    if ended:
        take_turns(conn, server_id)
        _add(conn, server_id, ended, None)


def save_sample(conn: Connection, lease: leases.Lease, running: Sequence[Run], ended: Sequence[Run]) -> None:
    leases.require(conn, lease)
    # The server's record of a run may have come before the sample that misses it.
    stored = run_rows.by_id(conn, [run.id for run in ended])
    add(conn, lease.server_id, [run for run in ended if not (run.id in stored and stored[run.id].record)])
    run_rows.save(conn, lease, running)


def add_logged(conn: Connection, server_id: str, logged: Sequence[Run], now: datetime, imported: Imported) -> None:
    """They are kept for the whole retention period from now, however old they are."""
    take_turns(conn, server_id)
    fresh = {run.log_key: run for run in logged}
    for batch in batches(list(fresh)):
        for key in conn.scalars(select(runs.c.log_key).where(runs.c.log_key.in_(batch))):
            fresh.pop(key, None)
    stored = _add(conn, server_id, list(fresh.values()), now)
    imported.known += len(logged) - len(fresh)
    imported.merged += sum(len(run.sources) > 1 for run in stored)
    imported.added += sum(len(run.sources) == 1 for run in stored)
    imported.without_table += sum(run.progress.table == NO_TABLE for run in stored)
