"""Finds a temporary change that was not undone at its end time, or whose value came back after it ended.

It is critical if the change leaves autovacuum off for the server. The changes of one batch make one finding.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC

from pgvac.domain.changes.changes import for_display, summary_of
from pgvac.domain.changes.expiry import DueChange
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.problems import Reason
from pgvac.domain.tables.affected_tables import list_names
from pgvac.domain.words import plural

_NOT_TRIED = Reason("pgvac has not been able to try to undo it yet.", None)
_MAX_REASONS = 3
_REQUIRED_FOR_AUTOVACUUM = "autovacuum", "track_counts"


def _finding(batch: Sequence[DueChange]) -> Finding:
    change, is_single = batch[0].change, len(batch) == 1
    assert change.expires_at
    table_names = sorted(f"{table.schema}.{table.name}" for due in batch if (table := due.change.table))
    if not is_single:
        target = plural(len(batch), "table")
    else:
        target = table_names[0] if table_names else "the server's settings"
    values = {name: due.change.after[name] for due in batch for name in due.names}
    summary = summary_of(for_display(change.kind, values))
    edits = summary[0].lower() + summary[1:]
    end = f"{change.expires_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    trouble = "has come back after it ended" if change.expiry_progress.returned else "was not undone on time"
    author = "" if change.expiry_progress.returned else f", made by {change.actor},"
    evidence = [f"The change{author} {edits} until {end}."]
    if not is_single:
        evidence.append(f"The tables are {list_names(table_names)}.")
    reasons = list(dict.fromkeys(due.change.expiry_progress.error or _NOT_TRIED for due in batch))
    autovacuum_off = any(
        values.get(name) == "off" and name not in change.expiry_progress.edited for name in _REQUIRED_FOR_AUTOVACUUM
    )
    return Finding(
        id=f"late_expiry-{change.batch_id or change.id}",
        rule="late_expiry",
        severity="critical" if autovacuum_off else "warning",
        title=f"A temporary change to {target} {trouble}",
        evidence=(*evidence, *(reason.detail for reason in reasons[:_MAX_REASONS])),
        consequence="Autovacuum stays off until the change is undone."
        if autovacuum_off
        else "The values from before the change have not been put back.",
        fix=reasons[0].hint or "pgvac keeps trying to undo the change. If it should stay, keep it.",
        sql=None,
        database=change.database if all(due.change.database == change.database for due in batch) else None,
        table=change.table if is_single else None,
        change_id=change.id if is_single else None,
        batch_id=None if is_single else change.batch_id,
        # The critical ones come first, and then those that should have ended earliest.
        weight=int(autovacuum_off) - change.expires_at.timestamp() / 2**32,
    )


def findings_for(late_expiries: Sequence[DueChange]) -> Iterator[Finding]:
    """Alerts call this directly, because a server that cannot be reached may have no diagnosis."""
    batches = defaultdict(list)
    for due in late_expiries:
        batches[due.change.batch_id or due.change.id].append(due)
    return map(_finding, batches.values())


def find(server: ServerFacts) -> Iterator[Finding]:
    return findings_for(server.late_expiries)
