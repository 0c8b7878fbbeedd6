"""Finds tables that have been due for an ANALYZE for five autovacuum_naptime intervals, with no known cause."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.outcomes import reports
from pgvac.domain.diagnosis.server_facts import ServerFacts


def find(server: ServerFacts) -> Iterator[Finding]:
    return reports.overdue_findings(server, "analyze", "warning")
