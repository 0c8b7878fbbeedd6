"""Builds runs as each source would report them."""

from dataclasses import replace

from pgvac.domain.runs.lanes import Span
from pgvac.domain.runs.logged_runs import LoggedRun
from pgvac.domain.runs.progress import ProgressSample
from pgvac.domain.runs.recorded_runs import run_from_history
from pgvac.domain.runs.records import RecordedSpan
from pgvac.domain.runs.sampling import apply_sample
from pgvac.domain.runs.unsampled_runs import log_key, run_from_log, runs_from_counters
from pgvac.domain.tables.tables import Database, Index, MaintenanceCounters, TableChanges
from tests.support.values import KEY, at, progress, recorded, sweep_at, table

SCAN, INDEXES, HEAP = "scanning heap", "vacuuming indexes", "vacuuming heap"


def index(oid, method="btree", size_bytes=2**20):
    return Index(oid, f"index_{oid}", method, size_bytes, 0, True)


def the_table(indexes=0, **changes):
    return table(KEY.oid, "t", **{"key": KEY, "indexes": tuple(index(n + 1) for n in range(indexes))} | changes)


def with_counters(sample, **counters):
    return replace(sample, counters=replace(sample.counters, **counters))


def sampled_run(samples, absent_s=None):
    """Takes pairs of a time and a progress. The run has ended if a sample at `absent_s` no longer shows it."""
    running = []
    for seconds, sample in samples:
        running, _ = apply_sample(running, ProgressSample(at(seconds), (sample,), 0), None, lambda _: "sampled")
    if absent_s is not None:
        _, running = apply_sample(running, ProgressSample(at(absent_s), (), 0), None, str)
    [run] = running
    return run


def sampled_once(started_s, last_s, absent_s):
    return sampled_run([(last_s, progress(statement_started_at=at(started_s)))], absent_s)


def recorded_run(*lanes, asleep=0.0, indexes=0, started_by="autovacuum", **record):
    """Each lane lists its spans as (phase, seconds) or (phase, seconds, index OID). Each span is partly `asleep`."""
    spans = []
    for lane, entries in enumerate(lanes):
        now = 0
        for phase, seconds, *oid in entries:
            span = Span(
                lane + 1, phase, *(oid or [None]), at(now), at(now + seconds), None, None, seconds * asleep * 1000
            )
            spans.append(RecordedSpan(len(spans), 1, lane, span))
            now += seconds
    entry = recorded(sum(seconds for _, seconds, *_ in lanes[0]), started_by=started_by, span_count=len(spans))
    entry = replace(entry, record=replace(entry.record, **record))
    return run_from_history("recorded", entry, spans, None, the_table(indexes), None)


def log_entry(ended_s, seconds, relation="d.public.t", name_parts=3, resolution_s=0.001, started_by="manual", **record):
    record = replace(recorded(1).record, **record)
    return LoggedRun(relation, name_parts, at(ended_s), resolution_s, seconds, 1, started_by, None, record)


def logged_run(*arguments, **options):
    entry = log_entry(*arguments, **options)
    return run_from_log(log_key("s", entry), entry, "d", the_table())


def counted(*changes, swept_s=0, with_shared=True):
    """Takes pairs of a table as of the sweep at `swept_s` and as it is now. Returns the runs and the gaps."""
    reading = None if swept_s is None else sweep_at(swept_s, KEY.database_oid).reading
    database = Database(KEY.database_oid, "d", reading, None, 1, 0, None, 0)
    return runs_from_counters("s", TableChanges(database, reading, list(changes)), with_shared)


def vacuumed(times, last_s=None, **changes):
    return the_table(vacuums=MaintenanceCounters(None if last_s is None else at(last_s), None, times, 0), **changes)


def counted_runs(times, last_s):
    return counted((vacuumed(0), vacuumed(times, last_s)))[0]
