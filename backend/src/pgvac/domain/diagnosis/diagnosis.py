"""A server's diagnosis as it is stored: its findings, the tables that wait for a vacuum, and wraparound."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.diagnosis.finding import Finding, Severity
from pgvac.domain.diagnosis.findings import findings_of
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.verdicts import TableVerdict, verdict_of, why_due
from pgvac.domain.diagnosis.wraparound import Wraparound
from pgvac.domain.tables.tables import TableRef

_MAX_OVERDUE_LISTED = 50


@dataclass(frozen=True)
class Snooze:
    finding_id: str
    severity: Severity
    """The finding's severity when it was snoozed. The snooze ends early if the finding becomes critical."""
    reason: str
    until: datetime
    created_by: str

    def covers(self, finding: Finding) -> bool:
        return self.finding_id == finding.id and (finding.severity != "critical" or self.severity == "critical")


@dataclass(frozen=True)
class OverdueTable:
    """A table that needs a vacuum, and has none running."""

    table: TableRef
    toast_of: TableRef | None
    database: str
    forced: bool
    """Whether it needs an anti-wraparound vacuum."""
    reason: str
    """Why it needs a vacuum, as a clause that starts in lower case."""
    share: float | None
    """Its dead rows or its inserts as a multiple of their threshold, whichever is higher."""
    due_since: datetime | None
    verdict: TableVerdict


@dataclass(frozen=True)
class Diagnosis:
    at: datetime
    """The time of the activity snapshot that was diagnosed, by the server's clock."""
    findings: tuple[Finding, ...]
    first_seen: dict[str, datetime]
    """When each finding appeared, by its id."""
    overdue: tuple[OverdueTable, ...]
    overdue_count: int
    """It includes the overdue tables that are not listed."""
    wraparound: Wraparound


@dataclass(frozen=True)
class FindingCounts:
    """Counts the findings that are not snoozed."""

    critical: int
    warning: int
    advice: int
    worst: str | None
    """The title of the most urgent finding."""


def _overdue_table(facts: TableFacts, server: ServerFacts) -> OverdueTable:
    table = facts.table
    fractions = (table.triggers.vacuum.fraction, table.triggers.insert.fraction)
    return OverdueTable(
        table=table.ref,
        toast_of=facts.toast_of,
        database=facts.database,
        forced=table.forced,
        reason=why_due(facts),
        share=max((fraction for fraction in fractions if fraction is not None), default=None),
        due_since=facts.due_since,
        verdict=verdict_of(facts, server.activity),
    )


def diagnose(
    server: ServerFacts, previous: Diagnosis | None, snoozes: Sequence[Snooze], needing_vacuum_count: int
) -> Diagnosis:
    """`needing_vacuum_count` covers all of the server's tables, and not only those in `server.tables`."""
    at = server.snapshot.at
    findings = findings_of(server, {snooze.finding_id for snooze in snoozes})
    seen_before = previous.first_seen if previous else {}

    needing_vacuum = [facts for facts in server.tables if facts.table.needs_vacuum]
    overdue = [
        _overdue_table(facts, server) for facts in needing_vacuum if facts.table.key not in server.running_vacuums
    ]
    overdue.sort(key=lambda table: (not table.forced, -(table.share or 0)))
    # A short queue is all in `server.tables`. Counting the list then keeps the two in agreement.
    unlisted_count = needing_vacuum_count - len(needing_vacuum) if needing_vacuum_count > _MAX_OVERDUE_LISTED else 0

    return Diagnosis(
        at=at,
        findings=tuple(findings),
        first_seen={finding.id: seen_before.get(finding.id, at) for finding in findings},
        overdue=tuple(overdue[:_MAX_OVERDUE_LISTED]),
        overdue_count=len(overdue) + max(unlisted_count, 0),
        wraparound=server.wraparound,
    )


def snooze_of(finding: Finding, snoozes: Sequence[Snooze]) -> Snooze | None:
    return next((snooze for snooze in snoozes if snooze.covers(finding)), None)


def count_findings(diagnosis: Diagnosis, snoozes: Sequence[Snooze]) -> FindingCounts:
    active = [finding for finding in diagnosis.findings if not snooze_of(finding, snoozes)]
    counts = Counter(finding.severity for finding in active)
    return FindingCounts(counts["critical"], counts["warning"], counts["advice"], active[0].title if active else None)
