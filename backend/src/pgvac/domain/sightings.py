"""One run can be seen by samples, the server's record, its log and its counters. These make it one run again."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import get_args

from pgvac.domain.runs import Run, Source
from pgvac.domain.tables import TableKey

SLACK = timedelta(seconds=0.1)
"""The sources note a vacuum's end at slightly different moments."""
NO_TABLE = TableKey(0, 0)
"""Of a logged run whose name fits no known table."""
Name = tuple[str, str, str]
_SOURCES: tuple[Source, ...] = get_args(Source)


def end_of(run: Run) -> tuple[datetime, datetime]:
    """The earliest and the latest time at which it can have ended."""
    return run.ended_between or (run.observed_at, run.observed_at)


def name_of(run: Run) -> Name | None:
    return (run.progress.database, run.relation.schema, run.relation.name) if run.relation else None


def _has_id_from_server(run: Run) -> bool:
    return "record" in run.sources or "samples" in run.sources


def _could_be(one: Run, other: Run) -> bool:
    if set(one.sources) & set(other.sources) or (_has_id_from_server(one) and _has_id_from_server(other)):
        return False
    if (one.progress.kind, one.automatic) != (other.progress.kind, other.automatic):
        return False
    outcomes = {"succeeded" if "counter" in run.sources else run.outcome for run in (one, other)}
    if len(outcomes - {None}) > 1 or ("skipped" in outcomes and None in outcomes):
        return False
    (earliest, latest), (other_earliest, other_latest) = end_of(one), end_of(other)
    return earliest - SLACK <= other_latest and other_earliest - SLACK <= latest


def same_run(run: Run, of_its_table: Iterable[Run]) -> Run | None:
    """A table has one vacuum at a time, so the time of the end tells which. The most exact fit wins."""

    def looseness(other: Run) -> tuple[timedelta, timedelta]:
        earliest, latest = end_of(other)
        apart = max(earliest - end_of(run)[1], end_of(run)[0] - latest, timedelta(0))
        return apart + (latest - earliest) / 100, abs(other.observed_at - run.observed_at)

    return min((other for other in of_its_table if _could_be(run, other)), key=looseness, default=None)


def merged(one: Run, other: Run) -> Run:
    best, rest = sorted((one, other), key=lambda run: _SOURCES.index(run.sources[0]))
    if best.progress.table == NO_TABLE:
        best = replace(best, progress=replace(best.progress, table=rest.progress.table), relation=rest.relation)
    run = replace(
        best,
        sources=tuple(source for source in _SOURCES if source in (*best.sources, *rest.sources)),
        log_key=best.log_key or rest.log_key,
        relation=best.relation or rest.relation,
        counted_as_done=best.counted_as_done or rest.counted_as_done,
    )
    if "record" in best.sources:
        return (
            replace(run, record=replace(best.record, io_ms=rest.record.io_ms)) if best.record and rest.record else run
        )
    if rest.record:
        progress = replace(best.progress, mode=best.progress.mode or rest.progress.mode)
        run = replace(run, record=rest.record, progress=progress)
        if rest.timed and best.start_uncertain:
            run = replace(
                run, started_at=min(rest.started_at, best.lanes[0].spans[0].started_at), start_uncertain=False
            )
    if rest.ended_between is None and best.ended_between:
        end = max(rest.observed_at, best.observed_at)
        # A log gives the duration, and samples the start.
        started_at = run.started_at + (end - best.observed_at) * ("samples" not in best.sources)
        run = replace(run, started_at=started_at, observed_at=end, ended_at=end, ended_between=None)
    return run
