"""Runs that are known only after the fact: from a log entry, or from a table's vacuum counters."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import fields, replace
from datetime import datetime, timedelta

from pgvac.domain.runs.history_buffer import Gap
from pgvac.domain.runs.lanes import Lane
from pgvac.domain.runs.logged_runs import LoggedRun
from pgvac.domain.runs.merging import NO_TABLE
from pgvac.domain.runs.progress import UNKNOWN_PID, Counters, Progress, VacuumProcess
from pgvac.domain.runs.runs import Relation, Run, relation_of
from pgvac.domain.tables.tables import Difference, Maintenance, Table, TableKey

MOST_COUNTED = 5000
"""In one sweep, besides each table's last. The rest, after a long absence, become a gap with their number."""
_NO_COUNTERS = Counters(*[None] * len(fields(Counters)))
_NO_LANES = (Lane(None, ()),)
_NEVER = Maintenance(None, None, 0, 0)
# PostgreSQL 14 shows a count up to half a second late.
_COUNTERS_LAG = timedelta(seconds=1)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts, default=str).encode(), digest_size=12).hexdigest()


def _progress(
    key: TableKey,
    database: str,
    at: datetime,
    started_by: str | None,
    mode: str | None,
    pid: int | None,
    counters: Counters,
) -> Progress:
    leader = VacuumProcess(pid or UNKNOWN_PID, "unknown")
    return Progress(
        "vacuum", key, database, at, at, None, None, started_by, mode, leader.phase, counters, leader, (), None
    )


def log_key(server_id: str, logged: LoggedRun) -> str:
    """The same in every log format, though those differ in their time's precision and in having a pid or SQLSTATE."""
    assert logged.ended_at
    record = logged.record
    facts = record.outcome, record.oldest_xmin, record.tuples_removed, record.buffer_hits, record.wal_bytes
    digest = _digest(server_id, logged.relation, logged.elapsed_seconds, facts)
    # With the time first, an import appends to the store's indexes instead of writing all over them.
    return f"{int(logged.ended_at.timestamp()):09x}{digest[:15]}"


def from_log(key: str, logged: LoggedRun, database: str, table: Table | None) -> Run:
    assert logged.ended_at
    end, record, seconds = logged.ended_at, logged.record, logged.elapsed_seconds or 0
    start = end - timedelta(seconds=min(seconds, end.timestamp()))
    counters = Counters(
        record.pages_total,
        None,
        None,
        record.index_passes,
        None,
        None,
        None,
        None,
        record.delay_ms,
        record.workers_planned,
        record.workers_launched,
    )
    names = logged.relation.split(".")
    # With a dot in one of the names, nobody can tell where that one ends.
    if len(names) != logged.parts:
        names = [logged.relation]
    *_, named_database, schema, name = "", "", *names
    return Run(
        id=key,
        progress=_progress(
            table.key if table else NO_TABLE,
            database or named_database,
            start,
            logged.started_by,
            logged.mode,
            logged.pid,
            counters,
        ),
        started_at=start,
        start_uncertain=False,
        observed_at=end,
        ended_at=end,
        lanes=_NO_LANES,
        working_s=0 if record.delay_ms is None else seconds,
        asleep_s=(record.delay_ms or 0) / 1000,
        relation=relation_of(table) if table else Relation(schema, name, None, ()),
        record=record,
        sources=("log",),
        ended_between=(end, end + timedelta(seconds=logged.resolution_s)) if logged.resolution_s >= 1 else None,
        timed=logged.elapsed_seconds is not None,
        log_key=key,
    )


def _new_vacuums(before: Maintenance, now: Maintenance) -> Iterator[tuple[str, int, datetime | None, datetime]]:
    for started_by, had, has, was_at, last_at in (
        ("manual", before.manual_count, now.manual_count, before.last_manual_at, now.last_manual_at),
        ("autovacuum", before.auto_count, now.auto_count, before.last_auto_at, now.last_auto_at),
    ):
        # The time falls if the server's clock was set back.
        if last_at and (was_at is None or last_at > was_at or (has > had and last_at != was_at)):
            # A count that has not risen was reset in between.
            yield started_by, has - had if has > had else has, was_at, last_at


def _counted(difference: Difference, with_shared: bool) -> Iterator[tuple[Run, int, datetime]]:
    """Each last vacuum, how many came before it since the sweep before, and when those can first have ended."""
    if (earlier := difference.database.reading) is None:
        return
    for before, table in difference.changed:
        had = before.vacuums if before else _NEVER
        if had is None or table.vacuums is None or (table.shared and not with_shared):
            continue
        for started_by, count, was_at, at in _new_vacuums(had, table.vacuums):
            since = min(max(earlier.at - _COUNTERS_LAG, was_at or earlier.at - _COUNTERS_LAG), at)
            progress = _progress(table.key, difference.database.name, at, started_by, None, None, _NO_COUNTERS)
            relation = relation_of(table)
            last = Run("", progress, at, False, at, at, _NO_LANES, 0, 0, relation, sources=("counter",), timed=False)
            yield last, count - 1, since


def from_counters(server_id: str, difference: Difference, with_shared: bool) -> tuple[list[Run], list[Gap]]:
    """A run for each vacuum that a table has counted since the last sweep. Only the last one's time is known."""
    counted = sorted(_counted(difference, with_shared), key=lambda entry: entry[1])
    runs, room, lost = [], MOST_COUNTED, []
    for place, (last, before, since) in enumerate(counted):
        kept = min(before, room // (len(counted) - place))
        room -= max(kept, 0)
        for back in range(kept + 1):
            run_id = _digest(server_id, last.progress.table, last.progress.started_by, last.observed_at, back)
            between = (since, last.observed_at) if back else None
            runs.append(replace(last, id=run_id, ended_between=between, counted_as_done=not back))
        if kept < before:
            lost.append((since, last.observed_at, before - kept))
    if not lost:
        return runs, []
    starts, ends, numbers = zip(*lost, strict=True)
    return runs, [Gap("too_many", min(starts), max(ends), sum(numbers))]
