"""Joins what different sources report of the same run.

Samples and the history buffer share the server's run id, and `recorded_runs` joins those. A log entry and a table's
counters have no id. A table has only one vacuum at a time, so they are matched by the time at which the vacuum ended.
What a job reports is matched by its backend where the other source names one, and otherwise by that time too.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import get_args

from pgvac.domain.runs.progress import UNKNOWN_PID
from pgvac.domain.runs.runs import Run, Source
from pgvac.domain.tables.tables import TableKey

END_TOLERANCE = timedelta(seconds=0.1)
"""The sources note a vacuum's end at slightly different moments."""
NO_TABLE = TableKey(0, 0)
"""A logged run has this key if its name fits no known table."""
# An end that is more uncertain than this may be mistaken for the end of the table's next vacuum.
_MAX_SHARP_UNCERTAINTY = timedelta(seconds=10)
# A log may give times in whole seconds.
_START_TOLERANCE = timedelta(seconds=1.1)
_SOURCES_BY_DETAIL: tuple[Source, ...] = get_args(Source)


def end_bounds(run: Run) -> tuple[datetime, datetime]:
    """Returns the earliest and the latest time at which the run can have ended."""
    return run.ended_between or (run.observed_at, run.observed_at)


def _end_uncertainty(run: Run) -> timedelta:
    earliest, latest = end_bounds(run)
    return latest - earliest


def _has_vague_end(run: Run) -> bool:
    return _end_uncertainty(run) > _MAX_SHARP_UNCERTAINTY


def has_approximate_end(run: Run) -> bool:
    """The counters give the time of a table's last vacuum only, so the earlier ones are filed under that time too."""
    return _has_vague_end(run) or (run.sources == ("counter",) and run.ended_between is not None)


def lost_from_sight(run: Run) -> bool:
    """The run was in progress when pgvac stopped sampling, and had ended when it began again."""
    return "samples" in run.sources and _has_vague_end(run)


def _dotted_names(run: Run) -> tuple[str, ...]:
    """Returns the two ways in which a log names the run's table, if one of the parts has a dot."""
    assert run.relation
    parts = run.progress.database, run.relation.schema, run.relation.name
    has_dot = run.relation.schema and any("." in part for part in parts)
    return (".".join(parts), ".".join(parts[1:])) if has_dot else ()


def same_name(a: Run, b: Run) -> bool:
    """Compares only the parts that both have, since some log entries leave out the database or the schema too."""
    if not a.relation or not b.relation:
        return False
    if a.relation.name != b.relation.name:
        # A logged name with a dot in one of its parts cannot be split, and is kept whole.
        return a.relation.name in _dotted_names(b) or b.relation.name in _dotted_names(a)
    parts = (a.progress.database, b.progress.database), (a.relation.schema, b.relation.schema)
    return all(of_a == of_b for of_a, of_b in parts if of_a and of_b)


def _is_identified(run: Run) -> bool:
    return "record" in run.sources or "samples" in run.sources


def _had_started(logged: Run, sampled: Run) -> bool:
    """Returns whether the logged run can have been in progress at the last sample of the other."""
    if logged.timed:
        return logged.started_at <= sampled.observed_at + _START_TOLERANCE
    return logged.progress.leader.pid in (UNKNOWN_PID, sampled.progress.leader.pid)


def _distance_between_ends(a: Run, b: Run) -> timedelta:
    (a_earliest, a_latest), (b_earliest, b_latest) = end_bounds(a), end_bounds(b)
    return max(a_earliest - b_latest, b_earliest - a_latest, timedelta(0))


def _tells_start_and_end(run: Run) -> bool:
    return "log" in run.sources or "job" in run.sources


def is_report_of(reported: Run, other: Run) -> bool:
    """Returns whether a job's report is of a run that was sampled. Each step has a backend of its own."""

    def identity(run: Run) -> tuple[object, ...]:
        return run.progress.leader.pid, run.progress.backend_started_at, run.progress.kind, run.progress.table

    # A statement may come to one relation twice.
    return identity(reported) == identity(other) and other.started_at <= end_bounds(reported)[1] + _START_TOLERANCE


def _could_be_same_run(a: Run, b: Run) -> bool:
    if set(a.sources) & set(b.sources) or (_is_identified(a) and _is_identified(b)):
        return False
    if (a.progress.kind, a.automatic) != (b.progress.kind, b.automatic):
        return False
    # The counters count only vacuums that succeed, and a skipped vacuum never shows in a sample.
    outcomes = {"succeeded" if "counter" in run.sources else run.outcome for run in (a, b)}
    if len(outcomes - {None}) > 1 or ("skipped" in outcomes and None in outcomes):
        return False
    for reported, other in ((a, b), (b, a)):
        if reported.sources[0] == "job" and _is_identified(other):
            return is_report_of(reported, other)
    for sampled, logged in ((a, b), (b, a)):
        if lost_from_sight(sampled) and "log" in logged.sources and not _had_started(logged, sampled):
            return False
    return _distance_between_ends(a, b) <= END_TOLERANCE


def _match_rank(a: Run, b: Run) -> tuple[bool, timedelta, timedelta]:
    """A lower rank is a better match."""
    is_last_resort = False
    misfit = _distance_between_ends(a, b) + (_end_uncertainty(a) + _end_uncertainty(b)) / 100
    for sampled, other in ((a, b), (b, a)):
        if lost_from_sight(sampled):
            # It was the first to end after sampling stopped, so it is the last one counted only if there is no other.
            is_last_resort = other.sources == ("counter",) and other.counted_as_done
            if _tells_start_and_end(other):
                # Its start or its backend has already shown that this is the same run.
                misfit = timedelta(0)
    return is_last_resort, misfit, abs(a.observed_at - b.observed_at)


def _indistinguishable_groups(runs: Iterable[Run]) -> list[list[Run]]:
    """Vacuums that one sweep counted before a table's last cannot be told apart. Any other run is a group of one."""
    groups: dict[object, list[Run]] = defaultdict(list)
    for run in runs:
        only_counted = run.sources == ("counter",)
        groups[(run.progress.table, run.automatic, end_bounds(run)) if only_counted else run.id].append(run)
    return list(groups.values())


def matching_pairs(
    new: Iterable[Run], stored: Iterable[Run], same_table: Callable[[Run, Run], bool] = lambda *_: True
) -> Iterator[tuple[Run, Run]]:
    """Pairs new runs with the stored runs that they repeat, best match first. No run is in two pairs."""
    stored_groups = _indistinguishable_groups(stored)
    vague = [group for group in stored_groups if _has_vague_end(group[0])]
    sharp = sorted((g for g in stored_groups if not _has_vague_end(g[0])), key=lambda group: end_bounds(group[0]))
    sharp_ends = [end_bounds(group[0])[0] for group in sharp]
    candidates = []
    for new_group in _indistinguishable_groups(new):
        earliest, latest = end_bounds(new_group[0])
        first = bisect_left(sharp_ends, earliest - _MAX_SHARP_UNCERTAINTY - END_TOLERANCE)
        for stored_group in (*sharp[first : bisect_right(sharp_ends, latest + END_TOLERANCE)], *vague):
            if same_table(new_group[0], stored_group[0]) and _could_be_same_run(new_group[0], stored_group[0]):
                candidates.append((_match_rank(new_group[0], stored_group[0]), new_group, stored_group))
    for _, new_group, stored_group in sorted(candidates, key=lambda candidate: candidate[0]):
        while new_group and stored_group:
            yield new_group.pop(), stored_group.pop()


def merge_runs(a: Run, b: Run) -> Run:
    """Starts from the run with the more detailed source, and fills in what only the other knows."""
    base, extra = sorted((a, b), key=lambda run: _SOURCES_BY_DETAIL.index(run.sources[0]))
    if base.sources == ("log",) and base.progress.table != extra.progress.table:
        # A log has only a name, which may belong to another table by now.
        progress = replace(base.progress, table=extra.progress.table, database=extra.progress.database)
        base = replace(base, progress=progress, relation=extra.relation)
    run = replace(
        base,
        sources=tuple(source for source in _SOURCES_BY_DETAIL if source in (*base.sources, *extra.sources)),
        log_key=base.log_key or extra.log_key,
        relation=base.relation or extra.relation,
        job_id=base.job_id or extra.job_id,
        counted_as_done=base.counted_as_done or extra.counted_as_done,
    )
    if "record" in base.sources:
        # The history buffer has everything but the I/O time.
        if base.record and extra.record:
            return replace(run, record=replace(base.record, io_ms=extra.record.io_ms))
        return run
    if extra.record:
        progress = replace(base.progress, mode=base.progress.mode or extra.progress.mode)
        # A job knows more than the log does, such as who cancelled it.
        run = replace(run, record=base.record if "job" in base.sources else extra.record, progress=progress)
        if extra.timed and base.start_uncertain:
            first_sampled_at = base.lanes[0].spans[0].started_at
            run = replace(run, started_at=min(extra.started_at, first_sampled_at), start_uncertain=False)
    if lost_from_sight(base) and not _tells_start_and_end(extra):
        # A counted vacuum may be a later one, so the run keeps the duration that was sampled.
        return run
    if base.ended_between and (extra.ended_between is None or lost_from_sight(base)):
        end = max(extra.observed_at, base.observed_at)
        # Samples fix the start, whereas a log fixes the duration.
        started_at = run.started_at if "samples" in base.sources else run.started_at + (end - base.observed_at)
        run = replace(run, started_at=started_at, observed_at=end, ended_at=end, ended_between=extra.ended_between)
    return run
