"""A temporary change is past its time, and has not ended."""

from collections.abc import Iterator, Sequence
from datetime import UTC

from pgvac.domain.changes.expiry import Due
from pgvac.domain.diagnosis.finding import Finding, ServerFacts
from pgvac.domain.problems import Reason
from pgvac.domain.words import plural

_NOT_TRIED = Reason("pgvac has not been able to try yet.", None)
_MOST_REASONS, _MOST_NAMED = 3, 5
_NEEDED_BY_AUTOVACUUM = "autovacuum", "track_counts"


def _tables(group: Sequence[Due]) -> str:
    names = sorted(f"{table.schema}.{table.name}" for due in group if (table := due.change.table))
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return f"The tables are {', '.join(names[:_MOST_NAMED])}{more}."


def _finding(group: Sequence[Due]) -> Finding:
    change, alone = group[0].change, len(group) == 1
    assert change.expires_at
    table = change.table if alone else None
    place = (
        f"{table.schema}.{table.name}" if table else "the server's settings" if alone else plural(len(group), "table")
    )
    values = {name: due.change.after[name] for due in group for name in due.names}
    said = ", ".join(f"reset {name}" if text is None else f"set {name} to {text}" for name, text in values.items())
    reasons = list(dict.fromkeys(due.change.expiry_progress.error or _NOT_TRIED for due in group))
    off = any(values.get(name) == "off" and name not in change.expiry_progress.edited for name in _NEEDED_BY_AUTOVACUUM)
    return Finding(
        id=f"late_expiry-{change.batch_id or change.id}",
        rule="late_expiry",
        severity="critical" if off else "warning",
        title=f"A temporary change to {place} has not ended",
        evidence=(
            f"{change.actor} {said} until {change.expires_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC.",
            *([] if alone else [_tables(group)]),
            *(reason.detail for reason in reasons[:_MOST_REASONS]),
        ),
        consequence="Autovacuum stays off until it ends." if off else "The values from before the change are not back.",
        fix=reasons[0].hint or "pgvac keeps trying. Keep the change if it should stay.",
        sql=None,
        database=change.database if all(due.change.database == change.database for due in group) else None,
        table=table,
        change_id=change.id if alone else None,
        batch_id=None if alone else change.batch_id,
        weight=off - change.expires_at.timestamp() / 2**32,
    )


def of_changes(late: Sequence[Due]) -> Iterator[Finding]:
    """A batch is one finding."""
    groups: dict[str, list[Due]] = {}
    for due in late:
        groups.setdefault(due.change.batch_id or due.change.id, []).append(due)
    return map(_finding, groups.values())


def find(facts: ServerFacts) -> Iterator[Finding]:
    return of_changes(facts.late_expiries)
