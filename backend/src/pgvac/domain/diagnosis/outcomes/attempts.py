"""Tells from a table's unfinished runs whether autovacuum comes to it, and then fails, is cancelled or skips it."""

from collections.abc import Sequence
from datetime import datetime

from pgvac.domain.diagnosis.outcomes.causes import Cancelled, Cause, Command, Failing, Locked
from pgvac.domain.diagnosis.outcomes.evidence import TableInNeed
from pgvac.domain.diagnosis.outcomes.observations import LockRequest
from pgvac.domain.runs.merging import end_bounds, lost_from_sight
from pgvac.domain.runs.runs import Run

# PostgreSQL 14 counts a finished vacuum up to half a second late.
_COUNTING_DELAY_S = 1
REPEATED = 2
"""This many unfinished autovacuums in a row are no accident."""


def _went_uncounted(run: Run, swept_at: datetime) -> bool:
    """A stock server reports no outcome. A run that did not finish shows only in that the statistics never count it."""
    if run.outcome is not None or lost_from_sight(run):
        return False
    return (swept_at - end_bounds(run)[1]).total_seconds() > _COUNTING_DELAY_S


def unfinished_since_last_success(table: TableInNeed, runs: Sequence[Run], swept_at: datetime) -> list[Run]:
    """Returns the runs that failed to give the table what it is waiting for, newest first."""
    needs = table.needs
    if needs.vacuum_since:
        kind, due_since, succeeded_at = "vacuum", needs.vacuum_since, table.vacuumed_at
    elif needs.analyze_since:
        kind, due_since, succeeded_at = "analyze", needs.analyze_since, None
    else:
        return []
    # When an autovacuum's ANALYZE fails after its vacuum, the log blames the vacuum.
    relevant = [run for run in runs if run.progress.kind == kind or (kind == "analyze" and run.outcome == "failed")]
    if succeeded_at:
        relevant = [run for run in relevant if end_bounds(run)[0] > succeeded_at]
    else:
        # Without the time of its last success, an earlier run may be one that a reset of the statistics erased.
        relevant = [run for run in relevant if run.observed_at > due_since or (run.outcome and kind == "vacuum")]
    return [run for run in relevant if run.outcome or _went_uncounted(run, swept_at)]


def cause_of(table: TableInNeed, unfinished: Sequence[Run], request: LockRequest | None) -> Cause | None:
    """`request` is the latest request for a lock that pgvac saw waiting behind an autovacuum of the table."""
    command: Command = "vacuum" if table.needs.vacuum_since else "analyze"
    automatic = [run for run in unfinished if run.automatic]
    stopped = [run for run in automatic if run.outcome != "skipped"]
    if automatic and not stopped:
        return Locked(None)
    if failed := next((run for run in unfinished if run.outcome == "failed"), None):
        return Failing(table.id, command, unfinished[0], failed)
    if request and table.vacuumed_at and request.at < table.vacuumed_at:
        request = None
    if len(stopped) >= REPEATED:
        was_cancelled = request or any(run.outcome == "cancelled" for run in stopped)
        if was_cancelled:
            return Cancelled(table.id, tuple(stopped), request)
        return Failing(table.id, command, stopped[0], None)
    return Locked(None) if automatic and automatic[0].outcome == "skipped" else None
