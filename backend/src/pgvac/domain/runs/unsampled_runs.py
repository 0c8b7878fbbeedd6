"""Makes runs of vacuums that are known only afterwards: from a log entry, a job's output or a table's counters."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from pgvac.domain.runs.history_buffer import Gap
from pgvac.domain.runs.lanes import Lane
from pgvac.domain.runs.logged_runs import LoggedRun
from pgvac.domain.runs.merging import NO_TABLE
from pgvac.domain.runs.progress import NO_COUNTERS, UNKNOWN_PID, Progress, RunKind, VacuumProcess
from pgvac.domain.runs.records import RunRecord, counters_of
from pgvac.domain.runs.runs import Relation, Run, relation_of
from pgvac.domain.tables.tables import MaintenanceCounters, Table, TableChanges, TableKey

MAX_COUNTED_RUNS = 5000
"""Each batch of a sweep (1,000 tables) lists this many vacuums besides each table's last. The rest become a gap."""
_NO_LANES = (Lane(None, ()),)
_NEVER_VACUUMED = MaintenanceCounters(None, None, 0, 0)
# PostgreSQL 14 shows a count up to half a second late.
_COUNTERS_LAG = timedelta(seconds=1)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts, default=str).encode(), digest_size=12).hexdigest()


def _bare_progress(key: TableKey, database: str, at: datetime, started_by: str | None, pid: int | None) -> Progress:
    return Progress(
        kind="vacuum",
        table=key,
        database=database,
        backend_started_at=at,
        statement_started_at=at,
        server_run_id=None,
        started_at=None,
        started_by=started_by,
        mode=None,
        phase="unknown",
        counters=NO_COUNTERS,
        leader=VacuumProcess(pid or UNKNOWN_PID, "unknown"),
        workers=(),
        cost=None,
    )


def log_key(server_id: str, logged: LoggedRun) -> str:
    """Identifies an entry by what every log format has, so that importing another format adds nothing.

    The rare exception is an entry written just as a second ends: the server reads the clock anew for `%t` in stderr,
    which can then differ by a second from the time in csvlog or jsonlog.
    """
    assert logged.ended_at
    record = logged.record
    figures = record.outcome, record.oldest_xmin, record.tuples_removed, record.buffer_hits, record.wal_bytes
    number = [logged.earlier_alike] if logged.earlier_alike else []
    digest = _digest(server_id, logged.relation, logged.elapsed_seconds, figures, *number)
    # With the time first, an import appends to the store's indexes instead of writing all over them.
    return f"{int(logged.ended_at.timestamp()):09x}{digest[:15]}"


def run_from_log(key: str, logged: LoggedRun, database: str, table: Table | None) -> Run:
    """`table` is the one that has the logged name now, if pgvac knows of exactly one."""
    assert logged.ended_at
    end, record, seconds = logged.ended_at, logged.record, logged.elapsed_seconds or 0
    start = end - timedelta(seconds=min(seconds, end.timestamp()))
    names = logged.relation.split(".")
    if len(names) != logged.name_parts:
        # One of the names contains a dot, so it is unclear where each ends.
        names = [logged.relation]
    *_, logged_database, schema, name = "", "", *names
    table_key = table.key if table else NO_TABLE
    progress = _bare_progress(table_key, database or logged_database, start, logged.started_by, logged.pid)
    return Run(
        id=key,
        progress=replace(progress, mode=logged.mode, counters=counters_of(record)),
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


@dataclass(frozen=True, kw_only=True)
class JobReport:
    """What a job's statement reported of its work on one relation."""

    job_id: str
    pid: int
    backend_started_at: datetime
    kind: RunKind
    table: TableKey
    database: str
    mode: str | None
    ended_between: tuple[datetime, datetime]
    """The messages carry no time, so only these bounds are known, by the server's clock."""
    seconds: float
    record: RunRecord


def run_from_job(report: JobReport) -> Run:
    end, record = report.ended_between[0], report.record
    start = end - timedelta(seconds=report.seconds)
    progress = replace(
        _bare_progress(report.table, report.database, start, "manual", report.pid),
        kind=report.kind,
        backend_started_at=report.backend_started_at,
        mode=report.mode,
        counters=counters_of(record),
    )
    return Run(
        id=_digest(report.job_id, report.table, report.kind, report.ended_between),
        progress=progress,
        started_at=start,
        start_uncertain=False,
        observed_at=end,
        ended_at=end,
        lanes=_NO_LANES,
        working_s=0 if record.delay_ms is None else report.seconds,
        asleep_s=(record.delay_ms or 0) / 1000,
        job_id=report.job_id,
        record=record,
        sources=("job",),
        ended_between=report.ended_between,
    )


class _CountedVacuums(NamedTuple):
    """The manual or the automatic vacuums that one table has counted since the previous sweep."""

    last: Run
    earlier_count: int
    earliest_end: datetime


def _counter_increases(
    before: MaintenanceCounters, now: MaintenanceCounters
) -> Iterator[tuple[str, int, datetime | None, datetime]]:
    """Yields who started the new vacuums, their number, and the times of the last vacuum before and now."""
    for started_by, old_count, count, old_at, last_at in (
        ("manual", before.manual_count, now.manual_count, before.last_manual_at, now.last_manual_at),
        ("autovacuum", before.auto_count, now.auto_count, before.last_auto_at, now.last_auto_at),
    ):
        # The time can fall, if the server's clock was set back.
        if last_at and (old_at is None or last_at > old_at or (count > old_count and last_at != old_at)):
            # If the count has not risen, the statistics were reset in between.
            yield started_by, count - old_count if count > old_count else count, old_at, last_at


def _counted_vacuums(difference: TableChanges, with_shared: bool) -> Iterator[_CountedVacuums]:
    if (previous_sweep := difference.database.reading) is None:
        return
    swept_at = previous_sweep.at - _COUNTERS_LAG
    for before, table in difference.changed:
        old_counters = before.vacuums if before else _NEVER_VACUUMED
        if old_counters is None or table.vacuums is None or (table.shared and not with_shared):
            continue
        for started_by, count, old_at, at in _counter_increases(old_counters, table.vacuums):
            progress = _bare_progress(table.key, difference.database.name, at, started_by, None)
            relation = relation_of(table)
            last = Run("", progress, at, False, at, at, _NO_LANES, 0, 0, relation, sources=("counter",), timed=False)
            yield _CountedVacuums(last, count - 1, min(max(swept_at, old_at or swept_at), at))


def runs_from_counters(server_id: str, difference: TableChanges, with_shared: bool) -> tuple[list[Run], list[Gap]]:
    """Returns a run for each vacuum counted since the previous sweep. Only a table's last has an exact time.

    Every database shows the counters of the shared catalogs, so only the oldest is swept `with_shared`.
    """
    # Tables with few vacuums come first, so that what they leave of the limit goes to the others.
    tables = sorted(_counted_vacuums(difference, with_shared), key=lambda counted: counted.earlier_count)
    runs, room, unlisted = [], MAX_COUNTED_RUNS, []
    for number, (last, earlier_count, earliest_end) in enumerate(tables):
        listed = min(earlier_count, room // (len(tables) - number))
        room -= max(listed, 0)
        for back in range(listed + 1):
            run_id = _digest(server_id, last.progress.table, last.progress.started_by, last.observed_at, back)
            bounds = (earliest_end, last.observed_at) if back else None
            runs.append(replace(last, id=run_id, ended_between=bounds, counted_as_done=not back))
        if listed < earlier_count:
            unlisted.append((earliest_end, last.observed_at, earlier_count - listed))
    if not unlisted:
        return runs, []
    starts, ends, counts = zip(*unlisted, strict=True)
    return runs, [Gap("too_many", min(starts), max(ends), sum(counts))]
