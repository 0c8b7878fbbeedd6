"""A server's findings and its queue of overdue tables, as they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.diagnosis.finding import Finding, ServerFacts, Severity
from pgvac.domain.diagnosis.findings import findings_of
from pgvac.domain.diagnosis.verdicts import TableVerdict, verdict_of, why_due
from pgvac.domain.diagnosis.wraparound import Wraparound
from pgvac.domain.tables.tables import TableRef

MOST_OVERDUE = 50


@dataclass(frozen=True)
class Snooze:
    finding_id: str
    severity: Severity
    """It ends if the finding becomes more severe than this."""
    reason: str
    until: datetime
    created_by: str

    def covers(self, finding: Finding) -> bool:
        return self.finding_id == finding.id and (finding.severity != "critical" or self.severity == "critical")


@dataclass(frozen=True)
class OverdueTable:
    table: TableRef
    toast_of: TableRef | None
    database: str
    forced: bool
    reason: str
    share: float | None
    """Of its nearest vacuum threshold."""
    due_since: datetime | None
    verdict: TableVerdict


@dataclass(frozen=True)
class Diagnosis:
    at: datetime
    """By the server's clock."""
    findings: tuple[Finding, ...]
    first_seen: dict[str, datetime]
    overdue: tuple[OverdueTable, ...]
    overdue_count: int
    wraparound: Wraparound


@dataclass(frozen=True)
class FindingCounts:
    """The findings that are not snoozed."""

    critical: int
    warning: int
    advice: int
    worst: str | None


def _overdue(facts: ServerFacts) -> list[OverdueTable]:
    queue = []
    for subject in facts.subjects:
        table = subject.table
        if subject.table.needs_vacuum and table.key not in facts.running:
            shares = [t.share for t in (table.triggers.vacuum, table.triggers.insert) if t.share is not None]
            queue.append(
                OverdueTable(
                    table=subject.ref,
                    toast_of=table.parent if table.kind == "toast" else None,
                    database=subject.database,
                    forced=table.forced,
                    reason=why_due(subject),
                    share=max(shares, default=None),
                    due_since=subject.due_since,
                    verdict=verdict_of(subject, facts.watch, None, None),
                )
            )
    return sorted(queue, key=lambda one: (not one.forced, -(one.share or 0)))


def diagnose(facts: ServerFacts, before: Diagnosis | None, snoozes: Sequence[Snooze], needing_vacuum: int) -> Diagnosis:
    """`needing_vacuum` counts all the server's relations, and not only the subjects."""
    at, overdue = facts.watch.vitals.at, _overdue(facts)
    findings = findings_of(facts, frozenset(snooze.finding_id for snooze in snoozes))
    first_seen = {finding.id: before.first_seen.get(finding.id, at) if before else at for finding in findings}
    served = sum(subject.table.needs_vacuum and subject.table.key in facts.running for subject in facts.subjects)
    # The rules have judged all of a short queue.
    count = len(overdue) if needing_vacuum <= MOST_OVERDUE else max(needing_vacuum - served, len(overdue))
    return Diagnosis(at, tuple(findings), first_seen, tuple(overdue[:MOST_OVERDUE]), count, facts.wraparound)


def snooze_of(finding: Finding, snoozes: Sequence[Snooze]) -> Snooze | None:
    return next((snooze for snooze in snoozes if snooze.covers(finding)), None)


def standing_of(diagnosis: Diagnosis, snoozes: Sequence[Snooze]) -> FindingCounts:
    awake = [finding for finding in diagnosis.findings if not snooze_of(finding, snoozes)]
    counts = (sum(finding.severity == severity for finding in awake) for severity in ("critical", "warning", "advice"))
    return FindingCounts(next(counts), next(counts), next(counts), awake[0].title if awake else None)
