"""One run can be seen by samples, the server's record, its log and its counters. These make it one run again."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import get_args

from pgvac.domain.runs.progress import UNKNOWN_PID
from pgvac.domain.runs.runs import Run, Source
from pgvac.domain.tables.tables import TableKey

SLACK = timedelta(seconds=0.1)
"""The sources note a vacuum's end at slightly different moments."""
NO_TABLE = TableKey(0, 0)
"""Of a logged run whose name fits no known table."""
_VAGUE = timedelta(seconds=10)
"""An end known less well than this may be mistaken for that of the table's next vacuum."""
_START_SLACK = timedelta(seconds=1.1)
_SOURCES: tuple[Source, ...] = get_args(Source)


def end_of(run: Run) -> tuple[datetime, datetime]:
    """The earliest and the latest time at which it can have ended."""
    return run.ended_between or (run.observed_at, run.observed_at)


def _width(run: Run) -> timedelta:
    earliest, latest = end_of(run)
    return latest - earliest


def lost_from_sight(run: Run) -> bool:
    """It was running when the console stopped watching."""
    return "samples" in run.sources and _width(run) > _VAGUE


def same_name(one: Run, other: Run) -> bool:
    """As far as both have it: some log entries leave out the database, or the schema too."""
    if not one.relation or not other.relation or one.relation.name != other.relation.name:
        return False
    parts = (one.progress.database, other.progress.database), (one.relation.schema, other.relation.schema)
    return all(mine == theirs for mine, theirs in parts if mine and theirs)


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
    for lost, logged in ((one, other), (other, one)):
        if lost_from_sight(lost) and "log" in logged.sources and not _was_running(logged, lost):
            return False
    return _apart(one, other) <= SLACK


def _was_running(logged: Run, seen: Run) -> bool:
    if logged.timed:
        return logged.started_at <= seen.observed_at + _START_SLACK
    return logged.progress.leader.pid in (UNKNOWN_PID, seen.progress.leader.pid)


def _apart(one: Run, other: Run) -> timedelta:
    (earliest, latest), (other_earliest, other_latest) = end_of(one), end_of(other)
    return max(earliest - other_latest, other_earliest - latest, timedelta(0))


def _looseness(one: Run, other: Run) -> tuple[bool, timedelta, timedelta]:
    looseness, last_resort = _apart(one, other) + (_width(one) + _width(other)) / 100, False
    for lost, told in ((one, other), (other, one)):
        if lost_from_sight(lost):
            # It was the first to end after that, so it is the last one counted only if there is no other.
            last_resort = told.sources == ("counter",) and told.counted_as_done
            looseness *= "log" not in told.sources
    return last_resort, looseness, abs(one.observed_at - other.observed_at)


def _alike(runs: Iterable[Run]) -> list[list[Run]]:
    """Nothing tells apart the vacuums that one sweep has counted before the last."""
    groups: dict[object, list[Run]] = defaultdict(list)
    for run in runs:
        counted = run.sources == ("counter",)
        groups[(run.progress.table, run.automatic, end_of(run)) if counted else run.id].append(run)
    return list(groups.values())


def pairs(
    new: Iterable[Run], stored: Iterable[Run], same_table: Callable[[Run, Run], bool] = lambda *_: True
) -> Iterator[tuple[Run, Run]]:
    """A table has one vacuum at a time, so the time of the end tells which. The most exact fits are taken first."""
    groups = _alike(stored)
    vague = [group for group in groups if _width(group[0]) > _VAGUE]
    sharp = sorted((group for group in groups if _width(group[0]) <= _VAGUE), key=lambda group: end_of(group[0]))
    times = [end_of(group[0])[0] for group in sharp]
    fits = []
    for mine in _alike(new):
        earliest, latest = end_of(mine[0])
        near = sharp[bisect_left(times, earliest - _VAGUE - SLACK) : bisect_right(times, latest + SLACK)]
        for theirs in (*near, *vague):
            if same_table(mine[0], theirs[0]) and _could_be(mine[0], theirs[0]):
                fits.append((_looseness(mine[0], theirs[0]), mine, theirs))
    for _, mine, theirs in sorted(fits, key=lambda fit: fit[0]):
        while mine and theirs:
            yield mine.pop(), theirs.pop()


def merged(one: Run, other: Run) -> Run:
    best, rest = sorted((one, other), key=lambda run: _SOURCES.index(run.sources[0]))
    if best.sources == ("log",) and best.progress.table != rest.progress.table:
        # The table that has the logged name today may be another.
        progress = replace(best.progress, table=rest.progress.table, database=rest.progress.database)
        best = replace(best, progress=progress, relation=rest.relation)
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
    if lost_from_sight(best) and "log" not in rest.sources:
        return run
    if best.ended_between and (rest.ended_between is None or lost_from_sight(best)):
        end = max(rest.observed_at, best.observed_at)
        # A log gives the duration, and samples the start.
        started_at = run.started_at + (end - best.observed_at) * ("samples" not in best.sources)
        run = replace(run, started_at=started_at, observed_at=end, ended_at=end, ended_between=rest.ended_between)
    return run
