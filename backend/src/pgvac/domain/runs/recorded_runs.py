"""Joins the server's record of a run with what samples saw of it, if they saw anything."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pgvac.domain.runs.lanes import MAX_SPANS, Lane, Span
from pgvac.domain.runs.progress import WAITING, Counters, Progress, VacuumProcess
from pgvac.domain.runs.records import RecordedRun, RecordedSpan
from pgvac.domain.runs.runs import Relation, Run
from pgvac.domain.runs.waits import Spent
from pgvac.domain.tables.tables import Table


def _lanes(recorded: Sequence[RecordedSpan], sampled: Sequence[Lane]) -> tuple[Lane, ...]:
    """`sampled` fills in the start of a long run, whose first spans were overwritten before they were read."""
    known = {(r.span.pid, r.span.started_at) for r in recorded}
    lanes: list[list[Span]] = [[] for _ in range(max(1, len(sampled), *(r.lane + 1 for r in recorded)))]
    for r in recorded:
        lanes[r.lane].append(r.span)
    for spans, lane in zip(lanes, sampled, strict=False):
        earlier = [s for s in lane.spans if not spans or s.ended_at <= spans[0].started_at]
        spans[:0] = [s for s in earlier if (s.pid, s.started_at) not in known]
    return tuple(Lane(None, tuple(spans[-MAX_SPANS:])) for seat, spans in enumerate(lanes) if spans or seat == 0)


def _relation(recorded: RecordedRun, table: Table | None, main: Table | None) -> Relation | None:
    schema, name = recorded.schema, recorded.name
    # The server writes ? for what the reading database's encoding lacks.
    if table and (schema is None or name is None or "?" in schema + name):
        schema, name = table.schema, table.name
    if schema is None or name is None:
        return None
    toast_of = main.ref if main else None
    if table and table.kind == "toast":
        toast_of = toast_of or table.parent
    return Relation(schema, name, toast_of, table.indexes if table else ())


def _progress(recorded: RecordedRun, leader_spans: Sequence[Span]) -> Progress:
    record = recorded.record
    phase = next((s.phase for s in reversed(leader_spans) if s.phase != WAITING), "initializing")
    counters = Counters(
        heap_blocks_total=record.pages_total,
        heap_blocks_scanned=None,
        heap_blocks_vacuumed=None,
        index_passes=record.index_passes,
        indexes_total=None,
        indexes_processed=None,
        dead_items=None,
        memory_share=None,
        delay_ms=record.delay_ms,
        workers_planned=record.workers_planned,
        workers_launched=record.workers_launched,
    )
    full = recorded.mode == "full"
    return Progress(
        kind="vacuum_full" if full else "vacuum",
        table=recorded.table,
        database=recorded.database,
        backend_started_at=recorded.backend_started_at,
        statement_started_at=recorded.started_at,
        server_run_id=recorded.server_run_id,
        started_at=recorded.started_at,
        started_by=recorded.started_by,
        mode=None if full else recorded.mode,
        phase=phase,
        counters=counters,
        leader=VacuumProcess(recorded.pid, phase),
        workers=(),
        cost=None,
    )


def _start(recorded: RecordedRun, sampled: Run | None) -> datetime:
    """By the clock that gave its end. Samples may have seen a step of the clock that came only after that."""
    if not sampled:
        return recorded.started_at
    starts = recorded.started_at, recorded.started_at + timedelta(seconds=sampled.clock_step_s)
    return min(starts, key=lambda at: abs((recorded.ended_at - at).total_seconds() - sampled.seconds))


def as_run(
    run_id: str,
    recorded: RecordedRun,
    spans: Sequence[RecordedSpan],
    sampled: Run | None,
    table: Table | None,
    main_table: Table | None,
) -> Run:
    started_at = _start(recorded, sampled)
    timed = started_at <= recorded.ended_at
    if started_at != recorded.started_at or not timed:
        spans = ()  # Some of their times are from before the clock was set, and some from after.
    # The server records no phases of a VACUUM FULL.
    whole = len(spans) == recorded.span_count and recorded.mode != "full"
    lanes = _lanes(spans, sampled.lanes if sampled and not whole else ())
    working = [r.span for r in spans if r.span.phase != WAITING]
    relation = _relation(recorded, table, main_table)
    if relation and not table and sampled and sampled.relation:
        relation = replace(sampled.relation, schema=relation.schema, name=relation.name)
    return Run(
        id=run_id,
        progress=_progress(recorded, lanes[0].spans),
        started_at=min(started_at, recorded.ended_at),
        start_uncertain=False,
        observed_at=recorded.ended_at,
        ended_at=recorded.ended_at,
        lanes=lanes,
        working_s=sum(span.seconds for span in working),
        asleep_s=sum(span.delay_ms or 0 for span in working) / 1000,
        relation=relation or (sampled.relation if sampled else None),
        job_id=sampled.job_id if sampled else None,
        record=recorded.record,
        lanes_exact=whole and sum(len(lane.spans) for lane in lanes) == len(spans),
        spent=sampled.spent if sampled else Spent(),
        forecast=sampled.forecast if sampled else None,
        allowance=sampled.allowance if sampled else None,
        sources=("record", *(sampled.sources if sampled else ())),
        timed=timed,
        log_key=sampled.log_key if sampled else None,
    )


def is_sample_of(run: Run, recorded: RecordedRun) -> bool:
    """For a VACUUM FULL, whose progress shows no run id."""
    same = (run.progress.leader.pid, run.progress.table) == (recorded.pid, recorded.table)
    return same and "record" not in run.sources and _start(recorded, run) <= run.observed_at <= recorded.ended_at
