"""Stores ended runs from any source, joining each with what another source has stored of the same run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, func, select

from pgvac.domain.runs.logged_runs import ImportCounts, LogImport
from pgvac.domain.runs.merging import END_TOLERANCE, NO_TABLE, end_bounds, matching_pairs, merge_runs, same_name
from pgvac.domain.runs.runs import Run
from pgvac.domain.tables.tables import TableKey, searchable
from pgvac.store.db import leases
from pgvac.store.db.engine import await_advisory_lock, batches, upsert
from pgvac.store.db.schema import log_imports, runs
from pgvac.store.runs import runs as run_rows
from pgvac.store.tables import databases

# The column ended_at holds the earliest possible end of a sampled run, and the latest of a counted one.
_STORED_END_MARGIN = timedelta(seconds=2)
_UNLOGGED = runs.c.log_key.is_(None)
_WORD_ENDS = re.compile("[. ]")


def lock_run_history(conn: Connection, server_id: str) -> None:
    """Takes an advisory lock, since two writers that missed each other's runs would store one run twice."""
    await_advisory_lock(conn, f"runs of {server_id}")


def _search_period(ended: Sequence[Run]) -> tuple[datetime, datetime]:
    earliest, latest = zip(*map(end_bounds, ended), strict=True)
    return min(earliest) - _STORED_END_MARGIN, max(latest) + END_TOLERANCE


def _neighbours(conn: Connection, server_id: str, table_ids: Sequence[str], ended: Sequence[Run]) -> list[Run]:
    """Returns the table's runs that ended about then, and the nearest before and after, whose ends may be vague."""
    first, last = _search_period(ended)
    of_table = runs.c.server_id == server_id, runs.c.table_id.in_(table_ids)
    before = select(func.max(runs.c.ended_at)).where(*of_table, runs.c.ended_at < first)
    counted = select(runs.c.ended_at).where(*of_table, runs.c.ended_at > last, runs.c.seconds.is_(None), _UNLOGGED)
    after = (
        counted.where(runs.c.automatic == automatic).order_by(runs.c.ended_at).limit(1)
        for automatic in {run.automatic for run in ended}
    )
    bounds = conn.execute(select(*(query.scalar_subquery() for query in (before, *after)))).one()
    times = [first, last, *filter(None, bounds)]
    # Two log entries are never the same run.
    only_unlogged = [_UNLOGGED] if all(run.log_key for run in ended) else []
    query = select(runs.c.document).where(*of_table, *only_unlogged, runs.c.ended_at.between(min(times), max(times)))
    return list(conn.scalars(query))


def _pairs_by_table(conn: Connection, server_id: str, ended: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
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
        yield from matching_pairs(of_table, _neighbours(conn, server_id, [str(key) for key in keys], of_table))


def _candidates_by_name(conn: Connection, server_id: str, ended: Sequence[Run]) -> list[Run]:
    """A logged table may have been dropped, recreated or not swept yet. Only its name can then match its runs."""
    candidates: list[Run] = []
    if with_table := [run for run in ended if not run.log_key]:
        without_table = runs.c.server_id == server_id, runs.c.table_id == str(NO_TABLE)
        candidates += conn.scalars(
            select(runs.c.document).where(*without_table, runs.c.ended_at.between(*_search_period(with_table)))
        )
    if logged := [run for run in ended if run.log_key]:
        words = {_WORD_ENDS.split(searchable(run.relation.name))[-1] for run in logged if run.relation}
        unlogged = runs.c.server_id == server_id, _UNLOGGED, runs.c.ended_at.between(*_search_period(logged))
        rows = conn.execute(select(*runs.c["id", "search_name"]).where(*unlogged))
        named = [run_id for run_id, name in rows if not words.isdisjoint(_WORD_ENDS.split(name))]
        candidates += run_rows.by_id(conn, named).values()
    return candidates


def _add(conn: Connection, server_id: str, ended: Sequence[Run], source: LogImport | None) -> list[Run]:
    """Returns the runs as they are now stored."""
    matches = {run.id: other for run, other in _pairs_by_table(conn, server_id, ended)}
    replaced = {other.id for other in matches.values()}
    unmatched = [run for run in ended if run.id not in matches]
    same_named = [run for run in _candidates_by_name(conn, server_id, unmatched) if run.id not in replaced]
    for run, other in matching_pairs(unmatched, same_named, same_name):
        matches[run.id] = other
        replaced.add(other.id)
    stored_ends, written, rows = run_rows.filed_at(conn, replaced), {}, {}
    for new in ended:
        stored = matches.get(new.id)
        run = merge_runs(new, stored) if stored else new
        written[run.id], rows[run.id] = run, run_rows.row_of(server_id, run, source.imported_at if source else None)
        if source:
            rows[run.id]["import_id"] = source.id
        # A run that was refiled after a clock step keeps its place in the list.
        if stored and (at := stored_ends.get(stored.id)) and at != stored.ended_at:
            rows[run.id] |= {"ended_at": at, "ended_s": at.timestamp()}
    for batch in batches(replaced - written.keys()):
        conn.execute(delete(runs).where(runs.c.id.in_(batch)))
    upsert(conn, runs, list(rows.values()))
    return list(written.values())


def add(conn: Connection, server_id: str, ended: Sequence[Run]) -> None:
    if ended:
        lock_run_history(conn, server_id)
        _add(conn, server_id, ended, None)


def save_sample(conn: Connection, lease: leases.Lease, running: Sequence[Run], ended: Sequence[Run]) -> None:
    leases.require(conn, lease)
    if ended:
        lock_run_history(conn, lease.server_id)
    # The history buffer or a job may have reported the end before the first sample that misses the run.
    stored = run_rows.by_id(conn, [run.id for run in ended])
    add(conn, lease.server_id, [run for run in ended if not (run.id in stored and stored[run.id].record)])
    run_rows.save(conn, lease, running)


def add_logged(
    conn: Connection, server_id: str, logged: Sequence[Run], source: LogImport, imported: ImportCounts
) -> None:
    """Imported runs are kept for the whole retention period from now, however old they are."""
    lock_run_history(conn, server_id)
    new_by_key = {run.log_key: run for run in logged}
    for batch in batches(list(new_by_key)):
        for key in conn.scalars(select(runs.c.log_key).where(runs.c.log_key.in_(batch))):
            new_by_key.pop(key, None)
    if stored := _add(conn, server_id, list(new_by_key.values()), source):
        upsert(conn, log_imports, [{"server_id": server_id, **vars(source)}])
    imported.known += len(logged) - len(new_by_key)
    imported.merged += sum(len(run.sources) > 1 for run in stored)
    imported.added += sum(len(run.sources) == 1 for run in stored)
    imported.without_table += sum(run.progress.table == NO_TABLE for run in stored)
