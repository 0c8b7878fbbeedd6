"""Two or more autovacuums of a table in a row were cancelled, and it is still due."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, JobFix, ServerFacts, about
from pgvac.domain.diagnosis.verdicts import why_due
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.words import span


def find(facts: ServerFacts) -> Iterator[Finding]:
    for subject in facts.subjects:
        if not (subject.repeatedly_cancelled and subject.table.needs_vacuum):
            continue
        latest = subject.cancelled[0]
        reason = f": {latest.record.reason}" if latest.record and latest.record.reason else ""
        yield about(
            subject,
            "repeatedly_cancelled",
            "warning",
            title=f"Autovacuum of {subject.label} keeps being cancelled",
            evidence=[
                f"Its last {len(subject.cancelled)} did not finish; "
                f"the latest {span(facts.since(latest.observed_at))} ago{reason}.",
                f"It is still due: {why_due(subject)}.",
            ],
            consequence="It is never cleaned, until its age forces a vacuum that no lock request can cancel.",
            fix="Find what keeps locking it: DDL, LOCK TABLE or ANALYZE. Or vacuum it by hand, which makes those wait.",
            # Autovacuum is nearly always on such a table, so a vacuum that gave way to it would never run.
            remedy=JobFix("vacuum", only=needs_only(subject.table, facts.found.version_num), cancel_autovacuum=True),
            weight=subject.table.dead_rows or 0,
        )
